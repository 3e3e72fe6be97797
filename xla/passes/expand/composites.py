"""Rewrites the ops that stand for small programs. What it writes may need every other pass."""

from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.expand import dot_variants
from hlox.xla.passes.expand import scans
from hlox.xla.passes.expand.formula import Expansion

EXPANSIONS: dict[str, Expansion] = {**dot_variants.EXPANSIONS, **scans.EXPANSIONS}


def expand_composites(module: Module) -> Module:
  """Takes a module without layouts. A result keeps the sharding of the op that it replaces."""
  if not any(i.opcode in EXPANSIONS for c in module.computations() for i in c.instructions):
    return module
  return rewrite.rewrite_module(module, _expand)


def _expand(op: Instruction) -> Instruction | None:
  if op.opcode not in EXPANSIONS:
    return None
  e = Emitter(metadata=op.metadata)
  result = e.op("copy", EXPANSIONS[op.opcode](e, op) or op)
  result.annotations = op.annotations
  return result
