"""Steps that reduce, over axes or windows, or sort."""

import math

import ml_dtypes
import numpy as np

from hlox.tests.fuzz.scope import Dims
from hlox.tests.fuzz.scope import is_inexact
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape


def _pick_ordered(scope: Scope) -> Value:
  return scope.pick(lambda x: x.rank and not x.type.is_complex)


def _identity(scope: Scope, opcode: str, element_type: et.ElementType) -> Value:
  if opcode in ("add", "or", "xor", "multiply", "and"):
    return scope.full({"multiply": 1, "and": -1}.get(opcode, 0), element_type)
  if element_type is et.PRED:
    return scope.full(opcode == "minimum", element_type)
  if element_type.is_integer:
    info = ml_dtypes.iinfo(element_type.dtype)  # type: ignore[no-untyped-call]
    return scope.full(int(info.max if opcode == "minimum" else info.min), element_type)
  return scope.full(np.inf if opcode == "minimum" else -np.inf, element_type)


class _Reduction:
  """A reducer that gives the same result for `terms` elements of `x` in any order."""

  def __init__(self, scope: Scope, x: Value, terms: int, *, padded: bool) -> None:
    opcodes = ["and", "or", "xor"] if x.type is et.PRED else ["add"] * 3
    opcodes += ["multiply", "and", "or", "xor"] * x.type.is_integer
    opcodes += ["maximum", "minimum"] * (not x.type.is_complex)
    self.opcode = scope.random.choice(opcodes)
    self.terms = scope.most(terms) + 1 if self.opcode == "add" else 1
    if x.type.is_float and x.type.bytes == 1 and self.opcode != "add":
      x = scope.cast(x, et.F16)  # Which has infinities.
    self.x = scope.with_room(x, self.terms)
    self.initial = _identity(scope, self.opcode, self.x.type)
    # XLA may use the initial value any number of times. hlox uses it once.
    if not (padded or scope.settings.portable) and scope.chance(0.15):
      self.initial = scope.within(scope.pick_as(self.x.type, ()), self.x.bound)
      self.finite = x.finite and self.initial.finite
    else:
      self.finite = x.finite and (self.initial.finite or (sizes.lowest(terms) > 0 and not padded))

  def describe(self, result: ir.Instruction) -> Value:
    return Value(result, self.x.bound * self.terms, self.finite)


def _reduce_with(
  scope: Scope, opcode: str, x: Value, terms: int, padded: bool, **attrs: object
) -> Value:
  """Emits a reduce or a reduce-window of `x`, and sometimes of a second array beside it."""
  first = _Reduction(scope, x, terms, padded=padded)
  if scope.chance(0.85):
    reducer = scope.reducer(first.opcode, first.x.type)
    return first.describe(scope.emit(opcode, first.x, first.initial, to_apply=reducer, **attrs))
  second = _Reduction(scope, scope.pick_as(scope.any_type(), x.dims), terms, padded=padded)
  mixed = second.x.type is not first.x.type and is_inexact(second.x.type)
  require(not (mixed and scope.settings.portable))
  inner = scope.nested()
  a, b, c, d = (inner.parameter(Shape(r.x.type)) for r in (first, second, first, second))
  pair = inner.emit("tuple", inner.emit(first.opcode, a, c), inner.emit(second.opcode, b, d))
  operands = (first.x, second.x, first.initial, second.initial)
  result = scope.emit(opcode, *operands, to_apply=inner.finish("pair", pair), **attrs)
  scope.pool.append(second.describe(scope.element(result, 1)))
  return first.describe(scope.element(result, 0))


def _reduce_axes(scope: Scope, x: Value, axes: Dims) -> Value:
  terms = math.prod(x.dims[axis] for axis in axes)
  return _reduce_with(scope, "reduce", x, terms, False, dimensions=axes)


def _axes_to_reduce(scope: Scope, rank: int) -> Dims:
  return scope.random.choice(((rank - 1,), scope.some_axes(rank, 1), scope.some_axes(rank)))


def reduce(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.rank)
  return _reduce_axes(scope, x, _axes_to_reduce(scope, x.rank))


def normalise(scope: Scope) -> Value:
  """Reduces, broadcasts back and combines with the input, once or twice, as softmax does."""
  x = scope.pick(lambda x: x.rank and x.type is not et.PRED)
  axes = _axes_to_reduce(scope, x.rank)
  for _ in range(scope.random.randint(1, 2)):
    total = _reduce_axes(scope, x, axes)
    if scope.chance(0.2):
      scope.pool.append(total)
    total = scope.with_room(total, 2)
    x = scope.with_room(scope.cast(x, total.type), 2)
    spread = scope.broadcast(total, x.dims, [a for a in range(x.rank) if a not in axes])
    x = Value(scope.emit("subtract", x, spread), x.bound + total.bound, x.finite and total.finite)
  return x


def arg_extremum(scope: Scope) -> Value:
  """JAX's argmax or argmin: the first NaN, or else the first extreme."""
  x = scope.pick(lambda x: x.rank and x.size and not x.type.is_complex and x.type.bits > 8)
  axis, largest = scope.random.randrange(x.rank), scope.chance(0.5)
  index_type = scope.random.choice((et.S32, et.S64))
  inner = scope.nested()
  a, i, b, j = (Value(inner.parameter(Shape(t))) for t in (x.type, index_type) * 2)
  wins = inner.emit("or", inner.compare(a, b, "GT" if largest else "LT"), inner.compare(a, a, "NE"))
  ties = inner.emit("and", inner.compare(a, b, "EQ"), inner.compare(i, j, "LT"))
  index = inner.emit("select", inner.emit("or", wins, ties), i, j)
  reducer = inner.finish("arg", inner.emit("tuple", inner.emit("select", wins, a, b), index))
  x = scope.canonical(x)
  indices = scope.emit("iota", shape=Shape(index_type, x.dims), iota_dimension=axis)
  initial = _identity(scope, "maximum" if largest else "minimum", x.type), scope.full(0, index_type)
  result = scope.emit("reduce", x, indices, *initial, dimensions=(axis,), to_apply=reducer)
  if scope.chance(0.5):
    finite = x.finite and sizes.lowest(x.dims[axis]) > 0
    scope.pool.append(Value(scope.element(result, 0), x.bound, finite))
  return Value(scope.element(result, 1))


def any_window(scope: Scope, size: int, *, dilated: bool = True) -> WindowDimension:
  """A window that fits at least once in an axis of `size`, at its largest."""
  choose = scope.random.choice
  dilations = [choose((1, 1, 1, 1, 1, 2, 3)) if dilated else 1 for _ in range(2)]
  paddings = [choose((0, 0, 0, 1, 1, 2, -1 if dilated else 0)) for _ in range(2)]
  room = (scope.most(size) - 1) * dilations[1] + 1 + sum(paddings)
  require(size and room > 0)
  width = min(choose((1, 2, 2, 3, 3, 4, 5, 11)), (room - 1) // dilations[0] + 1)
  stride = choose((1, 1, 1, 2, 3, width))
  return WindowDimension(width, stride, paddings[0], paddings[1], dilations[0], dilations[1])


def _windows(scope: Scope, dims: Dims, *, dilated: bool) -> tuple[WindowDimension, ...]:
  axes = scope.some_axes(len(dims), scope.random.randint(1, min(len(dims), 3)))
  window = [WindowDimension()] * len(dims)
  for axis in axes:
    window[axis] = any_window(scope, dims[axis], dilated=dilated)
  require(math.prod(w.size for w in window) <= 130)
  return tuple(window)


def reduce_window(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.rank)
  window = _windows(scope, x.dims, dilated=scope.chance(0.5))
  padded = any(w.padding_low or w.padding_high or w.base_dilation > 1 for w in window)
  terms = math.prod(w.size for w in window)
  return _reduce_with(scope, "reduce-window", x, terms, padded, window=window)


def scan(scope: Scope) -> Value:
  """A cumulative reduction, as JAX writes one."""
  x = scope.pick(lambda x: x.rank and x.size)
  if scope.chance(0.3):  # As long as it can be.
    rows = 2 if x.size % 2 == 0 else 1
    x = scope.reshape(
      x, scope.random.choice(((x.size,), (rows, x.size // rows), (x.size // rows, rows)))
    )
  axis = scope.random.choice(
    (x.dims.index(max(x.dims, key=scope.most)), scope.random.randrange(x.rank))
  )
  size, window = x.dims[axis], [WindowDimension()] * x.rank
  require(not scope.settings.portable or size * x.size <= 10**8)
  size = sizes.maximum(size, 1)
  window[axis] = WindowDimension(size, 1, *scope.random.choice(((size - 1, 0), (0, size - 1))))
  return _reduce_with(scope, "reduce-window", x, size, True, window=tuple(window))


def _comparator(
  scope: Scope, types: list[et.ElementType], direction: str, order: str | None, keys: int = 1
) -> ir.Computation:
  inner = scope.nested()
  pairs = [[Value(inner.parameter(Shape(t))) for _ in range(2)] for t in types]
  a, b = pairs[0]
  result = inner.compare(a, b, direction, order).instruction
  if keys == 2:
    c, d = pairs[1]
    second = inner.emit("and", inner.compare(a, b, "EQ", order), inner.compare(c, d, "LT"))
    result = inner.emit("or", result, second)
  return inner.finish("compare", result)


def select_and_scatter(scope: Scope) -> Value:
  x = scope.finite(_pick_ordered(scope))
  require(x.type is not et.PRED)
  window = _windows(scope, x.dims, dilated=False)
  require(all(max(w.padding_low, w.padding_high) < w.size for w in window))
  dims = tuple(map(checks.window_positions, x.dims, window))
  terms = math.prod(w.size for w in window)
  source = scope.with_room(scope.pick_as(x.type, dims), terms)
  x = scope.cast(x, source.type)
  select = _comparator(scope, [x.type], scope.random.choice(("GE", "GE", "LE", "GT")), None)
  operands, add = (x, source, scope.full(0, x.type)), scope.reducer("add", x.type)
  result = scope.emit("select-and-scatter", *operands, window=window, select=select, scatter=add)
  return Value(result, source.bound * terms, source.finite)


def sort(scope: Scope) -> Value:
  key = _pick_ordered(scope)
  order = "TOTALORDER" if key.type.is_float and key.type.bits > 8 and scope.chance(0.6) else None
  operands = [scope.canonical(key if order else scope.finite(key))]
  for _ in range(scope.random.choice((0, 1, 1, 2))):
    operands.append(scope.pick_as(scope.any_type(), key.dims))
  keys = 2 if len(operands) > 1 and operands[1].type.is_integer and scope.chance(0.5) else 1
  direction = scope.random.choice(("LT", "LT", "GT"))
  result = scope.emit(
    "sort",
    *operands,
    dimensions=(scope.random.randrange(key.rank),),
    is_stable=len(operands) > 1 or scope.chance(0.5),
    to_apply=_comparator(scope, [x.type for x in operands], direction, order, keys),
  )
  if len(operands) == 1:
    return scope.like(result, key)
  scope.pool.append(scope.like(scope.element(result, 0), key))
  return scope.like(scope.element(result, len(operands) - 1), operands[-1])


def top_k(scope: Scope) -> Value:
  x = scope.canonical(_pick_ordered(scope))
  require(x.size and x.type.bits > 8)
  k = scope.random.choice((1, 2, 5, 16, x.dims[-1]))
  k = scope.between(0, x.dims[-1]) if sizes.is_symbolic(x.dims[-1]) else min(k, x.dims[-1])
  result = scope.emit("topk", x, k=k, largest=scope.settings.portable or scope.chance(0.8))
  scope.pool.append(Value(scope.element(result, 1)))
  return scope.like(scope.element(result, 0), x)


STEPS = {reduce: 5, normalise: 3, arg_extremum: 1, reduce_window: 2, scan: 1}
RARE_STEPS = {select_and_scatter: 2, sort: 3, top_k: 1}
