"""Checks attention in tiles against the interpreter, which runs the program as it is written."""

import dataclasses
from functools import partial
import os
import random
import subprocess
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.backend import attention_cases as cases
from hlox.tests.backend import programs
from hlox.tests.backend import random_attention
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import pipeline
from hlox.xla.hlo.formats import parser
from hlox.xla.interpreter import evaluator
from hlox.xla.machine.tuning.attention import Attention
from hlox.xla.passes import pipeline as shared_pipeline
from hlox.xla.passes.attention import attention
from hlox.xla.passes.attention import body
from hlox.xla.passes.options import Options

_CAUSAL = cases.CASES["causal"][0]
_ALL = cases.CASES | cases.FORWARD_ONLY
_MASKS = {
  "select": cases.causal,
  "select_infinity": partial(cases.causal, fill=-jnp.inf),
  "add": cases.causal_by_adding,
}


def tuned(machine, **changes):
  cpu = dataclasses.replace(machine.tuning.cpu, attention=Attention(**changes))
  return dataclasses.replace(machine, tuning=dataclasses.replace(machine.tuning, cpu=cpu))


def count_sweeps(text, machine=host.AVX2):
  module = pipeline.optimize(parser.parse_module(text), Options(), machine)
  return sum(body.is_sweep(op) for c in module.computations() for op in c.instructions)


def python(script, text, **environment):
  environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
  return subprocess.check_output(
    [sys.executable, "-c", script], input=text, text=True, env=os.environ | environment, timeout=100
  )


class Case(parameterized.TestCase):
  def assert_close(self, results, references):
    """Errors count beside the largest element. NaNs and infinities must be in the same places."""
    for got, want in zip(results, references, strict=True):
      largest = np.abs(want.astype(np.float64)[np.isfinite(want)]).max(initial=0)
      roundings = 32 if want.dtype == np.float32 else 4
      error = roundings * float(ml_dtypes.finfo(want.dtype).eps) * largest
      self.assertIsNone(comparison.mismatch(got, want, absolute=error, signed_zeros=False))

  def check(self, function, arrays, sweeps, **changes):
    """Small gradients run in tiles too, whether or not that pays."""
    machine = tuned(host.host_machine(), cached_scores=0, **changes)
    self.enter_context(mock.patch.object(host, "host_machine", return_value=machine))
    arrays = list(map(np.asarray, arrays))
    text = programs.text(function, arrays)
    self.assertIn(count_sweeps(text, machine), np.atleast_1d(sweeps))
    self.assert_close(engines.run("cpu", text, arrays), engines.run("interpreter", text, arrays))


class SpellingsTest(Case):
  @parameterized.parameters(*_ALL)
  def test_forward(self, name):
    self.check(*_ALL[name], sweeps=1 if name in cases.CASES else 2)

  @parameterized.parameters(*cases.CASES)
  def test_gradient(self, name):
    function, arrays = cases.CASES[name]
    self.check(cases.with_gradient(function), arrays, sweeps=2)

  def test_gradient_of_a_sum(self):
    self.check(jax.grad(lambda *x: _CAUSAL(*x).sum(), (0, 1, 2)), cases.qkv(), sweeps=2)

  def test_gradient_of_layers(self):
    def layers(q, k, v):
      return _CAUSAL(x := _CAUSAL(q, k, v), x + k, x)

    self.check(cases.with_gradient(layers), cases.qkv(), sweeps=4)

  @parameterized.parameters(range(24))
  def test_random(self, seed):
    function, arrays = random_attention.draw(random.Random(seed))
    lowest = dict.fromkeys(("fewest_queries", "fewest_keys", "fewest_scores", "fewest_tasks"), 0)
    self.check(function, arrays, sweeps=range(1, 6), extra_products=9, **lowest)

  def test_in_a_loop(self):
    def layers(q, k, v):
      return jax.lax.fori_loop(0, 9, lambda _, x: _CAUSAL(x, k, v), q)

    self.check(layers, cases.qkv(), sweeps=1)

  @parameterized.parameters("jax_grouped", "as_in_torch", "keys_first", "dropout")
  def test_the_fusions_compute_what_they_replace(self, name):
    function, arrays = _ALL[name]
    module = parser.parse_module(programs.text(cases.with_gradient(function), arrays))
    entry = shared_pipeline.optimize(module, Options()).entry
    fused = attention.fuse_attention(entry, accept=lambda _: True)
    self.assertNotIn("dot", [op.opcode for op in fused.instructions])
    self.assert_close(evaluator.evaluate(fused, arrays), evaluator.evaluate(entry, arrays))


class LeftAloneTest(Case):
  def test_weights_that_are_returned(self):
    def function(q, k, v):
      weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", q, k))
      return jnp.einsum("bhqk,bkhd->bqhd", weights, v), weights

    self.check(function, cases.qkv(width=5), sweeps=0)

  def test_gradient_of_a_bias(self):
    function, arrays = cases.CASES["bias"]
    self.check(jax.grad(lambda *x: (function(*x) ** 2).sum(), (0, 3)), arrays, sweeps=0)

  def test_values_that_need_the_sums(self):
    def function(q, k, v):
      scores = jnp.einsum("bqhd,bkhd->bhqk", q, k)
      weights = jnp.exp(scores - scores.max(-1, keepdims=True))
      return jnp.einsum("bhqk,bkhd->bqhd", weights, v * weights.sum(-1).max())

    self.check(function, cases.qkv(width=5), sweeps=0)

  @parameterized.parameters({"queries": 1, "keys": 9000}, {"width": 257})
  def test_sizes(self, **sizes):
    self.assertEqual(count_sweeps(programs.text(cases.attend, cases.qkv(**sizes))), 0)

  def test_a_small_gradient_with_nothing_to_skip(self):
    for function, sweeps in ((cases.attend, 0), (_CAUSAL, 2)):
      text = programs.text(cases.with_gradient(function), cases.qkv())
      self.assertEqual(count_sweeps(text), sweeps)

  def test_doubles(self):
    self.assertEqual(count_sweeps(programs.text(cases.keys_first, cases.qkv(dtype=float))), 0)


class SpecialValuesTest(Case):
  @parameterized.product(mask=list(_MASKS), operand=[0, 1, 2], value=[np.nan, np.inf])
  def test_in_what_is_masked(self, mask, operand, value):
    arrays = cases.qkv()
    arrays[operand][0, 140 if operand else 3, 1, 2] = value
    self.check(cases.with_gradient(partial(cases.attend, change=_MASKS[mask])), arrays, sweeps=2)

  @parameterized.parameters(-1e30, -np.inf)
  def test_queries_that_see_no_key(self, fill):
    mask = np.tri(150, k=-70, dtype=bool)
    function = cases.with_gradient(partial(cases.masked, fill=fill))
    self.check(function, [*cases.qkv(), mask], sweeps=2)

  @parameterized.product(function=[cases.attend, _CAUSAL], value=[np.nan, np.inf])
  def test_in_the_gradient_of_the_result(self, function, value):
    change = cases.qkv()[2]
    change[1, 70, 0, 5] = value
    self.check(lambda g, *x: jax.vjp(function, *x)[1](g), [change, *cases.qkv()], sweeps=2)

  def test_a_score_that_outweighs_its_mask(self):
    q, k, v = cases.qkv()
    k[1, 149] *= 1e12
    self.check(partial(cases.attend, change=cases.causal_by_adding), [q, k, v], sweeps=1)

  def test_an_infinite_value_whose_weight_vanishes_in_steps(self):
    q, k, v = cases.qkv()
    v[:, 0, :, 0] = np.inf
    bias = np.arange(150, dtype=np.float32) // 64 * 70
    self.check(cases.biased, [0 * q, k, v, bias], sweeps=1)

  def test_values_whose_plain_sum_would_overflow(self):
    q, k, v = cases.qkv()
    self.check(cases.attend, [q / 10, k, np.full_like(v, 1e38)], sweeps=1)

  def test_maxima_and_sums_that_are_returned(self):
    def function(q, k, v, bias):
      scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / 5 + bias
      weights = jnp.exp(scores - (top := scores.max(-1, keepdims=True)))
      return top, weights.sum(-1), jnp.einsum("bhqk,bkhd->bqhd", weights, v)

    bias = np.zeros((150, 150), np.float32)
    bias[0], bias[70, 100], bias[140, 3] = -np.inf, np.nan, np.inf
    self.check(function, [*cases.qkv(), bias], sweeps=1)


class ResourcesTest(absltest.TestCase):
  def test_memory_is_linear_in_the_length(self):
    def bytes_at(length):
      gradient = jax.grad(lambda *x: _CAUSAL(*x).sum(), (0, 1, 2))
      return programs.temp_bytes(gradient, *[(1, length, 2, 16)] * 3)

    self.assertLess(bytes_at(16384), 4.1 * bytes_at(4096))

  def test_results_do_not_depend_on_the_thread_count(self):
    script = """if True:
      import hashlib, sys
      import numpy as np
      from hlox.tests import engines
      arrays = np.random.default_rng(0).standard_normal((3, 1, 700, 2, 24), np.float32)
      results = engines.run("cpu", sys.stdin.read(), list(arrays))
      print(hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest())
    """
    text = programs.text(cases.with_gradient(_CAUSAL), cases.qkv(1, 700, 700))
    self.assertLen({python(script, text, HLOX_THREADS=count) for count in "127"}, 1)

  def test_ctrl_c_ends_a_call_that_would_take_minutes(self):
    script = """if True:
      import os, signal, sys, threading
      import numpy as np
      from hlox.xla.python import xla_client
      signal.signal(signal.SIGINT, signal.default_int_handler)
      client = xla_client.get_local_backend("cpu")
      endless = client.compile(xla_client.XlaComputation.from_hlo_text(sys.stdin.read()))
      x = client.buffer_from_pyval(np.ones((1, 1 << 21, 1, 8), np.float32))
      for _ in range(2):  # The second run starts only if the first has stopped.
        try:
          threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
          endless.execute([x])[0].block_until_ready()
        except KeyboardInterrupt:
          print("interrupted")
    """
    x = jax.ShapeDtypeStruct((1, 1 << 21, 1, 8), np.float32)
    text = programs.text(lambda x: cases.attend(x, x, x), [x])
    self.assertEqual(python(script, text).split(), ["interrupted"] * 2)


if __name__ == "__main__":
  absltest.main()
