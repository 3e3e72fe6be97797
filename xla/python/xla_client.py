"""XLA's Python client. See docs/client.md."""

from collections.abc import Callable, Sequence
import gzip
import importlib
import itertools
from typing import Any

from hlox.xla.client import ops as ops
from hlox.xla.client.records import ConvolutionDimensionNumbers as ConvolutionDimensionNumbers
from hlox.xla.client.records import CurrentSourceInfoMetadata as CurrentSourceInfoMetadata
from hlox.xla.client.records import DotDimensionNumbers as DotDimensionNumbers
from hlox.xla.client.records import GatherDimensionNumbers as GatherDimensionNumbers
from hlox.xla.client.records import (
  make_convolution_dimension_numbers as make_convolution_dimension_numbers,
)
from hlox.xla.client.records import make_dot_dimension_numbers as make_dot_dimension_numbers
from hlox.xla.client.records import make_padding_config as make_padding_config
from hlox.xla.client.records import make_replica_groups as make_replica_groups
from hlox.xla.client.records import OpMetadata as OpMetadata
from hlox.xla.client.records import OpSharding as OpSharding
from hlox.xla.client.records import PaddingConfig as PaddingConfig
from hlox.xla.client.records import PaddingConfigDimension as PaddingConfigDimension
from hlox.xla.client.records import PaddingType as PaddingType
from hlox.xla.client.records import PrecisionConfig as PrecisionConfig
from hlox.xla.client.records import ReplicaGroup as ReplicaGroup
from hlox.xla.client.records import ScatterDimensionNumbers as ScatterDimensionNumbers
from hlox.xla.client.records import (
  window_padding_type_to_pad_values as window_padding_type_to_pad_values,
)
from hlox.xla.client.shape import dtype_to_etype as dtype_to_etype
from hlox.xla.client.shape import DTYPE_TO_XLA_ELEMENT_TYPE as DTYPE_TO_XLA_ELEMENT_TYPE
from hlox.xla.client.shape import shape_from_pyval as shape_from_pyval
from hlox.xla.client.shape import xla_element_type_to_dtype as _xla_element_type_to_dtype
from hlox.xla.hlo import element_type as _et
from hlox.xla.python import xla_extension as _xla
from hlox.xla.python.backends import get_local_backend as get_local_backend
from hlox.xla.python.backends import (
  register_local_backend_factory as register_local_backend_factory,
)
from hlox.xla.python.traceback import tracebacks as tracebacks

_version = 3

Buffer = _xla.Buffer
Client = _xla.Client
CompileOptions = _xla.CompileOptions
Device = _xla.Device
DeviceArrayBase = _xla.DeviceArrayBase
DeviceAssignment = _xla.DeviceAssignment
Executable = _xla.Executable
FftType = _xla.FftType
HostBufferSemantics = _xla.HostBufferSemantics
PrimitiveType = _xla.PrimitiveType
ProgramShape = _xla.ProgramShape
Shape = _xla.Shape
Traceback = _xla.Traceback
XlaBuilder = _xla.XlaBuilder
XlaComputation = _xla.XlaComputation
XlaOp = _xla.XlaOp
XlaRuntimeError = _xla.XlaRuntimeError

xla_platform_names = {"cpu": "Host", "gpu": "CUDA"}

# Made on first use: loading ml_dtypes takes longer than all the rest, and few programs profile.
_ON_DEMAND: dict[str, Callable[[], Any]] = {
  "profiler": lambda: importlib.import_module("hlox.profiler.recording"),
  "bfloat16": lambda: _et.BF16.dtype.type,
  "XLA_ELEMENT_TYPE_TO_DTYPE": _xla_element_type_to_dtype,
}


def __getattr__(name: str) -> Any:
  if name not in _ON_DEMAND:
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
  return _ON_DEMAND[name]()


def __dir__() -> list[str]:
  return [*globals(), *_ON_DEMAND]


def execute_with_python_values(
  executable: Executable, arguments: Sequence[Any], backend: Client
) -> list[Any]:
  """Runs on one device, from NumPy arrays to NumPy arrays."""
  device = executable.local_devices()[0]
  buffers = [backend.buffer_from_pyval(argument, device) for argument in arguments]
  return [output.to_py() for output in executable.execute(buffers)]


def execute_with_python_values_replicated(
  executable: Executable, arguments: Sequence[Sequence[Any]], backend: Client
) -> list[list[Any]]:
  """Runs on all its devices. Arguments and results are indexed `[replica][argument]`."""
  # A list too many is put anywhere, so that the runtime is the one to report it.
  devices = itertools.cycle(executable.local_devices())
  buffers = [
    [backend.buffer_from_pyval(value, device) for value in values]
    for values, device in zip(arguments, devices)
  ]
  outputs = executable.execute_on_local_devices(buffers)
  return [[output.to_py() for output in replica] for replica in outputs]


def execute_with_python_values_sharded(
  executable: Executable, arguments: Sequence[Any], backend: Client
) -> list[Any]:
  """Runs a program that was compiled with `use_spmd_partitioning`, from whole arrays to whole."""
  sharded = importlib.import_module("hlox.xla.python.sharded")
  shards = sharded.split_arguments(executable, arguments)
  results = execute_with_python_values_replicated(executable, shards, backend)
  return list(sharded.join_results(executable, results))


def computation_from_jax_export(exported: Any) -> XlaComputation:
  """Takes a `jax.export.Exported`, or the bytes of its `serialize()`. Symbolic shapes stay so."""
  reader = importlib.import_module("hlox.xla.python.export.jax_export")
  return XlaComputation(reader.to_module(exported))


def sharding_report(executable: Any) -> Any:
  """The collectives and fallbacks of a partitioned `Executable`, or of JAX's `Compiled`."""
  return importlib.import_module("hlox.xla.python.sharded").report(executable)


def register_custom_call_target(
  name: bytes | str, fn: object, platform: str = "cpu", api_version: int = 0
) -> None:
  """`fn` is a capsule named `xla._CUSTOM_CALL_TARGET`, of a `void(void* out, const void** in)`.

  With `api_version` 1, it is a handler of the typed FFI, as `jax.ffi.register_ffi_target` takes.
  """
  platform = xla_platform_names.get(platform, platform)
  _xla.register_custom_call_target(name, fn, platform, api_version)


register_cpu_custom_call_target = register_custom_call_target


def heap_profile(client: Client) -> bytes:
  """The client's live buffers and executables, as a file that pprof reads."""
  return gzip.compress(client.heap_profile())
