"""Custom calls: the built-in targets, and otherwise the environment's."""

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import linear_algebra
from hlox.xla.interpreter import decompositions
from hlox.xla.interpreter import rule
from hlox.xla.interpreter import sorting
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()

# Targets that only say how or where to keep their operand.
_ANNOTATIONS = ("Sharding", "LayoutConstraint", "annotate_device_placement", "Pin", "Unpin")


def is_built_in(target: str) -> bool:
  return (
    target in linear_algebra.TARGETS or target in _ANNOTATIONS or target in ("TopK", "dce_sink")
  )


@RULES.define("custom-call")
def _custom_call(context: Context, instruction: ir.Instruction, *operands: Value) -> Value:
  target = instruction.attrs["custom_call_target"]
  if target in linear_algebra.TARGETS:
    return decompositions.decompose(instruction, operands)
  if target in _ANNOTATIONS:
    return operands[0]
  if target == "AllocateBuffer" and instruction.shape.is_array:
    return np.zeros(instruction.shape.dims, instruction.shape.type.dtype)
  if target == "dce_sink":
    return ()
  if target == "TopK":
    return sorting.top_k(operands[0], instruction.shape.elements[0].dims[-1], largest=True)
  return context.environment.custom_call(instruction, operands)
