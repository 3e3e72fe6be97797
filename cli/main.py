"""The `hlox` command: picks a subcommand, and turns its failures into exit statuses.

A subcommand is a module with `add_arguments(parser)` and `main(flags) -> int`, and a row in
`_COMMANDS`. Only the one that is asked for is imported, so `hlox --help` is quick.
"""

import argparse
from collections.abc import Callable, Sequence
import importlib
import io
import os
import re
import signal
import sys
import traceback
from types import ModuleType

from hlox.cli import errors
from hlox.cli import interrupts

_COMMANDS: dict[str, tuple[str, Callable[[], ModuleType]]] = {
  "run": (
    "run a program, and print its results and times",
    lambda: importlib.import_module("hlox.cli.run"),
  ),
  "compile": (
    "make a program's executable or a C library, or show its compiled code",
    lambda: importlib.import_module("hlox.cli.compile"),
  ),
  "profile": (
    "show which ops, and which lines of your code, the time and memory went to",
    lambda: importlib.import_module("hlox.cli.profile"),
  ),
  "explain": (
    "say which ops of a TensorFlow graph are compiled together, and why others are not",
    lambda: importlib.import_module("hlox.cli.explain"),
  ),
}
_EPILOG = """\
examples:
  hlox run model.hlo --check                          on random inputs, against the interpreter
  hlox run model.hlo --inputs x.npz --output y.npz    on your own arrays
  hlox run model.pb --fetch logits --check            a frozen TensorFlow graph
  hlox compile model.hlo --output model.hlox          compile once, then `hlox run model.hlox`
  hlox compile model --emit library --name nn -o out  a C library, which needs no Python
  hlox compile model.hlo --emit asm --output -        read the generated code
  hlox profile --html profile.html train.py           see where a JAX script's time goes

`hlox COMMAND --help` lists a command's options.
"""
_NO_ROOM = re.compile(r"([^/\s]+): (failed to map segment|cannot map zero-fill|cannot allocate)")


def main(argv: Sequence[str] | None = None) -> int:
  if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
  try:
    with interrupts.fatal():
      try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
      finally:
        _flush()
  except errors.UserError as error:
    print(error, file=sys.stderr)
    return errors.BAD_INPUT
  except MemoryError:
    print("hlox: out of memory", file=sys.stderr)
    return errors.BAD_INPUT
  except KeyboardInterrupt:
    return 128 + signal.SIGINT
  except BrokenPipeError:
    return 128 + signal.SIGPIPE
  except Exception as error:
    if library := _library_without_room(error):
      print(f"hlox: out of memory: there is too little to load {library}", file=sys.stderr)
      return errors.BAD_INPUT
    traceback.print_exc()
    print("hlox: this is a bug in hlox, not a fault in your input", file=sys.stderr)
    return errors.INTERNAL_ERROR


def _library_without_room(error: BaseException | None) -> str | None:
  """The loader says so only in words, and packages wrap its error in their own."""
  while error is not None:
    if isinstance(error, ImportError | OSError) and (found := _NO_ROOM.search(str(error))):
      return found[1]
    error = error.__cause__ or error.__context__
  return None


def _dispatch(arguments: list[str]) -> int:
  parser = argparse.ArgumentParser(
    prog="hlox",
    description="Compiles XLA's HLO to native code and runs it.",
    epilog=_EPILOG,
    formatter_class=argparse.RawDescriptionHelpFormatter,
  )
  parser.add_argument("--version", action="store_true", help="print the version and exit")
  commands = parser.add_subparsers(title="commands", metavar="COMMAND")
  for name, (summary, load) in _COMMANDS.items():
    command = commands.add_parser(name, help=summary)
    if arguments[:1] == [name]:
      module = load()
      command.description = module.__doc__
      module.add_arguments(command)
      return int(module.main(command.parse_args(arguments[1:])))
  if parser.parse_args(arguments).version:
    print("hlox", _version())
    return 0
  parser.print_help(sys.stderr)
  return errors.BAD_INPUT


def _version() -> str:
  metadata = importlib.import_module("importlib.metadata")  # It would double the start-up time.
  try:
    return str(metadata.version("hlox"))
  except metadata.PackageNotFoundError:
    return "(from a checkout)"


def _flush() -> None:
  """Writes what is buffered now, while a failure can still be reported properly."""
  try:
    print(end="", flush=True)
  except OSError as error:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
    if isinstance(error, BrokenPipeError):
      raise
    raise errors.UserError(f"standard output: {error.strerror}") from None


if __name__ == "__main__":
  sys.exit(main())
