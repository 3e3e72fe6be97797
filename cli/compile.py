"""Compiles a program, and writes its executable, a C library, or one of its inner forms."""

import argparse
from collections.abc import Callable
import functools
import importlib
import sys
import time
from types import ModuleType
from typing import Any

from hlox.cli import devices
from hlox.cli import environment
from hlox.cli import files
from hlox.cli import program as programs
from hlox.cli import progress
from hlox.cli import reading
from hlox.cli import summary
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import Kind
from hlox.cli.program import Program
from hlox.xla.hlo import ir
from hlox.xla.hlo.formats import graphviz
from hlox.xla.hlo.formats import printer
from hlox.xla.service import donation
from hlox.xla.service import pass_options

_FORMS = {
  "executable": "executable",
  "hlo": "optimised HLO",
  "llvm": "LLVM IR",
  "asm": "assembly",
  "ptx": "PTX",
  "dot": "Graphviz graph",
  "library": "C library",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
  programs.add_arguments(parser)
  add = parser.add_argument_group("for a TensorFlow graph").add_argument
  reading.add_signature_argument(add)
  add(
    "--inputs",
    action="append",
    metavar="X.npz",
    help="arrays of the shapes to compile for (default: unknown dimensions are symbolic)",
  )
  add("--fetch", action="append", metavar="NODE[:N]", help="as for `hlox run`")
  parser.add_argument(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="the file to write, or a library's folder; - for standard output",
  )
  parser.add_argument(
    "--emit",
    choices=_FORMS,
    default="executable",
    help="an executable for `hlox run` (the default), the optimised HLO, LLVM IR, assembly, "
    "PTX (with --backend gpu), a Graphviz graph of the optimised HLO, or a C library",
  )
  parser.add_argument("--name", help="what a library's files and functions are named after")
  parser.add_argument(
    "--cpu",
    metavar="LEVEL",
    help="the processors that a library is for: x86-64, x86-64-v3 (AVX2), x86-64-v4 (AVX-512), "
    "or native, those like this one (the default)",
  )


def main(flags: argparse.Namespace) -> int:
  environment.check(flags.file)
  if flags.emit == "library":
    library = importlib.import_module("hlox.cli.compile_library")  # It loads LLVM.
    library.check_flags(flags)
    return int(library.main(flags, _read(flags)))
  if flags.name is not None or flags.cpu is not None:
    raise UserError(f"--{'cpu' if flags.name is None else 'name'} is only for --emit library")
  files.check_output(flags.output, [flags.file])
  if flags.emit == "executable" and flags.output in files.STANDARD_OUTPUT and sys.stdout.isatty():
    raise UserError("an executable is binary: name a file with --output, or choose another --emit")
  program = _read(flags)
  if flags.emit == "executable" and not program.executable:
    devices.require_one(program)
  emit: Callable[[Program, str], bytes]
  if (flags.backend or program.platform) == "gpu":
    platform, emit = "gpu", _emit_for_gpu
  else:
    backend = programs.backend_for(program, flags.backend)
    platform, emit = backend.platform, functools.partial(_emit, backend)
  with programs.blaming(program.name), progress.showing(f"compiling {program.name}"):
    start = time.perf_counter()
    data = emit(program, flags.emit)
    seconds = time.perf_counter() - start
  with files.writing(flags.output) as file:
    file.write(data)
  if flags.output not in files.STANDARD_OUTPUT:
    print(f"compiled for {platform} in {summary.duration(seconds)}")
    print(f"wrote {flags.output}: {_FORMS[flags.emit]}, {len(data):,} bytes")
  return 0


def _read(flags: argparse.Namespace) -> Program:
  file = reading.read(flags.file, flags)
  if file.kind is not Kind.GRAPH:
    if flags.inputs or flags.fetch:
      raise UserError(f"--{'fetch' if flags.fetch else 'inputs'} is only for a TensorFlow graph")
    return programs.load(file)
  graphs = importlib.import_module("hlox.cli.graphs")  # The framework is slow to load.
  with progress.showing(f"reading {file.name}"):
    program: Program = graphs.to_program(file.name, graphs.load(file, flags.signature), flags)
  return program


def _emit(backend: Any, program: Program, form: str) -> bytes:
  if form == "executable":
    return bytes(program.compile(backend).serialize())
  if form in ("hlo", "dot"):
    return _show(program.compile(backend).hlo_modules()[0].module, form)
  if backend.platform != "cpu" or form == "ptx":
    hint = "; add --backend gpu" if form == "ptx" else ""
    raise UserError(
      f"--emit {form}: the {backend.platform} back end generates no {_FORMS[form]}{hint}"
    )
  return _code(importlib.import_module("hlox.xla.backends.cpu.compiler"), program, form)


def _emit_for_gpu(program: Program, form: str) -> bytes:
  """It starts no client, so it needs no GPU."""
  if form not in ("executable", "hlo", "dot"):
    return _code(importlib.import_module("hlox.xla.backends.gpu.compiler"), program, form)
  service = importlib.import_module("hlox.xla.service.gpu")
  compiled = service.compile_module(program.module, program.request)
  if form == "executable":
    return bytes(compiled.serialize())
  return _show(compiled.optimized_module(), form)


def _show(optimized: ir.Module, form: str) -> bytes:
  text = printer.print_module(optimized) if form == "hlo" else graphviz.to_dot(optimized)
  return text.encode("utf-8", "surrogateescape")


def _code(compiler: ModuleType, program: Program, form: str) -> bytes:
  """Compilers are imported late, since they load LLVM."""
  emit = compiler.emit_llvm if form == "llvm" else compiler.emit_assembly
  text: str = emit(donation.alias_donors(program.module), pass_options.for_request(program.request))
  return text.encode("utf-8", "surrogateescape")
