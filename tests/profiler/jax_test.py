"""Both profilers see the kernels of JAX programs that run on the plugin."""

import pathlib
import tempfile

from absl.testing import absltest
import jax
import jax.numpy as jnp

from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.tests.profiler import support

jax.config.update("jax_platforms", "hlox")


@jax.jit
def _model(x):
  with jax.named_scope("dense"):
    product = x @ x
  return jnp.sort(product)


_DOT_LINE = _model.__wrapped__.__code__.co_firstlineno + 3


class JaxTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.x = jnp.ones((256, 256))
    _model(self.x).block_until_ready()
    self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  def check(self, summary):
    ops = {op.framework_op: (op.source, op.totals.calls) for op in summary.ops}
    self.assertEqual(ops["jit(_model)/dense/dot_general"], (f"{__file__}:{_DOT_LINE}", 1))
    self.assertEqual(ops["jit(_model)/jit(sort)/sort"], (f"{__file__}:{_DOT_LINE + 1}", 1))

  def test_jaxs_trace_has_hloxs_kernels_on_its_own_clock(self):
    with jax.profiler.trace(self.folder), jax.profiler.TraceAnnotation("step"):
      _model(self.x).block_until_ready()
    (path,) = self.folder.glob("plugins/profile/*/*.xplane.pb")
    summary = Summary(xplane_reader.read(path.read_bytes()))
    self.check(summary)
    times = {
      plane.kinds[kind].name: (start, start + duration)
      for plane in summary.profile.planes
      for line in plane.lines
      for kind, start, duration in zip(line.kinds, line.starts, line.durations)
    }
    slack = 10**9  # A millisecond, for two readings of the time of day.
    self.assertBetween(times["jit__model"][0], times["step"][0] - slack, times["step"][1] + slack)

  def test_hloxs_profiler_outlasts_a_trace_inside_it(self):
    with support.recording() as recorded, jax.profiler.trace(self.folder):
      _model(self.x).block_until_ready()
    self.check(recorded.summary)


if __name__ == "__main__":
  absltest.main()
