"""Describes an array that is nearly all zeros as a sum of patches.

The gradient of reading a few elements is such an array. Adding it needs only the patches.
"""

from collections.abc import Callable, Mapping, Sequence
import dataclasses
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.sizes import guessing
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.loops.updates import places

_MAX_PATCHES = 64  # Of one array, which bounds the work for each instruction.
_PATCHING_PAYS = 4  # How many times larger than its patches an array must be.
_FLOATS = (et.F16, et.BF16, et.F32, et.F64)


@dataclasses.dataclass(frozen=True)
class Zeros:
  """Adding them still turns -0 into +0.

  Attributes:
    are_exact: If not, the patches may give +0 where their array has -0.
  """

  are_exact: bool = True
  size = 0

  def add_to(self, total: Instruction) -> Instruction:
    return make.op("add", total, make.full(total.shape, 0))


@dataclasses.dataclass(frozen=True)
class Window:
  """`values` at `starts` in an array of `dims` that has +0 elsewhere. The starts are in range."""

  dims: tuple[int, ...]
  values: Instruction
  starts: tuple[Instruction, ...]

  @property
  def size(self) -> int:
    return self.values.shape.size

  def read(self, array: Instruction) -> Instruction:
    array, sizes = make.reshape(array, self.dims), self.values.shape.dims
    return make.op("dynamic-slice", array, *self.starts, dynamic_slice_sizes=sizes)

  def add_to(self, total: Instruction) -> Instruction:
    sums = make.op("add", self.read(total), self.values)
    others = make.reshape(Zeros().add_to(total), self.dims)
    result = make.op("dynamic-update-slice", others, sums, *self.starts)
    return make.reshape(result, total.shape.dims)


@dataclasses.dataclass(frozen=True)
class Scattered:
  """What a scatter adds, or what it puts in an array that has +0 elsewhere."""

  scatter: Instruction

  @property
  def size(self) -> int:
    """A scatter that adds is no more work on the total than on zeros, so it counts for less."""
    size = places.written(self.scatter).shape.size
    return -(-size // _PATCHING_PAYS) if places.adds(self.scatter) else size

  def add_to(self, total: Instruction) -> Instruction:
    scatter, array = self.scatter, make.reshape(total, self.scatter.shape.dims)
    if places.adds(scatter):
      result = places.onto(scatter, array)
    else:
      sums = make.op("add", places.read(scatter, array), places.written(scatter))
      result = places.onto(scatter, Zeros().add_to(array), sums)
    return make.reshape(result, total.shape.dims)


Patch = Zeros | Window | Scattered
Known = Mapping[Instruction, Sequence[Patch]]


def could_be_sparse(value: Instruction) -> bool:
  """Whether it is an array of numbers that is too large for registers."""
  kind = value.shape.type
  return (kind in _FLOATS or kind.is_integer) and not roles.is_small(value.shape)


def is_few(elements: int, array: Instruction) -> bool:
  with guessing():
    return elements * _PATCHING_PAYS <= array.shape.size


def of(value: Instruction, known: Known) -> Sequence[Patch] | None:
  """The patches whose sum `value` is, given those of its operands, if they are few and small."""
  rule = _RULES.get(value.opcode)
  found = rule(value, known) if rule and could_be_sparse(value) else None
  if not found or len(found) > _MAX_PATCHES:
    return None
  return found if is_few(sum(patch.size for patch in found), value) else None


def is_positive_zero(value: Instruction) -> bool:
  number = patterns.uniform_value(value)
  return bool(number == 0 and math.copysign(1, number) > 0)


def _index(number: int) -> Instruction:
  return make.constant(number, et.S64)


def _windows(value: Instruction, known: Known) -> list[Window] | None:
  """Its patches as windows in its own dimensions, if they all can be."""
  if value not in known:
    return None
  windows = []
  for patch in known[value]:
    if not isinstance(patch, Window):
      return None
    if patterns.without_units(patch.dims) != patterns.without_units(value.shape.dims):
      return None
    spans = (s for s, n in zip(zip(patch.starts, patch.values.shape.dims), patch.dims) if n != 1)
    starts, sizes = zip(*((_index(0), 1) if n == 1 else next(spans) for n in value.shape.dims))
    windows.append(Window(value.shape.dims, make.reshape(patch.values, sizes), starts))
  return windows


def _windows_or_whole(value: Instruction, known: Known) -> list[Window]:
  whole = Window(value.shape.dims, value, (_index(0),) * value.shape.rank)
  return _windows(value, known) or [whole]


def _broadcast(value: Instruction, _: Known) -> Sequence[Patch] | None:
  return [Zeros()] if is_positive_zero(value) else None


def _add(value: Instruction, known: Known) -> Sequence[Patch] | None:
  a, b = value.operands
  return [*known[a], *known[b]] if a in known and b in known else None


def _reshape(value: Instruction, known: Known) -> Sequence[Patch] | None:
  return known.get(value.operands[0])


def _scatter(value: Instruction, known: Known) -> Sequence[Patch] | None:
  target = value.operands[0]
  if places.adds(value) and target in known:
    return [*known[target], Scattered(value)]
  return [Scattered(value)] if places.overwrites(value) and is_positive_zero(target) else None


def _update_slice(value: Instruction, known: Known) -> Sequence[Patch] | None:
  target, update, *starts = value.operands
  if not is_positive_zero(target):
    return None
  corner = []
  for start, length, size in zip(starts, value.shape.dims, update.shape.dims):
    last = min(length - size, start.shape.type.integer_range[1])
    corner.append(make.convert(make.clamp(0, start, last), et.S64))
  return [
    Window(value.shape.dims, w.values, tuple(make.op("add", *p) for p in zip(corner, w.starts)))
    for w in _windows_or_whole(update, known)
  ]


def _pad(value: Instruction, known: Known) -> Sequence[Patch] | None:
  (x, fill), padding = value.operands, value.attrs["padding"]
  if not is_positive_zero(fill) or any(edge.low < 0 or edge.high < 0 for edge in padding):
    return None

  def moved(start: Instruction, edge: PaddingDimension) -> Instruction:
    return make.op("add", make.op("multiply", start, _index(edge.interior + 1)), _index(edge.low))

  holes = [PaddingDimension(0, 0, edge.interior) for edge in padding]
  return [
    Window(value.shape.dims, make.pad(w.values, fill, holes), tuple(map(moved, w.starts, padding)))
    for w in _windows_or_whole(x, known)
  ]


def _transpose(value: Instruction, known: Known) -> Sequence[Patch] | None:
  order = value.attrs["dimensions"]
  return [
    Window(value.shape.dims, make.transpose(w.values, order), tuple(w.starts[a] for a in order))
    for w in _windows(value.operands[0], known) or ()
  ]


def _reverse(value: Instruction, known: Known) -> Sequence[Patch] | None:
  axes = value.attrs["dimensions"]

  def reversed_window(window: Window) -> Window:
    starts = list(window.starts)
    for axis in axes:
      last = window.dims[axis] - window.values.shape.dims[axis]
      starts[axis] = make.op("subtract", _index(last), starts[axis])
    return Window(window.dims, make.reverse(window.values, axes), tuple(starts))

  return list(map(reversed_window, _windows(value.operands[0], known) or ()))


def _convert(value: Instruction, known: Known) -> Sequence[Patch] | None:
  """Only of one window: where two overlap, their sum is what is rounded."""
  match known.get(value.operands[0]):
    case [Window() as window]:
      return [dataclasses.replace(window, values=make.convert(window.values, value.shape.type))]
  return None


def _select(value: Instruction, known: Known) -> Sequence[Patch] | None:
  mask, on_true, on_false = value.operands
  if on_true not in known or on_false not in known:
    return None

  def masked(patch: Patch, *, wanted: bool) -> Patch:
    def chosen(own_mask: Instruction, values: Instruction) -> Instruction:
      choices = values, make.full(values.shape, 0)
      return make.op("select", own_mask, *(choices if wanted else choices[::-1]))

    if isinstance(patch, Window):
      return dataclasses.replace(patch, values=chosen(patch.read(mask), patch.values))
    if isinstance(patch, Scattered):
      scatter = patch.scatter
      own_mask = places.read(scatter, make.reshape(mask, scatter.shape.dims))
      values = chosen(own_mask, places.written(scatter))
      return Scattered(places.onto(scatter, scatter.operands[0], values))
    return patch

  sides = [(known[x], x is on_true) for x in (on_true, on_false) if not is_positive_zero(x)]
  found = [masked(patch, wanted=wanted) for own, wanted in sides for patch in own]
  # The zeros of the side that is not chosen would be added to a -0 of the other.
  return [Zeros(are_exact=False), *found] if len(sides) > 1 else found


_RULES: dict[str, Callable[[Instruction, Known], Sequence[Patch] | None]] = {
  "add": _add,
  "broadcast": _broadcast,
  "convert": _convert,
  "dynamic-update-slice": _update_slice,
  "pad": _pad,
  "reshape": _reshape,
  "reverse": _reverse,
  "scatter": _scatter,
  "select": _select,
  "transpose": _transpose,
}
