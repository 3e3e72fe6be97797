"""The computations that run as sequences of instructions: the entry, loops, branches and calls."""

from collections.abc import Callable
import dataclasses

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops

CONTROL_FLOW = frozenset(["while", "conditional", "call"])
_GUESSED_TRIPS = 1000


def callee_runs(instruction: Instruction, runs: float) -> float:
  """About how many times a callee runs in all. The caps keep deep nests from overflowing."""
  trips = loops.trip_count(instruction) if instruction.opcode == "while" else 1
  repetitions = _GUESSED_TRIPS if trips is None else max(1, min(trips, 1 << 30))
  return min(runs * repetitions, 1e15)


def transform_sequences(
  module: Module, transform: Callable[[Computation, float], Computation]
) -> Module:
  """Transforms each such computation, callees first, telling `transform` how often it runs."""

  def visit(computation: Computation, runs: float) -> Computation:
    def descend(instruction: Instruction) -> Instruction | None:
      if instruction.opcode not in CONTROL_FLOW:
        return None
      inner_runs = callee_runs(instruction, runs)
      new = {callee: visit(callee, inner_runs) for callee in instruction.callees()}
      changed = any(callee is not original for original, callee in new.items())
      return rewrite.with_callees(instruction, new) if changed else None

    if any(instruction.opcode in CONTROL_FLOW for instruction in computation.instructions):
      computation = rewrite.rewrite(computation, descend)
    return transform(computation, runs)

  entry = visit(module.entry, 1)
  return module if entry is module.entry else dataclasses.replace(module, entry=entry)
