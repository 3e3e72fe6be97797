"""Steps that create arrays, view them anew, or index them."""

import math

import numpy as np

from hlox.tests.fuzz.scope import Dims
from hlox.tests.fuzz.scope import exact_limit
from hlox.tests.fuzz.scope import is_inexact
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.attributes import SliceDimension
from hlox.xla.hlo.shape import Shape

_INDEX_TYPES = (et.S32, et.S32, et.S32, et.S64, et.U32, et.U64, et.S16, et.U8, et.S8)


def pick_array(scope: Scope) -> Value:
  return scope.pick(lambda x: x.rank)


def with_dim(dims: Dims, axis: int, size: int) -> Dims:
  return (*dims[:axis], size, *dims[axis + 1 :])


def fresh(scope: Scope) -> Value:
  if (symbols := scope.settings.symbols) and symbols.batch_axes:
    batch = symbols.sizes[0]
    row = scope.any_dims(scope.random.randint(0, 3), scope.settings.size // scope.most(batch) or 1)
    return scope.fresh(scope.any_type(), (batch, *row))
  return scope.fresh(scope.any_type(), scope.any_dims())


def size_as_value(scope: Scope) -> Value:
  """As a mean divides by it, or a mask compares with it."""
  x = scope.pick(lambda x: x.instruction.shape.is_symbolic)
  return scope.full_like(scope.random.choice((x.size, *x.dims)), x)


def iota(scope: Scope) -> Value:
  dims, element_type = pick_array(scope).dims, scope.any_type()
  axis = scope.random.randrange(len(dims))
  require(element_type is not et.PRED)
  require(not is_inexact(element_type) or scope.most(dims[axis]) <= exact_limit(element_type))
  result = scope.emit("iota", shape=Shape(element_type, dims), iota_dimension=axis)
  return Value(result, max(scope.most(dims[axis]), 1) if is_inexact(element_type) else 1)


def random_bits(scope: Scope) -> Value:
  algorithm = scope.random.choice(("rng_three_fry", "rng_philox", "rng_default"))
  state = scope.pick_as(et.U64, (2,))
  bits = Shape(scope.random.choice((et.U8, et.U16, et.U32, et.U32, et.U64)), scope.pick().dims)
  shape = Shape(et.TUPLE, elements=(Shape(et.U64, (2,)), bits))
  result = scope.emit("rng-bit-generator", state, shape=shape, algorithm=algorithm)
  scope.pool.append(Value(scope.element(result, 0)))
  return Value(scope.element(result, 1))


def reshape(scope: Scope) -> Value:
  """Regroups the prime factors of the dimensions, in order or not."""
  x = scope.pick()
  factors = [factor for dim in x.dims for factor in _factors(dim)]
  if scope.chance(0.3):
    scope.random.shuffle(factors)
  dims: list[int] = []
  for factor in factors:
    if dims and scope.chance(0.6):
      dims[-1] *= factor
    else:
      dims.append(factor)
  if scope.chance(0.3):
    dims.insert(scope.random.randint(0, len(dims)), 1)
  return scope.reshape(x, dims)


def _factors(number: int) -> list[int]:
  if sizes.is_symbolic(number):
    (product, weight), *others = number.terms
    atoms = [sizes.Size((((atom,), 1),)) for atom in product]
    return [number] if others or weight < 0 else [*atoms, *_factors(weight)]
  factors = []
  for prime in (2, 3, 5, 7, 11, 13):
    while number and number % prime == 0:
      factors.append(prime)
      number //= prime
  return factors if number == 1 else [*factors, number]


def bitcast(scope: Scope) -> Value:
  """A reshape between two random layouts."""
  require(not scope.settings.portable)
  x = pick_array(scope)
  dims = [x.dims[axis] for axis in scope.shuffled(x.rank)]
  stored = scope.emit("copy", x, shape=shapes.array(x.type, x.dims, scope.shuffled(x.rank)))
  viewed = scope.emit("bitcast", stored, shape=shapes.array(x.type, dims, scope.shuffled(x.rank)))
  return scope.like(scope.emit("copy", viewed, shape=viewed.shape.without_layout()), x)


def transpose(scope: Scope) -> Value:
  x = scope.pick(lambda x: x.rank > 1)
  return scope.select_from("transpose", x, dimensions=scope.shuffled(x.rank))


def reverse(scope: Scope) -> Value:
  x = pick_array(scope)
  return scope.select_from("reverse", x, dimensions=scope.some_axes(x.rank))


def broadcast(scope: Scope) -> Value:
  x = scope.pick()
  room = max(scope.settings.size // (scope.most(x.size) or 1), 2)
  added = scope.any_dims(scope.random.randint(1, 2), room)
  rank = x.rank + len(added)
  axes = scope.some_axes(rank, x.rank)
  if scope.chance(0.1):
    axes = tuple(scope.random.sample(axes, len(axes)))
  kept, others = dict(zip(axes, x.dims)), iter(added)
  return scope.broadcast(
    x, tuple(kept[a] if a in kept else next(others) for a in range(rank)), axes
  )


def slice_(scope: Scope) -> Value:
  x, dimensions = pick_array(scope), []
  for size in x.dims:
    start, limit = 0, size
    if sizes.is_symbolic(size) and scope.chance(0.6):
      start = scope.between(0, size)
      limit = scope.between(start, size) if scope.chance(0.6) else size
    elif not sizes.is_symbolic(size) and size and scope.chance(0.6):
      start = scope.random.randrange(min(size, scope.random.choice((1, 3, size))))
      limit -= scope.random.randrange(min(size - start, scope.random.choice((1, 3, size))))
    dimensions.append(SliceDimension(start, limit, scope.random.choice((1, 1, 1, 1, 2, 3))))
  return scope.select_from("slice", x, slice=tuple(dimensions))


def pad(scope: Scope) -> Value:
  x, padding = pick_array(scope), []
  for size in x.dims:
    low, high = (scope.random.choice((0, 1, 1, 2, 3, 9, -1, -2)) for _ in range(2))
    pads = scope.chance(0.6) and scope.most(size) + min(low, 0) + min(high, 0) >= 0
    if (symbols := scope.settings.symbols) and scope.chance(0.1):
      low, high = scope.random.sample((low, scope.random.choice(symbols.sizes)), 2)
    interior = scope.random.choice((0, 0, 0, 0, 1, 2))
    padding.append(PaddingDimension(low, high, interior) if pads else PaddingDimension())
  return scope.select_from("pad", x, scope.pick_as(x.type, ()), padding=tuple(padding))


def concatenate(scope: Scope) -> Value:
  x = pick_array(scope)
  axis, parts = scope.random.randrange(x.rank), [x]
  for _ in range(scope.random.choice((1, 1, 1, 2, 3, 9))):
    size = scope.random.choice((x.dims[axis], 1, scope.between(0, x.dims[axis])))
    parts.append(scope.pick_as(x.type, with_dim(x.dims, axis, size)))
  scope.random.shuffle(parts)
  return scope.select_from("concatenate", *parts, dimensions=(axis,))


def roll(scope: Scope) -> Value:
  x = pick_array(scope)
  axis = scope.random.randrange(x.rank)
  size = x.dims[axis]
  cut = scope.random.choice(
    (sizes.minimum(1, size), sizes.maximum(size - 1, 0), scope.between(0, size))
  )
  parts = []
  for start, limit in ((cut, size), (0, cut)):
    dimensions = [SliceDimension(0, dim) for dim in x.dims]
    dimensions[axis] = SliceDimension(start, limit)
    parts.append(scope.select_from("slice", x, slice=tuple(dimensions)))
  return scope.select_from("concatenate", *parts, dimensions=(axis,))


def _index_type(scope: Scope, dims: Dims) -> et.ElementType:
  """XLA works out an index's bound in the index's own type, where it can wrap around."""
  bits = max(dims, default=0).bit_length() if scope.settings.portable else 0
  return scope.random.choice([each for each in _INDEX_TYPES if each.bits > bits])


def _indices(scope: Scope, index_type: et.ElementType, dims: Dims, limit: int) -> Value:
  """Mostly from 0 to `limit`, and sometimes outside."""
  if scope.depth or scope.chance(0.3):
    x = scope.pick_as(index_type, dims)
    return x if scope.chance(0.5) else Value(scope.emit("and", x, scope.full_like(limit, x)))
  margin = scope.random.choice((0, 2))
  if sizes.is_symbolic(limit):
    limit = max(scope.random.choice(scope.settings.symbols.values(limit)), 0)
  data = scope.numpy_random().integers(-margin, limit + margin + 1, tuple(map(scope.most, dims)))
  return scope.source(np.asarray(data).astype(index_type.dtype), dims)


def _block(scope: Scope, dims: Dims) -> Dims:
  choose, least = scope.random.choice, [sizes.minimum(dim, 1) for dim in dims]
  return tuple(choose((d, d, low, scope.between(low, d))) for d, low in zip(dims, least))


def _starts(scope: Scope, dims: Dims, block: Dims) -> list[Value]:
  index_type = _index_type(scope, dims)
  return [_indices(scope, index_type, (), dim - size) for dim, size in zip(dims, block)]


def dynamic_slice(scope: Scope) -> Value:
  x = pick_array(scope)
  block = _block(scope, x.dims)
  starts = _starts(scope, x.dims, block)
  return scope.select_from("dynamic-slice", x, *starts, dynamic_slice_sizes=block)


def dynamic_update_slice(scope: Scope) -> Value:
  x = pick_array(scope)
  update = scope.pick_as(x.type, _block(scope, x.dims))
  return scope.select_from("dynamic-update-slice", x, update, *_starts(scope, x.dims, update.dims))


class _Indexing:
  """What gather and scatter share: windows into `x`, placed by an array of indices."""

  def __init__(self, scope: Scope, x: Value) -> None:
    require(x.size)
    axes = list(scope.shuffled(x.rank))
    self.batching = (axes.pop(),) if x.rank > 1 and scope.chance(0.25) else ()
    self.indexed = tuple(axes[: scope.random.choice((1, 1, scope.random.randint(1, len(axes))))])
    block = list(_block(scope, x.dims))
    self.collapsed = tuple(sorted(a for a in axes if scope.chance(0.7 * (a in self.indexed) + 0.1)))
    for axis in self.batching + self.collapsed:
      block[axis] = 1
    self.sizes = tuple(block)
    window = [size for a, size in enumerate(block) if a not in self.batching + self.collapsed]

    fixed = math.prod(window) * math.prod(x.dims[axis] for axis in self.batching)
    room = max(scope.settings.size // max(scope.most(fixed), 1) // len(self.indexed), 2)
    batch = list(scope.any_dims(scope.random.choice((0, 1, 1, 1, 2)), room))
    place = scope.random.randint(0, len(batch))
    batch[place:place] = [x.dims[axis] for axis in self.batching]
    self.count = scope.most(math.prod(batch))
    self.vector_axis = scope.random.choice((len(batch), scope.random.randint(0, len(batch))))
    self.indices_batching = (place + (place >= self.vector_axis),) * len(self.batching)
    dims = list(batch)
    if len(self.indexed) > 1 or self.vector_axis < len(batch) or scope.chance(0.6):
      dims.insert(self.vector_axis, len(self.indexed))
    limit = max((x.dims[axis] - block[axis] for axis in self.indexed), key=scope.most)
    self.indices = _indices(scope, _index_type(scope, x.dims), tuple(dims), limit)

    rank = len(batch) + len(window)
    trailing = tuple(range(len(batch), rank))
    self.window_axes = trailing if scope.chance(0.6) else scope.some_axes(rank, len(window))
    self.dims = tuple((window if a in self.window_axes else batch).pop(0) for a in range(rank))


def gather(scope: Scope) -> Value:
  x = pick_array(scope)
  indexing = _Indexing(scope, x)
  return scope.select_from(
    "gather",
    x,
    indexing.indices,
    offset_dims=indexing.window_axes,
    collapsed_slice_dims=indexing.collapsed,
    start_index_map=indexing.indexed,
    operand_batching_dims=indexing.batching,
    start_indices_batching_dims=indexing.indices_batching,
    index_vector_dim=indexing.vector_axis,
    slice_sizes=indexing.sizes,
  )


def scatter(scope: Scope) -> Value:
  """The order of updates is not defined, so it overwrites only where there is one window."""
  x = pick_array(scope)
  indexing = _Indexing(scope, x)
  require(indexing.count <= 2000 * scope.most(math.prod(x.dims[a] for a in indexing.indexed)))
  opcodes = ["or", "and"] if x.type is et.PRED else ["add", "add"]
  opcodes += ["maximum", "minimum"] * (not x.type.is_complex) + ["second"] * 4 * (
    indexing.count == 1
  )
  opcode = scope.random.choice(opcodes)
  terms = indexing.count + 1 if opcode == "add" else 1
  x = scope.with_room(x, terms)
  updates = scope.with_room(scope.pick_as(x.type, indexing.dims), terms)
  require(updates.type is x.type)
  result = scope.select_from(
    "scatter",
    x,
    indexing.indices,
    updates,
    update_window_dims=indexing.window_axes,
    inserted_window_dims=indexing.collapsed,
    scatter_dims_to_operand_dims=indexing.indexed,
    input_batching_dims=indexing.batching,
    scatter_indices_batching_dims=indexing.indices_batching,
    index_vector_dim=indexing.vector_axis,
    to_apply=scope.reducer(opcode, x.type),
  )
  return Value(result.instruction, result.bound * terms, result.finite)


def segments(scope: Scope) -> Value:
  """A scatter of rows that is long enough for threads to share."""
  x = pick_array(scope)
  require(x.rank > 0 and x.size and not scope.depth and not x.type.is_complex)
  row = math.prod(x.dims[1:])
  require(row <= 4)
  count = scope.random.randint(75_000, 80_000)
  places = scope.numpy_random().integers(-1, x.dims[0] + 1, (count, 1), np.int32)
  is_sorted = scope.chance(0.5)
  opcode = scope.random.choice(["or", "and"] if x.type is et.PRED else ["maximum", "minimum"])
  updates = scope.pick_as(x.type, (count, *x.dims[1:]))
  require(updates.type is x.type)
  return scope.select_from(
    "scatter",
    x,
    scope.source(np.sort(places, 0) if is_sorted else places),
    updates,
    update_window_dims=tuple(range(1, x.rank)),
    inserted_window_dims=(0,),
    scatter_dims_to_operand_dims=(0,),
    index_vector_dim=1,
    indices_are_sorted=is_sorted,
    to_apply=scope.reducer(opcode, x.type),
  )


STEPS = {
  fresh: 2,
  iota: 1,
  reshape: 4,
  transpose: 4,
  reverse: 2,
  broadcast: 3,
  slice_: 4,
  pad: 3,
  concatenate: 3,
  roll: 1,
  dynamic_slice: 2,
  dynamic_update_slice: 2,
  gather: 2,
  scatter: 2,
}
RARE_STEPS = {random_bits: 1, bitcast: 1, segments: 1}
