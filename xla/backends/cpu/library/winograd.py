"""Plans a 3x3 convolution by Winograd's method (xla/kernels/dense/winograd.h), if that pays."""

from collections.abc import Sequence
import math

from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.kernels.records import dense as records

_TERMS = 16
# Each term adds the errors of several sums, so those are shorter than a direct convolution's.
_LONGEST_RUN = 64


def suits(
  steps: dense_plan.Plan,
  convolution: Convolution,
  image: dense_plan.View,
  kernel: dense_plan.View,
  result: dense_plan.View,
) -> bool:
  window, inputs = convolution.window, kernel.dims[0]
  return (
    len(window) == 2
    and not sizes.any_symbolic([*image.dims[1:], *kernel.dims, *result.dims[1:]])
    and all((w.size, w.stride, w.window_dilation, w.base_dilation) == (3, 1, 1, 1) for w in window)
    and convolution.feature_group_count == convolution.batch_group_count == 1
    and "highest" not in convolution.operand_precision
    and all(view.array.type is et.F32 for view in (image, kernel, result))
    and image.strides[1] == result.strides[1] == 1
    and inputs <= records.MAX_DEPTH_BLOCK
    and _pays(steps, window, image, kernel, result)
  )


def _pays(
  steps: dense_plan.Plan,
  window: Sequence[WindowDimension],
  image: dense_plan.View,
  kernel: dense_plan.View,
  result: dense_plan.View,
) -> bool:
  """Even if the weights are new in each run, as in training."""
  tuning, (inputs, outputs) = steps.tuning, kernel.dims[:2]
  weights = inputs * math.ceil(outputs / steps.lanes)
  taps = math.prod(map(_taps_inside, window, image.dims[2:], result.dims[2:]))
  saved = taps * weights / tuning.multiplies_per_cycle - _image_cycles(steps, kernel, result)
  images = max(sizes.lowest(result.dims[0]), 1)
  return images * saved > weights * tuning.winograd_weights + tuning.winograd_start


def _taps_inside(window: WindowDimension, inputs: int, outputs: int) -> int:
  """How many pairs of an output and a tap meet no padding, along one axis."""
  shifts = (window.padding_low - tap for tap in range(window.size))
  return sum(max(min(outputs, inputs + shift) - max(shift, 0), 0) for shift in shifts)


def _image_cycles(steps: dense_plan.Plan, kernel: dense_plan.View, result: dense_plan.View) -> int:
  tuning, inputs = steps.tuning, kernel.dims[0]
  input_vectors, output_vectors = (math.ceil(size / steps.lanes) for size in kernel.dims[:2])
  multiplying = _TERMS * inputs * output_vectors // tuning.multiplies_per_cycle
  transforming = tuning.winograd_input * input_vectors + tuning.winograd_output * output_vectors
  patches = math.prod(-(-size // 2) for size in result.dims[2:])
  return patches * (multiplying + transforming + tuning.winograd_patch)


def add(
  steps: dense_plan.Plan,
  window: Sequence[WindowDimension],
  image: dense_plan.View,
  kernel: dense_plan.View,
  result: dense_plan.View,
) -> None:
  """Adds the step for a convolution that `suits`. The kernel's output features are contiguous."""
  (inputs, outputs), weights = kernel.dims[:2], kernel.array
  sides = []
  for i, w in enumerate(window, start=2):
    tap = -kernel.strides[i] if w.reversed else kernel.strides[i]
    weights = weights.advanced(-2 * tap * w.reversed)
    strides = (image.strides[i], tap, result.strides[i])
    sides.append(records.Side(image.dims[i], result.dims[i], w.padding_low, *strides))
  # Room for the panels of any instruction set.
  grain = records.COLUMN_GRAIN_BYTES // et.F32.bytes
  width = min(grain, -(-outputs // (grain // 4)) * (grain // 4))
  size = _TERMS * inputs * -(-outputs // width) * width
  record = records.Winograd(
    a=image.array.record(),
    b=weights.record(),
    c=result.array.record(),
    terms=steps.allocate(size, kernel.array).record(),
    images=records.Axis(result.dims[0], a=image.strides[0], c=result.strides[0]),
    down=sides[0],
    across=sides[1],
    inputs=records.Axis(inputs, a=1, b=kernel.strides[0]),
    outputs=outputs,
    depth_run=-(-inputs // -(-inputs // _LONGEST_RUN)),
    epilogue_chunk=steps.take_epilogue(outputs),
  )
  steps.append(records.Kind.WINOGRAD, result.dims[0] * _image_cycles(steps, kernel, result), record)
