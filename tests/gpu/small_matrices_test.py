"""Eigenvalues, singular values and QR factors of small matrices, in generated kernels."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled

jax.config.update("jax_enable_x64", True)


def _hard_matrices(m, n, dtype):
  """Ordinary, zero, of rank one, with equal values, graded, huge and tiny."""
  ordinary, limits = compiled.normal(m, n, dtype=dtype), np.finfo(dtype)
  graded = ordinary * np.logspace(0, -12, n)
  scaled = [ordinary * scale for scale in (limits.max / 1e3, limits.tiny * 1e12)]
  others = [np.zeros((m, n)), np.ones((m, n)), np.eye(m, n)[::-1], graded]
  return np.array([ordinary, *others, *scaled], dtype)


class SmallMatricesTest(compiled.KernelTest):
  def assert_equal_to_rounding(self, got, want, like):
    """Each matrix is measured against the greatest element of its own in `like`."""
    scales = np.abs(like).reshape(len(like), -1).max(1).astype(np.longdouble)
    errors = np.abs(got - want).reshape(len(like), -1).max(1)
    bound = 6 * max(like.shape[1:]) * np.finfo(like.dtype).eps
    np.testing.assert_array_less(errors, bound * scales + np.finfo(np.longdouble).tiny)

  def assert_orthonormal(self, q):
    wide = q.astype(np.longdouble)
    self.assert_equal_to_rounding(wide.mT @ wide, np.eye(q.shape[2]), np.ones_like(q))

  def on_the_card(self, function, a):
    self.assertEqual(compiled.library_calls(function, a)[0], [])
    return compiled.run(function, a, libraries="")

  @parameterized.parameters(
    (1, np.float32), (2, np.float64), (3, np.float32), (8, np.float64), (13, np.float32)
  )
  def test_eigh(self, n, dtype):
    a = _hard_matrices(n, n, dtype)
    a = a + a.mT
    values, vectors = self.on_the_card(jnp.linalg.eigh, a)
    self.assertTrue((values[:, :-1] <= values[:, 1:]).all())
    self.assert_orthonormal(vectors)
    self.assert_equal_to_rounding(
      (vectors * values[:, None].astype(np.longdouble)) @ vectors.mT, a, a
    )
    self.assert_equal_to_rounding(*self.on_the_card(jnp.linalg.eigvalsh, a), values, a)

  @parameterized.parameters(
    (3, 3, np.float32, True), (7, 4, np.float64, True), (4, 9, np.float32, False),
    (70, 2, np.float32, False), (1, 3, np.float64, True), (12, 12, np.float32, True),
  )  # fmt: skip
  def test_svd(self, m, n, dtype, is_full):
    a, k = _hard_matrices(m, n, dtype), min(m, n)
    u, values, vh = self.on_the_card(lambda a: jnp.linalg.svd(a, is_full), a)
    self.assertTrue((values[:, :-1] >= values[:, 1:]).all() and (values >= 0).all())
    self.assert_orthonormal(u)
    self.assert_orthonormal(vh.mT)
    product = (u[..., :k] * values[:, None].astype(np.longdouble)) @ vh[:, :k]
    self.assert_equal_to_rounding(product, a, a)
    self.assert_equal_to_rounding(*self.on_the_card(jnp.linalg.svdvals, a), values, a)

  @parameterized.parameters((5, 3, np.float32), (4, 6, np.float64))
  def test_qr(self, m, n, dtype):
    a = _hard_matrices(m, n, dtype)
    q, r = self.on_the_card(jnp.linalg.qr, a)
    self.assert_orthonormal(q)
    self.assert_equal_to_rounding(q @ r.astype(np.longdouble), a, a)

  def test_a_matrix_that_is_not_finite_spoils_no_other(self):
    a = compiled.normal(3, 4, 4)
    a[1, 2, 1], a[2, 0, 0] = np.nan, np.inf
    function = lambda a: (jnp.linalg.svdvals(a), jnp.linalg.eigvalsh(a))  # noqa: E731
    for among, alone in zip(compiled.run(function, a), compiled.run(function, a[[0, 0, 0]])):
      np.testing.assert_array_equal(among[0], alone[0])
      self.assertTrue(np.isnan(among[1:]).all())


if __name__ == "__main__":
  absltest.main()
