"""Reductions that combine nothing, or that need not see a reshape or a broadcast."""

from collections.abc import Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.sizes import at_most
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import table

RULES = table.Table()

_IDEMPOTENT = frozenset({"and", "or", "maximum", "minimum"})


def _reduce(like: Instruction, inputs: Sequence[Instruction], axes: Sequence[int]) -> Instruction:
  """The reduction that `like` does, over other inputs and axes, reshaped to its results."""
  initial = like.operands[len(inputs) :]
  new = make.op(
    "reduce", *inputs, *initial, dimensions=tuple(axes), to_apply=like.attrs["to_apply"]
  )
  dims = like.shape.leaves()[0].dims
  return scalars.results_like(like, [make.reshape(result, dims) for result in make.leaves(new)])


def _inputs(reduction: Instruction) -> Sequence[Instruction]:
  return reduction.operands[: len(reduction.operands) // 2]


@RULES.on("reduce")
def _reduce_of_finished_sums(reduce: Instruction) -> Instruction | None:
  """A sum that started from zero gains nothing from another zero."""
  x, reducer = reduce.operands[0], reduce.attrs["to_apply"]
  sums = x.operands[0] if x.opcode == "reshape" else x
  if sums.opcode != "reduce" or sums.attrs["to_apply"] is not reducer or reduce.shape.is_tuple:
    return None
  if x.shape.size != reduce.shape.size or sums.operands[1] is not reduce.operands[1]:
    return None
  is_sum = scalars.binary_opcode(reducer) == "add" and patterns.uniform_value(sums.operands[1]) == 0
  return make.reshape(sums, reduce.shape.dims) if is_sum else None


@RULES.on("reduce")
def _reduce_of_single_elements(reduce: Instruction) -> Instruction | None:
  """The initial value still takes part: a sum of -0 alone is +0."""
  inputs, dims = _inputs(reduce), reduce.shape.leaves()[0].dims
  if any(inputs[0].shape.dims[axis] != 1 for axis in reduce.attrs["dimensions"]):
    return None
  if not scalars.is_plain(reduce.attrs["to_apply"]):
    return None
  initial = [make.broadcast(value, dims) for value in reduce.operands[len(inputs) :]]
  arguments = [*initial, *(make.reshape(x, dims) for x in inputs)]
  return scalars.results_like(reduce, scalars.lift(reduce.attrs["to_apply"], arguments))


@RULES.on("reduce")
def _reduce_of_unit_reshape(reduce: Instruction) -> Instruction | None:
  x = reduce.operands[0]
  if reduce.shape.is_tuple or not patterns.is_unit_reshape(x):
    return None
  (source,) = x.operands
  before, after = ([a for a, size in enumerate(y.shape.dims) if size != 1] for y in (source, x))
  axes = [old for old, new in zip(before, after) if new in reduce.attrs["dimensions"]]
  return _reduce(reduce, [source], axes)


@RULES.on("reduce")
def _reduce_of_transpose(reduce: Instruction) -> Instruction | None:
  x, axes = reduce.operands[0], reduce.attrs["dimensions"]
  if x.opcode != "transpose" or reduce.shape.is_tuple:
    return None
  order = x.attrs["dimensions"]
  kept = [order[axis] for axis in patterns.others(len(order), axes)]
  if not patterns.is_increasing(kept) or scalars.binary_opcode(reduce.attrs["to_apply"]) not in (
    _IDEMPOTENT | {"add", "multiply"}
  ):
    return None
  return _reduce(reduce, x.operands, sorted(order[axis] for axis in axes))


@RULES.on("reduce")
def _reduce_of_broadcast(reduce: Instruction) -> Instruction | None:
  """Repeats the result rather than the work. Repeated elements are skipped, or counted."""
  x, reduced = reduce.operands[0], reduce.attrs["dimensions"]
  if x.opcode != "broadcast" or reduce.shape.is_tuple:
    return None
  axes = x.attrs["dimensions"]
  repeats = math.prod(x.shape.dims[axis] for axis in reduced if axis not in axes)
  if not at_most(1, repeats):
    return None
  inner = tuple(place for place, axis in enumerate(axes) if axis in reduced)
  initial, reducer = reduce.operands[1], reduce.attrs["to_apply"]
  opcode, kind = scalars.binary_opcode(reducer), x.shape.type
  if repeats == 1 or opcode in _IDEMPOTENT:
    small = make.op("reduce", x.operands[0], initial, dimensions=inner, to_apply=reducer)
  elif opcode == "add" and (kind.is_integer or kind in (et.F32, et.F64)):
    nothing = make.constant(-0.0 if kind.is_float else 0, kind)
    once = make.op("reduce", x.operands[0], nothing, dimensions=inner, to_apply=reducer)
    total = make.op("multiply", once, make.full(once.shape, repeats))
    small = make.op("add", make.broadcast(initial, once.shape.dims), total)
  else:
    return None
  kept = patterns.others(x.shape.rank, reduced)
  return make.broadcast(small, reduce.shape.dims, [kept.index(a) for a in axes if a in kept])


@RULES.on("reduce-window")
def _window_that_does_not_slide(instruction: Instruction) -> Instruction | None:
  """A window that takes one element or all along each axis is a reduce, of a slice if strided."""
  inputs, window = _inputs(instruction), ReduceWindow.of(instruction).window
  dims = inputs[0].shape.dims
  for length, w in zip(dims, window):
    dense = w.base_dilation == 1 and (w.window_dilation == 1 or w.size == 1)
    if w.padding_low or w.padding_high or w.reversed or not dense or w.size not in (1, length):
      return None
  results = instruction.shape.leaves()[0].dims
  sizes = [count * w.size for count, w in zip(results, window)]
  strides = [w.stride if w.size == 1 else 1 for w in window]
  inputs = [make.strided(x, [0] * len(dims), sizes, strides) for x in inputs]
  return _reduce(instruction, inputs, [axis for axis, w in enumerate(window) if w.size != 1])


@RULES.on("sort")
def _sort_of_single_elements(sort: Instruction) -> Instruction | None:
  (axis,) = sort.attrs["dimensions"]
  if sort.operands[0].shape.dims[axis] != 1 or any(o.shape.type.is_complex for o in sort.operands):
    return None
  return scalars.results_like(sort, sort.operands)
