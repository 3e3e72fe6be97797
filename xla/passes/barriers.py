"""Drops optimisation barriers, which no pass looks through, once all passes have run."""

from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite


def remove_barriers(module: Module) -> Module:
  return rewrite.rewrite_module(module, _without_barrier)


def _without_barrier(instruction: Instruction) -> Instruction | None:
  return instruction.operands[0] if instruction.opcode == "opt-barrier" else None
