"""Writes what attention does to its scores, such as masking them, as a subgraph for cuDNN."""

import math
from typing import NamedTuple

from hlox.xla.backends.gpu.library import cudnn_graph
from hlox.xla.backends.gpu.library.attention_views import Views
from hlox.xla.backends.gpu.library.cudnn_graph import descriptors
from hlox.xla.backends.gpu.library.cudnn_graph import Graph
from hlox.xla.backends.gpu.library.cudnn_graph import Tensor
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records.cudnn import Kind
from hlox.xla.kernels.records.cudnn import Name
from hlox.xla.kernels.records.cudnn import Pointwise
from hlox.xla.kernels.records.cudnn import Type
from hlox.xla.passes.attention import bands
from hlox.xla.passes.attention.scaled import Attention
from hlox.xla.passes.attention.scaled import Change


class _Step(NamedTuple):
  mode: Pointwise
  number: float | None = None
  array: Instruction | None = None


class Edits:
  """The library skips the tiles outside a band. Any other mask is an array that it reads.

  Attributes:
    band: The band, if there is no other mask.
    sees_nothing: Which queries other masks leave no key to, if there are any.
  """

  def __init__(self, attention: Attention, views: Views) -> None:
    self._dims = views.score_dims
    self.band = _band(attention)
    self._steps: list[_Step] = []
    masks = []
    for change, number, term, is_negated in attention.edits:
      if term is None:
        is_tanh = change is Change.TANH
        self._steps.append(_Step(Pointwise.TANH_FWD) if is_tanh else _Step(Pointwise.MUL, number))
      elif change is Change.ADD:
        bias = views.value(term)
        self._steps.append(_Step(Pointwise.ADD, array=make.negate(bias) if is_negated else bias))
      elif self.band is None:
        masks.append(make.not_(views.value(term)) if is_negated else views.value(term))
        as_numbers = make.convert(masks[-1], attention.queries.array.shape.type)
        self._steps.append(_Step(Pointwise.BINARY_SELECT, number, as_numbers))
    arrays = [step.array for step in self._steps if step.array]
    self._dims_of_arrays = tuple(map(max, zip((1,) * 4, *(x.shape.dims for x in arrays))))
    self.sees_nothing: Instruction | None = None
    if masks:
      seen = self._spread(masks[0])
      for mask in masks[1:]:
        seen = make.and_(seen, self._spread(mask))
      self.sees_nothing = make.not_(make.reduce(seen, False, "or", (3,)))
    if arrays:
      self._steps.append(_Step(Pointwise.ADD, array=make.negate(self._level())))

  def _level(self) -> Instruction:
    """What each query's greatest score would be if all the products were zero.

    Taking that away changes no weight. Without it, a query whose keys are all hidden would have
    only huge scores, whose sum's logarithm an f32 can't hold, and so the wrong gradient.
    """
    x = make.full(Shape(et.F32, self._dims_of_arrays), 0)
    for mode, number, array in self._steps:
      other = self._spread(make.convert(array, et.F32)) if array else x
      match mode:
        case Pointwise.TANH_FWD:
          x = make.op("tanh", x)
        case Pointwise.MUL:
          x = make.multiply(x, number or 0)
        case Pointwise.ADD:
          x = make.add(x, other)
        case _:
          x = make.select(make.ne(other, 0), x, number or 0)
    return make.reshape(make.reduce(x, -math.inf, "maximum", (3,)), (*x.shape.dims[:3], 1))

  def _spread(self, x: Instruction) -> Instruction:
    return spread(x, self._dims_of_arrays)

  def write(self, graph: Graph) -> tuple[int, Tensor, Tensor] | None:
    """The subgraph, its input and its output."""
    layout = cudnn_graph.dense(self._dims)
    if not self._steps and not self._band_sides():
      return None
    first = scores = graph.virtual(layout)
    for mode, number, array in self._steps:
      operands = [] if number is None else [graph.scalar(number)]
      operands += [graph.read(array, cudnn_graph.dense(array.shape.dims))] if array else []
      scores = graph.pointwise(mode, graph.virtual(layout), scores, *operands)
    for comparison, name, bound, kind in self._band_sides():
      masked = graph.virtual(layout)
      attributes = {
        Name.OPERATION_DIAGONAL_BAND_MASK_XDESC: descriptors(scores),
        Name.OPERATION_DIAGONAL_BAND_MASK_BDESC: descriptors(graph.scalar(-math.inf)),
        Name.OPERATION_DIAGONAL_BAND_MASK_YDESC: descriptors(masked),
        Name.OPERATION_DIAGONAL_BAND_MASK_COMPARISON_MODE: (Type.POINTWISE_MODE, [comparison]),
        **({name: descriptors(graph.scalar(bound, kind))} if bound else {}),
      }
      graph.operate(Kind.OPERATION_DIAGONAL_BAND_MASK, attributes)
      scores = masked
    return graph.gather_operations(), first, scores

  def _band_sides(self) -> list[tuple[Pointwise, Name, float, et.ElementType]]:
    """The library keeps query + shift >= key, and key + left bound > query."""
    low, high = self.band or bands.Band()
    shift = Name.OPERATION_DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC
    left_bound = Name.OPERATION_DIAGONAL_BAND_MASK_LEFT_BOUND_DESC
    right = [(Pointwise.CMP_GE, shift, high, et.S32)] * (high < self._dims[3] - 1)
    return right + [(Pointwise.CMP_GT, left_bound, 1 - low, et.F32)] * (low > 1 - self._dims[2])


def spread(x: Instruction, dims: tuple[int, ...]) -> Instruction:
  """Repeats the dimensions of size 1."""
  kept = [axis for axis, size in enumerate(x.shape.dims) if size != 1]
  return make.broadcast(make.reshape(x, [dims[axis] for axis in kept]), dims, kept)


def _band(attention: Attention) -> bands.Band | None:
  """The band that the last edits keep, if nothing else hides keys and every query has some."""
  space, band = attention.space, bands.Band()
  edits = list(attention.edits)
  while edits and edits[-1].change is Change.MASK and (mask := edits.pop()).term:
    if (found := bands.find(space, mask.term, is_negated=mask.is_negated)) is None:
      return None
    band = band.meet(found)
  has_keys = band.low <= min(0, space.keys - space.queries) and band.high >= 0
  return band if has_keys and not any(edit.term for edit in edits) else None
