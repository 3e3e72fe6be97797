"""The signatures of graph ops. Importing `hlox.jit.tf2xla.ops` declares the built-in ones.

A signature reads `"values:N*T, const axis:Tidx -> output:T"`. After each name comes its type: a
lowercase DataType, a type attribute, `N*T` for a list of `N` tensors, or `*T` where `T` is a list
of types. `const` marks an input whose value must be known to compile, `bound` one whose value
must be known only where it decides a shape, and `shape` one of which only the shape is read.
"""

from collections.abc import Callable, Mapping, Sequence
import dataclasses
from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.xla.hlo import element_type as et

REQUIRED: Any = object()  # Stands for the default of an attribute that has none.
UNKNOWN_SHAPE = StaticShape(None)

ShapeFunction = Callable[[NodeDef, Sequence[StaticShape], Sequence[Any]], Sequence[StaticShape]]

ELEMENT_TYPES = {
  t: et.BY_DTYPE_NAME[t.name.lower()] for t in DataType if t.name.lower() in et.BY_DTYPE_NAME
}
DATA_TYPES = {element_type: t for t, element_type in ELEMENT_TYPES.items()}
_FIXED_TYPES = {t.name.lower(): t for t in DataType}


class OpError(ValueError):
  """A node that doesn't fit its op, or an op that doesn't exist."""


@dataclasses.dataclass(frozen=True)
class Arg:
  """An input or output of an op, which may stand for a list of tensors."""

  name: str
  type: str  # A lowercase DataType, or the name of an attribute.
  count: str | None = None  # For a list: the attribute with its length, or "" if `type` lists them.
  need: str = ""  # "const", "bound", "shape", or nothing.

  def types(self, attrs: Mapping[str, Any]) -> tuple[DataType, ...]:
    found: Any = _FIXED_TYPES.get(self.type) or attrs[self.type]
    if self.count == "":
      return tuple(found)
    return (found,) * (attrs[self.count] if self.count else 1)


@dataclasses.dataclass(eq=False)
class OpDef:
  """What is known of an op without running it.

  Attributes:
    attrs: The default of each attribute, or REQUIRED. Those that inputs imply may be missing.
    stateful: Whether it has an effect, or may give different results for the same inputs.
    uncompilable: Why it has no lowering to HLO, or "" if it has one.
  """

  name: str
  inputs: tuple[Arg, ...]
  outputs: tuple[Arg, ...]
  attrs: Mapping[str, Any]
  stateful: bool = False
  uncompilable: str = ""
  shape_function: ShapeFunction | None = None

  def input_args(self, count: int) -> Sequence[Arg]:
    """The Arg that each of a node's `count` inputs belongs to."""
    lists = sum(arg.count is not None for arg in self.inputs)
    spare = count - len(self.inputs) + lists
    if spare < 0 or (spare % lists if lists else spare):
      names = ", ".join(arg.name + "..." * (arg.count is not None) for arg in self.inputs)
      raise OpError(f"{self.name} takes the inputs ({names}), but has {count}")
    if not lists:
      return self.inputs
    return [a for a in self.inputs for _ in range(1 if a.count is None else spare // lists)]

  def constant_inputs(self, count: int) -> list[int]:
    """Which of `count` inputs may have to be known for the node to compile."""
    return [i for i, arg in enumerate(self.input_args(count)) if arg.need in ("const", "bound")]

  def shape_inputs(self, count: int) -> list[int]:
    """Which of `count` inputs are read only for their shapes."""
    return [i for i, arg in enumerate(self.input_args(count)) if arg.need == "shape"]

  def complete(self, attrs: Mapping[str, Any], input_types: Sequence[DataType]) -> dict[str, Any]:
    """Adds the attributes that the inputs imply and the defaults, and checks the inputs' types."""
    done = dict(attrs)
    args = self.input_args(len(input_types))
    for arg in self.inputs:
      if arg.count is not None:
        own = tuple(t for a, t in zip(args, input_types, strict=True) if a is arg)
        key, implied = (arg.count, len(own)) if arg.count else (arg.type, own)
        given = done.get(key, implied)
        if (given if arg.count else tuple(given)) != implied:
          raise OpError(f"{self.name} has {key}={given}, but its inputs give {implied}")
        done[key] = implied
    for arg, found in zip(args, input_types, strict=True):
      if arg.count != "":
        wanted = _FIXED_TYPES.get(arg.type) or done.setdefault(arg.type, found)
        if wanted != found:
          raise OpError(
            f"input '{arg.name}' of {self.name} must be {_type_name(wanted)}, "
            f"but is {_type_name(found)}"
          )
    for key, default in self.attrs.items():
      if done.setdefault(key, default) is REQUIRED:
        raise OpError(f"{self.name} needs the attribute '{key}'")
    return done

  def output_types(self, attrs: Mapping[str, Any]) -> tuple[DataType, ...]:
    """Takes attributes that `complete` returned."""
    try:
      return tuple(t for arg in self.outputs for t in arg.types(attrs))
    except KeyError as error:
      raise OpError(f"{self.name} needs the attribute {error}") from None

  def output_number(self, attrs: Mapping[str, Any], name: str, index: int = 0) -> int:
    """The position among all outputs of what a function's body calls `node:name:index`."""
    start = 0
    for arg in self.outputs:
      count = len(arg.types(attrs))
      if arg.name == name and 0 <= index < count:
        return start + index
      start += count
    raise OpError(f"{self.name} has no output '{name}:{index}'")

  def infer_shapes(
    self, node: NodeDef, shapes: Sequence[StaticShape], values: Sequence[Any]
  ) -> Sequence[StaticShape]:
    """What is known of the outputs' shapes.

    Args:
      node: The node, with its attributes completed.
      shapes: Of each input. That of a variable's handle is the variable's.
      values: Each input as a NumPy array where it is known, and otherwise None.

    Raises:
      OpError: The inputs' shapes are fully known, and don't fit the op.
    """
    if self.shape_function is None:
      return (UNKNOWN_SHAPE,) * len(node.output_types)
    return self.shape_function(node, shapes, values)


OPS: dict[str, OpDef] = {}


def declare(name: str, signature: str, attrs: Mapping[str, Any], **properties: Any) -> OpDef:
  """Registers an op. `properties` are the last fields of OpDef."""
  if name in OPS:
    raise OpError(f"the op {name} is declared twice")
  inputs, outputs = (
    tuple(_parse_arg(text) for text in side.split(",") if text.strip())
    for side in signature.split("->")
  )
  OPS[name] = OpDef(name, inputs, outputs, attrs, **properties)
  return OPS[name]


def lookup(name: str) -> OpDef:
  if name not in OPS:
    raise OpError(f"unknown op '{name}'")
  return OPS[name]


def numpy_dtype(data_type: DataType) -> np.dtype[Any]:
  """Strings, handles and lists are objects."""
  return ELEMENT_TYPES[data_type].dtype if data_type in ELEMENT_TYPES else np.dtype(object)


def data_type(dtype: np.dtype[Any]) -> DataType:
  if dtype.kind in "OSU":
    return DataType.STRING
  found = DATA_TYPES.get(et.BY_DTYPE.get(dtype, et.OPAQUE))
  if found is None:
    raise OpError(f"tensors can't have the type {dtype}")
  return found


def _parse_arg(text: str) -> Arg:
  need, _, rest = text.strip().rpartition(" ")
  name, _, kind = rest.partition(":")
  count, star, type_name = kind.rpartition("*")
  return Arg(name, type_name, count if star else None, need)


def _type_name(value: Any) -> str:
  return value.name.lower() if isinstance(value, DataType) else repr(value)
