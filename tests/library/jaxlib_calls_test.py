"""hlox computes the custom calls that JAX lowers to for jaxlib's CPU and CUDA back ends."""

import functools
import itertools

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax.experimental import sparse
from jax.experimental.sparse import linalg as sparse_linalg
from jax.extend import random
from jax.lax import linalg
import jax.numpy as jnp
from jaxlib import xla_client as peer
import mpmath
import numpy as np

from hlox.tests.library import lowered
from hlox.xla.passes.expand import custom_calls
from hlox.xla.python import xla_client

_PLATFORMS = ("cpu", "cuda")
_IS_NEWEST = jax.__version_info__ >= (0, 12)


def _normal(*dims, dtype=np.float64, seed=0):
  real, imaginary = np.random.default_rng(seed).normal(size=(2, *dims))
  return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def _from_eigh(a):
  vectors, values = linalg.eigh(a, lower=False, symmetrize_input=False)
  return values, vectors * values[:, None] @ vectors.mT.conj()


def _from_svd(a, **options):
  results = [linalg.svd(a, compute_uv=False, **options)]
  for part, full in itertools.product((a[:, :3], a[..., :3]), (False, True)):
    u, values, vh = linalg.svd(part, full_matrices=full, **options)
    results += [u[..., :3] * values[:, None] @ vh[:, :3], u.mT.conj() @ u, vh @ vh.mT.conj()]
  return results


def _from_eig(a):
  values, left, right = linalg.eig(a)
  errors = right * values[:, None] - a @ right, left * values[:, None].conj() - a.mT.conj() @ left
  return errors, jnp.sort(abs(values)), jnp.linalg.norm(right, axis=1)


def _from_schur(a):
  form, vectors = linalg.schur(a)
  return vectors @ form @ vectors.mT.conj()


def _cholesky(a):
  """The primitive keeps the upper triangle. The last matrix is not positive."""
  gram = a @ a.mT.conj() * jnp.array([1, -1])[:, None, None]
  return linalg.cholesky(gram), linalg.cholesky_p.bind(gram)


def _tridiagonal_solve(a, **options):
  """The zero on the diagonal needs pivoting."""
  bands = a[:, 0].at[:, 0].set(0), a[:, 1].at[:, 0].set(0), a[:, 2].at[:, -1].set(0)
  return linalg.tridiagonal_solve(*bands, a[..., :3], **options)


# Where a decomposition is not unique, what is compared is.
_DENSE = {
  "cholesky": _cholesky,
  "solve": lambda a: linalg.triangular_solve(a, a, transpose_a=True, conjugate_a=True),
  "lu": lambda a: (linalg.lu(a), linalg.lu(a[:, :3]), linalg.lu(a[..., :3]), jnp.linalg.inv(a)),
  "singular_lu": lambda a: (linalg.lu(a.at[..., 1].set(0)), jnp.linalg.det(a * 0)),
  "qr": linalg.qr,
  "pivoted_qr": lambda a: linalg.qr(a, pivoting=True),
  "tridiagonal": linalg.tridiagonal,
  "tridiagonal_solve": _tridiagonal_solve,
  "perturbed_solve": functools.partial(_tridiagonal_solve, perturb_singular=True),
  "eigh": _from_eigh,
  "svd": _from_svd,
  "svd_by_qr": functools.partial(_from_svd, algorithm=linalg.SvdAlgorithm.QR),
  "eig": _from_eig,
}
_ONLY_FOR_THE_CPU = {"hessenberg": linalg.hessenberg, "schur": _from_schur}


def _ffi(target, results, *operands, **attributes):
  """A call that JAX lowers to only where its CUDA plugin is installed."""
  shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in results]
  return lowered.run(lambda *xs: jax.ffi.ffi_call(target, shapes)(*xs, **attributes), *operands)


class DenseTest(parameterized.TestCase):
  @parameterized.product(name=list(_DENSE), dtype=("f8", "c16"), platform=_PLATFORMS)
  def test_gives_what_jaxlib_does(self, name, dtype, platform):
    lowered.assert_agrees(_DENSE[name], _normal(2, 5, 5, dtype=dtype), platform=platform)

  @parameterized.product(name=list(_ONLY_FOR_THE_CPU), dtype=("f4", "c8"))
  def test_what_only_the_cpu_has(self, name, dtype):
    a = _normal(2, 4, 4, dtype=dtype)
    lowered.assert_agrees(_ONLY_FOR_THE_CPU[name], a, tolerance=1e-4, calls="lapack_")

  @parameterized.parameters(("cpu", "f8", 110), ("cpu", "c16", 7), ("cuda", "c16", 60))
  def test_reflectors(self, platform, dtype, count):
    packed, taus = jnp.linalg.qr(_normal(2, count + 3, count, dtype=dtype), mode="raw")

    def products(packed, taus, c):
      return [
        linalg.ormqr(packed, taus, c if left else c.mT, left=left, transpose=transpose)
        for left, transpose in itertools.product((False, True), repeat=2)
      ]

    arguments = packed.mT, taus.at[0, 2].set(0), _normal(2, count + 3, 4, dtype=dtype, seed=1)
    lowered.assert_agrees(products, *arguments, platform=platform, calls="mqr_ffi")

  @parameterized.product(size=(1, 2, 40), singular=(False, True))
  def test_tridiagonal_systems(self, size, singular):
    lower, main, upper = _normal(3, 2, size)
    if singular:  # Only the first system is.
      main[0, -1] = lower[0, -1] = 0
    arguments = lower, main, upper, _normal(2, size, 1)
    lowered.assert_agrees(linalg.tridiagonal_solve, *arguments, calls="gtsv")

  def test_a_perturbed_solution_points_along_the_null_space(self):
    ones, main = np.ones(3), np.array([1.0, 2.0, 1.0])
    solve = functools.partial(linalg.tridiagonal_solve, perturb_singular=True)
    (x,) = lowered.run(solve, ones, main, ones, _normal(3, 1))
    np.testing.assert_allclose(x[:, 0] / x[0], [1, -1, 1], rtol=1e-12)

  @parameterized.parameters((0, 3), (1, 1), (5, 5), (6, 11))
  def test_pivots_to_permutation(self, count, size):
    swaps = np.random.default_rng(0).integers(0, size, (2, 3, count), np.int32)
    function = functools.partial(linalg.lu_pivots_to_permutation, permutation_size=size)
    lowered.assert_agrees(function, swaps, platform="cuda", calls="cu_lu_pivots")

  def test_updates_of_cuda(self):
    a, w = _normal(4, 4), np.array([0, 1.0, -2, 0.5])
    factor = np.linalg.cholesky(a @ a.T).T
    lowered.assert_agrees(linalg.cholesky_update, factor, w, platform="cuda", calls="cu_chol")
    product = functools.partial(linalg.symmetric_product, alpha=2.0, beta=0.5)
    lowered.assert_agrees(product, a[:, :3], a @ a.T, platform="cuda", calls="syrk")

  def test_cusolver_packs_conjugate_eigenvectors(self):
    a = _normal(5, 5)
    values, vectors = np.linalg.eig(a)
    self.assertTrue(values.imag.any())
    results = a, values, a, a, np.int32(0)
    _, got, _, packed, info = _ffi("cusolver_geev_ffi", results, a, left=False, right=True)
    np.testing.assert_allclose(got, values)
    for column in np.flatnonzero(values.imag > 0):
      np.testing.assert_allclose(packed[:, column] + 1j * packed[:, column + 1], vectors[:, column])
    self.assertEqual(info, 0)


class SparseTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.dense = _normal(6, 5) * (_normal(6, 5, seed=1) > 0.2)
    self.dense[[0, 3]] = 0

  @parameterized.product(dtype=("f8", "c16", "i4"), columns=((), (3,)))
  def test_product_on_the_cpu(self, dtype, columns):
    matrix = sparse.BCSR.fromdense((self.dense * 9).astype(dtype), nse=20)  # With padding.
    x = (_normal(5, *columns) * 9).astype(dtype)
    lowered.assert_agrees(lambda m, x: m @ x, matrix, x, calls="cpu_csr_sparse_dense_ffi")

  @parameterized.parameters(sparse.COO, sparse.CSR)
  def test_cusparse(self, form):
    if not _IS_NEWEST:
      self.skipTest("this JAX lowers to cuSPARSE only with its CUDA plugin")
    count = np.count_nonzero(self.dense)

    def function(dense, x):
      matrix = form.fromdense(dense, nse=count)
      product = sparse.coo_matmat if form is sparse.COO else sparse.csr_matmat
      turned = product(matrix, x, transpose=True)
      return matrix, matrix.todense(), matrix @ x[:5], matrix @ x[:5, 0], turned

    lowered.assert_agrees(function, self.dense, _normal(6, 2), platform="cuda", calls="cusparse")

  def test_solve(self):
    dense, b = self.dense[:5] + np.roll(np.eye(5), 1, 0), _normal(5)
    matrix = sparse.CSR.fromdense(dense)
    arguments = matrix.data, matrix.indices, matrix.indptr, b
    (x,) = lowered.run(sparse_linalg.spsolve, *arguments, platform="cuda")
    np.testing.assert_allclose(dense @ x, b)


class OtherCallsTest(parameterized.TestCase):
  @parameterized.product(name=("lgamma", "digamma"), dtype=(np.float32, np.float64))
  def test_gamma_functions_round_well(self, name, dtype):
    generator = np.random.default_rng(0)
    roots = np.array([1, 2, 1.4616321449683622])[:, None]
    x = np.concatenate(
      [
        generator.uniform(-12, 14, 300),
        10 ** generator.uniform(-30, 30, 100),
        -(10 ** generator.uniform(-30, 3, 100)),
        (roots + generator.normal(size=40) * 10 ** generator.uniform(-7, -1, 40)).ravel(),
      ]
    ).astype(dtype)
    (got,) = _ffi(f"cpu_{name}_ffi", [x], x)
    function = mpmath.digamma if name == "digamma" else lambda x: mpmath.loggamma(x).real
    with mpmath.workprec(120):
      errors = [abs(y - function(mpmath.mpf(x))) for x, y in zip(x.tolist(), got.tolist())]
    self.assertLess((np.array(errors, float) / np.spacing(abs(got))).max(), 0.55)

  @parameterized.parameters(np.float16, np.float32, np.float64)
  def test_special_values_of_gamma_functions(self, dtype):
    x = np.array([0, -0.0, -1, -3e4, np.inf, -np.inf, np.nan], dtype)
    inf, nan = np.inf, np.nan
    np.testing.assert_array_equal(_ffi("cu_lgamma_ffi", [x], x), [[inf] * 6 + [nan]])
    np.testing.assert_array_equal(
      _ffi("cu_digamma_ffi", [x], x), [[-inf, inf, nan, nan, inf, nan, nan]]
    )

  def test_threefry(self):
    key, counters = np.array([7, 2**32 - 9], np.uint32), np.arange(6, dtype=np.uint32)
    operands = np.full(3, key[0]), np.full(3, key[1]), counters[:3], counters[3:]
    words = _ffi("cu_threefry2x32_ffi", operands[:2], *operands)
    np.testing.assert_array_equal(np.concatenate(words), random.threefry_2x32(key, counters))

  def test_every_handler_of_jaxlib_is_replaced(self):
    jnp.linalg.cholesky(jnp.eye(2))  # Registers LAPACK's handlers.
    targets = [name for name in peer.custom_call_targets("Host") if "callback" not in name]
    self.assertIn("lapack_sgtsv_ffi", targets)
    self.assertEmpty([name for name in targets if not custom_calls.is_built_in(name)])

  @parameterized.parameters(
    ("lapack_sgtsv_ffi", "x", "takes 4 array"),
    ("lapack_sgetrf_ffi", "v", "needs at least 2 dimension"),
    ("lapack_spotrf_ffi", "x", "has no uplo"),
    ("cu_cholesky_update_ffi", "x, x", "batch dimensions differ"),
    ("cpu_csr_sparse_dense_ffi", "v, v, v, v", "integer"),
  )
  def test_says_what_is_wrong_with_a_call(self, target, operands, message):
    text = f"""ENTRY main {{
      x = f32[3,3] parameter(0)
      v = f32[3] parameter(1)
      r = f32[3,3] custom-call({operands}), custom_call_target="{target}"
    }}"""
    with self.assertRaisesRegex(RuntimeError, f"{target}: .*{message}"):
      xla_client.get_local_backend("cpu").compile(xla_client.XlaComputation.from_hlo_text(text))


if __name__ == "__main__":
  absltest.main()
