"""Static shapes, each of which holds in every run that succeeds.

Where all the inputs' shapes are known, the op's lowering gives them. Otherwise its rule does.
"""

from collections.abc import Sequence
import contextlib
from typing import Any

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import partial_shapes
from hlox.jit.tf2xla import values
from hlox.xla.hlo.shape import Shape

# What a rule raises on a node that no run could get past. The run will say what is wrong.
_MISFIT = (ArithmeticError, LookupError, TypeError, ValueError)


def infer(node: NodeDef, shapes: Sequence[StaticShape], known: Sequence[Any]) -> list[StaticShape]:
  """An `op_defs.ShapeFunction` for any op that has a lowering."""
  types = [t for arg in op_defs.lookup(node.op).inputs for t in arg.types(node.attrs)]
  inputs = [s.dims if v is None else v.shape for s, v in zip(shapes, known, strict=True)]
  full = [dims for dims in inputs if dims is not None and -1 not in dims]
  can_lower = {DataType.STRING, DataType.VARIANT}.isdisjoint((*types, *node.output_types))
  if can_lower and len(full) == len(inputs):
    with contextlib.suppress(context.NotConstantError):
      outputs = map(values.array_of, lower_alone(node, types, full, known)[1])
      return [StaticShape(x.shape.dims if x else None) for x in outputs]
  if node.op in partial_shapes.RULES and DataType.VARIANT not in types:
    with contextlib.suppress(partial_shapes.UnprovedError, *_MISFIT):
      found = partial_shapes.RULES[node.op](node, *map(partial_shapes.Operand, shapes, known))
      each = found if isinstance(found, tuple) else (found,)
      return [partial_shapes.as_static_shape(dims) for dims in each]
  return [op_defs.UNKNOWN_SHAPE] * len(node.output_types)


def lower_alone(
  node: NodeDef, types: Sequence[DataType], shapes: Sequence[tuple[int, ...]], known: Sequence[Any]
) -> tuple[context.Context, list[values.Value]]:
  """Lowers a node on parameters, or on constants where `known` has them, and gives its outputs."""
  c = context.Context(node.name, functions.Library({}))
  inputs: list[values.Value] = []
  for data_type, dims, value in zip(types, shapes, known, strict=True):
    is_variable = data_type is DataType.RESOURCE
    if is_variable:
      held = node.attrs.get("dtype", node.attrs.get("T"))
      data_type = held if held in op_defs.ELEMENT_TYPES else DataType.FLOAT32
    shape = Shape(op_defs.ELEMENT_TYPES[data_type], dims)
    x = c.parameter(shape) if value is None else c.literal(value)
    inputs.append(values.Variable(x) if is_variable else x)
  return c, c.lower(node, inputs)
