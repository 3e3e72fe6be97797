"""The compiler behind hlox's PJRT plugin. Importing this registers it."""

import atexit
from collections.abc import Callable
import hashlib
import pathlib
from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.hlo import proto
from hlox.xla.hlo import sharding
from hlox.xla.python import _runtime
from hlox.xla.python import distributed
from hlox.xla.python import host_callbacks
from hlox.xla.python import stablehlo
from hlox.xla.service import cpu
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request
from hlox.xla.spmd import gathering

LIBRARY = str(pathlib.Path(__file__).parents[1] / "pjrt/c_api/plugin/libhlox_pjrt.so")


class _Executable:
  """A CPU executable, with what the C API adds to it."""

  def __init__(self, compiled: cpu.CpuExecutable, source: bytes) -> None:
    self._compiled = compiled
    self._callbacks = host_callbacks.used_by(compiled.module)
    self._fingerprint = hashlib.sha256(source + str(compiled.request).encode()).hexdigest()

  def __getattr__(self, name: str) -> Any:
    return getattr(self._compiled, name)

  def fingerprint(self) -> bytes:
    """JAX asks after every compilation, so this is cheaper than the canonical one."""
    return self._fingerprint.encode()

  def optimized_proto(self) -> bytes:
    extra = hlo_pb2.HloModuleProto()
    if self._compiled.request.num_partitions > 1:
      parameters, result = gathering.shardings(self._compiled.module)
      sharding.to_message(result, extra.spmd_output_sharding)
      for parameter in parameters:
        sharding.to_message(parameter, extra.spmd_parameters_shardings.add())
    return self._compiled.optimized_proto() + extra.SerializeToString()  # This merges them.


class _Compiler:
  """Takes programs of one format. xla/python/python_compiler.cc calls it."""

  def __init__(self, to_hlo_proto: Callable[[bytes], bytes]) -> None:
    self._to_hlo_proto = to_hlo_proto

  def compile_proto(
    self, code: bytes, replicas: int, partitions: int, device_ids: list[int], *options: Any
  ) -> _Executable:
    module = proto.from_proto_bytes(self._to_hlo_proto(code))
    if partitions > 1:
      module = gathering.partition(module, partitions)
    request = Request(replicas, partitions, tuple(device_ids), *options)
    return _Executable(cpu.compile_module(module, request), code)

  def deserialize(self, data: bytes) -> _Executable:
    return _Executable(cpu.restore(stored_form.decode(data)), data)


_runtime.register_compiler("hlox:hlo", _Compiler(bytes))
_runtime.register_compiler("hlox:mlir", _Compiler(stablehlo.to_hlo_proto))
atexit.register(distributed.shut_down)
