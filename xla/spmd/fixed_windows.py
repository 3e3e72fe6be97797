"""Rewrites indexing at a constant place as a slice or an update, which can be split anywhere.

JAX writes `x.at[1:-1].set(y)` as a scatter. As such, the window could be on any device.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import scalars
from hlox.xla.spmd import markers

_EVALUATED = op_table.ELEMENTWISE | numbering.MOVEMENT | {"constant", "iota", markers.CONSTRAINT}
# Bounds on the search for an index's value.
_MOST_OPS, _MOST_ELEMENTS = 48, 16


def simplify(op: Instruction) -> Instruction | None:
  """A rewrite rule."""
  if op.opcode not in _RULES or markers.device_of(op) is not None:
    return None
  if not all(x.shape.size for x in op.operands) or not op.operands[0].shape.dims:
    return None
  return _RULES[op.opcode](op)


def _dynamic_slice(op: Instruction) -> Instruction | None:
  x, *indices = op.operands
  starts = _known(indices)
  return None if starts is None else _window(x, starts, op.shape.dims)


def _dynamic_update_slice(op: Instruction) -> Instruction | None:
  x, update, *indices = op.operands
  starts = None if all(index.opcode == "constant" for index in indices) else _known(indices)
  return None if starts is None else _updated(x, update, starts)


def _gather(op: Instruction) -> Instruction | None:
  x, indices = op.operands
  if (starts := _only_start(indices, Gather.of(op).start_index_map, x.shape.rank)) is None:
    return None
  return make.reshape(_window(x, starts, Gather.of(op).slice_sizes), op.shape.dims)


def _scatter(op: Instruction) -> Instruction | None:
  if op.shape.is_tuple or not scalars.is_plain(Scatter.of(op).to_apply):
    return None
  (x, indices, update), scatter, dims = op.operands, Scatter.of(op), op.shape.dims
  starts = _only_start(indices, scatter.scatter_dims_to_operand_dims, len(dims))
  sizes = scatter.window_sizes(len(dims), update.shape.dims)
  if starts is None or starts != _clamped(starts, dims, sizes):
    return None
  olds_and_news = [_window(x, starts, sizes), make.reshape(update, sizes)]
  return _updated(x, scalars.lift(scatter.to_apply, olds_and_news)[0], starts)


_RULES = {
  "dynamic-slice": _dynamic_slice,
  "dynamic-update-slice": _dynamic_update_slice,
  "gather": _gather,
  "scatter": _scatter,
}


def _clamped(starts: Sequence[int], dims: Sequence[int], sizes: Sequence[int]) -> list[int]:
  return [min(max(start, 0), whole - size) for start, whole, size in zip(starts, dims, sizes)]


def _window(x: Instruction, starts: Sequence[int], sizes: Sequence[int]) -> Instruction:
  return make.window(x, _clamped(starts, x.shape.dims, sizes), sizes)


def _updated(x: Instruction, update: Instruction, starts: Sequence[int]) -> Instruction:
  places = _clamped(starts, x.shape.dims, update.shape.dims)
  return make.op("dynamic-update-slice", x, update, *(make.constant(k, et.S64) for k in places))


def _only_start(indices: Instruction, axes: Sequence[int], rank: int) -> list[int] | None:
  """The start on each axis, if `indices` holds one index vector, and that is known."""
  if indices.shape.size != len(axes) or (vector := _known([indices])) is None:
    return None
  by_axis = dict(zip(axes, vector))
  return [by_axis.get(axis, 0) for axis in range(rank)]


def _known(arrays: Sequence[Instruction]) -> list[int] | None:
  """All their elements, if a few ops make them from constants."""
  values: dict[Instruction, Any] = {}
  stack = list(arrays)
  while stack:
    op = stack[-1]
    is_small = op.shape.size <= _MOST_ELEMENTS and len(values) + len(stack) <= _MOST_OPS
    is_exact = op.shape.type.is_integer or op.shape.type is et.PRED
    if op.opcode not in _EVALUATED or not (is_small and is_exact):
      return None
    if missing := [x for x in op.operands if x not in values]:
      stack += missing
    elif stack.pop().opcode == markers.CONSTRAINT:
      values[op] = values[op.operands[0]]
    else:
      values[op] = evaluator.evaluate_instruction(op, [values[x] for x in op.operands])
  return [int(element) for x in arrays for element in np.ravel(values[x])]
