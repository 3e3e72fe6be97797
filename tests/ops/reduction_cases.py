"""Reductions over axes and windows, sorting, and batch normalisation."""

from collections.abc import Iterator, Sequence
import functools
import itertools
from typing import Any

import numpy as np

from hlox.tests.ops import harness
from hlox.tests.ops import samples
from hlox.tests.ops.harness import Array
from hlox.tests.ops.harness import braces
from hlox.tests.ops.harness import Case
from hlox.tests.ops.harness import Constant
from hlox.tests.ops.harness import op_case
from hlox.xla.hlo import element_type as et

_UFUNCS: dict[str, np.ufunc] = {
  "add": np.add,
  "multiply": np.multiply,
  "maximum": np.maximum,
  "minimum": np.minimum,
  "and": np.bitwise_and,
  "or": np.bitwise_or,
  "xor": np.bitwise_xor,
}

ARGMAX = """argmax {
  a = f32[] parameter(0)
  i = s32[] parameter(1)
  b = f32[] parameter(2)
  j = s32[] parameter(3)
  greater = pred[] compare(a, b), direction=GT
  is_nan = pred[] compare(a, a), direction=NE
  wins = pred[] or(greater, is_nan)
  equal = pred[] compare(a, b), direction=EQ
  earlier = pred[] compare(i, j), direction=LT
  ties = pred[] and(equal, earlier)
  first = pred[] or(wins, ties)
  value = f32[] select(wins, a, b)
  index = s32[] select(first, i, j)
  ROOT pair = (f32[], s32[]) tuple(value, index)
}"""


def reduce_case(
  opcode: str, x: Array, axes: tuple[int, ...], initial: Any, **tolerance: Any
) -> Case:
  element_type, initial = harness.type_of(x), harness.cast(initial, harness.type_of(x))
  values = x if element_type in (et.PRED, et.U64) else harness.wide(x)
  total = _UFUNCS[opcode].reduce(values, axes, initial=initial.astype(values.dtype))
  attributes, callee = (
    f"dimensions={braces(axes)}, to_apply=reducer",
    harness.reducer(opcode, element_type),
  )
  expected = harness.cast(total, element_type)
  return op_case("reduce", [x, Constant(initial)], expected, attributes, callee, **tolerance)


def _reduces(element_type: et.ElementType) -> Iterator[Case]:
  if element_type is et.PRED:
    initials: dict[str, Any] = {"and": True, "or": False, "xor": False}
  else:
    initials = {"add": 0} if element_type.is_complex else {"add": 0, "maximum": 1, "minimum": 1}
  if element_type.is_integer:
    initials |= {"multiply": 1, "and": -1, "or": 0, "xor": 0}
  shapes = itertools.cycle([((3, 5), (1,)), ((9, 37), (0,)), ((2, 3, 2), (0, 2)), ((9, 37), (1,))])
  # jaxlib rounds each partial sum of narrow floats.
  on_peer = element_type in (et.PRED, et.S32, et.U8, et.F32, et.F64, et.C64)
  for opcode, initial in initials.items():
    for dims, axes in itertools.islice(shapes, 2):
      x = harness.whole_numbers(element_type, dims, 1 if element_type.bits == 8 else 7)
      yield reduce_case(opcode, x, axes, initial, peer_ulps=0 if on_peer else None)


def _reduce_shapes() -> Iterator[Case]:
  for dims in ((2, 3, 4), (5, 19, 37), (3, 0, 2)):
    x = harness.whole_numbers(et.F32, dims)
    for count in range(4):
      for axes in itertools.combinations(range(3), count):
        yield reduce_case("add", x, axes, 0)
    yield reduce_case("add", x, (0, 2), 100, peer_ulps=None)  # The initial value counts once.
  yield reduce_case(
    "multiply", harness.cast(2.0 ** harness.whole_numbers(et.S8, (9, 37), 2), et.F32), (1,), 1
  )
  yield reduce_case("multiply", harness.whole_numbers(et.C64, (70, 4), 2), (1,), 1)
  for element_type in (et.F16, et.BF16):  # Their own sum would stop growing at 2048 or 256.
    yield reduce_case("add", np.ones((3, 4096), element_type.dtype), (1,), 0, peer_ulps=None)


def argmax_case(x: Array, axis: int) -> Case:
  indices = np.indices(x.shape, np.int32)[axis]
  initials = [Constant(np.array(-np.inf, np.float32)), Constant(np.array(0, np.int32))]
  expected = np.asarray(x.max(axis)), harness.cast(x.argmax(axis), et.S32)
  attributes = f"dimensions={{{axis}}}, to_apply=argmax"
  return op_case("reduce", [x, indices, *initials], expected, attributes, ARGMAX)


def _argmaxes() -> Iterator[Case]:
  for dims in ((4, 6), (45, 131)):
    x = harness.whole_numbers(et.F32, dims)
    x[1, 2::3] = x[3, 2] = np.nan
    yield from (argmax_case(x, axis) for axis in (0, 1))


# For each axis: size, stride, low and high padding, dilation of the window and of the base.
_Window = Sequence[tuple[int, int, int, int, int, int]]


def window_text(window: _Window) -> str:
  size, stride, low, high, of_window, of_base = (list(map(str, field)) for field in zip(*window))
  pad = "x".join(map("_".join, zip(low, high)))
  return (
    f"size={'x'.join(size)} stride={'x'.join(stride)} pad={pad} "
    f"lhs_dilate={'x'.join(of_base)} rhs_dilate={'x'.join(of_window)}"
  )


def window_taps(dims: Sequence[int], window: _Window) -> list[list[dict[int, int]]]:
  """For each axis and each place of the window: the index that each offset in it reads, if any."""
  taps = []
  for dim, (size, stride, low, high, of_window, of_base) in zip(dims, window):
    index_at = {low + index * of_base: index for index in range(dim)}
    last_start = low + (dim - 1) * of_base + high - (size - 1) * of_window
    places = [range(s, s + size * of_window, of_window) for s in range(0, last_start + 1, stride)]
    taps.append([{o: index_at[p] for o, p in enumerate(ps) if p in index_at} for ps in places])
  return taps


def _blocks(dims: Sequence[int], window: _Window) -> tuple[list[int], list[Any]]:
  """The result's dimensions, and in row-major order an index for each window's elements."""
  taps = window_taps(dims, window)
  blocks = [np.ix_(*(list(axis.values()) for axis in place)) for place in itertools.product(*taps)]
  return list(map(len, taps)), blocks


def _window_case(opcode: str, x: Array, window: _Window, initial: float) -> Case:
  element_type = harness.type_of(x)
  dims, blocks = _blocks(x.shape, window)
  totals = [_UFUNCS[opcode].reduce(harness.wide(x[b]), None, initial=initial) for b in blocks]
  return op_case(
    "reduce-window",
    [x, Constant(harness.cast(initial, element_type))],
    harness.cast(totals, element_type).reshape(dims),
    f"window={{{window_text(window)}}}, to_apply=reducer",
    harness.reducer(opcode, element_type),
  )


_WINDOWS: tuple[_Window, ...] = (
  ((2, 2, 0, 0, 1, 1), (2, 2, 0, 0, 1, 1)),
  ((3, 1, 1, 1, 1, 1), (3, 2, 2, 0, 1, 1)),
  ((2, 1, 0, 1, 2, 1), (3, 2, 1, -1, 1, 2)),
  ((4, 1, 0, 0, 1, 1), (5, 3, 1, 1, 1, 1)),
)


def _reduce_windows() -> Iterator[Case]:
  types = itertools.cycle((et.F32, et.S32, et.F64, et.BF16, et.S8))
  for dims in ((4, 6), (19, 37)):
    for window in _WINDOWS:
      yield _window_case("add", harness.whole_numbers(next(types), dims), window, 0)
      yield _window_case("maximum", harness.normal(et.F32, dims), window, -np.inf)
    yield _window_case("add", harness.whole_numbers(et.C64, dims), _WINDOWS[1], 0)
    one = (1, 1, 0, 0, 1, 1)
    forward, backward = (dims[1], 1, dims[1] - 1, 0, 1, 1), (dims[0], 1, 0, dims[0] - 1, 1, 1)
    for window in ((one, forward), (backward, one)):
      yield _window_case("add", harness.whole_numbers(next(types), dims), window, 0)
      yield _window_case("minimum", harness.normal(et.F64, dims), window, np.inf)

    x, indices = (
      harness.normal(et.F32, dims),
      np.arange(np.prod(dims), dtype=np.int32).reshape(dims),
    )
    counts, blocks = _blocks(dims, _WINDOWS[1])
    winners = np.reshape([indices[b].flat[x[b].argmax()] for b in blocks], counts)
    initials = [Constant(np.array(-np.inf, np.float32)), Constant(np.array(0, np.int32))]
    attributes = f"window={{{window_text(_WINDOWS[1])}}}, to_apply=argmax"
    expected = x.ravel()[winners], winners
    yield op_case("reduce-window", [x, indices, *initials], expected, attributes, ARGMAX)


def _select_and_scatters() -> Iterator[Case]:
  types = itertools.cycle((et.F32, et.F32, et.S32, et.F64, et.BF16))
  for dims, window in itertools.product(
    ((4, 6), (19, 37)), (_WINDOWS[0], _WINDOWS[1], _WINDOWS[3])
  ):
    element_type = next(types)
    x, (counts, blocks) = harness.whole_numbers(element_type, dims), _blocks(dims, window)
    source, expected = harness.whole_numbers(element_type, counts, 5), np.zeros(x.size)
    positions = np.arange(x.size).reshape(dims)
    for block, amount in zip(blocks, harness.wide(source).flat):
      expected[positions[block].flat[harness.wide(x[block]).argmax()]] += amount
    yield op_case(
      "select-and-scatter",
      [x, source, Constant(harness.cast(0, element_type))],
      harness.cast(expected.reshape(dims), element_type),
      f"window={{{window_text(window)}}}, select=comparator, scatter=reducer",
      harness.comparator([element_type], "direction=GE") + harness.reducer("add", element_type),
    )


def _order(x: Array, axis: int, *, descending: bool) -> Array:
  """The stable order, with -0 below +0 and NaN above all."""
  values = x if x.dtype == np.uint64 else harness.wide(x)
  ranks = 2 * np.unique(values, return_inverse=True)[1].reshape(x.shape) - np.signbit(values)
  return np.argsort(-ranks if descending else ranks, axis, kind="stable")


def _sorts() -> Iterator[Case]:
  shapes = itertools.cycle([((3, 7), 1), ((17, 59), 1), ((7, 3), 0), ((1003,), 0), ((59, 17), 0)])
  directions = itertools.cycle(("LT", "LT", "GT"))
  for element_type in (et.PRED, *harness.INTEGERS, et.F8E5M2, et.F16, et.BF16, et.F32, et.F64):
    (values,) = samples.operands(element_type, 1)
    for (dims, axis), direction in zip(itertools.islice(shapes, 2), directions):
      x = harness.generator(element_type, dims).choice(values, dims)
      order = _order(x, axis, descending=direction == "GT")
      payload = harness.normal(et.C64 if element_type is et.S8 else et.F32, dims)
      compare = f"direction={direction}" + ", type=TOTALORDER" * element_type.is_float
      attributes = f"dimensions={{{axis}}}, is_stable=true, to_apply=comparator"
      expected = tuple(np.take_along_axis(y, order, axis) for y in (x, payload))
      callee = harness.comparator([element_type, harness.type_of(payload)], compare)
      peer_ulps = 0 if element_type.bits > 8 else None
      yield op_case("sort", [x, payload], expected, attributes, callee, peer_ulps=peer_ulps)
      callee = harness.comparator([element_type], compare)
      yield op_case("sort", [x], expected[0], attributes, callee, peer_ulps=None)

  by_remainder = """by_remainder {
    a = s32[] parameter(0)
    b = s32[] parameter(1)
    modulus = s32[] constant(5)
    x = s32[] remainder(a, modulus)
    y = s32[] remainder(b, modulus)
    ROOT less = pred[] compare(x, y), direction=LT
  }"""
  for size in (0, 1, 9, 777):
    x = harness.generator(size).integers(0, 1000, size, np.int32)
    attributes = "dimensions={0}, is_stable=true, to_apply=by_remainder"
    yield op_case("sort", [x], x[np.argsort(x % 5, kind="stable")], attributes, by_remainder)


def _top_ks() -> Iterator[Case]:
  for element_type in (et.S8, et.U32, et.S64, et.F16, et.BF16, et.F32, et.F64):
    (values,) = samples.operands(element_type, 1)
    for dims, k, largest in (((9,), 9, True), ((2, 3, 301), 5, True), ((3, 301), 40, False)):
      x = harness.generator(element_type, dims).choice(values, dims)
      order = _order(x, -1, descending=largest)[..., :k]
      expected = np.take_along_axis(x, order, -1), order.astype(np.int32)
      attributes = f"k={k}, largest={str(largest).lower()}"
      yield op_case("topk", [x], expected, attributes, peer_ulps=0 if largest else None)


def _batch_norms() -> Iterator[Case]:
  for element_type, dims in ((et.F32, (2, 3, 4)), (et.F32, (6, 5, 33)), (et.F64, (6, 5, 33))):
    x, gradient = harness.normal(element_type, (2, *dims))
    scale, offset = harness.normal(element_type, (2, dims[1]))
    exact, axes = harness.wide(x), (0, 2)
    mean, variance = exact.mean(axes), exact.var(axes)
    deviation = np.sqrt(variance + 0.125)[:, None]
    unit = (exact - mean[:, None]) / deviation
    along = (gradient * unit).mean(axes, keepdims=True)
    centred = gradient - harness.wide(gradient).mean(axes, keepdims=True)
    y, mean, variance, *gradients = (
      harness.cast(value, element_type)
      for value in (
        *(unit * scale[:, None] + offset[:, None], mean, variance),
        (centred - unit * along) * scale[:, None] / deviation,
        *((gradient * unit).sum(axes), harness.wide(gradient).sum(axes)),
      )
    )
    case = functools.partial(
      op_case,
      attributes="epsilon=0.125, feature_index=1",
      ulps=16,
      absolute=200 * float(harness.float_info(element_type).eps),
    )
    yield case("batch-norm-inference", [x, scale, offset, mean, variance], y)
    yield case("batch-norm-training", [x, scale, offset], (y, mean, variance))
    yield case("batch-norm-grad", [x, scale, mean, variance, gradient], tuple(gradients))


GROUPS = {
  **{
    f"reduce_{t}": functools.partial(_reduces, t) for t in et.ARRAY_TYPES if t is not et.F8E8M0FNU
  },
  "reduce_shapes": _reduce_shapes,
  "argmax": _argmaxes,
  "reduce_window": _reduce_windows,
  "select_and_scatter": _select_and_scatters,
  "sort": _sorts,
  "top_k": _top_ks,
  "batch_norm": _batch_norms,
}
