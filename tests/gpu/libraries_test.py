"""Ops that NVIDIA's libraries run, with each library and without it, against the interpreter."""

import itertools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu import support
from hlox.xla.hlo import linear_algebra
from hlox.xla.python import xla_client

GEMM, CONVOLVE = "cublasLtMatmul", "cudnnBackendExecute"


def _random(shape, rng):
  values = rng.standard_normal(shape.dimensions())
  if shape.numpy_dtype().kind == "c":
    values = values + 1j * rng.standard_normal(shape.dimensions())
  return (values * (9 if shape.numpy_dtype().kind == "i" else 1)).astype(shape.numpy_dtype())


def _dominant(a):
  """Positive definite and well conditioned, whichever triangle is read."""
  n = a.shape[-1]
  return (a / n * (1 - np.eye(n)) + 2 * np.eye(n)).astype(a.dtype)


def _decomposition(target, *operands, config=""):
  result = linear_algebra.result_shape(target, [xla_client.Shape(x).hlo for x in operands], config)
  body = "".join(f"x{k} = {shape} parameter({k}); " for k, shape in enumerate(operands))
  names = ", ".join(f"x{k}" for k in range(len(operands)))
  return (
    body
    + f'r = {result} custom-call({names}), custom_call_target="{target}", backend_config="{config}"'
  )


class LibraryTest(support.GpuTest):
  def check(self, body, function, *, calls=None, first=lambda x: x, compared=lambda x: x, runs=1):
    """`function` is called with its library, `calls` times or at least once, and never without."""
    computation, rng = support.parse(body), np.random.default_rng(0)
    arguments = [_random(s, rng) for s in computation.program_shape().parameter_shapes()]
    arguments[0] = first(arguments[0])
    reference = xla_client.get_local_backend("interpreter").compile(computation)
    expected = support.run(reference, *arguments)
    for libraries in (support.LIBRARIES, ""):
      with support.environment(HLOX_GPU_LIBRARIES=libraries):
        executable = self.client.compile(computation)
      before = support.count(function)
      for _ in range(runs):
        for got, want in zip(support.run(executable, *arguments), expected, strict=True):
          self.assert_close(compared(got), compared(want), libraries)
      made = support.count(function) - before
      if support.SIMULATED and (calls is not None or not libraries):
        self.assertEqual(made, calls if libraries else 0)
      elif support.SIMULATED:
        self.assertGreater(made, 0)

  def assert_close(self, got, want, libraries):
    self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
    tolerance = 1e-11 if want.dtype in (np.float64, np.complex128) else 5e-5
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(got, want, 0, tolerance * scale, err_msg=f"with [{libraries}]")


class ProductTest(LibraryTest):
  @parameterized.parameters(
    ("f32[50,40]", "f32[40,36]", "f32[50,36]", "", "1", "", "0"),
    ("f32[40,50]", "f32[40,36]", "f32[50,36]", "", "0", "", "0"),
    ("f64[50,40]", "f64[36,40]", "f64[50,36]", "", "1", "", "1"),
    ("f32[3,40,25]", "f32[3,36,40]", "f32[3,25,36]", "0", "1", "0", "2"),
    ("f32[20,2,31,3]", "f32[3,31,20,2]", "f32[2,3,20,20]", "1,3", "2", "3,0", "1"),
    ("f32[5,6,10,7]", "f32[7,36,6]", "f32[5,10,36]", "", "3,1", "", "0,2"),
    ("bf16[50,40]", "bf16[40,36]", "f32[50,36]", "", "1", "", "0"),
    ("f16[50,40]", "f16[36,40]", "f32[50,36]", "", "1", "", "1"),
    ("f16[50,40]", "bf16[40,36]", "f32[50,36]", "", "1", "", "0"),
    ("c64[50,40]", "c64[40,36]", "c64[50,36]", "", "1", "", "0"),
  )
  def test_dot(self, lhs, rhs, result, *axes):
    names = itertools.product(("lhs", "rhs"), ("batch", "contracting"))
    numbers = "".join(f", {side}_{kind}_dims={{{a}}}" for (side, kind), a in zip(names, axes))
    self.check(
      f"x = {lhs} parameter(0); y = {rhs} parameter(1); z = {result} dot(x, y){numbers}", GEMM
    )

  def test_integers_and_small_products_are_generated(self):
    for shape in ("s32[42,42]", "f32[8,8]"):
      body = f"x = {shape} parameter(0); z = {shape} dot(x, x), lhs_contracting_dims={{1}}"
      self.check(body + ", rhs_contracting_dims={0}", GEMM, calls=0)

  def test_a_graph_records_products(self):
    body = "x0 = f32[42,42] parameter(0)"
    for k in range(4):
      body += f"; x{k + 1} = f32[42,42] dot(x{k}, x0), lhs_contracting_dims={{1}}"
      body += ", rhs_contracting_dims={0}"
    self.client = support.new_client()
    self.check(body, GEMM, calls=4 * 3, runs=5)

  @parameterized.parameters(
    ("f32[2,9,10,6]", "f32[3,3,6,8]", "f32[2,9,10,8]",
     "size=3x3 pad=1_1x1_1", "b01f_01io->b01f", 1),
    ("f64[2,6,19,9]", "f64[9,6,3,3]", "f64[2,9,9,9]",
     "size=3x3 stride=2x1 pad=0_1x3_-1", "bf01_oi01->bf01", 1),
    ("f32[2,6,5,24]", "f32[3,3,24,8]", "f32[8,11,9,2]",
     "size=3x3 pad=1_1x1_1 lhs_dilate=2x2 rhs_reversal=1x0", "b01f_01io->f01b", 1),
    ("f32[3,100,12]", "f32[5,4,15]", "f32[3,96,15]",
     "size=5 pad=2_2 rhs_dilate=2", "b0f_0io->b0f", 3),
    ("f32[1,5,6,7,6]", "f32[2,3,2,6,9]", "f32[1,4,6,6,9]",
     "size=2x3x2 pad=0_0x1_1x0_0", "b012f_012io->b012f", 1),
  )  # fmt: skip
  def test_convolution(self, lhs, rhs, result, window, labels, groups):
    body = f"x = {lhs} parameter(0); y = {rhs} parameter(1); z = {result} convolution(x, y)"
    body += f", window={{{window}}}, dim_labels={labels}, feature_group_count={groups}"
    self.check(body, CONVOLVE, calls=1)

  @parameterized.parameters(
    ("f32[2,5,7,32]", "f32[1,1,32,40]", "f32[2,5,7,40]", "1x1", "b01f_01io->b01f"),
    ("f64[13,32,2,10]", "f64[40,1,32,1]", "f64[2,40,5,7]", "2x2", "1fb0_o0i1->bf01"),
  )
  def test_a_pointwise_convolution_is_a_product(self, lhs, rhs, result, stride, labels):
    body = f"x = {lhs} parameter(0); y = {rhs} parameter(1); z = {result} convolution(x, y)"
    self.check(body + f", window={{size=1x1 stride={stride}}}, dim_labels={labels}", GEMM, calls=1)


class FourierTest(LibraryTest):
  @parameterized.parameters(
    ("FFT", "c64[3,60]", "c64[3,60]", "60"),
    ("FFT", "c128[2,34,1,5]", "c128[2,34,1,5]", "34,1,5"),
    ("FFT", "c64[257]", "c64[257]", "257"),
    ("IFFT", "c128[544]", "c128[544]", "544"),
    ("IFFT", "c64[2,6,7]", "c64[2,6,7]", "6,7"),
    ("RFFT", "f32[2,3,18]", "c64[2,3,10]", "3,18"),
    ("RFFT", "f64[9]", "c128[5]", "9"),
    ("IRFFT", "c64[2,4,3,5]", "f32[2,4,3,8]", "4,3,8"),
    ("IRFFT", "c128[3,5]", "f64[3,9]", "9"),
    ("IRFFT", "c64[1,5,2]", "f32[1,5,2]", "1,5,2"),
    ("RFFT", "f32[6,1]", "c64[6,1]", "6,1"),
  )
  def test_transform(self, kind, operand, result, lengths):
    body = (
      f"x = {operand} parameter(0); y = {result} fft(x), fft_type={kind}, fft_length={{{lengths}}}"
    )
    self.check(body, "cufftXtExec", calls=1)

  def test_an_inverse_real_transform_leaves_its_operand_alone(self):
    body = "x = c64[5] parameter(0); y = f32[8] fft(x), fft_type=IRFFT, fft_length={8}"
    self.check(body + "; r = (f32[8], c64[5]) tuple(y, x)", "cufftXtExec", calls=2, runs=2)

  def test_lengths_of_one_and_zero(self):
    for operand, result, length in (("c64[3,1]", "f32[3,1]", 1), ("c64[3,0]", "f32[3,0]", 0)):
      body = f"x = {operand} parameter(0); y = {result} fft(x), fft_type=IRFFT"
      self.check(body + f", fft_length={{{length}}}", "cufftXtExec", calls=0)


class DecompositionTest(LibraryTest):
  @parameterized.parameters(
    ("f32[2,33,33]", "true", "cusolverDnSpotrfBatched", 1),
    ("f64[2,33,33]", "false", "cusolverDnDpotrfBatched", 1),
    ("f32[2,3,5,5]", "false", "cusolverDnSpotrfBatched", 0),
    ("f64[33,33]", "true", "cusolverDnXpotrf", 1),
    ("c64[2,4,4]", "true", "cusolverDnXpotrf", 0),
  )
  def test_cholesky_of_which_one_fails(self, shape, lower, function, calls):
    def matrices(a):
      a = _dominant(a)
      if a.ndim > 2:
        a[1, ..., 2, 2] = -1
      return a

    body = f"a = {shape} parameter(0); l = {shape} cholesky(a), lower={lower}"
    self.check(body, function, calls=calls, first=matrices)

  @parameterized.parameters(
    ("true", "true", "false", "NO_TRANSPOSE", 2),
    ("true", "false", "true", "TRANSPOSE", 1),
    ("true", "false", "false", "NO_TRANSPOSE", 1),
    ("false", "true", "false", "ADJOINT", 2),
    ("false", "true", "true", "NO_TRANSPOSE", 2),
  )
  def test_triangular_solve(self, left, lower, unit, transpose, batch):
    type_, function = ("f32", "cublasStrsm") if unit == "true" else ("f64", "cublasDtrsm")
    function += "Batched" if batch > 1 else "_v2"
    b = f"{type_}[{batch},33,3]" if left == "true" else f"{type_}[{batch},3,33]"
    body = f"a = {type_}[{batch},33,33] parameter(0); b = {b} parameter(1)"
    body += f"; x = {b} triangular-solve(a, b), left_side={left}, lower={lower}"
    body += f", unit_diagonal={unit}, transpose_a={transpose}"
    self.check(body + f"; r = ({b}, {b}) tuple(x, b)", function, calls=1, first=_dominant)

  @parameterized.product(lower=("true", "false"), transpose=("NO_TRANSPOSE", "TRANSPOSE"))
  def test_triangular_solve_for_one_column(self, lower, transpose):
    body = "a = f64[33,33] parameter(0); b = f64[33,1] parameter(1)"
    body += f"; x = f64[33,1] triangular-solve(a, b), left_side=true, lower={lower}"
    self.check(f"{body}, transpose_a={transpose}", "cublasDtrsm_v2", calls=1, first=_dominant)

  @parameterized.parameters(
    ("f64[2,36,33]", "cusolverDnXgetrf", 2),
    ("f32[33,35]", "cusolverDnXgetrf", 1),
    ("f32[3,4,6]", "cusolverDnXgetrf", 0),
    ("f32[3,33,33]", "cublasSgetrfBatched", 1),
    ("f64[2,34,34]", "cublasDgetrfBatched", 1),
  )
  def test_lu_with_a_column_of_zeros(self, shape, function, calls):
    body = _decomposition(linear_algebra.LU, shape)
    singular = lambda a: a * (np.arange(a.shape[-1]) != 1)  # noqa: E731
    self.check(body, function, calls=calls, first=singular)

  @parameterized.parameters(
    ("f64[2,36,33]", 2), ("f32[33,35]", 1), ("f32[5,4]", 0), ("f64[3,4,7]", 0)
  )
  def test_qr(self, shape, calls):
    self.check(_decomposition(linear_algebra.QR, shape), "cusolverDnXgeqrf", calls=calls)

  @parameterized.parameters(("f32", "cusolverDnSorgqr"), ("f64", "cusolverDnDorgqr"))
  def test_householder_product(self, type_, function):
    body = _decomposition(linear_algebra.HOUSEHOLDER_PRODUCT, f"{type_}[2,36,34]", f"{type_}[2,5]")
    self.check(body, function, calls=2, first=lambda a: a / 8)

  def test_a_small_householder_product(self):
    body = _decomposition(linear_algebra.HOUSEHOLDER_PRODUCT, "f32[2,7,5]", "f32[2,3]")
    self.check(body, "cusolverDnSorgqr", calls=0)

  @parameterized.parameters(("0", 33), ("1", 33), ("0", 5), ("1", 4))
  def test_eigh_reads_one_triangle(self, lower, order):
    def matrices(a):
      a[0, 0, 1] = a[1, 1, 0] = np.nan
      return a

    body = _decomposition(linear_algebra.EIGH, f"f64[2,{order},{order}]", config=lower)
    up_to_sign = lambda x: x * x if x.ndim == 3 else x  # noqa: E731
    calls = int(order > 32)
    self.check(body, "cusolverDnXsyevBatched", calls=calls, first=matrices, compared=up_to_sign)

  def test_eigh_of_one_matrix(self):
    body = _decomposition(linear_algebra.EIGVALSH, "f64[33,33]")
    self.check(body, "cusolverDnXsyevd", calls=1)

  @parameterized.parameters(
    ("f64[2,36,33]", "1,0", 2), ("f64[33,34]", "1,1", 1), ("f32[33,33]", "0", 1)
  )
  def test_svd(self, shape, config, calls):
    body = _decomposition(linear_algebra.SVD, shape, config=config)
    self.check(body, "cusolverDnXgesvd", calls=calls, compared=np.abs)

  def test_the_host_does_the_rest_also_in_a_new_process(self):
    computation = support.parse(_decomposition(linear_algebra.SVD, "c64[2,2]", config="0"))
    stored = self.create_tempfile(content=self.client.compile(computation).serialize())
    script = f"""
      executable = xla_client.get_local_backend("gpu").deserialize_executable(
        open({stored.full_path!r}, "rb").read())
      print(*support.run(executable, np.complex64([[0, 2], [-3, 0]])))
    """
    self.assertEqual(support.python(script), "[3. 2.]")


class ChoiceTest(support.GpuTest):
  FFT = "x = c64[4] parameter(0); y = c64[4] fft(x), fft_type=FFT, fft_length={4}"

  @support.only_simulated
  def test_a_stored_program_is_compiled_again_without_its_library(self):
    with support.environment(HLOX_GPU_LIBRARIES="cuFFT"):
      stored = self.client.compile(support.parse(self.FFT)).serialize()
    with support.environment(HLOX_GPU_LIBRARIES=""):
      executable, before = self.client.deserialize_executable(stored), support.count("cufftXtExec")
    np.testing.assert_allclose(
      support.run(executable, np.ones(4, "c8"))[0], [4, 0, 0, 0], atol=1e-6
    )
    self.assertEqual(support.count("cufftXtExec"), before)

  def test_an_unknown_library(self):
    with (
      support.environment(HLOX_GPU_LIBRARIES="cublas,mkl"),
      self.assertRaisesRegex(RuntimeError, 'may list cublas, .* but has "mkl"'),
    ):
      self.client.compile(support.parse(self.FFT))

  def test_a_program_cannot_call_a_library_itself(self):
    body = 'y = f32[] custom-call(), custom_call_target="hlox.gpu.cusolver_potrf"'
    self.assertRaisesRegex(RuntimeError, "is hlox's own", self.client.compile, support.parse(body))


if __name__ == "__main__":
  absltest.main()
