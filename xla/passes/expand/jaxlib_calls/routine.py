"""What the translation of one of jaxlib's custom calls is given, and what it gives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import ffi_attributes
from hlox.xla.hlo.ir import Instruction

# The first results of a call. None, like one that is left off the end, stands for zeros.
Results = Sequence[Instruction | None]


class Routine(NamedTuple):
  """One translation.

  Attributes:
    emit: Writes the ops that take the call's place.
    ranks: Each operand's rank, less the batch dimensions that all share. None allows any rank.
  """

  emit: Callable[[Emitter, Instruction], Results]
  ranks: tuple[int | None, ...] = (2,)


def number(call: Instruction, name: str) -> int:
  """An integer or boolean attribute."""
  value = ffi_attributes.parse(call.attrs["backend_config"]).get(name)
  if not isinstance(value, np.integer | np.bool_):
    raise HloError(f"its backend_config has no {name}")
  return int(value)


def flag(call: Instruction, name: str) -> bool:
  return bool(number(call, name))


def decompose(e: Emitter, target: str, *operands: Instruction, **flags: bool) -> list[Instruction]:
  """The results of one of hlox's own decompositions."""
  config = linear_algebra.make_config(target, **flags)
  shape = linear_algebra.result_shape(target, [x.shape for x in operands], config)
  attrs = {"custom_call_target": target, "backend_config": config}
  return e.leaves(e.op("custom-call", *operands, shape=shape, **attrs))
