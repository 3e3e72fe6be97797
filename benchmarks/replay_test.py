"""Checks the model on made-up times, and what the recorder sees of real programs."""

import contextlib
import io
import os
import pathlib
import tempfile

from absl.testing import absltest
from absl.testing import parameterized
import jax
import jax.numpy as jnp
import numpy as np

from hlox.benchmarks import pool_model
from hlox.benchmarks import replay
from hlox.benchmarks import task_recorder
from hlox.benchmarks.programs.program import normal
from hlox.benchmarks.programs.program import Program

jax.config.update("jax_platforms", "cpu")

_WORKLOADS = """
import jax.numpy as jnp
WORKLOADS = {"waves": ("fusion", lambda rng: (jnp.sin, (rng.standard_normal(100_000),)))}
"""


def recording(*steps):
  """Each step is a span, a width, and the seconds of its units."""
  rows = [(span, width, n, t) for span, width, times in steps for n, t in enumerate(times)]
  return np.array(rows, task_recorder.ROW)


class ModelTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("even", [1] * 64, 16, 4),
    ("one_left_over", [1] * 17, 16, 2),
    ("one_long_task", [9, 1, 1, 1], 4, 9),
    ("helped", [4, 4, 4, 0, 0, 0], 2, 8),
  )
  def test_a_loop_lasts_until_its_last_thread_is_done(self, units, width, expected):
    self.assertEqual(pool_model.loop_seconds(units, width), expected)

  def test_only_loops_pay_for_forks_and_wider_ones_pay_more(self):
    rows = recording((0, 1, [3]), (1, 2, [1, 1]), (1, 4, [1] * 4))
    steps = pool_model.replay([rows], 0.5)
    self.assertEqual(steps, [(0, 1, 3, 3), (1, 2, 2, 1.5), (1, 4, 4, 2)])

  def test_a_disturbed_task_does_not_count(self):
    recordings = [recording((0, 2, times)) for times in ([1, 2], [50, 2], [1, 70])]
    self.assertEqual(pool_model.replay(recordings, 0), [(0, 2, 3, 2)])

  def test_runs_must_have_the_same_loops(self):
    with self.assertRaisesRegex(ValueError, "differ"):
      pool_model.replay([recording((0, 2, [1, 1])), recording((0, 2, [1, 1, 1]))], 0)

  def test_equal_ops_wait_together(self):
    steps = [pool_model.Step(span, 1, 0.004, 0.004) for span in (1, 2)]
    steps.append(pool_model.Step(3, 4, 0.008, 0.002))
    ops = {1: replay.Op("a", ("scan",)), 2: replay.Op("b", ("scan",)), 3: replay.Op("c", ("dot",))}
    result = replay.Result(0.016, 0.012, {4: steps}, ops)
    self.assertEqual(list(replay.waits(result, 4)), [" 60%  a: 8.00 ms serial"])
    self.assertAlmostEqual(result.speedup(4), 1.6)


class ProgramsTest(absltest.TestCase):
  def test_libraries_and_kernels_split_their_work_for_the_pretended_cores(self):
    def make(rng):
      return lambda x, y: (x @ x, jnp.sin(y)), (normal(rng, 512, 512), normal(rng, 1 << 19))

    result = replay.measure(Program("two", "dense", make), task_recorder.Recorder(), [16], 1, 0)
    for cores, steps in result.steps.items():
      loops = {result.ops[step.span].kind[0]: step.width for step in steps if step.width > 1}
      self.assertEqual(loops, {"dot": cores, "loop fusion": cores})

  def test_takes_a_file_of_programs_and_says_what_its_figures_are(self):
    if len(os.sched_getaffinity(0)) < 2:
      self.skipTest("measuring a fork takes two cores")
    with tempfile.TemporaryDirectory() as folder:
      path = pathlib.Path(folder, "workloads.py")
      path.write_text(_WORKLOADS)
      with contextlib.redirect_stdout(io.StringIO()) as out:
        self.assertEqual(replay.main(["--programs", str(path), "--runs", "1"]), 0)
      with contextlib.redirect_stderr(io.StringIO()) as error, self.assertRaises(SystemExit):
        replay.main(["--programs", str(path), "absent"])
    self.assertRegex(out.getvalue(), r"(?s)predictions.*memory bandwidth.*waves.*Geometric mean")
    self.assertIn("no family or program named absent", error.getvalue())


if __name__ == "__main__":
  absltest.main()
