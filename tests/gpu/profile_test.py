"""Timing the GPU: its steps in a profile, and the benchmark of its bandwidth."""

import contextlib
import io
import json
import pathlib

from absl.testing import absltest
import numpy as np
from xprof.convert import raw_to_tool_data

from hlox import profiler
from hlox.benchmarks import gpu_bandwidth
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.tests.gpu import support
from hlox.tests.profiler import support as profiles

LAYER = profiles.LAYER.replace("128", "48").replace("256", "40").replace("512", "64")


class ProfileTest(support.GpuTest):
  def record(self, runs, **options):
    with support.environment(HLOX_GPU_LIBRARIES="cublas"):
      executable = self.client.compile(support.parse(LAYER))
    shapes = ((48, 40), (40, 64))
    arguments = [self.client.buffer_from_pyval(np.ones(shape, "f4")) for shape in shapes]
    settings = profiler.ProfilerOptions(**options)
    with profiler.Profile(self.create_tempdir().full_path, settings) as profile:
      for _ in range(runs):
        executable.execute(arguments)  # The profile waits for them.
    return profile.path, Summary(xplane_reader.read(pathlib.Path(profile.path).read_bytes()))

  def test_kernels_and_library_calls_have_times_costs_and_sources(self):
    path, summary = self.record(runs=5)
    self.assertEqual({op.device for op in summary.ops}, {"/device:GPU:0"})
    by_source = {op.source: op.totals for op in summary.ops}
    self.assertContainsSubset(["net.py:7", "net.py:8", "net.py:9"], by_source)
    product = by_source["net.py:7"]
    self.assertEqual((product.calls, product.flops), (5, 5 * 2 * 48 * 40 * 64))
    self.assertGreater(product.gigaflops_per_second, 0)
    table = raw_to_tool_data.xspace_to_tool_data([path], "hlo_stats", {"use_saved_result": False})
    self.assertIn("dense/MatMul", json.dumps(json.loads(table[0])["rows"]))

  def test_the_device_tracer_can_be_turned_off(self):
    self.assertEmpty(self.record(runs=1, device_tracer_level=0)[1].ops)

  @support.only_simulated
  def test_the_benchmark_runs_and_its_yardstick_is_the_driver_s_copy(self):
    copies = support.count("cuMemcpyDtoDAsync_v2")
    with contextlib.redirect_stdout(io.StringIO()) as output:
      self.assertEqual(gpu_bandwidth.main(["--rows=2", "--runs=1", "--least=0"]), 0)
    self.assertRegex(output.getvalue(), r"(?s)copy .* 100%.*softmax")
    self.assertEqual(support.count("cuMemcpyDtoDAsync_v2"), copies + 4)


if __name__ == "__main__":
  absltest.main()
