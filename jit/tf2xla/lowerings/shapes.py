"""Ops that ask about shapes, change them, or make arrays of a given shape."""

from collections.abc import Sequence
import math
from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla import shape_inference
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction as Array

_INT32 = DataType.INT32


def _scalar(*_: Any) -> list[StaticShape]:
  return [StaticShape(())]


def _vectors(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> list[StaticShape]:
  return [StaticShape((-1 if s.dims is None else len(s.dims),)) for s in shapes]


def shape_in(position: int) -> Any:
  """The shape function of an op whose result has the dimensions that one input lists."""

  def infer(node: NodeDef, shapes: Sequence[StaticShape], known: Any) -> list[StaticShape]:
    if known[position] is None:
      length = shapes[position].dims
      return [StaticShape((-1,) * length[0]) if length and length[0] >= 0 else UNKNOWN_SHAPE]
    dims = tuple(common.ints(known[position]))
    (found,) = shape_inference.infer(node, shapes, known)
    return [found if -1 in dims and found.dims is not None else StaticShape(dims)]

  return infer


def told_by(position: int) -> dict[str, Any]:
  """The keywords of `op` for an op whose result has the dimensions that one input lists."""
  return {"shape_function": shape_in(position), "takes_sizes": True}


@op("Shape", "shape input:T -> output:out_type", shape_function=_vectors, out_type=_INT32)
def shape(c: Context, x: Array) -> Array:
  return c.constant(x.shape.dims, c.type_attr("out_type"))


@op("ShapeN", "shape input:N*T -> output:N*out_type", shape_function=_vectors, out_type=_INT32)
def shape_n(c: Context, inputs: list[Array]) -> list[Array]:
  return [shape(c, x) for x in inputs]


@op("Size", "shape input:T -> output:out_type", shape_function=_scalar, out_type=_INT32)
def size(c: Context, x: Array) -> Array:
  return c.constant(x.shape.size, c.type_attr("out_type"))


@op("Rank", "shape input:T -> output:int32", shape_function=_scalar)
def rank(c: Context, x: Array) -> Array:
  return c.constant(x.shape.rank, et.S32)


@op("Reshape", "tensor:T, const shape:Tshape -> output:T", **told_by(1))
def reshape(c: Context, x: Array, shape: Any) -> Array:
  dims = common.ints(shape)
  if dims.count(-1) == 1:
    # Beside a zero, the missing size is what it would be if every zero were a one.
    given = [d for d in dims if d != -1]
    count = math.prod(d or 1 for d in x.shape.dims) if 0 in given else x.shape.size
    dims[dims.index(-1)] = count // math.prod(d or 1 for d in given)
  if any(size < 0 for size in dims) or not sizes.may_equal(math.prod(dims), x.shape.size):
    common.require(False, f"{x.shape} can't be reshaped to {common.ints(shape)}")
  if math.prod(dims) != x.shape.size:
    x = c.with_dims(c.reshape(x, [x.shape.size]), [math.prod(dims)])
  return c.reshape(x, dims)


@op("Squeeze", "input:T -> output:T", squeeze_dims=())
def squeeze(c: Context, x: Array) -> Array:
  dims = x.shape.dims
  axes = [common.axis_of(axis, len(dims)) for axis in c.attrs["squeeze_dims"]]
  for axis in axes:
    common.require(
      sizes.may_equal(dims[axis], 1), f"the axis {axis} of {x.shape} doesn't have size 1"
    )
  x = c.with_dims(x, [1 if axis in axes else size for axis, size in enumerate(dims)])
  axes = axes or [axis for axis, size in enumerate(dims) if common.is_one(size)]
  return c.reshape(x, [size for axis, size in enumerate(dims) if axis not in axes])


@op("ExpandDims", "input:T, const dim:Tdim -> output:T")
def expand_dims(c: Context, x: Array, dim: Any) -> Array:
  axis = common.axis_of(dim, x.shape.rank + 1)
  return c.reshape(x, (*x.shape.dims[:axis], 1, *x.shape.dims[axis:]))


@op("Transpose ConjugateTranspose", "x:T, const perm:Tperm -> y:T")
def transpose(c: Context, x: Array, permutation: Any) -> Array:
  x = c.transpose(x, [common.axis_of(axis, x.shape.rank) for axis in common.ints(permutation)])
  return x if c.node.op == "Transpose" else c.conjugate(x)


@op("BroadcastTo", "input:T, const shape:Tidx -> output:T", **told_by(1))
def broadcast_to(c: Context, x: Array, dims: Any) -> Array:
  return common.broadcast_to(c, x, common.dims_of(dims))


@op("Tile", "input:T, const multiples:Tmultiples -> output:T", takes_sizes=True)
def tile(c: Context, x: Array, multiples: Any) -> Array:
  pairs = list(zip(common.dims_of(multiples), x.shape.dims, strict=True))
  repeated = c.broadcast(x, [d for pair in pairs for d in pair], range(1, 2 * len(pairs), 2))
  return c.reshape(repeated, map(math.prod, pairs))


@op("Fill", "const dims:index_type, value:T -> output:T", **told_by(0))
def fill(c: Context, dims: Any, value: Array) -> Array:
  return c.broadcast(c.reshape(value, ()), common.dims_of(dims))


@op("ZerosLike OnesLike", "shape x:T -> y:T")
def fill_like(c: Context, x: Array) -> Array:
  return c.like(x, int(c.node.op == "OnesLike"))


def _range_shape(node: NodeDef, shapes: Any, known: Any) -> list[StaticShape]:
  return [StaticShape(shape_inference.infer(node, shapes, known)[0].dims or (-1,))]


@op(
  "Range",
  "const start:Tidx, const limit:Tidx, const delta:Tidx -> output:Tidx",
  shape_function=_range_shape,
  takes_sizes=True,
)
def range_(c: Context, start: Any, limit: Any, delta: Any) -> Array:
  first, last, step = start.item(), limit.item(), delta.item()
  common.require(
    (step > 0 and first <= last) or (step < 0 and first >= last),
    f"steps of {delta} don't lead from {start} to {limit}",
  )
  element_type = c.type_attr("Tidx")
  given = first, last, step
  if element_type.is_integer or (sizes.any_symbolic(given) and all(map(_is_whole, given))):
    first, last, step = (x if sizes.is_symbolic(x) else int(x) for x in given)
    count = (abs(last - first) + abs(step) - 1) // abs(step)
  elif sizes.any_symbolic(given):
    raise MustBeKnownError(list(filter(sizes.is_symbolic, given)))
  else:
    count = math.ceil(abs((limit - start) / delta))
  return c.add(c.multiply(c.iota(element_type, [count]), step), first)


def _is_whole(number: float) -> bool:
  return sizes.is_symbolic(number) or float(number).is_integer()


@op(
  "OneHot",
  "indices:TI, const depth:int32, on_value:T, off_value:T -> output:T",
  takes_sizes=True,
  axis=-1,
)
def one_hot(c: Context, indices: Array, depth: Any, on: Array, off: Array) -> Array:
  common.require(c.attrs["axis"] >= -1, "the axis must be -1, or not negative")
  axis = common.axis_of(c.attrs["axis"], indices.shape.rank + 1)
  dims = (*indices.shape.dims[:axis], *common.dims_of(depth), *indices.shape.dims[axis:])
  if indices.shape.type.bits < 32:
    indices = c.convert(indices, et.S32)
  positions = c.iota(indices.shape.type, dims, axis)
  return c.select(c.eq(positions, common.spread(c, indices, positions, [axis])), on, off)


@op("BroadcastArgs", "const s0:T, const s1:T -> r0:T", takes_sizes=True)
def broadcast_args(c: Context, first: Any, second: Any) -> Array:
  dims = common.common_dims(tuple(common.ints(first)), tuple(common.ints(second)))
  return c.constant(dims, c.type_attr("T"))


@op("BroadcastGradientArgs", "const s0:T, const s1:T -> r0:T, r1:T", takes_sizes=True)
def broadcast_gradient_args(c: Context, first: Any, second: Any) -> list[Array]:
  """The axes over which each operand's gradient is summed."""
  shapes = tuple(common.ints(first)), tuple(common.ints(second))
  count = len(common.common_dims(*shapes))
  padded = [(1,) * (count - len(dims)) + dims for dims in shapes]
  differ = shapes[0] != shapes[1]
  axes = [[i for i, d in enumerate(dims) if differ and common.is_one(d)] for dims in padded]
  return [c.constant(each, c.type_attr("T")) for each in axes]


@op("InvertPermutation", "const x:T -> y:T")
def invert_permutation(c: Context, permutation: Any) -> Array:
  common.require(
    np.array_equal(np.sort(permutation), np.arange(permutation.size)),
    "the input isn't a permutation",
  )
  return c.constant(np.argsort(permutation), c.type_attr("T"))


@op(
  "ConcatOffset",
  "const concat_dim:int32, const shape:N*shape_type -> offset:N*shape_type",
  takes_sizes=True,
)
def concat_offset(c: Context, dimension: Any, shapes: list[Any]) -> list[Array]:
  axis = common.axis_of(dimension, shapes[0].size)
  offsets, offset = [], [0] * shapes[0].size
  for dims in shapes:
    fits = np.array_equal(np.delete(dims, axis), np.delete(shapes[0], axis))
    common.require(fits, f"the shapes may differ only along axis {axis}")
    offsets.append(c.constant(offset, c.type_attr("shape_type")))
    offset[axis] += common.ints(dims)[axis]
  return offsets
