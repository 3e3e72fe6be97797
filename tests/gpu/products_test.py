"""Products through cuBLASLt: their types, precision, epilogues and algorithms."""

import functools
import gc

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import engines
from hlox.tests.gpu import compiled
from hlox.tests.gpu import support
from hlox.tests.gpu.compiled import normal

BF16, F16, F32 = jnp.bfloat16, np.float16, np.float32
E4M3, E5M2 = jnp.float8_e4m3fn, jnp.float8_e5m2
GEMM = ["cublas_gemm"]
LARGE = (256, 256)  # Enough for TF32.


def _layer(dtype):
  """x, w, a scale, a bias, and an addend."""
  sizes = [(2, 25, 40), (40, 48), (48,), (48,), (2, 25, 48)]
  return [normal(*dims, dtype=dtype, seed=n) for n, dims in enumerate(sizes)]


def _error(function, x, y):
  (got,) = compiled.run(function, x, y)
  want = x.astype(np.float64) @ y.astype(np.float64)
  return np.abs(got - want).max() / np.abs(want).max()


class TypesTest(compiled.KernelTest):
  @parameterized.parameters((BF16, 2**-8), (F16, 2**-11))
  def test_a_narrow_result_takes_no_kernel(self, dtype, tolerance):
    arguments = _layer(dtype)[:2]
    self.assertEqual(compiled.library_calls(jnp.matmul, *arguments), (GEMM, 0))
    self.assert_near(jnp.matmul, arguments, tolerance)

  @parameterized.parameters(((50, 48), (48, 32)), ((51, 37), (37, 45)))
  def test_int8_is_exact(self, *sizes):
    x, y = (np.random.default_rng(0).integers(-128, 128, dims, np.int8) for dims in sizes)
    product = functools.partial(jnp.matmul, preferred_element_type=np.int32)
    self.assertEqual(compiled.library_calls(product, x, y)[0], GEMM)
    np.testing.assert_array_equal(*compiled.run(product, x, y), x.astype(np.int32) @ y)

  @parameterized.parameters(
    (E4M3, E4M3, BF16), (E4M3, E5M2, F32), (E5M2, E5M2, F16), (jnp.float8_e4m3fnuz, E4M3, F32)
  )
  def test_floats_of_one_byte(self, lhs, rhs, result):
    def product(x, y):
      return lax.dot_general(x, y, (((0,), (0,)), ((), ())), preferred_element_type=result)

    arguments = [normal(37, 50, dtype=lhs), normal(37, 45, dtype=rhs)]
    self.assertEqual(compiled.library_calls(product, *arguments)[0], GEMM)
    self.assert_near(product, arguments, 2**-8, reference=lambda x, y: x.T @ y)

  def test_large_unaligned_rows_are_padded(self):
    arguments = [
      normal(256, 257, dtype=BF16),
      normal(257, 259, dtype=BF16),
      normal(259, dtype=BF16),
    ]
    self.assert_near(lambda x, y, b: x @ y + b, arguments, 2**-7)


class PrecisionTest(compiled.KernelTest):
  def test_only_large_products_at_default_precision_take_tf32(self):
    x, y = normal(*LARGE), normal(*LARGE, seed=1)
    self.assertBetween(_error(jnp.matmul, x, y), 1e-5, 2e-3)
    self.assertLess(_error(jnp.matmul, x[:64], y), 2e-6)
    for precision in ("highest", ("default", "highest"), "F32_F32_F32"):
      self.assertLess(_error(functools.partial(jnp.matmul, precision=precision), x, y), 2e-6)

  def test_highest_reaches_the_parts_of_a_complex_product(self):
    x = normal(*LARGE) + 1j * normal(*LARGE, seed=1)
    self.assert_near(functools.partial(jnp.matmul, precision="highest"), [x, x], 2e-6)

  @parameterized.parameters(
    ("dot_bf16_bf16_f32", 1e-3, 1e-2),
    ("dot_f16_f16_f32", 1e-4, 1e-3),
    ("dot_bf16_bf16_f32_x3", 2e-6, 1e-4),
    ("dot_bf16_bf16_f32_x6", 0, 2e-6),
    ("dot_tf32_tf32_f32_x3", 0, 4e-6),
  )
  def test_algorithms(self, algorithm, least, most):
    body = "x = f32[256,256] parameter(0); y = f32[256,256] parameter(1)"
    body += "; z = f32[256,256] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
    x, y = normal(*LARGE), normal(*LARGE, seed=1)
    x[0, 0], x[1, 0], y[0] = np.inf, np.nan, 1
    with support.environment(HLOX_GPU_LIBRARIES="cublas"):
      executable = self.client.compile(support.parse(f"{body}, algorithm={algorithm}"))
    (got,), want = support.run(executable, x, y), x.astype(np.float64) @ y
    np.testing.assert_array_equal(got[:2], want[:2])
    self.assertBetween(np.abs(got - want)[2:].max() / np.abs(want[2:]).max(), least, most)


class EpiloguesTest(compiled.KernelTest):
  @parameterized.named_parameters(
    ("bias", lambda x, w, s, b, z: x @ w + b, 0),
    ("residual", lambda x, w, s, b, z: z + x @ w + b, 0),
    ("relu", lambda x, w, s, b, z: jax.nn.relu(x @ w + b), 0),
    ("gelu", lambda x, w, s, b, z: jax.nn.gelu(x @ w + b), 0),
    ("everything", lambda x, w, s, b, z: jax.nn.relu((x @ w) * s + b + z), 1),
    ("scale_after_bias", lambda x, w, s, b, z: (x @ w + b) * s, 1),
    ("bias_by_row", lambda x, w, s, b, z: x @ w + z[..., :1], 1),
    ("exact_gelu", lambda x, w, s, b, z: jax.nn.gelu(x @ w + b, approximate=False), 1),
    ("near_gelu", lambda x, w, s, b, z: (lambda h: h * (1 + jnp.tanh(h + h**3)) / 2)(x @ w), 1),
    ("used_twice", lambda x, w, s, b, z: (lambda h: (jax.nn.relu(h), h))(x @ w + b), 1),
  )
  def test_fuses_what_it_can(self, function, kernels):
    self.assertEqual(compiled.library_calls(function, *_layer(BF16)), (GEMM, kernels))
    self.assert_near(function, _layer(BF16), 2**-6)
    self.assert_near(function, _layer(F32), 1e-5)

  def test_two_products_that_are_added(self):
    function = lambda x, w, s, b, z: jax.nn.relu(x @ w + (x * x) @ w + b)  # noqa: E731
    self.assertEqual(compiled.library_calls(function, *_layer(F32)), (GEMM * 2, 1))
    self.assert_near(function, _layer(F32), 1e-5)

  def test_relu_keeps_nan(self):
    arguments = _layer(F32)
    arguments[0][0, 3, 0] = np.nan
    self.assert_near(lambda x, w, s, b, z: jax.nn.relu(x @ w + b), arguments, 1e-5)


@support.only_simulated
class AlgorithmsTest(support.GpuTest):
  def compile(self, rows):
    body = f"x = f32[{rows},50] parameter(0); y = f32[{rows},{rows}] dot(x, x)"
    return self.client.compile(
      support.parse(body + ", lhs_contracting_dims={1}, rhs_contracting_dims={1}")
    )

  def algorithm_of(self, executable, rows):
    before = [support.count(f"cublasLt algorithm {n}") for n in range(3)]
    support.run(executable, normal(rows, 50))
    (used,) = (n for n in range(3) if support.count(f"cublasLt algorithm {n}") > before[n])
    return used

  def setUp(self):
    super().setUp()
    self.enter_context(support.environment(HLOX_GPU_LIBRARIES="cublas"))

  def test_the_quickest_is_timed_once_and_stored(self):
    stored = self.create_tempfile(content=self.compile(41).serialize())
    before = support.count("cublasLtMatmul")
    again = self.compile(41)
    self.assertEqual(support.count("cublasLtMatmul"), before)
    self.assertEqual(self.algorithm_of(again, 41), 2)
    script = f"""
      client = xla_client.get_local_backend("gpu")
      executable = client.deserialize_executable(open({stored.full_path!r}, "rb").read())
      support.run(executable, np.ones((41, 50), np.float32))
      print(*map(support.count, ("cublasLtMatmulAlgoGetHeuristic", "cublasLt algorithm 2")))
    """
    self.assertEqual(support.python(script), "0 1")

  def test_an_epilogue_is_left_to_a_kernel_if_that_is_quicker(self):
    def kernels(function):
      with support.environment(HLOX_GPU_LIBRARIES="cublas"):
        executable = engines.compile(engines.GPU, compiled.hlo(function, *_layer(F32)))
      before = support.count("cuLaunchKernel")
      executable(_layer(F32))
      return support.count("cuLaunchKernel") - before

    self.assertEqual(kernels(lambda x, w, s, b, z: jax.nn.relu((x @ w) * s + b)), 0)
    self.assertEqual(kernels(lambda x, w, s, b, z: (x @ w) * s), 1)

  def test_without_timing_it_takes_the_first(self):
    with support.environment(XLA_FLAGS="--xla_gpu_autotune_level=0"):
      before, executable = support.count("cublasLtMatmul"), self.compile(42)
    self.assertEqual(support.count("cublasLtMatmul"), before)
    self.assertEqual(self.algorithm_of(executable, 42), 0)

  def test_plans_are_shared_and_end_with_their_programs(self):
    def alive():
      return support.count("cublasLtMatmulDescCreate") - support.count("cublasLtMatmulDescDestroy")

    def settle(count):
      for _ in range(1000):
        gc.collect()
        support.run(self.client.compile(support.parse("x = f32[] constant(1)")))
        if alive() <= count:
          break
      self.assertLessEqual(alive(), count)

    executables, before = [self.compile(rows) for rows in (43, 43, 44)], alive()
    made = support.count("cublasLtMatmulDescCreate")
    for number, rows in enumerate((43, 43, 44)):
      self.algorithm_of(executables[number], rows)
    self.assertEqual(support.count("cublasLtMatmulDescCreate"), made + 2)
    del executables
    settle(before)

  def test_an_older_card_gets_its_own_code_and_no_f8(self):
    script = """
      import ml_dtypes
      body = "x = f8e4m3fn[48,48] parameter(0); y = f32[48,48] dot(x, x)"
      body += ", lhs_contracting_dims={1}, rhs_contracting_dims={1}"
      executable = xla_client.get_local_backend("gpu").compile(support.parse(body))
      (result,) = support.run(executable, np.ones((48, 48), ml_dtypes.float8_e4m3fn))
      print(result[0, 0], b".target sm_80" in executable.serialize(), support.count("errors"))
    """
    self.assertEqual(support.python(script, HLOX_SIMULATOR_CAPABILITY="86"), "48.0 True 0")

  def test_a_card_that_is_too_old(self):
    script = """
      try:
        xla_client.get_local_backend("gpu")
      except RuntimeError as error:
        print(error)
    """
    output = support.python(script, HLOX_SIMULATOR_CAPABILITY="75")
    self.assertIn("has compute capability 7.5, below 8.0", output)


if __name__ == "__main__":
  absltest.main()
