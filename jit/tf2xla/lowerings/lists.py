"""Tensor lists of a fixed length, as their elements stacked. An element not yet set is zero."""

from collections.abc import Sequence
from typing import Any

from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import OpError
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.registry import op
from hlox.jit.tf2xla.values import TensorList
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.shape import Shape


def _with_element_shape(c: Context, items: TensorList, element_shape: Any) -> TensorList:
  """Starts a list that has no elements yet, if `element_shape` is known in full."""
  if items.stack or element_shape is None or not element_shape.ndim or (element_shape < 0).any():
    return items
  dims = (items.length, *common.ints(element_shape))
  return items._replace(stack=c.full(Shape(items.type, dims), 0))


def _declared(c: Context, element_shape: Array) -> StaticShape | None:
  """A scalar stands for an unknown rank."""
  if (known := c.known_sizes(element_shape)) is None:
    return None
  return StaticShape(tuple(common.ints(known)) if known.ndim else None)


def _require_fit(items: TensorList, dims: Sequence[int]) -> None:
  if items.declared and not items.declared.admits(dims):
    raise OpError(f"a list of {list(items.declared.dims or ())} can't hold the shape {list(dims)}")


def _stack(c: Context, items: TensorList, element_shape: Array) -> Array:
  if items.type is not c.type_attr("element_dtype"):
    raise OpError(f"the list holds {items.type}, but is read as {c.type_attr('element_dtype')}")
  stack = items.stack or _with_element_shape(c, items, c.known_sizes(element_shape)).stack
  if stack is None:
    raise OpError("the list is read before the shape of its elements is known")
  return stack


@op(
  "TensorListReserve",
  "element_shape:shape_type, const num_elements:int32 -> handle:variant",
  takes_sizes=True,
  element_dtype=REQUIRED,
)
def reserve(c: Context, element_shape: Array, length: Any) -> TensorList:
  items = TensorList(c.type_attr("element_dtype"), common.dims_of(length)[0])
  items = items._replace(declared=_declared(c, element_shape))
  return _with_element_shape(c, items, c.known_sizes(element_shape))


@op(
  "TensorListFromTensor",
  "tensor:element_dtype, shape element_shape:shape_type -> output_handle:variant",
)
def from_tensor(c: Context, x: Array, element_shape: Array) -> TensorList:
  items = TensorList(x.shape.type, x.shape.dims[0], x, _declared(c, element_shape))
  _require_fit(items, x.shape.dims[1:])
  return items


@op("TensorListLength", "shape input_handle:variant -> length:int32")
def length_of(c: Context, items: TensorList) -> Array:
  return c.constant(items.length, et.S32)


@op(
  "TensorListElementShape",
  "shape input_handle:variant -> element_shape:shape_type",
  shape_type=REQUIRED,
)
def element_shape_of(c: Context, items: TensorList) -> Array:
  dims = items.stack.shape.dims[1:] if items.stack else None
  if items.declared and c.checks:  # Under XLA's rules, a loop's gradient needs the actual shape.
    dims = items.declared.dims
  return c.constant(-1 if dims is None else dims, c.type_attr("shape_type"))


@op(
  "TensorListStack",
  "input_handle:variant, element_shape:int32 -> tensor:element_dtype",
  element_dtype=REQUIRED,
  num_elements=-1,
)
def stack_of(c: Context, items: TensorList, element_shape: Array) -> Array:
  expected = c.attrs["num_elements"]
  common.require(expected in (-1, items.length), f"the list has {items.length}, not {expected}")
  if not items.length and c.checks:  # A loop that never runs has shown a shape, but wrote nothing.
    shapes = items.declared, _declared(c, element_shape)
    if all(shape and shape.dims is None for shape in shapes):
      raise OpError("the list is empty, and the shape of its elements is unknown")
  return _stack(c, items, element_shape)


@op(
  "TensorListGetItem",
  "input_handle:variant, index:int32, element_shape:Tshape -> item:element_dtype",
  element_dtype=REQUIRED,
)
def get_item(c: Context, items: TensorList, index: Array, element_shape: Array) -> Array:
  stack = _stack(c, items, element_shape)
  common.require_indices(c, index, items.length)
  dims = stack.shape.dims[1:]
  if not items.length:  # The body of a loop over an empty list is compiled, but never runs.
    return c.full(stack.shape.with_dims(dims), 0)
  return c.reshape(c.dynamic_slice(stack, [index, *[0] * len(dims)], (1, *dims)), dims)


@op(
  "TensorListGather",
  "input_handle:variant, indices:int32, element_shape:int32 -> values:element_dtype",
  element_dtype=REQUIRED,
)
def gather(c: Context, items: TensorList, indices: Array, element_shape: Array) -> Array:
  return indexing.gather(c, _stack(c, items, element_shape), indices, 0, 0)


@op(
  "TensorListConcatV2",
  "input_handle:variant, element_shape:shape_type, shape leading_dims:int64 "
  "-> tensor:element_dtype, lengths:int64",
  element_dtype=REQUIRED,
)
def concatenate(c: Context, items: TensorList, element_shape: Array, _: Array) -> list[Array]:
  stack = _stack(c, items, element_shape)
  count, rows, *dims = stack.shape.dims
  return [c.reshape(stack, (count * rows, *dims)), c.full(Shape(et.S64, (count,)), rows)]


@op(
  "TensorListSetItem",
  "input_handle:variant, index:int32, item:element_dtype -> output_handle:variant",
  resize_if_index_out_of_bounds=False,
)
def set_item(c: Context, items: TensorList, index: Array, item: Array) -> TensorList:
  common.require(
    not c.attrs["resize_if_index_out_of_bounds"] or values.literal_of(index) is not None,
    "a list that may grow can't be compiled",
  )
  common.require_indices(c, index, items.length)
  dims = item.shape.dims
  _require_fit(items, dims)
  shape = Shape(item.shape.type, (items.length, *dims))
  stack = items.stack or c.full(shape.with_type(items.type), 0)
  if stack.shape != shape:
    raise OpError(f"the item {item.shape} is unlike the others in the list {stack.shape}")
  if items.length:
    stack = c.dynamic_update_slice(stack, c.reshape(item, (1, *dims)), [index, *[0] * len(dims)])
  return items._replace(stack=stack)


@op(
  "TensorListScatterIntoExistingList",
  "input_handle:variant, tensor:element_dtype, indices:int32 -> output_handle:variant",
  resize_if_index_out_of_bounds=True,  # Only the importer of a TensorArrayV3 knows better.
)
def scatter(c: Context, items: TensorList, rows: Array, indices: Array) -> TensorList:
  common.require(not c.attrs["resize_if_index_out_of_bounds"], "its list may grow")
  common.require_indices(c, indices, items.length)
  _require_fit(items, rows.shape.dims[1:])
  stack = items.stack or c.full(Shape(items.type, (items.length, *rows.shape.dims[1:])), 0)
  return items._replace(stack=indexing.scatter_rows(c, stack, indices, rows, ""))
