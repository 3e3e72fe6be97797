"""The checks of values that TensorFlow's kernels make, as a status that a program computes.

The status is ordinary HLO, so the optimiser drops each check that it can prove, such as that of an
index which follows a loop's counter.
"""

from collections.abc import Iterable, Sequence
import re
from typing import Any, NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.sizes import Symbol

VALUE = "{value}"  # In a message, stands for the value that was refused.


class Status(NamedTuple):
  """Two s64 scalars.

  Attributes:
    number: Of the first check that failed, from 1. It is 0 if none has.
    value: What that check refused, if its message tells.
  """

  number: Instruction
  value: Instruction

  @classmethod
  def success(cls, e: Emitter) -> "Status":
    return cls(e.constant(0, et.S64), e.constant(0, et.S64))

  def is_success(self, e: Emitter) -> Instruction:
    return e.eq(self.number, 0)

  def then(self, e: Emitter, later: "Status | None") -> "Status":
    """The first of two failures."""
    if later is None:
      return self
    is_new = e.and_(self.is_success(e), e.ne(later.number, 0))
    return Status(*(e.select(is_new, new, old) for new, old in zip(later, self, strict=True)))

  def packed(self, e: Emitter) -> Instruction:
    return e.concatenate([e.reshape(x, (1,)) for x in self], 0)


class Checks:
  """Those of one computation.

  Attributes:
    messages: One for each check of the whole program.
    status: None until there is a check.
    may_not_end: Whether the computation has a loop that a wrong value could keep going.
  """

  def __init__(self, messages: list[str] | None = None) -> None:
    self.messages = [] if messages is None else messages
    self.status: Status | None = None
    self.may_not_end = False

  def add(self, e: Emitter, failed: Instruction, message: str, value: Instruction | None) -> None:
    """`failed` is a pred scalar."""
    self.messages.append(message)
    number = e.select(failed, e.constant(len(self.messages), et.S64), 0)
    self.merge(e, Status(number, e.select(failed, value or e.constant(0, et.S64), 0)))

  def merge(self, e: Emitter, later: Status | None) -> None:
    self.status = later if self.status is None else self.status.then(e, later)


def with_blanks(message: str, symbols: Iterable[Symbol]) -> str:
  """Puts each symbol's name in braces, where a failed run then puts its value."""
  return re.sub(rf"\b({'|'.join(symbol.text for symbol in symbols)})\b", r"{\1}", message)


def failure(messages: Sequence[str], packed: Any) -> str:
  """The message for the value of a packed status, or "" for success."""
  number, value = packed
  return messages[number - 1].replace(VALUE, str(value)) if number else ""
