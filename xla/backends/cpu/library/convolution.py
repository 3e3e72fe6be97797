"""Plans a convolution as a call to the kernels in xla/kernels/dense.

A convolution is a matrix product whose rows are the output's pixels, whose depth is the window and
the input features, and whose columns are the output features. The kernels read the input by
strides, so no patches are copied out. Pixels near a border, or between the holes of a dilated
input, use only part of the window, and each such set of pixels is a piece of the product.

So padding and holes are skipped, not multiplied. Only where the pieces would be too many or too
thin is the input copied into a frame of zeros instead.
"""

from collections.abc import Sequence
import itertools
import math

from hlox.xla.backends.common.library import call
from hlox.xla.backends.cpu.library import contraction
from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.backends.cpu.library import window_segments
from hlox.xla.backends.cpu.library import winograd
from hlox.xla.backends.cpu.library.dense_plan import Piece
from hlox.xla.backends.cpu.library.dense_plan import Product
from hlox.xla.backends.cpu.library.dense_plan import View
from hlox.xla.backends.cpu.library.window_segments import Segment
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.kernels.records.dense import Axis
from hlox.xla.kernels.records.dense import Method

_MOST_CUTS = 32  # Of one dimension, at its borders.
_FEW_FEATURES = 4  # Too few output features to fill a vector.
_MANY_FEATURES = 8  # Enough input features to run vectors along.


def plan(steps: dense_plan.Plan, instruction: ir.Instruction) -> call.LibraryCall:
  """Plans one from `dense_plan.with_supported_types`. With padding, only its batch may vary."""
  image, kernel, result = _views(steps, instruction)
  if 0 in image.dims or 0 in kernel.dims or 0 in result.dims:
    steps.zero(steps.result, instruction.shape.size)
    return steps.finish()
  convolution = Convolution.of(instruction)
  if winograd.suits(steps, convolution, image, kernel, result):
    winograd.add(steps, convolution.window, image, _with_contiguous(steps, kernel, 1), result)
    return steps.finish()
  groups = convolution.feature_group_count * convolution.batch_group_count
  inputs, outputs = kernel.dims[0], kernel.dims[1] // groups

  phases = list(map(window_segments.phases, convolution.window, result.dims[2:]))
  is_bare = not any(
    w.padding_low or w.padding_high or w.base_dilation > 1 for w in convolution.window
  )
  frame = [(0, 0)] * len(phases) if is_bare else list(map(_frame, phases, image.dims[2:]))
  segments = _clip(steps, phases, frame, image, result.dims[0] * groups, inputs, outputs)
  is_framed = segments is None
  if segments is None:
    segments = [
      [segment._replace(first_input=segment.first_input + low) for segment in dimension]
      for dimension, (low, _) in zip(phases, frame, strict=True)
    ]
  is_whole = all(len(dimension) == 1 and dimension[0].taps for dimension in segments)

  # A pixel's features should be neighbours, unless the window is the large side, as in the
  # gradient of the weights, or the vectors can run along the image.
  is_planar = inputs >= _MANY_FEATURES and image.strides[1] != 1 and 1 in image.strides[2:]
  moves_features = (
    is_planar and not is_whole and math.prod(kernel.dims[2:]) <= math.prod(result.dims[2:])
  )
  if is_framed or moves_features:
    innermost = 1 if moves_features else None
    image = _copy_in(steps, image, innermost, frame if is_framed else None)

  # A whole product picks its own method and layouts. Pieces have to agree on them.
  method, sums = Method.OUTER, result
  if not is_whole:
    is_narrow = outputs <= _FEW_FEATURES and inputs >= _MANY_FEATURES and image.strides[1] == 1
    if is_narrow and steps.result.type.is_float:
      method = Method.INNER
    if method is Method.INNER or kernel.strides[1] != 1:
      kernel = _with_contiguous(steps, kernel, 0 if method is Method.INNER else 1)
    if method is Method.OUTER and outputs > 1 and result.strides[1] != 1:
      sums = _allocate(steps, result, result.dims, result.array.type, innermost=1)

  is_by_batch = convolution.batch_group_count > 1
  group_stride = result.dims[0] * image.strides[0] if is_by_batch else inputs * image.strides[1]
  batch = Axis(groups, group_stride, outputs * kernel.strides[1], outputs * sums.strides[1])
  columns = Axis(outputs, 0, kernel.strides[1], sums.strides[1])
  pieces = [_piece(box, image, kernel, sums) for box in itertools.product(*segments)]
  pieces.sort(key=lambda piece: -dense_plan.size_of(piece.rows))  # The first waits for memory.
  if is_whole:
    (start, rows, depth), arrays = pieces[0], (image.array, kernel.array)
    contraction.contract(
      steps, contraction.Contraction(*arrays, [batch], rows, [columns], depth, start[:2])
    )
    return steps.finish()
  product = Product(method, [batch], columns, pieces)
  contraction.multiply(steps, image.array, kernel.array, sums.array, product)
  if sums is not result:
    _copy(steps, sums, result)
  return steps.finish()


def _views(steps: dense_plan.Plan, instruction: ir.Instruction) -> list[View]:
  """The input, the kernel and the result."""
  labels = Convolution.of(instruction).dim_labels
  orders = (
    (labels.input_batch, labels.input_feature, *labels.input_spatial),
    (labels.kernel_input_feature, labels.kernel_output_feature, *labels.kernel_spatial),
    (labels.output_batch, labels.output_feature, *labels.output_spatial),
  )
  values = (*instruction.operands, instruction)
  views = []
  for array, value, order in zip((steps.lhs, steps.rhs, steps.result), values, orders, strict=True):
    dims, strides = value.shape.dims, shape.strides(value.shape.dims)
    views.append(View(array, [dims[i] for i in order], [strides[i] for i in order]))
  return views


def _frame(phases: list[Segment], size: int) -> tuple[int, int]:
  """How far the segments reach below and above an input dimension of this size."""
  used = [segment for segment in phases if segment.taps]
  low = max([0, *(-segment.first_input for segment in used)])
  return low, max([0, *(segment.last_input + 1 - size for segment in used)])


def _clip(
  steps: dense_plan.Plan,
  phases: list[list[Segment]],
  frame: list[tuple[int, int]],
  image: View,
  batch: int,
  inputs: int,
  outputs: int,
) -> list[list[Segment]] | None:
  """Each dimension's segments inside the input, or None if a frame of zeros is clearly faster."""
  if not any(low or high for low, high in frame):
    return phases
  clipped = []
  for segments, size in zip(phases, image.dims[2:], strict=True):
    if (inside := window_segments.clip(segments, size, _MOST_CUTS)) is None:
      return None
    clipped.append(inside)

  tuning = steps.tuning

  def cycles(dimensions: list[list[Segment]]) -> float:
    products = math.prod(sum(s.outputs * s.taps for s in segments) for segments in dimensions)
    taps = math.prod(sum(s.taps for s in segments) for segments in dimensions)
    rows = batch * products + tuning.weight_rows * taps  # Each piece reads its own weights.
    vectors = rows * inputs / steps.word * math.ceil(outputs / steps.lanes)
    starting = tuning.piece_start * math.prod(map(len, dimensions))
    return vectors / tuning.multiplies_per_cycle + starting

  framed = cycles(phases)
  is_one_piece = all(len(segments) == 1 for segments in phases)
  if outputs <= _FEW_FEATURES and inputs < _MANY_FEATURES and is_one_piece:
    framed /= 2  # It can run its vectors along the image.
  copying = tuning.copy * math.prod(_framed_dims(image.dims, frame)) / steps.lanes / steps.word
  framed += copying + tuning.frame_start
  return None if framed * tuning.frame_margin < cycles(clipped) else clipped


def _framed_dims(dims: Sequence[int], frame: Sequence[tuple[int, int]]) -> list[int]:
  return [
    *dims[:2],
    *(low + size + high for size, (low, high) in zip(dims[2:], frame, strict=True)),
  ]


def _allocate(
  steps: dense_plan.Plan,
  like: View,
  dims: Sequence[int],
  element_type: et.ElementType,
  innermost: int | None,
) -> View:
  """A scratch array with its dimensions in the order of those of `like`, but for `innermost`."""
  strides = [0] * len(dims)
  size = 1
  for i in sorted(range(len(dims)), key=lambda i: (i != innermost, like.strides[i])):
    strides[i] = size
    size *= dims[i]
  return View(steps.allocate(size, like.array, element_type), dims, strides)


def _copy(steps: dense_plan.Plan, source: View, destination: View) -> None:
  axes = zip(source.dims, source.strides, destination.strides, strict=True)
  steps.copy(source.array, destination.array, [Axis(size, a=a, c=c) for size, a, c in axes])


def _copy_in(
  steps: dense_plan.Plan,
  view: View,
  innermost: int | None,
  frame: Sequence[tuple[int, int]] | None = None,
) -> View:
  """Copies an operand to scratch memory, perhaps inside a frame of zeros."""
  dims = _framed_dims(view.dims, frame) if frame else view.dims
  # It is widened, unless whole words of features can move as they are.
  in_words = steps.word > 1 and view.strides[1] == 1 and dims[1] % steps.word == 0
  element_type = view.array.type if in_words and innermost is None else steps.wide
  copy = _allocate(steps, view, dims, element_type, innermost)
  corner = 0
  if frame:
    steps.zero(copy.array, math.prod(dims))
    corner = sum(low * stride for (low, _), stride in zip(frame, copy.strides[2:], strict=True))
  _copy(steps, view, copy._replace(array=copy.array.advanced(corner)))
  return copy


def _with_contiguous(steps: dense_plan.Plan, view: View, dimension: int) -> View:
  """An operand that is widened, with stride 1 along `dimension`: itself if it is already."""
  is_contiguous = view.strides[dimension] == 1 or view.dims[dimension] == 1
  return (
    view if is_contiguous and view.array.type is steps.wide else _copy_in(steps, view, dimension)
  )


def _piece(box: Sequence[Segment], image: View, kernel: View, result: View) -> Piece:
  """The part of the product for one segment of each spatial dimension."""
  rows = [Axis(result.dims[0], image.strides[0], 0, result.strides[0])]
  depth = [Axis(kernel.dims[0], image.strides[1], kernel.strides[0])]
  a = b = c = 0
  for i, segment in enumerate(box, start=2):
    in_image, in_kernel, in_result = image.strides[i], kernel.strides[i], result.strides[i]
    a += segment.first_input * in_image
    b += segment.first_tap * in_kernel
    c += segment.first_output * in_result
    per_output, per_tap = segment.input_per_output * in_image, segment.input_per_tap * in_image
    rows.append(Axis(segment.outputs, per_output, 0, segment.output_step * in_result))
    depth.append(Axis(segment.taps, per_tap, segment.tap_step * in_kernel))
  if not dense_plan.size_of(depth):
    return Piece((0, 0, c), dense_plan.merge(rows, "c"), [Axis(0)])
  return Piece((a, b, c), dense_plan.merge(rows, "c"), dense_plan.merge(depth, "a"))
