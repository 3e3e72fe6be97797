"""Opens the files of a stored model, so that whatever goes wrong names the one at fault."""

from collections.abc import Iterator
import contextlib
import os
from typing import BinaryIO

from hlox.framework import errors
from hlox.xla.hlo import limits

_LARGE_FILE_POINTER = b"version https://git-lfs"


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
  """Turns errors into those of `errors`, which pass through any further `blaming` as they are."""
  try:
    yield
  except errors.OpError:
    raise
  except (FileNotFoundError, NotADirectoryError):
    raise errors.NotFoundError(f"{path}: the file is missing") from None
  except OSError as error:
    raise errors.InvalidArgumentError(f"{path}: cannot read: {error.strerror}") from None
  except ValueError as error:
    raise errors.InvalidArgumentError(f"{path}: {error}") from None
  except MemoryError:
    raise errors.ResourceExhaustedError(f"{path}: there is too little memory to hold it") from None


@contextlib.contextmanager
def opening(path: str) -> Iterator[BinaryIO]:
  with blaming(path):
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would wait for ever.
      raise ValueError("it is not a regular file")
    with open(path, "rb") as file:
      if file.peek(len(_LARGE_FILE_POINTER)).startswith(_LARGE_FILE_POINTER):
        raise ValueError("it is only Git LFS's pointer to the file: run `git lfs pull`")
      yield file


def read_file(path: str) -> bytes:
  with opening(path) as file:
    return limits.read_file(file)
