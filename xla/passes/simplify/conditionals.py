"""Removes conditionals whose branch is known, or whose branches are cheaper than branching."""

import functools

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.simplify import dead_code

_FREE = frozenset({"parameter", "get-tuple-element", "tuple", "constant"})
_SAFE = op_table.ELEMENTWISE | numbering.MOVEMENT | {"iota"}


def remove_conditionals(module: Module, machine: Machine) -> Module:
  rule = functools.partial(_as_selects, tuning=machine.tuning.passes)
  return rewrite.map_computations(module, lambda c: dead_code.apply(_inline_known(c), rule))


def _inline_known(computation: Computation) -> Computation:
  runs = {}
  for instruction in computation.instructions:
    if instruction.opcode == "conditional":
      branches = instruction.attrs["branch_computations"]
      selector = 0 if len(branches) == 1 else patterns.uniform_value(instruction.operands[0])
      if isinstance(selector, bool):
        selector = 0 if selector else 1
      if selector is not None:
        taken = selector if 0 <= selector < len(branches) else len(branches) - 1
        runs[instruction] = branches[taken], 1 + taken, 1
  return regions.splice(computation, runs)


def _as_selects(instruction: Instruction, tuning: Passes) -> Instruction | None:
  if instruction.opcode != "conditional":
    return None
  branches = instruction.attrs["branch_computations"]
  work = [i for branch in branches for i in branch.instructions if i.opcode not in _FREE]
  if len(branches) > tuning.max_selected_branches or len(work) > tuning.max_selected_ops:
    return None
  if not all(i.opcode in _SAFE for i in work):
    return None
  if any(not s.is_array or s.type.is_complex or not s.size for s in instruction.shape.elements):
    return None
  selector, *operands = instruction.operands
  outcomes = [regions.inline(b, operand.operands) for b, operand in zip(branches, operands)]
  most = tuning.max_selected_elements
  large = [set(choices) for choices in zip(*outcomes) if choices[0].shape.size > most]
  updates = [choices for choices in large if len(choices) > 1]
  if updates and (len(branches) > 2 or not all(_is_optional_update(u, most) for u in updates)):
    return None
  if sum(i.shape.size > most for i in work) > len(updates):
    return None
  results = outcomes.pop()  # The last branch also takes the selectors that are out of range.
  for number, outcome in enumerate(outcomes):
    taken = selector
    if selector.shape.type is not et.PRED:
      taken = make.compare(selector, make.constant(number, selector.shape.type), "EQ")
    results = [make.select(taken, value, otherwise) for value, otherwise in zip(outcome, results)]
  return make.tuple_of(results)


def _is_optional_update(choices: set[Instruction], most: int) -> bool:
  """Whether one is a small update of the other. A later pass selects only the window."""
  updates = (x for x in choices if x.opcode == "dynamic-update-slice")
  return any(x.operands[0] in choices and x.operands[1].shape.size <= most for x in updates)
