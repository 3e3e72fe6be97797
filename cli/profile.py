"""Says what to change, and which ops and lines of your code the time and memory went to.

It runs a program, a TensorFlow graph or a Python script; or reads a saved profile; or captures one
from a running process. What follows a script's name is the script's, so put options before it.
"""

import argparse
import importlib
import os
import shutil
import sys
import tempfile
import time

from hlox.cli import environment
from hlox.cli import files
from hlox.cli import profile_sources
from hlox.cli import progress
from hlox.cli.errors import UserError
from hlox.cli.inputs import add_size_argument
from hlox.cli.profile_recording import Recording
from hlox.cli.run import at_least
from hlox.profiler.convert import trace_json
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert import xprof_device
from hlox.profiler.convert.summary import HOST_PLANE
from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings import kernels
from hlox.profiler.report import html_page
from hlox.profiler.report import peaks
from hlox.profiler.report import text

_OUTPUTS = ("html", "xplane", "trace")
# The options that only some kinds of FILE have a use for.
_USES = {
  "inputs": ("program", "graph"),
  "size": ("program",),
  "fetch": ("graph",),
  "repeat": ("program", "graph"),
  "backend": ("program",),
  "python": ("program", "graph", "script", "server"),
  "duration": ("server",),
  "monitor": ("server",),
  "measure_peaks": ("saved profile", "server"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
  parser.usage = "%(prog)s [OPTION...] FILE [ARGUMENT...]"
  parser.add_argument(
    "file",
    metavar="FILE",
    help="what `hlox run` takes; script.py; X.xplane.pb or a log folder; or grpc://HOST:PORT",
  )
  parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGUMENT", help="a script's")
  _add_options(parser)


def _add_options(parser: argparse.ArgumentParser) -> None:
  add = parser.add_argument_group("the report").add_argument
  add("--by", action="append", choices=text.TABLES, help="print this table; may be repeated")
  add("--op", action="append", metavar="NAME", help="print this op's shapes, scope and call stack")
  add("--top", type=at_least(1), default=12, metavar="N", help="rows in a table (default: 12)")
  add("--html", metavar="PAGE.html", help="write a page, with a timeline and a flame graph")
  add("--xplane", metavar="X.xplane.pb", help="save the profile, for xprof or for this command")
  add("--xprof", metavar="LOGDIR", help="save it there, so that xprof also fills its HLO pages")
  add("--trace", metavar="TRACE.json", help="save the timeline, for Perfetto")
  add("--python", action="store_true", help="also record each Python call, which slows Python")
  add("--measure-peaks", action="store_true", help="give a profile this machine's roofline")
  add = parser.add_argument_group("for a program or a graph").add_argument
  add("--inputs", action="append", metavar="X.npz", help="as for `hlox run` (default: random)")
  add_size_argument(add)
  add("--fetch", action="append", metavar="NODE[:N]", help="what to compute of a graph")
  add("--repeat", type=at_least(1), metavar="N", help="runs (default: as fill a second, to 1,000)")
  add("--backend", metavar="NAME", help="as for `hlox run`")
  add = parser.add_argument_group("for a server").add_argument
  add("--duration", type=at_least(1), metavar="MS", help="how long to capture (default: 2000)")
  add("--monitor", action="store_true", help="print a report after each duration, until Ctrl-C")


def main(flags: argparse.Namespace) -> int:
  if not profile_sources.is_script(flags.file):  # Then options may follow it too.
    parser = argparse.ArgumentParser("hlox profile", "%(prog)s [OPTION...] FILE", add_help=False)
    _add_options(parser)
    parser.parse_args(flags.arguments, flags)
  environment.check(flags.file)
  outputs = _outputs(flags)
  source = profile_sources.identify(flags.file)
  inputs = [source.path, *(flags.inputs or ())]
  if source.kind == "script":
    inputs += [word.rpartition("=")[2] for word in flags.arguments] + flags.arguments
  for output in outputs.values():
    files.check_output(output, inputs)
  for option, kinds in _USES.items():
    if getattr(flags, option) and source.kind not in kinds:
      raise UserError(f"--{option.replace('_', '-')}: {source.file.name} is a {source.kind}")
  if flags.monitor:
    if outputs or flags.xprof:
      raise UserError(f"--{next(iter(outputs), 'xprof')}: --monitor only prints")
    return int(importlib.import_module("hlox.cli.profile_remote").monitor(flags))
  if flags.xprof is not None:
    outputs["xprof"] = _new_run(flags.xprof)
  recording = profile_sources.record(source, flags)
  _report(source.file.name, recording, flags, outputs)
  return recording.status


def _outputs(flags: argparse.Namespace) -> dict[str, str]:
  outputs = {option: path for option in _OUTPUTS if (path := getattr(flags, option)) is not None}
  if len(set(map(os.path.realpath, outputs.values()))) < len(outputs):
    raise UserError(f"--{' and --'.join(outputs)} need a file each")
  return outputs


def _new_run(logdir: str) -> str:
  """Makes a folder where xprof looks for one, and returns the path of a profile in it."""
  runs = os.path.join(logdir, "plugins", "profile")
  try:
    os.makedirs(runs, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=time.strftime("%Y_%m_%d_%H_%M_%S_as_device_"), dir=runs)
    os.chmod(folder, os.stat(runs).st_mode)
  except OSError as error:
    raise UserError(f"{logdir}: {error.strerror}") from None
  return os.path.join(folder, "cpu.xplane.pb")


def _report(
  name: str, recording: Recording, flags: argparse.Namespace, outputs: dict[str, str]
) -> None:
  data = recording.profile
  with progress.showing(f"reading the profile of {name}") as update:
    try:
      summary = Summary(xplane_reader.read(data))
    except xplane_reader.ProfileError as error:
      raise UserError(f"{name}: {error}") from None
    wants_peaks = outputs.keys() - {"trace"} or kernels.needs_peaks(summary)
    if flags.measure_peaks or (recording.is_local and wants_peaks):
      update("measuring this machine's peaks")
      summary.peaks[HOST_PLANE] = measured = peaks.measure()
      data = peaks.store(data, measured)
    # A profile from elsewhere could name any of this machine's files, so it gets no code.
    code = profile_sources.code_of(summary) if recording.is_local else {}
    for option, path in outputs.items():
      update(f"writing {path}")
      with files.writing(path) as file:
        if option == "html":
          file.write(html_page.render(summary, name, code).encode())
        elif option == "trace":
          file.writelines(trace_json.pieces([summary]))
        else:
          file.write(data if option == "xplane" else xprof_device.add(data, summary))

  is_taken = any(path in files.STANDARD_OUTPUT for path in outputs.values())
  stream = sys.stderr if is_taken else sys.stdout
  width = shutil.get_terminal_size().columns if stream.isatty() else None
  layout = text.Layout(flags.by or (), flags.top, width, code, flags.op or ())
  print(text.render(summary, layout), end="", file=stream)
  for note in recording.notes:
    print(f"\nnote: {note}", file=stream)
