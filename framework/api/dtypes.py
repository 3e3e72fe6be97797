"""The types of tensors, and the conversion of Python and NumPy values to them."""

from typing import Any

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType

bool_ = DataType.BOOL
int8, int16, int32, int64 = DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64
uint8, uint16, uint32, uint64 = DataType.UINT8, DataType.UINT16, DataType.UINT32, DataType.UINT64
bfloat16, float16 = DataType.BFLOAT16, DataType.FLOAT16
float32, float64 = DataType.FLOAT32, DataType.FLOAT64
complex64, complex128 = DataType.COMPLEX64, DataType.COMPLEX128
string, resource, variant = DataType.STRING, DataType.RESOURCE, DataType.VARIANT

_PYTHON_TYPES: dict[Any, DataType] = {bool: bool_, int: int32, float: float32, str: string}


def as_dtype(value: Any) -> DataType:
  """Takes a DataType, its name, or a Python or NumPy type."""
  if isinstance(value, DataType):
    return value
  if isinstance(value, str) and value.upper() in DataType.__members__:
    return DataType[value.upper()]
  if value is None:
    raise TypeError("None is not a type of tensor")
  if isinstance(value, type) and value in _PYTHON_TYPES:
    return _PYTHON_TYPES[value]
  return op_defs.data_type(np.dtype(value))


def as_numpy_dtype(dtype: DataType) -> np.dtype[Any]:
  return op_defs.numpy_dtype(dtype)


def name(dtype: DataType) -> str:
  return dtype.name.lower()


def is_floating(dtype: DataType) -> bool:
  return "FLOAT" in dtype.name


def is_integer(dtype: DataType) -> bool:
  return "INT" in dtype.name


def _generality(dtype: DataType) -> int:
  """Values convert implicitly to types that are at least as general as their own."""
  return 0 if dtype == bool_ else 1 if is_integer(dtype) else 2 if is_floating(dtype) else 3


def to_array(value: Any, dtype: DataType | None = None) -> np.ndarray[Any, Any]:
  """Returns a copy of `value`. Python's floats default to float32, and its integers to int32.

  Raises:
    TypeError: The value isn't an array, or its kind or size doesn't fit `dtype`.
  """
  array = np.array(value)
  if array.dtype.kind in "OSU":
    items = [x.encode() if isinstance(x, str) else x for x in array.ravel().tolist()]
    if dtype not in (None, string) or not all(isinstance(x, bytes) for x in items):
      raise TypeError(
        f"can't convert {value!r:.60} to a {name(dtype) + ' ' if dtype else ''}tensor"
      )
    return np.array(items, object).reshape(array.shape)
  found = op_defs.data_type(array.dtype)
  if dtype is None:
    dtype = found
    if not isinstance(value, np.ndarray | np.generic):
      if found == float64:
        dtype = float32
      elif found == int64 and np.array_equal(array, array.astype(np.int32)):
        dtype = int32
  if dtype == found:
    return array
  if array.size and (dtype not in op_defs.ELEMENT_TYPES or _generality(found) > _generality(dtype)):
    raise TypeError(f"can't convert {value!r:.60} to {name(dtype)}: use cast")
  converted = array.astype(as_numpy_dtype(dtype))
  if is_integer(dtype) and not np.array_equal(converted, array):
    raise TypeError(f"{value!r:.60} is out of range for {name(dtype)}")
  return converted
