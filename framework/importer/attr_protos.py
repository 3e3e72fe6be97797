"""Reads the attributes and tensors of stored graphs."""

from collections.abc import Callable
import contextlib
import math
from typing import Any

from google.protobuf import message
import numpy as np

from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.importer import graph_pb2
from hlox.xla.hlo.formats import wire

# The list that holds each type's elements, and the type whose bytes they are, if it is another.
_LISTS: dict[DataType, tuple[str, Any]] = {
  DataType.FLOAT32: ("float_val", None),
  DataType.FLOAT64: ("double_val", None),
  DataType.FLOAT16: ("half_val", np.uint16),
  DataType.BFLOAT16: ("half_val", np.uint16),
  DataType.COMPLEX64: ("scomplex_val", np.float32),
  DataType.COMPLEX128: ("dcomplex_val", np.float64),
  DataType.INT64: ("int64_val", None),
  DataType.UINT32: ("uint32_val", None),
  DataType.UINT64: ("uint64_val", None),
  DataType.BOOL: ("bool_val", None),
  DataType.STRING: ("string_val", None),
}


class UnsupportedError(ValueError):
  """What TensorFlow has and hlox lacks, as opposed to damage."""


def read_type(number: int) -> DataType:
  """Raises ValueError, as the other functions here do, if hlox can't use the value."""
  try:
    return DataType(number)
  except ValueError:
    known = graph_pb2.DataType.DESCRIPTOR.values_by_number.get(number)
    raise UnsupportedError(f"the type {known.name if known else number} is not supported") from None


def read_shape(proto: graph_pb2.TensorShapeProto) -> defs.StaticShape:
  if proto.unknown_rank:
    return defs.StaticShape(None)
  dims = tuple(dim.size for dim in proto.dim)
  if any(size < -1 for size in dims):
    raise ValueError(f"{list(dims)} is not a shape")
  return defs.StaticShape(dims)


def read_layout(dtype: int, shape: graph_pb2.TensorShapeProto) -> tuple[DataType, tuple[int, ...]]:
  """The type and the dimensions of a stored tensor."""
  data_type, dims = read_type(dtype), read_shape(shape).dims
  if data_type in (DataType.RESOURCE, DataType.VARIANT):
    raise UnsupportedError(f"a stored {data_type.name.lower()} tensor is not supported")
  if dims is None or -1 in dims:
    raise ValueError("a tensor's shape must be fully known")
  return data_type, dims


def read_tensor(proto: graph_pb2.TensorProto) -> np.ndarray[Any, Any]:
  data_type, dims = read_layout(proto.dtype, proto.tensor_shape)
  dtype, size = op_defs.numpy_dtype(data_type), math.prod(dims)
  described = f"{data_type.name.lower()}{list(dims)}"
  if content := proto.tensor_content:
    if data_type == DataType.STRING:
      return np.array(_split_strings(content, size), object).reshape(dims)
    if len(content) != size * dtype.itemsize:
      raise ValueError(f"{described} takes {size * dtype.itemsize} bytes, but has {len(content)}")
    if data_type == DataType.BOOL:
      return np.frombuffer(content, np.uint8).astype(dtype).reshape(dims)
    return np.frombuffer(content, dtype).reshape(dims)

  field, carrier = _LISTS.get(data_type, ("int_val", None))
  listed = getattr(proto, field)[:]
  if field in ("int_val", "half_val"):
    listed = np.array(listed, np.int32)  # So that they are narrowed as C++ would.
  values = np.array(listed, carrier).view(dtype) if carrier else np.array(listed, dtype)
  if len(values) > size:
    raise ValueError(f"{described} has {len(values)} elements")
  if len(values) < size:
    last = values[-1] if len(values) else b"" if data_type == DataType.STRING else 0
    padding = np.empty(size - len(values), dtype)
    padding.fill(last)
    values = np.concatenate([values, padding])
  return values.reshape(dims)


def _split_strings(content: bytes, count: int) -> list[bytes]:
  """The strings' lengths come first, as varints, each of which ends with a byte below 128."""
  ends = np.flatnonzero(np.frombuffer(content[: count * wire.MAX_VARINT_BYTES], np.uint8) < 128)
  start = int(ends[:count].max(initial=-1)) + 1
  packed = graph_pb2.TensorProto(tensor_content=content[:start]).SerializeToString()
  with contextlib.suppress(message.DecodeError):
    lengths = graph_pb2.StringLengths.FromString(packed).lengths
    if len(lengths) == count and start + sum(lengths) == len(content):
      return [content[start : (start := start + length)] for length in lengths]
  raise ValueError(f"a tensor's content is not {count} strings")


def _read_text(value: bytes) -> str | bytes:
  try:
    return value.decode()
  except UnicodeDecodeError:
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
  "s": _read_text,
  "i": int,
  "f": float,
  "b": bool,
  "type": read_type,
  "shape": read_shape,
  "tensor": read_tensor,
  "func": lambda proto: defs.FunctionName(proto.name),
}


def read_attr(proto: graph_pb2.AttrValue) -> Any:
  """Returns a value as `defs.NodeDef` describes them."""
  kind = proto.WhichOneof("value")
  if kind == "list":
    lists = proto.list.ListFields()
    return tuple(_READERS[field.name](item) for field, items in lists for item in items)
  if kind is None:
    raise ValueError("it has no value")
  if kind == "placeholder":
    raise UnsupportedError("functions with attributes of their own are not supported")
  return _READERS[kind](getattr(proto, kind))
