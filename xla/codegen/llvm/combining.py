"""Applies the combiners of reductions to vectors: lane by lane, across lanes, and as prefixes."""

from collections.abc import Sequence
import functools

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.passes.fusion import combiner as combiners_lib
from hlox.xla.passes.fusion.combiner import Combiner


def operation_on(b: Builder) -> combiners_lib.Operation[Value]:
  return lambda opcode, kind, operands, attrs: elementwise.emit(b, opcode, operands, kind, attrs)


def combine(
  b: Builder, combiners: Sequence[Combiner], totals: Sequence[Value], inputs: Sequence[Value]
) -> list[Value]:
  """Each combiner takes the next `arity` totals and inputs."""
  results: list[Value] = []
  constant = functools.partial(ll.constant, lanes=totals[0].lanes)
  for combiner in combiners:
    own = slice(len(results), len(results) + combiner.arity)
    results += combiner.apply(totals[own], inputs[own], operation_on(b), constant)
  return results


def identities(combiners: Sequence[Combiner], like: Sequence[Value], lanes: int) -> list[Value]:
  """The values that change no total, or nothing if they aren't known."""
  numbers = [number for combiner in combiners for number in combiner.neutral or ()]
  return [ll.constant(value.type, n, lanes) for value, n in zip(like, numbers, strict=False)]


def choose(
  b: Builder, mask: Value, where_set: Sequence[Value], elsewhere: Sequence[Value]
) -> list[Value]:
  pairs = zip(where_set, elsewhere, strict=True)
  return [b.value(x.type, x.lanes, f"select {mask}, {x}, {y}") for x, y in pairs]


def across_lanes(b: Builder, combiners: Sequence[Combiner], totals: Sequence[Value]) -> list[Value]:
  """Combines the lanes of each total, by halves."""
  totals = list(totals)
  while (half := totals[0].lanes // 2) >= 1:
    low = [vectors.part(b, total, 0, half) for total in totals]
    high = [vectors.part(b, total, half, half) for total in totals]
    totals = combine_parts(b, combiners, low, high)
  return totals


def combine_parts(
  b: Builder, combiners: Sequence[Combiner], one: Sequence[Value], other: Sequence[Value]
) -> list[Value]:
  """Combines the totals of two lanes or threads that took turns along the axis."""
  low, high = list(one), list(other)
  if combiners[0].picks_index:
    # Argmax keeps its first NaN only if that one comes first.
    for value in range(0, len(low), 2):
      own = slice(value, value + 2)
      order = {"direction": "LT", "type": None}
      swap = elementwise.emit(b, "compare", [high[value + 1], low[value + 1]], et.PRED, order)
      low[own], high[own] = (
        choose(b, swap, high[own], low[own]),
        choose(b, swap, low[own], high[own]),
      )
  return combine(b, combiners, low, high)


def prefixes(b: Builder, combiners: Sequence[Combiner], values: Sequence[Value]) -> list[Value]:
  """Gives each lane the total of the lanes up to it, in a logarithmic number of steps."""
  values, lanes, distance = list(values), values[0].lanes, 1
  neutral = identities(combiners, values, lanes)
  while distance < lanes:
    back = [lane - distance if lane >= distance else lanes + lane for lane in range(lanes)]
    earlier = [
      vectors.shuffle(b, v, fill, back) for v, fill in zip(values, neutral or values, strict=True)
    ]
    combined = combine(b, combiners, earlier, values)
    reached = ll.constant_vector(et.PRED, [lane >= distance for lane in range(lanes)])
    values = combined if neutral else choose(b, reached, combined, values)
    distance *= 2
  return values
