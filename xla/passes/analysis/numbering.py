"""Keys that are equal for instructions that are sure to have equal values."""

from collections.abc import Hashable

from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction

# Ops that only move elements.
MOVEMENT = frozenset(
  {"broadcast", "reshape", "transpose", "slice", "pad", "reverse", "concatenate"}
  | {"dynamic-slice", "dynamic-update-slice", "gather"}
)

# Ops whose value depends on nothing but their operands, and that always end.
FUNCTIONS = (
  op_table.ELEMENTWISE
  | MOVEMENT
  | {
    "constant",
    "iota",
    "size",
    "bitcast",
    "get-tuple-element",
    "scatter",
    "reduce",
    "reduce-window",
  }
  | {"dot", "convolution", "sort", "topk", "fft", "cholesky", "triangular-solve"}
)

# Larger literals are equal only if they are one object, so that they are never read.
_MAX_COMPARED_BYTES = 1 << 16


def is_function(instruction: Instruction) -> bool:
  """Whether an instruction may be merged with an equal one, or moved."""
  if instruction.opcode == "custom-call":
    # One without operands, such as AllocateBuffer, stands for fresh memory.
    pure = not op_table.has_side_effect(instruction)
    return pure and bool(instruction.operands) and instruction.attrs.get("literal") is None
  if "to_apply" in instruction.attrs and op_table.has_side_effect(instruction):
    return False
  return instruction.opcode in FUNCTIONS


def key(instruction: Instruction, operands: Hashable) -> Hashable:
  """The key of an instruction that `is_function`, given one that stands for its operands."""
  if instruction.opcode == "constant":
    literal = instruction.attrs["literal"]
    small = literal.nbytes <= _MAX_COMPARED_BYTES
    return instruction.shape, literal.tobytes() if small else id(literal)
  return instruction.opcode, operands, instruction.shape, *instruction.attrs.values()
