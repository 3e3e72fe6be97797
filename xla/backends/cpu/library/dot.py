"""Plans a dot as a call to the kernels in xla/kernels/dense."""

from collections.abc import Sequence

from hlox.xla.backends.common.library import call
from hlox.xla.backends.cpu.library import contraction
from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape
from hlox.xla.kernels.records.dense import Axis


def supports(instruction: ir.Instruction) -> bool:
  """Whether the result is f64 from f64 operands, or f32 from any mix of f32, bf16 and f16."""
  return instruction.opcode == "dot" and dense_plan.has_supported_types(instruction)


def plan(
  instruction: ir.Instruction, output_permutation: Sequence[int] | None = None
) -> call.LibraryCall:
  """Plans a dot with any dimension numbers.

  Args:
    instruction: A dot that `supports` accepts.
    output_permutation: The `dimensions` of a transpose to apply to the result. It costs nothing
      unless it puts a batch dimension last.

  Returns:
    The call.
  """
  steps = dense_plan.Plan(instruction)
  lhs, rhs = (operand.shape.dims for operand in instruction.operands)
  if 0 in lhs or 0 in rhs:
    steps.zero(steps.result, instruction.shape.size)
    return steps.finish()

  dims = instruction.shape.dims
  order = range(len(dims)) if output_permutation is None else output_permutation
  stride_of = dict(zip(order, shape.strides([dims[i] for i in order]), strict=True))
  c = (stride_of[i] for i in range(len(dims)))
  a, b = shape.strides(lhs), shape.strides(rhs)

  attrs = instruction.attrs
  lhs_batch, lhs_depth = attrs["lhs_batch_dims"], attrs["lhs_contracting_dims"]
  rhs_batch, rhs_depth = attrs["rhs_batch_dims"], attrs["rhs_contracting_dims"]
  lhs_free = [i for i in range(len(lhs)) if i not in lhs_batch and i not in lhs_depth]
  rhs_free = [j for j in range(len(rhs)) if j not in rhs_batch and j not in rhs_depth]
  batch = [Axis(lhs[i], a[i], b[j], next(c)) for i, j in zip(lhs_batch, rhs_batch, strict=True)]
  rows = [Axis(lhs[i], a[i], 0, next(c)) for i in lhs_free]
  columns = [Axis(rhs[j], 0, b[j], next(c)) for j in rhs_free]
  depth = [Axis(lhs[i], a[i], b[j]) for i, j in zip(lhs_depth, rhs_depth, strict=True)]
  contraction.contract(
    steps, contraction.Contraction(steps.lhs, steps.rhs, batch, rows, columns, depth)
  )
  return steps.finish()
