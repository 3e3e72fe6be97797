"""Attention with random sizes, orders of axes and masks, through cuDNN and against f32."""

import random

from absl import flags
from absl.testing import absltest
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled
from hlox.tests.gpu import network_cases as cases

_COUNT = flags.DEFINE_integer("count", 12, "How many programs to try.")

_EDITS = ("", "band", "band band", "mask", "inverse", "band mask", "bias", "bias bias", "huge")


class _Program:
  """Its axes are batch, key head, group, query, key, and the widths d of keys and e of values."""

  def __init__(self, seed):
    pick = self._random = random.Random(seed)
    sizes = [(1, 2, 3), (1, 2, 3), (1, 1, 2), (16, 17, 24), (16, 19, 24), (8, 16), (8, 24)]
    self._sizes = dict(zip("bhgqkde", map(pick.choice, sizes)))
    self._q, self._k, self._v, self._result = map(
      self._shuffled, ("bhgqd", "bhkd", "bhke", "bhgqe")
    )
    self._scores = pick.choice(["bhgqk", self._shuffled("bhgqk")])
    self._edits = [
      (edit, pick.randint(-3, 8), pick.random() < 0.5) for edit in pick.choice(_EDITS).split()
    ]
    self._fill = pick.choice([-1e9, -1e30, float(np.finfo(np.float32).min)])
    rng = np.random.default_rng(seed)
    mask_dims = [self._sizes[a] if a == "k" or pick.random() < 0.5 else 1 for a in self._scores]
    rows = [rng.standard_normal([self._sizes[a] for a in x]) for x in (self._q, self._k, self._v)]
    mask, bias = (
      rng.random(mask_dims) < pick.choice([0.1, 0.7]),
      rng.standard_normal(mask_dims, "f4"),
    )
    self.arguments = [*(x.astype(jnp.bfloat16) for x in rows), mask, bias]

  def _shuffled(self, axes):
    """The last mostly stays last."""
    count = len(axes) - (self._random.random() < 0.8)
    return "".join(self._random.sample(axes[:count], count)) + axes[count:]

  def attend(self, q, k, v, mask, bias):
    x = jnp.einsum(f"{self._q},{self._k}->{self._scores}", q, k).astype(np.float32) / 4
    query, key = (jax.lax.broadcasted_iota("i4", x.shape, self._scores.index(a)) for a in "qk")
    for edit, shift, is_causal in self._edits:
      band = key <= query + shift if is_causal else query - key < shift + 4
      x = {
        "band": jnp.where(band, x, self._fill),
        "mask": jnp.where(mask, x, self._fill),
        "inverse": jnp.where(mask, self._fill, x),
        "bias": x + bias,
        "huge": x + jnp.where(mask, 0, self._fill),
      }[edit]
    weights = jax.nn.softmax(x, self._scores.index("k")).astype(v.dtype)
    return jnp.einsum(f"{self._scores},{self._v}->{self._result}", weights, v)


class SpellingsTest(compiled.KernelTest):
  def test_each_is_fused_with_its_gradient(self):
    for seed in range(_COUNT.value):
      program = _Program(seed)
      function = cases.with_gradient(program.attend, 3)
      with self.subTest(seed=seed):
        calls, _ = compiled.library_calls(function, *program.arguments)
        self.assertEqual(calls, ["cudnn_attention"] * 2)
        self.assert_near(function, program.arguments, 2**-5)


if __name__ == "__main__":
  absltest.main()
