"""What a tensor of a graph stands for while it is lowered: an array, a variable or a list."""

from collections.abc import Iterable
import dataclasses
from typing import Any, NamedTuple

from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import OpError
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction


@dataclasses.dataclass(eq=False)
class Variable:
  """A variable's handle. Writing the variable replaces `value`, which is None before the first."""

  value: Instruction | None

  def read(self) -> Instruction:
    if self.value is None:
      raise OpError("the variable is read before it has a value")
    return self.value


class TensorList(NamedTuple):
  """A list of a fixed length. `stack` is None until the shape of its elements is known.

  Attributes:
    declared: The shape that its elements were said to have, if that was known while compiling.
  """

  type: et.ElementType
  length: int
  stack: Instruction | None = None
  declared: StaticShape | None = None


Value = Instruction | Variable | TensorList


def array_of(value: Value) -> Instruction | None:
  """The array that holds a value's contents now."""
  if isinstance(value, Variable):
    return value.value
  return value.stack if isinstance(value, TensorList) else value


def symbolic_dims(given: Iterable[Value]) -> list[int]:
  """The length of a list counts as a dimension."""
  dims = []
  for x in given:
    dims += [x.length] if isinstance(x, TensorList) else []
    dims += array.shape.dims if (array := array_of(x)) else ()
  return list(filter(sizes.is_symbolic, dims))


def literal_of(x: Instruction) -> Any:
  """The NumPy array of a constant, or None for any other instruction."""
  return x.attrs["literal"] if x.opcode == "constant" else None
