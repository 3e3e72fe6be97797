"""Static shapes, each of which holds in every run that succeeds.

The op's lowering gives them, with a symbol for each size that isn't known. An op has a rule instead
if its lowering would say less: where inputs must agree, or where it needs a value to compile.
"""

from collections.abc import Iterator, Sequence
import contextlib
import itertools
import math
from typing import Any

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla import partial_shapes
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.xla.hlo import sizes
from hlox.xla.hlo.shape import Shape

# What a rule raises on a node that no run could get past. The run will say what is wrong.
_MISFIT = (ArithmeticError, LookupError, TypeError, ValueError)
_MOST_SIZES = 64  # A longer input lists no shape.


def infer(node: NodeDef, shapes: Sequence[StaticShape], known: Sequence[Any]) -> list[StaticShape]:
  """An `op_defs.ShapeFunction` for any op that has a lowering."""
  types = [t for arg in op_defs.lookup(node.op).inputs for t in arg.types(node.attrs)]
  inputs = [s.dims if v is None else v.shape for s, v in zip(shapes, known, strict=True)]
  ranked = [dims for dims in inputs if dims is not None]
  can_lower = {DataType.STRING, DataType.VARIANT}.isdisjoint((*types, *node.output_types))
  can_lower &= len(ranked) == len(inputs)
  if can_lower and not any(-1 in dims for dims in ranked):
    with contextlib.suppress(context.NotConstantError):
      return _static_shapes(lower_alone(node, types, ranked, known)[1])
  if node.op in partial_shapes.RULES and DataType.VARIANT not in types:
    with contextlib.suppress(partial_shapes.UnprovedError, *_MISFIT):
      found = partial_shapes.RULES[node.op](node, *map(partial_shapes.Operand, shapes, known))
      each = found if isinstance(found, tuple) else (found,)
      return [partial_shapes.as_static_shape(dims) for dims in each]
  elif can_lower:
    # With no example, a question that the symbols leave open is an error.
    with (
      contextlib.suppress(op_defs.OpError, MustBeKnownError),
      sizes.assuming(sizes.Assumptions()),
    ):
      return _static_shapes(lower_alone(node, types, *_with_symbols(node, types, ranked, known))[1])
  return [op_defs.UNKNOWN_SHAPE] * len(node.output_types)


def lower_alone(
  node: NodeDef, types: Sequence[DataType], shapes: Sequence[tuple[int, ...]], known: Sequence[Any]
) -> tuple[context.Context, list[values.Value]]:
  """Lowers a node on parameters, or on constants where `known` has them, and gives its outputs."""
  c = context.Context(node.name, functions.Library({}), has_sizes=True)
  inputs: list[values.Value] = []
  for data_type, dims, value in zip(types, shapes, known, strict=True):
    is_variable = data_type is DataType.RESOURCE
    if is_variable:
      held = node.attrs.get("dtype", node.attrs.get("T"))
      data_type = held if held in op_defs.ELEMENT_TYPES else DataType.FLOAT32
    shape = Shape(op_defs.ELEMENT_TYPES[data_type], dims)
    x = c.parameter(shape) if value is None else c.literal(value, shape.type)
    inputs.append(values.Variable(x) if is_variable else x)
  return c, c.lower(node, inputs)


def _with_symbols(
  node: NodeDef, types: Sequence[DataType], shapes: Sequence[tuple[int, ...]], known: Sequence[Any]
) -> tuple[list[tuple[int, ...]], list[Any]]:
  """Has symbols in place of unknown dimensions, and of the sizes that inputs list."""
  fresh: Iterator[int] = (sizes.symbol(f"n{i}") for i in itertools.count())
  lowering, listed = context.LOWERINGS[node.op], list(known)
  for i, arg in enumerate(lowering.op_def.input_args(len(types))):
    lists_sizes = arg.need == "const" and types[i] in (DataType.INT32, DataType.INT64)
    count = math.prod(shapes[i])
    if lists_sizes and known[i] is None and -1 not in shapes[i] and count <= _MOST_SIZES:
      elements = list(itertools.islice(fresh, count))
      listed[i] = known_values.array_of(elements, op_defs.ELEMENT_TYPES[types[i]]).reshape(
        shapes[i]
      )
  return [tuple(next(fresh) if size < 0 else size for size in dims) for dims in shapes], listed


def _static_shapes(outputs: Sequence[values.Value]) -> list[StaticShape]:
  return [
    StaticShape(tuple(-1 if sizes.is_symbolic(d) else d for d in x.shape.dims) if x else None)
    for x in map(values.array_of, outputs)
  ]
