"""Replaces instructions by values that may need later ones, which a rule of `rewrite` cannot do."""

from collections.abc import Container, Mapping
import itertools

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite


def earlier_effects(computation: Computation) -> dict[Instruction, Instruction]:
  """Maps each op with a side effect to the one that must come before it."""
  effects = filter(op_table.has_side_effect, computation.instructions)
  return {later: earlier for earlier, later in itertools.pairwise(effects)}


def give_origin(replacement: Instruction, origin: Instruction, old: Container[Instruction]) -> None:
  """Gives the metadata of `origin` to the new instructions of a replacement."""
  pending = [replacement]
  for op in pending:
    if op not in old and op.metadata is None and origin.metadata is not None:
      op.metadata = origin.metadata
      pending += op.operands


def substitute(
  computation: Computation, replacements: Mapping[Instruction, Instruction]
) -> Computation:
  """Each replacement is a graph over the computation's own instructions, and makes no cycle.

  Instructions keep their order, except that they move up to where a replacement needs them.
  """
  earlier = earlier_effects(computation)
  sequencer = rewrite.Sequencer()
  new: dict[Instruction, Instruction] = {}
  stack = computation.instructions[::-1]
  while stack:
    op = stack[-1]
    if op in new:
      stack.pop()
      continue
    needs = [replacements[op]] if op in replacements else list(op.operands)
    needs += [earlier[op]] if op in earlier else []
    if missing := [x for x in needs if x not in new]:
      stack += reversed(missing)
    elif op in replacements:
      new[op] = new[replacements[op]]
    else:
      operands = tuple(new[x] for x in op.operands)
      new[op] = sequencer.add(op if operands == op.operands else op.clone(operands))
  return sequencer.finish(computation.name, new[computation.root])
