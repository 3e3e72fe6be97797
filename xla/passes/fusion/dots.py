"""Writes a dot as a reduction of products, which a back end can generate and fuse."""

import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo.ir import Instruction


class Sizes(NamedTuple):
  """A dot as `batch` products of matrices."""

  batch: int
  rows: int
  depth: int
  columns: int


def sizes(op: Instruction) -> Sizes:
  lhs, rhs = (operand.shape.dims for operand in op.operands)
  return Sizes(
    batch=math.prod(lhs[axis] for axis in op.attrs["lhs_batch_dims"]),
    rows=math.prod(lhs[axis] for axis in _free_axes(op, "lhs")),
    depth=math.prod(lhs[axis] for axis in op.attrs["lhs_contracting_dims"]),
    columns=math.prod(rhs[axis] for axis in _free_axes(op, "rhs")),
  )


def _free_axes(op: Instruction, side: str) -> list[int]:
  taken = op.attrs[f"{side}_batch_dims"] + op.attrs[f"{side}_contracting_dims"]
  return [axis for axis in range(op.operands[side == "rhs"].shape.rank) if axis not in taken]


def as_reduction(op: Instruction) -> Instruction:
  """The contracting axes go where the larger operand has them, so that it is read in order."""
  e, attrs = emitter.Emitter(), op.attrs
  lhs, rhs = op.operands
  free = {side: _free_axes(op, side) for side in ("lhs", "rhs")}
  larger = "lhs" if lhs.shape.size >= rhs.shape.size else "rhs"
  pairs = sorted(
    zip(attrs["lhs_contracting_dims"], attrs["rhs_contracting_dims"], strict=True),
    key=lambda pair: pair[larger == "rhs"],
  )
  leads = bool(pairs and free[larger]) and pairs[0][larger == "rhs"] < free[larger][0]
  blocks: list[list[tuple[int | None, int | None]]] = [
    list(zip(attrs["lhs_batch_dims"], attrs["rhs_batch_dims"], strict=True)),
    [(axis, None) for axis in free["lhs"]],
    [(None, axis) for axis in free["rhs"]],
  ]
  blocks.insert((1 if larger == "lhs" else 2) + (not leads), list(pairs))
  axes = [pair for block in blocks for pair in block]
  dims = [rhs.shape.dims[r or 0] if left is None else lhs.shape.dims[left] for left, r in axes]
  factors = []
  for side, operand in enumerate(op.operands):
    places = {pair[side]: place for place, pair in enumerate(axes)}
    order = [places[axis] for axis in range(operand.shape.rank)]
    factors.append(e.broadcast(operand, dims, order))
  is_pred = op.shape.type is et.PRED
  products = e.op("and" if is_pred else "multiply", *factors)
  total = e.reduce(products, 0, "or" if is_pred else "add", sorted(map(axes.index, pairs)))
  total.name = op.name
  return total
