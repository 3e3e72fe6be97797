"""Removes instructions whose values nothing uses."""

from collections.abc import Container, Iterable, Mapping, Sequence

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite


def needed(
  instructions: Sequence[Instruction],
  results: Iterable[Instruction],
  given: Container[Instruction] = (),
) -> list[Instruction]:
  """The instructions that `results` and side effects need, in order, stopping at `given` ones."""
  live = set(results)
  kept = []
  has_side_effect = op_table.has_side_effect
  for instruction in reversed(instructions):
    if (instruction in live or has_side_effect(instruction)) and instruction not in given:
      live.update(instruction.operands)
      kept.append(instruction)
  kept.reverse()
  return kept


def prune(computation: Computation) -> Computation:
  """Keeps the parameters, the side effects in their order, and what they and the root need."""
  kept = needed(computation.instructions, [computation.root, *computation.parameters])
  if len(kept) == len(computation.instructions):
    return computation
  return Computation(computation.name, computation.parameters, kept, computation.root)


def rewrite_and_prune(module: Module, rule: rewrite.Rule) -> Module:
  """Like `rewrite.rewrite_module`, and leaves nothing behind.

  A rule may replace a tuple-shaped op by a `tuple`, which its users then see through.
  """
  return rewrite.map_computations(module, lambda computation: apply(computation, rule))


def apply(computation: Computation, rule: rewrite.Rule) -> Computation:
  """`rewrite_and_prune` for one computation."""
  result = rewrite.rewrite(computation, lambda i: _see_through_tuple(i) or rule(i))
  return computation if result is computation else prune(result)


def apply_each(computation: Computation, rules: Mapping[Instruction, rewrite.Rule]) -> Computation:
  """Like `apply`, with a rule of its own for each of some instructions."""
  result = rewrite.rewrite(computation, _see_through_tuple, rules) if rules else computation
  return computation if result is computation else prune(result)


def _see_through_tuple(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "get-tuple-element" or instruction.operands[0].opcode != "tuple":
    return None
  index: int = instruction.attrs["index"]
  return instruction.operands[0].operands[index]
