"""Finds all that a program computes from a matrix of attention's scores.

That is a region: elementwise ops on arrays with an element for each query and key, which end in
sums along the keys or the queries. It holds the softmax, and its gradient too, however they are
written. If such an array is used in any other way, it has to exist, and there is no region.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
import dataclasses
import enum
import heapq
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.strides import Strides
from hlox.xla.passes.attention import positions
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space

FLOATS = frozenset({et.F32, et.BF16, et.F16})
_NUMBERS = FLOATS | {et.S32}
_TYPES = _NUMBERS | {et.PRED}
# The elementwise ops of a region, and the types of their last operands.
_ELEMENTWISE = {
  **dict.fromkeys(("add", "subtract", "multiply", "maximum", "minimum", "negate", "abs"), _NUMBERS),
  **dict.fromkeys(("divide", "exponential", "tanh"), FLOATS),
  **dict.fromkeys(("and", "or", "xor", "not"), frozenset({et.PRED})),
  **dict.fromkeys(("compare", "convert", "select"), _TYPES),
}
_MOVES = ("reshape", "transpose")
_BOTH = {Axis.QUERY, Axis.KEY}
# These bound the search.
_MOST_INSTRUCTIONS = 100
_DEEPEST_MASK = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Term:
  """A value for each query and key.

  Attributes:
    op: The instruction that computes it.
    operands: Of an elementwise op.
    arrays: The one that it is read from, or the queries and the keys that it is the product of.
  """

  op: Instruction
  operands: tuple["Term", ...] = ()
  arrays: tuple[Placed, ...] = ()

  def applies(self, opcode: str) -> bool:
    return bool(self.operands) and self.op.opcode == opcode

  @property
  def is_product(self) -> bool:
    return len(self.arrays) == 2


class Kind(enum.Enum):
  MAXIMUM = enum.auto()  # Along the keys.
  SUM = enum.auto()  # Along the keys.
  OVER_KEYS = enum.auto()  # A product with a row for each key.
  OVER_QUERIES = enum.auto()  # A product with a row for each query, summed over the group too.


class Sink(NamedTuple):
  """A reduce or a dot that ends a region."""

  kind: Kind
  term: Term
  rows: Placed | None  # A dot's other operand.
  result: Placed


class Region(NamedTuple):
  space: Space
  sinks: list[Sink]


def terms_under(roots: Iterable[Term]) -> list[Term]:
  """Each after its operands."""
  found: dict[Term, None] = {}
  stack = list(roots)[::-1]
  while stack:
    if missing := [operand for operand in stack[-1].operands if operand not in found]:
      stack += reversed(missing)
    else:
      found[stack.pop()] = None
  return list(found)


def find(computation: Computation) -> list[Region]:
  """The regions that hold a softmax. No two share a sink."""
  sums = [i for i in computation.instructions if _sums_exponentials(i)]
  if not sums:
    return []
  users = computation.users()
  order = {instruction: place for place, instruction in enumerate(computation.instructions)}
  regions, taken = [], set[Instruction]()
  for total in sums:
    for scores, space, strides in () if total in taken else _candidates(total):
      if not space.has_ordered_sizes:
        continue
      sinks = _Search(space, users, order).sinks(Placed(scores, strides)) or []
      ends = {sink.result.array for sink in sinks}
      if total in ends and any(sink.rows for sink in sinks) and not ends & taken:
        regions.append(Region(space, sinks))
        taken |= ends
        break
  return regions


def _sums_exponentials(op: Instruction) -> bool:
  if op.opcode != "reduce":
    return False
  x = op.operands[0]
  while x.opcode in ("convert", *_MOVES):
    x = x.operands[0]
  return x.opcode == "exponential" and scalars.binary_opcode(op.attrs["to_apply"]) == "add"


def _candidates(total: Instruction) -> Iterator[tuple[Instruction, Space, Strides]]:
  """The dots that may be a softmax's scores, with either operand as the keys."""
  pending = [total.operands[0]]
  for x in pending:
    if x.opcode == "dot":
      yield from ((x, *_space_of(x, key_side)) for key_side in (1, 0))
    elif (x.opcode in _ELEMENTWISE or x.opcode in _MOVES) and len(pending) < _MOST_INSTRUCTIONS:
      pending += [operand for operand in x.operands if operand not in pending]


def _free_axes(dot: Instruction) -> tuple[range, range]:
  """The axes of the result that come from each operand alone."""
  record = Dot.of(dot)
  split = dot.operands[0].shape.rank - len(record.lhs_contracting_dims)
  return range(len(record.lhs_batch_dims), split), range(split, dot.shape.rank)


def _space_of(dot: Instruction, key_side: int) -> tuple[Space, Strides]:
  """Of the dimensions that the keys lack, the longest is taken as the queries."""
  dims, free = dot.shape.dims, _free_axes(dot)
  others = sorted(free[1 - key_side], key=dims.__getitem__)
  groups = (range(free[0].start), sorted(others[:-1]), others[-1:], free[key_side])
  order = [axis for group in groups for axis in group]
  strides = striding.row_major([dims[axis] for axis in order])
  space = Space(*(math.prod(dims[axis] for axis in group) for group in groups))
  return space, striding.select(strides, map(order.index, range(len(dims))))


def _is_elementwise(op: Instruction) -> bool:
  if op.opcode not in _ELEMENTWISE or op.operands[-1].shape.type not in _ELEMENTWISE[op.opcode]:
    return False
  if op.opcode == "convert":
    return op.shape.type in (_NUMBERS if op.operands[0].shape.type is et.PRED else FLOATS)
  return op.attrs.get("type") != "TOTALORDER"


def _is_float_dot(op: Instruction) -> bool:
  types = {operand.shape.type for operand in op.operands}
  return op.opcode == "dot" and op.shape.type is et.F32 and types <= FLOATS


def _covered(strides: Strides, axes: Iterable[int]) -> tuple[striding.Piece, ...]:
  pieces = [piece for axis in axes for piece in strides[axis]]
  return striding.merged(sorted(pieces, key=lambda piece: -piece.stride))


class _Search:
  """Follows the users of the scores, and from each of those its other operands."""

  def __init__(
    self,
    space: Space,
    users: Mapping[Instruction, Sequence[Instruction]],
    order: Mapping[Instruction, int],
  ) -> None:
    self._space = space
    self._users = users
    self._order = order
    self._inside: dict[Instruction, tuple[Term, Strides]] = {}
    self._inlined: dict[Placed, Term | None] = {}

  def sinks(self, scores: Placed) -> list[Sink] | None:
    if (product := self._product(scores)) is None:
      return None
    self._inside[scores.array] = product, scores.strides
    sinks, seen = [], {scores.array}
    pending = [(self._order[scores.array], scores.array)]
    while pending:
      _, op = heapq.heappop(pending)
      if op.opcode in ("dot", "reduce") and op is not scores.array:
        if (sink := self._dot(op) if op.opcode == "dot" else self._reduce(op)) is None:
          return None
        sinks.append(sink)
        continue
      if op is not scores.array and not self._enter(op):
        return None
      if len(seen) > _MOST_INSTRUCTIONS or not self._users[op]:  # Or it is the root.
        return None
      for user in set(self._users[op]) - seen:
        seen.add(user)
        heapq.heappush(pending, (self._order[user], user))
    return sinks

  def _enter(self, op: Instruction) -> bool:
    known = [self._inside[operand] for operand in op.operands if operand in self._inside]
    term, strides = known[0]
    if op.opcode in _MOVES:
      if (moved := self._space.follow(op, strides)) is not None:
        self._inside[op] = term, moved
    elif _is_elementwise(op) and all(other == strides for _, other in known):
      operands = [
        self._inside[x][0] if x in self._inside else self._outside(Placed(x, strides))
        for x in op.operands
      ]
      self._inside[op] = Term(op, tuple(operands)), strides
    return op in self._inside

  def _outside(self, x: Placed) -> Term:
    x = self._space.beneath_views(x)
    return self._inline(x, _DEEPEST_MASK) or Term(x.array, arrays=(x,))

  def _inline(self, x: Placed, depth: int) -> Term | None:
    """A term that is better computed than read: a mask from positions, or a use of a product."""
    x = self._space.beneath_views(x)
    if x in self._inlined:
      return self._inlined[x]
    op, term = positions.narrowed(x.array), None
    if not self._space.axes(x.strides) >= _BOTH:
      term = Term(x.array, arrays=(x,)) if op.shape.type in _TYPES else None
    elif op.opcode == "dot":
      term = self._product(x)
    elif depth and _is_elementwise(op):
      operands = [Placed(operand, x.strides) for operand in op.operands]
      inlined = [self._inline(operand, depth - 1) for operand in operands]
      if all(inlined) or any(t.is_product for t in terms_under(filter(None, inlined))):
        term = Term(op, tuple(map(self._outside, operands)))
    self._inlined[x] = term
    return term

  def _product(self, x: Placed) -> Term | None:
    if not _is_float_dot(dot := x.array):
      return None
    record, factors = Dot.of(dot), []
    for side, (operand, free) in enumerate(zip(dot.operands, _free_axes(dot), strict=True)):
      own = dict(zip(record.batch(side), x.strides, strict=False))
      own |= zip(record.free(side, operand.shape.rank), striding.select(x.strides, free))
      factors.append(self._rows(operand, own, record.contracting(side)))
    for queries, keys in (factors, factors[::-1]):
      axes = self._space.axes
      if Axis.KEY not in axes(queries.strides) and Axis.QUERY not in axes(keys.strides):
        return Term(dot, arrays=tuple(map(self._space.beneath_views, (queries, keys))))
    return None

  def _rows(
    self, x: Instruction, known: Mapping[int, tuple[striding.Piece, ...]], width: Sequence[int]
  ) -> Placed:
    """Places a dot's operand, whose dimensions are either `known` or part of its `width`."""
    sizes = [x.shape.dims[axis] for axis in width]
    along = striding.row_major(sizes, self._space.size)
    strides = {**known, **dict(zip(width, along, strict=True))}
    return Placed(x, tuple(strides[axis] for axis in range(x.shape.rank)), math.prod(sizes))

  def _reduce(self, op: Instruction) -> Sink | None:
    if len(op.operands) != 2 or op.operands[0] not in self._inside:
      return None
    (term, strides), axes = self._inside[op.operands[0]], op.attrs["dimensions"]
    if op.shape.type not in FLOATS or _covered(strides, axes) != self._space.whole(Axis.KEY):
      return None
    kinds = {("maximum", -math.inf): Kind.MAXIMUM, ("add", 0.0): Kind.SUM}
    reducer = str(scalars.binary_opcode(op.attrs["to_apply"]))
    kind = kinds.get((reducer, patterns.uniform_value(op.operands[1])))
    result = Placed(op, striding.select(strides, patterns.others(len(strides), axes)))
    return Sink(kind, term, None, result) if kind else None

  def _dot(self, op: Instruction) -> Sink | None:
    side, record = int(op.operands[1] in self._inside), Dot.of(op)
    other = op.operands[1 - side]
    if other in self._inside or not _is_float_dot(op):
      return None
    term, strides = self._inside[op.operands[side]]
    kinds = {
      self._space.whole(Axis.GROUP, Axis.QUERY): Kind.OVER_QUERIES,
      self._space.whole(Axis.KEY): Kind.OVER_KEYS,
    }
    kind = kinds.get(_covered(strides, record.contracting(side)))
    batch = striding.select(strides, record.batch(side))
    if kind is None or _BOTH & self._space.axes(batch):
      return None
    known = dict(zip(record.batch(1 - side), batch, strict=True))
    known |= zip(record.contracting(1 - side), striding.select(strides, record.contracting(side)))
    width = record.free(1 - side, other.shape.rank)
    rows = self._rows(other, known, width)
    free = [striding.select(strides, record.free(side, len(strides)))]
    free.insert(1 - side, striding.select(rows.strides, width))
    result = rows.moved(op, batch + free[0] + free[1])
    return Sink(kind, term, self._space.beneath_views(rows), result)
