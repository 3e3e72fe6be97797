"""`hlox profile`, for HLO and the other programs that `hlox run` takes."""

import argparse
import re

from hlox.cli import inputs
from hlox.cli import profile_recording
from hlox.cli import program as programs
from hlox.cli import progress
from hlox.cli import run
from hlox.cli.file_kinds import File
from hlox.cli.profile_recording import Recording
from hlox.cli.program import Program
from hlox.xla.hlo.attributes import Metadata

_NAME = r"%?([^\s=(){}%,]+)"
_HEADER = re.compile(rf"\s*(?:ENTRY\s+)?{_NAME}\s*[({{]")
_DEFINITION = re.compile(rf"\s*(?:ROOT\s+)?{_NAME}\s*=")


def record(file: File, flags: argparse.Namespace) -> Recording:
  program = programs.load(file)
  run.refuse_what_needs_python(program)
  _give_own_lines(program)
  arguments = inputs.choose(program, flags, 0)
  backend = programs.backend_for(program, flags.backend)
  with (
    programs.blaming(file.name),
    progress.showing(f"profiling {file.name}"),
    profile_recording.recording(flags) as result,
  ):
    executable = program.compile(backend)
    profile_recording.repeat(
      flags, lambda count: run.execute(program, backend, executable, arguments, count)[1][-1]
    )
  return result


def _give_own_lines(program: Program) -> None:
  """In HLO text, an instruction that names no source has its own line for one."""
  lines: dict[tuple[str, str], int] = {}
  computation_name = ""
  for number, line in enumerate(program.text.split("\n"), 1):
    if definition := _DEFINITION.match(line):
      lines.setdefault((computation_name, definition[1]), number)
    elif header := _HEADER.match(line):
      computation_name = header[1]
  for computation in program.module.computations():
    for instruction in computation.instructions:
      metadata = instruction.metadata or Metadata()
      if not metadata.source_file and (own := lines.get((computation.name, instruction.name))):
        instruction.metadata = metadata._replace(source_file=program.name, source_line=own)
