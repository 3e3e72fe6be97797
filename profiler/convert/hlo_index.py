"""What a profile's stored programs say about their instructions.

JAX's events carry only an instruction's name, and no event says what a fusion is made of. This
reads the protos as they are, since another compiler's optimised HLO need not be valid for hlox.
"""

from collections.abc import Mapping
from typing import NamedTuple

from google.protobuf import message

from hlox.xla import hlo_pb2
from hlox.xla import xla_data_pb2
from hlox.xla.hlo.formats import proto_reader

_MOST_PARTS = 200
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


class Part(NamedTuple):
  """An instruction inside a fusion."""

  opcode: str
  source: str


class Instruction(NamedTuple):
  opcode: str = ""
  shape: str = ""
  framework_op: str = ""
  source: str = ""
  parts: tuple[Part, ...] = ()


class HloIndex:
  """Parses each program when it is first asked about. One that is damaged says nothing."""

  def __init__(self, programs: Mapping[str, bytes]) -> None:
    self._programs = programs
    self._modules: dict[str, _Module] = {}

  def find(self, module: str, program_id: str, name: str) -> Instruction:
    key = f"{module}({program_id})"
    if key not in self._modules:
      try:
        proto = hlo_pb2.HloProto.FromString(self._programs.get(key, b""))
      except message.DecodeError:
        proto = hlo_pb2.HloProto()
      self._modules[key] = _Module(proto.hlo_module)
    return self._modules[key].find(name)


class _Module:
  def __init__(self, module: hlo_pb2.HloModuleProto) -> None:
    self._places = proto_reader.source_places(module.stack_frame_index)
    self._computations = {computation.id: computation for computation in module.computations}
    self._instructions = {i.name: i for c in module.computations for i in c.instructions}

  def find(self, name: str) -> Instruction:
    found = self._instructions.get(name)
    if found is None:
      return Instruction()
    metadata = found.metadata
    framework_op = f"{metadata.op_name}:{metadata.op_type}" if metadata.op_name else ""
    texts = found.opcode, _shape(found.shape), framework_op, self._source(metadata)
    opcode, shape, framework_op, source = (text[:_LONGEST_TEXT] for text in texts)
    return Instruction(opcode, shape, framework_op, source, self._parts(found))

  def _parts(self, fusion: hlo_pb2.HloInstructionProto) -> tuple[Part, ...]:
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
        parts.append(Part(inner.opcode[:_LONGEST_TEXT], self._source(inner.metadata)))
    return tuple(parts)

  def _source(self, metadata: xla_data_pb2.OpMetadata) -> str:
    own = metadata.source_file, metadata.source_line
    file, line = self._places.get(metadata.stack_frame_id, own)
    return f"{file[:_LONGEST_TEXT]}:{line}" if file else ""


def _shape(shape: xla_data_pb2.ShapeProto, depth: int = 0) -> str:
  if shape.element_type == xla_data_pb2.TUPLE:
    shown = [] if depth else [_shape(inner, 1) for inner in shape.tuple_shapes[:4]]
    return f"({', '.join(shown + ['...'] * (len(shape.tuple_shapes) > len(shown)))})"
  known = shape.element_type in xla_data_pb2.PrimitiveType.values()
  name = xla_data_pb2.PrimitiveType.Name(shape.element_type).lower() if known else "?"
  return f"{name}[{','.join(map(str, shape.dimensions[:32]))}]"
