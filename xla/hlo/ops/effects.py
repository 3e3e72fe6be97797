"""Tokens, transfers to and from the host, and random numbers."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape


def _after_all(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return shapes.TOKEN


def _infeed(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_shape("the operand", operands[0], shapes.TOKEN)
  if declared.elements[1:] != (shapes.TOKEN,):
    raise HloError(f"the result must be a tuple of the data and a token, but is {declared}")
  return declared


def _outfeed(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_shape("the second operand", operands[1], shapes.TOKEN)
  if attrs["outfeed_shape"] is not None:
    checks.expect_shape("outfeed_shape", attrs["outfeed_shape"], operands[0])
  return shapes.TOKEN


def _rng(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  checks.expect_array("the result", declared)
  for operand in operands:
    checks.expect_shape("each parameter of the distribution", operand, Shape(declared.type))
  uniform = attrs["distribution"] == "rng_uniform"
  if declared.type.is_complex or not (uniform or declared.type.is_float):
    raise HloError(f"{attrs['distribution']} cannot give {declared}")
  return declared


def _rng_bit_generator(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (state,) = operands
  sizes = (2,) if attrs["algorithm"] == "rng_three_fry" else (2, 3)
  if state.type is not et.U64 or state.rank != 1 or state.size < sizes[0] or state.size > 3:
    expected = " or ".join(f"u64[{size}]" for size in sizes)
    raise HloError(f"the state of {attrs['algorithm']} must be {expected}, but is {state}")
  if len(declared.elements) != 2 or not declared.elements[1].type.is_integer:
    raise HloError(f"the result must be a tuple of the state and integers, but is {declared}")
  return shapes.tuple_of((state, declared.elements[1]))


def _rng_state(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  return Shape(et.U64, (2,))


OPS = (
  Op("after-all", None, _after_all, arrays_only=False),
  Op(
    "infeed",
    1,
    _infeed,
    Attribute("infeed_config", syntax.STRING, "infeed_config", ""),
    shaped=True,
    arrays_only=False,
    side_effect=True,
  ),
  Op(
    "outfeed",
    2,
    _outfeed,
    Attribute("outfeed_shape", syntax.SHAPE, "outfeed_shape", None),
    Attribute("outfeed_config", syntax.STRING, "outfeed_config", ""),
    arrays_only=False,
    side_effect=True,
  ),
  Op(
    "rng",
    2,
    _rng,
    Attribute("distribution", syntax.enum("", "rng_uniform", "rng_normal"), "distribution"),
    shaped=True,
    side_effect=True,
  ),
  Op(
    "rng-bit-generator",
    1,
    _rng_bit_generator,
    Attribute(
      "algorithm", syntax.enum("rng_default", "rng_three_fry", "rng_philox"), "rng_algorithm"
    ),
    shaped=True,
  ),
  Op(
    "rng-get-and-update-state",
    0,
    _rng_state,
    Attribute("delta", syntax.INTEGER, "delta"),
    side_effect=True,
  ),
)
