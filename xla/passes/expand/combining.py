"""map, and the ops whose computation of scalars holds more than back ends take there.

Where that computation can't be made plain, the op becomes a loop that calls it. That is slow, but
it happens only to reducers and comparators with loops, library calls or large arrays of their own.
"""

from collections.abc import Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.expand import accumulation
from hlox.xla.passes.expand import formula
from hlox.xla.passes.expand import scalar_functions
from hlox.xla.passes.expand import windows


def simplify_callee(e: Emitter, instruction: Instruction) -> Instruction | None:
  callee = instruction.attrs["to_apply"]
  if scalars.is_plain(callee):
    return None
  if scalar_functions.can_unroll(callee):
    plain = scalar_functions.make_plain(callee)
    return rewrite.with_attrs(instruction, instruction.operands, to_apply=plain)
  arrays = _AS_LOOP[instruction.opcode](e, instruction)
  return e.tuple_of(arrays) if instruction.shape.is_tuple else arrays[0]


def _reduction(e: Emitter, instruction: Instruction) -> Instruction | None:
  return accumulation.widen_reduction(e, instruction) or simplify_callee(e, instruction)


def _map(e: Emitter, instruction: Instruction) -> Instruction:
  return scalar_functions.apply(e, instruction.attrs["to_apply"], instruction.operands)[0]


def _combine_one_by_one(
  e: Emitter,
  combiner: Computation,
  targets: Sequence[Instruction],
  positions: Instruction,
  updates: Sequence[Instruction],
) -> list[Instruction]:
  """Combines each update into the targets at its flat position, unless that is negative."""
  dims, size, count = targets[0].shape.dims, positions.shape.size, len(targets)
  if not size or 0 in dims:
    return list(targets)

  def step(e: Emitter, i: Instruction, *vectors: Instruction) -> list[Instruction]:
    position, *new = (scalar_functions.element_at(e, x, i) for x in vectors[count:])
    old = [scalar_functions.element_at(e, x, position) for x in vectors[:count]]
    combined = scalar_functions.call(e, combiner, old + new)
    updated = [
      scalar_functions.with_element(e, x, position, e.select(e.lt(position, 0), before, after))
      for x, before, after in zip(vectors, old, combined)
    ]
    return [e.add(i, 1), *updated, *vectors[count:]]

  vectors = [e.reshape(x, (x.shape.size,)) for x in (*targets, positions, *updates)]
  state = e.while_loop(lambda e, i, *_: e.lt(i, size), step, [e.constant(0, et.S64), *vectors])
  return [e.reshape(x, dims) for x in state[1 : 1 + count]]


def _reduce_as_loop(e: Emitter, instruction: Instruction) -> list[Instruction]:
  count, dims = len(instruction.operands) // 2, instruction.shape.leaves()[0].dims
  inputs, initial = instruction.operands[:count], instruction.operands[count:]
  kept = [a for a in range(inputs[0].shape.rank) if a not in instruction.attrs["dimensions"]]
  positions = e.broadcast(windows.positions(e, dims), inputs[0].shape.dims, kept)
  targets = [e.broadcast(x, dims) for x in initial]
  return _combine_one_by_one(e, instruction.attrs["to_apply"], targets, positions, inputs)


def _reduce_window_as_loop(e: Emitter, instruction: Instruction) -> list[Instruction]:
  count, dims = len(instruction.operands) // 2, instruction.shape.leaves()[0].dims
  inputs, initial = instruction.operands[:count], instruction.operands[count:]
  window = ReduceWindow.of(instruction).window

  def step(e: Emitter, taps: list[Instruction], totals: list[Instruction]) -> list[Instruction]:
    present, *values = taps
    combined = scalar_functions.apply(e, ReduceWindow.of(instruction).to_apply, totals + values)
    return [e.select(present, after, before) for before, after in zip(totals, combined)]

  present = e.broadcast(e.constant(True), inputs[0].shape.dims)
  padded = [windows.pad(e, x, 0, window) for x in (present, *inputs)]
  return windows.fold_in_loop(e, window, padded, [e.broadcast(x, dims) for x in initial], step)


def _scatter_as_loop(e: Emitter, instruction: Instruction) -> list[Instruction]:
  count, scatter = len(instruction.operands) // 2, Scatter.of(instruction)
  targets, (indices, *updates) = instruction.operands[:count], instruction.operands[count:]
  dims, update_dims = targets[0].shape.dims, updates[0].shape.dims
  if 0 in dims or 0 in update_dims:
    return list(targets)
  window_axes, vector_axis = scatter.update_window_dims, scatter.index_vector_dim
  sizes = scatter.window_sizes(len(dims), update_dims)
  # The gather that reads what the scatter writes tells where each update goes.
  positions = e.apply(scatter.as_gather(sizes), windows.positions(e, dims), indices)
  # But it moves a window that sticks out, which a scatter drops.
  if vector_axis == indices.shape.rank:
    indices = e.reshape(indices, (*indices.shape.dims, 1))
  last = e.constant([dims[a] - sizes[a] for a in scatter.scatter_dims_to_operand_dims], et.U64)
  outside = e.gt(e.convert(indices, et.U64), e.broadcast(last, indices.shape.dims, [vector_axis]))
  outer_axes = [axis for axis in range(len(update_dims)) if axis not in window_axes]
  dropped = e.broadcast(e.reduce(outside, False, "or", [vector_axis]), update_dims, outer_axes)
  positions = e.select(dropped, -1, positions)
  order = outer_axes + list(window_axes)
  positions, *updates = (e.transpose(x, order) for x in (positions, *updates))
  return _combine_one_by_one(e, scatter.to_apply, targets, positions, updates)


def _sort_as_loop(e: Emitter, instruction: Instruction) -> list[Instruction]:
  """A bitonic network in which every exchange is ascending, so that any length will do."""
  (axis,), comparator = instruction.attrs["dimensions"], instruction.attrs["to_apply"]
  dims = instruction.operands[0].shape.dims
  length = dims[axis]
  if length < 2 or not math.prod(dims):
    return list(instruction.operands)
  # In each round, element i meets element i ^ mask.
  masks = []
  for level in range((length - 1).bit_length()):
    masks += [(2 << level) - 1, *(1 << lower for lower in reversed(range(level)))]

  def take(e: Emitter, x: Instruction, indices: Term) -> Instruction:
    return e.apply(Gather.of_slices(dims, axis), x, indices.instruction)

  def precedes(e: Emitter, xs: list[Instruction], ys: list[Instruction]) -> Term:
    pairs = [z for pair in zip(xs, ys) for z in pair]
    return Term(e, scalar_functions.apply(e, comparator, pairs)[0])

  def exchange(e: Emitter, number: Instruction, *arrays: Instruction) -> list[Instruction]:
    own = Term(e, e.iota(et.S64, (length,)))
    other = own ^ scalar_functions.element_at(e, e.constant(masks, et.S64), number)
    other = where(other < length, other, own)
    first_rank, *firsts = (take(e, x, own.apply("minimum", other)) for x in arrays)
    second_rank, *seconds = (take(e, x, own.apply("maximum", other)) for x in arrays)
    ties_swap = Term(e, second_rank) < first_rank
    swap = precedes(e, seconds, firsts) | ties_swap & ~precedes(e, firsts, seconds)
    return [e.add(number, 1), *(where(swap, take(e, x, other), x).instruction for x in arrays)]

  state = [e.constant(0, et.S64), e.iota(et.S64, dims, axis), *instruction.operands]
  return e.while_loop(lambda e, number, *_: e.lt(number, len(masks)), exchange, state)[2:]


_AS_LOOP = {
  "reduce": _reduce_as_loop,
  "reduce-window": _reduce_window_as_loop,
  "scatter": _scatter_as_loop,
  "sort": _sort_as_loop,
}

EXPANSIONS: dict[str, formula.Expansion] = {
  "map": _map,
  "reduce": _reduction,
  "reduce-window": _reduction,
  "scatter": simplify_callee,
  "sort": simplify_callee,
}
