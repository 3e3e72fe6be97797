"""Decompositions large enough to be shared among threads, and what they do to the process."""

import ctypes
import hashlib
import itertools
import os
import pathlib
import signal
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

_TYPES = (np.float32, np.complex128)
_ORDER = 421  # Every routine has several tiles, of unequal sizes.
_RECTANGLES = ((_ORDER, _ORDER), (900, 203), (203, 900))


def _adjoint(a):
  return a.mT.conj()


def _positive(dims, dtype):
  a = running.random(dims, dtype)
  return a + _adjoint(a) + 8 * dims[-1] ** 0.5 * np.eye(dims[-1], dtype=dtype)


def _in_new_process(function, threads):
  call = f"import runpy; runpy.run_path({__file__!r})[{function.__name__!r}]()"
  variables = os.environ | {"HLOX_THREADS": str(threads), "PYTHONPATH": os.pathsep.join(sys.path)}
  return subprocess.check_output([sys.executable, "-c", call], env=variables, text=True)


def print_bits():
  for dims in ((_ORDER, _ORDER), (3, 270, 270), (1001, 6, 6)):
    a, positive = running.random(dims, np.float32), _positive(dims, np.float32)
    results = running.run("cholesky", positive, lower=True)
    results += running.run("triangular-solve", positive, a, left_side=True, lower=True)
    for target in (la.LU, la.QR, la.EIGH, la.SVD, la.EIG):
      results += decompose(target, a)
    print(*(hashlib.sha256(x.tobytes()).hexdigest() for x in results))


def print_new_threads():
  running.run("negate", np.zeros(1 << 20, np.float32))  # It starts hlox's own.
  mapped = pathlib.Path("/proc/self/maps").read_text().split()
  (numpys,) = {word for word in mapped if "libscipy_openblas64_" in word}
  count_numpys = ctypes.CDLL(numpys, ctypes.RTLD_GLOBAL).scipy_openblas_get_num_threads64_
  before = set(os.listdir("/proc/self/task")), count_numpys(), os.sched_getaffinity(0)
  decompose(la.EIGH, running.random((_ORDER, _ORDER), np.float32))
  new = set(os.listdir("/proc/self/task")) - before[0]
  names = [pathlib.Path("/proc/self/task", thread, "comm").read_text() for thread in new]
  print([name for name in names if not name.startswith(("hlox-device", "hlox-watchdog"))])
  print((count_numpys(), os.sched_getaffinity(0)) == before[1:])


def fork_during_calls():
  cpu = xla_client.get_local_backend("cpu")
  # Among small matrices, about one fork in a hundred finds OpenBLAS holding a lock.
  for dims, forks in (((2 * _ORDER, 2 * _ORDER), 5), ((1000, 16, 16), 150)):
    a = _positive(dims, np.complex64)  # Real ones don't go to OpenBLAS.
    executable = running.compile_op("cholesky", a, lower=True)
    arguments = [cpu.buffer_from_pyval(a)]
    expected = executable.execute(arguments)[0].to_py()
    for _ in range(forks):
      pending = [executable.execute(arguments)[0] for _ in range(3)]
      pending[0].block_until_ready()
      if not (child := os.fork()):
        signal.alarm(60)
        os._exit(not np.array_equal(executable.execute(arguments)[0].to_py(), expected))
      assert os.waitpid(child, 0)[1] == 0
      np.testing.assert_array_equal(pending[-1], expected)
  print("done")


class ValuesTest(parameterized.TestCase):
  @parameterized.product(dtype=_TYPES, lower=(True, False))
  def test_cholesky(self, dtype, lower):
    a = _positive((3, _ORDER, _ORDER), dtype)
    want = np.linalg.cholesky(a[0], upper=not lower)
    a[1, 300, 300] = -1
    a[2, 200, 5] = a[2, 5, 200] = np.nan
    (got,) = running.run("cholesky", a, lower=lower)
    assert_close(got[0], want, 8)
    self.assertTrue(np.isnan(got[1:]).all())

  @parameterized.product(dtype=_TYPES, left=(True, False))
  def test_triangular_solve(self, dtype, left):
    a = np.tril(_positive((_ORDER, _ORDER), dtype))
    b = running.random((_ORDER, 150) if left else (150, _ORDER), dtype)
    (x,) = running.run("triangular-solve", a, b, left_side=left, lower=True, transpose_a="ADJOINT")
    assert_close(_adjoint(a) @ x if left else x @ _adjoint(a), b, 16)

  @parameterized.product(dims=(*_RECTANGLES, (256, 256), (256, 300)), singular=(False, True))
  def test_lu(self, dims, singular):
    a = running.random(dims, np.complex128)
    a[:, 130] *= not singular
    lu, pivots, _ = decompose(la.LU, a)
    want_lu, want_pivots, _ = linalg.lapack.zgetrf(a)
    np.testing.assert_array_equal(pivots, want_pivots)
    assert_close(lu, want_lu, 4 * _ORDER)

  @parameterized.product(dtype=_TYPES, dims=_RECTANGLES)
  def test_qr(self, dtype, dims):
    a, k = running.random(dims, dtype), min(dims)
    pivoted, columns, pivoted_taus = decompose(la.PIVOTED_QR, a, np.zeros(dims[1], np.int32))
    for packed, taus, want in ((*decompose(la.QR, a), a), (pivoted, pivoted_taus, a[:, columns])):
      (q,) = decompose(la.HOUSEHOLDER_PRODUCT, packed[:, :k].copy(), taus)
      assert_close(q @ np.triu(packed[:k]), want, 32)

  @parameterized.product(dtype=_TYPES, lower=(True, False))
  def test_eigh(self, dtype, lower):
    a = _positive((2 * _ORDER, 2 * _ORDER), dtype)
    vectors, values = decompose(la.EIGH, a, lower=lower)
    assert_close(vectors * values @ _adjoint(vectors), a, 64)
    assert_close(_adjoint(vectors) @ vectors, np.eye(len(a)), 64)

  @parameterized.parameters(np.float32, np.float64)
  def test_eigh_of_repeated_and_graded_values(self, dtype):
    basis = np.linalg.qr(running.random((_ORDER, _ORDER), np.float64)).Q
    steps = np.arange(_ORDER)
    spectra = (np.ones(_ORDER), steps // 100, 0.9**steps, 1 + 1e-7 * steps)
    matrices = [basis * spectrum @ basis.T for spectrum in spectra]
    matrices.append(np.diag(abs(steps - _ORDER // 2)) + np.eye(_ORDER, k=1) + np.eye(_ORDER, k=-1))
    for a in np.array(matrices, dtype):
      vectors, values = decompose(la.EIGH, a)
      assert_close(values, np.linalg.eigvalsh(a), 64)
      assert_close(vectors.T @ a @ vectors, np.diag(values), 64)
      assert_close(vectors.T @ vectors, np.eye(_ORDER), 64)

  @parameterized.product(dtype=_TYPES, dims=_RECTANGLES)
  def test_svd(self, dtype, dims):
    a = running.random(dims, dtype)
    u, values, vh = decompose(la.SVD, a, full_matrices=False)
    assert_close(u * values @ vh, a, 64)
    assert_close(decompose(la.SVD, a, compute_uv=False)[0], values, 64)

  @parameterized.parameters(np.float32, np.complex64)
  def test_eig(self, dtype):
    a = running.random((_ORDER, _ORDER), dtype)
    values, right = decompose(la.EIG, a)
    assert_close(right * values, a @ right, 128)

  def test_nan_and_infinity_give_valid_pivots(self):
    a = running.random((3, _ORDER, _ORDER), np.float32)
    a[0], a[1, 100, 100], a[2, :, 200] = np.nan, np.inf, np.nan
    permutations = decompose(la.LU, a)[2]
    np.testing.assert_array_equal(np.sort(permutations), [range(_ORDER)] * 3)

  def test_orders_whose_workspace_outgrows_32_bits_compile(self):
    for n, (target, flags) in itertools.product(
      (21_000, 50_000), ((la.EIGH, {}), (la.SVD, {"compute_uv": False}))
    ):
      executable = running.compile_decomposition(
        target, np.broadcast_to(np.float32(0), (n, n)), **flags
      )
      self.assertEqual(executable.get_compiled_memory_stats().argument_size_in_bytes, 4 * n * n)


class ProcessTest(absltest.TestCase):
  def test_bits_do_not_depend_on_the_thread_count(self):
    self.assertLen({_in_new_process(print_bits, threads) for threads in (1, 2, 7)}, 1)

  def test_it_starts_no_threads_and_leaves_numpy_its_own(self):
    self.assertEqual(_in_new_process(print_new_threads, 1), "[]\nTrue\n")

  def test_parent_and_child_go_on_after_a_fork_during_a_call(self):
    self.assertEqual(_in_new_process(fork_during_calls, 2), "done\n")


if __name__ == "__main__":
  absltest.main()
