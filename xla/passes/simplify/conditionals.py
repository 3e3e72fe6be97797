"""Removes conditionals whose branch is known, or whose branches are cheaper than branching."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.simplify import dead_code

# The most that all branches together may hold, if they are all to run.
_MAX_BRANCHES = 4
_MAX_OPS = 32
_MAX_ELEMENTS = 64

_FREE = frozenset({"parameter", "get-tuple-element", "tuple", "constant"})
_SAFE = op_table.ELEMENTWISE | numbering.MOVEMENT | {"iota"}


def remove_conditionals(module: Module) -> Module:
  return rewrite.map_computations(
    module, lambda computation: dead_code.apply(_inline_known_branches(computation), _as_selects)
  )


def _inline_known_branches(computation: Computation) -> Computation:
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


def _as_selects(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "conditional":
    return None
  branches = instruction.attrs["branch_computations"]
  work = [i for branch in branches for i in branch.instructions if i.opcode not in _FREE]
  if len(branches) > _MAX_BRANCHES or len(work) > _MAX_OPS:
    return None
  if not all(i.opcode in _SAFE for i in work):
    return None
  if any(not s.is_array or s.type.is_complex or not s.size for s in instruction.shape.elements):
    return None
  selector, *operands = instruction.operands
  outcomes = [regions.inline(b, operand.operands) for b, operand in zip(branches, operands)]
  large = [set(choices) for choices in zip(*outcomes) if _is_large(choices[0])]
  updates = [choices for choices in large if len(choices) > 1]
  if updates and (len(branches) > 2 or not all(map(_is_optional_update, updates))):
    return None
  if sum(map(_is_large, work)) > len(updates):
    return None
  results = outcomes.pop()  # The last branch also takes the selectors that are out of range.
  for number, outcome in enumerate(outcomes):
    taken = selector
    if selector.shape.type is not et.PRED:
      taken = make.compare(selector, make.constant(number, selector.shape.type), "EQ")
    results = [
      make.op("select", make.broadcast(taken, value.shape.dims), value, otherwise)
      for value, otherwise in zip(outcome, results)
    ]
  return make.tuple_of(results)


def _is_large(instruction: Instruction) -> bool:
  return instruction.shape.size > _MAX_ELEMENTS


def _is_optional_update(choices: set[Instruction]) -> bool:
  """Whether one is a small update of the other. A later pass selects only the window."""
  return any(
    x.opcode == "dynamic-update-slice" and x.operands[0] in choices and not _is_large(x.operands[1])
    for x in choices
  )
