"""Removes the unused results of ops that have several, and the operands that only fed them."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
import functools

from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.simplify import dead_code

# Each round reaches one loop further up a chain or down a nest.
_MAX_ROUNDS = 4


def remove_dead_results(module: Module) -> Module:
  for _ in range(_MAX_ROUNDS):
    before, module = module, rewrite.map_computations(module, _trim_all)
    if module is before:
      break
  return module


def _trim_all(computation: Computation) -> Computation:
  used: dict[Instruction, set[int]] = collections.defaultdict(set)
  for instruction in computation.instructions:
    if instruction.opcode == "get-tuple-element":
      used[instruction.operands[0]].add(instruction.attrs["index"])
  rules = {
    i: functools.partial(_TRIMMERS[i.opcode], used=used[i])
    for i in computation.instructions
    if i.opcode in _TRIMMERS and i.shape.is_tuple
  }
  return dead_code.apply_each(computation, rules)


def _close(
  used: Iterable[int],
  computation: Computation,
  inputs: Mapping[Instruction, int],
  roots: Iterable[Instruction] = (),
) -> list[int]:
  """Adds to `used` the inputs that those results need, where result k feeds input k again."""
  results = computation.root.operands
  kept = set(used)
  stack = [*roots, *(results[index] for index in kept)]
  seen = set()
  while stack:
    instruction = stack.pop()
    if instruction not in seen:
      seen.add(instruction)
      if instruction in inputs:
        kept.add(inputs[instruction])
        stack.append(results[inputs[instruction]])
      else:
        stack.extend(instruction.operands)
  return sorted(kept)


def _trim_while(instruction: Instruction, used: Set[int]) -> Instruction | None:
  loop = loops.Loop(instruction)
  effects = filter(op_table.has_side_effect, loop.body.instructions)
  wanted = (used - loop.invariant) | set(loop.condition_inputs.values())
  kept = _close(wanted, loop.body, loop.body_inputs, effects)
  if len(kept) == len(loop.initial):
    return None
  return loop.rebuild({index: place for place, index in enumerate(kept)})


def _trim_conditional(instruction: Instruction, used: Set[int]) -> Instruction | None:
  kept = sorted(used)
  operands, branches = [instruction.operands[0]], []
  changed = len(kept) < len(instruction.shape.elements)
  for operand, branch in zip(instruction.operands[1:], instruction.attrs["branch_computations"]):
    outputs = [branch.root.operands[index] for index in kept]
    live = set(dead_code.needed(branch.instructions, outputs))
    places: dict[Instruction, int] = {}
    reads = {
      read: places.setdefault(operand.operands[index], len(places))
      for read, index in regions.inputs(branch).items()
      if read in live
    }
    changed |= len(places) < len(operand.operands)
    operands.append(make.tuple_of(places))
    branches.append(regions.rebuild(branch, operands[-1].shape.elements, reads, outputs))
  if not changed:
    return None
  new = rewrite.with_attrs(instruction, operands, branch_computations=tuple(branches))
  new.shape = branches[0].root.shape
  return _spread_results(new, kept, len(instruction.shape.elements))


def _trim_sort(instruction: Instruction, used: Set[int]) -> Instruction | None:
  comparator = instruction.attrs["to_apply"]
  compared = dead_code.needed(comparator.instructions, [comparator.root])
  kept = sorted({*used, *(i.attrs["number"] // 2 for i in compared if i.opcode == "parameter")})
  if len(kept) in (0, len(instruction.operands)):
    return None
  parameters = [comparator.parameters[2 * index + side] for index in kept for side in (0, 1)]
  comparator = _specialise(comparator, parameters, [comparator.root])
  return _with_fewer(instruction, kept, [instruction.operands[k] for k in kept], comparator)


def _trim_reduction(instruction: Instruction, used: Set[int]) -> Instruction | None:
  """For reduce, reduce-window and scatter, which all combine n old values with n new ones."""
  combiner, count = instruction.attrs["to_apply"], len(instruction.shape.elements)
  kept = _close(used, combiner, {p: k % count for k, p in enumerate(combiner.parameters)})
  if len(kept) in (0, count) or op_table.has_side_effect(instruction):
    return None
  parameters = [combiner.parameters[index + side] for side in (0, count) for index in kept]
  combiner = _specialise(combiner, parameters, [combiner.root.operands[k] for k in kept])
  old = instruction.operands
  operands = [*(old[k] for k in kept), *old[count:-count], *(old[k - count] for k in kept)]
  return _with_fewer(instruction, kept, operands, combiner)


def _specialise(
  computation: Computation, parameters: Sequence[Instruction], results: Sequence[Instruction]
) -> Computation:
  """The computation of some of its results from some of its parameters."""
  copies = {old: rewrite.with_attrs(old, (), number=k) for k, old in enumerate(parameters)}
  for old in dead_code.needed(computation.instructions, results, copies):
    copies[old] = old.clone([copies[operand] for operand in old.operands])
  root = (
    copies[results[0]] if len(results) == 1 else make.tuple_of(map(copies.__getitem__, results))
  )
  return rewrite.build(computation.name, copies.values(), root)


def _with_fewer(
  old: Instruction, kept: Sequence[int], operands: Sequence[Instruction], to_apply: Computation
) -> Instruction:
  new = make.op(old.opcode, *operands, **{**old.attrs, "to_apply": to_apply})
  return _spread_results(new, kept, len(old.shape.elements))


def _spread_results(new: Instruction, kept: Sequence[int], count: int) -> Instruction:
  """Puts the results of `new` at the `kept` indices. Nothing reads the others."""
  elements = [new] * count
  if new.shape.is_tuple:
    for place, index in enumerate(kept):
      elements[index] = make.element(new, place)
  return regions.results(new, elements)


_TRIMMERS: dict[str, Callable[..., Instruction | None]] = {
  "while": _trim_while,
  "conditional": _trim_conditional,
  "sort": _trim_sort,
  "reduce": _trim_reduction,
  "reduce-window": _trim_reduction,
  "scatter": _trim_reduction,
}
