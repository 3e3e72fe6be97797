"""Steps that write what frameworks do: compilers look for these, and chance seldom makes them."""

from collections.abc import Callable

from hlox.tests.fuzz import dense_steps
from hlox.tests.fuzz import elementwise_steps
from hlox.tests.fuzz import movement_steps
from hlox.tests.fuzz import reduction_steps
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import SliceDimension
from hlox.xla.hlo.shape import Shape


def bias(scope: Scope) -> Value:
  x = scope.with_room(scope.pick(lambda x: x.rank and x.type is not et.PRED), 2)
  axis = scope.random.choice((x.rank - 1, scope.random.randrange(x.rank)))
  vector = scope.with_room(scope.pick_as(x.type, (x.dims[axis],)), 2)
  total = scope.emit("add", x, scope.broadcast(vector, x.dims, (axis,)))
  return Value(total, x.bound + vector.bound, x.finite and vector.finite)


def layer(scope: Scope) -> Value:
  """A product along the last axis, with a matrix or with one for each leading index."""
  x = scope.pick(lambda x: x.rank > 1 and x.size and x.type.is_float)
  depth, batch = x.dims[-1], tuple(range(scope.random.randint(0, x.rank - 2)))
  width = scope.random.choice((depth, scope.random.randint(1, max(2 * scope.most(depth), 1))))
  require(scope.most(x.size * width) <= dense_steps.MOST_PRODUCTS)
  x, transposed = scope.with_room(x, depth, 2), scope.chance(0.3)
  dims = (*x.dims[: len(batch)], *((width, depth) if transposed else (depth, width)))
  weights = scope.with_room(scope.pick_as(x.type, dims), depth, 2)
  product = scope.emit(
    "dot",
    x,
    weights,
    lhs_batch_dims=batch,
    lhs_contracting_dims=(x.rank - 1,),
    rhs_batch_dims=batch,
    rhs_contracting_dims=(len(batch) + transposed,),
  )
  return Value(
    product, x.bound * weights.bound * max(scope.most(depth), 1), x.finite and weights.finite
  )


def argsort(scope: Scope) -> Value:
  """With JAX's comparator or a plain one, and perhaps only the first few of each row."""
  x = scope.pick(lambda x: x.rank and x.size and x.type.bits > 8 and not x.type.is_complex)
  index_type, last, inner = scope.random.choice((et.S32, et.S64)), x.rank - 1, scope.nested()
  a, b, _, _ = (
    Value(inner.parameter(Shape(t)), finite=False) for t in (x.type, x.type, index_type, index_type)
  )
  if scope.chance(0.5):
    a, b = inner.canonical(a), inner.canonical(b)
  else:
    x = scope.canonical(x)
  test = inner.compare(
    a, b, scope.random.choice(("LT", "GT")), "TOTALORDER" if x.type.is_float else None
  )
  comparator = inner.finish("compare", test.instruction)
  indices = scope.emit("iota", shape=Shape(index_type, x.dims), iota_dimension=last)
  both = scope.emit("sort", x, indices, dimensions=(last,), is_stable=True, to_apply=comparator)
  results = [scope.like(scope.element(both, 0), x), Value(scope.element(both, 1))]
  if scope.chance(0.6):
    dims = (*x.dims[:last], sizes.minimum(scope.random.randint(1, 9), x.dims[last]))
    start = tuple(SliceDimension(0, dim) for dim in dims)
    results = [scope.select_from("slice", result, slice=start) for result in results]
  scope.pool.append(results[0])
  return results[1]


def guarded_update(scope: Scope) -> Value:
  """An array or an update of it, as a scalar says."""
  updated = movement_steps.dynamic_update_slice(scope)
  choices = [updated, scope.like(updated.instruction.operands[0], updated)]
  scope.random.shuffle(choices)
  which = scope.broadcast(scope.pick_as(et.PRED, ()), updated.dims, ())
  return scope.select_from("select", which, *choices)


_VIEWS = (
  *(movement_steps.reshape, movement_steps.transpose, movement_steps.reverse, movement_steps.pad),
  *(movement_steps.slice_, movement_steps.broadcast, movement_steps.concatenate),
)
_PRODUCTS = (dense_steps.dot, dense_steps.convolution, layer)
_POINTWISE = (bias, elementwise_steps.extremum, elementwise_steps.arithmetic)
_REDUCTIONS = (reduction_steps.reduce, reduction_steps.normalise, reduction_steps.reduce_window)
_INDEXING = (
  *(movement_steps.dynamic_slice, movement_steps.dynamic_update_slice),
  *(movement_steps.gather, movement_steps.scatter),
)

# Each link of a chain is one of some steps.
_CHAINS: tuple[tuple[tuple[Callable[[Scope], Value], ...], ...], ...] = (
  (_VIEWS, _VIEWS),
  (_VIEWS, _VIEWS, _VIEWS, _VIEWS, _VIEWS),
  (_VIEWS, _POINTWISE, _VIEWS, _REDUCTIONS),
  (_VIEWS, _INDEXING, _VIEWS),
  (_INDEXING, _INDEXING),
  (_VIEWS, _PRODUCTS, (movement_steps.transpose,)),
  (_PRODUCTS, _POINTWISE, _POINTWISE),
  (_PRODUCTS, _POINTWISE, _REDUCTIONS),
  ((layer,), (bias,), (reduction_steps.normalise,), (layer,)),
  ((elementwise_steps.conversion,),) * 3,
)


def chain(scope: Scope) -> Value:
  """Some steps, each on the result of the last, which nothing else may use."""
  first, *rest = scope.random.choice(_CHAINS)
  value = scope.random.choice(first)(scope)
  for link in rest:
    scope.next_pick = value
    value = scope.random.choice(link)(scope)
  return value


STEPS = {chain: 10, layer: 1, bias: 1, argsort: 1, guarded_update: 1}
