"""Kernels: what a fusion computes, as stages that read and write flat buffers."""

import dataclasses
from typing import Any, NamedTuple

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import lowering
from hlox.xla.codegen import nest as nests
from hlox.xla.hlo import ir
from hlox.xla.hlo.ops.records import Fusion
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.fusion import loop_fusion
from hlox.xla.passes.fusion import roles


class LibraryStage(NamedTuple):
  """A stage that the back end runs by calling a function of its own."""

  instruction: ir.Instruction
  operands: list[ex.Buffer]
  result: ex.Buffer


@dataclasses.dataclass(eq=False)
class Kernel:
  """Stages to run in order, on all rows or on any run of them at a time.

  Attributes:
    rows: Into how many equal, independent parts the stages can be cut.
    temporaries: What only the stages themselves use.
    in_place: Pairs (result, operand) where the result must start out holding the operand.
  """

  operands: list[ex.Buffer]
  results: list[ex.Buffer]
  stages: list[nests.Nest | LibraryStage]
  rows: int
  temporaries: list[ex.Buffer] = dataclasses.field(default_factory=list)
  in_place: tuple[tuple[int, int], ...] = ()

  def overwritable(self) -> list[tuple[int, int]]:
    """Pairs (result, operand) that may share memory: each element is read before it is written."""
    nest = self.stages[0]
    if len(self.stages) > 1 or self.in_place or not isinstance(nest, nests.Nest):
      return []
    if nest.kind is not nests.Kind.MAP:
      return []
    place = nest.targets[0].index
    elsewhere = {node.data for node in nest.nodes if node.op is ex.LOAD and node.index != place}
    return [
      (r, o)
      for r, result in enumerate(self.results)
      for o, operand in enumerate(self.operands)
      if operand not in elsewhere
      and (operand.size, operand.type.bytes) == (result.size, result.type.bytes)
    ]


def from_fusion(op: ir.Instruction) -> Kernel:
  fusion = Fusion.of(op)
  fused = fusion.calls
  operands = [_buffer(operand.shape) for operand in op.operands]
  if fusion.kind != loop_fusion.KIND:
    return _from_tile_fusion(fused, operands, fusion.rows)
  results = [_buffer(shape) for shape in op.shape.leaves()]
  nest = lowering.lower(fused, operands, results)
  updated = fused.root.operands[: roles.updates_in_place(fused.root)]
  in_place = tuple(enumerate(parameter.attrs["number"] for parameter in updated))
  return Kernel(operands, results, [nest], nest.rows, in_place=in_place)


def _from_tile_fusion(fused: ir.Computation, operands: list[ex.Buffer], rows: int) -> Kernel:
  buffers = {
    parameter: [buffer] for parameter, buffer in zip(fused.parameters, operands, strict=True)
  }
  stages: list[nests.Nest | LibraryStage] = []
  made: list[ex.Buffer] = []
  for instruction in fused.instructions:
    taken = [buffer for operand in instruction.operands for buffer in buffers[operand]]
    if instruction.opcode in ("reshape", "tuple"):
      buffers[instruction] = taken
    elif instruction.opcode == "get-tuple-element":
      buffers[instruction] = [taken[instruction.attrs["index"]]]
    elif instruction.opcode != "parameter":
      own = buffers[instruction] = [_buffer(shape) for shape in instruction.shape.leaves()]
      made += own
      if (stage := Fusion.of(instruction)).kind == loop_fusion.KIND:
        stages.append(lowering.lower(stage.calls, taken, own))
      else:
        stages.append(LibraryStage(instruction, taken, own[0]))
  results = buffers[fused.root]
  return Kernel(operands, results, stages, rows, [b for b in made if b not in results])


def _buffer(shape: Shape) -> ex.Buffer:
  return ex.Buffer(shape.type, shape.size)


def signature(computation: ir.Computation) -> tuple[Any, ...]:
  """A key that is equal for computations which do the same thing, whatever their names."""
  numbers = {instruction: n for n, instruction in enumerate(computation.instructions)}
  return tuple(
    (i.opcode, i.shape, *[numbers[o] for o in i.operands], *map(_attribute_key, i.attrs.values()))
    for i in computation.instructions
  ) + (numbers[computation.root],)


def _attribute_key(value: Any) -> Any:
  if isinstance(value, ir.Computation):
    return signature(value)
  return value.tobytes() if hasattr(value, "tobytes") else value
