"""Keeps stored executables in a folder, which any number of processes may share.

An entry appears by renaming, so it is whole or absent. Its reader checks it, and a failure to read
or write costs only a compilation.
"""

import contextlib
import os
import pathlib
import re
import stat
import tempfile
import time
import warnings

_DEFAULT_MAX_BYTES = 1 << 30
_ENTRY = ".hlox-executable"
_PARTIAL = ".hlox-partial"
_ABANDONED_AFTER_SECONDS = 3600


class DiskCache:
  def __init__(self, folder: pathlib.Path, max_bytes: int) -> None:
    self._folder = folder
    self._max_bytes = max_bytes

  def read(self, key: str) -> bytes | None:
    path = self._folder / (key + _ENTRY)
    try:
      data = path.read_bytes()
    except OSError:
      return None
    with contextlib.suppress(OSError):
      os.utime(path)  # The least recently used are evicted first.
    return data

  def write(self, key: str, data: bytes) -> None:
    if len(data) > self._max_bytes:
      return
    try:
      descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=self._folder)
      try:
        with open(descriptor, "wb") as file:
          file.write(data)
        os.replace(partial, self._folder / (key + _ENTRY))
      finally:
        pathlib.Path(partial).unlink(missing_ok=True)
      self._evict()
    except OSError as error:
      warnings.warn(f"cannot write to the cache in {self._folder}: {error.strerror}", stacklevel=1)

  def _evict(self) -> None:
    entries = []
    for path in self._folder.iterdir():
      with contextlib.suppress(FileNotFoundError):  # Another process may be evicting too.
        if path.suffix == _ENTRY:
          status = path.stat()
          entries.append((status.st_mtime_ns, status.st_size, path))
        elif (
          path.suffix == _PARTIAL and path.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS
        ):
          path.unlink()
    total = 0
    for _, size, path in sorted(entries, reverse=True):
      total += size
      if total > self._max_bytes:
        path.unlink(missing_ok=True)


def from_environment() -> DiskCache | None:
  """The cache in HLOX_CACHE_DIR, unless that is unset or can't be trusted with native code."""
  name = os.environ.get("HLOX_CACHE_DIR")
  return in_folder(pathlib.Path(name)) if name else None


def in_folder(folder: pathlib.Path) -> DiskCache | None:
  """Makes the folder if need be. Warns, and returns None, if it can't be used or trusted."""
  limit = _max_bytes()
  folder = pathlib.Path(os.path.expanduser(folder))  # An unknown user's name is no error here.
  try:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
  except OSError as error:
    warnings.warn(f"not using the cache in {folder}: {error.strerror}", stacklevel=1)
    return None
  if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
    warnings.warn(f"not using the cache in {folder}: other users can write to it", stacklevel=1)
    return None
  return DiskCache(folder, limit)


def _max_bytes() -> int:
  """kB and GB count in thousands; KiB, GiB and a bare K or G in powers of 1,024."""
  text = os.environ.get("HLOX_CACHE_MAX_BYTES") or str(_DEFAULT_MAX_BYTES)
  size = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?(?:b?|([kmgt])(b|ib|i|))", text.strip().lower())
  if size is None:
    raise ValueError(f"HLOX_CACHE_MAX_BYTES must be a size such as 500MB or 2GiB, but is {text!r}")
  number, prefix, unit = size.groups(" ")
  return int(float(number) * (1000 if unit == "b" else 1024) ** " kmgt".index(prefix))
