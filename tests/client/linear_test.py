"""Products, convolutions, Fourier transforms and decompositions."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.client import harness
from hlox.tests.client.harness import random
from hlox.xla.python import xla_client

ops = xla_client.ops
F32 = np.float32
TYPES = (np.float32, np.complex128)


def adjoint(x):
  return x.swapaxes(-1, -2).conj()


def assert_close(actual, expected):
  np.testing.assert_allclose(actual, expected, atol=200 * np.finfo(actual.dtype).eps)


def highest():
  config = xla_client.PrecisionConfig()
  config.operand_precision += [config.Precision.HIGHEST, config.Precision.HIGH]
  return config


class ProductTest(harness.TestCase):
  @parameterized.parameters(((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 4)), ((2, 3), (3, 4)))
  def test_dot(self, lhs, rhs):
    x, y = random(*lhs), random(*rhs)
    self.check(lambda _, a, b: ops.Dot(a, b), [x, y], x @ y, atol=1e-6)

  def test_precision_and_result_type(self):
    def program(_, a, b):
      s32 = xla_client.PrimitiveType.S32
      return ops.Dot(lhs=a, rhs=b, precision_config=highest(), preferred_element_type=s32)

    x = np.int8([100, 100])
    self.check(program, [x, x], np.int32(20000))
    self.assertIn("operand_precision={highest,high}", harness.build(program, x, x).as_hlo_text())

  def test_dot_general(self):
    x, y = random(3, 2, 4), random(2, 5, 3)
    self.check(
      lambda _, a, b: ops.DotGeneral(
        lhs=a,
        rhs=b,
        dimension_numbers=xla_client.make_dot_dimension_numbers((([0], [2]), ([1], [0]))),
        precision_config=highest(),
        preferred_element_type=xla_client.PrimitiveType.F64,
      ),
      [x, y],
      np.einsum("kbi,bjk->bij", np.float64(x), np.float64(y)),
      atol=1e-12,
    )

  def test_dot_errors(self):
    with self.assertRaisesRegex(
      RuntimeError, r"dot: contracting dimensions differ: f32\[2,3\] has"
    ):
      harness.build(lambda _, a: ops.Dot(a, a), random(2, 3))
    with self.assertRaisesRegex(RuntimeError, "dot: element types differ"):
      harness.build(lambda _, a, b: ops.Dot(a, b), random(2), np.int32([1, 2]))

  def test_convolution(self):
    x, kernel = random(2, 5, 4), random(3, 2, 6)
    spread = np.zeros((2, 12, 4))
    spread[:, 1:10:2] = x
    windows = np.stack([spread[:, i : i + 5 : 2] for i in range(0, 8, 3)], 1)
    expected = np.einsum(
      "bwkgi,kigo->bwgo", windows.reshape(2, 3, 3, 2, 2), kernel.reshape(3, 2, 2, 3)
    )
    self.check(
      lambda _, a, b: ops.ConvGeneralDilated(
        lhs=a,
        rhs=b,
        window_strides=[3],
        padding=[(1, 2)],
        lhs_dilation=[2],
        rhs_dilation=[2],
        dimension_numbers=xla_client.make_convolution_dimension_numbers(("NWC", "WIO", "NWC"), 1),
        feature_group_count=2,
        precision_config=highest(),
        preferred_element_type=xla_client.PrimitiveType.F64,
      ),
      [x, kernel],
      expected.reshape(2, 3, 6),
      atol=1e-12,
    )

  def test_convolution_defaults_and_batch_groups(self):
    numbers = xla_client.make_convolution_dimension_numbers(None, 1)
    self.check(
      lambda _, a, b: ops.ConvGeneralDilated(a, b, [1], [], (), (), numbers, batch_group_count=2),
      [F32([[[1, 2, 3]], [[4, 5, 6]]]), F32([[[1, 10]], [[-1, 0]]])],
      F32([[[21, 32], [-4, -5]]]),
    )

  def test_fft(self):
    x, z, kinds = random(2, 4, 6), random(2, 4, 6, dtype=np.complex64), xla_client.FftType
    self.check(
      lambda _, x, z: [
        ops.Fft(operand=z, fft_type=kinds.FFT, fft_length=[4, 6]),
        ops.Fft(z, kinds.IFFT, [6]),
        ops.Fft(x, kinds.RFFT, [4, 6]),
        ops.Fft(ops.Fft(x, kinds.RFFT, [6]), kinds.IRFFT, [6]),
      ],
      [x, z],
      [*map(np.complex64, (np.fft.fft2(z), np.fft.ifft(z), np.fft.rfft2(x))), x],
      atol=1e-5,
    )


class DecompositionTest(harness.TestCase):
  def test_cholesky(self):
    factor = np.tril(random(4, 4)) + 4 * np.eye(4, dtype=F32)
    program = lambda _, a: [ops.Cholesky(a), ops.Cholesky(a=a, lower=False)]  # noqa: E731
    for lower, upper in self.results(program, factor @ factor.T):
      assert_close(np.tril(lower), factor)
      assert_close(np.triu(upper), factor.T)

  @parameterized.parameters(
    (True, True, False, "NO_TRANSPOSE"),
    (False, False, True, "TRANSPOSE"),
    (True, False, False, "ADJOINT"),
  )
  def test_triangular_solve(self, left_side, lower, unit_diagonal, transpose):
    a, b = (
      random(3, 3, dtype=np.complex128) + 3 * np.eye(3),
      random(1, 3, 3, dtype=np.complex128)[0],
    )
    used = np.tril(a) if lower else np.triu(a)
    if unit_diagonal:
      np.fill_diagonal(used, 1)
    used = {"NO_TRANSPOSE": used, "TRANSPOSE": used.T, "ADJOINT": adjoint(used)}[transpose]
    self.check(
      lambda _, x, y: ops.TriangularSolve(
        a=x,
        b=y,
        left_side=left_side,
        lower=lower,
        unit_diagonal=unit_diagonal,
        transpose_a=ops.TriangularSolveOptions_Transpose[transpose],
      ),
      [a, b],
      np.linalg.inv(used) @ b if left_side else b @ np.linalg.inv(used),
      atol=1e-13,
    )

  def test_transpose_invalid_is_refused(self):
    invalid = ops.TriangularSolveOptions_Transpose.TRANSPOSE_INVALID
    with self.assertRaisesRegex(RuntimeError, "transpose_a is 'TRANSPOSE_INVALID'"):
      harness.build(
        lambda _, a: ops.TriangularSolve(a, a, True, True, False, invalid), random(2, 2)
      )

  @parameterized.product(dims=[(2, 5, 3), (3, 5)], full=[False, True], dtype=TYPES)
  def test_qr(self, dims, full, dtype):
    a = random(*dims, dtype=dtype)
    size = dims[-2] if full else min(dims[-2:])
    for q, r in self.results(lambda _, x: ops.QR(operand=x, full_matrices=full), a):
      self.assertEqual(q.shape, (*dims[:-1], size))
      np.testing.assert_array_equal(r, np.triu(r))
      assert_close(q @ r, a)
      assert_close(adjoint(q) @ q - np.eye(size, dtype=dtype), 0)

  def test_lu(self):
    a = random(4, 4)
    for lu, pivots, permutation in self.results(lambda _, x: ops.LU(operand=x), a):
      assert_close((np.tril(lu, -1) + np.eye(4, dtype=F32)) @ np.triu(lu), a[permutation])
      order = list(range(4))
      for row, other in enumerate(pivots):
        order[row], order[other] = order[other], order[row]
      self.assertEqual(order, permutation.tolist())

  @parameterized.product(lower=[True, False], dtype=TYPES)
  def test_eigh_reads_one_triangle(self, lower, dtype):
    a = random(4, 4, dtype=dtype)
    a += adjoint(a)
    program = lambda _, x: ops.Eigh(a=x, lower=lower, max_iter=5, epsilon=0.1)  # noqa: E731
    for v, w in self.results(program, np.tril(a) if lower else np.triu(a)):
      assert_close(w, np.linalg.eigvalsh(a))
      assert_close((v * w) @ adjoint(v), a)

  @parameterized.product(dims=[(5, 3), (3, 5)], dtype=TYPES)
  def test_svd(self, dims, dtype):
    a = random(*dims, dtype=dtype)
    for u, d, v in self.results(lambda _, x: ops.SVD(a=x, max_iter=5, epsilon=0.1), a):
      self.assertEqual((u.shape, v.shape), ((dims[0],) * 2, (dims[1],) * 2))
      assert_close(d, np.linalg.svd(a, compute_uv=False))
      assert_close((u[:, :3] * d) @ adjoint(v[:, :3]), a)

  def test_half_precision_goes_through_f32(self):
    a = np.float16([[2, 0], [0, -1]])
    self.check(lambda _, x: ops.Eigh(x)[1], [a], np.float16([-1, 2]))

  def test_errors(self):
    with self.assertRaisesRegex(RuntimeError, r"needs square matrices, not f32\[2,3\]"):
      harness.build(lambda _, x: ops.Eigh(x), random(2, 3))
    with self.assertRaisesRegex(RuntimeError, r"needs matrices .* not f32\[3\]"):
      harness.build(lambda _, x: ops.QR(x, True), random(3))


if __name__ == "__main__":
  absltest.main()
