"""The kinds of memory that a host asks for a module's parameters and results to be in.

All kinds are one memory to hlox. The module keeps them, so that its stored form does too.
"""

import dataclasses
import json
from typing import NamedTuple

from hlox.xla.hlo import ir

DEVICE = "device"

_ATTRIBUTE = "hlox.memory_kinds"


class Kinds(NamedTuple):
  """One for each leaf. Both are empty if nothing has been asked."""

  parameters: list[str]
  results: list[str]


def with_kinds(module: ir.Module, kinds: Kinds) -> ir.Module:
  if not any(kinds):
    return module
  pairs = dict(module.annotations.get("frontend_attributes", ())) | {_ATTRIBUTE: json.dumps(kinds)}
  annotations = module.annotations | {"frontend_attributes": tuple(sorted(pairs.items()))}
  return dataclasses.replace(module, annotations=annotations)


def kinds_of(module: ir.Module) -> Kinds:
  text = dict(module.annotations.get("frontend_attributes", ())).get(_ATTRIBUTE)
  return Kinds(*json.loads(text)) if text else Kinds([], [])
