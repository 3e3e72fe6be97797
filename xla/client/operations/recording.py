"""What the ops share: adding to a builder, implicit broadcasting, and reading their arguments."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hlox.xla.client.builder import builder_of
from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.computation import XlaComputation
from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Record

Integers = Sequence[int]
Padding = Iterable[Sequence[int]]


def record(emit: Callable[..., Instruction], *operands: XlaOp) -> XlaOp:
  """Adds what `emit(emitter, *instructions)` writes to the operands' builder."""
  return builder_of(operands[0]).record(emit, *operands)


def record_in(builder: XlaBuilder, emit: Callable[..., Instruction], *operands: XlaOp) -> XlaOp:
  return checked(builder).record(emit, *operands)


def checked(builder: XlaBuilder) -> XlaBuilder:
  if not isinstance(builder, XlaBuilder):
    raise TypeError(f"expected an XlaBuilder, but got {type(builder).__name__}")
  return builder


def single(opcode: str, *operands: XlaOp, **attrs: Any) -> XlaOp:
  """Adds one instruction."""
  return single_in(builder_of(operands[0]), opcode, *operands, **attrs)


def apply(typed: Record, *operands: XlaOp) -> XlaOp:
  """Adds one instruction that has typed attributes."""
  return record(lambda e, *xs: e.apply(typed, *xs), *operands)


def single_in(builder: XlaBuilder, opcode: str, *operands: XlaOp, **attrs: Any) -> XlaOp:
  return record_in(builder, lambda e, *xs: e.op(opcode, *xs, **attrs), *operands)


def elements(op: XlaOp) -> tuple[XlaOp, ...]:
  count = len(op.instruction.shape.elements)
  return tuple(single("get-tuple-element", op, index=index) for index in range(count))


def callee(computation: XlaComputation) -> ir.Computation:
  if not isinstance(computation, XlaComputation):
    raise TypeError(f"expected an XlaComputation, but got {type(computation).__name__}")
  return computation.module.entry


def bind(name: str, args: Sequence[Any], kwargs: dict[str, Any], *forms: str) -> dict[str, Any]:
  """Matches arguments to the first of an op's overloads, each a list of names, that they fit."""
  for form in forms:
    names = form.split()
    if len(args) <= len(names) and set(names[len(args) :]) == kwargs.keys():
      return dict(zip(names, args)) | kwargs
  signatures = " or ".join(f"{name}({', '.join(form.split())})" for form in forms)
  raise TypeError(f"incompatible arguments: expected {signatures}")


def stretch(e: Emitter, x: Instruction, dims: Integers, axes: Integers) -> Instruction:
  """Broadcasts `x` to `dims`, as HLO's broadcast does, but also stretches dimensions of size 1."""
  result = x.shape.with_dims(dims)
  checks.expect_array("the operand", x.shape)
  checks.expect_one_each("broadcast_dimensions", axes, x.shape)
  checks.expect_axes("broadcast_dimensions", axes, result.rank, result)
  kept = [(size, axis) for size, axis in zip(x.shape.dims, axes) if size != 1 or dims[axis] == 1]
  if any(size != dims[axis] for size, axis in kept):
    raise HloError(f"cannot broadcast {x.shape} to {result} along {syntax.print_list(axes)}")
  return e.broadcast(e.reshape(x, (size for size, _ in kept)), dims, (axis for _, axis in kept))


def broadcast_together(
  e: Emitter, name: str, lhs: Instruction, rhs: Instruction, dimensions: Integers | None = None
) -> tuple[Instruction, Instruction]:
  """XLA's implicit broadcasting: `dimensions` places the operand of lower rank in the other."""
  low, high = (rhs, lhs) if rhs.shape.rank <= lhs.shape.rank else (lhs, rhs)
  axes = syntax.integers(() if dimensions is None else dimensions)
  every_axis = tuple(range(high.shape.rank))
  both = f"{lhs.shape} and {rhs.shape}"
  if not (lhs.shape.is_array and rhs.shape.is_array):
    raise HloError(f"{name}: operands must be arrays, but are {both}")
  if lhs.shape.type is not rhs.shape.type:
    raise HloError(f"{name}: element types differ: {both}")
  if low.shape.rank == high.shape.rank:
    axes = axes or every_axis
  if len(axes) != low.shape.rank or list(axes) != sorted(set(axes) & set(every_axis)):
    raise HloError(
      f"{name}: {both} need {low.shape.rank} increasing broadcast_dimensions below "
      f"{high.shape.rank}, but have {syntax.print_list(axes)}"
    )
  dims = list(high.shape.dims)
  for size, axis in zip(low.shape.dims, axes):
    if dims[axis] == 1:
      dims[axis] = size
    elif size not in (1, dims[axis]):
      raise HloError(f"{name}: incompatible shapes: {both} differ at dimension {axis}")
  lhs_axes, rhs_axes = (every_axis, axes) if low is rhs else (axes, every_axis)
  return stretch(e, lhs, dims, lhs_axes), stretch(e, rhs, dims, rhs_axes)


def window(
  sizes: Integers,
  strides: Integers,
  padding: Padding,
  base_dilations: Integers = (),
  window_dilations: Integers = (),
) -> list[attributes.WindowDimension]:
  """An empty list stands for the default in every dimension."""

  def each(what: str, values: Iterable[Any], default: Any) -> list[Any]:
    given = list(values) or [default] * len(sizes)
    if len(given) != len(sizes):
      raise HloError(f"the window has {len(sizes)} dimensions, but {len(given)} {what}")
    return given

  return [
    attributes.WindowDimension(size, stride, low, high, window_dilation, base_dilation)
    for size, stride, (low, high), base_dilation, window_dilation in zip(
      sizes,
      each("strides", strides, 1),
      each("paddings", padding, (0, 0)),
      each("base dilations", base_dilations, 1),
      each("window dilations", window_dilations, 1),
    )
  ]
