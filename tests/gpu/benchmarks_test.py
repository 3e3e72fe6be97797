"""The benchmark programs, at their full sizes: ptxas takes them, and they give jaxlib's results."""

import functools

from absl import flags
from absl.testing import absltest
from absl.testing import parameterized
import jax
import numpy as np

from hlox.benchmarks import measurement
from hlox.benchmarks.programs import sets
from hlox.tests import engines
from hlox.tests.gpu import compiled
from hlox.tests.gpu import support

_RUN_ALL = flags.DEFINE_bool("run_all", False, "Whether to run the programs that take long, too.")

_PROGRAMS = {program.name: program for program in sets.SETS["core"]}
_QUICK = ("gru_gradient", "metropolis", "n_body_forces", "small_batched_matmul", "top_k")
# A loop that stays in one kernel takes another for its initial values.
_MOST_LAUNCHES = {
  "adam_update": 1,
  "bias_gelu": 1,
  "black_scholes": 1,
  "cumulative_sum": 3,
  "gru_gradient": 4,
  "heat_stencil": 41,
  "kalman_filter": 2,
  "layer_norm_gradient": 3,
  "leapfrog_logistic": 2,
  "message_passing": 2,
  "metropolis": 2,
  "n_body_forces": 1,
  "random_normal": 2,
  "rk4_oscillators": 2,
  "small_batched_matmul": 1,
  "softmax": 1,
  "viterbi": 4,
}


def _each(names):
  return parameterized.named_parameters((name, name) for name in names)


@functools.cache
def _lowered(name):
  return measurement.lower(_PROGRAMS[name])


@functools.cache
def _compiled(name, libraries):
  with support.environment(HLOX_GPU_LIBRARIES=libraries):
    return compiled.for_gpu(measurement.hlo_text(_lowered(name)))


class BenchmarksTest(compiled.KernelTest):
  @_each(_PROGRAMS)
  @compiled.needs_ptxas
  def test_assembles_without_spills(self, name):
    for ptx in {_compiled(name, libraries).ptx for libraries in ("", support.LIBRARIES)}:
      kernels = compiled.assemble(ptx)
      self.assertLen(kernels, ptx.count(".entry "))
      self.assertEmpty({k: u for k, u in kernels.items() if u.spilled_bytes or u.stack_bytes})

  @_each(_MOST_LAUNCHES)
  def test_launches(self, name):
    steps = _compiled(name, support.LIBRARIES).steps
    self.assertBetween(len(compiled.launches(steps)), 1, _MOST_LAUNCHES[name])

  @_each(_PROGRAMS)
  def test_agrees_with_jaxlib(self, name):
    if name not in _QUICK and not _RUN_ALL.value:
      self.skipTest("it needs --run_all")
    with jax.default_matmul_precision("highest"):  # The peer is a CPU, which has no TF32.
      lowered = measurement.lower(_PROGRAMS[name])
    _, arguments = _PROGRAMS[name].make(np.random.default_rng(0))
    expected = [np.asarray(x) for x in jax.tree.leaves(lowered.compile()(*arguments))]
    inputs = [np.asarray(x) for x in jax.tree.leaves(arguments)]
    with support.environment(HLOX_GPU_LIBRARIES=support.LIBRARIES):
      results = engines.run(engines.GPU, measurement.hlo_text(lowered), inputs)
    measurement.check(results, expected)


if __name__ == "__main__":
  absltest.main()
