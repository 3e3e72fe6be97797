"""jax.numpy.linalg and jax.scipy.linalg, against the CPU back end."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
from jax.scipy import linalg
import numpy as np

from hlox.tests.jax import both
from hlox.xla.python import xla_client


def _gram(a):
  return a @ a.conj().T + jnp.eye(len(a), dtype=a.dtype)


def _eig(a):
  """The sign of each vector is arbitrary."""
  values, vectors = jnp.linalg.eig(a)
  return values, abs(vectors), a @ vectors / vectors


def _schur(a):
  """Rounding decides which of a conjugate pair's two vectors comes first."""
  form, vectors = linalg.schur(a)
  adjoint = vectors.conj().T
  return jnp.diag(form), jnp.tril(form, -1) != 0, adjoint @ vectors, vectors @ form @ adjoint


def _tridiagonal_solve(a):
  # The zero on the diagonal needs pivoting.
  return lax.linalg.tridiagonal_solve(a[0].at[0].set(0), a[1].at[0].set(0), a[2].at[-1].set(0), a)


_FUNCTIONS = {
  "cholesky": lambda a: linalg.cho_solve(linalg.cho_factor(_gram(a)), a),
  "not_positive": lambda a: jnp.linalg.cholesky(-_gram(a)),
  "bare_cholesky": lambda a: lax.linalg.cholesky_p.bind(jnp.stack([_gram(a), -_gram(a)])),
  "lu": lambda a: (linalg.lu(a[:3]), jnp.linalg.slogdet(a), jnp.linalg.inv(a)),
  "qr": lambda a: (jnp.linalg.qr(a[:, :3]), linalg.qr(a, pivoting=True)),
  "qr_multiply": lambda a: linalg.qr_multiply(a, a[:2]),
  "eigh": lambda a: jnp.linalg.eigh(_gram(a)),
  "eig": _eig,
  "svd": lambda a: (jnp.linalg.svd(a[:3]), jnp.linalg.pinv(a), jnp.linalg.lstsq(a[:, :2], a[0])),
  "schur": lambda a: (_schur(a), linalg.sqrtm(_gram(a))),
  "hessenberg": lambda a: linalg.hessenberg(a, calc_q=True),
  "tridiagonal": lambda a: lax.linalg.tridiagonal(_gram(a)),
  "tridiagonal_solve": _tridiagonal_solve,
  "eigh_tridiagonal": lambda a: jnp.abs(linalg.eigh_tridiagonal(a[0], a[1, 1:])[1]),
  "batched": lambda a: jax.vmap(jnp.linalg.solve)(jnp.stack([a, a.T]), a[:2]),
  "gradient": jax.grad(lambda a: jnp.linalg.eigvalsh(_gram(a))[-1] + jnp.linalg.slogdet(a)[1]),
}
_BATCHED = ("cholesky", "lu", "qr", "qr_multiply", "eigh", "tridiagonal", "tridiagonal_solve")


class LinalgTest(parameterized.TestCase):
  @parameterized.parameters(*_FUNCTIONS)
  def test_real(self, name):
    both.assert_agree(jax.jit(_FUNCTIONS[name]), both.normal(5, 5), tolerance=1e-4)

  @parameterized.parameters("lu", "eigh", "eig", "svd", "tridiagonal_solve")
  def test_complex_in_double_precision(self, name):
    with jax.enable_x64():
      matrix = both.normal(5, 5, dtype=np.complex128)
      both.assert_agree(jax.jit(_FUNCTIONS[name]), matrix, tolerance=1e-12)

  @parameterized.parameters(*_BATCHED)
  def test_each_device_takes_its_own_matrices(self, name):
    function = jax.vmap(_FUNCTIONS[name])
    matrices = both.normal(2 * both.DEVICES, 5, 5)
    rows = jax.NamedSharding(jax.sharding.Mesh(np.array(jax.devices()), ("i",)), jax.P("i"))
    compiled = jax.jit(function, in_shardings=rows).lower(matrices).compile()
    report = xla_client.sharding_report(compiled)
    self.assertEmpty([*report.collectives, *report.fallbacks])
    wanted = both.run(jax.jit(function), matrices, platform="hlox")
    for got, want in zip(jax.tree.leaves(compiled(matrices)), wanted, strict=True):
      np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


if __name__ == "__main__":
  absltest.main()
