"""Writes a dot as a reduction of products, which a back end can generate and fuse."""

import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot


class Sizes(NamedTuple):
  """A dot as `batch` products of matrices."""

  batch: int
  rows: int
  depth: int
  columns: int


def sizes(op: Instruction) -> Sizes:
  dot = Dot.of(op)
  lhs, rhs = (operand.shape.dims for operand in op.operands)
  return Sizes(
    batch=math.prod(lhs[axis] for axis in dot.lhs_batch_dims),
    rows=math.prod(lhs[axis] for axis in dot.free(0, len(lhs))),
    depth=math.prod(lhs[axis] for axis in dot.lhs_contracting_dims),
    columns=math.prod(rhs[axis] for axis in dot.free(1, len(rhs))),
  )


def as_reduction(op: Instruction) -> Instruction:
  """The contracting axes go where the larger operand has them, so that it is read in order."""
  (lhs, rhs), dot = op.operands, Dot.of(op)
  free = dot.free(0, lhs.shape.rank), dot.free(1, rhs.shape.rank)
  larger = int(rhs.shape.size > lhs.shape.size)
  pairs = sorted(zip(dot.contracting(0), dot.contracting(1)), key=lambda pair: pair[larger])
  leads = bool(pairs and free[larger]) and pairs[0][larger] < free[larger][0]
  blocks: list[list[tuple[int | None, int | None]]] = [
    list(zip(dot.lhs_batch_dims, dot.rhs_batch_dims, strict=True)),
    [(axis, None) for axis in free[0]],
    [(None, axis) for axis in free[1]],
  ]
  blocks.insert(1 + larger + (not leads), list(pairs))
  axes = [pair for block in blocks for pair in block]
  dims = [rhs.shape.dims[r or 0] if left is None else lhs.shape.dims[left] for left, r in axes]
  factors = []
  for side, operand in enumerate(op.operands):
    places = {pair[side]: place for place, pair in enumerate(axes)}
    order = [places[axis] for axis in range(operand.shape.rank)]
    factors.append(make.broadcast(operand, dims, order))
  is_pred = op.shape.type is et.PRED
  products = make.op("and" if is_pred else "multiply", *factors)
  total = make.reduce(products, 0, "or" if is_pred else "add", sorted(map(axes.index, pairs)))
  total.name = op.name
  return total
