"""Each format that hlox reads: sound files of it, and how to damage one."""

from collections.abc import Callable
import dataclasses
import functools
import hashlib
import pathlib
import random
import struct
from typing import Any, NamedTuple

from google.protobuf import message
from google.protobuf import text_format

from hlox.framework.importer import graph_pb2
from hlox.profiler.internal import _pywrap_profiler
from hlox.profiler.protos import xplane_pb2
from hlox.tests.fuzz import generator
from hlox.tests.fuzz.readers import graph_samples
from hlox.tests.fuzz.readers import mutations
from hlox.tests.fuzz.readers import trials
from hlox.xla import hlo_pb2
from hlox.xla.hlo import ir
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.formats import proto
from hlox.xla.hlo.testdata import samples
from hlox.xla.python import xla_client
from hlox.xla.service import cpu
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

_TESTS = pathlib.Path(__file__).parents[2]
_CHECKSUM = slice(12, 44)

Damage = Callable[[random.Random, bytes, bytes], bytes]


class Format(NamedTuple):
  samples: Callable[[int], list[bytes]]  # Takes how many random programs to put among them.
  damage: Damage
  trial: Callable[[bytes], str]


@functools.cache
def _modules(count: int) -> list[ir.Module]:
  cases = (generator.generate(seed, largest=100) for seed in range(count))
  return [case.module for case in cases if len(case.module.entry.instructions) < 60]


def _hlo_texts(count: int) -> list[bytes]:
  """The files have what the generator never writes, so they get a fifth of the turns."""
  files = [
    samples.every_op(),
    samples.newest_ops(),
    samples.symbolic(),
    samples.dynamic(),
    *(p.read_text() for p in sorted(_TESTS.glob("hlo/testdata/*.hlo"))),
  ]
  texts = [printer.print_module(module) for module in _modules(count)]
  return [text.encode() for text in texts + files * (len(texts) // 4 // len(files) + 1)]


def _hlo_protos(count: int) -> list[bytes]:
  convert = functools.cache(lambda text: proto.to_proto_bytes(parser.parse_module(text.decode())))
  return [convert(text) for text in _hlo_texts(count)]


@functools.cache
def _graphs(count: int) -> list[bytes]:
  ops = graph_samples.of_each_op()
  return random.Random(0).sample(ops, min(len(ops), 4 * count)) + (
    graph_samples.frozen_by_tensorflow() * (count // 50 + 1)
  )


def _graph_texts(count: int) -> list[bytes]:
  small = (graph_pb2.GraphDef.FromString(data) for data in _graphs(count) if len(data) < 4000)
  return [text_format.MessageToString(graph).encode() for graph in small]


def _executables(count: int) -> list[bytes]:
  fresh = [cpu.compile_module(m, Request()).serialize() for m in _modules(count)[: count // 10]]
  return fresh + [path.read_bytes() for path in sorted(_TESTS.glob("runtime/*.hlox"))]


def _exports(count: int) -> list[bytes]:
  return [path.read_bytes() for path in sorted(_TESTS.glob("cli/*.jax_export"))]


def _profiles(count: int) -> list[bytes]:
  """New profiles hold times, which no seed repeats. So a short run has only the stored ones."""
  backend, found = xla_client.get_local_backend("cpu"), []
  for seed in range(count // 40):
    case = generator.generate(seed, largest=24)
    session = _pywrap_profiler.ProfilerSession()
    session.start("", {})
    executable = backend.compile(xla_client.XlaComputation(proto.to_proto_bytes(case.module)))
    xla_client.execute_with_python_values(executable, case.inputs, backend)
    found.append(session.stop())
  return found + [path.read_bytes() for path in sorted(_TESTS.glob("profiler/**/*.xplane.pb"))]


def _damage_proto(kind: Any) -> Damage:
  def damage(source: random.Random, data: bytes, other: bytes) -> bytes:
    if source.random() < 0.85:
      try:
        root = kind.FromString(data)
        mutations.damage_message(source, root, kind.FromString(other))
        return bytes(root.SerializeToString(deterministic=True))
      except message.DecodeError:
        pass  # It is damaged already.
    return mutations.damage_bytes(source, data, other)

  return damage


def _damage_executable(source: random.Random, data: bytes, other: bytes) -> bytes:
  """Mostly mends the checksum, after marking the file as another release's.

  It is then compiled again. Native code with a right checksum is trusted, and can do anything.
  """
  try:
    stored, donor = stored_form.decode(data), stored_form.decode(other)
  except stored_form.FormatError:
    return mutations.damage_bytes(source, data, other)
  way = source.randrange(5)
  if way == 0:
    return mutations.damage_bytes(source, data, other)
  sections = dict(stored.sections)
  if way == 1:
    damage = _damage_proto(hlo_pb2.HloModuleProto)
    sections["module"] = damage(source, sections["module"], donor.sections["module"])
  details = {key: value for key, value in stored.details.items() if key == "target"}
  data = stored_form.encode(dataclasses.replace(stored, details=details, sections=sections))
  body = data[_CHECKSUM.stop :]
  if way == 2:
    body = mutations.damage_bytes(source, body, other)
  elif way > 2:
    end = 8 + struct.unpack_from("<Q", body)[0]
    header = mutations.damage_json(source, body[8:end])
    body = struct.pack("<Q", len(header)) + header + body[end:]
  return data[: _CHECKSUM.start] + hashlib.sha256(body).digest() + body


FORMATS = {
  "hlo_text": Format(_hlo_texts, mutations.damage_text, trials.program),
  "hlo_proto": Format(_hlo_protos, _damage_proto(hlo_pb2.HloModuleProto), trials.program),
  "graph": Format(_graphs, _damage_proto(graph_pb2.GraphDef), trials.graph),
  "graph_text": Format(_graph_texts, mutations.damage_text, trials.graph),
  "executable": Format(_executables, _damage_executable, trials.program),
  "jax_export": Format(_exports, mutations.damage_bytes, trials.program),
  "xplane": Format(_profiles, _damage_proto(xplane_pb2.XSpace), trials.profile),
}
