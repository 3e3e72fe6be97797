"""A computation under construction, and what is known of each value in it.

A compiler may reorder sums, fuse multiply-adds and approximate functions. So that none of this can
change a result, every float that a later op may read is a whole number (or NaN or infinite), and
small enough that the op is exact. Each value carries a bound for that purpose.
"""

from collections.abc import Callable, Sequence
import dataclasses
import math
import random
from typing import Any

import ml_dtypes
import numpy as np

from hlox.tests.fuzz.symbols import linear_forms
from hlox.tests.fuzz.symbols import Symbols
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.shape import Shape

Array = np.ndarray[Any, Any]
Dims = tuple[int, ...]

_SMALL = 5  # The bound on fresh data.
_EDGE_SIZES = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1025)


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
  """An array. No finite float in it, nor part of a complex number, is beyond `bound`."""

  instruction: ir.Instruction
  bound: int = 1
  finite: bool = True

  @property
  def type(self) -> et.ElementType:
    return self.instruction.shape.type

  @property
  def dims(self) -> Dims:
    return self.instruction.shape.dims

  @property
  def rank(self) -> int:
    return len(self.dims)

  @property
  def size(self) -> int:
    return math.prod(self.dims)


class Unsuitable(Exception):
  """The random choices of a step don't fit together, so another step should be tried."""


def require(condition: object) -> None:
  if not condition:
    raise Unsuitable


def is_inexact(element_type: et.ElementType) -> bool:
  return element_type.is_float or element_type.is_complex


def exact_limit(element_type: et.ElementType) -> int:
  """The bound up to which a float type holds every whole number."""
  info = ml_dtypes.finfo(element_type.dtype)  # type: ignore[no-untyped-call]
  return min(2 << int(info.nmant), int(info.max), 1 << 30)


@dataclasses.dataclass
class Settings:
  """What is drawn once for a whole program.

  Attributes:
    random: The source of every choice.
    steps: The ways to extend a scope, repeated by weight.
    types: The types to draw from, repeated by weight.
    size: The number of elements that fresh arrays have, roughly.
    extremes: Whether the data has NaN, infinity and the ends of integer ranges.
    emptiness: The chance that a dimension is zero.
    portable: Whether to keep to what jaxlib loads and defines.
    symbols: The symbolic sizes that dimensions may have, if any.
  """

  random: random.Random
  steps: Sequence[Callable[["Scope"], Value | None]]
  types: Sequence[et.ElementType]
  size: int
  extremes: bool
  emptiness: float
  portable: bool
  symbols: Symbols | None = None


class Scope:
  """A computation under construction. Only the entry, at depth 0, can take new inputs."""

  def __init__(self, settings: Settings, depth: int = 0) -> None:
    self.settings = settings
    self.random = settings.random
    self.depth = depth
    self.pool: list[Value] = []  # What later steps may use.
    self.approximate: list[Value] = []  # Within a few ULPs, so fit only to be outputs.
    self.next_pick: Value | None = None  # What `pick` must give, once.
    self.inputs: list[Array] = []
    self.parameters: list[ir.Instruction] = []
    self.instructions: list[ir.Instruction] = []

  def nested(self) -> "Scope":
    return Scope(self.settings, self.depth + 1)

  def grow(self, count: int) -> None:
    """Takes `count` random steps."""
    while count:
      self.next_pick = None
      try:
        value = self.random.choice(self.settings.steps)(self)
      except (Unsuitable, sizes.UndecidedError):  # Some steps need to know a size.
        continue
      if value is not None:
        self.pool.append(value)
      count -= 1

  def finish(self, name: str, root: ir.Instruction) -> ir.Computation:
    return prune(ir.Computation(name, self.parameters, self.instructions, root))

  # Instructions.

  def emit(
    self, opcode: str, *operands: Value | ir.Instruction, shape: Shape | None = None, **attrs: Any
  ) -> ir.Instruction:
    instructions = [x.instruction if isinstance(x, Value) else x for x in operands]
    symbols = self.settings.symbols
    instruction = (symbols or op_table).make(opcode, instructions, shape, **attrs)
    require(instruction and (not symbols or symbols.keeps_batch(instruction) or self.chance(0.02)))
    require(all(map(self._fits, instruction.shape.leaves())))
    require(instruction.shape.rank <= 8)
    self.instructions.append(instruction)
    return instruction

  def _fits(self, shape: Shape) -> bool:
    """By the size that the array would have if none of its dimensions were zero."""
    return math.prod(max(self.most(dim), 1) for dim in shape.dims) <= 4 * self.settings.size + 64

  def most(self, size: int) -> int:
    """Its greatest value in any run."""
    return max(self.settings.symbols.values(size)) if sizes.is_symbolic(size) else size

  def select_from(self, opcode: str, *operands: Value, **attrs: Any) -> Value:
    """Emits an op whose every element is an element of an operand."""
    return self.like(self.emit(opcode, *operands, **attrs), *operands)

  def like(self, instruction: ir.Instruction, *sources: Value) -> Value:
    sources = tuple(x for x in sources if is_inexact(x.type))
    bound = max((x.bound for x in sources), default=1)
    return Value(instruction, bound, all(x.finite for x in sources))

  def parameter(self, shape: Shape) -> ir.Instruction:
    self.parameters.append(self.emit("parameter", shape=shape, number=len(self.parameters)))
    return self.parameters[-1]

  def element(self, source: ir.Instruction, index: int) -> ir.Instruction:
    return self.emit("get-tuple-element", source, index=index)

  def constant(self, data: Array) -> Value:
    shape = shapes.array(et.BY_DTYPE[data.dtype], data.shape)
    return _describe(self.emit("constant", shape=shape, literal=data), data)

  def full(self, number: complex, element_type: et.ElementType, dims: Dims = ()) -> Value:
    if sizes.is_symbolic(number):
      size = self.emit("size", shape=Shape(self.random.choice((et.S32, et.S64))), value=number)
      scalar = self.cast(Value(size), element_type)
    else:
      scalar = self.constant(np.array(number).astype(element_type.dtype))
    return self.broadcast(scalar, dims, ()) if dims else scalar

  def full_like(self, number: complex, x: Value) -> Value:
    return self.full(number, x.type, x.dims)

  def broadcast(self, x: Value, dims: Dims, axes: Sequence[int]) -> Value:
    return self.select_from("broadcast", x, shape=Shape(x.type, dims), dimensions=tuple(axes))

  def reshape(self, x: Value, dims: Sequence[int]) -> Value:
    return self.select_from("reshape", x, shape=Shape(x.type, tuple(dims)))

  def compare(self, x: Value, y: Value, direction: str, order: str | None = None) -> Value:
    return Value(self.emit("compare", x, y, direction=direction, type=order))

  def reducer(self, opcode: str, element_type: et.ElementType) -> ir.Computation:
    """The computation `opcode(a, b)` of scalars, or just `b` for "second"."""
    inner = self.nested()
    a, b = (inner.parameter(Shape(element_type)) for _ in range(2))
    if opcode == "second":
      return inner.finish(opcode, b)
    return inner.finish(opcode, inner.emit(opcode, *((b, a) if self.chance(0.2) else (a, b))))

  # Random choices.

  def chance(self, probability: float) -> bool:
    return self.random.random() < probability

  def between(self, low: int, high: int) -> int:
    """A size from `low` to `high`, or one that is so for all but the least sizes."""
    if not sizes.any_symbolic((low, high)):
      return self.random.randint(low, high)
    step, other = (
      self.random.choice((1, 1, 2, 3, 8)),
      self.random.choice(self.settings.symbols.sizes),
    )
    inside = [low, high, (low + high) // 2, sizes.minimum(low + other, high)]
    inside += [sizes.minimum(low + step, high), sizes.maximum(high - step, low)]
    return self.random.choice(
      inside + [low + step, high - step] * 3 * self.settings.symbols.may_refuse
    )

  def shuffled(self, count: int) -> Dims:
    return tuple(self.random.sample(range(count), count))

  def some_axes(self, rank: int, count: int | None = None) -> Dims:
    count = self.random.randint(min(1, rank), rank) if count is None else count
    return tuple(sorted(self.random.sample(range(rank), count)))

  def any_type(self) -> et.ElementType:
    return self.random.choice(self.settings.types)

  def any_dims(self, rank: int | None = None, size: int | None = None) -> Dims:
    if rank is None:
      rank = self.random.choice((0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8))
    room, dims = max(size or self.settings.size, 1), []
    symbols = self.settings.symbols
    while symbols and not symbols.batch_axes and len(dims) < rank and self.chance(0.6):
      dim = self.random.choice(symbols.sizes)
      dims.append(self.random.choice((dim,) * 8 + linear_forms(dim)))
      room = max(room // self.most(dims[-1]), 1)
    for left in range(rank - len(dims), 0, -1):
      dim = round(room ** min(self.random.uniform(0.2, 1.8) / left, 1)) if left > 1 else room
      if self.chance(0.4):
        dim = min(_EDGE_SIZES, key=lambda edge: abs(edge - dim)) if 6 < dim < 1100 else dim
      dims.append(1 if self.chance(0.1) else 0 if self.chance(self.settings.emptiness) else dim)
      room = max(room // max(dims[-1], 1), 1)
    self.random.shuffle(dims)
    return tuple(dims)

  def numpy_random(self) -> np.random.Generator:
    return np.random.default_rng(self.random.getrandbits(64))

  def data(self, element_type: et.ElementType, dims: Dims) -> Array:
    generator = self.numpy_random()
    if element_type is et.PRED:
      return np.asarray(generator.random(dims) < 0.5)
    data: Array = np.asarray(generator.integers(-_SMALL, _SMALL + 1, dims))
    if element_type.is_complex:
      data = np.asarray(data + 1j * generator.integers(-_SMALL, _SMALL + 1, dims))
    elif self.settings.extremes and self.chance(0.6):
      if element_type.is_float:
        extremes = np.array([np.nan, np.inf, -np.inf, -0.0])
      else:
        top = 1 << element_type.bits - 1
        extremes = np.array([-top, top - 1, 1 - top, -1, element_type.bits])
      rare = generator.random(dims) < self.random.choice((0.2, 1.5 / max(data.size, 4)))
      data = np.where(rare, generator.choice(extremes, dims), data)
    with np.errstate(all="ignore"):
      return data.astype(element_type.dtype)

  def source(self, data: Array, dims: Dims | None = None) -> Value:
    """An input that holds `data`, or a constant. Given symbolic `dims`, each run takes a corner."""
    dims = dims or data.shape
    if self.depth or (dims == data.shape and data.size <= 64 and self.chance(0.15)):
      require(data.size <= 1000 and dims == data.shape)
      return self.constant(data)
    element_type = et.BY_DTYPE[data.dtype]
    parameter = self.parameter(shapes.array(element_type, dims, self.any_layout(data.ndim)))
    self.inputs.append(data)
    if parameter.shape.layout is not None:
      parameter = self.emit("copy", parameter, shape=parameter.shape.without_layout())
    return _describe(parameter, data)

  def any_layout(self, rank: int) -> Dims | None:
    return self.shuffled(rank) if not self.settings.portable and self.chance(0.07) else None

  def fresh(self, element_type: et.ElementType, dims: Dims) -> Value:
    require(self._fits(Shape(element_type, dims)) and all(self.most(dim) >= 0 for dim in dims))
    return self.source(self.data(element_type, tuple(map(self.most, dims))), dims)

  def pick(self, suits: Callable[[Value], object] = lambda _: True) -> Value:
    """A value of the pool. Recent ones are likelier, which makes long chains."""
    pool, self.next_pick = [self.next_pick] if self.next_pick else self.pool, None
    candidates = [x for x in pool if suits(x)]
    require(candidates)
    return candidates[-1] if self.chance(0.55) else self.random.choice(candidates)

  def pick_as(self, element_type: et.ElementType, dims: Dims) -> Value:
    """A value of this type and these dimensions: found, adapted or new."""
    same = [x for x in self.pool if x.dims == dims]
    if same and self.chance(0.7):
      return self.cast(self.random.choice(same), element_type)
    if self.chance(0.5) and (not self.depth or self.most(math.prod(dims)) <= 16):
      return self.fresh(element_type, dims)
    require(self.pool)
    return self.fit(self.cast(self.random.choice(self.pool), element_type), dims)

  # Adapters.

  def fit(self, x: Value, dims: Dims) -> Value:
    """Brings `x` to `dims` by moving, dropping and repeating elements."""
    if x.dims == dims:
      return x
    if x.size == math.prod(dims):
      return self.reshape(x, dims)
    if x.rank > len(dims):
      if not dims:
        return self.reshape(self.fit(x, (1,) * x.rank), ())
      x = self.reshape(x, (*x.dims[: len(dims) - 1], math.prod(x.dims[len(dims) - 1 :])))
    axes = self.some_axes(len(dims), x.rank)
    spare = [sizes.maximum(size - dims[axis], 0) for size, axis in zip(x.dims, axes)]
    if any(spare):
      starts = [self.between(0, extra) for extra in spare]
      limits = [start + size - extra for start, size, extra in zip(starts, x.dims, spare)]
      x = self.select_from("slice", x, slice=tuple(map(attributes.SliceDimension, starts, limits)))
    missing = [dims[axis] - size for size, axis in zip(x.dims, axes)]
    if any(missing):
      lows = [self.between(0, count) for count in missing]
      padding = tuple(attributes.PaddingDimension(a, n - a) for a, n in zip(lows, missing))
      x = self.select_from("pad", x, self.full(1, x.type), padding=padding)
    return x if x.dims == dims else self.broadcast(x, dims, axes)

  def cast(self, x: Value, target: et.ElementType) -> Value:
    if x.type is target:
      return x
    if x.type.is_complex and not target.is_complex:
      x = self.like(self.emit(self.random.choice(("real", "imag")), x), x)
    if is_inexact(target) and x.type.is_integer:
      x = Value(self.emit("remainder", x, self.full_like(7, x)), bound=6)
    elif is_inexact(target):
      x = self.within(self.finite(x) if target.is_complex else x, exact_limit(target))
    converted = self.emit("convert", x, shape=Shape(target, x.dims))
    return Value(converted, x.bound, x.finite) if is_inexact(target) else Value(converted)

  def within(self, x: Value, bound: int) -> Value:
    """Brings floats within `bound`."""
    if not is_inexact(x.type) or x.bound <= bound:
      return x
    if x.type.is_complex:
      parts = [self.within(self.like(self.emit(p, x), x), bound) for p in ("real", "imag")]
      return self.select_from("complex", *parts)
    if self.chance(0.4) and bound < exact_limit(x.type):
      return Value(self.emit("remainder", x, self.full_like(bound + 1, x)), bound, x.finite)
    dims = x.dims if self.chance(0.5) else ()
    low, high = self.full(-bound, x.type, dims), self.full(bound, x.type, dims)
    return Value(self.emit("clamp", low, x, high), bound, x.finite)

  def with_room(self, x: Value, terms: int, power: int = 1) -> Value:
    """Shrinks or widens `x` until a sum of `terms` products of `power` elements is exact."""
    while is_inexact(x.type):
      products = max(self.most(terms), 1) * (power if x.type.is_complex else 1)
      bound = int((exact_limit(x.type) // products) ** (1 / power))
      if bound >= min(x.bound, 2):
        return self.within(x, max(bound, 1))
      require(x.type.is_float and x.type is not et.F64)
      x = self.cast(x, et.F64 if x.type is et.F32 else et.F32)
    return x

  def finite(self, x: Value) -> Value:
    if x.finite:
      return x
    chosen = self.emit("select", self.emit("is-finite", x), x, self.full_like(1, x))
    return Value(chosen, x.bound)

  def canonical(self, x: Value) -> Value:
    """Hides the signs of zeros and NaNs, which may differ, from an op that would show them."""
    if not x.type.is_float:
      return x
    zero = self.full_like(0, x)
    x = self.select_from("select", self.compare(x, zero, "EQ"), zero, x)
    if x.finite:
      return x
    return self.select_from("select", self.compare(x, x, "NE"), self.full_like(np.nan, x), x)

  def conform(self, x: Value, model: Value) -> Value:
    """Makes `x` fit wherever `model` does."""
    x = self.within(self.fit(self.cast(x, model.type), model.dims), model.bound)
    return self.finite(x) if model.finite else x


def _describe(instruction: ir.Instruction, data: Array) -> Value:
  if not is_inexact(instruction.shape.type):
    return Value(instruction)
  parts = np.abs(data.astype(np.complex128).ravel().view(np.float64))
  finite = np.isfinite(parts)
  return Value(instruction, math.ceil(parts[finite].max(initial=1)), bool(finite.all()))


def prune(computation: ir.Computation) -> ir.Computation:
  """Drops the instructions that the root doesn't need, except for parameters."""
  live = {computation.root, *computation.parameters}
  for instruction in reversed(computation.instructions):
    if instruction in live:
      live.update(instruction.operands)
  return dataclasses.replace(
    computation, instructions=[i for i in computation.instructions if i in live]
  )
