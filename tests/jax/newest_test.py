"""The narrow types, special functions and asynchronous collectives, as JAX lowers them."""

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
from jax import P
from jax._src.lax import parallel
import jax.numpy as jnp
import ml_dtypes
import numpy as np

from hlox.tests.jax import both
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client

_MESH = jax.sharding.Mesh(np.array(jax.devices("hlox")), ("i",))
_EXCHANGES = {
  "all_gather": lambda f, x: f(x, "i", axis=1),
  "all_to_all": lambda f, x: f(x, "i", 1, 0, tiled=True) + f(x.T, "i", 0, 1, tiled=True).T * 2,
  "ppermute": lambda f, x: f(x, "i", [(0, 1), (1, 3), (3, 0)]),
  "psum": lambda f, x: f(x, "i"),
  "psum_scatter": lambda f, x: f(x, "i", scatter_dimension=1, tiled=True),
}


def _on_each_shard(function, *arguments):
  return jax.jit(jax.shard_map(function, mesh=_MESH, in_specs=P("i"), out_specs=P("i")))(*arguments)


class NewestTest(parameterized.TestCase):
  @parameterized.parameters(et.S2, et.U2, et.F4E2M1FN, et.F6E2M3FN, et.F6E3M2FN, et.F8E5M3FNU)
  def test_every_value_of_a_narrow_type(self, element_type):
    if jax.__version_info__ < (0, 12) and element_type.bits > 4:
      self.skipTest("this jaxlib cannot pass the type to a plugin")
    x = np.arange(1 << element_type.bits, dtype=np.uint8).view(element_type.dtype)
    wide = x.astype(np.float32)
    doubled, widened, back = jax.jit(lambda x, y: (x + x, x.astype("f4"), y.astype(x.dtype)))(
      x, wide
    )
    self.assertEqual(np.asarray(doubled).tobytes(), (x + x).tobytes())
    np.testing.assert_array_equal(widened, wide)
    self.assertEqual(np.asarray(back).tobytes(), x.tobytes())

  @parameterized.product(
    function=(lax.lgamma, lax.digamma, lax.exp2, jnp.log2, lax.erfc, jax.nn.gelu),
    dtype=(np.float32, ml_dtypes.bfloat16),
  )
  def test_functions_are_partitioned_as_elementwise(self, function, dtype):
    x = (abs(both.normal(8, 6)) * 3).astype(dtype)
    compiled = jax.jit(function, in_shardings=jax.NamedSharding(_MESH, P("i"))).lower(x).compile()
    report = xla_client.sharding_report(compiled)
    self.assertEmpty([*report.collectives, *report.fallbacks])
    (alone,) = both.run(jax.jit(function), x, platform="hlox")
    np.testing.assert_array_equal(compiled(x), alone)

  @parameterized.parameters(*_EXCHANGES)
  def test_asynchronous_collectives(self, name):
    if jax.__version_info__ < (0, 12):
      self.skipTest("this JAX lowers them otherwise")
    x = both.normal(8, 4)

    def start_and_finish(*arguments, **options):
      return getattr(parallel, f"{name}_start")(*arguments, **options).done()

    got, want = (
      _on_each_shard(lambda x, f=f: _EXCHANGES[name](f, x), x)
      for f in (start_and_finish, getattr(lax, name))
    )
    np.testing.assert_array_equal(got, want)

  def test_ragged_all_to_all(self):
    def to_the_next(x, sizes):
      zeros = jnp.zeros_like(sizes)
      received = lax.all_to_all(sizes, "i", 0, 0, tiled=True)
      return lax.ragged_all_to_all(x, -x, zeros, sizes, zeros + 1, received, axis_name="i")

    x = both.normal(4, 3, 2)
    sizes = 2 * np.roll(np.eye(4, dtype=np.int32), 1, 1)
    got = _on_each_shard(to_the_next, x.reshape(12, 2), sizes.ravel())
    want = np.concatenate([-x[:, :1], np.roll(x, 1, 0)[:, :2]], 1)
    np.testing.assert_array_equal(got, want.reshape(12, 2))


if __name__ == "__main__":
  absltest.main()
