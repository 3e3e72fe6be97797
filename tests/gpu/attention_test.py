"""Attention and its gradient through cuDNN, and what only looks like them."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled
from hlox.tests.gpu import network_cases as cases
from hlox.tests.gpu import support
from hlox.tests.gpu.network_cases import attend
from hlox.xla.backends.gpu import program

CALL = "cudnn_attention"
TOLERANCE = 2**-5  # A few roundings to bf16.


def _each(table):
  return parameterized.named_parameters((name, *case) for name, case in table.items())


@jax.custom_vjp
def _with_a_wrong_rule(scores):
  return jax.nn.softmax(scores)


_with_a_wrong_rule.defvjp(lambda x: (jax.nn.softmax(x),) * 2, lambda p, given: (p * given,))


@jax.custom_jvp
def _with_a_doubled_gradient(scores):
  return scores


_with_a_doubled_gradient.defjvp(lambda x, tangents: (x[0], 2 * tangents[0]))


def _with_its_total(q, k, v):
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).astype(np.float32) / 4
  weights = jnp.exp(scores - scores.max(-1, keepdims=True))
  total = weights.sum(-1, keepdims=True)
  return jnp.einsum("bhqk,bkhd->bqhd", (weights / total).astype(v.dtype), v), total


class AttentionTest(compiled.KernelTest):
  def check(self, function, arguments, calls):
    self.assertEqual(compiled.library_calls(function, *arguments)[0].count(CALL), calls)
    self.assert_near(function, arguments, TOLERANCE)

  @_each(cases.ATTENTION | cases.FORWARD_ATTENTION)
  def test_is_one_call(self, function, arguments):
    self.check(function, arguments, calls=1)

  @_each(cases.ATTENTION)
  def test_its_gradient_is_another(self, function, arguments):
    self.check(cases.differentiated(function, arguments), arguments, calls=2)

  @_each(cases.FORWARD_ATTENTION)
  def test_other_gradients_stay_as_written(self, function, arguments):
    self.check(cases.differentiated(function, arguments), arguments, calls=0)

  @parameterized.parameters(0, 1, 2)
  def test_one_gradient_without_the_result(self, number):
    given = compiled.normal(cases.BATCH, cases.LENGTH, cases.HEADS, cases.WIDTH)
    function = jax.grad(lambda *rows: (attend(*rows) * given).sum(), number)
    self.check(function, cases.rows(), calls=0 if number == 2 else 2)

  @parameterized.parameters(
    ("causal", 2),
    ("causal_as_numbers", 2),
    ("causal_as_a_constant", 2),
    ("sliding_window", 3),
    ("packed", 0),
    ("jax_with_groups", 2),
  )
  def test_bands_and_views_are_not_stored(self, name, kernels):
    """The call has only the program's own buffers. The only kernels keep the NaN behind a band."""
    function, arguments = cases.ATTENTION[name]
    flat = lambda *x: function(*x).reshape(cases.BATCH, cases.LENGTH, -1)  # noqa: E731
    with support.environment(HLOX_GPU_LIBRARIES=support.LIBRARIES):
      steps = compiled.for_gpu(compiled.hlo(flat, *arguments)).steps
    (call,) = (step for step in steps if isinstance(step, program.LibraryCall))
    buffers = {each.buffer for each in call.arguments[:-1]}
    self.assertEqual(buffers, set(range(len(arguments) + 1)))
    self.assertLen(steps, 1 + kernels)

  def test_memory_is_linear_in_the_length(self):
    rows = [jax.ShapeDtypeStruct((2, 16384, 4, 64), jnp.bfloat16)] * 3
    causal = functools.partial(jax.nn.dot_product_attention, is_causal=True)
    text = compiled.hlo(jax.grad(lambda *x: (causal(*x) ** 2).sum(), (0, 1, 2)), *rows)
    with support.environment(HLOX_GPU_LIBRARIES=support.LIBRARIES):
      self.assertLess(compiled.for_gpu(text).temp_bytes, 4 * rows[0].size * 2)

  def test_a_masked_key_may_be_nan(self):
    function, (q, k, v, is_token) = cases.ATTENTION["padding_mask"]
    k = np.where(is_token[..., None, None], k, np.nan).astype(k.dtype)
    self.assertFalse(np.isnan(compiled.run(function, q, k, v, is_token)[0]).any())

  @parameterized.parameters(
    "plain",
    "causal",
    "causal_after_a_prefix",
    "sliding_window",
    "jax_with_groups",
    "padding_mask",
    "additive_mask",
  )
  def test_no_mask_loses_a_nan(self, name):
    """The result has the program's, and each gradient has those at least, in the same heads."""
    function, (*rows, last) = cases.ATTENTION[name]
    rows, masks = (rows, [last]) if last.dtype == bool else ([*rows, last], [])

    def both(given, q, k, v, *masks):
      result, back = jax.vjp(lambda *x: function(*x, *masks), q, k, v)
      return result, *back(given)

    clean = [compiled.normal(*rows[0].shape, dtype=cases.BF16, seed=9), *rows]
    self.assertEqual(compiled.library_calls(both, *clean, *masks)[0].count(CALL), 2)
    rng = np.random.default_rng(0)
    # An infinite query or key could put every score that is seen below the hidden ones.
    for spoiled, value in [*((n, np.nan) for n in range(4)), (0, np.inf), (3, np.inf)]:
      arguments = [x.copy() for x in clean]
      x = arguments[spoiled]
      for sequence, head in np.ndindex(x.shape[0], x.shape[2] * 2 // 3):
        x[sequence, rng.integers(x.shape[1]), head, rng.integers(x.shape[3])] = value
      got = [x.astype(np.float32) for x in compiled.run(both, *arguments, *masks)]
      want = [np.asarray(x, np.float32) for x in jax.jit(both)(*arguments, *masks)]
      with self.subTest(spoiled=spoiled, value=value):
        np.testing.assert_allclose(got[0], want[0], 0, 4 * TOLERANCE)
        for ours, theirs in zip(got[1:], want[1:], strict=True):
          self.assertFalse((np.isfinite(ours) & ~np.isfinite(theirs)).any())
          self.assertTrue(np.isfinite(ours[:, :, -1]).all())

  @parameterized.named_parameters(
    ("wrong_rule", functools.partial(attend, softmax=_with_a_wrong_rule)),
    ("doubled", functools.partial(attend, edit=_with_a_doubled_gradient)),
    ("stopped", functools.partial(attend, edit=lambda x: (x + jax.lax.stop_gradient(x)) / 2)),
    ("weak_mask", functools.partial(attend, edit=lambda x: jnp.where(np.tri(24) > 0, x, -1))),
  )
  def test_a_gradient_that_differs_is_not_taken(self, function):
    self.check(cases.with_gradient(function, 3), cases.rows(), calls=0)

  def test_what_the_library_lacks_stays_as_written(self):
    self.check(_with_its_total, cases.rows(), calls=0)
    self.check(attend, cases.rows(dtype=np.float32), calls=0)
    self.check(attend, cases.rows(width=12), calls=0)
    self.assert_near(attend, cases.rows(width=264), TOLERANCE)

  def test_gradients_can_be_left_out(self):
    script = "--xla_disable_hlo_passes=fuse-attention-gradients"
    with support.environment(XLA_FLAGS=script):
      before = support.count("cudnnBackendExecute")
      self.assert_near(cases.with_gradient(attend, 3), cases.rows(), TOLERANCE)
    self.assertEqual(support.count("cudnnBackendExecute"), before)


if __name__ == "__main__":
  absltest.main()
