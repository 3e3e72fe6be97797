"""Steps with the ops that stand for small programs, none of which jaxlib's CPU runs."""

import numpy as np

from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes


def _integers(scope: Scope, suits=lambda x: x.rank) -> Value:
  """They wrap around to the same result in any order."""
  require(not scope.settings.portable)
  return scope.cast(scope.pick(suits), et.S32)


def _small_numbers(scope: Scope, limit: int, *dims: int) -> Value:
  return scope.source(scope.numpy_random().integers(0, limit + 1, dims, np.int32))


def scan(scope: Scope) -> Value:
  x = _integers(scope)
  axis = scope.random.randrange(x.rank)
  require(scope.most(x.dims[axis]) <= 300)
  dims, is_associative = x.dims[:axis] + x.dims[axis + 1 :], scope.chance(0.5)
  initial = scope.full(0, x.type, dims) if scope.chance(0.5) else scope.pick_as(x.type, dims)
  inner = scope.nested()
  parameters = [inner.parameter(shapes.array(x.type, dims)) for _ in range(2)]
  total = inner.emit("add" if is_associative else "subtract", *parameters)
  result = scope.emit(
    "scan",
    x,
    initial,
    shape=shapes.tuple_of([shapes.array(x.type, x.dims), shapes.array(x.type, dims)]),
    dimensions=(axis,),
    num_carries=1,
    is_reverse=scope.chance(0.5),
    is_associative=str(is_associative),
    to_apply=inner.finish("step", inner.emit("tuple", total, total)),
  )
  return Value(scope.element(result, scope.random.randrange(2)))


def ragged_dot(scope: Scope) -> Value:
  x, groups = _integers(scope, lambda x: x.rank == 2), scope.random.randint(0, 3)
  axis = scope.random.randrange(2)
  sizes = _small_numbers(scope, x.dims[axis] // 2 + 1, groups)
  attrs = {"lhs_contracting_dims": (1,), "rhs_contracting_dims": (0,), "lhs_ragged_dims": (axis,)}
  y = scope.pick_as(x.type, (x.dims[1], 3) if axis else (x.dims[1], groups, 3))
  return Value(scope.emit("ragged-dot", x, y, sizes, rhs_group_dims=() if axis else (1,), **attrs))


def scaled_dot(scope: Scope) -> Value:
  require(not scope.settings.portable)
  x = scope.pick(lambda x: x.rank == 2 and 0 < x.dims[1] <= 1000)
  x = scope.within(scope.finite(scope.cast(x, et.F32)), 5)
  rows, depth = x.dims
  blocks = scope.random.choice([count for count in (1, 2, 3, depth) if depth % count == 0])
  scales, y = _small_numbers(scope, 3, rows, blocks), _small_numbers(scope, 3, depth, 2)
  attrs = {"lhs_contracting_dims": (1,), "rhs_contracting_dims": (0,)}
  if scope.chance(0.5):
    result = scope.emit("scaled-dot", x, y, scales, scope.full(1, et.BF16), **attrs)
  else:
    config = attributes.BlockScaling(scale_idx=2, zero_idx=2), None
    result = scope.emit("dot-general", x, y, scales, block_scaling_config=config, **attrs)
  return Value(result, bound=72 * depth)


def ragged_exchange(scope: Scope) -> Value:
  """Among one device, it copies some rows."""
  x = _integers(scope)
  lists = [_small_numbers(scope, x.dims[0], 1) for _ in range(3)]
  output = scope.pick_as(x.type, x.dims)
  return Value(scope.emit("ragged-all-to-all", x, output, *lists, lists[1]))


RARE_STEPS = {scan: 1, ragged_dot: 1, scaled_dot: 1, ragged_exchange: 1}
