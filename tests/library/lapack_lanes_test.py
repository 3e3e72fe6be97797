"""The vector kernels for real matrices, against LAPACK and against their own definitions."""

import itertools
import os
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from scipy import linalg

from hlox.tests.library import running
from hlox.tests.library.running import assert_close
from hlox.tests.library.running import decompose
from hlox.xla.hlo import linear_algebra as la

_TYPES = (np.float32, np.float64)
_ORDERS = (1, 2, 3, 4, 7, 16, 25)
# With each of the routes that LAPACK takes for an SVD.
_RECTANGLES = ((1, 1), (1, 4), (4, 1), (2, 2), (3, 3), (4, 3), (3, 4), (8, 3), (3, 8), (13, 16))
_EACH = 37  # Matrices of each kind. It fills no whole number of vectors.


def _hard_matrices(m, n, dtype):
  """Random, sparse, of low rank, graded, and with repeated values, at every scale."""
  rng, k = np.random.default_rng(m * n), min(m, n)
  plain, reach = rng.normal(size=(_EACH, m, n)), np.finfo(dtype).maxexp - 8
  u, _, vh = np.linalg.svd(plain + plain.mT if m == n else plain, full_matrices=False)

  def powers(spread, *dims):
    return 2.0 ** rng.integers(-spread, 1, (_EACH, *dims))

  grades = np.geomspace(1, 2.0 ** -(reach // 2), n)
  kinds = [
    plain,
    np.round(plain),
    np.round(plain / 3),
    np.round(plain[..., :1]) * np.round(plain[:, :1]),
    np.eye(m, n) + plain * np.finfo(dtype).eps * powers(6, 1, 1) * 32,
    u * rng.integers(0, 3, (_EACH, 1, k)) @ vh,
    u * powers(40, 1, k) @ vh,
    plain * grades,
    plain * grades[::-1],
    plain * powers(reach // 2, m, 1) * powers(reach // 2, 1, n),
    np.triu(np.tril(plain, 1), -1) * powers(reach, m, n),
    np.triu(np.tril(plain, 1)) * powers(reach, m, n),
    plain * 2.0 ** np.linspace(50 - reach, reach, _EACH)[:, None, None],
  ]
  return np.concatenate([*kinds, np.zeros((1, m, n)), np.ones((1, m, n))]).astype(dtype)


def _symmetric(a):
  return np.tril(a) + np.tril(a, -1).mT


def _wide(*arrays):
  return [x.astype(np.float64) for x in arrays]


def _assert_each_close(got, want, a, epsilons):
  """Errors are relative to the norm of each matrix of `a`, or absolute for orthonormal ones."""
  norms = np.linalg.norm(a.astype(np.float64), 2, axis=(1, 2))
  errors = np.abs(got - want).reshape(len(a), -1).max(1)
  limits = np.finfo(a.dtype)
  np.testing.assert_array_less(errors, epsilons * (limits.eps * norms + limits.tiny))


def _assert_orthonormal_columns(q, epsilons):
  (wide,) = _wide(q)
  np.testing.assert_array_less(
    np.abs(wide.mT @ wide - np.eye(q.shape[-1])), epsilons * np.finfo(q.dtype).eps
  )


def _share_equal(got, want):
  return np.mean(np.abs(got - np.array(want)).max((1, 2)) < 0.01)


class SmallMatricesTest(parameterized.TestCase):
  @parameterized.product(dtype=_TYPES, n=_ORDERS, lower=(True, False))
  def test_eigh(self, dtype, n, lower):
    a, epsilons = _symmetric(_hard_matrices(n, n, dtype)), 8 + 2 * n
    vectors, values = decompose(la.EIGH, a, lower=lower)
    np.testing.assert_array_equal(decompose(la.EIGVALSH, a, lower=lower)[0], values)
    np.testing.assert_array_equal(values, np.sort(values))
    _assert_orthonormal_columns(vectors, epsilons)
    vectors, values = _wide(vectors, values)
    _assert_each_close(vectors * values[:, None] @ vectors.mT, a, a, epsilons)

  @parameterized.product(dtype=_TYPES, dims=(*_RECTANGLES, (25, 25), (32, 9)), full=(True, False))
  def test_svd(self, dtype, dims, full):
    a, k, epsilons = _hard_matrices(*dims, dtype), min(dims), 8 + 2 * max(dims)
    (alone,) = decompose(la.SVD, a, compute_uv=False)
    # LAPACK's iteration takes so many epsilons of f64 or f32 for zero, and so may be off by them.
    split = 50 if dtype == np.float64 else 5
    _assert_each_close(alone, np.linalg.svdvals(*_wide(a)), a, epsilons + split)
    u, values, vh = decompose(la.SVD, a, full_matrices=full)
    np.testing.assert_array_equal(values, -np.sort(-np.abs(values)))
    _assert_orthonormal_columns(u, epsilons)
    _assert_orthonormal_columns(vh.mT, epsilons)
    u, values, vh = _wide(u, values, vh)
    _assert_each_close(u[..., :k] * values[:, None] @ vh[:, :k], a, a, epsilons + split)

  def test_small_singular_values_of_a_bidiagonal_matrix_are_accurate(self):
    rng = np.random.default_rng(0)
    a = np.triu(np.tril(2.0 ** rng.uniform(-12, 12, (200, 5, 5)), 1)).astype(np.float32)
    (values,) = decompose(la.SVD, a, compute_uv=False)
    np.testing.assert_allclose(values, np.linalg.svdvals(*_wide(a)), rtol=4e-6)

  # Rounding may change the number of sweeps, and the signs with it, as between builds of LAPACK.
  @parameterized.product(n=(2, 3, 4, 9), lower=(True, False), split=(0, 3))
  def test_eigenvectors_have_lapacks_signs(self, n, lower, split):
    a = running.random((200, n, n), np.float64)
    a[:, split:, :split] = 0
    a = _symmetric(a)
    want = [linalg.eigh(x, lower=lower, driver="evd")[1] for x in a]
    self.assertGreater(_share_equal(decompose(la.EIGH, a, lower=lower)[0], want), 0.98)

  @parameterized.product(dims=_RECTANGLES, full=(True, False))
  def test_singular_vectors_have_lapacks_signs(self, dims, full):
    a = running.random((200, *dims), np.float64)
    u, _, vh = decompose(la.SVD, a, full_matrices=full)
    want = np.linalg.svd(a, full_matrices=full)
    self.assertGreater(min(_share_equal(u, want.U), _share_equal(vh, want.Vh)), 0.98)

  def test_diagonal_matrices_have_lapacks_order_of_vectors(self):
    a = np.array([np.diag(x) for x in itertools.product((-2.0, 0.0, 1.0, 2.0), repeat=4)])
    np.testing.assert_array_equal(decompose(la.EIGH, a)[0], np.linalg.eigh(a)[1])
    for got, want in zip(decompose(la.SVD, a), np.linalg.svd(a)):
      np.testing.assert_array_equal(got, want)

  @parameterized.product(dtype=_TYPES, dims=(*_RECTANGLES, (100, 5)))
  def test_qr(self, dtype, dims):
    a, k, epsilons = _hard_matrices(*dims, dtype), min(dims), 8 + max(dims)
    packed, taus = decompose(la.QR, a)
    (q,) = decompose(la.HOUSEHOLDER_PRODUCT, packed[..., :k].copy(), taus)
    _assert_orthonormal_columns(q, epsilons)
    _assert_each_close(np.matmul(*_wide(q, np.triu(packed[:, :k]))), a, a, epsilons)
    want, want_taus = np.linalg.qr(a[:_EACH], mode="raw")
    assert_close(packed[:_EACH], want.mT, 256)
    assert_close(taus[:_EACH], want_taus, 256)

  @parameterized.product(dtype=_TYPES, reflectors=(0, 2))
  def test_product_of_fewer_reflectors_than_columns(self, dtype, reflectors):
    packed, taus = decompose(la.QR, running.random((_EACH, 5, 4), dtype))
    (q,) = decompose(la.HOUSEHOLDER_PRODUCT, packed, taus[:, :reflectors].copy())
    taus = taus * (np.arange(4) < reflectors)
    multiply = linalg.get_lapack_funcs("orgqr", [packed])
    assert_close(q, np.array([multiply(*pair)[0] for pair in zip(packed, taus)]), 8)

  @parameterized.product(dtype=_TYPES, n=(3, 6))
  def test_a_matrix_gives_the_same_bits_alone_and_anywhere_in_a_batch(self, dtype, n):
    a = _hard_matrices(n, n, dtype)
    a[3, -1, 0], a[20, 1, 1], a[40], a[41] = np.nan, np.inf, np.finfo(dtype).max, -0.0
    a[50:70] = a[50:70] @ a[50:70].mT
    runs = [
      *(lambda x, t=target: decompose(t, x) for target in (la.EIGH, la.SVD, la.LU)),
      lambda x: running.run("cholesky", x, lower=True),
      lambda x: running.run("triangular-solve", x, x, left_side=True, lower=False),
      lambda x: decompose(la.QR, x if len(x) > 1 else x.repeat(16, 0)),
    ]
    for run in runs:
      together = run(a)
      for order in (np.random.default_rng(0).permutation(len(a)), [3], [20], [41], [55], [100]):
        for got, want in zip(run(a[order]), together):
          got, want = got[: len(order)], want[order]
          np.testing.assert_array_equal(got, want)
          np.testing.assert_array_equal(np.signbit(got) & (got == 0), np.signbit(want) & (got == 0))

  @parameterized.product(dtype=_TYPES, target=(la.EIGH, la.EIGVALSH, la.SVD))
  def test_only_matrices_that_are_not_finite_give_nan(self, dtype, target):
    a = running.random((_EACH, 4, 4), dtype)
    a[1, 3, 0], a[17, 2, 2], a[36] = np.nan, -np.inf, np.inf
    for result in decompose(target, a):
      rows = np.isnan(result).reshape(_EACH, -1)
      np.testing.assert_array_equal(np.flatnonzero(rows.all(1)), [1, 17, 36])
      np.testing.assert_array_equal(rows.any(1), rows.all(1))


class TrianglesTest(parameterized.TestCase):
  @parameterized.product(
    dtype=_TYPES,
    dims=((19, 5), (19, 30), (1, 13), (2, 49), (1, 192), (1, 197), (1, 601)),
    lower=(True, False),
  )
  def test_cholesky(self, dtype, dims, lower):
    batch, n = dims
    a = running.random((batch, n, n), dtype)
    a = a @ a.mT + n * np.eye(n, dtype=dtype)
    want = np.linalg.cholesky(a, upper=not lower)
    unread = np.tri(n, k=-1, dtype=bool).T if lower else np.tri(n, k=-1, dtype=bool)
    a[:, unread] = np.nan
    (got,) = running.run("cholesky", a, lower=lower)
    assert_close(got, want, 8)
    np.testing.assert_array_equal(got[:, unread], 0)
    a[0, -2, -2] = 0
    (failed,) = running.run("cholesky", a, lower=lower)
    self.assertTrue(np.isnan(failed[0]).all())
    np.testing.assert_array_equal(failed[1:], got[1:])

  @parameterized.product(
    dtype=_TYPES,
    dims=((19, 5, 2), (3, 31, 1), (1, 202, 1), (2, 3, 70), (2, 17, 33), (1, 403, 250)),
    left=(True, False),
  )
  def test_triangular_solve(self, dtype, dims, left):
    batch, n, sides = dims
    a = running.random((batch, n, n), dtype) / n + 2 * np.eye(n, dtype=dtype)
    b = running.random((batch, n, sides) if left else (batch, sides, n), dtype)
    for lower, unit, transposed in itertools.product((True, False), repeat=3):
      read = np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=-unit, dtype=bool).T
      options = {"left_side": left, "lower": lower, "unit_diagonal": unit}
      name = "TRANSPOSE" if transposed else "NO_TRANSPOSE"
      given = np.where(read, a, np.nan)
      (x,) = running.run("triangular-solve", given, b, transpose_a=name, **options)
      triangle = np.where(read, a, np.eye(n))
      matrix = triangle.mT if transposed else triangle
      assert_close((matrix @ x if left else x @ matrix).astype(dtype), b, 16)


class InstructionSetsTest(parameterized.TestCase):
  @parameterized.parameters("avx2", "x86-64")
  def test_narrower_vectors(self, cap):
    if os.uname().machine != "x86_64":
      self.skipTest("the caps are those of x86-64")
    environment = os.environ | {"HLOX_CPU": cap, "PYTHONPATH": os.pathsep.join(sys.path)}
    environment = {
      name: x for name, x in environment.items() if not name.startswith(("TEST", "XML"))
    }
    command = [sys.executable, __file__, "SmallMatricesTest", "TrianglesTest"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    self.assertEqual(result.returncode, 0, result.stderr[-4000:])


if __name__ == "__main__":
  absltest.main()
