"""Static shapes, found by running an op's lowering on parameters.

An unknown dimension is given several sizes in turn: whatever stays the same is known.
"""

from collections.abc import Sequence
from typing import Any

from hlox.framework import op_defs
from hlox.framework.defs import DataType
from hlox.framework.defs import NodeDef
from hlox.framework.defs import StaticShape
from hlox.jit.tf2xla import context
from hlox.jit.tf2xla import functions
from hlox.jit.tf2xla import values
from hlox.xla.hlo.shape import Shape

_LARGE_PROBES = (840, 1680)  # Divisible by many sizes, for reshapes and splits.

Dims = tuple[int, ...] | None


def infer(node: NodeDef, shapes: Sequence[StaticShape], known: Sequence[Any]) -> list[StaticShape]:
  """An `op_defs.ShapeFunction` for any op that has a lowering."""
  unknown = [op_defs.UNKNOWN_SHAPE] * len(node.output_types)
  op_def = op_defs.lookup(node.op)
  types = [t for arg in op_def.inputs for t in arg.types(node.attrs)]
  inputs = [s.dims if v is None else v.shape for s, v in zip(shapes, known, strict=True)]
  ranked = [dims for dims in inputs if dims is not None]
  if len(ranked) < len(inputs) or {DataType.STRING, DataType.VARIANT} & {
    *types,
    *node.output_types,
  }:
    return unknown
  if not any(-1 in dims for dims in ranked):
    try:
      return [StaticShape(dims) for dims in _lower(node, types, ranked, known, 0)]
    except context.NotConstantError:
      return unknown

  def attempt(sizes: Sequence[int]) -> list[list[Dims]]:
    found = []
    for size in sizes:
      try:
        found.append(_lower(node, types, ranked, known, size))
      except op_defs.OpError:
        continue
    return found

  if len(results := attempt(_LARGE_PROBES)) == len(_LARGE_PROBES):
    return [_agreement(each) for each in zip(*results, *attempt([1]), strict=True)]
  # Some unknown dimension must equal a known one, so only the ranks can be trusted.
  results = attempt(sorted({1, *(size for dims in ranked for size in dims if size > 0)}))
  agreed = [_agreement(each).dims for each in zip(*results, strict=True)]
  return [StaticShape(dims and (-1,) * len(dims)) for dims in agreed] or unknown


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


def _lower(
  node: NodeDef,
  types: Sequence[DataType],
  shapes: Sequence[tuple[int, ...]],
  known: Sequence[Any],
  probe: int,
) -> list[Dims]:
  probed = [tuple(probe if d < 0 else d for d in dims) for dims in shapes]
  _, outputs = lower_alone(node, types, probed, known)
  return [x.shape.dims if x else None for x in map(values.array_of, outputs)]


def _agreement(candidates: Sequence[Dims]) -> StaticShape:
  ranked = [dims for dims in candidates if dims is not None]
  if len(ranked) < len(candidates) or len({len(dims) for dims in ranked}) > 1:
    return op_defs.UNKNOWN_SHAPE
  return StaticShape(tuple(s[0] if len(set(s)) == 1 else -1 for s in zip(*ranked, strict=True)))
