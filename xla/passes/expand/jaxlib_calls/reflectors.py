"""Multiplies by the Q of a QR decomposition without forming it, as LAPACK's ormqr does.

Q is a product of reflectors I - tau v v^H. Several of them together are I - V T V^H, where T is
triangular, so a block of them takes a few matrix products. See Joffrain et al., "Accumulating
Householder transformations, revisited".
"""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import items
from hlox.xla.passes.expand.jaxlib_calls import matrices

_BLOCK = 48  # Wide enough for efficient products, while V^H V stays a small part of the work.


def multiply(
  e: Emitter, packed: Instruction, taus: Instruction, c: Instruction, *, left: bool, adjoint: bool
) -> Instruction:
  """Q c or c Q, or the same with Q^H. The vectors v are below the diagonal of `packed`."""
  if not left:  # c Q = (Q^H c^H)^H.
    flipped = multiply(e, packed, taus, matrices.adjoint(e, c), left=True, adjoint=not adjoint)
    return matrices.adjoint(e, flipped)
  count = taus.shape.dims[-1]
  if count > min(packed.shape.dims[-2:]) or packed.shape.dims[-2] != c.shape.dims[-2]:
    raise HloError(f"cannot apply {count} reflectors of {packed.shape} to {c.shape}")
  if not count or not c.shape.size:
    return c
  blocks = -(-count // _BLOCK)
  width = -(-count // blocks)
  vectors = e.slice_axis(packed, -1, 0, count)
  rows, columns = matrices.row_and_column_numbers(e, vectors)
  vectors = e.select(e.gt(rows, columns), vectors, e.convert(e.eq(rows, columns), c.shape.type))
  # A tau of zero makes the identity.
  vectors, taus = (items.pad_end(e, x, -1, blocks * width) for x in (vectors, taus))

  def step(
    e: Emitter, turn: Instruction, c: Instruction, vectors: Instruction, taus: Instruction
  ) -> list[Instruction]:
    start = e.multiply(turn if adjoint else e.subtract(blocks - 1, turn), width)
    block, scales = (items.slice_at(e, x, -1, start, width) for x in (vectors, taus))
    return [e.add(turn, 1), _apply_block(e, block, scales, c, adjoint=adjoint), vectors, taus]

  state = [e.constant(0, et.S32), c, vectors, taus]
  return e.while_loop(lambda e, turn, *_: e.lt(turn, blocks), step, state)[1]


def _apply_block(
  e: Emitter, vectors: Instruction, taus: Instruction, c: Instruction, *, adjoint: bool
) -> Instruction:
  """The inverse of T is 1 / tau on the diagonal, and V^H V above it. Its rows are scaled by tau."""
  duals = matrices.adjoint(e, vectors)
  overlaps, shares = matrices.product(e, duals, vectors), matrices.product(e, duals, c)
  scales = e.conjugate(taus) if adjoint else taus
  overlaps, shares = (e.multiply(items.spread(e, scales, x), x) for x in (overlaps, shares))
  weights = e.op(
    "triangular-solve", overlaps, shares, left_side=True, lower=adjoint, unit_diagonal=True
  )
  return e.subtract(c, matrices.product(e, vectors, weights))
