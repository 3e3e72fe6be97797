"""Stores each large literal of an executable once.

The section `module` is a whole HloModuleProto, which any release can read. What only this release
reads refers to the literals in there by number, and by name to the sections of any others.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.service import executable
from hlox.xla.service import shared_literals
from hlox.xla.service import stored_form

Key = int | str
SECTION_PREFIX = "literal:"


class Parts(NamedTuple):
  """An optimised module that has not been read yet. See `proto.to_parts`."""

  rest: bytes
  literals: dict[tuple[int, ...], Any]


def as_module(optimized: ir.Module | Parts) -> ir.Module:
  module: ir.Module = (
    executable.protos().from_parts(*optimized) if isinstance(optimized, Parts) else optimized
  )
  return module


class Writer:
  """Collects the `sections` and `details` for a module, its optimised form and other literals."""

  def __init__(self, module: ir.Module, optimized: ir.Module | Parts) -> None:
    protos = executable.protos()
    rest, literals = optimized if isinstance(optimized, Parts) else protos.to_parts(optimized)
    self.sections = {"module": protos.to_proto_bytes(module), "optimized": rest}
    self._keys: dict[Hashable, Key] = {}
    for number, literal in enumerate(_literals_of(module)):
      self._keys.setdefault(shared_literals.identity(literal), number)
    self.details = {"literals": [(place, self.key(x)) for place, x in literals.items()]}

  def key(self, literal: Any) -> Key:
    """What `Reader.literal` finds it by."""
    identity = shared_literals.identity(literal)
    if identity not in self._keys:
      name = self._keys[identity] = f"{SECTION_PREFIX}{len(self.sections)}"
      self.sections[name] = literal.tobytes()
    return self._keys[identity]


class Reader:
  def __init__(self, module: ir.Module, stored: stored_form.Stored) -> None:
    self._literals: dict[Key, Any] = dict(enumerate(_literals_of(module)))
    self._stored = stored

  def literal(self, key: Key) -> Any:
    """As an array of bytes, since literals of different shapes may share a key."""
    if key not in self._literals:
      data = self._stored.sections[str(key)]
      self._literals[key] = shared_literals.share(np.frombuffer(data, np.uint8))
    return shared_literals.as_bytes(self._literals[key])

  def optimized(self) -> Parts:
    literals = {tuple(place): self.literal(key) for place, key in self._stored.details["literals"]}
    return Parts(self._stored.sections["optimized"], literals)


def _literals_of(module: ir.Module) -> list[Any]:
  instructions = (i for computation in module.computations() for i in computation.instructions)
  return [i.attrs["literal"] for i in instructions if i.opcode == "constant"]
