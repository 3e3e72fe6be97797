"""Ops that combine or order the elements along dimensions."""

from collections.abc import Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import ShapeRule
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.shape import Shape


def _reduced_arrays(operands: Shapes, attrs: Attrs) -> Shapes:
  if not operands or len(operands) % 2:
    raise HloError(f"needs N arrays and N initial values, but has {len(operands)} operands")
  arrays = operands[: len(operands) // 2]
  checks.expect_same_dims(arrays)
  for array, initial in zip(arrays, operands[len(arrays) :]):
    checks.expect_shape(f"the initial value for {array}", initial, Shape(array.type))
  checks.expect_reducer("the reducer", attrs["to_apply"], arrays)
  return arrays


def _reduce(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  arrays, axes = _reduced_arrays(operands, attrs), attrs["dimensions"]
  checks.expect_axes("dimensions", axes, arrays[0].rank, arrays[0])
  dims = [size for axis, size in enumerate(arrays[0].dims) if axis not in axes]
  return checks.one_or_tuple([array.with_dims(dims) for array in arrays])


def _windowed(shape: Shape, window: Sequence[WindowDimension]) -> Shape:
  checks.expect_one_each("the window", window, shape)
  return shape.with_dims(map(checks.window_positions, shape.dims, window))


def _reduce_window(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  window = ReduceWindow.of(attrs).window
  return checks.one_or_tuple([_windowed(a, window) for a in _reduced_arrays(operands, attrs)])


def _select_and_scatter(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape, source, initial = operands
  scalar = Shape(shape.type)
  checks.expect_shape("the source", source, _windowed(shape, attrs["window"]))
  checks.expect_shape("the initial value", initial, scalar)
  checks.expect_signature("select", attrs["select"], (scalar, scalar), checks.PRED_SCALAR)
  checks.expect_reducer("scatter", attrs["scatter"], (shape,))
  return shape


def _sort(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_operands(operands, 1)
  checks.expect_same_dims(operands)
  checks.single_axis(attrs["dimensions"], operands[0])
  pairs = [Shape(operand.type) for operand in operands for _ in range(2)]
  checks.expect_signature("the comparator", attrs["to_apply"], pairs, checks.PRED_SCALAR)
  return checks.one_or_tuple(operands)


def _top_k(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,) = operands
  if not shape.dims or shape.type.is_complex or not sizes.may_ascend(shape.dims[-1], (1 << 31) - 1):
    raise HloError(f"needs rows of real values that an s32 can index, but has {shape}")
  if not sizes.may_ascend(0, attrs["k"], shape.dims[-1]):
    raise HloError(f"k={attrs['k']} is out of range for the last dimension of {shape}")
  values = shape.with_dims((*shape.dims[:-1], attrs["k"]))
  return shapes.tuple_of((values, values.with_type(et.S32)))


def _batch_norm(per_feature_operands: int, *, with_statistics: bool) -> ShapeRule:
  """Operands: the array, some with a value for each feature, and then any like the array."""

  def rule(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
    shape, axis = operands[0], attrs["feature_index"]
    if not shape.type.is_float:
      raise HloError(f"needs floating-point values, but has {shape}")
    checks.expect_axes("feature_index", (axis,), shape.rank, shape)
    features = shape.with_dims((shape.dims[axis],))
    for number, operand in enumerate(operands[1:], 1):
      expected = features if number <= per_feature_operands else shape
      checks.expect_shape(f"operand {number}", operand, expected)
    return shapes.tuple_of((shape, features, features)) if with_statistics else shape

  return rule


_BATCH_NORM = (
  Attribute("epsilon", syntax.FLOAT, "epsilon"),
  Attribute("feature_index", syntax.INTEGER, "feature_index"),
)


def _scan(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  """The callee takes a slice of each input and the carries, and gives slices and new carries."""
  count, results = attrs["num_carries"], declared.elements if declared.is_tuple else (declared,)
  if not 0 <= count <= min(len(operands), len(results)):
    raise HloError(f"cannot have {count} carries")
  inputs, carries = operands[: len(operands) - count], operands[len(operands) - count :]
  stacks = [*inputs, *results[: len(results) - count]]
  slices, lengths = [], set()
  for stack in stacks:
    axis = checks.single_axis(attrs["dimensions"], stack)
    slices.append(stack.with_dims(stack.dims[:axis] + stack.dims[axis + 1 :]))
    lengths.add(stack.dims[axis])
  if len(lengths) != 1:
    raise HloError(f"needs inputs or outputs of one length along its dimension, but has {stacks}")
  pack = shapes.tuple_of if declared.is_tuple else checks.one_or_tuple
  given = pack([*slices[len(inputs) :], *carries])
  checks.expect_signature(
    "the callee", attrs["to_apply"], [*slices[: len(inputs)], *carries], given
  )
  return pack([*stacks[len(inputs) :], *carries])


OPS = (
  Op(
    "scan",
    None,
    _scan,
    checks.DIMENSIONS,
    Attribute("num_carries", syntax.INTEGER, "num_carries"),
    checks.flag("is_reverse"),
    Attribute("is_associative", syntax.enum("unset", "true", "false"), "is_associative", "unset"),
    checks.callee("to_apply"),
    shaped=True,
  ),
  Op("reduce", None, _reduce, checks.DIMENSIONS, checks.callee("to_apply")),
  Op("reduce-window", None, _reduce_window, *ReduceWindow.row()),
  Op(
    "select-and-scatter",
    3,
    _select_and_scatter,
    checks.WINDOW,
    checks.callee("select"),
    checks.callee("scatter"),
  ),
  Op("sort", None, _sort, checks.DIMENSIONS, checks.flag("is_stable"), checks.callee("to_apply")),
  Op(
    "topk",
    1,
    _top_k,
    Attribute("k", syntax.SIZE, "k"),
    Attribute("largest", syntax.BOOL, "largest", True, always_printed=True),
  ),
  Op("batch-norm-training", 3, _batch_norm(2, with_statistics=True), *_BATCH_NORM),
  Op("batch-norm-inference", 5, _batch_norm(4, with_statistics=False), *_BATCH_NORM),
  Op("batch-norm-grad", 5, _batch_norm(3, with_statistics=True), *_BATCH_NORM),
)
