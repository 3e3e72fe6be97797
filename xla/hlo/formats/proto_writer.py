"""Writes a module as an HloModuleProto that XLA reads."""

import itertools
from typing import Any

from hlox.xla import hlo_pb2
from hlox.xla.hlo import ir
from hlox.xla.hlo import names
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sharding
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.formats import annotations
from hlox.xla.hlo.formats import attribute_proto
from hlox.xla.hlo.formats import module_header
from hlox.xla.hlo.formats import proto_literals
from hlox.xla.hlo.formats import size_proto
from hlox.xla.hlo.formats import stack_frames
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats import value_proto
from hlox.xla.hlo.formats.attribute_proto import text_field
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape


def write_module(
  module: ir.Module, left_out: dict[tuple[int, ...], ir.Instruction]
) -> hlo_pb2.HloModuleProto:
  """Leaves out the literals of large constants, and adds those constants to `left_out`."""
  message = hlo_pb2.HloModuleProto(name=text_field(module.name))
  writer = _Writer(left_out, stack_frames.Writer(message.stack_frame_index, text_field))
  for computation in module.computations():
    writer.write_computation(computation, message.computations.add())
  entry = message.computations[-1]
  message.entry_computation_id, message.entry_computation_name = entry.id, entry.name
  message.host_program_shape.CopyFrom(entry.program_shape)
  for fused in writer.fused:
    message.computations[writer.computation_ids[fused] - 1].is_fusion_computation = True
  for alias in module.aliases:
    message.input_output_alias.entries.add(
      output_shape_index=alias.output_index,
      parameter_number=alias.parameter,
      parameter_shape_index=alias.parameter_index,
      kind=hlo_pb2.MUST_ALIAS if alias.must_alias else hlo_pb2.MAY_ALIAS,
    )
  for number, index in module.donors:
    message.buffer_donor.entries.add(parameter_number=number, parameter_shape_index=index)
  _write_frontend_attributes(module.annotations, message)
  for key, text in module_header.size_settings(module).items():
    size_proto.put(message, key, text)
  return message


class _Writer:
  def __init__(
    self, left_out: dict[tuple[int, ...], ir.Instruction], stacks: stack_frames.Writer
  ) -> None:
    self._left_out = left_out
    self._stacks = stacks
    self.computation_ids: dict[ir.Computation, int] = {}
    self.fused: list[ir.Computation] = []
    self._next_id = itertools.count(1)
    self._namer, self._computation_namer = names.Namer(), names.Namer()
    self._shapes: dict[Shape, Any] = {}

  def write_computation(
    self, computation: ir.Computation, message: hlo_pb2.HloComputationProto
  ) -> None:
    message.name = self._computation_namer.unique(computation.name)
    message.id = self.computation_ids[computation] = len(self.computation_ids) + 1
    ids: dict[ir.Instruction, int] = {}
    parameter_names = {}
    for instruction in computation.instructions:
      ids[instruction], name = next(self._next_id), self._namer.unique(instruction.name)
      if instruction.opcode == "parameter":
        parameter_names[instruction] = name
      written = message.instructions.add(
        name=name,
        id=ids[instruction],
        opcode=instruction.opcode,
        shape=self._shape(instruction.shape),
        operand_ids=[ids[operand] for operand in instruction.operands],
      )
      if instruction.shape.is_symbolic:
        size_proto.put(written, "shape", instruction.shape.to_text())
      if _is_large_constant(instruction):
        self._left_out[message.id - 1, len(ids) - 1] = instruction
      elif instruction.attrs:
        self._write_attributes(instruction, written)
      if instruction.metadata:
        *texts, line, stack = instruction.metadata
        source = written.metadata
        source.op_type, source.op_name, source.source_file = map(text_field, texts)
        source.source_line = stack_frames.line_field(line)
        source.stack_frame_id = self._stacks.number(stack)
      if instruction.annotations:
        _write_annotations(instruction.annotations, written, ids)
    message.root_id = ids[computation.root]
    signature = message.program_shape
    signature.parameters.extend(self._shape(p.shape) for p in computation.parameters)
    signature.parameter_names.extend(parameter_names[p] for p in computation.parameters)
    signature.result.CopyFrom(self._shape(computation.root.shape))

  def _write_attributes(
    self, instruction: ir.Instruction, message: hlo_pb2.HloInstructionProto
  ) -> None:
    opcode, attrs = instruction.opcode, instruction.attrs
    if opcode == "constant":
      value_proto.literal_to_proto(attrs["literal"], message.literal, instruction.shape)
      return
    if opcode == "outfeed" and attrs["outfeed_shape"] is None:
      attrs = attrs | {"outfeed_shape": instruction.operands[0].shape}
    elif opcode == "custom-call":
      message.constrain_layout = attrs["operand_layout_constraints"] is not None
    elif opcode == "topk":
      message.is_stable = True
    elif opcode == "fusion":
      self.fused.append(Fusion.of(attrs).calls)
    for name, attribute in op_table.OPS[opcode].attributes.items():
      if attribute.syntax in syntax.SYMBOLIC and symbolic.sizes_in(attrs[name]):
        size_proto.put(message, name, attribute.syntax.print(attrs[name]))
      elif name not in ir.CALLEE_ATTRIBUTES:
        attribute_proto.write(message, attribute, attrs[name])
    message.called_computation_ids.extend(self.computation_ids[c] for c in instruction.callees())

  def _shape(self, shape: Shape) -> Any:
    if (message := self._shapes.get(shape)) is None:
      message = self._shapes[shape] = value_proto.shape_to_proto(shape)
    return message


def _is_large_constant(instruction: ir.Instruction) -> bool:
  is_array = instruction.opcode == "constant" and instruction.shape.is_array
  return is_array and instruction.shape.bytes >= proto_literals.LARGE_BYTES


def _write_annotations(
  values: dict[str, Any], message: hlo_pb2.HloInstructionProto, ids: dict[ir.Instruction, int]
) -> None:
  if "sharding" in values:
    sharding.to_message(values["sharding"], message.sharding)
  if "backend_config" in values:
    message.backend_config = syntax.to_bytes(values["backend_config"])
  if "parameter_replication" in values:
    message.parameter_replication.replicated_at_leaf_buffers.extend(values["parameter_replication"])
  message.is_composite = values.get("is_composite", False)
  earlier = values.get(annotations.CONTROL_PREDECESSORS, ())
  message.control_predecessor_ids.extend(ids[i] for i in earlier if i in ids)
  _write_frontend_attributes(values, message)


def _write_frontend_attributes(values: dict[str, Any], message: Any) -> None:
  for key, value in values.get("frontend_attributes", ()):
    message.frontend_attributes.map[text_field(key)] = text_field(value)
