"""Cuts one spatial dimension of a convolution into segments that never meet padding or holes."""

import math
from typing import NamedTuple

from hlox.xla.hlo import attributes


class Segment(NamedTuple):
  """Evenly spaced outputs that all use the same evenly spaced taps of the window.

  Output i and tap j of the segment read the input at
  `first_input + i * input_per_output + j * input_per_tap`.
  """

  first_output: int
  outputs: int
  output_step: int
  first_tap: int = 0
  taps: int = 0
  tap_step: int = 0
  first_input: int = 0
  input_per_output: int = 0
  input_per_tap: int = 0

  @property
  def last_input(self) -> int:
    reach = (self.outputs - 1) * self.input_per_output + (self.taps - 1) * self.input_per_tap
    return self.first_input + reach


def phases(window: attributes.WindowDimension, output_size: int) -> list[Segment]:
  """Segments that skip the holes of base dilation, but may reach outside the input."""
  stride, dilation, holes = window.stride, window.window_dilation, window.base_dilation
  if holes == 1 and output_size:  # Any of the other sizes may be symbolic.
    first_tap, tap_step = (window.size - 1, -1) if window.reversed else (0, 1)
    taps = (first_tap, window.size, tap_step)
    return [Segment(0, output_size, 1, *taps, -window.padding_low, stride, dilation)]
  output_step, tap_step = holes // math.gcd(stride, holes), holes // math.gcd(dilation, holes)
  tap_that_adds = {tap * dilation % holes: tap for tap in range(min(tap_step, window.size))}
  segments = []
  for output in range(min(output_step, output_size)):
    outputs = len(range(output, output_size, output_step))
    corner = output * stride - window.padding_low
    tap = tap_that_adds.get(-corner % holes)
    if tap is None:
      segments.append(Segment(output, outputs, output_step))
      continue
    segments.append(
      Segment(
        first_output=output,
        outputs=outputs,
        output_step=output_step,
        first_tap=window.size - 1 - tap if window.reversed else tap,
        taps=len(range(tap, window.size, tap_step)),
        tap_step=-tap_step if window.reversed else tap_step,
        first_input=(corner + tap * dilation) // holes,
        input_per_output=output_step * stride // holes,
        input_per_tap=tap_step * dilation // holes,
      )
    )
  return segments


def clip(segments: list[Segment], input_size: int, limit: int) -> list[Segment] | None:
  """Cuts segments so that they stay inside the input. None if that takes over `limit` cuts."""
  clipped = []
  for segment in segments:
    output, outputs, output_step, tap, taps, tap_step, first, per_output, per_tap = segment
    if not taps:
      clipped.append(segment)
      continue
    while outputs:
      # The taps in [low, high) are inside, until one more comes in or the last one leaves.
      low = min(max(-(first // per_tap), 0), taps)
      high = min(max((input_size - 1 - first) // per_tap + 1, 0), taps)
      count = outputs
      if low:
        count = min(count, -((first + (low - 1) * per_tap) // per_output))
      if high:
        count = min(count, (input_size - 1 - first - (high - 1) * per_tap) // per_output + 1)
      if low < high:
        used = (tap + low * tap_step, high - low, tap_step)
        inputs = (first + low * per_tap, per_output, per_tap)
        clipped.append(Segment(output, count, output_step, *used, *inputs))
      else:
        clipped.append(Segment(output, count, output_step))
      if len(clipped) > len(segments) + limit:
        return None
      output += count * output_step
      first += count * per_output
      outputs -= count
  return clipped
