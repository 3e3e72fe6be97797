"""The one way to write HLO from Python, for passes, expansions and composed ops.

  e = Emitter("relu_sum")
  x = e.parameter(shape.array(et.F32, (4, 8)))
  computation = e.finish(e.reduce(e.maximum(x, 0), 0, "add", (1,)))

Every instruction is checked as it is made. Where an operand's type is `Operand`, a Python number
or a scalar instruction may stand for an array like the other operands.

`make` is the emitter for rewriting rules. It lists nothing: what a rule has made is found later by
following operands, so what it made and then had no use for costs nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.declaration import Record
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import is_symbolic

Operand = Instruction | complex


def _unary(opcode: str) -> Callable[["Emitter", Instruction], Instruction]:
  return lambda self, x: self.op(opcode, x)


def _binary(opcode: str, **attrs: Any) -> Callable[["Emitter", Operand, Operand], Instruction]:
  return lambda self, x, y: self.elementwise(opcode, x, y, **attrs)


class Emitter:
  """Collects instructions in the order in which they are made.

  Operands needn't come from this emitter: a pass may pass the list that it is filling as
  `instructions`, and never call `finish`.

  Attributes:
    metadata: Given to each new instruction.
  """

  def __init__(
    self,
    name: str = "computation",
    instructions: list[Instruction] | None = None,
    metadata: attributes.Metadata | None = None,
  ) -> None:
    self.name = name
    self.instructions = [] if instructions is None else instructions
    self.parameters: list[Instruction] = []
    self.metadata = metadata

  def append(self, instruction: Instruction) -> Instruction:
    self.instructions.append(instruction)
    return instruction

  def op(
    self, opcode: str, *operands: Instruction, shape: Shape | None = None, **attrs: Any
  ) -> Instruction:
    """Any op, as `op_table.make` takes it."""
    instruction = op_table.make(opcode, operands, shape, **attrs)
    instruction.metadata = self.metadata
    return self.append(instruction)

  def apply(
    self, record: Record, *operands: Instruction, shape: Shape | None = None
  ) -> Instruction:
    """The op whose attributes are `record`."""
    return self.op(record.opcode, *operands, shape=shape, **vars(record))

  def finish(self, root: Instruction) -> ir.Computation:
    return ir.Computation(self.name, self.parameters, self.instructions, root)

  def parameter(self, shape: Shape, name: str = "", number: int | None = None) -> Instruction:
    """The next parameter, or one that the caller numbers and keeps."""
    place = len(self.parameters) if number is None else number
    parameter = self.op("parameter", shape=shape, number=place)
    parameter.name = name or parameter.name
    if number is None:
      self.parameters.append(parameter)
    return parameter

  def constant(self, value: Any, element_type: et.ElementType | None = None) -> Instruction:
    """A copy of a number or array, converted to `element_type`. Integers wrap around.

    The number may be a symbolic size.
    """
    if is_symbolic(value):
      return self.convert(self.op("size", shape=Shape(et.S64), value=value), element_type or et.S64)
    if type(value) is int and element_type is not None and element_type.is_integer:
      least, greatest = element_type.integer_range
      value = (value - least) % (greatest - least + 1) + least
    literal = np.array(value, order="C")
    if element_type is not None:
      with np.errstate(all="ignore"):
        literal = literal.astype(element_type.dtype, copy=False)
    literal.flags.writeable = False
    return self.op("constant", literal=literal)

  def full(self, shape: Shape, value: Operand) -> Instruction:
    """An array filled with a number or a scalar."""
    if not shape.is_array:
      raise HloError(f"expected an array, but found {shape}")
    scalar = value if isinstance(value, Instruction) else self.constant(value, shape.type)
    return self.broadcast(scalar, shape.dims)

  def like(self, x: Instruction, value: Operand) -> Instruction:
    return self.full(x.shape, value)

  def iota(self, element_type: et.ElementType, dims: Iterable[int], axis: int = 0) -> Instruction:
    return self.op("iota", shape=shapes.array(element_type, dims), iota_dimension=axis)

  # Elementwise ops.

  def elementwise(self, opcode: str, *operands: Operand, **attrs: Any) -> Instruction:
    return self.op(opcode, *self._alike(operands), **attrs)

  negate, abs, sign = _unary("negate"), _unary("abs"), _unary("sign")
  floor, sqrt, not_ = _unary("floor"), _unary("sqrt"), _unary("not")
  exp, expm1 = _unary("exponential"), _unary("exponential-minus-one")
  log, log1p = _unary("log"), _unary("log-plus-one")
  sin, cos = _unary("sine"), _unary("cosine")
  add, subtract = _binary("add"), _binary("subtract")
  multiply, divide, remainder = _binary("multiply"), _binary("divide"), _binary("remainder")
  maximum, minimum, power = _binary("maximum"), _binary("minimum"), _binary("power")
  and_, or_, xor = _binary("and"), _binary("or"), _binary("xor")
  shift_left = _binary("shift-left")
  shift_right_logical = _binary("shift-right-logical")
  shift_right_arithmetic = _binary("shift-right-arithmetic")
  eq, ne = _binary("compare", direction="EQ"), _binary("compare", direction="NE")
  lt, le = _binary("compare", direction="LT"), _binary("compare", direction="LE")
  gt, ge = _binary("compare", direction="GT"), _binary("compare", direction="GE")

  def compare(self, x: Operand, y: Operand, direction: str, type: str | None = None) -> Instruction:
    return self.elementwise("compare", x, y, direction=direction, type=type)

  def select(self, pred: Instruction, on_true: Operand, on_false: Operand) -> Instruction:
    """At least one of the two values must be an instruction, to give the type."""
    values = self._alike((on_true, on_false), pred.shape.dims)
    return self.op("select", pred if pred.shape.dims else self.like(values[0], pred), *values)

  def clamp(self, low: Operand, x: Instruction, high: Operand) -> Instruction:
    return self.elementwise("clamp", low, x, high)

  def conjugate(self, x: Instruction) -> Instruction:
    if not x.shape.type.is_complex:
      return x
    return self.op("complex", self.op("real", x), self.negate(self.op("imag", x)))

  def convert(self, x: Instruction, element_type: et.ElementType) -> Instruction:
    if x.shape.type is element_type:
      return x
    return self.op("convert", x, shape=Shape(element_type, x.shape.dims))

  def bitcast_convert(self, x: Instruction, element_type: et.ElementType) -> Instruction:
    """The same bits as another type. A change of width adds or removes a last dimension."""
    if x.shape.type is element_type:
      return x
    dims, old, new = x.shape.dims, x.shape.type.bits, element_type.bits
    if old != new:
      dims = dims[:-1] if old < new else (*dims, old // max(new, 1))
    return self.op("bitcast-convert", x, shape=Shape(element_type, dims))

  # Moving elements. These return their operand where they would change nothing.

  def broadcast(self, x: Instruction, dims: Iterable[int], axes: Iterable[int] = ()) -> Instruction:
    """Spreads `x` to `dims`, where `axes` says which of them its own dimensions become."""
    shape, axes = x.shape.with_dims(dims), tuple(axes)
    if shape.dims == x.shape.dims and axes == tuple(range(shape.rank)):
      return x
    return self.op("broadcast", x, shape=shape, dimensions=axes)

  def spread(self, x: Instruction, dims: Iterable[int], axes: Sequence[int]) -> Instruction:
    """A broadcast whose `axes` may be in any order."""
    order = sorted(range(len(axes)), key=axes.__getitem__)
    return self.broadcast(self.transpose(x, order), dims, sorted(axes))

  def reshape(self, x: Instruction, dims: Iterable[int]) -> Instruction:
    shape = x.shape.with_dims(dims)
    return x if shape.dims == x.shape.dims else self.op("reshape", x, shape=shape)

  def transpose(self, x: Instruction, permutation: Iterable[int]) -> Instruction:
    permutation = tuple(permutation)
    if permutation == tuple(range(x.shape.rank)):
      return x
    return self.op("transpose", x, dimensions=permutation)

  def reverse(self, x: Instruction, axes: Iterable[int]) -> Instruction:
    axes = sorted(axes)
    return self.op("reverse", x, dimensions=axes) if axes else x

  def window(self, x: Instruction, starts: Iterable[int], sizes: Iterable[int]) -> Instruction:
    """A slice without strides."""
    return self.strided(x, starts, sizes, [1] * x.shape.rank)

  def strided(
    self, x: Instruction, starts: Iterable[int], sizes: Iterable[int], strides: Iterable[int]
  ) -> Instruction:
    """A slice that is not empty, in the one spelling that makes equal slices compare equal."""
    sizes = tuple(sizes)
    if sizes == x.shape.dims:
      return x
    bounds = [
      (start, start + (size - 1) * stride + 1, stride if size != 1 else 1)
      for start, size, stride in zip(starts, sizes, strides, strict=True)
    ]
    return self.op("slice", x, slice=bounds)

  def slice_axis(
    self, x: Instruction, axis: int, start: int, limit: int, stride: int = 1
  ) -> Instruction:
    bounds = [(0, size, 1) for size in x.shape.dims]
    if bounds[axis] == (start, limit, stride):
      return x
    bounds[axis] = (start, limit, stride)
    return self.op("slice", x, slice=bounds)

  def pad(self, x: Instruction, value: Operand, padding: Iterable[Sequence[int]]) -> Instruction:
    """Takes (low, high) or (low, high, interior) for each dimension."""
    padding = tuple(padding)
    if len(padding) == x.shape.rank and not any(map(any, padding)):
      return x
    return self.op("pad", x, self.full(Shape(x.shape.type), value), padding=padding)

  def concatenate(self, operands: Sequence[Instruction], axis: int) -> Instruction:
    if len(operands) == 1:
      return operands[0]
    return self.op("concatenate", *operands, dimensions=(axis,))

  def dynamic_slice(
    self, x: Instruction, starts: Sequence[Operand], sizes: Iterable[int]
  ) -> Instruction:
    return self.op("dynamic-slice", x, *self._indices(starts), dynamic_slice_sizes=sizes)

  def dynamic_update_slice(
    self, x: Instruction, update: Instruction, starts: Sequence[Operand]
  ) -> Instruction:
    return self.op("dynamic-update-slice", x, update, *self._indices(starts))

  # Reductions, tuples and loops.

  def reduce(
    self, x: Instruction, initial: Operand, reducer: str | ir.Computation, axes: Iterable[int]
  ) -> Instruction:
    """Reduces with a computation, or with the binary op of that name."""
    if isinstance(reducer, str):
      reducer = scalar_computation(reducer, x.shape.type)
    initial = self.full(Shape(x.shape.type), initial)
    return self.op("reduce", x, initial, dimensions=axes, to_apply=reducer)

  def reduce_window(
    self, x: Instruction, initial: Operand, opcode: str, window: Iterable[WindowDimension]
  ) -> Instruction:
    """Reduces each position of a window with the binary op of that name."""
    record = ReduceWindow(window=tuple(window), to_apply=scalar_computation(opcode, x.shape.type))
    return self.apply(record, x, self.full(Shape(x.shape.type), initial))

  def tuple_of(self, elements: Iterable[Instruction]) -> Instruction:
    """Like `element`, it keeps layouts."""
    elements = tuple(elements)
    return self.op("tuple", *elements, shape=shapes.tuple_of([x.shape for x in elements]))

  def element(self, x: Instruction, index: int) -> Instruction:
    made = self.op("get-tuple-element", x, index=index)
    made.shape = x.shape.elements[index]
    return made

  def elements(self, x: Instruction) -> list[Instruction]:
    return [self.element(x, index) for index in range(len(x.shape.elements))]

  def leaves(self, x: Instruction) -> list[Instruction]:
    """The arrays and tokens of a value, depth first."""
    if not x.shape.is_tuple:
      return [x]
    parts = x.operands if x.opcode == "tuple" else self.elements(x)
    return [leaf for part in parts for leaf in self.leaves(part)]

  def while_loop(
    self,
    condition: Callable[..., Instruction],
    body: Callable[..., Iterable[Instruction]],
    state: Iterable[Instruction],
  ) -> list[Instruction]:
    """Loops over some values, and returns the last ones.

    Both functions are called as `f(emitter, *values)`, and may use only that emitter and those
    values. The condition returns a pred scalar, and the body the next values.
    """
    initial = self.tuple_of(state)
    test = Emitter("condition", metadata=self.metadata)
    step = Emitter("body", metadata=self.metadata)
    goes_on = condition(test, *test.elements(test.parameter(initial.shape)))
    following = step.tuple_of(body(step, *step.elements(step.parameter(initial.shape))))
    loop = self.op("while", initial, condition=test.finish(goes_on), body=step.finish(following))
    return self.elements(loop)

  def _alike(self, operands: Sequence[Operand], dims: tuple[int, ...] = ()) -> list[Instruction]:
    given = [x.shape for x in operands if isinstance(x, Instruction)]
    if not given:
      raise TypeError("at least one operand must be an instruction, to give the element type")
    shape = Shape(given[0].type, dims or next((s.dims for s in given if s.dims), ()))
    return [
      x if isinstance(x, Instruction) and x.shape.dims else self.full(shape, x) for x in operands
    ]

  def _indices(self, starts: Sequence[Operand]) -> list[Instruction]:
    index = next((x.shape for x in starts if isinstance(x, Instruction)), Shape(et.S32))
    return [x if isinstance(x, Instruction) else self.full(index, x) for x in starts]


class _Unlisted(Emitter):
  def append(self, instruction: Instruction) -> Instruction:
    return instruction


make: Emitter = _Unlisted()


def scalar_computation(opcode: str, element_type: et.ElementType, **attrs: Any) -> ir.Computation:
  """The computation that applies one binary op to two scalars: a reducer or a comparator."""
  e = Emitter(opcode)
  x, y = e.parameter(Shape(element_type), "x"), e.parameter(Shape(element_type), "y")
  return e.finish(e.op(opcode, x, y, **attrs))
