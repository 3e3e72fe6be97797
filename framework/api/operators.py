"""Python's operators and NumPy's basic indexing, for tensors and variables."""

import abc
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from hlox.framework.api import dtypes
from hlox.framework.core import defs

TensorT = TypeVar("TensorT")


def _binary(op: str, name: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
  def method(self: Any, other: Any) -> Any:
    return self._apply(op, [other, self] if reflected else [self, other], name)

  return method


class Operators(Generic[TensorT], abc.ABC):
  """Operators that add ops to a graph. As in TensorFlow's graph mode, `==` compares identity."""

  __slots__ = ()
  __array_ufunc__ = None  # Makes `array + tensor` call `__radd__`.

  @property
  @abc.abstractmethod
  def dtype(self) -> defs.DataType: ...

  @property
  @abc.abstractmethod
  def shape(self) -> Any: ...

  @abc.abstractmethod
  def as_tensor(self) -> TensorT:
    """Returns the present value."""

  @abc.abstractmethod
  def _apply(self, op: str, inputs: list[Any], name: str, **attrs: Any) -> TensorT:
    """Adds an op whose inputs share one type."""

  @abc.abstractmethod
  def _strided_slice(self, bounds: list[list[Any]], masks: dict[str, int]) -> TensorT:
    """Adds a StridedSlice, given its begin, end and strides."""

  __add__, __radd__ = _binary("AddV2", "add"), _binary("AddV2", "add", True)
  __sub__, __rsub__ = _binary("Sub", "sub"), _binary("Sub", "sub", True)
  __mul__, __rmul__ = _binary("Mul", "mul"), _binary("Mul", "mul", True)
  __floordiv__ = _binary("FloorDiv", "floordiv")
  __rfloordiv__ = _binary("FloorDiv", "floordiv", True)
  __mod__, __rmod__ = _binary("FloorMod", "mod"), _binary("FloorMod", "mod", True)
  __pow__, __rpow__ = _binary("Pow", "pow"), _binary("Pow", "pow", True)
  __and__, __rand__ = _binary("LogicalAnd", "and"), _binary("LogicalAnd", "and", True)
  __or__, __ror__ = _binary("LogicalOr", "or"), _binary("LogicalOr", "or", True)
  __lt__, __le__ = _binary("Less", "Less"), _binary("LessEqual", "LessEqual")
  __gt__, __ge__ = _binary("Greater", "Greater"), _binary("GreaterEqual", "GreaterEqual")

  def __neg__(self) -> TensorT:
    return self._apply("Neg", [self], "Neg")

  def __abs__(self) -> TensorT:
    return self._apply("Abs", [self], "Abs")

  def __invert__(self) -> TensorT:
    return self._apply("LogicalNot", [self], "LogicalNot")

  def __truediv__(self, other: Any) -> TensorT:
    return self._divide(self, other)

  def __rtruediv__(self, other: Any) -> TensorT:
    return self._divide(other, self)

  def _divide(self, *operands: Any) -> TensorT:
    inputs = list(operands)
    if dtypes.is_integer(self.dtype):
      real = dtypes.float32 if dtypes.as_numpy_dtype(self.dtype).itemsize < 4 else dtypes.float64
      for i, x in enumerate(inputs):
        if isinstance(x, Operators) and x.dtype == self.dtype:
          inputs[i] = self._apply("Cast", [x], "Cast", DstT=real)
    return self._apply("RealDiv", inputs, "truediv")

  def __matmul__(self, other: Any) -> TensorT:
    return self._matmul(self, other)

  def __rmatmul__(self, other: Any) -> TensorT:
    return self._matmul(other, self)

  def _matmul(self, *operands: Any) -> TensorT:
    ranks = [x.shape.rank if isinstance(x, Operators) else np.ndim(x) for x in operands]
    return self._apply("MatMul" if ranks == [2, 2] else "BatchMatMulV2", list(operands), "matmul")

  def __getitem__(self, index: Any) -> TensorT:
    rows = []
    masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    for i, item in enumerate(index if isinstance(index, tuple) else (index,)):
      if isinstance(item, slice):
        masks["begin"] |= (item.start is None) << i
        masks["end"] |= (item.stop is None) << i
        given = zip((item.start, item.stop, item.step), (0, 0, 1))
        rows.append([default if x is None else _check_index(x) for x, default in given])
      elif item is None or item is Ellipsis:
        masks["new_axis" if item is None else "ellipsis"] |= 1 << i
        rows.append([0, 0, 1])
      else:
        masks["shrink_axis"] |= 1 << i
        rows.append([_check_index(item), item + 1, 1])
    if not rows:
      return self.as_tensor()
    bounds = [list(column) for column in zip(*rows)]
    return self._strided_slice(bounds, {f"{key}_mask": mask for key, mask in masks.items()})

  def __bool__(self) -> bool:
    raise TypeError(
      f"{self!r} has no value until the graph runs, so it can't be a Python bool: use cond or where"
    )

  def __iter__(self) -> Any:
    if not self.shape.rank or self.shape[0] is None:
      raise TypeError(f"can't iterate over {self!r}, whose first dimension isn't known")
    return (self[i] for i in range(self.shape[0]))


def _check_index(index: Any) -> Any:
  if isinstance(index, int | np.integer) and not isinstance(index, bool):
    return int(index)
  if isinstance(index, Operators) and dtypes.is_integer(index.dtype) and not index.shape.rank:
    return index
  raise TypeError(
    f"StridedSlice: an index is an integer, a scalar integer tensor, a slice, None or '...', not"
    f" {index!r}: use gather for arrays of indices"
  )
