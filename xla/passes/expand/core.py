"""Core HLO: the part of the language that back ends implement."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.analysis import scalars

ELEMENTWISE = op_table.ELEMENTWISE - {"complex", "imag", "logistic", "real", "stochastic-convert"}
MOVEMENT = frozenset(
  {"broadcast", "concatenate", "pad", "reshape", "reverse", "slice", "transpose"}
)
INDEXING = frozenset({"dynamic-slice", "dynamic-update-slice", "gather"})
# The result has the type in which they sum. Operands keep theirs, and stand for their conversions.
CONTRACTIONS = frozenset({"convolution", "dot"})
TRIANGULAR = frozenset({"cholesky", "triangular-solve"})
# These apply `to_apply` to scalars.
COMBINING = frozenset({"reduce", "reduce-window", "scatter", "sort"})
# These take and give arrays in memory, of any type.
LIBRARY = op_table.COLLECTIVES - op_table.DIRECTED | {
  "cholesky",
  "custom-call",
  "fft",
  "infeed",
  "outfeed",
  "partition-id",
  "replica-id",
  "rng-get-and-update-state",
  "topk",
  "triangular-solve",
}
_PLUMBING = frozenset({"bitcast", "constant", "get-tuple-element", "parameter", "tuple"})
_OTHERS = frozenset({"after-all", "conditional", "iota", "opt-barrier", "size", "while"})
# Custom calls that give memory as it is, or only keep their operands from being dead code.
CODELESS_TARGETS = ("AllocateBuffer", "dce_sink")

OPCODES = frozenset().union(
  ELEMENTWISE, MOVEMENT, INDEXING, CONTRACTIONS, COMBINING, LIBRARY, _PLUMBING, _OTHERS
)


def is_narrow_float(element_type: et.ElementType) -> bool:
  return element_type.is_float and element_type.bits < 32


def check_core(module: Module) -> None:
  """Raises an error that names the first instruction that is not Core HLO."""
  for computation in module.computations():
    for instruction in computation.instructions:
      if problem := _problem(instruction):
        raise HloError(f"{instruction} is not Core HLO: {problem}")


def _problem(instruction: Instruction) -> str | None:
  opcode, shape, attrs = instruction.opcode, instruction.shape, instruction.attrs
  operands = [operand.shape for operand in instruction.operands]
  if opcode not in OPCODES:
    return f"back ends have no {opcode}"
  if shape != shape.without_layout():
    return "it is not row-major"
  has_complex = any(leaf.type.is_complex for s in (shape, *operands) for leaf in s.leaves())
  if has_complex and opcode not in LIBRARY and opcode not in _PLUMBING:
    return "it works on complex numbers"
  if opcode == "constant" and shape.is_tuple:
    return "it is a tuple constant"
  if opcode in ELEMENTWISE and any(operand.dims != shape.dims for operand in operands):
    return "an operand has other dimensions than the result"
  if opcode == "broadcast" and list(attrs["dimensions"]) != sorted(attrs["dimensions"]):
    return "it transposes"
  accumulates = opcode in CONTRACTIONS or opcode in TRIANGULAR
  if accumulates and (is_narrow_float(shape.type) or shape.type is et.PRED):
    return f"it accumulates in {shape.type}"
  if opcode in COMBINING and not scalars.is_plain(attrs["to_apply"]):
    return "its computation holds more than scalar elementwise ops"
  return None
