"""Shows attention's arrays to cuDNN as [batch, head, position, width], in place where it can."""

from collections.abc import Sequence
import math

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library.cudnn_graph import Layout
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.strides import Strides
from hlox.xla.passes.attention import space as spaces
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.region import terms_under
from hlox.xla.passes.attention.scaled import Attention
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed

_MOST_VIEWS = 12


class Views:
  """The library's heads are a group times the minor part of the space's batch."""

  def __init__(self, attention: Attention) -> None:
    self._space = space = attention.space
    self._key_heads = _key_heads(attention)
    batch = space.batches // self._key_heads
    self.score_dims = (batch, self._key_heads * space.group, space.queries, space.keys)

  def rows(self, x: Placed, axes: Sequence[Axis]) -> Instruction:
    return make.reshape(self._space.arrange(x, axes), self._row_dims(axes, x.width))

  def _row_dims(self, axes: Sequence[Axis], width: int) -> tuple[int, ...]:
    batch, heads, queries, keys = self.score_dims
    return (
      (batch, heads, queries, width)
      if Axis.QUERY in axes
      else (batch, self._key_heads, keys, width)
    )

  def dense(self, axes: Sequence[Axis], width: int, kind: et.ElementType) -> Shape:
    return Shape(kind, self._row_dims(axes, width))

  def restore(self, rows: Instruction, axes: Sequence[Axis], order: Placed) -> Instruction:
    sizes = (*self._space, order.width)
    return self._space.restore(make.reshape(rows, [sizes[axis] for axis in axes]), order)

  def to_write(self, axes: Sequence[Axis], order: Placed, kind: et.ElementType) -> Layout | None:
    """How to write rows so that they come out in `order`, if they can."""
    rows = make.parameter(self.dense(axes, order.width, kind), number=0)
    strides = striding.when_written(striding.chain(self.restore(rows, axes, order)))
    return None if strides is None else _layout(rows.shape, 0, strides)

  def value(self, root: Term) -> Instruction:
    """A term that has no product, with a size of 1 in each dimension that it is the same along."""
    terms = terms_under([root])
    varying = {d for term in terms for x in term.arrays for d in self._varying_dimensions(x)}
    dims = tuple(size if d in varying else 1 for d, size in enumerate(self.score_dims))
    values: dict[Term, Instruction] = {}
    for term in terms:
      if term.operands:
        operands = [values[operand] for operand in term.operands]
        values[term] = term.op.clone(operands, Shape(term.op.shape.type, dims))
      else:
        whole = make.reshape(self._space.arrange(term.arrays[0], spaces.SCORES), self.score_dims)
        values[term] = make.window(whole, (0, 0, 0, 0), dims)
    return values[root]

  def _varying_dimensions(self, x: Placed) -> set[int]:
    found, heads = set(), self._key_heads
    for axis, size, stride in self._space.parts(x.strides):
      if axis is not Axis.BATCH:
        found.add(int(axis))
        continue
      if heads % (size * stride):  # It reaches beyond the heads of one sequence.
        found.add(0)
      if stride % heads:
        found.add(1)
    return found


def to_read(rows: Instruction) -> tuple[Instruction, Layout]:
  """The array furthest beneath some views in which the library can read them."""
  links = striding.chain(rows, _MOST_VIEWS)
  while not ((found := striding.when_read(links)) and (layout := _layout(rows.shape, *found))):
    del links[0]
  return links[0], layout


def _layout(rows: Shape, offset: int, strides: Strides) -> Layout | None:
  """Each row must be contiguous and aligned, and none may repeat another."""
  if any(len(pieces) > 1 for pieces in strides):
    return None
  span = max(piece.size * piece.stride for pieces in strides for piece in pieces)
  *outer, inner = (pieces[0].stride if pieces else span for pieces in strides)
  is_aligned = math.gcd(offset, *outer) * rows.type.bytes % target.VECTOR_BYTES == 0
  if inner != 1 or 0 in outer or not is_aligned:
    return None
  return Layout(rows.dims, (*outer, 1), offset)


def _key_heads(attention: Attention) -> int:
  """Where to divide the batch: so that no mask is repeated, or else so that no rows are moved."""
  space, terms = attention.space, terms_under(edit.term for edit in attention.edits if edit.term)
  masks = [x for term in terms for x in term.arrays]
  for x in (*masks, attention.queries, attention.keys, attention.values):
    for axis, size, stride in space.parts(x.strides):
      if axis is Axis.BATCH and size < space.batches:
        return stride if stride > 1 else size
  return 1
