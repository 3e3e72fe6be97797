"""Compiles a module for the GPU, or finds it compiled. Neither needs a GPU: the client loads it."""

import dataclasses
import importlib

from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import on_host
from hlox.xla.hlo import ir
from hlox.xla.passes.options import Options
from hlox.xla.pjrt.gpu import nvidia_libraries
from hlox.xla.service import executable
from hlox.xla.service import gpu_code
from hlox.xla.service import native
from hlox.xla.service import presentation
from hlox.xla.service import stored_form
from hlox.xla.service import stored_literals
from hlox.xla.service.request import Request

_INT64_MAX = 2**63 - 1
# The constants are a literal, so that programs with the same ones share them in the disk cache.
_CODE_SECTIONS = ("code", f"{stored_literals.SECTION_PREFIX}constants", "steps")


@dataclasses.dataclass(frozen=True)
class _Needs:
  """What the runtime must know besides the code."""

  aliases: list[tuple[int, int]]
  temp_bytes: int
  blocks: bool
  host_symbols: list[str]


class GpuExecutable(executable.Executable):
  """PTX and the steps that launch it, which hold no address."""

  platform = "gpu"

  def __init__(
    self,
    module: ir.Module,
    request: Request,
    code: tuple[bytes, ...],
    needs: _Needs,
    optimized: ir.Module | stored_literals.Parts,
  ) -> None:
    super().__init__(module, request)
    self.aliases = tuple((output, parameter) for output, parameter in needs.aliases)
    self.temp_bytes = min(needs.temp_bytes, _INT64_MAX)
    self.code_bytes = sum(map(len, code))
    self.blocks = needs.blocks
    self._code, self._needs, self._optimized = code, needs, optimized
    self._target = _target()

  def device_code(self) -> bytes:
    """Only a client asks for it, to load it."""
    lapack.load_for(self._needs.host_symbols)
    return b"".join(self._code)

  def optimized_module(self) -> ir.Module:
    return presentation.with_signature(self._flat_module(), self.module)

  def describe(self, *values: int) -> executable.Description:
    description = importlib.import_module("hlox.xla.service.gpu_description")  # It loads protobuf.
    return executable.Description(*description.describe(self._flat_module()))

  def stored(self) -> stored_form.Stored:
    writer = stored_literals.Writer(self.module, self._optimized)
    details = native.stamp(self._target) | {"needs": dataclasses.asdict(self._needs)}
    sections = writer.sections | dict(zip(_CODE_SECTIONS, self._code, strict=True))
    return stored_form.Stored(self.platform, self.request, details | writer.details, sections)

  def _flat_module(self) -> ir.Module:
    return stored_literals.as_module(self._optimized)


def _target() -> str:
  libraries = [*sorted(nvidia_libraries.in_use()), nvidia_libraries.builds()]
  return " ".join([target.local_machine().key(), *libraries])


def _compile(module: ir.Module, request: Request, options: Options) -> GpuExecutable:
  executable.refuse_symbolic_sizes(module, "GPU")
  program, optimized = compiler.compile_module(module, options, target.local_machine())
  aliases, symbols = executable.leaf_aliases(optimized), set(on_host.symbols(program.steps))
  needs = _Needs(list(aliases), program.temp_bytes, program.blocks, sorted(symbols))
  return GpuExecutable(module, request, gpu_code.encode(program), needs, optimized)


def _load(module: ir.Module, request: Request, stored: stored_form.Stored) -> GpuExecutable:
  needs = _Needs(**stored.details["needs"])
  optimized = stored_literals.Reader(module, stored).optimized()
  code = tuple(stored.sections[name] for name in _CODE_SECTIONS)
  return GpuExecutable(module, request, code, needs, optimized)


_BACKEND = native.Backend(_target, _compile, _load)
compile_module = _BACKEND.compile_module
restore = _BACKEND.restore
build_id = _BACKEND.build_id
