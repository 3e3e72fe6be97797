"""`hlox compile --emit library`."""

import argparse
import os
import time

from hlox.cli import environment
from hlox.cli import files
from hlox.cli import interrupts
from hlox.cli import program as programs
from hlox.cli import progress
from hlox.cli import summary
from hlox.cli.errors import UserError
from hlox.cli.program import Program
from hlox.xla.c_library import library
from hlox.xla.c_library import refusals


def check_flags(flags: argparse.Namespace) -> None:
  """Refuses what it can before any time is spent."""
  if flags.name is None:
    raise UserError("--emit library needs --name, which its files and functions are named after")
  if flags.backend not in (None, "cpu"):
    raise UserError(f"--backend {flags.backend}: a C library runs on the CPU")
  environment.load_cpu_compiler()
  try:
    refusals.check_name(flags.name)
    library.machine_for(_cpu(flags))
  except ValueError as error:
    raise UserError(f"--emit library: {error}") from None
  if os.path.isdir(flags.output):
    for name in library.file_names(flags.name):
      files.check_output(os.path.join(flags.output, name), [flags.file])
  elif flags.output in ("", *files.STANDARD_OUTPUT) or os.path.lexists(flags.output):
    raise UserError(
      f"--output {flags.output!r}: a library is three files, so this must be a folder"
    )


def main(flags: argparse.Namespace, program: Program) -> int:
  if program.request.num_replicas * program.request.num_partitions > 1:
    raise UserError(f"{program.name}: it is compiled for several devices, and a library has one")
  start = time.perf_counter()
  with (
    files.reporting(flags.output, "write"),
    programs.blaming(program.name),
    progress.showing(f"compiling {program.name}"),
    interrupts.catchable(),
  ):
    paths = library.write(
      program.computation,
      flags.name,
      flags.output,
      cpu=_cpu(flags),
      keep_subnormals=program.request.keep_subnormals,
      output_names=program.result_names,
      checks=program.checks,
    )
  seconds = summary.duration(time.perf_counter() - start)
  print(f"compiled for {library.describe(library.machine_for(_cpu(flags)))} in {seconds}")
  for path in paths:
    print(f"wrote {path}: {path.stat().st_size:,} bytes")
  return 0


def _cpu(flags: argparse.Namespace) -> str:
  return library.NATIVE if flags.cpu is None else str(flags.cpu)
