"""Tensor lists, in which a loop collects one tensor for each step."""

import copy
from typing import Any

from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor
from hlox.framework.api.tensor_shape import TensorShape
from hlox.framework.core import defs


def _shape_argument(shape: TensorShape) -> Any:
  dims = shape.as_static_shape().dims
  return graph.convert_to_tensor(-1 if dims is None else list(dims), dtypes.int32)


def _holding(flow: Tensor, shape: TensorShape) -> Tensor:
  flow.set_shape(shape)
  return flow


def reserve(size: Any, dtype: defs.DataType, shape: TensorShape, name: str | None = None) -> Tensor:
  with graph.graph_of(size).as_default():
    flow = apply("TensorListReserve", [_shape_argument(shape), size], name, element_dtype=dtype)
  return _holding(flow, shape)


def from_tensor(value: Tensor, name: str | None = None) -> Tensor:
  with graph.graph_of(value).as_default():
    flow = apply("TensorListFromTensor", [value, _shape_argument(value.shape[1:])], name)
  return _holding(flow, value.shape[1:])


def set_item(flow: Tensor, index: Any, item: Tensor, name: str | None = None) -> Tensor:
  with graph.blame("TensorListSetItem", name):
    shape = flow.shape.merge_with(item.shape)
  return _holding(apply("TensorListSetItem", [flow, index, item], name), shape)


def get_item(flow: Tensor, index: Any, shape: Any = None, name: str | None = None) -> Tensor:
  """An element that was never set reads as zeros, if `shape` or the list tells its shape."""
  with graph.graph_of(flow).as_default():
    inputs = [flow, index, _shape_argument(flow.shape) if shape is None else shape]
    item = apply("TensorListGetItem", inputs, name, element_dtype=flow.element_dtype)
  item.set_shape(flow.shape)
  return item


def stack(flow: Tensor, size: int | None, shape: Any = None, name: str | None = None) -> Tensor:
  with graph.graph_of(flow).as_default():
    inputs = [flow, _shape_argument(flow.shape) if shape is None else shape]
    stacked = apply("TensorListStack", inputs, name, element_dtype=flow.element_dtype)
  if flow.shape.dims is not None:
    stacked.set_shape([size, *flow.shape.dims])
  return stacked


class TensorArray:
  """A list of a fixed number of tensors of one shape. Writing gives a new list.

  Attributes:
    flow: The tensor that holds the list.
  """

  def __init__(
    self, dtype: Any, size: Any, *, element_shape: Any = None, name: str | None = None
  ) -> None:
    self.dtype = dtypes.as_dtype(dtype)
    self.flow = reserve(size, self.dtype, TensorShape(element_shape), name)
    known = self.flow.op.inputs[1].static_value()
    self._size = None if known is None else int(known)

  @property
  def element_shape(self) -> TensorShape:
    return self.flow.shape

  def with_flow(self, flow: Tensor) -> "TensorArray":
    array = copy.copy(self)
    array.flow = flow
    return array

  def write(self, index: Any, value: Any, name: str | None = None) -> "TensorArray":
    item = graph.operand("TensorListSetItem", value, self.flow, self.dtype)
    return self.with_flow(set_item(self.flow, index, item, name))

  def read(self, index: Any, name: str | None = None) -> Tensor:
    return get_item(self.flow, index, name=name)

  def stack(self, name: str | None = None) -> Tensor:
    return stack(self.flow, self._size, name=name)

  def unstack(self, value: Any, name: str | None = None) -> "TensorArray":
    """Returns a list of the rows of `value`."""
    rows = graph.operand("TensorListFromTensor", value, self.flow, self.dtype)
    array = self.with_flow(from_tensor(rows, name))
    array._size = rows.shape[0]
    return array

  def size(self, name: str | None = None) -> Tensor:
    return apply("TensorListLength", [self.flow], name)
