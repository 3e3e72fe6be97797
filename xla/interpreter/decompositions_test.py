"""The decompositions whose factors are not unique, checked by multiplying them out."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import op_table
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator


def decompose(target, *operands, **flags):
  shapes = [Shape(et.BY_DTYPE[x.dtype], x.shape) for x in operands]
  config = linear_algebra.make_config(target, **flags)
  call = op_table.make(
    "custom-call",
    [op_table.make("parameter", (), shape, number=i) for i, shape in enumerate(shapes)],
    linear_algebra.result_shape(target, shapes, config),
    custom_call_target=target,
    backend_config=config,
  )
  return evaluator.evaluate_instruction(call, operands)


def matrices(dtype, *dims):
  real, imaginary = np.random.default_rng(0).standard_normal((2, *dims))
  return real + 1j * imaginary if dtype is complex else real


def adjoint(a):
  return a.conj().swapaxes(-1, -2)


def assert_close(got, want):
  np.testing.assert_allclose(got, want, atol=1e-12)


@parameterized.parameters((float, 1), (float, 5), (complex, 1), (complex, 5))
class DecompositionsTest(parameterized.TestCase):
  def test_eigh_reads_one_triangle(self, dtype, n):
    a = matrices(dtype, 2, n, n)
    a = a + adjoint(a)
    v, w = decompose(linear_algebra.EIGH, np.where(np.tri(n, k=-1), np.nan, a), lower=False)
    assert_close(v * w[:, None] @ adjoint(v), a)

  def test_svd(self, dtype, n):
    a = matrices(dtype, 2, n, 3)
    u, s, vh = decompose(linear_algebra.SVD, a, full_matrices=False)
    assert_close(u * s[:, None] @ vh, a)
    assert_close(decompose(linear_algebra.SVD, a, compute_uv=False)[0], s)

  def test_eig(self, dtype, n):
    a = matrices(dtype, 2, n, n)
    w, left, right = decompose(linear_algebra.EIG, a, left=True)
    assert_close(a @ right, right * w[:, None])
    assert_close(adjoint(left) @ a, w[..., None] * adjoint(left))

  def test_schur(self, dtype, n):
    a = matrices(dtype, 2, n, n)
    t, z = decompose(linear_algebra.SCHUR, a)
    assert_close(z @ t @ adjoint(z), a)

  def test_hessenberg_keeps_singular_values(self, dtype, n):
    a = matrices(dtype, 2, n, n)
    h, _ = decompose(linear_algebra.HESSENBERG, a)
    assert_close(np.linalg.svdvals(np.triu(h, -1)), np.linalg.svdvals(a))

  def test_tridiagonal_keeps_eigenvalues(self, dtype, n):
    a = matrices(dtype, n, n)
    _, diagonal, beside, _ = decompose(linear_algebra.TRIDIAGONAL, a + adjoint(a))
    tridiagonal = np.diag(diagonal) + np.diag(beside, -1)
    assert_close(np.linalg.eigvalsh(tridiagonal), np.linalg.eigvalsh(a + adjoint(a)))

  def test_pivoted_qr_puts_chosen_columns_first(self, dtype, n):
    a = matrices(dtype, 6, n)
    factors, columns, taus = decompose(linear_algebra.PIVOTED_QR, a, np.eye(n, dtype=np.int32)[-1])
    q = decompose(linear_algebra.HOUSEHOLDER_PRODUCT, factors, taus)
    self.assertEqual(columns[0], n - 1)
    assert_close(q @ np.triu(factors[:n]), a[:, columns])

  def test_a_nan_spoils_only_its_own_matrix(self, dtype, n):
    a = matrices(dtype, 2, n, n)
    a[0, 0, 0] = np.nan
    for result in decompose(linear_algebra.SVD, a):
      self.assertTrue(np.isnan(result[0]).all() and np.isfinite(result[1]).all())

  def test_an_empty_matrix_has_a_full_basis(self, dtype, n):
    u, _, _ = decompose(linear_algebra.SVD, matrices(dtype, n, 0))
    assert_close(u, np.eye(n))


if __name__ == "__main__":
  absltest.main()
