"""Plans matrix decompositions and triangular solves, which xla/kernels/lapack runs."""

from collections.abc import Callable, Iterable
import math

from hlox.xla.backends.common.library import lapack_families
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import errors
from hlox.xla.hlo import ir
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import sizes
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.lapack import loader
from hlox.xla.kernels.records import lapack as records
from hlox.xla.kernels.records.packing import pack
from hlox.xla.machine.description import GENERIC
from hlox.xla.machine.description import Machine

_PREFIX = "hlox_lapack_"
_FUNCTIONS = {
  linear_algebra.EIG: "eig",
  linear_algebra.EIGH: "eigh",
  linear_algebra.EIGVALSH: "eigvalsh",
  linear_algebra.HESSENBERG: "hessenberg",
  linear_algebra.HOUSEHOLDER_PRODUCT: "householder_product",
  linear_algebra.LU: "lu",
  linear_algebra.PIVOTED_QR: "pivoted_qr",
  linear_algebra.QR: "qr",
  linear_algebra.SCHUR: "schur",
  linear_algebra.SVD: "svd",
  linear_algebra.TRIDIAGONAL: "tridiagonal",
}
_FLAGS: dict[str, Callable[..., records.Flags]] = {
  linear_algebra.EIG: records.EigFlags,
  linear_algebra.EIGH: records.TriangleFlags,
  linear_algebra.EIGVALSH: records.TriangleFlags,
  linear_algebra.SCHUR: records.SchurFlags,
  linear_algebra.SVD: records.SvdFlags,
  linear_algebra.TRIDIAGONAL: records.TriangleFlags,
}

_PIVOTING = (linear_algebra.LU, linear_algebra.PIVOTED_QR)
_S32_MAX = 2**31 - 1


def handles(instruction: ir.Instruction) -> bool:
  if instruction.opcode == "custom-call":
    return instruction.attrs["custom_call_target"] in _FUNCTIONS
  return instruction.opcode in ("cholesky", "triangular-solve")


def plan(instruction: ir.Instruction, machine: Machine = GENERIC) -> LibraryCall:
  """Plans an instruction that `handles` accepts."""
  function, shape, flags = _describe(instruction)
  *batch, m, n = shape.dims
  type_ = records.MatrixType[shape.type.name.upper()]
  if instruction.opcode != "custom-call" and sizes.any_symbolic((m, n)):
    batch.append(sizes.minimum(m * n, 1))  # BLAS refuses empty matrices.
  matrices = records.Matrices(type_, math.prod(batch), m, n, flags)
  family = lapack_families.choose(function, matrices, machine.tuning.decompositions)
  return LibraryCall(f"hlox_{family}_{function}", pack(matrices))


def _describe(instruction: ir.Instruction) -> tuple[str, Shape, records.Flags]:
  """The function's name, the matrices that its record gives, and its flags."""
  attrs = instruction.attrs
  if instruction.opcode == "cholesky":
    return "cholesky", instruction.shape, records.TriangleFlags(attrs["lower"])
  if instruction.opcode == "triangular-solve":
    flags: records.Flags = records.SolveFlags(
      left=attrs["left_side"],
      lower=attrs["lower"],
      unit_diagonal=attrs["unit_diagonal"],
      transpose=attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT"),
      conjugate=attrs["transpose_a"] == "ADJOINT",
    )
    return "triangular_solve", instruction.shape, flags

  target, matrices = attrs["custom_call_target"], instruction.operands[0].shape
  by_name = linear_algebra.check(instruction)
  flags = _FLAGS[target](**by_name) if by_name else None
  if target == linear_algebra.HOUSEHOLDER_PRODUCT:
    flags = records.HouseholderFlags(instruction.operands[1].shape.dims[-1])
  if target in _PIVOTING and max(map(sizes.lowest, matrices.dims[-2:])) > _S32_MAX:
    raise errors.HloError(f"{target}: {matrices} has too many rows or columns for pivots of s32")
  return _FUNCTIONS[target], matrices, flags


def load_for(imports: Iterable[str]) -> None:
  """Adds the functions that call LAPACK to the table of symbols, if any import is one."""
  if any(name.startswith(_PREFIX) for name in imports):
    loader.load()
