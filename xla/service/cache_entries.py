"""Keeps stored executables in the disk cache, with no weights but one copy of those that it needs.

Whoever looks an executable up has its module, so an entry leaves that out, weights and all. Large
literals that the compiler has made are files of their own, named by their hashes, which entries
share. An entry that has lost one, to eviction or to damage, is no entry.
"""

import dataclasses
import hashlib

from hlox.xla.service import stored_form
from hlox.xla.service import stored_literals
from hlox.xla.service.disk_cache import DiskCache
from hlox.xla.service.disk_cache import Kind
from hlox.xla.service.stored_form import Stored

_WORTH_A_FILE_BYTES = 1 << 14


def write(cache: DiskCache, key: str, stored: Stored) -> None:
  apart = {
    name: data
    for name, data in stored.sections.items()
    if name.startswith(stored_literals.SECTION_PREFIX) and len(data) >= _WORTH_A_FILE_BYTES
  }
  digests = {name: _digest(data) for name, data in apart.items()}
  sections = stored.sections | dict.fromkeys(["module", *apart], b"")
  # With its key, an entry under the wrong name is not taken for another.
  details = stored.details | {"key": key, "apart": digests}
  entry = stored_form.encode(dataclasses.replace(stored, details=details, sections=sections))
  if not cache.has_room_for(len(entry) + sum(map(len, apart.values()))):
    return
  for name, data in apart.items():
    if cache.read(digests[name], Kind.LITERAL) != data:
      cache.write(digests[name], data, Kind.LITERAL)
  cache.write(key, entry)


def read(cache: DiskCache, key: str) -> Stored | None:
  """Its section `module` is empty."""
  try:
    stored = stored_form.decode(cache.read(key) or b"")
  except stored_form.FormatError:
    return None
  if stored.details.pop("key", None) != key:
    return None
  for name, digest in stored.details.pop("apart").items():
    stored.sections[name] = cache.read(digest, Kind.LITERAL) or b""
    if _digest(stored.sections[name]) != digest:
      return None
  return stored


def _digest(data: bytes) -> str:
  return hashlib.sha256(data).hexdigest()
