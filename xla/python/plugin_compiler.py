"""The compiler behind hlox's PJRT plugin. Importing this registers it."""

import atexit
from collections.abc import Callable
import hashlib
import pathlib
from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.hlo import ir
from hlox.xla.hlo import sharding
from hlox.xla.hlo.formats import proto
from hlox.xla.passes import runner
from hlox.xla.python import _runtime
from hlox.xla.python import compiler_bridge
from hlox.xla.python import distributed
from hlox.xla.python import stablehlo
from hlox.xla.service import executable
from hlox.xla.service import memories
from hlox.xla.service import pass_options
from hlox.xla.spmd import hosted
from hlox.xla.spmd import pipeline

LIBRARY = str(pathlib.Path(__file__).parents[1] / "pjrt/c_api/plugin/libhlox_pjrt.so")

jax_host: hosted.Host | None = None  # Set when JAX starts hlox.


class _Executable:
  """An executable, with what the C API adds to it."""

  def __init__(self, compiled: executable.Executable, source: bytes | memoryview) -> None:
    self._compiled = compiled
    self.parameter_memories, self.output_memories = memories.kinds_of(compiled.module)
    digest = hashlib.sha256(source)
    digest.update(str(compiled.request).encode())
    self._fingerprint = digest.hexdigest()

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
    self, backend: str, read: Callable[[memoryview], ir.Module], *, for_jax: bool
  ) -> None:
    self._backend = compiler_bridge.COMPILERS[backend]
    self._read = read
    self._for_jax = for_jax

  @runner.collector_paused()
  def compile_proto(self, code: memoryview, *options: Any) -> _Executable:
    """`code` is the caller's memory, so nothing may keep a view of it."""
    request = compiler_bridge.to_request(*options)
    module = self._read(code)
    if request.num_partitions > 1:
      settings = pass_options.for_request(request)
      host = jax_host if self._for_jax else None
      parts = pipeline.partition(
        module, request.num_partitions, settings, for_jax=self._for_jax, host=host
      )
      module = memories.with_kinds(parts.module, memories.kinds_of(module))
    return _Executable(self._backend.compile(module, request), code)

  def deserialize(self, data: bytes) -> _Executable:
    return _Executable(self._backend.deserialize(data), data)


for _name in ("cpu", "gpu"):
  _runtime.register_compiler(
    f"{_name}:hlo", _Compiler(_name, proto.from_proto_bytes, for_jax=False)
  )
  _runtime.register_compiler(f"{_name}:mlir", _Compiler(_name, stablehlo.to_module, for_jax=True))
atexit.register(distributed.shut_down)
