"""Opens the files that the user names. An output is written whole or not at all."""

from collections.abc import Iterable, Iterator
import contextlib
import glob
import hashlib
import io
import os
import secrets
import stat
import sys
from typing import BinaryIO

from hlox.cli import interrupts
from hlox.cli.errors import UserError
from hlox.xla.hlo import limits

STANDARD_OUTPUT = ("-", "/dev/stdout")

_IS_AN_INPUT = "it is also an input, which would be lost"

# The size and hash of what has come through each pipe. Only they show which file was fed to it.
_piped: set[tuple[int, bytes]] = set()


def display_name(path: str) -> str:
  return {"-": "<stdin>", "": "''"}.get(path, path)


@contextlib.contextmanager
def reading(path: str) -> Iterator[BinaryIO]:
  """A seekable stream, even for a pipe. `-` is standard input."""
  with reporting(path, "read"), _open(path) as file:
    yield file if file.seekable() else io.BytesIO(_read_all(file))


def read(path: str) -> bytes:
  with reporting(path, "read"), _open(path) as file:
    return _read_all(file)


def _read_all(file: BinaryIO) -> bytes:
  data = limits.read_file(file)
  if data and not file.seekable():
    _piped.add((len(data), hashlib.sha256(data).digest()))
  return data


def _open(path: str) -> BinaryIO:
  return open(0 if path == "-" else path, "rb", closefd=path != "-")


def check_output(path: str, inputs: Iterable[str]) -> None:
  """Refuses a path that can't or mustn't be written, before any time is spent on its contents."""
  input_files = {_identity(0 if other == "-" else other) for other in _with_parts(inputs)} - {None}
  if path in STANDARD_OUTPUT:
    if _identity(1) in input_files:
      raise UserError(f"<stdout>: cannot write: {_IS_AN_INPUT}")
    return
  folder = os.path.dirname(os.path.realpath(path))
  if os.path.isdir(path) or not os.path.basename(path):
    fault = "it names a folder, not a file"
  elif _is_device_or_pipe(path):
    return
  elif not os.path.isdir(folder):
    fault = f"there is no folder {os.path.dirname(path) or folder}"
  elif _identity(path) in input_files:
    fault = _IS_AN_INPUT
  elif not os.access(folder, os.W_OK | os.X_OK):
    fault = "its folder is not writable"
  elif os.path.exists(path) and not os.access(path, os.W_OK):
    fault = "it is read-only"
  else:
    return
  raise UserError(f"{display_name(path)}: cannot write: {fault}")


@contextlib.contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
  """Writes beside `path` and then renames, so any failure leaves what was there before."""
  with reporting(path, "write"):
    if path not in STANDARD_OUTPUT and not _is_device_or_pipe(path):
      if _was_piped_in(path):
        raise UserError(f"{path}: cannot write: {_IS_AN_INPUT}")
      with interrupts.catchable(), _replacing(os.path.realpath(path)) as file:
        yield file
      return
    contents = io.BytesIO()  # A zip writer seeks, which /dev/null only pretends to do.
    yield contents
    if path in STANDARD_OUTPUT:
      sys.stdout.buffer.write(contents.getbuffer())
    else:
      with open(path, "wb") as file:
        file.write(contents.getbuffer())


@contextlib.contextmanager
def _replacing(target: str) -> Iterator[io.BufferedWriter]:
  temporary = os.path.join(os.path.dirname(target), f".hlox-{secrets.token_hex(8)}.tmp")
  try:
    with open(temporary, "xb") as file:
      with contextlib.suppress(FileNotFoundError):
        os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
      yield file
      file.flush()
      os.fsync(file.fileno())
    os.replace(temporary, target)
  finally:
    with contextlib.suppress(FileNotFoundError):
      os.unlink(temporary)


@contextlib.contextmanager
def reporting(path: str, verb: str) -> Iterator[None]:
  """Reports the system's errors as faults of the file."""
  try:
    yield
  except BrokenPipeError:
    raise
  except OSError as error:
    name = "<stdout>" if (path, verb) == ("-", "write") else display_name(path)
    reason = error.strerror or str(error)
    raise UserError(f"{name}: cannot {verb}: {reason[:1].lower()}{reason[1:]}") from None


def _with_parts(paths: Iterable[str]) -> Iterator[str]:
  """A SavedModel stands for each of its files."""
  for path in paths:
    yield path
    is_graph = os.path.basename(path).startswith("saved_model.pb")
    folder = os.path.dirname(path) if is_graph else path
    for pattern in ("saved_model.pb*", "variables/*", "assets/*"):
      yield from glob.glob(os.path.join(glob.escape(folder), pattern))


def _is_device_or_pipe(path: str) -> bool:
  return os.path.exists(path) and not os.path.isfile(path)


def _identity(file: str | int) -> tuple[int, int] | None:
  """The same for every name and descriptor of a regular file, and None for anything else."""
  try:
    status = os.stat(file)
  except OSError:
    return None
  return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _was_piped_in(path: str) -> bool:
  if not os.path.exists(path) or os.path.getsize(path) not in dict(_piped):
    return False
  with open(path, "rb") as file:
    return (os.path.getsize(path), hashlib.file_digest(file, "sha256").digest()) in _piped
