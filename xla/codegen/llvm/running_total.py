"""A running total whose rounding error doesn't grow with its length, in one pass.

The steps fall into nested blocks. Each level has the total of its finished blocks, since the level
above last finished one, and the running total is made of these few.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.passes.fusion.combiner import Combiner


class RunningTotal(NamedTuple):
  """Its state is a list of values for a loop to carry, which begins with the totals so far.

  Attributes:
    blocks: How many steps the blocks of each level have, largest first. They are powers of two.
  """

  combiners: Sequence[Combiner]
  blocks: Sequence[int]

  def start(self, inits: list[Value]) -> list[Value]:
    if not self.blocks:
      return inits
    return [*inits * (len(self.blocks) + 2), ll.constant(et.S64, 0)]

  def add(self, b: Builder, state: list[Value], inputs: list[Value]) -> list[Value]:
    if not self.blocks:
      return combining.combine(b, self.combiners, state, inputs)
    arity, done = len(inputs), state[-1]
    following = b.value(et.S64, 1, f"add {done}, 1")
    totals, levels, inner_block = inputs, list[Value](), 1
    for level, block in enumerate([*reversed(self.blocks), None], start=1):
      finished = state[level * arity :][:arity]
      combined = combining.combine(b, self.combiners, finished, totals)
      if block:
        combined = combining.choose(b, _is_early(b, done, block, inner_block), totals, combined)
      totals = combined
      if level > 1:
        combined = combining.choose(b, _is_early(b, following, inner_block, 1), totals, finished)
      levels += combined
      inner_block = block or 0
    return [*totals, *levels, following]


def _is_early(b: Builder, step: Value, block: int, count: int) -> Value:
  """Whether a step is among the first `count` of its block."""
  within = b.value(et.S64, 1, f"and {step}, {block - 1}")
  return b.value(et.PRED, 1, f"icmp ult {within}, {count}")
