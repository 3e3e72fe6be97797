"""Reads an HloModuleProto into a verified module."""

from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sharding
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import annotations
from hlox.xla.hlo.formats import attribute_proto
from hlox.xla.hlo.formats import module_header
from hlox.xla.hlo.formats import proto_literals
from hlox.xla.hlo.formats import size_proto
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.formats import stack_frames
from hlox.xla.hlo.formats import synchronous
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats import value_proto
from hlox.xla.hlo.formats.form import finish
from hlox.xla.hlo.formats.form import Form
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.shape import Shape

# Recent XLA puts the computation's number in the high half of an instruction's id, but not always
# in the references to it.
_LOCAL_ID = 0xFFFFFFFF


def read_module(message: hlo_pb2.HloModuleProto, literals: proto_literals.Literals) -> ir.Module:
  """Consumes `message`: some of its fields are cleared. `literals` are those that it lacks."""
  reader = _Reader(message, literals)
  symbols = size_proto.take(message, {"symbols": module_header.BOUNDS}).get("symbols", ())
  with size_text.declaring(symbols):
    settings = size_proto.take(message, {"requirements": module_header.REQUIREMENTS})
    for computation in message.computations:
      reader.read_computation(computation)
  entry = reader.computations.get(message.entry_computation_id)
  if entry is None:
    raise HloError("the HloModuleProto has no entry computation")
  has_symbols = any(parameter.shape.is_symbolic for parameter in entry.parameters)
  if message.HasField("host_program_shape") and not has_symbols:
    signature = message.host_program_shape
    parameters = tuple(map(value_proto.shape_from_proto, signature.parameters))
    module_header.set_entry_layout(
      entry, parameters, value_proto.shape_from_proto(signature.result)
    )
  module = ir.Module(message.name or entry.name, entry, **settings)
  module.aliases = tuple(
    attributes.Alias(
      tuple(alias.output_shape_index),
      alias.parameter_number,
      tuple(alias.parameter_shape_index),
      alias.kind == hlo_pb2.MUST_ALIAS,
    )
    for alias in message.input_output_alias.entries
  )
  module.donors = tuple(
    (donor.parameter_number, tuple(donor.parameter_shape_index))
    for donor in message.buffer_donor.entries
  )
  if pairs := message.frontend_attributes.map:
    module.annotations["frontend_attributes"] = tuple(sorted(pairs.items()))
  verifier.check_aliases(module)
  return finish(module, reader.is_dynamic)


class _Reader:
  def __init__(self, module: hlo_pb2.HloModuleProto, literals: proto_literals.Literals) -> None:
    self._literals = literals
    self.is_dynamic = False
    self.computations: dict[int, ir.Computation] = {}
    self._payloads = module.payloads
    self._stacks = stack_frames.read(module.stack_frame_index)
    self._depths: dict[ir.Computation, int] = {}
    self._forms: dict[bytes, Form] = {}
    self._shapes: dict[bytes, Shape] = {}

  def read_computation(self, message: hlo_pb2.HloComputationProto) -> None:
    if message.id in self.computations:
      raise HloError(f"two computations have the id {message.id}")
    defined: dict[int, ir.Instruction] = {}
    depth = 0
    for source in message.instructions:
      name, number = source.name, source.id & _LOCAL_ID
      try:
        if number in defined:
          raise HloError(f"two instructions have the id {source.id}")
        literal = self._literals.get((len(self.computations), len(defined)))
        defined[number], callee_depth = self._instruction(source, defined, literal)
      except HloError as error:
        raise HloError(f"{error.message} (at {name} in {message.name})") from None
      if callee_depth > depth:
        depth = callee_depth
    root = defined.get(message.root_id & _LOCAL_ID)
    if root is None:
      raise HloError(f"the root of computation {message.name} is not among its instructions")
    instructions = synchronous.make_synchronous(list(defined.values()))
    parameters = verifier.ordered_parameters(message.name, instructions)
    computation = ir.Computation(message.name or "computation", parameters, instructions, root)
    self._depths[computation] = verifier.call_depth(message.name, [depth])
    self.computations[message.id] = computation

  def _instruction(
    self, message: hlo_pb2.HloInstructionProto, defined: dict[int, ir.Instruction], literal: Any
  ) -> tuple[ir.Instruction, int]:
    try:
      operands = [defined[number & _LOCAL_ID] for number in message.operand_ids[:]]
    except KeyError as error:
      raise HloError(f"{message.opcode}: operand {error} is not defined before it") from None
    name, source, metadata = message.name, message.metadata, None
    stack = self._stacks.get(source.stack_frame_id, ())
    file, line = stack[0][:2] if stack else (source.source_file, source.source_line)
    op_type, op_name = source.op_type, source.op_name
    if op_name or op_type or file or line:
      metadata = attributes.Metadata(op_type, op_name, file, line, stack)
    for field in ("name", "id", "operand_ids", "metadata"):
      message.ClearField(field)
    if message.comparison_order == "TOTAL" and operands and operands[0].shape.type.is_float:
      message.comparison_type = "TOTALORDER"  # Newer XLA has a field of its own for this.
    key = message.SerializeToString()
    if literal is not None or (form := self._forms.get(key)) is None:
      form = self._form(message, defined, literal)
      if literal is None and not message.control_predecessor_ids:
        self._forms[key] = form
    instruction = form.instantiate(name, operands, metadata)
    self.is_dynamic |= form.is_dynamic
    return instruction, form.depth

  def _form(
    self, message: hlo_pb2.HloInstructionProto, defined: dict[int, ir.Instruction], literal: Any
  ) -> Form:
    op = op_table.lookup_for_reading(message.opcode)
    kinds = {a.name: a.syntax for a in op.attributes.values() if a.syntax in syntax.SYMBOLIC}
    symbolic = size_proto.take(message, kinds | {"shape": syntax.SHAPE})
    key = message.shape.SerializeToString()
    if (shape := symbolic.pop("shape", None) or self._shapes.get(key)) is None:
      shape = self._shapes[key] = value_proto.shape_from_proto(message.shape)
    if message.HasField("backend_config_payload"):
      message.backend_config = self._payload(message.backend_config_payload)
    try:
      callees = [self.computations[number] for number in message.called_computation_ids[:]]
    except KeyError as error:
      raise HloError(f"{op.name}: computation {error} is not defined before it") from None
    attrs = _callee_attrs(op, callees) | symbolic
    if literal is not None and "literal" in op.attributes:
      attrs["literal"] = literal
    for name, attribute in op.attributes.items():
      try:
        if attribute.syntax is syntax.REPLICA_GROUPS:
          attrs[name] = attribute_proto.read_replica_groups(message)
        elif name not in attrs:
          attrs[name] = attribute_proto.read(message, attribute)
      except (ValueError, LookupError, ArithmeticError):
        raise HloError(f"{op.name}: the field {attribute.field} is invalid") from None
    if op.name == "compare" and attrs["type"] != "TOTALORDER":
      attrs["type"] = None  # XLA spells out the one that follows from the operands' type.
    depth = max((self._depths[callee] for callee in callees), default=0)
    return Form(op, shape, attrs, _annotations(message, op, defined) or None, depth)

  def _payload(self, payload: Any) -> bytes:
    if payload.value or not self._payloads:
      return bytes(payload.value)
    if not 0 <= payload.id < len(self._payloads):
      raise HloError(f"the module has no payload {payload.id}")
    return bytes(self._payloads[payload.id])


def _callee_attrs(op: Op, callees: list[ir.Computation]) -> dict[str, Any]:
  names = [name for name in ir.CALLEE_ATTRIBUTES if name in op.attributes]
  if names and op.attributes[names[0]].syntax is syntax.COMPUTATIONS:
    return {names[0]: tuple(callees)}
  if len(names) != len(callees):
    raise HloError(f"{op.name}: must call {len(names)} computations, but calls {len(callees)}")
  return dict(zip(names, callees))


def _annotations(
  message: hlo_pb2.HloInstructionProto, op: Op, defined: dict[int, ir.Instruction]
) -> dict[str, Any]:
  found: dict[str, Any] = {}
  if message.HasField("parameter_replication"):
    found["parameter_replication"] = tuple(message.parameter_replication.replicated_at_leaf_buffers)
  if message.is_composite:
    found["is_composite"] = True
  if message.HasField("sharding"):
    try:
      found["sharding"] = sharding.from_message(message.sharding)
    except ValueError as error:
      raise HloError(f"{op.name}: its sharding is invalid: {error}") from None
  if message.HasField("frontend_attributes") and (pairs := message.frontend_attributes.map):
    found["frontend_attributes"] = tuple(sorted(pairs.items()))
  if message.backend_config and "backend_config" not in op.attributes:
    found["backend_config"] = syntax.from_bytes(message.backend_config)
  if message.control_predecessor_ids:
    earlier = [defined.get(number & _LOCAL_ID) for number in message.control_predecessor_ids]
    if None in earlier:
      raise HloError(f"{op.name}: a control predecessor is not defined before it")
    found[annotations.CONTROL_PREDECESSORS] = tuple(earlier)
  return found
