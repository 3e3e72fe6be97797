"""Tells a file's kind, by its signature or else by trying each kind's parser.

HLO text is parsed whole, and the result is kept. The parsers of graphs and profiles get only the
file's opening, so a large file is read once, and one damaged further on gets its own kind's error.
"""

import contextlib
import enum
import importlib
import itertools
import re
from typing import Any, NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import wire
from hlox.xla.python import mlir_tensors
from hlox.xla.python import text_files
from hlox.xla.python.export import flatbuffer
from hlox.xla.service import stored_form


class Kind(enum.Enum):
  EMPTY = enum.auto()
  HLO_TEXT = enum.auto()
  STABLEHLO = enum.auto()
  JAX_EXPORT = enum.auto()
  EXECUTABLE = enum.auto()
  GRAPH = enum.auto()
  PROFILE = enum.auto()
  ARRAY = enum.auto()
  ARCHIVE = enum.auto()
  COMPRESSED = enum.auto()
  OTHER = enum.auto()  # Of the parsers, only that of HLO protos is left to try.


class File(NamedTuple):
  name: str  # For messages.
  data: bytes
  kind: Kind = Kind.OTHER
  text: str = ""  # If it is the text of a program.
  module: ir.Module | None = None  # If it is HLO text.


_SIGNATURES = {
  stored_form.MAGIC: Kind.EXECUTABLE,
  mlir_tensors.MAGIC: Kind.STABLEHLO,
  b"\x93NUMPY": Kind.ARRAY,
  b"PK\x03\x04": Kind.ARCHIVE,
  b"PK\x05\x06": Kind.ARCHIVE,  # An empty one.
  b"\x1f\x8b": Kind.COMPRESSED,
}
SIGNATURE_BYTES = max(map(len, _SIGNATURES))

# MLIR's parser is jaxlib's, which is slow to load and may not be installed.
_MLIR_OPENING = re.compile(
  r'(?:\s|//.*)*+(#\w+ =|"builtin\.|module\s+(@|attributes)|(module\s*\{\s*)?func\.func)'
)
_OPENING_CHARACTERS = 1 << 16
_OP = re.compile(r"[A-Z_]\w*")
_PLANES = (b"/host:", b"/device:", b"Task Env")


def by_signature(data: bytes) -> Kind | None:
  return next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)


def identify(name: str, data: bytes) -> File:
  """Text of no other kind is HLO, so this raises that parser's HloError."""
  if kind := by_signature(data):
    return File(name, data, kind)
  if flatbuffer.is_exported(data):
    return File(name, data, Kind.JAX_EXPORT)
  text = text_files.decode(data)
  if text is None:
    return File(name, data, _kind_of_proto(data))
  if not text or text.isspace():
    return File(name, data, Kind.EMPTY)
  if _MLIR_OPENING.match(text):
    return File(name, data, Kind.STABLEHLO, text)
  try:
    return File(name, b"", Kind.HLO_TEXT, text, parser.parse_module(text, name))
  except HloError:
    if _opens_as_graph(text):
      return File(name, data, Kind.GRAPH)
    raise


def _opens_as_graph(text: str) -> bool:
  text_format = importlib.import_module("google.protobuf.text_format")
  graph = importlib.import_module("hlox.framework.importer.graph_pb2").GraphDef()
  lines = text[:_OPENING_CHARACTERS].split("\n")
  with contextlib.suppress(text_format.ParseError, RecursionError, ValueError):
    text_format.ParseLines(itertools.takewhile(lambda _: not graph.ListFields(), lines), graph)
  return bool(graph.ListFields())


def _kind_of_proto(data: bytes) -> Kind:
  """A graph begins with a node, a profile with a plane, and an HloProto with its module."""
  graphs = importlib.import_module("hlox.framework.importer.graph_pb2")
  node = _first_message(data, 3, graphs.NodeDef)
  # A module's two names pass for a node's and its op's, but a computation is no input's name.
  if _OP.fullmatch(node.op) and all(name.isprintable() for name in node.input):
    return Kind.GRAPH
  profiles = importlib.import_module("hlox.profiler.protos.raw_xplane_pb2")
  plane = _first_message(data, 2, profiles.RawPlane)
  return Kind.PROFILE if plane.name.startswith(_PLANES) else Kind.OTHER


def _first_message(data: bytes, last_field: int, message_type: Any) -> Any:
  """The first message in `data`, which may be cut short, as far as the field of that number."""
  opening = []
  with contextlib.suppress(wire.MalformedError):
    length, start = wire.read_varint(memoryview(data), 1)
    fields = wire.fields(memoryview(data)[start : start + length])
    for field in itertools.islice(fields, last_field):
      if field.number <= last_field:
        opening.append(field.whole)
  try:
    return message_type.FromString(b"".join(opening))
  except importlib.import_module("google.protobuf.message").DecodeError:
    return message_type()
