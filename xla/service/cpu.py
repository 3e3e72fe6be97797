"""Compiles a module for this processor, or finds it compiled, and loads the code."""

import importlib

from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.common.library import runtime_calls
from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import jit
from hlox.xla.backends.cpu.program import ENTRY_SYMBOL
from hlox.xla.backends.cpu.program import MEASURE_SYMBOL
from hlox.xla.backends.cpu.program import Probes
from hlox.xla.backends.cpu.program import Program
from hlox.xla.backends.cpu.program import Sizes
from hlox.xla.hlo import aligned
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.passes.options import Options
from hlox.xla.pjrt.common import _symbols
from hlox.xla.service import executable
from hlox.xla.service import native
from hlox.xla.service import presentation
from hlox.xla.service import stored_form
from hlox.xla.service import stored_literals
from hlox.xla.service.request import Request

_INT64_MAX = 2**63 - 1


class CpuExecutable(executable.Executable):
  """Native code, which stays loaded for as long as this lives."""

  platform = "cpu"

  def __init__(
    self,
    module: ir.Module,
    request: Request,
    program: Program,
    aliases: tuple[tuple[int, int], ...],
    optimized: ir.Module | stored_literals.Parts,
  ) -> None:
    super().__init__(module, request)
    self.aliases = aliases
    self.temp_bytes = min(program.temp_bytes, _INT64_MAX)
    self.code_bytes = sum(map(len, (program.object_code, *program.kernel_objects)))
    self.code_bytes += sum(x.nbytes for x in program.constants.values())
    self.blocks = program.blocks
    self.probes = program.probes
    if program.cost is not None and runtime_calls.CUSTOM_CALL not in program.imports:
      self.cost = min(int(program.cost), _INT64_MAX)
    self._optimized = optimized
    self._target = _target_name()
    self._constants = {name: aligned.contiguous(x) for name, x in program.constants.items()}
    self.constant_memory = [(x.ctypes.data, x.nbytes) for x in self._constants.values()]
    self._program = program

    lapack.load_for(program.imports)
    symbols = _symbols.registered()
    symbols |= {name: copy.ctypes.data for name, copy in self._constants.items()}
    self._code = jit.load(program.object_code, symbols, program.kernel_objects)
    self.entry = self._code.address(ENTRY_SYMBOL)
    if program.sizes:
      measure = self._code.address(MEASURE_SYMBOL)
      self.sizes = executable.SymbolicSizes(symbolic.sources(module), measure, *program.sizes)

  def optimized_module(self) -> ir.Module:
    return presentation.present(self._flat_module(), self.module)

  def describe(self, *values: int) -> executable.Description:
    description = importlib.import_module("hlox.xla.service.cpu_description")  # It needs protobuf.
    by_name = {
      s.text: value for s, value in zip(symbolic.symbols(self.module), values, strict=True)
    }
    return executable.Description(
      *description.describe(self._program, self._flat_module(), by_name)
    )

  def _flat_module(self) -> ir.Module:
    return stored_literals.as_module(self._optimized)

  def stored(self) -> stored_form.Stored:
    writer = stored_literals.Writer(self.module, self._optimized)
    program = dict(vars(self._program))
    program["constants"] = {name: writer.key(x) for name, x in self._program.constants.items()}
    kernels = {f"kernels.{n}": each for n, each in enumerate(self._program.kernel_objects)}
    program["kernel_objects"] = list(kernels)
    code = {"code": program.pop("object_code"), "sites": program.pop("pack_sites")(), **kernels}
    details = native.stamp(self._target) | {"program": program, "aliases": self.aliases}
    return stored_form.Stored(
      self.platform, self.request, details | writer.details, writer.sections | code
    )


def _compile(module: ir.Module, request: Request, options: Options) -> CpuExecutable:
  program, optimized = compiler.compile_module(module, options)
  return CpuExecutable(module, request, program, executable.leaf_aliases(optimized), optimized)


def _load(module: ir.Module, request: Request, stored: stored_form.Stored) -> CpuExecutable:
  fields, sections = stored.details["program"], stored.sections
  sites = sections["sites"]
  reader = stored_literals.Reader(module, stored)
  restored = {
    "object_code": sections["code"],
    "kernel_objects": tuple(sections[name] for name in fields["kernel_objects"]),
    "constants": {name: reader.literal(key) for name, key in fields["constants"].items()},
    "imports": tuple(fields["imports"]),
    "probes": Probes(*fields["probes"]),
    "pack_sites": lambda: sites,
    "sizes": fields["sizes"] and Sizes(*fields["sizes"]),
  }
  aliases = tuple((output, parameter) for output, parameter in stored.details["aliases"])
  return CpuExecutable(module, request, Program(**fields | restored), aliases, reader.optimized())


def _target_name() -> str:
  return host.host_machine().key()


_BACKEND = native.Backend(_target_name, _compile, _load)
compile_module = _BACKEND.compile_module
restore = _BACKEND.restore
build_id = _BACKEND.build_id
