"""How each instruction can be computed: in registers, in a loop of a kernel, or some other way."""

import enum
import math

from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape

# Arrays up to this size are values, which live in registers or in a spill slot of their own.
SMALL_ELEMENTS = 256
# A reduction of up to this many steps is written out, and then fuses like an elementwise op.
_UNROLLED_STEPS = 9

VIEWS = frozenset(
  ["broadcast", "reshape", "transpose", "slice", "reverse", "pad", "dynamic-slice", "iota"]
)
READS_PART = frozenset(["slice", "dynamic-slice", "gather"])


class Role(enum.Enum):
  VIEW = enum.auto()  # Only changes indices, so every kernel that needs it takes a copy.
  ELEMENT = enum.auto()  # Computes each element on its own, so it can be part of its user's loop.
  LOOP = enum.auto()  # Needs loops of its own shape, into which its operands can be fused.
  OTHER = enum.auto()  # Is not part of any kernel.


def is_small(shape: Shape) -> bool:
  size = shape.size
  return type(size) is int and size <= SMALL_ELEMENTS and not shape.type.is_complex


def role(instruction: Instruction) -> Role:
  """The part that an instruction can play in a kernel. Library calls are not considered."""
  opcode = instruction.opcode
  if instruction.shape.type.is_complex or 0 in instruction.shape.dims:
    return Role.OTHER
  if opcode in op_table.ELEMENTWISE or opcode in ("concatenate", "gather"):
    return Role.ELEMENT
  if opcode in VIEWS:
    return Role.VIEW
  if opcode == "constant":
    return Role.VIEW if _is_inline_constant(instruction) else Role.OTHER
  if opcode in ("reduce", "reduce-window", "convolution"):
    steps = reduction_steps(instruction)
    unrolled = instruction.shape.is_array and type(steps) is int and steps <= _UNROLLED_STEPS
    return Role.ELEMENT if unrolled else Role.LOOP
  if opcode == "dynamic-update-slice":
    operand, update, *starts = instruction.operands
    # Rewriting the few other elements lets the update read the array that it replaces.
    most = sizes.at_most(operand.shape.size + 1, 2 * update.shape.size)
    return Role.ELEMENT if most and all(s.opcode == "constant" for s in starts) else Role.LOOP
  return Role.LOOP if opcode == "scatter" else Role.OTHER


def _is_inline_constant(constant: Instruction) -> bool:
  """Code holds a scalar as a Python number, which would not keep the payload of a NaN."""
  literal = constant.attrs["literal"]
  return bool(literal.size == 1 and literal == literal)


def reduction_steps(instruction: Instruction) -> int:
  """How many inputs a reduce, reduce-window or convolution combines into one element."""
  if instruction.opcode == "reduce":
    return math.prod(instruction.operands[0].shape.dims[d] for d in instruction.attrs["dimensions"])
  if instruction.opcode == "reduce-window":
    return math.prod(w.size for w in ReduceWindow.of(instruction).window)
  convolution = Convolution.of(instruction)
  features = instruction.operands[1].shape.dims[convolution.dim_labels.kernel_input_feature]
  return math.prod(w.size for w in convolution.window) * features


def scan_axis(instruction: Instruction) -> tuple[int, bool] | None:
  """For a reduce-window that is a running total: its axis, and whether it runs backwards."""
  if instruction.opcode != "reduce-window":
    return None
  found = []
  dims = instruction.operands[0].shape.dims
  for axis, (window, extent) in enumerate(zip(ReduceWindow.of(instruction).window, dims)):
    if (window.stride, window.window_dilation, window.base_dilation) != (1, 1, 1):
      return None
    padding = (window.padding_low, window.padding_high)
    if window.size != 1 or padding != (0, 0):
      if not sizes.at_most(extent, window.size) or set(padding) != {0, window.size - 1}:
        return None
      found.append((axis, window.padding_high != 0))
  return found[0] if len(found) == 1 else None


def updates_in_place(instruction: Instruction) -> int:
  """How many leading operands the root of a kernel turns into its results."""
  if instruction.opcode == "scatter":
    return len(instruction.operands) // 2
  return int(instruction.opcode == "dynamic-update-slice" and role(instruction) is Role.LOOP)


def index_vectors(instruction: Instruction) -> int:
  """How many slices a gather or scatter moves."""
  record = Gather.of(instruction) if instruction.opcode == "gather" else Scatter.of(instruction)
  dims = instruction.operands[len(instruction.operands) // 2].shape.dims
  return math.prod(d for axis, d in enumerate(dims) if axis != record.index_vector_dim)
