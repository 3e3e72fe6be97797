"""Sliding windows as slices. A tap is the element at one offset in every window."""

from collections.abc import Callable, Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction

Window = Sequence[WindowDimension]
# Takes a tap of each array and the state so far, and returns the next state.
Step = Callable[[Emitter, list[Instruction], list[Instruction]], list[Instruction]]


def positions(e: Emitter, dims: Sequence[int]) -> Instruction:
  """The row-major position of each element."""
  size = math.prod(dims)
  return e.reshape(e.iota(et.S32 if sizes.highest(size) < 2**31 else et.S64, (size,)), dims)


def pad(e: Emitter, x: Instruction, fill: int, window: Window) -> Instruction:
  """The array that the window slides over."""
  padding = [(w.padding_low, w.padding_high, w.base_dilation - 1) for w in window]
  return e.pad(x, fill, padding)


def tap(
  e: Emitter, padded: Instruction, window: Window, counts: Sequence[int], offsets: Sequence[int]
) -> Instruction:
  """The element at `offsets` in each window, of which there are `counts` along the axes."""
  starts = [offset * w.window_dilation for offset, w in zip(offsets, window)]
  bounds = [
    (start, start + (count - 1) * w.stride + 1, w.stride)
    for start, count, w in zip(starts, counts, window)
  ]
  return e.op("slice", padded, slice=bounds)


def fold_in_loop(
  e: Emitter, window: Window, padded: list[Instruction], state: list[Instruction], step: Step
) -> list[Instruction]:
  """Steps through the taps in row-major order. The state has an element for each window."""
  counts, lengths = state[0].shape.dims, [w.size for w in window]
  if 0 in counts:
    return state
  spans = [(count - 1) * w.stride + 1 for count, w in zip(counts, window)]

  def body(e: Emitter, number: Instruction, *values: Instruction) -> list[Instruction]:
    starts = [
      e.multiply(e.remainder(e.divide(number, stride), w.size), w.window_dilation)
      for stride, w in zip(shapes.strides(lengths), window)
    ]
    arrays = values[: len(padded)]
    shifted = [e.dynamic_slice(x, starts, spans) for x in arrays]
    taps = [tap(e, x, window, counts, [0] * len(window)) for x in shifted]
    return [e.add(number, 1), *arrays, *step(e, taps, list(values[len(padded) :]))]

  initial = [e.constant(0, et.S64), *padded, *state]
  final = e.while_loop(lambda e, number, *_: e.lt(number, math.prod(lengths)), body, initial)
  return final[1 + len(padded) :]
