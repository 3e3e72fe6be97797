"""Products and parts of matrices: `hlox.framework.linalg`."""

from typing import Any

from hlox.framework.api import graph
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor


def matmul(
  a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None
) -> Tensor:
  """Multiplies matrices, or batches of them, which broadcast."""
  a, b = graph.operands("MatMul", [a, b])
  if a.shape.rank == b.shape.rank == 2:
    return apply("MatMul", [a, b], name, transpose_a=transpose_a, transpose_b=transpose_b)
  return apply("BatchMatMulV2", [a, b], name, adj_x=transpose_a, adj_y=transpose_b)


def einsum(equation: str, *inputs: Any, name: str | None = None) -> Tensor:
  """Contracts one or two operands."""
  equation = equation.replace(" ", "")
  if len(inputs) not in (1, 2) or equation.count(",") != len(inputs) - 1:
    raise ValueError(f"Einsum: takes one or two operands; '{equation}' was given {len(inputs)}")
  if "->" not in equation:
    once = sorted(c for c in equation if c.isalpha() and equation.count(c) == 1)
    equation += "->" + "..." * ("..." in equation) + "".join(once)
  return apply("Einsum", list(inputs), name, equation=equation)


def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
  return apply("MatrixBandPart", [input, num_lower, num_upper], name)
