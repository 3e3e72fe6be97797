"""Turns the row swaps of an LU decomposition into a permutation, without a loop."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.expand import items
from hlox.xla.passes.expand.jaxlib_calls import matrices


def to_permutation(e: Emitter, pivots: Instruction, size: int) -> Instruction:
  """Where each of `size` rows came from, if step i swapped rows i and pivots[..., i]."""
  *batch, count = pivots.shape.dims
  lu = _decomposition_of(pivots)
  if lu is not None and lu.shape.elements[2].dims == (*batch, size):
    return e.element(lu, 2)
  # Each swap is a permutation, and neighbours are composed until one is left. Swaps with a row
  # that is out of range, such as the padding, do nothing.
  steps = 1 << max(count - 1, 0).bit_length()
  dims, axis = (*batch, steps, size), len(batch)
  other = e.broadcast(items.pad_end(e, pivots, -1, steps, -1), dims, range(axis + 1))
  step, row = matrices.row_and_column_numbers(e, other)
  other = e.select(e.and_(e.ge(other, 0), e.lt(other, size)), other, step)
  sources = e.select(e.eq(row, step), other, e.select(e.eq(row, other), step, row))
  while steps > 1:
    earlier, later = (e.slice_axis(sources, axis, first, steps, 2) for first in (0, 1))
    sources = e.apply(Gather.of_elements(len(dims), axis + 1), earlier, later)
    steps //= 2
  return e.reshape(sources, (*batch, size))


def _decomposition_of(pivots: Instruction) -> Instruction | None:
  """The LU decomposition that gave these pivots, which have been counted from one and back."""
  x = pivots
  for opcode in ("subtract", "add"):
    if x.opcode != opcode or patterns.uniform_value(x.operands[1]) != 1:
      return None
    x = x.operands[0]
    if x.opcode == "get-tuple-element" and x.operands[0].opcode == "tuple":
      x = x.operands[0].operands[x.attrs["index"]]
  if x.opcode != "get-tuple-element" or x.attrs["index"] != 1 or x.shape.type is not et.S32:
    return None
  (call,) = x.operands
  return call if call.attrs.get("custom_call_target") == linear_algebra.LU else None
