"""The radix sort, on rows that are shorter than those it is meant for."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled

jax.config.update("jax_enable_x64", True)


def _values(dtype, *dims):
  """With many ties, and every special float."""
  rng = np.random.default_rng(dims)
  bits = rng.integers(256, size=(300, np.dtype(dtype).itemsize), dtype=np.uint8).view(dtype)[:, 0]
  if jnp.issubdtype(dtype, jnp.floating):
    bits[:6] = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
  else:
    bits[:2] = [np.iinfo(dtype).min, np.iinfo(dtype).max]
  return rng.choice(bits, dims)


class RadixTest(compiled.KernelTest):
  def check(self, function, *arguments):
    with compiled.tuned(min_radix_row=1000, min_radix_elements=0):
      results = compiled.run(function, *arguments)
    for got, want in zip(results, jax.tree.leaves(jax.jit(function)(*arguments)), strict=True):
      self.assertEqual(got.tobytes(), np.asarray(want).tobytes())

  @parameterized.parameters(np.float32, np.float64, jnp.bfloat16, np.int32, np.uint8, np.int16)
  def test_is_stable(self, dtype):
    self.check(jnp.argsort, _values(dtype, 5000))

  def test_several_rows_and_keys(self):
    arguments = [_values(kind, 4096, 2) for kind in (np.int8, np.float16, np.int64)]
    self.check(lambda *x: lax.sort(x, 0, num_keys=2), *arguments)

  def test_descending(self):
    self.check(lambda x: lax.top_k(x, 3000), np.nan_to_num(_values(np.float16, 2, 3000)) + 1)

  @compiled.needs_ptxas
  def test_a_long_row_takes_a_pass_for_each_byte(self):
    made = compiled.for_gpu(compiled.hlo(jnp.argsort, jax.ShapeDtypeStruct((1 << 24,), np.float32)))
    self.assertEqual(sum(step.kernel.startswith("radix_move") for step in made.steps), 4)
    self.assertEqual({usage.spilled_bytes for usage in compiled.assemble(made.ptx).values()}, {0})


if __name__ == "__main__":
  absltest.main()
