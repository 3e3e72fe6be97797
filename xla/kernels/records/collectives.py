"""The settings of collectives, on the CPU and on the GPU."""

import enum
from typing import NamedTuple

# What the ids in groups and pairs stand for.
Scope = enum.IntEnum("Scope", "REPLICAS PARTITIONS REPLICAS_WITH_ALL_PARTITIONS DEVICES", start=0)
Reduction = enum.IntEnum("Reduction", "ADD MULTIPLY MAXIMUM MINIMUM AND OR XOR", start=0)


class Group(NamedTuple):
  ids: list[int]


class Grouping(NamedTuple):
  scope: Scope
  groups: list[Group]  # A permutation's are pairs of a source and a target.


class Reducer(NamedTuple):
  reduction: Reduction
  type: int  # A PrimitiveType.


class AllReduce(NamedTuple):
  reducer: Reducer
  sizes: list[int]  # Of the operands, in elements.


class Rows(NamedTuple):
  """For each operand, how many rows come before the axis that is cut, and the length of one."""

  counts: list[int]
  pieces: list[int]  # In a member's part.
  wholes: list[int]  # In the parts of all members together.


class ReduceScatter(NamedTuple):
  reducer: Reducer
  rows: Rows  # In elements. An all-gather has only these, in bytes.


class AllToAll(NamedTuple):
  rows: int
  split: int  # The size of the dimension that is split.
  row_bytes: int


class AllToAllOperands(NamedTuple):
  operands: int  # One for each member.
  bytes: int  # In each.


class Forward(NamedTuple):
  """A permutation or a broadcast."""

  bytes: list[int]  # In each operand.


Details = AllReduce | ReduceScatter | Rows | AllToAll | AllToAllOperands | Forward


class Collective(NamedTuple):
  grouping_words: int
  grouping: Grouping
  details_words: int
  details: Details
