"""Merges loop carries that always hold the same value, such as fori_loop's two counters."""

from collections.abc import Hashable, Iterable

from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.simplify import dead_code

_MAX_ROUNDS = 8


def merge_equal_carries(module: Module) -> Module:
  return dead_code.rewrite_and_prune(module, _merge)


def _merge(instruction: Instruction) -> Instruction | None:
  """Supposes that carries that start equal stay so, and splits the groups that do not."""
  if instruction.opcode != "while":
    return None
  loop = loops.Loop(instruction)
  groups = _number(loop.initial)
  for _ in range(_MAX_ROUNDS):
    if len(set(groups)) == len(groups):
      break
    refined = _number(zip(groups, _number_results(loop, groups)))
    if refined == groups:
      return loop.rebuild(dict(enumerate(groups)))
    groups = refined
  return None


def _number(values: Iterable[Hashable]) -> list[int]:
  numbers: dict[Hashable, int] = {}
  return [numbers.setdefault(value, len(numbers)) for value in values]


def _number_results(loop: loops.Loop, groups: list[int]) -> list[int]:
  """Numbers that are equal for equal results of the body, if each group holds equal values."""
  by_key: dict[Hashable, int] = {}
  numbers: dict[Instruction, int] = {}
  for instruction in loop.body.instructions:
    key: Hashable = instruction
    if instruction in loop.body_inputs:
      key = groups[loop.body_inputs[instruction]]
    elif numbering.is_function(instruction):
      key = numbering.key(instruction, tuple([numbers[o] for o in instruction.operands]))
    numbers[instruction] = by_key.setdefault(key, len(by_key))
  return [numbers[result] for result in loop.next]
