"""Rewrites every op that back ends lack in terms of Core HLO."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.expand import accumulation
from hlox.xla.passes.expand import batch_norm
from hlox.xla.passes.expand import combining
from hlox.xla.passes.expand import complex_arrays
from hlox.xla.passes.expand import custom_calls
from hlox.xla.passes.expand import elementwise
from hlox.xla.passes.expand import random_numbers
from hlox.xla.passes.expand import select_and_scatter
from hlox.xla.passes.expand.formula import Expansion

# What an expansion emits is not expanded again, except that complex numbers are split afterwards.
EXPANSIONS: dict[str, Expansion] = {
  **accumulation.EXPANSIONS,
  **batch_norm.EXPANSIONS,
  **combining.EXPANSIONS,
  **custom_calls.EXPANSIONS,
  **elementwise.EXPANSIONS,
  **random_numbers.EXPANSIONS,
  **select_and_scatter.EXPANSIONS,
}


def expand(module: Module) -> Module:
  """Takes a flattened module, and gives one that is Core HLO once it is flattened again."""
  emitter = Emitter()
  types: set[et.ElementType] = set()

  def rule(instruction: Instruction) -> Instruction | None:
    types.add(instruction.shape.type)
    expansion = EXPANSIONS.get(instruction.opcode)
    if expansion is None:
      return None
    emitter.metadata = instruction.metadata
    return expansion(emitter, instruction)

  result = rewrite.rewrite_module(module, rule)
  return complex_arrays.split(result) if et.C64 in types or et.C128 in types else result
