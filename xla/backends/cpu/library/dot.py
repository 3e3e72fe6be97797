"""Plans a dot as a call to the kernels in xla/kernels/dense."""

from collections.abc import Sequence

from hlox.xla.backends.common.library import call
from hlox.xla.backends.cpu.library import contraction
from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.kernels.records.dense import Axis


def plan(
  steps: dense_plan.Plan,
  instruction: ir.Instruction,
  output_permutation: Sequence[int] | None = None,
) -> call.LibraryCall:
  """Plans a dot with any dimension numbers.

  Args:
    steps: An empty plan for the instruction.
    instruction: A dot from `dense_plan.with_supported_types`.
    output_permutation: The `dimensions` of a transpose to apply to the result. It costs nothing
      unless it puts a batch dimension last.

  Returns:
    The call.
  """
  lhs, rhs = (operand.shape.dims for operand in instruction.operands)
  if 0 in lhs or 0 in rhs:
    steps.zero(steps.result, instruction.shape.size)
    return steps.finish()

  dims = instruction.shape.dims
  order = range(len(dims)) if output_permutation is None else output_permutation
  stride_of = dict(zip(order, shape.strides([dims[i] for i in order]), strict=True))
  c = (stride_of[i] for i in range(len(dims)))
  a, b = shape.strides(lhs), shape.strides(rhs)

  dot = Dot.of(instruction)
  lhs_batch, lhs_depth, lhs_free = dot.batch(0), dot.contracting(0), dot.free(0, len(lhs))
  rhs_batch, rhs_depth, rhs_free = dot.batch(1), dot.contracting(1), dot.free(1, len(rhs))
  batch = [Axis(lhs[i], a[i], b[j], next(c)) for i, j in zip(lhs_batch, rhs_batch, strict=True)]
  rows = [Axis(lhs[i], a[i], 0, next(c)) for i in lhs_free]
  columns = [Axis(rhs[j], 0, b[j], next(c)) for j in rhs_free]
  depth = [Axis(lhs[i], a[i], b[j]) for i, j in zip(lhs_depth, rhs_depth, strict=True)]
  contraction.contract(
    steps, contraction.Contraction(steps.lhs, steps.rhs, batch, rows, columns, depth)
  )
  return steps.finish()
