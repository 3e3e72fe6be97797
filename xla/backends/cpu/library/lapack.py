"""Plans matrix decompositions and triangular solves, which xla/pjrt/cpu/lapack runs."""

from collections.abc import Iterable, Mapping
import ctypes
import functools
import importlib
import math

from hlox.xla.backends.cpu.library.call import LibraryCall
from hlox.xla.hlo import errors
from hlox.xla.hlo import ir
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.shape import Shape

_PREFIX = "hlox_lapack_"
_FUNCTIONS = {
  linear_algebra.EIG: "eig",
  linear_algebra.EIGH: "eigh",
  linear_algebra.HESSENBERG: "hessenberg",
  linear_algebra.HOUSEHOLDER_PRODUCT: "householder_product",
  linear_algebra.LU: "lu",
  linear_algebra.PIVOTED_QR: "pivoted_qr",
  linear_algebra.QR: "qr",
  linear_algebra.SCHUR: "schur",
  linear_algebra.SVD: "svd",
  linear_algebra.TRIDIAGONAL: "tridiagonal",
}

# Up to about these sizes, plain loops finish before LAPACK has started.
_SMALL_CHOLESKY_ORDER = 12
_SMALL_LU_AREA = 100
_SMALL_SOLVE_PRODUCTS = 512

_INT_MAX = 2**31 - 1


def handles(instruction: ir.Instruction) -> bool:
  if instruction.opcode == "custom-call":
    return instruction.attrs["custom_call_target"] in _FUNCTIONS
  return instruction.opcode in ("cholesky", "triangular-solve")


def plan(instruction: ir.Instruction) -> LibraryCall:
  """Plans an instruction that `handles` accepts."""
  attrs, shape = instruction.attrs, instruction.shape
  if instruction.opcode == "cholesky":
    return _call("cholesky", shape, [attrs["lower"]], small=shape.dims[-1] <= _SMALL_CHOLESKY_ORDER)
  if instruction.opcode == "triangular-solve":
    flags = [attrs["left_side"], attrs["lower"], attrs["unit_diagonal"]]
    flags += [attrs["transpose_a"] in ("TRANSPOSE", "ADJOINT"), attrs["transpose_a"] == "ADJOINT"]
    products = math.prod(shape.dims[-2:]) * instruction.operands[0].shape.dims[-1]
    return _call("triangular_solve", shape, flags, small=products <= _SMALL_SOLVE_PRODUCTS)

  target, matrices = attrs["custom_call_target"], instruction.operands[0].shape
  flags = list(linear_algebra.check(instruction).values())
  if target == linear_algebra.HOUSEHOLDER_PRODUCT:
    flags.append(instruction.operands[1].shape.dims[-1])
  if target in (linear_algebra.EIGH, linear_algebra.SVD):
    # Their workspaces grow with the square of the order, and LAPACK counts them in an int.
    m, n = matrices.dims[-2:]
    if min(m, n) * (5 * min(m, n) + 7) + max(m, n) > _INT_MAX:
      raise errors.HloError(f"{target}: {matrices} is too large for LAPACK")
  small = target == linear_algebra.LU and math.prod(matrices.dims[-2:]) <= _SMALL_LU_AREA
  return _call(_FUNCTIONS[target], matrices, flags, small=small)


def _call(function: str, matrices: Shape, flags: Iterable[int], *, small: bool) -> LibraryCall:
  *batch, m, n = matrices.dims
  if max(m, n) > _INT_MAX:
    raise errors.HloError(f"{function}: {matrices} is too large for LAPACK")
  settings = (linear_algebra.ELEMENT_TYPES.index(matrices.type), math.prod(batch), m, n)
  symbol = ("hlox_small_" if small else _PREFIX) + function
  return LibraryCall(symbol, settings + tuple(map(int, flags)))


def bind(imports: Iterable[str], symbols: Mapping[str, int]) -> None:
  """Hands SciPy's LAPACK to the runtime, whose `symbols` are given, if any import needs it."""
  if any(name.startswith(_PREFIX) for name in imports):
    _bind(symbols["hlox_bind_lapack"])


@functools.cache
def _bind(address: int) -> None:
  capsules: dict[str, object] = {}
  for name in ("cython_blas", "cython_lapack"):
    # Importing scipy.linalg takes longer than most compilations.
    capsules |= importlib.import_module(f"scipy.linalg.{name}").__pyx_capi__
  get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
  )
  get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
  )

  def find(name: bytes) -> int | None:
    capsule = capsules.get(name.decode())
    # A capsule's name is its function's signature, which shows the width of the integers.
    if capsule is None or b", int *" not in get_name(capsule):
      return None
    return int(get_pointer(capsule, get_name(capsule)))

  finder = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
  if not ctypes.CFUNCTYPE(ctypes.c_bool, finder)(address)(finder(find)):
    raise RuntimeError("matrix decompositions need a SciPy whose LAPACK has 32-bit integers")
