"""The bytes of a stored executable.

  magic (8 bytes) | version (4) | SHA-256 of the rest (32) | header's length (8) | header | sections

The header is JSON, and lists the sections by name and length. Whatever else changes, it keeps
`platform` and `request`, and the section `module` keeps the HLO, so any release can compile again.
"""

import dataclasses
import hashlib
import json
import struct
from typing import Any

from hlox.xla.service.request import Request

MAGIC = b"\x89HLOXEXE"
VERSION = 1

_START = struct.Struct("<8sI32s")
_LENGTH = struct.Struct("<Q")


class FormatError(RuntimeError):
  """The bytes are not a stored executable that can be loaded."""


@dataclasses.dataclass(frozen=True)
class Stored:
  """The contents of a stored executable.

  Attributes:
    platform: The back end that it is for.
    request: How it was compiled.
    details: The back end's own facts about the code, as JSON can hold them.
    sections: `module`, an HloModuleProto, and the back end's own.
  """

  platform: str
  request: Request
  details: dict[str, Any]
  sections: dict[str, bytes]


def is_stored_executable(data: bytes) -> bool:
  return data.startswith(MAGIC)


def encode(stored: Stored) -> bytes:
  header = {
    "platform": stored.platform,
    "request": dataclasses.asdict(stored.request),
    "details": stored.details,
    "sections": [(name, len(data)) for name, data in stored.sections.items()],
  }
  text = json.dumps(header).encode()
  body = [_LENGTH.pack(len(text)), text, *stored.sections.values()]
  checksum = hashlib.sha256()
  for piece in body:
    checksum.update(piece)
  return b"".join([_START.pack(MAGIC, VERSION, checksum.digest()), *body])


def decode(data: bytes) -> Stored:
  if not is_stored_executable(data) or len(data) < _START.size:
    raise FormatError("this is not a stored hlox executable")
  _, version, checksum = _START.unpack_from(data)
  if version != VERSION:
    raise FormatError(f"the stored executable has format {version}, but this hlox reads {VERSION}")
  body = memoryview(data)[_START.size :]
  if hashlib.sha256(body).digest() != checksum:
    raise FormatError("the stored executable is damaged: its checksum doesn't match")
  try:
    return _read_body(body)
  except (struct.error, ValueError, TypeError, KeyError, RecursionError) as error:
    raise FormatError(f"the stored executable has a malformed header: {error!r}") from None


def _read_body(body: memoryview) -> Stored:
  offset = _LENGTH.size + _LENGTH.unpack_from(body)[0]
  header = json.loads(bytes(body[_LENGTH.size : offset]))
  sections = {}
  for name, size in header["sections"]:
    sections[name] = bytes(body[offset : offset + size])
    offset += size
  if offset != len(body) or "module" not in sections:
    raise ValueError("the sections don't add up")
  request = Request(**header["request"] | {"device_ids": tuple(header["request"]["device_ids"])})
  return Stored(str(header["platform"]), request, dict(header["details"]), sections)
