"""The examples in docs/distributed.md, and what else JAX programs do across processes."""

import pathlib
import re

from absl.testing import absltest

from hlox.tests.distributed import launch

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "distributed.md"
CLIENT_EXAMPLE, JAX_EXAMPLE = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text())

MORE_JAX = """
from jax import P
from jax.experimental import multihost_utils
import jax.numpy as jnp

assert [device.process_index for device in jax.devices()] == [0, 0, 1, 1]
assert [device.id // 2 for device in jax.local_devices()] == [jax.process_index()] * 2
assert not batch.is_fully_addressable and len(batch.addressable_shards) == 2

def step(w, x):
  return w - 0.1 * jax.grad(lambda w: jnp.mean(jnp.tanh(x @ w) ** 2))(w)

# The data axis crosses the processes, and the model axis stays inside them.
grid = jax.sharding.Mesh(np.reshape(jax.devices(), (2, 2)), ("data", "model"))
place = lambda x, *axes: jax.device_put(x, jax.NamedSharding(grid, P(*axes)))
w, x = np.random.default_rng(0).standard_normal((2, 8, 8), np.float32)
alone, sharded, data = w, place(w, None, "model"), place(x, "data")
for _ in range(3):
  alone, sharded = jax.jit(step)(alone, x), jax.jit(step)(sharded, data)
np.testing.assert_allclose(multihost_utils.process_allgather(sharded, tiled=True), alone, atol=1e-6)

@jax.jit
@jax.shard_map(mesh=mesh, in_specs=P("data"), out_specs=P("data"))
def neighbours(x):
  return jax.lax.ppermute(x, "data", [(k, (k + 1) % 4) for k in range(4)]) + jax.lax.psum(x, "data")

print([int(shard.data[0, 0]) for shard in neighbours(batch).addressable_shards])
"""


class ManualTest(absltest.TestCase):
  def _lines(self, script, **variables):
    return launch.check(launch.run_python(["-c", script], **variables))

  def test_client(self):
    self.assertIn("# 0 3.0, and 1 3.0", CLIENT_EXAMPLE)
    self.assertEqual(self._lines(CLIENT_EXAMPLE), [["0 3.0"], ["1 3.0"]])

  def test_jax(self):
    lines = self._lines(JAX_EXAMPLE + MORE_JAX, JAX_PLATFORMS="hlox", JAX_NUM_CPU_DEVICES="2")
    printed = JAX_EXAMPLE.rpartition("# ")[2].strip()
    self.assertEqual(lines, [[printed, "[8, 7]"], [printed, "[7, 8]"]])


if __name__ == "__main__":
  absltest.main()
