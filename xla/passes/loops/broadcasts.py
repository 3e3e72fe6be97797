"""Carries the source of an invariant broadcast through a loop, rather than the broadcast."""

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.simplify import dead_code


def sink_invariant_broadcasts(module: Module) -> Module:
  return dead_code.rewrite_and_prune(module, _sink)


def _sink(instruction: Instruction) -> Instruction | None:
  if instruction.opcode != "while":
    return None
  loop = loops.Loop(instruction)
  candidates = loop.invariant - set(loop.condition_inputs.values())
  sunk = {
    read: index
    for read, index in loop.body_inputs.items()
    if index in candidates and loop.initial[index].opcode == "broadcast"
  }
  if not sunk:
    return None
  added, broadcasts = [], {}
  for read, index in sunk.items():
    (source,) = loop.initial[index].operands
    stand_in = make.full(source.shape, 0)  # Rebuilding puts the new carry in its place.
    added.append((stand_in, source))
    broadcasts[read] = loop.initial[index].clone([stand_in])
  body = rewrite.rewrite(loop.body, broadcasts.get)
  kept = sorted(set(range(len(loop.initial))) - set(sunk.values()))
  changed = loops.Loop(rewrite.with_attrs(instruction, instruction.operands, body=body))
  return changed.rebuild({index: place for place, index in enumerate(kept)}, added)
