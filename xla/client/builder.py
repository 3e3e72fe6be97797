"""XlaBuilder, which records the ops that are called and makes a computation of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hlox.xla.client.computation import XlaComputation
from hlox.xla.client.shape import ProgramShape
from hlox.xla.client.shape import Shape
from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sharding as shardings
from hlox.xla.hlo import verifier
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax

_KNOWN_ONLY_AT_RUN_TIME = ("parameter", "size", "custom-call", "replica-id", "partition-id")


class XlaOp:
  """A value in a computation that is being built."""

  __slots__ = ("builder", "instruction")

  def __init__(self, builder: "XlaBuilder", instruction: ir.Instruction) -> None:
    self.builder = builder
    self.instruction = instruction

  def __repr__(self) -> str:
    return f"<XlaOp {self.instruction}>"


class XlaBuilder:
  """Records ops. One whose operands don't fit raises at once, and leaves the builder as it was."""

  def __init__(self, name: str) -> None:
    if not isinstance(name, str | bytes):
      raise TypeError(f"XlaBuilder takes a name, but got {type(name).__name__}")
    self._emitter = Emitter(syntax.from_bytes(name))
    self._last: ir.Instruction | None = None
    self._parameters: dict[int, ir.Instruction] = {}
    self._declared_shapes: dict[ir.Instruction, Shape] = {}  # A parameter's may have no layout.
    self._sharding: shardings.Sharding | None = None
    self._aliases: list[attributes.Alias] = []

  def build(self, root: XlaOp | None = None) -> XlaComputation:
    """The computation that returns `root`, or the last op. The builder can go on afterwards."""
    signature = self.get_program_shape(root)
    copies: dict[ir.Instruction, ir.Instruction] = {}
    for instruction in self._emitter.instructions:
      copies[instruction] = instruction.clone([copies[x] for x in instruction.operands])
    parameters = [copies[parameter] for parameter in self._ordered_parameters()]
    name = self._emitter.name
    entry = ir.Computation(name, parameters, list(copies.values()), copies[self._root(root)])
    module = ir.Module(name, entry, tuple(self._aliases))
    verifier.check_calls(module)
    verifier.check_aliases(module)
    return XlaComputation(module, signature)

  def get_shape(self, op: XlaOp) -> Shape:
    return self._shape_of(self._unwrap(op))

  Build, GetShape = build, get_shape

  def get_program_shape(self, root: XlaOp | None = None) -> ProgramShape:
    parameters, result = self._ordered_parameters(), self._shape_of(self._root(root))
    return ProgramShape(map(self._shape_of, parameters), result, (p.name for p in parameters))

  def is_constant(self, op: XlaOp) -> bool:
    """Whether the op's value is the same in every run, whatever the arguments."""
    pending = [self._unwrap(op)]
    seen = set(pending)
    while pending:
      instruction = pending.pop()
      if instruction.opcode in _KNOWN_ONLY_AT_RUN_TIME or op_table.has_side_effect(instruction):
        return False
      if instruction.shape.is_symbolic:
        return False
      called = (i for callee in instruction.callees() for i in callee.instructions)
      for other in (*instruction.operands, *called):
        is_own = other.opcode != "parameter" or other in self._declared_shapes
        if is_own and other not in seen:
          seen.add(other)
          pending.append(other)
    return True

  def set_op_metadata(self, metadata: Any) -> None:
    """Gives the fields of an OpMetadata to every op from now on."""
    texts = (metadata.op_type, metadata.op_name, metadata.source_file)
    op_type, op_name, source_file = (syntax.from_bytes(text or "") for text in texts)
    line = syntax.integer(metadata.source_line or 0)
    self._emitter.metadata = attributes.Metadata(op_type, op_name, source_file, line)

  def clear_op_metadata(self) -> None:
    self._emitter.metadata = None

  def set_sharding(self, sharding: Any) -> None:
    """Gives an OpSharding to the result of every op from now on."""
    try:
      self._sharding = shardings.from_message(sharding)
    except ValueError as error:
      raise HloError(f"invalid sharding: {error}") from None

  def clear_sharding(self) -> None:
    self._sharding = None

  def setup_alias(
    self, output_index: Iterable[int], param_number: int, param_index: Iterable[int]
  ) -> None:
    """Lets an output reuse the memory of a parameter, which a run then takes from the caller."""
    output, index = syntax.integers(output_index), syntax.integers(param_index)
    self._aliases.append(attributes.Alias(output, syntax.integer(param_number), index))

  def record(self, emit: Callable[..., ir.Instruction], *operands: XlaOp) -> XlaOp:
    """How ops are added: calls `emit(emitter, *instructions)`, and undoes it if it fails."""
    instructions = self._emitter.instructions
    start = len(instructions)
    try:
      result = emit(self._emitter, *map(self._unwrap, operands))
      limits.check_shape(result.shape)
    except BaseException as error:
      del instructions[start:]
      metadata = self._emitter.metadata
      if isinstance(error, HloError) and metadata and metadata.source_file:
        raise HloError(f"{metadata.source_file}:{metadata.source_line}: {error}") from None
      raise
    if self._sharding is not None:
      if len(instructions) == start:  # The op changed nothing, but its operand keeps its sharding.
        result = self._emitter.op("copy", result)
      result.annotations = (result.annotations or {}) | {"sharding": self._sharding}
    self._last = result
    return XlaOp(self, result)

  def record_parameter(
    self, number: int, shape: Shape, name: str, replicated: Sequence[bool]
  ) -> XlaOp:
    if number in self._parameters:
      raise HloError(f"parameter: {self._emitter.name} already has a parameter {number}")
    if marks.has_mark(shape.hlo):
      raise HloError(f"parameter: a builder takes a size by its name, as in f32[n,4], not {shape}")
    op = self.record(lambda e: e.op("parameter", shape=shape.hlo, number=number))
    parameter = self._parameters[number] = op.instruction
    parameter.name = name or parameter.name
    if replicated:
      parameter.annotations = {"parameter_replication": replicated, **(parameter.annotations or {})}
    self._declared_shapes[parameter] = shape
    return op

  def _unwrap(self, op: XlaOp) -> ir.Instruction:
    if builder_of(op) is not self:
      raise HloError(
        f"an op built by builder {op.builder._emitter.name!r} "
        f"cannot be used in builder {self._emitter.name!r}"
      )
    return op.instruction

  def _root(self, root: XlaOp | None) -> ir.Instruction:
    if root is not None:
      return self._unwrap(root)
    if self._last is None:
      raise HloError(f"computation {self._emitter.name} has no ops")
    return self._last

  def _ordered_parameters(self) -> list[ir.Instruction]:
    return verifier.ordered_parameters(self._emitter.name, list(self._parameters.values()))

  def _shape_of(self, instruction: ir.Instruction) -> Shape:
    return self._declared_shapes.get(instruction) or Shape(instruction.shape)

  def __repr__(self) -> str:
    return f"<XlaBuilder {self._emitter.name}>"


def builder_of(op: XlaOp) -> XlaBuilder:
  if not isinstance(op, XlaOp):
    raise TypeError(f"expected an XlaOp, but got {type(op).__name__}: ops.Constant makes one")
  return op.builder
