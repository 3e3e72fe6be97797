"""The code for symbolic sizes, on what the fuzzer's small exact programs don't reach."""

import functools

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import pipeline
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.attention import body
from hlox.xla.passes.options import Options
from hlox.xla.python import xla_client

_WEIGHTS = np.random.default_rng(0).standard_normal((600, 768), np.float32) / 25


def _computation(function, *specs):
  scope = jax.export.SymbolicScope()
  shapes = [jax.export.symbolic_shape(spec, scope=scope) for spec in specs]
  exported = jax.export.export(jax.jit(function), platforms=["cpu"])
  return xla_client.computation_from_jax_export(
    exported(*(jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes))
  )


def _optimized(computation):
  return pipeline.optimize(computation.module, Options(), host.host_machine())


def _runner(computation):
  client = xla_client.get_local_backend("cpu")
  executable = client.compile(computation)
  return lambda *arrays: xla_client.execute_with_python_values(executable, arrays, client)


def _merged_heads(q, k, v):
  """Batch and heads are one axis, so a reshape lies between each array and the scores."""
  q, k, v = (x.transpose(0, 2, 1, 3).reshape(-1, x.shape[1], x.shape[3]) for x in (q, k, v))
  return jax.nn.softmax(q @ k.transpose(0, 2, 1)) @ v


class SymbolicSizesTest(parameterized.TestCase):
  def assert_agrees(self, computation, runs):
    run, module, rng = _runner(computation), computation.module, np.random.default_rng(1)
    for chosen in runs:
      fixed = symbolic.specialize(module, {s: chosen[s.text] for s in symbolic.symbols(module)})
      inputs = [rng.standard_normal(x.shape.dims, np.float32) for x in fixed.entry.parameters]
      expected = jax.tree.leaves(evaluator.evaluate(fixed.entry, inputs))
      for got, want in zip(run(*inputs), expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4, err_msg=str(chosen))

  @parameterized.named_parameters(
    ("causal", functools.partial(jax.nn.dot_product_attention, is_causal=True), "n,2", "n,2"),
    ("cross", jax.nn.dot_product_attention, "n,2", "m,2"),
    ("shared_keys", jax.nn.dot_product_attention, "n,4", "m,2"),
    ("as_many_keys_as_a_typical_size", jax.nn.dot_product_attention, "n,2", "64,2"),
    ("merged_heads", _merged_heads, "n,3", "m,3"),
  )
  def test_attention_runs_in_tiles(self, function, queries, keys):
    computation = _computation(function, *(f"b,{x},8" for x in (queries, keys, keys)))
    self.assertTrue(any(map(body.is_sweep, _optimized(computation).entry.instructions)))
    runs = [(1, 1, 1), (2, 5, 70), (1, 64, 64), (3, 131, 9), (1, 200, 257)]
    self.assert_agrees(computation, [dict(zip("bnm", run)) for run in runs])

  def test_a_product_of_any_height_has_an_epilogue(self):
    computation = _computation(lambda x: jnp.tanh(x @ _WEIGHTS + _WEIGHTS[0]), "n,600")
    fusions = [op for op in _optimized(computation).entry.instructions if op.opcode == "fusion"]
    self.assertEqual([op.attrs["backend_config"] for op in fusions], ["epilogue"])
    self.assert_agrees(computation, [{"n": n} for n in (1, 3, 50, 211)])

  def test_top_k_of_short_and_long_rows(self):
    computation = _computation(lambda x: jax.lax.top_k(jnp.pad(x, ((0, 0), (0, 5))), 5), "b,n")
    self.assert_agrees(computation, [{"b": 2, "n": n} for n in (1, 122, 123, 70_000)])

  def test_a_depth_that_is_too_short_for_its_shares(self):
    computation = _computation(lambda x, w: x @ w, "2,n", "n,666")
    self.assert_agrees(computation, [{"n": n} for n in (300, 1, 7, 16, 33)])

  def test_a_running_total_goes_on_past_a_join(self):
    computation = _computation(lambda x, y: jnp.cumsum(jnp.concatenate([x, y])), "n", "m")
    self.assert_agrees(computation, [{"n": n, "m": 21} for n in (1, 16, 37)])

  def test_a_reversed_square(self):
    def weighted(x):
      return (jax.lax.broadcasted_iota(x.dtype, x.shape, 1).ravel()[::-1] * x.ravel()).sum()

    self.assert_agrees(_computation(weighted, "n,n"), [{"n": n} for n in (1, 5)])

  def test_long_sums_stay_accurate(self):
    def sums(x):
      own = jax.lax.reduce(x, np.float32(0), lambda a, b: a - -b, (0, 1))
      return x.sum(), x.sum(0), x.T.sum(1), own, jnp.cumsum(x, 0)[-1]

    x = np.full((1_500_000, 2), 0.1, np.float32)
    results = _runner(_computation(sums, "n,m"))(x)
    for got, count in zip(results, (2, 1, 1, 2, 1), strict=True):
      np.testing.assert_allclose(got, float(x[0, 0]) * len(x) * count, rtol=5e-6)

  def test_arrays_of_symbolic_sizes_share_memory(self):
    def layers(x):
      for _ in range(12):
        x = jnp.tanh(x @ _WEIGHTS[:64, :256]) @ _WEIGHTS[:256, :64]
      return x

    module = _optimized(_computation(layers, "n,64"))
    (n,) = symbolic.symbols(module)
    arena_bytes = sizes.substitute(compiler.plan_buffers(module).arena_bytes, {n: 10_000})
    self.assertLess(arena_bytes, 3 * 10_000 * 256 * 4)


if __name__ == "__main__":
  absltest.main()
