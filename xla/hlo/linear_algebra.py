"""The built-in custom calls that decompose matrices.

Each works on a batch of matrices `[..., m, n]` of type f32, f64, c64 or c128; `k` is `min(m, n)`.
Its `backend_config` lists its flags in order, such as "1,0"; those left out take their defaults.
Where a matrix holds NaN or infinity, or the iteration fails, the results of the eigenvalue, Schur
and singular value decompositions are all NaN. Indices count from zero.
"""

from collections.abc import Callable, Mapping, Sequence
import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import errors
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.shape import Shape

# a -> (lu [m, n], pivots s32[k], permutation s32[m]), with a[permutation] = l @ u. Step i swapped
# rows i and pivots[i].
LU = "LuDecomposition"
# a -> (r with the reflectors below it [m, n], taus [k]), as LAPACK's geqrf.
QR = "Qr"
# (a, s32[n] that is not zero for the columns to put first) -> (as QR, columns s32[n], taus [k]).
PIVOTED_QR = "PivotedQr"
# (reflectors [m, n], taus [t]) -> q [m, n], where m >= n >= t, as LAPACK's orgqr.
HOUSEHOLDER_PRODUCT = "ProductOfElementaryHouseholderReflectors"
# a -> (vectors as columns [n, n], real ascending values [n]). Reads one triangle.
EIGH = "Eigh"
# a -> (the values of EIGH,).
EIGVALSH = "Eigvalsh"
# a -> (u [m, m or k], real descending values [k], vh [n or k, n]), or just (values,).
SVD = "Svd"
# a -> (values [n], left vectors [n, n] if `left`, right vectors if `right`), all complex.
EIG = "Eig"
# a -> (t [n, n], z [n, n] if `compute_vectors`), with a = z @ t @ z^H.
SCHUR = "Schur"
# a -> (h with the reflectors below it [n, n], taus [n - 1]), as LAPACK's gehrd.
HESSENBERG = "Hessenberg"
# a -> (a with the reflectors [n, n], real diagonal [n], real off-diagonal [n - 1], taus [n - 1]),
# as LAPACK's sytrd. Reads one triangle, and keeps the other.
TRIDIAGONAL = "Tridiagonal"

ELEMENT_TYPES = (et.F32, et.F64, et.C64, et.C128)

Flags = Mapping[str, bool]


@dataclasses.dataclass(frozen=True)
class _Matrices:
  """The first operand, and the shapes that share its batch dimensions."""

  type: et.ElementType
  batch: tuple[int, ...]
  m: int
  n: int

  @property
  def k(self) -> int:
    return sizes.minimum(self.m, self.n)

  @property
  def reflectors(self) -> int:
    return sizes.maximum(self.n - 1, 0)

  def same(self, *dims: int) -> Shape:
    return Shape(self.type, self.batch + dims)

  def real(self, *dims: int) -> Shape:
    return Shape(et.REAL_PART.get(self.type, self.type), self.batch + dims)

  def complex(self, *dims: int) -> Shape:
    return Shape(et.COMPLEX_OF.get(self.type, self.type), self.batch + dims)

  def indices(self, *dims: int) -> Shape:
    return Shape(et.S32, self.batch + dims)


@dataclasses.dataclass(frozen=True)
class Target:
  """One decomposition: its results' shapes, its flags with their defaults, and what it takes."""

  results: Callable[[_Matrices, Flags], Shape | list[Shape]]
  flags: Flags = dataclasses.field(default_factory=dict)
  square: bool = False
  operands: int = 1


def _svd_results(a: _Matrices, flags: Flags) -> list[Shape]:
  if not flags["compute_uv"]:
    return [a.real(a.k)]
  if flags["full_matrices"]:
    return [a.same(a.m, a.m), a.real(a.k), a.same(a.n, a.n)]
  return [a.same(a.m, a.k), a.real(a.k), a.same(a.k, a.n)]


TARGETS = {
  LU: Target(lambda a, _: [a.same(a.m, a.n), a.indices(a.k), a.indices(a.m)]),
  QR: Target(lambda a, _: [a.same(a.m, a.n), a.same(a.k)]),
  PIVOTED_QR: Target(lambda a, _: [a.same(a.m, a.n), a.indices(a.n), a.same(a.k)], operands=2),
  HOUSEHOLDER_PRODUCT: Target(lambda a, _: a.same(a.m, a.n), operands=2),
  EIGH: Target(lambda a, _: [a.same(a.n, a.n), a.real(a.n)], {"lower": True}, square=True),
  EIGVALSH: Target(lambda a, _: [a.real(a.n)], {"lower": True}, square=True),
  SVD: Target(_svd_results, {"compute_uv": True, "full_matrices": True}),
  EIG: Target(
    lambda a, flags: [a.complex(a.n)] + [a.complex(a.n, a.n)] * (flags["left"] + flags["right"]),
    {"left": False, "right": True},
    square=True,
  ),
  SCHUR: Target(
    lambda a, flags: [a.same(a.n, a.n)] * (1 + flags["compute_vectors"]),
    {"compute_vectors": True},
    square=True,
  ),
  HESSENBERG: Target(lambda a, _: [a.same(a.n, a.n), a.same(a.reflectors)], square=True),
  TRIDIAGONAL: Target(
    lambda a, _: [a.same(a.n, a.n), a.real(a.n), a.real(a.reflectors), a.same(a.reflectors)],
    {"lower": True},
    square=True,
  ),
}


def make_config(target: str, **flags: bool) -> str:
  """The `backend_config` that sets `flags`."""
  defaults = TARGETS[target].flags
  if unknown := flags.keys() - defaults.keys():
    raise errors.HloError(f"{target}: has no flag {min(unknown)}")
  return ",".join(str(int(flags.get(name, default))) for name, default in defaults.items())


def parse_config(target: str, backend_config: str | bytes) -> dict[str, bool]:
  """The flags that `backend_config` sets.

  Fields beyond the flags are ignored: XLA's Eigh has an iteration limit and a tolerance there.
  """
  text = backend_config.decode("latin-1") if isinstance(backend_config, bytes) else backend_config
  flags = dict(TARGETS[target].flags)
  for name, field in zip(flags, text.split(",") if text else ()):
    if field not in ("0", "1"):
      raise errors.HloError(f"{target}: backend_config must give {name} as 0 or 1, not {field!r}")
    flags[name] = field == "1"
  return flags


def result_shape(target: str, operands: Sequence[Shape], backend_config: str | bytes = "") -> Shape:
  """Checks the operands of a decomposition, and gives the shape of its result."""
  row = TARGETS[target]
  if len(operands) != row.operands:
    raise errors.HloError(f"{target}: takes {row.operands} operand(s), not {len(operands)}")
  first = operands[0]
  if first.type not in ELEMENT_TYPES or first.rank < 2:
    raise errors.HloError(f"{target}: needs matrices of f32, f64, c64 or c128, not {first}")
  a = _Matrices(first.type, first.dims[:-2], *first.dims[-2:])
  if row.square and a.m != a.n:
    raise errors.HloError(f"{target}: needs square matrices, not {first}")
  if target == PIVOTED_QR and operands[1].without_layout() != a.indices(a.n):
    raise errors.HloError(f"{target}: the columns must be {a.indices(a.n)}, not {operands[1]}")
  if target == HOUSEHOLDER_PRODUCT:
    taus = operands[1].without_layout()
    if not taus.dims or taus != a.same(taus.dims[-1]) or not a.m >= a.n >= taus.dims[-1]:
      raise errors.HloError(
        f"{target}: needs [..., m, n] and [..., t] of one type with m >= n >= t, "
        f"not {first} and {taus}"
      )
  results = row.results(a, parse_config(target, backend_config))
  return results if isinstance(results, Shape) else shapes.tuple_of(results)


def check(call: ir.Instruction) -> dict[str, bool]:
  """Checks the shapes of a custom call to one of `TARGETS`, and returns its flags."""
  target, config = call.attrs["custom_call_target"], call.attrs["backend_config"]
  expected = result_shape(target, [operand.shape for operand in call.operands], config)
  if call.shape.without_layout() != expected:
    raise errors.HloError(f"{target}: the result must be {expected}, not {call.shape}")
  return parse_config(target, config)
