"""Ops that introduce, group and pass on values, and those that call computations."""

from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape

BACKEND_CONFIG = Attribute("backend_config", syntax.CONFIG, "backend_config", "")
OPERAND_ALIASING = Attribute(
  "output_to_operand_aliasing", syntax.ALIASING, "output_operand_aliasing", ()
)


def shape_of_literal(literal: Any) -> Shape:
  if isinstance(literal, tuple):
    return shapes.tuple_of(map(shape_of_literal, literal))
  if not isinstance(literal, np.ndarray) or literal.dtype not in et.BY_DTYPE:
    found = literal.dtype if isinstance(literal, np.ndarray) else type(literal).__name__
    raise HloError(f"needs a NumPy array of one of HLO's element types, but has {found}")
  return Shape(et.BY_DTYPE[literal.dtype], literal.shape)


def _parameter(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  if attrs["number"] < 0:
    raise HloError(f"its number is negative: {attrs['number']}")
  return declared


def _constant(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return shape_of_literal(attrs["literal"])


def _tuple(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return shapes.tuple_of(operands)


def _get_tuple_element(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  if not operands[0].is_tuple:
    raise HloError(f"the operand must be a tuple, but is {operands[0]}")
  if not 0 <= attrs["index"] < len(operands[0].elements):
    raise HloError(f"index {attrs['index']} is out of range for {operands[0]}")
  element: Shape = operands[0].elements[attrs["index"]]
  return element


def _first(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return operands[0]


def _get_dimension_size(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  size = operands[0].dims[checks.single_axis(attrs["dimensions"], operands[0])]
  if not sizes.may_ascend(size, (1 << 31) - 1):
    raise HloError(f"the size of that dimension of {operands[0]} doesn't fit an s32")
  return Shape(et.S32)


def _call(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return checks.expect_signature("the callee", attrs["to_apply"], operands)


def _fusion(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return checks.expect_signature("the fused computation", Fusion.of(attrs).calls, operands)


def _map(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  checks.expect_same_dims(operands)
  if attrs["dimensions"] not in ((), tuple(range(operands[0].rank))):
    raise HloError(f"dimensions must list every dimension of {operands[0]} in order")
  scalars = [Shape(operand.type) for operand in operands]
  result = checks.expect_signature("the callee", attrs["to_apply"], scalars)
  if not result.is_array or result.dims:
    raise HloError(f"the callee must return a scalar, but returns {result}")
  return Shape(result.type, operands[0].dims)


def _while(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_signature("the condition", attrs["condition"], operands, checks.PRED_SCALAR)
  checks.expect_signature("the body", attrs["body"], operands, operands[0])
  return operands[0]


def _conditional(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 2)
  selector, branches = operands[0], attrs["branch_computations"]
  if selector not in (checks.PRED_SCALAR, Shape(et.S32)):
    raise HloError(f"the selector must be pred[] or s32[], but is {selector}")
  if selector.type is et.PRED and len(branches) != 2:
    raise HloError(f"a pred selector needs 2 branches, but has {len(branches)}")
  if len(branches) != len(operands) - 1:
    raise HloError(f"has {len(branches)} branches, but operands for {len(operands) - 1}")
  result: Shape = branches[0].root.shape
  for branch, operand in zip(branches, operands[1:]):
    checks.expect_signature("the branch", branch, (operand,), result)
  return result


def _custom_call(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  constraints = attrs["operand_layout_constraints"]
  if constraints is not None:
    checks.expect_shape(
      "operand_layout_constraints", shapes.tuple_of(constraints), shapes.tuple_of(operands)
    )
  for output_index, number, operand_index in attrs["output_to_operand_aliasing"]:
    operand = checks.element_at(shapes.tuple_of(operands), (number, *operand_index))
    checks.expect_shape("an aliased output", checks.element_at(declared, output_index), operand)
  return declared


_API_VERSIONS = ("UNSPECIFIED", "ORIGINAL", "STATUS_RETURNING", "STATUS_RETURNING_UNIFIED")

OPS = (
  Op(
    "parameter", 0, _parameter, Attribute("number", syntax.INTEGER, "parameter_number"), shaped=True
  ),
  Op("constant", 0, _constant, Attribute("literal", syntax.LITERAL, "literal")),
  Op("tuple", None, _tuple, arrays_only=False),
  Op(
    "get-tuple-element",
    1,
    _get_tuple_element,
    Attribute("index", syntax.INTEGER, "tuple_index"),
    arrays_only=False,
  ),
  Op("copy", 1, _first, arrays_only=False),
  Op("opt-barrier", 1, _first, arrays_only=False),
  Op("domain", 1, _first, arrays_only=False),
  Op("add-dependency", 2, _first, arrays_only=False),
  Op("get-dimension-size", 1, _get_dimension_size, checks.DIMENSIONS),
  Op("call", None, _call, checks.callee("to_apply"), arrays_only=False),
  Op("fusion", None, _fusion, *Fusion.row(), arrays_only=False),
  Op("map", None, _map, checks.DIMENSIONS._replace(default=()), checks.callee("to_apply")),
  Op("while", 1, _while, checks.callee("condition"), checks.callee("body"), arrays_only=False),
  Op(
    "conditional",
    None,
    _conditional,
    Attribute("branch_computations", syntax.COMPUTATIONS, "called_computation_ids"),
    arrays_only=False,
  ),
  Op(
    "custom-call",
    None,
    _custom_call,
    Attribute("custom_call_target", syntax.STRING, "custom_call_target"),
    Attribute("operand_layout_constraints", syntax.SHAPES, "operand_shapes_with_layout", None),
    checks.flag("custom_call_has_side_effect"),
    OPERAND_ALIASING,
    Attribute(
      "api_version",
      syntax.enum(*(f"API_VERSION_{name}" for name in (*_API_VERSIONS, "TYPED_FFI"))),
      "custom_call_api_version",
      "API_VERSION_ORIGINAL",
    ),
    Attribute("called_computations", syntax.COMPUTATIONS, "called_computation_ids", ()),
    BACKEND_CONFIG,
    shaped=True,
    arrays_only=False,
  ),
)
