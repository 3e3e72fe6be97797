"""Ops that work on each element alone: arithmetic, comparisons and conversions."""

from collections.abc import Iterator

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.element_type import Kind
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import ShapeRule
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape

_INTEGER = (Kind.SIGNED, Kind.UNSIGNED)
_BITS = (*_INTEGER, Kind.PRED)
_FLOAT = (Kind.FLOAT,)
_INEXACT = (Kind.FLOAT, Kind.COMPLEX)
_NUMBER = _INEXACT + _INTEGER
_ANY = (*_NUMBER, Kind.PRED)
_TO_PRED = dict.fromkeys(et.ARRAY_TYPES, et.PRED)
_COMPARISON_KINDS = {
  "FLOAT": _INEXACT,
  "TOTALORDER": _FLOAT,
  "SIGNED": (Kind.SIGNED,),
  "UNSIGNED": (Kind.UNSIGNED, Kind.PRED),
}


def _uniform(
  kinds: tuple[Kind, ...], result_types: dict[et.ElementType, et.ElementType] | None = None
) -> ShapeRule:
  """The rule for operands of one shape. The result has their type, unless that is mapped."""

  def rule(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
    first = operands[0]
    for other in operands:
      if other.type is not first.type or other.dims != first.dims:
        raise HloError(f"operands differ in shape: {first} and {other}")
    if first.type.kind not in kinds:
      names = " or ".join(kind.name.lower() for kind in kinds)
      raise HloError(f"needs {names} elements, but has {first}")
    return Shape(result_types.get(first.type, first.type), first.dims) if result_types else first

  return rule


_same_shape = _uniform(_ANY)
_same_floats = _uniform(_FLOAT)


def _compare(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape = _same_shape(operands, attrs, declared)
  if attrs["type"] is not None and shape.type.kind not in _COMPARISON_KINDS[attrs["type"]]:
    raise HloError(f"type={attrs['type']} cannot compare {shape}")
  return Shape(et.PRED, shape.dims)


def _complex(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape = _same_shape(operands, attrs, declared)
  if shape.type not in et.COMPLEX_OF:
    raise HloError(f"needs f32 or f64 elements, but has {shape}")
  return Shape(et.COMPLEX_OF[shape.type], shape.dims)


def _select(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape = _same_shape(operands[1:], attrs, declared)
  if operands[0] != checks.PRED_SCALAR:
    checks.expect_shape("the predicate", operands[0], Shape(et.PRED, shape.dims))
  return shape


def _clamp(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  low, shape, high = operands
  for bound in (low, high):
    checks.expect_same_type(shape, bound)
    if bound.dims:
      checks.expect_same_dims((shape, bound))
  return shape


def _convert(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_array("the result", declared)
  return Shape(declared.type, operands[0].dims)


def _stochastic_convert(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape = _same_floats(operands[:1], attrs, declared)
  if shape.type.bits.bit_count() != 1:
    raise HloError(f"no type of random bits is as wide as the elements of {shape}")
  random_bits = Shape(et.integer(shape.type.bits, signed=False), shape.dims)
  checks.expect_shape("the random bits", operands[1], random_bits)
  return _convert(operands, attrs, declared)


def _bitcast_convert(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_array("the result", declared)
  (shape,) = operands
  old, new = shape.type.bits, declared.type.bits
  if shape.type.is_complex != declared.type.is_complex:
    raise HloError(f"cannot reinterpret {shape} as {declared.type}: only one is complex")
  if max(old, new) % min(old, new):
    raise HloError(f"cannot reinterpret {shape} as {declared.type}: their widths don't divide")
  if old >= new:
    return Shape(declared.type, shape.dims + ((old // new,) if old > new else ()))
  if shape.dims[-1:] != (new // old,):
    raise HloError(f"the last dimension of {shape} must be {new // old} to make a {declared.type}")
  return Shape(declared.type, shape.dims[:-1])


def _reduce_precision(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  for name, minimum in (("exponent_bits", 1), ("mantissa_bits", 0)):
    if not minimum <= attrs[name] < 1 << 31:
      raise HloError(f"{name} must be at least {minimum} and fit 32 bits, but is {attrs[name]}")
  return _same_floats(operands, attrs, declared)


def _family(names: str, arity: int, rule: ShapeRule) -> Iterator[Op]:
  return (Op(name, arity, rule, elementwise=True) for name in names.split())


OPS = (
  *_family("negate sign", 1, _uniform(_NUMBER)),
  *_family("abs", 1, _uniform(_NUMBER, et.REAL_PART)),
  *_family("real imag", 1, _uniform(_INEXACT, et.REAL_PART)),
  *_family("is-finite", 1, _uniform(_FLOAT, _TO_PRED)),
  *_family("floor ceil round-nearest-afz round-nearest-even erf", 1, _same_floats),
  *_family("sqrt rsqrt cbrt logistic", 1, _uniform(_INEXACT)),
  *_family("exponential exponential-minus-one exp2 log log-plus-one log2", 1, _uniform(_INEXACT)),
  *_family("sine cosine tan asin acos sinh cosh tanh asinh acosh atanh", 1, _uniform(_INEXACT)),
  *_family("not", 1, _uniform(_BITS)),
  *_family("popcnt count-leading-zeros", 1, _uniform(_INTEGER)),
  *_family("add subtract multiply divide power maximum minimum", 2, _same_shape),
  *_family("remainder", 2, _uniform(_FLOAT + _INTEGER)),
  *_family("atan2", 2, _uniform(_INEXACT)),
  *_family("and or xor", 2, _uniform(_BITS)),
  *_family("shift-left shift-right-arithmetic shift-right-logical mulhi", 2, _uniform(_INTEGER)),
  *_family("complex", 2, _complex),
  *_family("fma", 3, _same_floats),
  *_family("select", 3, _select),
  *_family("clamp", 3, _clamp),
  Op(
    "compare",
    2,
    _compare,
    Attribute("direction", syntax.enum("EQ", "NE", "GE", "GT", "LE", "LT"), "comparison_direction"),
    Attribute("type", syntax.enum(*_COMPARISON_KINDS), "comparison_type", None),
    elementwise=True,
  ),
  Op(
    "reduce-precision",
    1,
    _reduce_precision,
    Attribute("exponent_bits", syntax.INTEGER, "exponent_bits"),
    Attribute("mantissa_bits", syntax.INTEGER, "mantissa_bits"),
    elementwise=True,
  ),
  Op("convert", 1, _convert, shaped=True, elementwise=True),
  Op("stochastic-convert", 2, _stochastic_convert, shaped=True, elementwise=True),
  # Between types of different widths this adds or removes a last dimension.
  Op("bitcast-convert", 1, _bitcast_convert, shaped=True, elementwise=True),
)
