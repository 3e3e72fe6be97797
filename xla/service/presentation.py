"""Shows an optimised module as users of XLA expect to see it. No compilation needs this."""

import dataclasses

from hlox.xla.backends.cpu.library import dispatch
from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import grouping
from hlox.xla.passes.fusion import nesting
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.simplify import dead_code

_NOT_ON_REGISTERS = nesting.CONTROL_FLOW | {"parameter", "constant", "tuple", "bitcast", "fusion"}


def present(optimized: ir.Module, original: ir.Module) -> ir.Module:
  """The optimised program, with the original's signature and with its inline code as fusions."""
  fused = nesting.transform_sequences(optimized, lambda computation, _: _fuse(computation))
  return with_signature(fused, original)


def with_signature(optimized: ir.Module, original: ir.Module) -> ir.Module:
  return dataclasses.replace(original, entry=_with_signature(optimized.entry, original.entry))


def _is_on_registers(op: Instruction) -> bool:
  """Whether the CPU's computation emitter writes the op as straight-line code."""
  if op.opcode == "get-tuple-element":
    return _is_on_registers(op.operands[0])
  if op.opcode == "reshape":
    return roles.is_small(op.shape)
  return not (
    op.opcode in _NOT_ON_REGISTERS or dispatch.is_library_call(op) or dispatch.has_no_code(op)
  )


def _fuse(computation: ir.Computation) -> ir.Computation:
  """Makes a fusion of each run of two or more connected ops on registers."""

  def unit(op: Instruction) -> grouping.Unit:
    if not _is_on_registers(op):
      return grouping.plain_unit(op, early=op.opcode in ("parameter", "constant"))
    scalars = [x for x in op.operands if x.opcode == "constant" and not x.shape.dims]
    inputs = {x: 1 for x in op.operands if x not in scalars}
    return grouping.Unit([*scalars, op], [op], inputs, rows=1)

  def fusion_for(group: grouping.Group) -> grouping.Caller | None:
    return Fusion.of_loop if len(group.units) > 1 else None

  groups = grouping.merge_units(
    map(unit, computation.instructions), accept=lambda *_: True, shares=lambda *_: False
  )
  return dead_code.prune(grouping.rebuild(computation, groups, fusion_for))


def _with_signature(flat: ir.Computation, original: ir.Computation) -> ir.Computation:
  """`flat` takes and gives leaves, each as the row-major array of its order in memory."""
  parameters = [parameter.clone(()) for parameter in original.parameters]
  leaves = [leaf for parameter in parameters for leaf in make.leaves(parameter)]
  values = {old: _bitcast(new, old.shape) for old, new in zip(flat.parameters, leaves, strict=True)}
  sequencer = rewrite.Sequencer()
  for parameter in parameters:
    sequencer.add(parameter)
  for old in flat.instructions:
    if old.opcode != "parameter":
      values[old] = sequencer.add(old.clone([values[operand] for operand in old.operands]))
  shape = original.root.shape
  outputs = map(_bitcast, make.leaves(values[flat.root]), shape.leaves())
  root = tuples.nest(shape, outputs, make.tuple_of)
  return dead_code.prune(sequencer.finish(original.name, root))


def _bitcast(x: Instruction, shape: Shape) -> Instruction:
  return x if x.shape == shape else Instruction("bitcast", shape, [x])
