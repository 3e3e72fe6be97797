"""What a profile says of an op: its kind, where it came from, and how much work it does."""

from collections.abc import Iterator
import re
from typing import NamedTuple

from hlox.xla.hlo import cost
from hlox.xla.hlo.attributes import Frame
from hlox.xla.hlo.attributes import Metadata
from hlox.xla.hlo.formats import proto_writer
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import tile_fusion
from hlox.xla.service import sparse_operands
from hlox.xla.service import user_code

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


class Describer:
  """Describes the ops of an optimised module.

  Attributes:
    proto: The module as a profile holds it.
    written: The part of that for each instruction.
  """

  def __init__(self, module: Module) -> None:
    self._module = module
    self._costs = dict[Computation, cost.Cost]()
    for computation in module.computations():
      self._costs[computation] = cost.total(map(self._cost, computation.instructions))
    self._sparse = sparse_operands.Finder(module)
    self.proto = proto_writer.write_module(module, left_out={})
    ops = (op for computation in module.computations() for op in computation.instructions)
    messages = (i for computation in self.proto.computations for i in computation.instructions)
    self.written = dict(zip(ops, messages, strict=True))
    for op, message in self.written.items():
      if op.opcode == "constant" and op.shape.bytes > _MAX_LITERAL_BYTES:
        message.ClearField("literal")
      elif op.opcode == "fma":  # xprof drops a whole program that has an opcode of hlox's own.
        message.opcode = "custom-call"
        message.custom_call_target = "hlox.fma"
      elif op.opcode == "fusion" and (chief := self._chief(op)).metadata:
        message.metadata.CopyFrom(self.written[chief].metadata)
      for name, value in self._notes(op):
        message.frontend_attributes.map[name] = value

  def describe(self, op: Instruction) -> OpDescription:
    """The work of a loop, a conditional or a tile fusion is left to the ops inside it."""
    chief = self._chief(op)
    origin = chief.metadata or op.metadata
    name, source = self.written[op].name, _source(origin)
    if origin and origin.op_name:
      scope, kind = origin.op_name, origin.op_type or origin.op_name.rpartition("/")[2]
    else:
      scope, kind = f"{self._module.name}/{name}", (origin and origin.op_type) or chief.opcode
    framework_op = f"{scope}:{re.sub('[-:]', '_', kind)}"
    if op.opcode in nesting.CONTROL_FLOW or _is_tile_fusion(op):
      return OpDescription(_category(op, chief), framework_op, source, 0, 0)
    flops = self._cost(op).flops
    return OpDescription(_category(op, chief), framework_op, source, flops, self._bytes(op))

  def describe_whole(self, op: Instruction) -> OpDescription:
    """For a back end that times a tile fusion as one op."""
    about = self.describe(op)
    if not _is_tile_fusion(op):
      return about
    return about._replace(flops=self._cost(op).flops, bytes_accessed=self._bytes(op))

  def _notes(self, op: Instruction) -> Iterator[tuple[str, str]]:
    """What findings need to know, and can't read from an event. docs/tracing.md lists these."""
    if op.opcode != "fusion" and op.opcode != "dot":
      return
    if count := self._cost(op).transcendentals:
      yield "hlox_transcendentals", str(count)
    for product in filter(sparse_operands.is_product, _parts(op)):
      for operand in product.operands:
        shape = f" {operand.shape.without_layout()}" if product.opcode == "dot" else ""
        if (number := self._sparse.argument(operand)) is not None:
          yield f"hlox_argument_{number}", f"mostly zero operand{shape}"
        elif sparse := self._sparse.find(operand):
          yield "hlox_sparse_operand", f"{sparse.kind} operand{shape}"
          yield "hlox_sparse_makers", " ".join(self.written[x].name for x in sparse.makers)
          return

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


def _source(origin: Metadata | None) -> str:
  if not origin or not origin.source_file:
    return ""
  return user_code.blame(origin.stack or (Frame(origin.source_file, origin.source_line),))


def _parts(op: Instruction) -> list[Instruction]:
  """The op, and all that is fused into it."""
  parts = [op]
  for part in parts:
    parts += Fusion.of(part).calls.instructions if part.opcode == "fusion" else ()
  return parts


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
