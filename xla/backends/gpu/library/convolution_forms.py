"""Reads a convolution of HLO as one of the three that libraries have.

All three relate an input x, a kernel w and an output y, and each computes one from the other two.
Here the arrays have their features last: x and y are [batch, space, features], and w is
[features of y, space, features of x in one group].
"""

from collections.abc import Iterator, Sequence
import dataclasses
import enum
import math
from typing import NamedTuple

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution


class Role(enum.IntEnum):
  X = 0
  W = 1
  Y = 2


class Slide(NamedTuple):
  """How w moves over x along one dimension. `paddings` finds `after` from the sizes."""

  stride: int
  dilation: int
  before: int
  after: int = 0


@dataclasses.dataclass(frozen=True)
class Form:
  """One such convolution.

  Attributes:
    given: The two arrays that it reads.
    made: The role of the third.
    order: The axes of the HLO op's result, in the order that the third has them.
  """

  given: dict[Role, Instruction]
  made: Role
  order: tuple[int, ...]
  slides: tuple[Slide, ...]
  groups: int


def read(op: Instruction) -> Form | None:
  convolution = Convolution.of(op)
  labels, window = convolution.dim_labels, convolution.window
  is_dilated = any(w.base_dilation > 1 for w in window)
  if is_dilated and convolution.batch_group_count == 1 and all(w.stride == 1 for w in window):
    return _of_input(op)
  # The gradient of a kernel sums over the batch, and has the gradient of the output as its window.
  places = math.prod(op.shape.dims[axis] for axis in labels.output_spatial)
  sums_over_batch = labels.input_feature < labels.input_batch
  is_of_kernel = sums_over_batch and math.prod(w.size for w in window) > places
  if convolution.feature_group_count == 1 and (is_of_kernel or convolution.batch_group_count > 1):
    return _of_kernel(op)
  return _of_output(op) if convolution.batch_group_count == 1 else None


def _of_output(op: Instruction) -> Form:
  convolution = Convolution.of(op)
  labels = convolution.dim_labels
  x = _dilated(op, labels.input_batch, labels.input_feature)
  w = _kernel(op, labels.kernel_output_feature, labels.kernel_input_feature, reverses=False)
  order = (labels.output_batch, *labels.output_spatial, labels.output_feature)
  slides = tuple(Slide(s.stride, s.window_dilation, s.padding_low) for s in convolution.window)
  return Form({Role.X: x, Role.W: w}, Role.Y, order, slides, convolution.feature_group_count)


def _of_kernel(op: Instruction) -> Form:
  convolution = Convolution.of(op)
  labels = convolution.dim_labels
  x = _dilated(op, labels.input_feature, labels.input_batch)
  y = _kernel(op, labels.kernel_input_feature, labels.kernel_output_feature, reverses=False)
  order = (labels.output_feature, *labels.output_spatial, labels.output_batch)
  slides = tuple(Slide(s.window_dilation, s.stride, s.padding_low) for s in convolution.window)
  return Form({Role.X: x, Role.Y: y}, Role.W, order, slides, convolution.batch_group_count)


def _of_input(op: Instruction) -> Form:
  convolution = Convolution.of(op)
  labels, groups = convolution.dim_labels, convolution.feature_group_count
  axes = (labels.input_batch, *labels.input_spatial, labels.input_feature)
  y = make.transpose(op.operands[0], axes)
  w = _kernel(op, labels.kernel_input_feature, labels.kernel_output_feature, reverses=True)
  depth, *space, features = w.shape.dims
  w = make.reshape(w, (depth, math.prod(space), groups, features // groups))
  w = make.reshape(make.transpose(w, (2, 0, 1, 3)), (groups * depth, *space, features // groups))
  slides = tuple(
    Slide(s.base_dilation, s.window_dilation, (s.size - 1) * s.window_dilation - s.padding_low)
    for s in convolution.window
  )
  order = (labels.output_batch, *labels.output_spatial, labels.output_feature)
  return Form({Role.W: w, Role.Y: y}, Role.X, order, slides, groups)


def _dilated(op: Instruction, first: int, last: int) -> Instruction:
  convolution = Convolution.of(op)
  x = make.transpose(op.operands[0], (first, *convolution.dim_labels.input_spatial, last))
  gaps = [(0, 0, w.base_dilation - 1) for w in convolution.window]
  return make.pad(x, 0, [(0, 0, 0), *gaps, (0, 0, 0)])


def _kernel(op: Instruction, first: int, last: int, *, reverses: bool) -> Instruction:
  convolution = Convolution.of(op)
  kernel = make.transpose(op.operands[1], (first, *convolution.dim_labels.kernel_spatial, last))
  windows = enumerate(convolution.window, 1)
  return make.reverse(kernel, [n for n, w in windows if w.reversed != reverses and w.size > 1])


def paddings(
  slides: Sequence[Slide], x: Sequence[int], w: Sequence[int], y: Sequence[int]
) -> Iterator[list[tuple[Slide, tuple[int, int]]]]:
  """Ways to divide the padding between a library and a copy of x, the one with least copying first.

  It takes the arrays' spatial sizes, and gives for each dimension the library's slide and the
  copy's padding. In the last way the library pads both ends alike, which all of its engines can.
  """
  ways = [
    [_divided(*sizes, is_even) for sizes in zip(slides, x, w, y)] for is_even in (False, True)
  ]
  yield from ways[: 1 + (ways[0] != ways[1])]


def _divided(slide: Slide, x: int, w: int, y: int, is_even: bool) -> tuple[Slide, tuple[int, int]]:
  # Any padding after x from `least` to `most` gives y its size.
  least = (y - 1) * slide.stride + (w - 1) * slide.dilation + 1 - x - slide.before
  most = least + slide.stride - 1
  before = max(min(slide.before, most) if is_even else slide.before, 0)
  after = before if is_even or least <= before <= most else max(least, 0)
  copied_after = min(max(after, least), most) - after
  return slide._replace(before=before, after=after), (slide.before - before, copied_after)
