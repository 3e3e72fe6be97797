"""select-and-scatter, the gradient of max pooling.

Each window chooses an element: it keeps its first one until `select(kept, next)` is false, and
never chooses padding. For small windows, each input element then pulls from the few windows that
cover it, which needs only elementwise ops and index maps. Large windows push with a scatter.
"""

from collections.abc import Sequence
import itertools
import math

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes.expand import combining
from hlox.xla.passes.expand import formula
from hlox.xla.passes.expand import scalar_functions
from hlox.xla.passes.expand import windows

_MOST_TAPS = 64
_MOST_PULLS = 32
_NOTHING = -1  # The choice of a window that has seen only padding.


def _select_and_scatter(e: Emitter, instruction: Instruction) -> Instruction:
  x, source, initial = instruction.operands
  window: windows.Window = instruction.attrs["window"]
  if not x.shape.size or not source.shape.size:
    return e.broadcast(initial, x.shape.dims)
  is_small = (
    math.prod(w.size for w in window) <= _MOST_TAPS
    and math.prod(map(_overlap, window)) <= _MOST_PULLS
    and math.prod(_overlap(w) * w.stride for w in window) < 2**31
    and all(w.window_dilation == w.base_dilation == 1 for w in window)
  )
  return (
    _pull(e, instruction, _choose_offsets(e, instruction)) if is_small else _push(e, instruction)
  )


def _overlap(w: WindowDimension) -> int:
  """The most windows that cover one element, along one axis."""
  return -(-w.size // w.stride)


def _offset_weights(window: windows.Window) -> tuple[int, ...]:
  """Makes one number of the offsets along all axes, with room for those that `_pull` tries."""
  return shapes.strides([_overlap(w) * w.stride for w in window])


def _choose_offsets(e: Emitter, instruction: Instruction) -> Instruction:
  (x, source, _), window = instruction.operands, instruction.attrs["window"]
  counts, weights = source.shape.dims, _offset_weights(window)
  padded = windows.pad(e, x, 0, window)
  may_be_empty = False  # Whether some window has seen only padding so far.
  kept = choice = e.full(source.shape.with_type(et.S32), _NOTHING)
  for offsets in np.ndindex(*(w.size for w in window)):
    value = windows.tap(e, padded, window, counts, offsets)
    number = e.like(choice, sum(offset * weight for offset, weight in zip(offsets, weights)))
    present = _present(e, instruction, offsets)
    if not any(offsets):
      kept, choice = value, number if present is None else e.select(present, number, choice)
      may_be_empty = present is not None
      continue
    (keep,) = scalar_functions.apply(e, instruction.attrs["select"], [kept, value])
    if may_be_empty:
      keep = e.and_(keep, e.ne(choice, _NOTHING))
    if present is None:
      may_be_empty = False
    else:
      keep = e.or_(keep, e.not_(present))
    kept, choice = e.select(keep, kept, value), e.select(keep, choice, number)
  return choice


def _present(e: Emitter, instruction: Instruction, offsets: Sequence[int]) -> Instruction | None:
  """Which windows have an element and not padding at `offsets`, or None if all do."""
  dims, counts = instruction.shape.dims, instruction.operands[1].shape.dims
  result = None
  for axis, w in enumerate(instruction.attrs["window"]):
    before = w.padding_low - offsets[axis]
    first = sizes.maximum(-(-before // w.stride), 0)
    end = sizes.minimum(-(-(before + dims[axis]) // w.stride), counts[axis])
    if (first, end) != (0, counts[axis]):
      index = e.iota(et.S64 if sizes.highest(counts[axis]) >= 2**31 else et.S32, counts, axis)
      mask = e.and_(
        e.ge(index, sizes.minimum(first, counts[axis])), e.lt(index, sizes.maximum(end, 0))
      )
      result = mask if result is None else e.and_(result, mask)
  return result


def _pull(e: Emitter, instruction: Instruction, choice: Instruction) -> Instruction:
  """Views each padded axis as [block, place], where window i starts at block i."""
  (_, source, initial), window = instruction.operands, instruction.attrs["window"]
  blocks = [count + _overlap(w) - 1 for count, w in zip(source.shape.dims, window)]
  weights = _offset_weights(window)
  dims: list[int] = []
  block_axes, place_weights = [], {}
  for count, w, weight in zip(blocks, window, weights):
    block_axes.append(len(dims))
    dims.append(count)
    if w.stride > 1:
      place_weights[len(dims)] = weight
      dims.append(w.stride)
  places = e.full(shapes.array(et.S32, dims), 0)
  for axis, weight in place_weights.items():
    places = e.add(places, e.multiply(e.iota(et.S32, dims, axis), weight))

  def seen_from(x: Instruction, fill: int, lags: Sequence[int]) -> Instruction:
    padding = [(lag, _overlap(w) - 1 - lag) for lag, w in zip(lags, window)]
    return e.broadcast(e.pad(x, fill, padding), dims, block_axes)

  total = e.broadcast(initial, dims)
  # The earliest window, which starts the most blocks back, scatters first.
  for lags in itertools.product(*(reversed(range(_overlap(w))) for w in window)):
    start = sum(lag * w.stride * weight for lag, w, weight in zip(lags, window, weights))
    chosen = e.eq(seen_from(choice, _NOTHING, lags), e.add(places, start))
    arguments = [total, seen_from(source, 0, lags)]
    (combined,) = scalar_functions.apply(e, instruction.attrs["scatter"], arguments)
    total = e.select(chosen, combined, total)

  covered = [count * w.stride for count, w in zip(blocks, window)]
  total = e.reshape(total, covered)
  edges = [
    (-w.padding_low, size + w.padding_low - length)
    for w, size, length in zip(window, instruction.shape.dims, covered)
  ]
  return e.pad(total, initial, edges)


def _push(e: Emitter, instruction: Instruction) -> Instruction:
  (x, source, initial), window = instruction.operands, instruction.attrs["window"]

  def step(e: Emitter, taps: list[Instruction], state: list[Instruction]) -> list[Instruction]:
    (value, position), (kept, choice) = taps, state
    (keep,) = scalar_functions.apply(e, instruction.attrs["select"], [kept, value])
    keep = e.or_(e.and_(keep, e.ne(choice, _NOTHING)), e.eq(position, _NOTHING))
    return [e.select(keep, kept, value), e.select(keep, choice, position)]

  positions = windows.positions(e, x.shape.dims)
  padded = [windows.pad(e, x, 0, window), windows.pad(e, positions, _NOTHING, window)]
  nothing = e.full(source.shape.with_type(positions.shape.type), _NOTHING)
  _, choice = windows.fold_in_loop(e, window, padded, [e.like(source, 0), nothing], step)
  record = Scatter(
    inserted_window_dims=(0,),
    scatter_dims_to_operand_dims=(0,),
    index_vector_dim=source.shape.rank,
    to_apply=instruction.attrs["scatter"],
  )
  scatter = e.apply(record, e.broadcast(initial, (x.shape.size,)), choice, source)
  return e.reshape(combining.simplify_callee(e, scatter) or scatter, x.shape.dims)


EXPANSIONS: dict[str, formula.Expansion] = {"select-and-scatter": _select_and_scatter}
