"""Gives a module with XLA's dynamic dimensions symbolic sizes in their place.

Those of the parameters become symbols, such as `arg0.1`, and every other shape is inferred again. A
size that comes from data is a symbol too at first, which `padding` then removes. Such a size enters
or leaves a computation as a scalar, beside an array that is padded to the bound.
"""

from collections.abc import Collection, Iterator, Sequence
import itertools
import math
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import size_inference
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo import tuples
from hlox.xla.hlo import verifier
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.dynamic import padding
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.size_inference import Place

_MAX_OPS = limits.MAX_INLINED_SIZE // 10
_WINDOWS = {"dynamic-slice": "dynamic_slice_sizes", "gather": "slice_sizes"}


def resolve(module: ir.Module) -> ir.Module:
  """Takes a module whose dynamic ops are unchecked, and gives a verified one."""
  unnamed: set[str] = set()

  def named(shape: Shape, name: str) -> Shape:
    if shape.is_tuple:
      return shapes.tuple_of(named(x, f"{name}.{n}") for n, x in enumerate(shape.elements))
    dims = list(shape.dims)
    for axis in (axis for axis, dim in enumerate(dims) if marks.is_mark(dim)):
      unnamed.add(f"{name}.{axis}")
      dims[axis] = sizes.symbol(f"{name}.{axis}", 0, sizes.highest(dims[axis]))
    return shape._replace(dims=tuple(dims))

  def build(inference: size_inference.Inference) -> ir.Computation:
    for requirement in module.requirements:
      inference.require(inference.size(requirement))
    source, e = symbolic.specialize_computation(module.entry, inference.learnt), Emitter(name)
    for number, old in enumerate(source.parameters):
      e.metadata = old.metadata
      e.parameter(inference.shape(named(old.shape, f"arg{number}")), old.name)
    resolver = _Resolver(inference, unnamed)
    root = resolver.inline(e, source, e.parameters)
    if places := _places_from_data(root.shape):
      root = e.tuple_of(_padded(e, root, source.root.shape, places))
    return resolver.finish(e, root)

  name = module.entry.name
  resolved = size_inference.infer(module.name, build, unnamed, _Inference)
  resolved.annotations = module.annotations
  verifier.verify(resolved)
  return resolved


class _Inference(size_inference.Inference):
  def require(self, size: int) -> None:
    if not padding.comes_from_data(size):  # As in XLA, nothing checks those.
      super().require(size)

  def equate(self, a: int, b: int) -> None:
    if not (padding.comes_from_data(a) or padding.comes_from_data(b)):
      super().equate(a, b)

  def common(self, dims: Sequence[int]) -> int:
    """An array whose size is a dynamic one's bound, such as a constant, is cut to that size."""
    dynamic = [dim for dim in dims if sizes.is_symbolic(dim)]
    dims = [x for x in dims if x in dynamic or not any(sizes.at_most(y, x) for y in dynamic)]
    return super().common([x for x in dims if not padding.comes_from_data(x)] or dims)


def _dimensions(shape: Shape) -> dict[Place, int]:
  return {(n, axis): dim for n, x in enumerate(shape.leaves()) for axis, dim in enumerate(x.dims)}


def _places_from_data(shape: Shape) -> list[Place]:
  return [place for place, dim in _dimensions(shape).items() if padding.comes_from_data(dim)]


def _differences(a: Shape, b: Shape) -> set[Place]:
  first, second = _dimensions(a), _dimensions(b)
  if first.keys() != second.keys():
    raise HloError(f"expected {a}, but found {b}")
  return {place for place in first if first[place] != second[place]}


def _resized(e: Emitter, x: Instruction, axis: int, size: int) -> Instruction:
  """What it gains is zeros."""
  dims = x.shape.dims
  if sizes.at_most(size, dims[axis]):
    return e.slice_axis(x, axis, 0, size)
  return e.pad(x, 0, [(0, (size - dim) * (other == axis)) for other, dim in enumerate(dims)])


def _padded(
  e: Emitter, x: Instruction, declared: Shape, places: Sequence[Place]
) -> list[Instruction]:
  """`x` with these dimensions at their bounds, and then their sizes."""
  leaves, dims, bounds = e.leaves(x), _dimensions(x.shape), _dimensions(declared)
  _differences(declared, x.shape)
  for leaf, axis in places:
    leaves[leaf] = _resized(e, leaves[leaf], axis, marks.bound_of(bounds[leaf, axis]))
  value = tuples.nest(x.shape, iter(leaves), e.tuple_of) if places else x
  return [value, *(e.constant(dims[place], et.S32) for place in places)]


class _Resolver:
  def __init__(self, inference: size_inference.Inference, unnamed: set[str]) -> None:
    self._inference, self._unnamed = inference, unnamed
    self._count, self._numbers = itertools.count(), itertools.count()
    self._definitions: dict[Instruction, sizes.Symbol] = {}

  def finish(self, e: Emitter, root: Instruction) -> ir.Computation:
    return padding.remove_sizes_from_data(e.finish(root), self._definitions)

  def inline(self, e: Emitter, source: ir.Computation, given: Sequence[Instruction]) -> Instruction:
    if len(given) != len(source.parameters):
      raise HloError(f"{source.name} takes {len(source.parameters)} values, not {len(given)}")
    new = dict(zip(source.parameters, given))
    for old in source.instructions:
      if next(self._count) > _MAX_OPS:
        raise HloError(f"with its calls inlined, the program has over {_MAX_OPS:,} ops")
      e.metadata = old.metadata
      try:
        if old not in new:
          new[old] = self._op(e, old, [new[x] for x in old.operands])
        _expect_declared(old.shape, new[old].shape)
      except (HloError, LookupError, ValueError) as error:
        why = error.message if isinstance(error, HloError) else f"{old.opcode}: is malformed"
        raise HloError(
          why if "(at " in why else f"{why} (at {old.name} in {source.name})"
        ) from None
    return new[source.root]

  def _op(self, e: Emitter, old: Instruction, xs: list[Instruction]) -> Instruction:
    opcode, attrs, shape = old.opcode, dict(old.attrs), old.shape
    target = attrs.get("custom_call_target")
    if opcode in ("call", "fusion"):
      return self.inline(e, old.callees()[0], xs)
    if opcode == "while":
      return self._while(e, old, *xs)
    if opcode == "conditional":
      return self._conditional(e, old, *xs)
    if opcode == "get-dimension-size":
      return e.constant(xs[0].shape.dims[attrs["dimensions"][0]], shape.type)
    if opcode == "set-dimension-size":
      (x, size), (axis,) = xs, attrs["dimensions"]
      return _resized(e, x, axis, self._size(e, size, shape.dims[axis]))
    if opcode == "dynamic-reshape" or target == "SliceToDynamic":
      pairs = zip(xs[1:], shape.dims, strict=True)
      dims = [self._size(e, size, dim) if marks.is_mark(dim) else dim for size, dim in pairs]
      return size_inference.cut(e, xs[0], dims) if target else _reshaped(e, xs[0], dims)
    if target == "PadToStatic":
      places = list(_dimensions(xs[0].shape))
      return e.tuple_of(_padded(e, xs[0], shape.elements[0], places))
    if opcode == "tuple":
      return e.tuple_of(xs)
    if opcode == "get-tuple-element" and xs[0].opcode == "tuple":
      return xs[0].operands[attrs["index"]]
    if opcode == "reshape":
      return e.reshape(xs[0], _reshape_dims(old, xs[0].shape.dims))
    if opcode in ("broadcast", "iota", "rng"):
      given = dict(zip(attrs["dimensions"], xs[0].shape.dims)) if opcode == "broadcast" else {}
      dims = [given[n] if n in given else self._new(dim) for n, dim in enumerate(shape.dims)]
      return e.op(opcode, *xs, shape=shape.with_dims(dims), **attrs)
    if opcode == "slice":
      attrs["slice"] = map(_within, attrs["slice"], xs[0].shape.dims, shape.dims)
    if name := _WINDOWS.get(opcode):
      attrs[name] = map(_window_size, attrs[name], old.operands[0].shape.dims, xs[0].shape.dims)
    if opcode in op_table.ELEMENTWISE or not op_table.lookup(opcode).shaped:
      return self._inference.op(e, opcode, *xs, like=shape, **attrs)
    if marks.has_mark(shape):
      raise HloError(f"{opcode}: nothing says what sizes its dynamic result has")
    return e.op(opcode, *xs, shape=shape, **attrs)

  def _new(self, dim: int) -> int:
    """A dimension that no operand gives. What it is used with will cut it, or tell its size."""
    if dim != marks.OPEN:
      return marks.bound_of(dim)
    self._unnamed.add(name := f"unknown_size.{next(self._numbers)}")
    return self._inference.size(sizes.symbol(name))

  def _size(self, e: Emitter, scalar: Instruction, declared: int) -> int:
    """It is clamped rather than required to fit, since a branch may guard it."""
    if scalar.shape.dims or not scalar.shape.type.is_integer:
      raise HloError(f"a size must be an integer scalar, but is {scalar.shape}")
    known = self._inference.values.of(scalar)
    if known is not None:
      size = sizes.maximum(known.item(), 0)
      return size if declared == marks.OPEN else sizes.minimum(size, marks.bound_of(declared))
    bound = sizes.highest(marks.bound_of(declared))
    symbol = padding.symbol_from_data(next(self._numbers), bound)
    self._definitions[e.clamp(0, e.convert(scalar, et.S32), bound)] = symbol
    return sizes.symbol(*symbol)

  def _unpadded(self, e: Emitter, packed: Instruction, places: Sequence[Place]) -> Instruction:
    """The reverse of `_padded`, for a tuple of what that gives."""
    x, *scalars = e.elements(packed)
    leaves = e.leaves(x)
    for (leaf, axis), scalar in zip(places, scalars, strict=True):
      size = self._size(e, scalar, leaves[leaf].shape.dims[axis])
      leaves[leaf] = _resized(e, leaves[leaf], axis, size)
    return tuples.nest(x.shape, iter(leaves), e.tuple_of)

  def _while(self, e: Emitter, old: Instruction, initial: Instruction) -> Instruction:
    """A size stays symbolic if the body keeps it. Otherwise it is carried along."""
    declared, dims = _dimensions(old.shape), _dimensions(initial.shape)
    varying = {p for p in dims if marks.is_mark(declared[p]) and not sizes.is_symbolic(dims[p])}
    varying = {p for p in varying if declared[p] != marks.OPEN} | {
      *_places_from_data(initial.shape)
    }
    while True:
      places = sorted(varying)
      state = e.tuple_of(_padded(e, initial, old.shape, places))
      test, step = Emitter("condition"), Emitter("body")
      goes_on, result = (
        self.inline(x, old.attrs[x.name], [self._unpadded(x, x.parameter(state.shape), places)])
        for x in (test, step)
      )
      if not (changed := self._changes(initial.shape, result.shape, old.shape) - varying):
        break
      varying |= changed
    following = step.tuple_of(_padded(step, result, old.shape, places))
    body = self.finish(step, self._inference.conform(step, following, state.shape))
    loop = e.op("while", state, condition=self.finish(test, goes_on), body=body)
    return self._unpadded(e, loop, places)

  def _changes(self, a: Shape, b: Shape, declared: Shape) -> set[Place]:
    """Where they differ, and a bound lets them."""
    bounds = _dimensions(declared)
    return {place for place in _differences(a, b) if bounds[place] != marks.OPEN}

  def _conditional(
    self, e: Emitter, old: Instruction, selector: Instruction, *arguments: Instruction
  ) -> Instruction:
    operands, branches, results = [], [], []
    for x, declared, source in zip(arguments, old.operands[1:], old.callees(), strict=True):
      places, inner = _places_from_data(x.shape), Emitter(source.name)
      operands.append(e.tuple_of(_padded(e, x, declared.shape, places)))
      given = self._unpadded(inner, inner.parameter(operands[-1].shape), places)
      branches.append(inner)
      results.append(self.inline(inner, source, [given]))
    varying = {p for x in results for p in self._changes(results[0].shape, x.shape, old.shape)}
    places = sorted(varying.union(*(_places_from_data(x.shape) for x in results)))
    roots = [b.tuple_of(_padded(b, x, old.shape, places)) for b, x in zip(branches, results)]
    callees = [
      self.finish(inner, self._inference.conform(inner, root, roots[0].shape))
      for inner, root in zip(branches, roots)
    ]
    chosen = e.op("conditional", selector, *operands, branch_computations=callees)
    return self._unpadded(e, chosen, places)


def _expect_declared(declared: Shape, found: Shape) -> None:
  def outline(shape: Shape) -> Any:
    return shape.type, shape.rank, list(map(outline, shape.elements))

  is_static = not (declared.is_symbolic or found.is_symbolic)
  if outline(declared) != outline(found) or (is_static and _differences(declared, found)):
    raise HloError(f"the result is declared as {declared}, but would be {found}")


def _within(bounds: Sequence[int], size: int, declared: int) -> Sequence[int]:
  """A slice that gives a dynamic dimension ends where the array does."""
  start, limit, stride = bounds
  if not marks.is_mark(declared):
    return bounds
  return sizes.minimum(start, size), sizes.minimum(limit, size), stride


def _window_size(size: int, declared: int, actual: int) -> int:
  """A window as large as a dynamic dimension's bound is the whole of it."""
  return actual if marks.is_mark(declared) and size == sizes.highest(declared) != 1 else size


def _reshaped(e: Emitter, x: Instruction, dims: Sequence[int]) -> Instruction:
  """Elements beyond the result's are dropped, since an operand may be static."""
  if (count := math.prod(dims)) != x.shape.size:
    x = _resized(e, e.reshape(x, [x.shape.size]), 0, count)
  return e.reshape(x, dims)


def _groups(before: Sequence[int], after: Sequence[int]) -> Iterator[tuple[range, range]]:
  """The shortest runs of dimensions that have as many elements on both sides."""
  start = other = 0
  for end in range(1, len(before)):
    for cut in range(other + 1, len(after)):
      if math.prod(before[start:end]) == math.prod(after[other:cut]):
        yield range(start, end), range(other, cut)
        start, other = end, cut
        break
  yield range(start, len(before)), range(other, len(after))


def _reshape_dims(old: Instruction, actual: Sequence[int]) -> list[int]:
  """A dynamic dimension takes what the others of its group leave."""
  before, after = old.operands[0].shape.dims, old.shape.dims
  groups: Collection[tuple[range, range]] = [(range(len(before)), range(len(after)))]
  if sum(map(marks.is_mark, after)) > 1:
    bounds = (
      [x if x == marks.OPEN else marks.bound_of(x) for x in dims] for dims in (before, after)
    )
    groups = list(_groups(*bounds))
  dims = list(after)
  for sources, axes in groups:
    match [axis for axis in axes if marks.is_mark(after[axis])]:
      case [axis]:
        others = math.prod(after[other] for other in axes if other != axis)
        dims[axis] = math.prod(actual[source] for source in sources) // (others or 1)
      case [_, *_]:
        raise HloError("reshape: several dynamic dimensions share one size; use dynamic-reshape")
  return dims
