"""What a profile says of an op: its kind, where it came from, and how much work it does."""

import re
from typing import NamedTuple

from hlox.xla import hlo_pb2
from hlox.xla.hlo import cost
from hlox.xla.hlo.formats import proto_writer
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import tile_fusion

_PRODUCTS = ("dot", "convolution")
_TRANSCENDENTAL_FLOPS = 10  # Only for judging which op of a fusion matters most.
_MAX_LITERAL_BYTES = 16 << 10  # Weights would make a profile as large as the model.


class OpDescription(NamedTuple):
  """The stats `hlo_category`, `tf_op`, `source`, `flops` and `bytes_accessed` of one execution."""

  category: str
  framework_op: str
  source: str
  flops: int
  bytes_accessed: int


def write_module(
  module: Module,
) -> tuple[hlo_pb2.HloModuleProto, dict[Instruction, hlo_pb2.HloInstructionProto]]:
  """The module as a profile holds it, and the part of that for each instruction."""
  proto = proto_writer.write_module(module, left_out={})
  ops = (op for computation in module.computations() for op in computation.instructions)
  written = dict(zip(ops, (i for c in proto.computations for i in c.instructions), strict=True))
  for op, message in written.items():
    if op.opcode == "constant" and op.shape.bytes > _MAX_LITERAL_BYTES:
      message.ClearField("literal")
  return proto, written


class Describer:
  """Describes the ops of an optimised module."""

  def __init__(self, module: Module) -> None:
    self._module = module
    self._costs = dict[Computation, cost.Cost]()
    for computation in module.computations():
      self._costs[computation] = cost.total(map(self._cost, computation.instructions))

  def describe(self, op: Instruction, name: str) -> OpDescription:
    """The work of a loop, a conditional or a tile fusion is left to the ops inside it."""
    chief = self._chief(op)
    origin = chief.metadata or op.metadata
    source = f"{origin.source_file}:{origin.source_line}" if origin and origin.source_file else ""
    if origin and origin.op_name:
      scope, kind = origin.op_name, origin.op_type or origin.op_name.rpartition("/")[2]
    else:
      scope, kind = f"{self._module.name}/{name}", (origin and origin.op_type) or chief.opcode
    framework_op = f"{scope}:{re.sub('[-:]', '_', kind)}"
    if op.opcode in nesting.CONTROL_FLOW or _is_tile_fusion(op):
      return OpDescription(_category(op, chief), framework_op, source, 0, 0)
    flops = self._cost(op).flops
    return OpDescription(_category(op, chief), framework_op, source, flops, self._bytes(op))

  def describe_whole(self, op: Instruction, name: str) -> OpDescription:
    """For a back end that times a tile fusion as one op."""
    about = self.describe(op, name)
    if not _is_tile_fusion(op):
      return about
    return about._replace(flops=self._cost(op).flops, bytes_accessed=self._bytes(op))

  def _cost(self, op: Instruction) -> cost.Cost:
    counted = cost.of_instruction(op, self._costs)
    if op.opcode == "reduce-window" and roles.scan_axis(op):  # It combines once for each element.
      each = self._costs[op.attrs["to_apply"]]
      return counted._replace(flops=op.operands[0].shape.size * each.flops)
    return counted

  def _chief(self, op: Instruction) -> Instruction:
    """The op that does most of a fusion's work, and so gives it its source line."""

    def work(inner: Instruction) -> tuple[bool, int]:
      own = self._cost(inner)
      has_origin = inner.metadata is not None and inner.opcode not in ("parameter", "constant")
      return has_origin or inner.opcode in _PRODUCTS, (
        own.flops + _TRANSCENDENTAL_FLOPS * own.transcendentals
      )

    while op.opcode == "fusion":
      op = max(reversed(Fusion.of(op).calls.instructions), key=work)
    return op

  def _bytes(self, op: Instruction) -> int:
    if op.opcode != "fusion":
      return self._cost(op).bytes_accessed
    return sum(_bytes_read(op)) + _bytes_written(op)


def _is_tile_fusion(op: Instruction) -> bool:
  return op.opcode == "fusion" and Fusion.of(op).kind == tile_fusion.KIND


def _category(op: Instruction, chief: Instruction) -> str:
  if op.opcode != "fusion":
    return op.opcode
  if _is_tile_fusion(op):
    return "tile fusion"
  return "loop fusion" if Fusion.of(op).kind == loop_fusion.KIND else chief.opcode


def _updates(root: Instruction) -> list[Instruction]:
  """What the root of a fusion writes into the operands that it updates in place."""
  if root.opcode == "scatter":
    return list(root.operands[-roles.updates_in_place(root) :])
  return [root.operands[1]] if roles.updates_in_place(root) else []


def _bytes_read(fusion: Instruction) -> list[int]:
  """Of each operand. A loop that takes a row of a large array at each turn reads only that row."""
  fused = Fusion.of(fusion).calls
  users, root = fused.users(), fused.root
  updated = root.operands[: roles.updates_in_place(root)]

  def read_by(user: Instruction, parameter: Instruction) -> int:
    if user is root and parameter in updated:
      update: Instruction = _updates(root)[updated.index(parameter)]
      return update.shape.bytes if root.opcode == "scatter" else 0
    is_part = user.opcode in roles.READS_PART and user.operands[0] is parameter
    return (user if is_part else parameter).shape.bytes

  return [min(sum(read_by(user, p) for user in users[p]), p.shape.bytes) for p in fused.parameters]


def _bytes_written(fusion: Instruction) -> int:
  return sum(value.shape.bytes for value in _updates(Fusion.of(fusion).calls.root) or [fusion])
