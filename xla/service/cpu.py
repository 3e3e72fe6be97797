"""Compiles a module for this processor, or finds it compiled, and loads the code."""

import dataclasses
import functools
import hashlib
import pathlib

import numpy as np

from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import jit
from hlox.xla.backends.cpu.library import lapack
from hlox.xla.backends.cpu.library import runtime_calls
from hlox.xla.backends.cpu.program import ENTRY_SYMBOL
from hlox.xla.backends.cpu.program import Program
from hlox.xla.hlo import ir
from hlox.xla.passes.options import Options
from hlox.xla.pjrt.cpu import _symbols
from hlox.xla.service import disk_cache
from hlox.xla.service import donation
from hlox.xla.service import executable
from hlox.xla.service import pass_options
from hlox.xla.service import presentation
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

_ALIGNMENT = 64
_CONSTANT = "constant:"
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
    optimized: ir.Module | bytes,
  ) -> None:
    super().__init__(module, request)
    self.aliases = aliases
    self.temp_bytes = min(program.temp_bytes, _INT64_MAX)
    self.code_bytes = len(program.object_code) + sum(map(len, program.constants.values()))
    self.blocks = program.blocks
    if program.cost is not None and runtime_calls.CUSTOM_CALL not in program.imports:
      self.cost = min(int(program.cost), _INT64_MAX)
    self._optimized = optimized
    self._target = _target_name()
    self._constants = {name: _aligned_copy(data) for name, data in program.constants.items()}
    self._program = dataclasses.replace(program, constants={})

    symbols = _symbols.registered()
    lapack.bind(program.imports, symbols)
    symbols |= {name: copy.ctypes.data for name, copy in self._constants.items()}
    self._code = jit.load(program.object_code, symbols)
    self.entry = self._code.address(ENTRY_SYMBOL)

  def optimized_module(self) -> ir.Module:
    optimized = self._optimized
    if isinstance(optimized, bytes):
      optimized = executable.protos().from_proto_bytes(optimized)
    return presentation.present(optimized, self.module)

  def stored(self) -> stored_form.Stored:
    program, optimized = dataclasses.asdict(self._program), self._optimized
    if not isinstance(optimized, bytes):
      optimized = bytes(executable.protos().to_proto_bytes(optimized))
    sections = {
      "module": executable.protos().to_proto_bytes(self.module),
      "optimized": optimized,
      "code": program.pop("object_code"),
      **{_CONSTANT + name: copy.tobytes() for name, copy in self._constants.items()},
    }
    details = {
      "release": _release(),
      "target": self._target,
      "program": program,
      "aliases": self.aliases,
    }
    return stored_form.Stored(self.platform, self.request, details, sections)


def compile_module(module: ir.Module, request: Request) -> CpuExecutable:
  module, options = donation.alias_donors(module), pass_options.for_request(request)
  cache = None if options.dump_to else disk_cache.from_environment()
  if cache is None:
    return _compile(module, request, options)

  proto = executable.protos().to_proto_bytes(module)
  anywhere = dataclasses.replace(request, device_ids=())
  settings = f"{_release()} {_target_name()} {anywhere} {sorted(options.disabled_passes)}\n"
  key = hashlib.sha256(settings.encode() + proto).hexdigest()
  try:
    stored = stored_form.decode(cache.read(key) or b"")
  except stored_form.FormatError:
    pass
  else:
    if stored.details.get("key") == key:
      return _load(module, request, stored)
  result = _compile(module, request, options)
  stored = result.stored()
  stored.details["key"] = key  # So that an entry under the wrong name is not taken for this one.
  cache.write(key, stored_form.encode(stored))
  return result


def restore(stored: stored_form.Stored) -> CpuExecutable:
  """Uses the stored code if it is for this release and processor, and otherwise compiles."""
  module = executable.protos().from_proto_bytes(stored.sections["module"])
  if stored.details.get("release") == _release() and stored.details["target"] == _target_name():
    return _load(module, stored.request, stored)
  return compile_module(module, stored.request)


def build_id() -> str:
  """Equal in two processes if each can load the other's stored code without compiling."""
  return hashlib.sha256(f"{_release()} {_target_name()}".encode()).hexdigest()[:16]


def _compile(module: ir.Module, request: Request, options: Options) -> CpuExecutable:
  program, optimized = compiler.compile_module(module, options)
  return CpuExecutable(module, request, program, executable.leaf_aliases(optimized), optimized)


def _load(module: ir.Module, request: Request, stored: stored_form.Stored) -> CpuExecutable:
  fields, sections = stored.details["program"], stored.sections
  restored = {
    "object_code": sections["code"],
    "constants": {
      k.removeprefix(_CONSTANT): v for k, v in sections.items() if k.startswith(_CONSTANT)
    },
    "imports": tuple(fields["imports"]),
    "kernels": {symbol: tuple(names) for symbol, names in fields["kernels"].items()},
  }
  aliases = tuple((output, parameter) for output, parameter in stored.details["aliases"])
  return CpuExecutable(
    module, request, Program(**fields | restored), aliases, sections["optimized"]
  )


def _aligned_copy(data: bytes) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
  memory = np.empty(len(data) + _ALIGNMENT, np.uint8)
  start = -memory.ctypes.data % _ALIGNMENT
  copy = memory[start : start + len(data)]
  copy[:] = np.frombuffer(data, np.uint8)
  return copy


def _target_name() -> str:
  target = host.host_target()
  return " ".join([target.triple, target.cpu, *sorted(target.features)])


@functools.cache
def _release() -> str:
  """A hash of the compiler and the runtime. A version number would miss an edit to either."""
  root = pathlib.Path(__file__).parents[1]
  folders = ("backends", "codegen", "hlo", "interpreter", "passes", "service", "spmd")
  paths = [p for f in folders for p in (root / f).rglob("*.py") if not p.stem.endswith("_test")]
  digest = hashlib.sha256()
  for path in sorted([*paths, root / "pjrt" / "libhlox_core.so"]):
    digest.update(path.read_bytes())
  return digest.hexdigest()
