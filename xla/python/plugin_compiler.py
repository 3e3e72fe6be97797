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
from hlox.xla.python import compiler_bridge
from hlox.xla.python import distributed
from hlox.xla.python import host_callbacks
from hlox.xla.python import stablehlo
from hlox.xla.service import executable
from hlox.xla.service import pass_options
from hlox.xla.service.request import Request
from hlox.xla.spmd import pipeline

LIBRARY = str(pathlib.Path(__file__).parents[1] / "pjrt/c_api/plugin/libhlox_pjrt.so")


class _Executable:
  """An executable, with what the C API adds to it."""

  def __init__(self, compiled: executable.Executable, source: bytes) -> None:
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
      partitioned = pipeline.describe(self._compiled.module)
      result = sharding.Sharding("tuple", elements=partitioned.results)
      sharding.to_message(result, extra.spmd_output_sharding)
      for parameter in partitioned.parameters:
        sharding.to_message(parameter, extra.spmd_parameters_shardings.add())
    return self._compiled.optimized_proto() + extra.SerializeToString()  # This merges them.


class _Compiler:
  """Takes programs of one format. xla/python/python_compiler.cc calls it."""

  def __init__(
    self, backend: str, to_hlo_proto: Callable[[bytes], bytes], *, for_jax: bool
  ) -> None:
    self._backend = compiler_bridge.COMPILERS[backend]
    self._to_hlo_proto = to_hlo_proto
    self._for_jax = for_jax

  def compile_proto(
    self, code: bytes, replicas: int, partitions: int, device_ids: list[int], *options: Any
  ) -> _Executable:
    module = proto.from_proto_bytes(self._to_hlo_proto(code))
    request = Request(replicas, partitions, tuple(device_ids), *options)
    if partitions > 1:
      settings = pass_options.for_request(request)
      module = pipeline.partition(module, partitions, settings, for_jax=self._for_jax).module
    return _Executable(self._backend.compile(module, request), code)

  def deserialize(self, data: bytes) -> _Executable:
    return _Executable(self._backend.deserialize(data), data)


for _platform, _backend in (("hlox", "cpu"), ("hlox_gpu", "gpu")):
  _runtime.register_compiler(f"{_platform}:hlo", _Compiler(_backend, bytes, for_jax=False))
  _runtime.register_compiler(
    f"{_platform}:mlir", _Compiler(_backend, stablehlo.to_hlo_proto, for_jax=True)
  )
atexit.register(distributed.shut_down)
