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
from hlox.xla.python import xla_client

_TYPES = (np.float32, np.float64, np.complex64, np.complex128)
_ORDERS = (1, 5, 40)  # On both sides of the limits for plain loops.
_RECTANGLES = ((6, 3), (3, 6), (30, 21), (21, 30))
_SPECTRAL = (la.EIG, la.EIGH, la.EIGVALSH, la.SCHUR, la.SVD)


def _adjoint(a):
  return a.mT.conj()


def _lapack(name, a):
  return linalg.get_lapack_funcs(name, [a])


def _second_operand(target, a):
  if target == la.PIVOTED_QR:
    return [np.zeros(a.shape[:-2] + a.shape[-1:], np.int32)]
  return [a.diagonal(axis1=-2, axis2=-1).copy()] if target == la.HOUSEHOLDER_PRODUCT else []


class LapackTest(parameterized.TestCase):
  @parameterized.product(dtype=_TYPES, n=_ORDERS, lower=(True, False))
  def test_cholesky(self, dtype, n, lower):
    a = running.random((4, n, n), dtype)
    a = a @ _adjoint(a) + n * np.eye(n, dtype=dtype)
    want = np.linalg.cholesky(a, upper=not lower)
    a[1, -1, -1], a[2, 0, 0] = -1, np.nan
    a[:, np.tri(n, k=-1, dtype=bool).T if lower else np.tri(n, k=-1, dtype=bool)] = np.nan
    (got,) = running.run("cholesky", a, lower=lower)
    assert_close(got[::3], want[::3], 8)
    self.assertTrue(np.isnan(got[1:3]).all())

  @parameterized.product(dtype=(np.float32, np.complex128), n=(4, 20), left=(True, False))
  def test_triangular_solve(self, dtype, n, left):
    a = running.random((2, n, n), dtype) / n + 2 * np.eye(n, dtype=dtype)
    b = running.random((2, n, 3) if left else (2, 3, n), dtype)
    operations = {"NO_TRANSPOSE": np.asarray, "TRANSPOSE": np.matrix_transpose, "ADJOINT": _adjoint}
    for lower, unit, name in itertools.product((True, False), (True, False), operations):
      options = {"left_side": left, "lower": lower, "unit_diagonal": unit, "transpose_a": name}
      (x,) = running.run("triangular-solve", a, b, **options)
      triangle = np.tril(a) if lower else np.triu(a)
      matrix = operations[name](np.where(unit & np.eye(n, dtype=bool), 1, triangle))
      assert_close(matrix @ x if left else x @ matrix, b, 16)

  @parameterized.product(dtype=_TYPES, dims=_RECTANGLES)
  def test_lu(self, dtype, dims):
    a = running.random((300, *dims), dtype)
    a[0, :, 1] = 0
    lu, pivots, permutation = decompose(la.LU, a)
    k = min(dims)
    lower = np.tril(lu[..., :k], -1) + np.eye(dims[0], k, dtype=dtype)
    assert_close(lower @ np.triu(lu[:, :k]), np.take_along_axis(a, permutation[..., None], 1), 32)
    for index in (0, -1):
      np.testing.assert_array_equal(pivots[index], _lapack("getrf", a)(a[index])[1])

  @parameterized.product(dtype=_TYPES, dims=_RECTANGLES)
  def test_qr(self, dtype, dims):
    a, k = running.random((2, *dims), dtype), min(dims)
    first = np.zeros((2, dims[1]), np.int32)
    first[1, 2] = 1
    plain, plain_taus = decompose(la.QR, a)
    pivoted, columns, pivoted_taus = decompose(la.PIVOTED_QR, a, first)
    np.testing.assert_array_equal(columns[0], linalg.qr(a[0], pivoting=True)[2])
    self.assertEqual(columns[1, 0], 2)
    permuted = np.take_along_axis(a, columns[:, None], 2)
    for packed, taus, want in ((plain, plain_taus, a), (pivoted, pivoted_taus, permuted)):
      (q,) = decompose(la.HOUSEHOLDER_PRODUCT, packed[..., :k].copy(), taus)
      assert_close(q @ np.triu(packed[:, :k]), want, 32)

  @parameterized.product(dtype=_TYPES, n=_ORDERS, lower=(True, False))
  def test_eigh_reads_one_triangle(self, dtype, n, lower):
    a = running.random((2, n, n), dtype)
    a += _adjoint(a)
    read = np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T
    vectors, values = decompose(la.EIGH, np.where(read, a, np.nan), lower=lower)
    assert_close(values, np.linalg.eigvalsh(a), 64)
    assert_close(decompose(la.EIGVALSH, np.where(read, a, np.nan), lower=lower)[0], values, 64)
    assert_close(vectors * values[:, None] @ _adjoint(vectors), a, 64)

  @parameterized.product(dtype=_TYPES, dims=_RECTANGLES)
  def test_svd(self, dtype, dims):
    a, k = running.random((2, *dims), dtype), min(dims)
    assert_close(decompose(la.SVD, a, compute_uv=False)[0], np.linalg.svdvals(a), 32)
    for full in (True, False):
      u, values, vh = decompose(la.SVD, a, full_matrices=full)
      assert_close(u[..., :k] * values[:, None] @ vh[:, :k], a, 64)
      assert_close(_adjoint(u[1]) @ u[1], np.eye(dims[0] if full else k), 64)
      assert_close(vh[1] @ _adjoint(vh[1]), np.eye(dims[1] if full else k), 64)

  @parameterized.product(dtype=_TYPES, n=_ORDERS)
  def test_eig_and_schur(self, dtype, n):
    a = running.random((2, n, n), dtype)
    values, left, right = decompose(la.EIG, a, left=True)
    assert_close(right * values[:, None], a @ right, 128)
    assert_close(values[..., None] * _adjoint(left), _adjoint(left) @ a, 128)
    assert_close(np.linalg.norm(right, axis=1), np.ones((2, n)), 8)
    assert_close(decompose(la.EIG, a, left=True, right=False)[1], left, 128)
    form, vectors = decompose(la.SCHUR, a)
    assert_close(vectors @ form @ _adjoint(vectors), a, 128)
    np.testing.assert_array_equal(np.tril(form, -2), 0)
    assert_close(decompose(la.SCHUR, a, compute_vectors=False)[0], form, 128)

  @parameterized.product(dtype=_TYPES, lower=(True, False))
  def test_hessenberg_and_tridiagonal(self, dtype, lower):
    a = running.random((2, 7, 7), dtype)
    # The form itself is ill-conditioned, so two builds of LAPACK needn't agree on it.
    packed, taus = decompose(la.HESSENBERG, a)
    q, _ = _lapack("unghr" if a.dtype.kind == "c" else "orghr", a)(packed[1], taus[1])
    assert_close(q @ np.triu(packed[1], -1) @ _adjoint(q), a[1], 64)
    reduce = _lapack("hetrd" if a.dtype.kind == "c" else "sytrd", a)
    for got, want in zip(decompose(la.TRIDIAGONAL, a, lower=lower), reduce(a[1], lower=lower)):
      assert_close(got[1], want, 64)

  @parameterized.product(target=list(la.TARGETS), dtype=(np.float32, np.complex128))
  def test_bad_matrices_leave_the_others_alone(self, target, dtype):
    good = running.random((5, 12, 12), dtype)
    a = good.copy()
    a[0, 3, 1], a[1, 3, 1], a[2], a[3] = np.nan, np.inf, np.nan, np.finfo(dtype).max
    others = _second_operand(target, good)
    for got, want in zip(decompose(target, a, *others), decompose(target, good, *others)):
      np.testing.assert_allclose(got[4], want[4], atol=1e-5)
      if target in _SPECTRAL:
        self.assertTrue(np.isnan(got[:3]).all())

  @parameterized.product(target=list(la.TARGETS), dims=((0, 3, 3), (2, 0, 0)))
  def test_empty_arrays(self, target, dims):
    a = np.zeros(dims, np.float32)
    self.assertEqual(decompose(target, a, *_second_operand(target, a))[0].size, 0)

  def test_results_of_matrices_without_columns(self):
    a = np.zeros((3, 0), np.float32)
    np.testing.assert_array_equal(decompose(la.LU, a)[2], [0, 1, 2])
    np.testing.assert_array_equal(decompose(la.SVD, a)[0], np.eye(3))

  def test_unfitting_shapes_are_refused(self):
    text = """ENTRY main {
      a = f32[3,2] parameter(0)
      ROOT r = (f32[3,2], f32[1]) custom-call(a), custom_call_target="Qr"
    }"""
    with self.assertRaisesRegex(RuntimeError, r"Qr: the result must be \(f32\[3,2\], f32\[2\]\)"):
      xla_client.get_local_backend("cpu").compile(xla_client.XlaComputation.from_hlo_text(text))

  def test_a_new_process_loads_lapack_only_when_a_stored_program_needs_it(self):
    paths = []
    for n in (2, 40):
      stored = running.compile_decomposition(la.EIGVALSH, np.eye(n)).serialize()
      paths.append(self.create_tempfile(content=stored).full_path)
    script = """if True:
      import sys, numpy as np
      from hlox.xla.python import xla_client
      cpu = xla_client.get_local_backend("cpu")
      for n, path in zip((2, 40), sys.argv[1:]):
        executable = cpu.deserialize_executable(open(path, "rb").read())
        (values,) = executable.execute([cpu.buffer_from_pyval(3 * np.eye(n))])
        print(values.to_py().sum(), "hlox_openblas" in open("/proc/self/maps").read())"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], env=environment)
    self.assertEqual(printed.split(), [b"6.0", b"False", b"120.0", b"True"])


if __name__ == "__main__":
  absltest.main()
