"""The settings of sort and top-k."""

from typing import Annotated, NamedTuple

FILTER_GROUP = 64  # How far top-k's filter may overshoot the number of candidates.
GROUPS_AT_ONCE = 32  # It divides the number of groups in top-k's first estimate.


class Blocking(NamedTuple):
  """The scratch memory has `slots` slots. In each, a thread works on one block at a time."""

  rows: int
  length: int
  block_rows: int
  slots: int
  slot_bytes: int

  @property
  def scratch_bytes(self) -> int:
    return self.slots * self.slot_bytes


class Key(NamedTuple):
  """How an operand's elements become ranks: signed integers of their width, in the wanted order."""

  operand: int
  bytes: int
  # Lesser magnitudes are +0. The second holds when subnormals are flushed.
  zero_below: tuple[int, int] = (0, 0)
  nan_above: int = 0  # Greater magnitudes are all the greatest value.
  negative_flip: int = 0  # Bits to invert in negative elements,
  flip: int = 0  # and then in all.
  rejects_nan: bool = False  # Whether the comparator is no ordering once a NaN is there.
  # For one-byte elements, this replaces the fields above: 256 ranks, eight to an integer.
  ranks: Annotated[tuple[int, ...], 32] = (0,) * 32


class Operand(NamedTuple):
  bytes: int
  staged_at: int  # Where in a slot its rows are copied to, if they aren't contiguous.


class SortPlan(NamedTuple):
  blocking: Blocking
  stride: int = 0  # Between the elements of a row.
  result_staged_at: int = 0
  operand_count: int = 0
  key_count: int = 0  # With no keys, the predicate sorts.
  operands: Annotated[tuple[Operand, ...], "operand_count"] = ()
  keys: Annotated[tuple[Key, ...], "key_count"] = ()


class TopKPlan(NamedTuple):
  blocking: Blocking
  k: int
  candidates: int  # How many to collect before the limit is tightened. 0 means to sort.
  groups: int  # Of the first estimate. No more than `candidates`.
  segments: int  # Into how many parts threads may split a row. Each takes a slot.
  key: Key
