"""The settings of one sweep over attention's scores, which are never stored.

The scores have the axes [batches, group, queries, keys]. They are made a tile at a time by a list
of `Value`s, and each `Sink` sums one of those along the keys or the queries.
"""

import enum
from typing import NamedTuple

BLOCK = 64  # A tile has this many queries and keys.
MAX_WIDTH = 256  # Of a query, a key or a value.
MAX_TERMS = 64  # Ops, each of which takes at most one tile and two values.
MAX_VALUES = 2 * MAX_TERMS
MAX_PRODUCTS = 4
MAX_SINKS = 4
ROW_GRAIN = 16  # Rows in scratch memory are padded to a multiple of this many floats.
# Sums over the queries that need no more memory than this borrow it from the task's thread.
LOCAL_SUM_BYTES = 1 << 20
NOWHERE = -1

Type = enum.IntEnum("Type", "F32 BF16 F16 S32 PRED", start=0)


class Op(enum.IntEnum):
  """Each lane holds an f32 or an s32. A pred is the s32 0 or 1."""

  CONSTANT = 0  # x is its bits.
  READ = enum.auto()  # x is an array.
  PRODUCT = enum.auto()  # Of the array x, the key operand y, and numbered z among the products.
  SELECT = enum.auto()
  ADD = enum.auto()
  SUBTRACT = enum.auto()
  MULTIPLY = enum.auto()
  DIVIDE = enum.auto()
  MAXIMUM = enum.auto()
  MINIMUM = enum.auto()
  NEGATE = enum.auto()
  ABS = enum.auto()
  EXPONENTIAL = enum.auto()
  TANH = enum.auto()
  ROUND_TO_BF16 = enum.auto()
  ROUND_TO_F16 = enum.auto()
  TO_FLOAT = enum.auto()
  EQ = enum.auto()
  NE = enum.auto()
  LT = enum.auto()
  LE = enum.auto()
  AND = enum.auto()
  OR = enum.auto()
  NOT = enum.auto()


class Kind(enum.IntEnum):
  MAXIMUM = 0  # Along the keys.
  SUM = 1  # Along the keys.
  OVER_KEYS = 2  # A product with a key operand.
  OVER_QUERIES = 3  # A product with an array of queries, summed over the group too.


class Softmax(enum.IntEnum):
  """With a softmax, the sinks are a MAXIMUM, a SUM and perhaps an OVER_KEYS, of one value x."""

  NONE = 0
  UNDIVIDED = 1  # The last two take exp(x - maximum).
  DIVIDED = 2  # And the last takes that divided by the sum.


class Pairing(enum.IntEnum):
  """Along what a product of two bf16 operands sums, so that it can take two terms at once."""

  NONE = 0
  WIDTH = 1
  KEYS = 2


class Axis(NamedTuple):
  size: int
  stride: int


class Array(NamedTuple):
  """An operand or a result. Strides are in elements, and 0 along an axis that it lacks."""

  buffer: int
  type: Type
  offset: int
  # The range of `Settings.axes` that counts through batches and group, innermost first.
  first_axis: int
  end_axis: int
  query_stride: int
  key_stride: int
  width_stride: int
  width: int


class KeyOperand(NamedTuple):
  """An array with a row for each key, which is prepared once for all the queries."""

  array: int
  pairing: Pairing
  repeats: int  # So many neighbours among batches and group have the same rows.
  # Where in scratch memory these go, or NOWHERE.
  bounds: int  # The largest magnitude in each block.
  copy: int  # The rows, as f32 or as pairs.


class Value(NamedTuple):
  """Unless `op` says otherwise, x, y and z are earlier values or NOWHERE."""

  op: Op
  on_floats: bool  # Whether x is of floats. For a CONSTANT or a READ, whether the value is.
  tile: int  # Where it is kept, if it varies along the keys.
  x: int
  y: int
  z: int


class Sink(NamedTuple):
  kind: Kind
  value: int
  operand: int  # A key operand for OVER_KEYS, and an array for OVER_QUERIES.
  result: int
  is_bf16: bool = False  # For OVER_QUERIES, whether both operands are.
  sums: int = NOWHERE  # For OVER_QUERIES, where its sums start among those of a task, in floats.


class Settings(NamedTuple):
  batches: int
  group: int
  queries: int
  keys: int
  splits: int  # The tasks of each batch, which take its blocks of queries in turn.
  softmax: Softmax
  uses_ranges: bool  # Whether to work out the range of each value, and so skip work.
  task_sums: int  # The floats that a task has for its sums over the queries.
  sums: int  # Where in scratch memory those of all tasks are, or NOWHERE if they are local.
  scratch_buffer: int
  axes: list[Axis]
  arrays: list[Array]
  key_operands: list[KeyOperand]
  values: list[Value]
  sinks: list[Sink]
