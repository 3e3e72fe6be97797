"""Compiles a program, and writes its executable or one of the forms that it passes through."""

import argparse
import importlib
import sys
import time
from typing import Any

from hlox.cli import files
from hlox.cli import program as programs
from hlox.cli import progress
from hlox.cli import summary
from hlox.cli.errors import UserError
from hlox.cli.program import Program
from hlox.xla.hlo import graphviz
from hlox.xla.hlo import printer
from hlox.xla.service import donation
from hlox.xla.service import pass_options

_FORMS = {
  "executable": "executable",
  "hlo": "optimised HLO",
  "llvm": "LLVM IR",
  "asm": "assembly",
  "dot": "Graphviz graph",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
  programs.add_arguments(parser)
  parser.add_argument(
    "-o", "--output", required=True, metavar="OUT", help="the file to write; - for standard output"
  )
  parser.add_argument(
    "--emit",
    choices=_FORMS,
    default="executable",
    help="an executable for `hlox run` (the default), the optimised HLO, LLVM IR, assembly, "
    "or a Graphviz graph of the optimised HLO",
  )


def main(flags: argparse.Namespace) -> int:
  files.check_output(flags.output, [flags.file])
  if flags.emit == "executable" and flags.output in files.STANDARD_OUTPUT and sys.stdout.isatty():
    raise UserError("an executable is binary: name a file with --output, or choose another --emit")
  program = programs.load(flags.file)
  backend = programs.backend_for(program, flags.backend)
  with programs.blaming(program.name), progress.showing(f"compiling {program.name}"):
    start = time.perf_counter()
    data = _emit(program, backend, flags.emit)
    seconds = time.perf_counter() - start
  with files.writing(flags.output) as file:
    file.write(data)
  if flags.output not in files.STANDARD_OUTPUT:
    print(f"compiled for {backend.platform} in {summary.duration(seconds)}")
    print(f"wrote {flags.output}: {_FORMS[flags.emit]}, {len(data):,} bytes")
  return 0


def _emit(program: Program, backend: Any, form: str) -> bytes:
  if form == "executable":
    return bytes(program.compile(backend).serialize())
  if form in ("hlo", "dot"):
    optimized = program.compile(backend).hlo_modules()[0].module
    text = printer.print_module(optimized) if form == "hlo" else graphviz.to_dot(optimized)
  elif backend.platform == "cpu":
    compiler = importlib.import_module("hlox.xla.backends.cpu.compiler")  # It loads LLVM.
    emit = compiler.emit_llvm if form == "llvm" else compiler.emit_assembly
    text = emit(donation.alias_donors(program.module), pass_options.for_request(program.request))
  else:
    raise UserError(f"--emit {form}: the {backend.platform} back end generates no {_FORMS[form]}")
  return text.encode("utf-8", "surrogateescape")
