"""The dense linear algebra that JAX lowers to for CUDA, in the same terms as LAPACK's."""

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import dot_variants
from hlox.xla.passes.expand.jaxlib_calls import cholesky_update
from hlox.xla.passes.expand.jaxlib_calls import lapack
from hlox.xla.passes.expand.jaxlib_calls import matrices
from hlox.xla.passes.expand.jaxlib_calls import pivots
from hlox.xla.passes.expand.jaxlib_calls import tridiagonal
from hlox.xla.passes.expand.jaxlib_calls.routine import decompose
from hlox.xla.passes.expand.jaxlib_calls.routine import flag
from hlox.xla.passes.expand.jaxlib_calls.routine import Results
from hlox.xla.passes.expand.jaxlib_calls.routine import Routine


def _potrf(e: Emitter, call: Instruction) -> Results:
  return lapack.cholesky(e, call.operands[0], lower=flag(call, "lower"))


def _syevd(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.EIGH, *call.operands, lower=flag(call, "lower"))


def _sytrd(e: Emitter, call: Instruction) -> Results:
  return decompose(e, linear_algebra.TRIDIAGONAL, *call.operands, lower=flag(call, "lower"))


def _svd(e: Emitter, call: Instruction) -> Results:
  (a,) = call.operands
  return lapack.svd(e, a, vectors=flag(call, "compute_uv"), full=flag(call, "full_matrices"))


def _gesvd(e: Emitter, call: Instruction) -> Results:
  """A wide matrix is passed as its transpose, so u and vh change places."""
  a, values, u, vh = _svd(e, call)
  return [a, values, vh, u] if flag(call, "transposed") else [a, values, u, vh]


def _gesvdj(e: Emitter, call: Instruction) -> Results:
  *others, vh = _svd(e, call)
  return [*others, vh and matrices.adjoint(e, vh)]


def _hybrid_eig(e: Emitter, call: Instruction) -> Results:
  return lapack.geev(e, call.operands[0], left=flag(call, "left"), right=flag(call, "right"))


def _geev(e: Emitter, call: Instruction) -> Results:
  (a,) = call.operands
  values, sides = lapack.eig(e, a, left=flag(call, "left"), right=flag(call, "right"))
  if not a.shape.type.is_complex:
    sides = [vectors and _pack_conjugates(e, values, vectors) for vectors in sides]
  return [None, values, *sides]


def _pack_conjugates(e: Emitter, values: Instruction, vectors: Instruction) -> Instruction:
  """Of a conjugate pair of columns, keeps the first one's real part and its imaginary part."""
  *batch, _, columns = range(vectors.shape.rank)
  is_second = e.broadcast(e.lt(e.op("imag", values), 0), vectors.shape.dims, (*batch, columns))
  return e.select(is_second, e.negate(e.op("imag", vectors)), e.op("real", vectors))


def _syrk(e: Emitter, call: Instruction) -> Results:
  a, c, alpha, beta = call.operands
  factors = [a, matrices.transpose(e, a)]
  square = matrices.product(e, *(factors[::-1] if flag(call, "transpose") else factors))
  return [e.add(e.multiply(square, alpha), e.multiply(c, beta))]


def _block_scaled_dot(e: Emitter, call: Instruction) -> Results:
  pairs = zip(call.operands[:2], call.operands[2:])
  lhs, rhs = (dot_variants.dequantize(e, x, scales) for x, scales in pairs)
  return [e.convert(matrices.product(e, lhs, matrices.transpose(e, rhs)), call.shape.type)]


def _cholesky_update(e: Emitter, call: Instruction) -> Results:
  return [cholesky_update.update(e, *call.operands)]


def _gtsv(e: Emitter, call: Instruction) -> Results:
  return tridiagonal.solve(e, call.operands[:3], call.operands[3])[:1]


def _pivots_to_permutation(e: Emitter, call: Instruction) -> Results:
  (swaps,) = call.operands
  if not call.shape.dims or call.shape.dims[-1] < swaps.shape.dims[-1]:
    raise HloError(f"{swaps.shape} swaps more rows than {call.shape} has")
  return [pivots.to_permutation(e, swaps, call.shape.dims[-1])]


ROUTINES = {
  **{f"cusolver_{name}_ffi": lapack.BY_NAME[name] for name in ("geqrf", "getrf", "orgqr", "ormqr")},
  "__op$block_scaled_dot": Routine(_block_scaled_dot, (2, 2, 2, 2)),
  "cu_cholesky_update_ffi": Routine(_cholesky_update, (2, 1)),
  "cu_lu_pivots_to_permutation": Routine(_pivots_to_permutation, (1,)),
  "cu_tridiagonal_solve_perturbed": lapack.PERTURBED_GTSV,
  "cuhybrid_eig_comp": Routine(_hybrid_eig),
  "cuhybrid_eig_real": Routine(_hybrid_eig),
  "cuhybrid_geqp3": lapack.BY_NAME["geqp3"],
  "cusolver_geev_ffi": Routine(_geev),
  "cusolver_gesvd_ffi": Routine(_gesvd),
  "cusolver_gesvdj_ffi": Routine(_gesvdj),
  "cusolver_gesvdp_ffi": Routine(_gesvdj),
  "cusolver_potrf_ffi": Routine(_potrf),
  "cusolver_syevd_ffi": Routine(_syevd),
  "cusolver_syrk_ffi": Routine(_syrk, (2, 2, None, None)),
  "cusolver_sytrd_ffi": Routine(_sytrd),
  "cusparse_gtsv2_ffi": Routine(_gtsv, lapack.BANDS_AND_MATRIX),
}
