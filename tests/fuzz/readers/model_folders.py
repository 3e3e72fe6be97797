"""A SavedModel's folder as one string of bytes, and how to damage it past its checksums."""

import pickle
import random
import struct

import google_crc32c

from hlox.framework.importer import saved_model_pb2
from hlox.framework.importer import sorted_table
from hlox.tests.framework import recordings
from hlox.tests.fuzz.readers import mutations
from hlox.xla.hlo.formats import wire

_INDEX = "variables/variables.index"


def samples():
  models = recordings.load(recordings.MODELS).values()
  return [pickle.dumps(model["files"]) for model in models]


def unpack(data, folder):
  recordings.write_files(pickle.loads(data), folder)


def damager(damage_proto):
  """`damage_proto` gives the function that damages one kind of message."""

  def damage(source: random.Random, data: bytes, other: bytes) -> bytes:
    files, donor = pickle.loads(data), pickle.loads(other)
    graphs = [name for name in files if name.startswith("saved_model")]
    name = source.choice([*graphs * 8, *[_INDEX] * 3 * (_INDEX in files), *files, "assets/new"])
    old, way = files.pop(name, b""), source.random()
    spare = donor.get(name, old)
    if way < 0.03:
      return pickle.dumps(files)
    if way < 0.06:
      files[name] = spare
    elif name == "saved_model.pb":
      files[name] = damage_proto(saved_model_pb2.SavedModel)(source, old, spare)
    elif name == _INDEX and way < 0.8:
      files[name] = _damage_index(source, old, damage_proto)
    else:
      by_word = name.endswith("txt") and old
      files[name] = (mutations.damage_text if by_word else mutations.damage_bytes)(
        source, old, spare
      )
    return pickle.dumps(files)

  return damage


def _damage_index(source, data, damage_proto):
  try:
    entries = sorted_table.read(data)
  except ValueError:
    entries = {}
  if not entries:
    return mutations.damage_bytes(source, data, data)
  key, kin = source.choice(list(entries)), source.choice(list(entries.values()))
  kind = saved_model_pb2.BundleEntryProto if key else saved_model_pb2.BundleHeaderProto
  entries[key] = damage_proto(kind)(source, entries[key], kin)
  block = _block(entries)
  return _table(mutations.damage_bytes(source, block, block) if source.random() < 0.2 else block)


def _numbers(*values):
  return b"".join(wire.varint(value) for value in values)


def _block(entries):
  body = b"".join(_numbers(0, len(key), len(x)) + key + x for key, x in entries.items())
  return body + struct.pack("<II", 0, 1)


def _sealed(block):
  return block + b"\0" + struct.pack("<I", sorted_table.masked(google_crc32c.value(block + b"\0")))


def _table(block):
  index = _block({b"\xff": _numbers(0, len(block))})
  footer = _numbers(0, 0, len(_sealed(block)), len(index)).ljust(40, b"\0") + sorted_table.MAGIC
  return _sealed(block) + _sealed(index) + footer
