"""Loads a platform's compiler on first use, and registers it for callers in C++."""

from collections.abc import Callable
import importlib
from types import ModuleType
from typing import Any

from hlox.profiler.internal._pywrap_traceme import TraceMe
from hlox.profiler.internal._pywrap_traceme import traceme_enabled
from hlox.xla.hlo import ir
from hlox.xla.python import _runtime
from hlox.xla.service import compile_history
from hlox.xla.service import executable
from hlox.xla.service import overrides
from hlox.xla.service import stored_form
from hlox.xla.service.executable import Executable
from hlox.xla.service.request import Request


def to_request(
  num_replicas: int,
  num_partitions: int,
  device_ids: list[int],
  optimization_level: int,
  keep_subnormals: bool,
  named_options: dict[str, str],
) -> Request:
  """From the fields of `CompileOptions` in compiler.h."""
  request = Request(
    num_replicas, num_partitions, tuple(device_ids), optimization_level, keep_subnormals
  )
  return overrides.apply(request, named_options)


class Compiler:
  """`load` imports a back end of xla/service, which has `compile_module` and `restore`."""

  def __init__(self, load: Callable[[], ModuleType]) -> None:
    self._load = load

  def compile(self, module: ir.Module, request: Request) -> Executable:
    with TraceMe(f"Compile {module.name}", hlo_compile=1, hlo_module=module.name) as span:
      if traceme_enabled():
        span.SetMetadata(**compile_history.describe(module, request))
      with TraceMe("load-compiler", hlo_pass="load-compiler"):  # Slow the first time.
        backend = self._load()
      result: Executable = backend.compile_module(module, request)
    return result

  def compile_proto(self, proto: memoryview, *options: Any) -> Executable:
    return self.compile(executable.protos().from_proto_bytes(proto), to_request(*options))

  def deserialize(self, data: bytes) -> Executable:
    """An executable of another platform is compiled again, from the HLO that it holds."""
    result: Executable = self._load().restore(stored_form.decode(data))
    return result


COMPILERS = {
  "cpu": Compiler(lambda: importlib.import_module("hlox.xla.service.cpu")),
  "gpu": Compiler(lambda: importlib.import_module("hlox.xla.service.gpu")),
  "interpreter": Compiler(lambda: importlib.import_module("hlox.xla.service.interpreter")),
}

for _platform, _compiler in COMPILERS.items():
  _runtime.register_compiler(_platform, _compiler)
