"""hlox runs the newer ops, in the form that JAX's lowerings and jaxlib's conversion give them."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import ml_dtypes
import numpy as np

from hlox.tests.library import lowered
from hlox.xla.python import stablehlo
from hlox.xla.python import xla_client

_MATRICES = (((1,), (0,)), ((), ()))


def _numbers(*dims, dtype=np.float32):
  return np.random.default_rng(dims).integers(-4, 5, dims).astype(dtype)


class LoweringsTest(parameterized.TestCase):
  @parameterized.parameters(lax.cumsum, lax.cumprod, lax.cummax, lax.cummin)
  def test_running_reductions_for_cuda_need_no_loop(self, function):
    x, along_rows = _numbers(3, 9), lambda x: function(x, 1)
    lowered.assert_agrees(along_rows, x, platform="cuda")
    program = lowered.computation(along_rows, _numbers(30, 900), platform="cuda")
    (module,) = xla_client.get_local_backend("cpu").compile(program).hlo_modules()
    self.assertNotIn(" while(", module.to_string())

  def test_ragged_dot_and_its_gradients_for_cuda(self):
    def function(lhs, rhs, sizes):
      result, pull_back = jax.vjp(lambda x, y: lax.ragged_dot(x, y, sizes), lhs, rhs)
      return result, pull_back(result)

    arguments = _numbers(7, 5), _numbers(3, 5, 4), np.array([2, 0, 4], np.int32)
    lowered.assert_agrees(function, *arguments, platform="cuda", calls="ragged-dot")

  def test_scaled_matmul_for_cuda(self):
    lhs, rhs = (_numbers(2, rows, 64, dtype=ml_dtypes.float8_e4m3fn) for rows in (3, 5))
    scales = [np.exp2(_numbers(2, rows, 2)).astype(ml_dtypes.float8_e8m0fnu) for rows in (3, 5)]
    (got,) = lowered.run(jax.nn.scaled_matmul, lhs, rhs, *scales, platform="cuda")
    lhs, rhs = (x.astype("f8") * s.astype("f8").repeat(32, 2) for x, s in zip((lhs, rhs), scales))
    np.testing.assert_allclose(got, lhs @ rhs.swapaxes(1, 2), rtol=1e-6)

  def test_dot_general_ext(self):
    if not hasattr(lax, "dot_general_ext"):
      self.skipTest("this JAX has no dot_general_ext")

    def function(lhs, rhs, scales, slots):
      scaling = lax.BlockScaling(scales, scales + 1, block_stride=(4,), block_steps=(2,))
      sparsity = lax.StructuredSparsity(slots, n=1, m=4, dimension=0)
      return lax.dot_general_ext(
        lhs, rhs, _MATRICES, lhs_block_scaling=scaling, rhs_sparsity=sparsity
      )

    lhs, rhs, scales = _numbers(3, 8), _numbers(2, 1), _numbers(3, 2)
    (got,) = lowered.run(function, lhs, rhs, scales, np.array([[3], [1]], np.int32))
    spread = scales[:, [0, 0, 1, 1, 0, 0, 1, 1]]
    np.testing.assert_array_equal(got, ((lhs - spread - 1) * spread)[:, [3, 5]] @ rhs)

  def test_pinned_buffers(self):
    if jax.__version_info__ < (0, 12):
      self.skipTest("this JAX cannot pin a reference")

    def function(x):
      ref = jax.new_ref(x, pin=True)
      return jax.freeze(ref) * 2

    lowered.assert_agrees(function, _numbers(3), calls="Pin")

  def test_an_asynchronous_call(self):
    code = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %future = "stablehlo.async_start"(%x) ({
        ^bb0(%y: tensor<4xf32>):
          %z = "stablehlo.collective_broadcast"(%y) {replica_groups = dense<0> : tensor<1x1xi64>}
            : (tensor<4xf32>) -> tensor<4xf32>
          stablehlo.return %z : tensor<4xf32>
      }) : (tensor<4xf32>) -> !stablehlo.future<tensor<4xf32>>
      %r = "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<4xf32>>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    program = xla_client.XlaComputation(stablehlo.to_hlo_proto(code.encode()))
    np.testing.assert_array_equal(lowered.execute(program, _numbers(4)), [_numbers(4)])


if __name__ == "__main__":
  absltest.main()
