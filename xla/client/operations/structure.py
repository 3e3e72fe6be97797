"""Parameters, constants, tuples, control flow, and ops with effects."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hlox.xla.client import shape as client_shape
from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.computation import XlaComputation
from hlox.xla.client.operations import recording
from hlox.xla.client.operations.recording import Integers
from hlox.xla.client.shape import Shape
from hlox.xla.hlo import limits
from hlox.xla.hlo import shape as hlo_shape
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction


def Parameter(
  builder: XlaBuilder,
  parameter_number: int,
  shape: Shape,
  name: str = "",
  replicated_at_leaf_buffers: Iterable[bool] = (),
) -> XlaOp:
  replicated = tuple(map(bool, replicated_at_leaf_buffers))
  if len(replicated) not in (0, len(client_shape.unwrap(shape).leaves())):
    raise HloError(f"parameter: replicated_at_leaf_buffers needs a flag for each array of {shape}")
  number, name = syntax.integer(parameter_number), syntax.from_bytes(name)
  return recording.checked(builder).record_parameter(number, shape, name, replicated)


def Constant(builder: XlaBuilder, literal: Any) -> XlaOp:
  """A copy of an array or number, typed as NumPy types it, or of nested tuples of them.

  A symbolic size gives the s64 that it is in each run.
  """

  def emit(e: Emitter, value: Any) -> Instruction:
    if isinstance(value, tuple):
      return e.tuple_of([emit(e, element) for element in value])
    if sizes.is_symbolic(value):
      return e.constant(value)
    array = np.asarray(value)
    return e.constant(array, client_shape.array_element_type(array.dtype))

  limits.check_nesting(literal)
  return recording.record_in(builder, lambda e: emit(e, literal))


ConstantLiteral = Constant


def Iota(*args: Any, **kwargs: Any) -> XlaOp:
  """Iota(builder, shape, iota_dimension), or Iota(builder, type, size) for a vector."""
  given = recording.bind("Iota", args, kwargs, "builder shape iota_dimension", "builder type size")
  first = given.get("shape", given.get("type"))
  second = given.get("iota_dimension", given.get("size"))
  if isinstance(first, Shape):
    shape, axis = first.hlo.without_layout(), second
  else:
    shape, axis = (
      hlo_shape.array(client_shape.array_element_type(first), syntax.integers([second])),
      0,
    )
  return recording.single_in(given["builder"], "iota", shape=shape, iota_dimension=axis)


def Tuple(builder: XlaBuilder, elements: Iterable[XlaOp]) -> XlaOp:
  return recording.single_in(builder, "tuple", *elements)


def GetTupleElement(tuple_data: XlaOp, index: int) -> XlaOp:
  return recording.single("get-tuple-element", tuple_data, index=index)


def Call(builder: XlaBuilder, computation: XlaComputation, operands: Iterable[XlaOp]) -> XlaOp:
  return recording.single_in(builder, "call", *operands, to_apply=recording.callee(computation))


def Map(
  builder: XlaBuilder,
  operands: Iterable[XlaOp],
  computation: XlaComputation,
  dimensions: Integers,
  static_operands: Sequence[XlaOp] = (),
) -> XlaOp:
  if static_operands:
    raise HloError("map: static_operands must be empty, as in XLA")
  callee = recording.callee(computation)
  return recording.single_in(builder, "map", *operands, dimensions=dimensions, to_apply=callee)


def While(condition: XlaComputation, body: XlaComputation, init: XlaOp) -> XlaOp:
  return recording.single(
    "while", init, condition=recording.callee(condition), body=recording.callee(body)
  )


def Conditional(*args: Any, **kwargs: Any) -> XlaOp:
  """Runs one of several computations, each on its own operand.

  Conditional(branch_index, branch_computations, branch_operands) takes the last branch for an index
  that is out of range. The other form is
  Conditional(predicate, true_operand, true_computation, false_operand, false_computation).
  """
  given = recording.bind(
    "Conditional",
    args,
    kwargs,
    "branch_index branch_computations branch_operands",
    "predicate true_operand true_computation false_operand false_computation",
  )
  if "predicate" in given:
    operands = [given["predicate"], given["true_operand"], given["false_operand"]]
    branches = [given["true_computation"], given["false_computation"]]
  else:
    operands = [given["branch_index"], *given["branch_operands"]]
    branches = given["branch_computations"]
  callees = tuple(map(recording.callee, branches))
  return recording.single("conditional", *operands, branch_computations=callees)


def CustomCall(
  builder: XlaBuilder,
  call_target_name: bytes | str,
  operands: Iterable[XlaOp],
  shape: Shape,
  opaque: bytes = b"",
  has_side_effect: bool = False,
) -> XlaOp:
  """Calls a function given to `register_custom_call_target`, with row-major arrays."""
  result = client_shape.unwrap(shape).without_layout()
  return _custom_call(builder, call_target_name, operands, result, None, opaque, has_side_effect)


def CustomCallWithLayout(
  builder: XlaBuilder,
  call_target_name: bytes | str,
  operands: Iterable[XlaOp],
  shape_with_layout: Shape,
  operand_shapes_with_layout: Iterable[Shape],
  opaque: bytes = b"",
  has_side_effect: bool = False,
) -> XlaOp:
  result = client_shape.unwrap(shape_with_layout)
  layouts = tuple(map(client_shape.unwrap, operand_shapes_with_layout))
  return _custom_call(builder, call_target_name, operands, result, layouts, opaque, has_side_effect)


def _custom_call(
  builder: XlaBuilder,
  target: bytes | str,
  operands: Iterable[XlaOp],
  shape: hlo_shape.Shape,
  layouts: tuple[hlo_shape.Shape, ...] | None,
  opaque: bytes,
  has_side_effect: bool,
) -> XlaOp:
  if syntax.from_bytes(target).startswith("$"):
    raise HloError(f"custom-call: targets that start with '$' are reserved: {target!r}")
  return recording.single_in(
    builder,
    "custom-call",
    *operands,
    shape=shape,
    custom_call_target=target,
    operand_layout_constraints=layouts,
    backend_config=opaque,
    custom_call_has_side_effect=has_side_effect,
  )


def CreateToken(builder: XlaBuilder) -> XlaOp:
  return recording.single_in(builder, "after-all")


def AfterAll(builder: XlaBuilder, tokens: Iterable[XlaOp]) -> XlaOp:
  def emit(e: Emitter, *operands: Instruction) -> Instruction:
    if not operands or any(x.shape != hlo_shape.TOKEN for x in operands):
      raise HloError(f"after-all: needs one or more tokens, but has {[x.shape for x in operands]}")
    return e.op("after-all", *operands)

  return recording.record_in(builder, emit, *tokens)


def InfeedWithToken(token: XlaOp, shape: Shape, config: str = "") -> XlaOp:
  """Gives the tuple of the next value from `Device.transfer_to_infeed` and a token."""
  result = hlo_shape.tuple_of((client_shape.unwrap(shape), hlo_shape.TOKEN))
  return recording.single("infeed", token, shape=result, infeed_config=config)


def OutfeedWithToken(
  operand: XlaOp, token: XlaOp, shape_with_layout: Shape, outfeed_config: str = ""
) -> XlaOp:
  shape = client_shape.unwrap(shape_with_layout)
  return recording.single(
    "outfeed", operand, token, outfeed_shape=shape, outfeed_config=outfeed_config
  )


def RngNormal(mu: XlaOp, sigma: XlaOp, shape: Shape) -> XlaOp:
  result = client_shape.unwrap(shape).without_layout()
  return recording.single("rng", mu, sigma, shape=result, distribution="rng_normal")


def RngUniform(a: XlaOp, b: XlaOp, shape: Shape) -> XlaOp:
  """Values from `a` up to, but not including, `b`."""
  result = client_shape.unwrap(shape).without_layout()
  return recording.single("rng", a, b, shape=result, distribution="rng_uniform")
