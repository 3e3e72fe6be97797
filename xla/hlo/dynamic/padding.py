"""Removes the symbolic sizes that come from data, which no run can know when it starts.

An array with such a size is stored at its largest, and the size is a scalar. What lies beyond it is
arbitrary, so each op that would mix that with real elements skips it, or masks it first.
"""

from collections.abc import Iterable, Mapping, Sequence
import functools
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape

_PREFIX = "size_from_data."
# Each real element of these ops' results comes from real elements.
_UNAFFECTED = op_table.ELEMENTWISE | {
  *("tuple", "get-tuple-element", "copy", "opt-barrier", "domain", "add-dependency", "map"),
  *("transpose", "broadcast", "iota", "rng"),
}
_LAST_AXES = {"topk": 1, "fft": 3, "cholesky": 2, "triangular-solve": 2}  # The others are a batch.


def symbol_from_data(number: int, bound: int) -> sizes.Symbol:
  return sizes.Symbol(f"{_PREFIX}{number}", 0, bound)


def comes_from_data(value: object) -> bool:
  """Of a size, or of any in a shape or an attribute."""
  found = (symbol for size in symbolic.sizes_in(value) for symbol in sizes.symbols_in(size))
  return any(symbol.text.startswith(_PREFIX) for symbol in found)


def remove_sizes_from_data(
  computation: ir.Computation, definitions: Mapping[Instruction, sizes.Symbol]
) -> ir.Computation:
  """`definitions` has the s32 that each symbol is. The parameters and the root may use none."""
  e, new = Emitter(computation.name), {}
  padder = _Padder(e)
  for op in computation.instructions:
    operands, e.metadata = [new[x] for x in op.operands], op.metadata
    if comes_from_data((op.shape, *(x.shape for x in op.operands), *op.attrs.values())):
      new[op] = padder.fit(padder.op(op, operands), op.shape)
    else:
      new[op] = e.append(op.clone(operands))
    if op in definitions:
      padder.scalars[definitions[op]] = new[op]
  e.parameters = [new[parameter] for parameter in computation.parameters]
  return e.finish(new[computation.root])


def _stored(dims: Iterable[int]) -> list[int]:
  return [sizes.highest(dim) if comes_from_data(dim) else dim for dim in dims]


def _padded_axes(shape: Shape, among: Iterable[int] | None = None) -> list[int]:
  return [
    a for a in (range(shape.rank) if among is None else among) if comes_from_data(shape.dims[a])
  ]


def _refuse_if(fault: object, op: Instruction, where: str) -> None:
  if fault:
    raise HloError(f"{op.opcode}: a size that comes from data is not supported {where}")


class _Padder:
  """Its rules take an op as it is with real sizes, and its operands as they are stored."""

  def __init__(self, e: Emitter) -> None:
    self._e = e
    self.scalars: dict[sizes.Symbol, Instruction] = {}

  def op(self, op: Instruction, xs: list[Instruction]) -> Instruction:
    if rule := getattr(self, f"_op_{op.opcode.replace('-', '_')}", None):
      result: Instruction = rule(op, *xs)
      return result
    if count := _LAST_AXES.get(op.opcode):
      count = len(op.attrs["fft_length"]) if op.opcode == "fft" else count
      _refuse_if(comes_from_data(tuple(x.shape.dims[-count:] for x in op.operands)), op, "there")
    else:
      _refuse_if(op.opcode not in _UNAFFECTED, op, "in this op")
    return self._again(op, xs)

  def fit(self, x: Instruction, shape: Shape) -> Instruction:
    """Pads or cuts `x` to how that shape is stored."""
    if shape.is_tuple:
      return self._e.tuple_of(map(self.fit, self._e.elements(x), shape.elements))
    return self._e.pad(x, 0, [(0, a - b) for a, b in zip(_stored(shape.dims), x.shape.dims)])

  def _again(self, op: Instruction, xs: Sequence[Instruction]) -> Instruction:
    is_declared = op_table.OPS[op.opcode].shaped or op.opcode == "dot"
    shape = op.shape.with_dims(_stored(op.shape.dims)) if is_declared else None
    return self._e.op(op.opcode, *xs, shape=shape, **op.attrs)

  def _value(self, size: int) -> Instruction:
    e = self._e
    if not (sizes.is_symbolic(size) and comes_from_data(size)):
      return e.constant(size, et.S32)
    terms = (
      functools.reduce(e.multiply, map(self._atom, product), e.constant(weight, et.S32))
      for product, weight in size.terms
    )
    return functools.reduce(e.add, terms)

  def _atom(self, atom: sizes.Atom) -> Instruction:
    e = self._e
    if isinstance(atom, sizes.Symbol):
      return self.scalars.get(atom) or e.constant(sizes.symbol(*atom), et.S32)
    if isinstance(atom, sizes.Positive):
      return e.maximum(self._value(atom.value), 0)
    a, b = self._value(atom.dividend), e.maximum(self._value(atom.divisor), 1)
    return e.divide(e.select(e.lt(a, 0), e.add(e.subtract(a, b), 1), a), b)

  def _is_real(self, shape: Shape, axes: Iterable[int]) -> Instruction:
    e, dims = self._e, _stored(shape.dims)
    tests = (e.lt(e.iota(et.S32, dims, a), self._value(shape.dims[a])) for a in axes)
    return functools.reduce(e.and_, tests, e.full(Shape(et.PRED, tuple(dims)), True))

  def _masked(
    self, x: Instruction, shape: Shape, axes: Iterable[int], value: Operand
  ) -> Instruction:
    padded = _padded_axes(shape, axes)
    return self._e.select(self._is_real(shape, padded), x, value) if padded else x

  def _take(self, x: Instruction, axis: int, indices: Instruction) -> Instruction:
    dims = x.shape.dims
    if not dims[axis]:
      return self._e.full(
        x.shape.with_dims((*dims[:axis], indices.shape.size, *dims[axis + 1 :])), 0
      )
    return self._e.apply(Gather.of_slices(dims, axis), x, indices)

  def _positions(self, size: int) -> Instruction:
    return self._e.iota(et.S32, _stored([size]))

  def _op_size(self, op: Instruction) -> Instruction:
    return self._e.convert(self._value(op.attrs["value"]), op.shape.type)

  def _op_slice(self, op: Instruction, x: Instruction) -> Instruction:
    e = self._e
    for axis, (start, _, stride) in enumerate(op.attrs["slice"]):
      if (start, stride) != (0, 1):
        steps = e.multiply(self._positions(op.shape.dims[axis]), stride)
        x = self._take(x, axis, e.add(steps, self._value(start)))
    return x

  def _op_reverse(self, op: Instruction, x: Instruction) -> Instruction:
    for axis in op.attrs["dimensions"]:
      size = op.shape.dims[axis]
      x = self._take(x, axis, self._e.subtract(self._value(size - 1), self._positions(size)))
    return x

  def _op_pad(self, op: Instruction, x: Instruction, value: Instruction) -> Instruction:
    e = self._e
    for axis, (low, high, interior) in enumerate(op.attrs["padding"]):
      if low or high or interior:
        offsets = e.subtract(self._positions(op.shape.dims[axis]), self._value(low))
        sources, size = e.divide(offsets, interior + 1), op.operands[0].shape.dims[axis]
        inside = e.and_(e.ge(offsets, 0), e.lt(sources, self._value(size)))
        inside = e.and_(inside, e.eq(e.remainder(offsets, interior + 1), 0))
        x = self._take(x, axis, sources)
        x = e.select(e.broadcast(inside, x.shape.dims, [axis]), x, value)
    return x

  def _op_concatenate(self, op: Instruction, *xs: Instruction) -> Instruction:
    """Each part is written over the padding of the one before."""
    (axis,), offset = op.attrs["dimensions"], 0
    result = self._e.concatenate(xs, axis)
    if not any(_padded_axes(x.shape, [axis]) for x in op.operands):
      return result
    for x, real in zip(xs, op.operands):
      starts = [self._value(offset * (other == axis)) for other in range(x.shape.rank)]
      result = self._e.dynamic_update_slice(result, x, starts)
      offset += real.shape.dims[axis]
    return result

  def _op_reshape(self, op: Instruction, x: Instruction) -> Instruction:
    """Finds each element's number among the real ones, and from that where it is stored."""
    e, before, dims = self._e, op.operands[0].shape.dims, _stored(op.shape.dims)
    flat, count = e.reshape(x, [x.shape.size]), math.prod(dims)
    if not comes_from_data((before[1:], op.shape.dims[1:])):
      return e.reshape(self.fit(flat, flat.shape.with_dims([count])), dims)
    number = place = e.full(Shape(et.S32, tuple(dims)), 0)
    for axis, stride in enumerate(shapes.strides(op.shape.dims)):
      number = e.add(number, e.multiply(e.iota(et.S32, dims, axis), self._value(stride)))
    for size, stride in zip(before[::-1], shapes.strides(x.shape.dims)[::-1]):
      extent = e.maximum(self._value(size), 1)
      place = e.add(place, e.multiply(e.remainder(number, extent), self._value(stride)))
      number = e.divide(number, extent)
    return e.reshape(self._take(flat, 0, e.reshape(place, [count])), dims)

  def _op_dot(self, op: Instruction, *xs: Instruction) -> Instruction:
    dot = Dot.of(op)
    sides = enumerate(zip(xs, op.operands))
    return self._again(op, [self._masked(x, y.shape, dot.contracting(n), 0) for n, (x, y) in sides])

  def _op_convolution(self, op: Instruction, x: Instruction, kernel: Instruction) -> Instruction:
    lhs, rhs = (each.shape for each in op.operands)
    is_grouped = op.attrs["batch_group_count"] != 1 or _padded_axes(
      lhs, [op.attrs["dim_labels"].input_feature]
    )
    _refuse_if(is_grouped or _padded_axes(rhs), op, "in a kernel, in features or in groups")
    result = self._e.op(op.opcode, self._masked(x, lhs, range(lhs.rank), 0), kernel, **op.attrs)
    result.shape = result.shape.with_type(op.shape.type)
    return result

  def _op_reduce(self, op: Instruction, *xs: Instruction) -> Instruction:
    """A flag goes with each value, so the initial value need not be an identity."""
    e, count, shape = self._e, len(xs) // 2, op.operands[0].shape
    _refuse_if(comes_from_data(op.attrs.get("window")), op, "in a window")
    if not (axes := _padded_axes(shape, op.attrs.get("dimensions"))):
      return self._again(op, xs)
    inner = Emitter("skip_padding")
    kinds = [Shape(kind) for kind in (*(x.shape.type for x in xs[:count]), et.PRED)]
    (*a, has_a), (*b, has_b) = ([inner.parameter(kind) for kind in kinds] for _ in "ab")
    both = inner.leaves(inner.op("call", *a, *b, to_apply=op.attrs["to_apply"]))
    kept = [inner.select(has_b, inner.select(has_a, z, y), x) for x, y, z in zip(a, b, both)]
    reducer = inner.finish(inner.tuple_of([*kept, inner.or_(has_a, has_b)]))
    operands = (*xs[:count], self._is_real(shape, axes), *xs[count:], e.constant(True))
    *results, _ = e.elements(e.op(op.opcode, *operands, **op.attrs | {"to_apply": reducer}))
    return e.tuple_of(results) if op.shape.is_tuple else results[0]

  _op_reduce_window = _op_reduce

  def _op_sort(self, op: Instruction, *xs: Instruction) -> Instruction:
    """Padding comes after all else."""
    e, shape, comparator = self._e, op.operands[0].shape, op.attrs["to_apply"]
    if not (axes := _padded_axes(shape, op.attrs["dimensions"])):
      return self._again(op, xs)
    inner = Emitter("padding_last")
    values = [inner.parameter(x.shape) for x in comparator.parameters]
    has_a, has_b = (inner.parameter(Shape(et.PRED)) for _ in "ab")
    is_before = inner.or_(inner.not_(has_b), inner.op("call", *values, to_apply=comparator))
    attrs = op.attrs | {"to_apply": inner.finish(inner.and_(has_a, is_before))}
    *results, _ = e.elements(e.op("sort", *xs, self._is_real(shape, axes), **attrs))
    return e.tuple_of(results) if op.shape.is_tuple else results[0]

  def _clamped(self, start: Instruction, last: int) -> Instruction:
    e = self._e
    if start.shape.type is et.U64:
      start = e.minimum(start, sizes.MAX_SYMBOL)
    return e.clamp(0, e.convert(start, et.S64), e.convert(self._value(last), et.S64))

  def _op_dynamic_slice(self, op: Instruction, x: Instruction, *starts: Instruction) -> Instruction:
    for axis, (dim, size) in enumerate(zip(op.operands[0].shape.dims, op.shape.dims)):
      if dim != size:
        steps = self._e.convert(self._positions(size), et.S64)
        x = self._take(x, axis, self._e.add(steps, self._clamped(starts[axis], dim - size)))
    return x

  def _op_dynamic_update_slice(
    self, op: Instruction, x: Instruction, update: Instruction, *starts: Instruction
  ) -> Instruction:
    e, shape = self._e, op.operands[1].shape
    axes, padded = range(shape.rank), _padded_axes(shape) + _padded_axes(op.shape)
    places = [self._clamped(starts[a], op.shape.dims[a] - shape.dims[a]) for a in axes]
    x = e.pad(x, 0, [(0, update.shape.dims[a] if a in padded else 0) for a in axes])
    update = self._masked(update, shape, axes, e.dynamic_slice(x, places, update.shape.dims))
    return e.dynamic_update_slice(x, update, places)

  def _last_starts(
    self, indices: Instruction, vector_axis: int, lasts: Sequence[int]
  ) -> Instruction:
    """For each index, the last place at which its window fits."""
    e = self._e
    vector = e.concatenate([e.reshape(self._value(last), [1]) for last in lasts], 0)
    if vector_axis == indices.shape.rank:
      return e.broadcast(e.convert(e.reshape(vector, ()), et.S64), indices.shape.dims)
    return e.broadcast(e.convert(vector, et.S64), indices.shape.dims, [vector_axis])

  def _op_gather(self, op: Instruction, x: Instruction, indices: Instruction) -> Instruction:
    gather, dims = Gather.of(op), op.operands[0].shape.dims
    window = gather.slice_sizes
    if _padded_axes(op.operands[0].shape, gather.start_index_map):
      lasts = [dims[axis] - window[axis] for axis in gather.start_index_map]
      highest = self._last_starts(indices, gather.index_vector_dim, lasts)
      indices = self._e.minimum(self._clamped(indices, sizes.MAX_SYMBOL), highest)
    return self._e.op("gather", x, indices, **op.attrs | {"slice_sizes": _stored(window)})

  def _op_scatter(self, op: Instruction, *xs: Instruction) -> Instruction:
    """An index that is padding, or whose window reaches padding, is put out of range."""
    e, scatter, count = self._e, Scatter.of(op), len(xs) // 2
    shape, listed, updates = (op.operands[n].shape for n in (0, count, -1))
    window, axes = (
      scatter.window_sizes(shape.rank, updates.dims),
      scatter.scatter_dims_to_operand_dims,
    )
    is_partial = any(window[a] != shape.dims[a] for a in _padded_axes(shape.with_dims(window)))
    _refuse_if(is_partial or not axes, op, "in a window that is part of a dimension")
    indices = e.convert(xs[count], et.S64)
    lasts = [shape.dims[axis] - window[axis] for axis in axes]
    fits = e.le(indices, self._last_starts(indices, scatter.index_vector_dim, lasts))
    indices = e.select(e.and_(fits, self._is_real(listed, _padded_axes(listed))), indices, -1)
    attrs = op.attrs | {"indices_are_sorted": False, "unique_indices": False}
    return e.op("scatter", *xs[:count], indices, *xs[count + 1 :], **attrs)
