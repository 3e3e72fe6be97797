"""Rewrites arithmetic on positions from 64 bits to 32, in which a tile computes its masks."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.simplify.ranges import Ranges

# These give the same in any type that holds their operands and results.
_ARITHMETIC = frozenset(
  {"abs", "add", "divide", "maximum", "minimum", "multiply", "negate", "remainder", "subtract"}
)
_MOST_INSTRUCTIONS = 32


def narrowed(op: Instruction) -> Instruction:
  """A comparison or conversion of s64, on s32 if its operands are known to fit. Or else `op`."""
  if op.opcode not in ("compare", "convert") or op.operands[0].shape.type is not et.S64:
    return op
  least, greatest = et.S32.integer_range
  ranges, new = Ranges(), dict[Instruction, Instruction]()
  stack = list(op.operands)
  while stack and len(new) + len(stack) <= _MOST_INSTRUCTIONS:
    x = stack[-1]
    is_inner = x.opcode in _ARITHMETIC or x.opcode in striding.VIEWS
    if missing := [operand for operand in x.operands if is_inner and operand not in new]:
      stack += missing
      continue
    ranges.narrow(stack.pop())
    low, high = ranges.among({0: x}).get(0, et.S64.integer_range)
    if low < least or high > greatest:
      return op
    if x.opcode == "constant":
      new[x] = make.constant(x.attrs["literal"], et.S32)
    elif is_inner or x.opcode == "iota":
      new[x] = x.clone(map(new.__getitem__, x.operands), x.shape.with_type(et.S32))
    else:
      new[x] = make.convert(x, et.S32)
  return op if stack else op.clone(map(new.__getitem__, op.operands))
