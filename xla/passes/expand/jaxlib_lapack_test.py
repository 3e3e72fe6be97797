from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax.lax import linalg
import jax.numpy as jnp
import numpy as np

from hlox.xla.passes.expand import testing


def _from_eigh(a):
  vectors, values = linalg.eigh(a, lower=False, symmetrize_input=False)
  return values, vectors * values[:, None] @ vectors.mT.conj()


def _from_svd(a):
  u, values, vh = linalg.svd(a[:, :3], full_matrices=False)
  return u * values[:, None] @ vh, linalg.svd(a, compute_uv=False)


def _from_eig(a):
  values, vectors = linalg.eig(a, compute_left_eigenvectors=False)
  return (vectors * values[:, None] - a @ vectors, jnp.sort(abs(values)))


def _from_schur(a):
  form, vectors = linalg.schur(a)
  return (vectors @ form @ vectors.mT.conj(),)


# Where a decomposition is not unique, what is compared is.
_FUNCTIONS = {
  "cholesky": lambda a: (linalg.cholesky(a @ a.mT.conj()),),
  "solve": lambda a: (linalg.triangular_solve(a, a, transpose_a=True, conjugate_a=True),),
  "lu": linalg.lu,
  "qr": linalg.qr,
  "pivoted_qr": lambda a: linalg.qr(a, pivoting=True),
  "hessenberg": linalg.hessenberg,
  "tridiagonal": linalg.tridiagonal,
  "eigh": _from_eigh,
  "svd": _from_svd,
  "eig": _from_eig,
  "schur": _from_schur,
}


class JaxlibLapackTest(parameterized.TestCase):
  @parameterized.product(name=list(_FUNCTIONS), is_complex=(False, True))
  def test_gives_what_jaxlib_does(self, name, is_complex):
    real, imaginary = np.random.default_rng(0).normal(size=(2, 2, 4, 4)).astype(np.float32)
    a = real + 1j * imaginary if is_complex else real
    # Flat results have no layout to undo.
    function = jax.jit(lambda a: [x.ravel() for x in _FUNCTIONS[name](a)])
    text = function.lower(a).as_text("hlo")
    self.assertIn("lapack_", text)
    for got, want in zip(testing.run(text, a), function(a), strict=True):
      np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


if __name__ == "__main__":
  absltest.main()
