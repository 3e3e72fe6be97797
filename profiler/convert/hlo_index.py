"""What a profile's stored programs say about their instructions.

JAX's events carry only an instruction's name, and no event says what a fusion is made of. This
reads the protos as they are, since another compiler's optimised HLO need not be valid for hlox.
"""

from collections.abc import Iterator, Mapping
import functools
import math
import types
from typing import NamedTuple

from google.protobuf import message

from hlox.xla import hlo_pb2
from hlox.xla import xla_data_pb2
from hlox.xla.hlo import element_type
from hlox.xla.hlo.attributes import Frame
from hlox.xla.hlo.attributes import Stack
from hlox.xla.hlo.formats import stack_frames
from hlox.xla.service import user_code

_MOST_PARTS = 200
_MOST_DIMENSIONS = 32
_LONGEST_TEXT = 1000
_NO_WORK = (
  "parameter",
  "constant",
  "broadcast",
  "bitcast",
  "reshape",
  "tuple",
  "get-tuple-element",
)
_NARROW_FLOATS = (xla_data_pb2.F32, xla_data_pb2.BF16, xla_data_pb2.F16)


class Part(NamedTuple):
  """An instruction inside a fusion."""

  opcode: str
  source: str


class Instruction(NamedTuple):
  """What is known of one. Text that the program doesn't give is empty.

  Attributes:
    stack: The calls that made it, the innermost first. `source` is the user's line among them.
    target: What a custom call calls.
    is_f64: Whether any of its arithmetic is.
    notes: Its frontend attributes.
  """

  opcode: str = ""
  shape: str = ""
  framework_op: str = ""
  source: str = ""
  parts: tuple[Part, ...] = ()
  operands: tuple[str, ...] = ()
  stack: Stack = ()
  target: str = ""
  is_f64: bool = False
  notes: Mapping[str, str] = types.MappingProxyType({})


class HloIndex:
  """Parses each program when it is first asked about. One that is damaged says nothing."""

  def __init__(self, programs: Mapping[str, bytes]) -> None:
    self._serialized = programs
    self._programs: dict[str, Program] = {}

  def program(self, name: str, program_id: str) -> "Program":
    return self._parse(f"{name}({program_id})")

  def named(self, name: str) -> Iterator["Program"]:
    return (self._parse(key) for key in self._serialized if key.rpartition("(")[0] == name)

  def _parse(self, key: str) -> "Program":
    if key not in self._programs:
      try:
        proto = hlo_pb2.HloProto.FromString(self._serialized.get(key, b""))
      except message.DecodeError:
        proto = hlo_pb2.HloProto()
      self._programs[key] = Program(proto)
    return self._programs[key]


class Program:
  def __init__(self, proto: hlo_pb2.HloProto) -> None:
    self.buffers = proto.buffer_assignment
    self._module = module = proto.hlo_module
    self._stacks = stack_frames.read(module.stack_frame_index)
    self._origins: dict[tuple[int, str, int], tuple[Stack, str]] = {}
    self._computations = {computation.id: computation for computation in module.computations}
    self._instructions = {i.name: i for c in module.computations for i in c.instructions}
    self._by_id = {i.id: i for i in self._instructions.values()}

  def find(self, name: str) -> Instruction:
    found = self._instructions.get(name)
    if found is None:
      return Instruction()
    metadata = found.metadata
    framework_op = f"{metadata.op_name}:{metadata.op_type}" if metadata.op_name else ""
    stack, source = self._origin(found)
    parts = self._parts(found)
    return Instruction(
      opcode=_opcode(found),
      shape=_shape(found.shape),
      framework_op=framework_op[:_LONGEST_TEXT],
      source=source,
      parts=tuple(Part(_opcode(i), self._origin(i)[1]) for i in parts),
      operands=tuple(map(_shape, self._operands(found))),
      stack=stack,
      target=found.custom_call_target[:_LONGEST_TEXT],
      is_f64=any(map(self._uses_f64, [found, *parts])),
      notes={key: text[:_LONGEST_TEXT] for key, text in found.frontend_attributes.map.items()},
    )

  def array(self, name: str, leaf: int) -> tuple[str, str, int]:
    """The maker, shape and bytes of an instruction's result, or of that element of it."""
    op = self._instructions.get(name)
    if op is None:
      return name, "", 0
    if not 0 <= leaf < len(op.shape.tuple_shapes):
      return name, _shape(op.shape), _bytes(op.shape)
    shape = op.shape.tuple_shapes[leaf]
    return self._maker(op, leaf) or name, _shape(shape), _bytes(shape)

  def _maker(self, op: hlo_pb2.HloInstructionProto, leaf: int) -> str:
    """The part of a fusion that computes one of its results."""
    called = op.called_computation_ids[:1] if op.opcode == "fusion" else []
    fused = self._computations.get(called[0]) if called else None
    root = self._by_id.get(fused.root_id) if fused else None
    if root is None or root.opcode != "tuple" or leaf >= len(root.operand_ids):
      return ""
    part = self._by_id.get(root.operand_ids[leaf])
    if part and part.opcode in _NO_WORK and part.operand_ids:
      part = self._by_id.get(part.operand_ids[0])
    return part.name if part else ""

  @functools.cached_property
  def widening(self) -> str | None:
    """The line that first makes f64 of a narrower array, if the inputs are mostly narrower."""
    inputs = self._module.host_program_shape.parameters
    narrow = sum(_size(shape) for shape in inputs if shape.element_type in _NARROW_FLOATS)
    if narrow <= sum(_size(shape) for shape in inputs if shape.element_type == xla_data_pb2.F64):
      return None
    sources = [
      self._origin(op)[1]
      for op in self._instructions.values()
      if op.opcode != "fusion" and op.shape.element_type == xla_data_pb2.F64
      if any(x.element_type in _NARROW_FLOATS and x.dimensions for x in self._operands(op))
    ]
    return next(filter(None, sources), "") if sources else None

  def _operands(self, op: hlo_pb2.HloInstructionProto) -> list[xla_data_pb2.ShapeProto]:
    return [self._by_id[i].shape for i in op.operand_ids[:_MOST_PARTS] if i in self._by_id]

  def _uses_f64(self, op: hlo_pb2.HloInstructionProto) -> bool:
    return any(shape.element_type == xla_data_pb2.F64 for shape in (op.shape, *self._operands(op)))

  def _parts(self, fusion: hlo_pb2.HloInstructionProto) -> list[hlo_pb2.HloInstructionProto]:
    parts = []
    pending = [fusion] if fusion.opcode == "fusion" else []
    for _ in range(2 * _MOST_PARTS):  # A damaged fusion may hold itself.
      if not pending:
        break
      inner = pending.pop()
      if inner.opcode == "fusion" and inner.called_computation_ids:
        if called := self._computations.get(inner.called_computation_ids[0]):
          pending += reversed(called.instructions[:_MOST_PARTS])
      elif inner.opcode not in _NO_WORK:
        parts.append(inner)
    return parts

  def _origin(self, op: hlo_pb2.HloInstructionProto) -> tuple[Stack, str]:
    key = number, file, line = (
      op.metadata.stack_frame_id,
      op.metadata.source_file,
      op.metadata.source_line,
    )
    if key not in self._origins:
      frames = user_code.tidy(self._stacks.get(number) or (Frame(file, line),))
      stack = tuple(
        Frame(f.file[:_LONGEST_TEXT], f.line, f.function[:_LONGEST_TEXT]) for f in frames
      )
      self._origins[key] = stack, user_code.blame(stack)
    return self._origins[key]


def _opcode(op: hlo_pb2.HloInstructionProto) -> str:
  return "fma" if op.custom_call_target == "hlox.fma" else op.opcode[:_LONGEST_TEXT]


def _size(shape: xla_data_pb2.ShapeProto) -> int:
  return math.prod(shape.dimensions[:_MOST_DIMENSIONS])


def _bytes(shape: xla_data_pb2.ShapeProto) -> int:
  known = element_type.BY_NUMBER.get(shape.element_type)
  return _size(shape) * known.bytes if known else 0


def _shape(shape: xla_data_pb2.ShapeProto, depth: int = 0) -> str:
  if shape.element_type == xla_data_pb2.TUPLE:
    shown = [] if depth else [_shape(inner, 1) for inner in shape.tuple_shapes[:4]]
    return f"({', '.join(shown + ['...'] * (len(shape.tuple_shapes) > len(shown)))})"
  known = shape.element_type in xla_data_pb2.PrimitiveType.values()
  name = xla_data_pb2.PrimitiveType.Name(shape.element_type).lower() if known else "?"
  return f"{name}[{','.join(map(str, shape.dimensions[:_MOST_DIMENSIONS]))}]"
