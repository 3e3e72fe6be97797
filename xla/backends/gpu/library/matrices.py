"""Ops on a batch of matrices `[batch, m, n]`, from which decompositions are written."""

from collections.abc import Callable, Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape

ROWS, COLUMNS = 1, 2


def repeat(
  e: Emitter, turns: int, turn: Callable[..., list[Instruction]], state: Sequence[Instruction]
) -> list[Instruction]:
  return e.while_loop(
    lambda e, j, *_: e.lt(j, turns),
    lambda e, j, *values: [e.add(j, 1), *turn(e, j, *values)],
    [e.constant(0, et.S32), *state],
  )[1:]


def line(e: Emitter, x: Instruction, axis: int, at: Instruction) -> Instruction:
  """What lies at one index of an axis, without that axis."""
  dims = x.shape.dims
  starts = [at if k == axis else 0 for k in range(len(dims))]
  piece = e.dynamic_slice(x, starts, (*dims[:axis], 1, *dims[axis + 1 :]))
  return e.reshape(piece, dims[:axis] + dims[axis + 1 :])


def index(e: Emitter, x: Instruction, axis: int) -> Instruction:
  return e.iota(et.S32, x.shape.dims, axis)


def spread(e: Emitter, x: Instruction, over: Instruction, axes: Sequence[int]) -> Instruction:
  return e.broadcast(x, over.shape.dims, axes)


def flip(e: Emitter, a: Instruction, *, when: bool = True) -> Instruction:
  return e.transpose(a, (0, COLUMNS, ROWS)) if when else a


def identity(e: Emitter, shape: Shape) -> Instruction:
  rows, columns = (e.iota(et.S32, shape.dims, axis) for axis in (ROWS, COLUMNS))
  return e.convert(e.eq(rows, columns), shape.type)


def is_lower(e: Emitter, a: Instruction) -> Instruction:
  return e.ge(index(e, a, ROWS), index(e, a, COLUMNS))


def unless(e: Emitter, failed: Instruction, x: Instruction, value: float) -> Instruction:
  """Fills the parts of `x` that belong to the matrices that have `failed`."""
  return e.select(spread(e, failed, x, (0,)), value, x)
