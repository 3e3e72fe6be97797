"""Makes every array row-major, with transposes where a layout could be observed."""

import dataclasses

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.expand import custom_calls


def remove_layouts(module: Module) -> Module:
  """The entry of the result takes and gives the physical shapes."""
  changed: dict[Computation, Computation] = {}
  for computation in module.computations():
    has_stale_calls = not changed.keys().isdisjoint(computation.callees())
    if has_stale_calls or any(map(_depends_on_layouts, computation.instructions)):
      changed[computation] = _convert(computation, changed, is_entry=computation is module.entry)
  return dataclasses.replace(module, entry=changed[module.entry]) if changed else module


def _depends_on_layouts(instruction: Instruction) -> bool:
  if instruction.opcode in ("bitcast", "custom-call", "outfeed"):
    return True
  shape = instruction.shape
  return shape.layout is not None or (bool(shape.elements) and _has_layout(shape))


def _has_layout(shape: Shape) -> bool:
  return shape.layout is not None or any(map(_has_layout, shape.elements))


def _convert(
  computation: Computation, callees: dict[Computation, Computation], *, is_entry: bool
) -> Computation:
  sequencer = rewrite.Sequencer()
  values: dict[Instruction, Instruction] = {}
  for old in computation.instructions:
    new = old.clone([values[operand] for operand in old.operands], old.shape.without_layout())
    if old.attrs and old.callees():
      new = rewrite.with_callees(new, callees)
    if old.opcode == "bitcast":
      new = _bitcast(old, new.operands[0])
    elif old.opcode == "parameter" and is_entry:
      new = _from_memory(new.clone((), _physical(old.shape)), old.shape)
    elif old.opcode == "outfeed":
      # The host exchanges values through feeds, not memory, so their layouts mean nothing.
      new = rewrite.with_attrs(new, new.operands, outfeed_shape=new.operands[0].shape)
    elif old.opcode == "custom-call":
      new = _custom_call(old, new)
    values[old] = sequencer.add(new, old.metadata)
  root = values[computation.root]
  if is_entry:
    root = _to_memory(root, computation.root.shape)
  return sequencer.finish(computation.name, root)


def _bitcast(old: Instruction, operand: Instruction) -> Instruction:
  memory, shape = _to_memory(operand, old.operands[0].shape), _physical(old.shape)
  if memory.shape.type is shape.type:
    return _from_memory(make.reshape(memory, shape.dims), old.shape)
  return _from_memory(make.op("bitcast", memory, shape=shape), old.shape)


def _custom_call(old: Instruction, new: Instruction) -> Instruction:
  """As in XLA, only a call with layout constraints sees anything but row-major arrays."""
  constraints = old.attrs["operand_layout_constraints"]
  if constraints is None:
    return new
  if custom_calls.is_built_in(old.attrs["custom_call_target"]):
    return rewrite.with_attrs(new, new.operands, operand_layout_constraints=None)
  operands = [_to_memory(x, shape) for x, shape in zip(new.operands, constraints)]
  constraints = tuple(x.shape for x in operands)
  call = rewrite.with_attrs(new, operands, operand_layout_constraints=constraints)
  call.shape = _physical(old.shape)
  return _from_memory(call, old.shape)


def _physical(shape: Shape) -> Shape:
  """The row-major shape that has the same order in memory."""
  if shape.is_tuple:
    return shapes.tuple_of(map(_physical, shape.elements))
  return shape.with_dims(shape.dims[axis] for axis in reversed(shape.minor_to_major))


def _to_memory(x: Instruction, shape: Shape) -> Instruction:
  """Turns a logical value into the physical one for the layout of `shape`."""
  if not _has_layout(shape):
    return x
  if shape.is_tuple:
    return make.tuple_of(_to_memory(y, s) for y, s in zip(make.elements(x), shape.elements))
  return make.transpose(x, reversed(shape.minor_to_major))


def _from_memory(x: Instruction, shape: Shape) -> Instruction:
  """The inverse of `_to_memory`."""
  if not _has_layout(shape):
    return x
  if shape.is_tuple:
    return make.tuple_of(_from_memory(y, s) for y, s in zip(make.elements(x), shape.elements))
  return make.transpose(x, map(shape.minor_to_major[::-1].index, range(shape.rank)))
