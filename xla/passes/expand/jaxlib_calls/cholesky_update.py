"""The upper Cholesky factor of R^T R + w w^T, by rotating w into each row of R in turn."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes.expand import items


def update(e: Emitter, factor: Instruction, w: Instruction) -> Instruction:
  size = w.shape.dims[-1]
  if not w.shape.type.is_float or factor.shape != w.shape.with_dims((*w.shape.dims, size)):
    raise HloError(f"needs square matrices and vectors of floats, not {factor.shape}, {w.shape}")
  if not w.shape.size:
    return factor
  state = [e.constant(0, et.S32), factor, w]
  return e.while_loop(lambda e, k, *_: e.lt(k, size), _rotate, state)[1]


def _rotate(e: Emitter, k: Instruction, factor: Instruction, w: Instruction) -> list[Instruction]:
  row = items.item(e, factor, -2, k)
  x, y = (Term(e, items.item(e, vector, -1, k)) for vector in (row, w))
  scale = abs(x).apply("maximum", abs(y))  # So that the squares cannot overflow.
  x, y, is_done = x / scale, y / scale, y == 0
  length = (x * x + y * y).apply("sqrt")
  cosine, sine = (
    Term(e, items.spread(e, part.instruction, w))
    for part in (where(is_done, 1, x / length), where(is_done, 0, y / length))
  )
  factor = items.with_item(e, factor, -2, k, (cosine * row + sine * w).instruction)
  return [e.add(k, 1), factor, (cosine * w - sine * row).instruction]
