"""Reductions, over axes and over windows.

A short one is folded from the left. A long one is combined in pairs of neighbours, which takes
few steps and keeps sums accurate. Either way the elements stay in row-major order, the initial
value comes first and only once, and padding takes no part.
"""

from collections.abc import Callable, Sequence
import math

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.interpreter import indexing
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter import windows
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()

_LONGEST_FOLD = 16

# One array for each operand of a variadic reduction.
_Arrays = list[Array]
_Combine = Callable[[_Arrays, _Arrays], _Arrays]

_ACCUMULATED_IN_F32 = {"add": np.add, "multiply": np.multiply}


def _prepare(
  context: Context, reducer: ir.Computation, operands: Sequence[Array]
) -> tuple[_Combine, _Arrays, _Arrays]:
  """The combining function, inputs and initial values, all in the type that accumulates."""
  root, count = reducer.root, len(operands) // 2
  is_narrow = root.shape.type.is_float and root.shape.type.bits < 32
  function = _ACCUMULATED_IN_F32.get(root.opcode)
  if is_narrow and function and set(root.operands) == set(reducer.parameters):
    x, initial = (numerics.load(context, operand) for operand in operands)
    return lambda a, b: [numerics.flush(context, function(a[0], b[0]))], [x], [initial]
  return lambda a, b: context.map(reducer, a + b), list(operands[:count]), list(operands[count:])


def _finish(instruction: ir.Instruction, totals: _Arrays) -> Value:
  results = [
    np.broadcast_to(total, shape.dims).astype(shape.type.dtype)
    for total, shape in zip(totals, instruction.shape.leaves())
  ]
  return rule.pack(instruction, results)


@RULES.define("reduce")
def _reduce(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  combine, inputs, totals = _prepare(context, instruction.attrs["to_apply"], operands)
  dims, reduced = inputs[0].shape, sorted(instruction.attrs["dimensions"])
  kept = [axis for axis in range(len(dims)) if axis not in reduced]
  length = math.prod(dims[axis] for axis in reduced)
  rows = [x.transpose(reduced + kept).reshape(length, *(dims[a] for a in kept)) for x in inputs]
  if length > _LONGEST_FOLD:
    return _finish(instruction, combine(totals, _combine_pairwise(combine, rows)))
  for position in range(length):
    totals = combine(totals, [x[position, ...] for x in rows])
  return _finish(instruction, totals)


def _combine_pairwise(combine: _Combine, rows: _Arrays) -> _Arrays:
  """Reduces the first axis, which is not empty."""
  while (length := len(rows[0])) > 1:
    pairs = combine([x[0 : length - 1 : 2] for x in rows], [x[1::2] for x in rows])
    rows = [np.concatenate([p, x[-1:]]) for p, x in zip(pairs, rows)] if length % 2 else pairs
  return [x[0, ...] for x in rows]


@RULES.define("reduce-window")
def _reduce_window(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  record = ReduceWindow.of(instruction)
  window, dims = record.window, instruction.shape.leaves()[0].dims
  combine, inputs, totals = _prepare(context, record.to_apply, operands)
  if 0 in dims:
    return _finish(instruction, totals)
  # From here on, the first array says which elements of the others are not padding.
  combine = _skip_padding(combine)
  inputs = [windows.padded(x, window) for x in (np.ones(inputs[0].shape, bool), *inputs)]
  totals = [np.array(True), *totals]
  if math.prod(dimension.size for dimension in window) > _LONGEST_FOLD:
    for axis in reversed(range(len(dims))):
      moved = _slide(combine, [x.swapaxes(0, axis) for x in inputs], window[axis], dims[axis])
      inputs = [x.swapaxes(0, axis) for x in moved]
    totals = combine(totals, inputs)
  else:
    for tap in windows.taps(window, dims):
      totals = combine(totals, [np.asarray(x[tap]) for x in inputs])
  return _finish(instruction, totals[1:])


def _skip_padding(combine: _Combine) -> _Combine:
  def combine_present(left: _Arrays, right: _Arrays) -> _Arrays:
    (has_left, *xs), (has_right, *ys) = left, right
    chosen = [
      np.where(has_right, np.where(has_left, both, y), x)
      for x, y, both in zip(xs, ys, combine(xs, ys))
    ]
    return [has_left | has_right, *chosen]

  return combine_present


def _slide(
  combine: _Combine, runs: _Arrays, dimension: attributes.WindowDimension, count: int
) -> _Arrays:
  """Reduces `count` windows along the first axis, each from runs whose lengths are powers of 2."""
  totals: _Arrays = []
  covered, length = 0, 1  # Element i of `runs` combines the `length` taps that start at i.
  while True:
    if dimension.size & length:
      part = [x[windows.tap(dimension, covered, count)] for x in runs]
      totals = combine(totals, part) if totals else part
      covered += length
    if covered == dimension.size:
      return totals
    distance = length * dimension.window_dilation
    runs = combine([x[:-distance] for x in runs], [x[distance:] for x in runs])
    length *= 2


@RULES.define("select-and-scatter")
def _select_and_scatter(
  context: Context, instruction: ir.Instruction, x: Array, source: Array, initial: Array
) -> Array:
  window, select = instruction.attrs["window"], instruction.attrs["select"]
  result = np.broadcast_to(initial, x.shape)
  if not source.size:
    return result
  values = windows.padded(x, window)
  positions = windows.padded(np.arange(x.size).reshape(x.shape), window, fill=-1)
  best, best_position = np.zeros(source.shape, x.dtype), np.full(source.shape, -1)
  for tap in windows.taps(window, source.shape):
    (keep,) = context.map(select, [best, np.asarray(values[tap])])
    replace = (positions[tap] >= 0) & ((best_position < 0) | ~keep)
    best = np.where(replace, values[tap], best)
    best_position = np.where(replace, positions[tap], best_position)
  found = best_position >= 0  # A window may hold only padding.
  scatter = instruction.attrs["scatter"]
  return indexing.update_at(context, scatter, [result], best_position[found], [source[found]])[0]
