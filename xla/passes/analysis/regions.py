"""Reads and rebuilds the computations of loops and conditionals, in the form `flatten` gives."""

from collections.abc import Mapping, Sequence

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.simplify import dead_code


def inputs(region: Computation) -> dict[Instruction, int]:
  """The instructions that read the parameter, with the index that each reads."""
  (parameter,) = region.parameters
  return {
    i: i.attrs["index"]
    for i in region.instructions
    if i.opcode == "get-tuple-element" and i.operands[0] is parameter
  }


def rebuild(
  region: Computation,
  input_shapes: Sequence[Shape],
  new_inputs: Mapping[Instruction, int],
  outputs: Sequence[Instruction] | Instruction,
) -> Computation:
  """A region with another signature.

  Args:
    region: Has the instructions to keep.
    input_shapes: The elements of the new parameter.
    new_inputs: Any instructions of `region`, with the element that takes the place of each.
    outputs: The elements of the new root, or a condition's root.
  """
  parameter = region.parameters[0].clone((), shapes.tuple_of(input_shapes))
  reads = {index: make.element(parameter, index) for index in sorted(set(new_inputs.values()))}
  copies = {old: reads[index] for old, index in new_inputs.items()}
  instructions = [parameter, *reads.values()]
  roots = [outputs] if isinstance(outputs, Instruction) else outputs
  for old in dead_code.needed(region.instructions, roots, new_inputs):
    copies[old] = old.clone([copies[operand] for operand in old.operands])
    instructions.append(copies[old])
  if isinstance(outputs, Instruction):
    root = copies[outputs]
  else:
    root = make.tuple_of([copies[result] for result in outputs])
    instructions.append(root)
  return dead_code.prune(Computation(region.name, [parameter], instructions, root))


def results(new: Instruction, elements: Sequence[Instruction]) -> Instruction:
  """A tuple for a rule to return, which keeps `new` for its side effects though nothing reads it.

  The tuple has an extra element, so only `dead_code.apply`, which removes it, can take it.
  """
  return make.tuple_of([*elements, new])


def inline(
  region: Computation, arguments: Sequence[Instruction], into: rewrite.Sequencer | None = None
) -> list[Instruction]:
  """Copies a body or branch onto `arguments`, and returns its results.

  If it may have side effects, pass `into`, which gets every copy in order.
  """
  copies = {read: arguments[index] for read, index in inputs(region).items()}
  for old in region.instructions:
    if old not in copies and old.opcode != "parameter" and old is not region.root:
      new = copies[old] = old.clone([copies[operand] for operand in old.operands])
      if into is not None:
        into.placed[new] = None
  return [copies[result] for result in region.root.operands]


def splice(
  computation: Computation, runs: Mapping[Instruction, tuple[Computation, int, int]]
) -> Computation:
  """Replaces loops and conditionals by straight-line code, with side effects kept in order.

  Args:
    computation: Holds them.
    runs: For each, the region that runs, the number of the operand that it takes, and how many
      times it runs, each time on its last results.
  """
  if not runs:
    return computation
  sequencer = rewrite.Sequencer()
  copies: dict[Instruction, Instruction] = {}
  states: dict[Instruction, Sequence[Instruction]] = {}
  for old in computation.instructions:
    if old in runs:
      region, operand, times = runs[old]
      states[old] = copies[old.operands[operand]].operands
      for _ in range(times):
        states[old] = inline(region, states[old], sequencer)
    elif old.opcode == "get-tuple-element" and old.operands[0] in states:
      copies[old] = states[old.operands[0]][old.attrs["index"]]
    else:
      copies[old] = old.clone([copies[operand] for operand in old.operands])
      sequencer.placed[copies[old]] = None
  return dead_code.prune(sequencer.finish(computation.name, copies[computation.root]))
