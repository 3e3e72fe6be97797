"""Keeps stored executables in a folder, which any number of processes may share.

An entry appears by renaming, so it is whole or absent. Its reader checks it, and a failure to read
or write costs only a compilation.

Listing a large folder is slow, so such a one has a tally of its entries' bytes, which each write
adds to. The folder is listed only when the tally reaches the limit, is missing, or is old.
"""

import contextlib
import enum
import fcntl
import os
import pathlib
import re
import stat
import struct
import tempfile
import time
import warnings

_DEFAULT_MAX_BYTES = 1 << 30
_PARTIAL = ".hlox-partial"
_TALLY = ".hlox-tally"
_ABANDONED_AFTER_SECONDS = 3600

_TALLY_FORMAT = struct.Struct("<Qd")  # The bytes, and when the folder was last listed.
_TALLY_TRUSTED_SECONDS = 24 * 3600  # It misses what others delete, and what a killed writer left.
_QUICKLY_LISTED = 64  # Entries.
_SPARE_SHARE = 8  # Eviction frees one part in so many of a large folder, which lasts many writes.


class Kind(enum.StrEnum):
  """Of an entry, as the end of its file's name. All kinds count towards one limit."""

  EXECUTABLE = ".hlox-executable"
  LITERAL = ".hlox-literal"


class DiskCache:
  def __init__(self, folder: pathlib.Path, max_bytes: int) -> None:
    self._folder = folder
    self._max_bytes = max_bytes

  def read(self, key: str, kind: Kind = Kind.EXECUTABLE) -> bytes | None:
    path = self._folder / (key + kind)
    try:
      data = path.read_bytes()
    except OSError:
      return None
    with contextlib.suppress(OSError):
      os.utime(path)  # The least recently used are evicted first.
    return data

  def has_room_for(self, size: int) -> bool:
    return size <= self._max_bytes

  def write(self, key: str, data: bytes, kind: Kind = Kind.EXECUTABLE) -> None:
    if not self.has_room_for(len(data)):
      return
    try:
      self._put(key + kind, data)
      if not self._add_to_tally(len(data)):
        self._evict()
    except OSError as error:
      warnings.warn(f"cannot write to the cache in {self._folder}: {error.strerror}", stacklevel=1)

  def _put(self, name: str, data: bytes) -> None:
    descriptor, partial = tempfile.mkstemp(_PARTIAL, dir=self._folder)
    try:
      with open(descriptor, "wb") as file:
        file.write(data)
      os.replace(partial, self._folder / name)
    finally:
      pathlib.Path(partial).unlink(missing_ok=True)

  def _add_to_tally(self, size: int) -> bool:
    """Whether there is a tally to go by, and the entries still fit."""
    try:
      with open(self._folder / _TALLY, "r+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
          total, listed = _TALLY_FORMAT.unpack(file.read())
          os.pwrite(file.fileno(), _TALLY_FORMAT.pack(total + size, listed), 0)
        finally:
          fcntl.flock(file, fcntl.LOCK_UN)  # Closing would not, if another thread has just forked.
    except (OSError, struct.error):
      return False
    return bool(
      total + size <= self._max_bytes and 0 <= time.time() - listed < _TALLY_TRUSTED_SECONDS
    )

  def _evict(self) -> None:
    # Those who write meanwhile find no tally, and so count for themselves.
    (self._folder / _TALLY).unlink(missing_ok=True)
    entries = sorted(self._entries(), reverse=True)
    total, room = sum(size for _, size, _ in entries), self._max_bytes
    if total > room and len(entries) > _QUICKLY_LISTED:
      room -= room // _SPARE_SHARE
    while total > room and len(entries) > 1:
      _, size, name = entries.pop()
      (self._folder / name).unlink(missing_ok=True)
      total -= size
    if len(entries) > _QUICKLY_LISTED:
      self._put(_TALLY, _TALLY_FORMAT.pack(total, time.time()))

  def _entries(self) -> list[tuple[int, int, str]]:
    """The last use, size and name of each entry. It also removes what killed writers have left."""
    entries = []
    with os.scandir(self._folder) as files:
      for file in files:
        with contextlib.suppress(FileNotFoundError):  # Another process may be evicting too.
          if file.name.endswith(tuple(Kind)):
            entries.append((file.stat().st_mtime_ns, file.stat().st_size, file.name))
          elif (
            file.name.endswith(_PARTIAL)
            and file.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS
          ):
            os.unlink(file)
    return entries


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
