"""Where each kind of finding begins, on profiles that are written by hand."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert.profile_testlib import event
from hlox.profiler.convert.profile_testlib import op
from hlox.profiler.findings import kernels
from hlox.profiler.findings import ranking

_MS = 1000
_PEAKS = {"peak_teraflops_per_second": 0.1, "peak_hbm_bw_gigabytes_per_second": 10.0}


def _found(plane):
  findings = ranking.findings(testlib.summarize(plane))
  return [(finding.kind, round(finding.saving / 1e9), finding.source) for finding in findings]


def _compile(start, **stats):
  names = {"hlo_compile": 1, "hlo_module": "m", "identity": "m f", "source": "a.py:1"}
  return event("compile", start, 50 * _MS, **names, **stats)


def _compiles(count, **stats):
  repeats = [_compile(n * 50 * _MS, reason="x changed", **stats) for n in range(1, count)]
  return [_compile(0, **stats), *repeats]


def _run(start, duration, **stats):
  run = event("m", start, duration, hlo_module="m", program_id=1)
  return [run, op("kernel", start, duration, source="a.py:2", **stats)]


def _loop(count, duration, pause, start=0, **stats):
  return [e for n in range(count) for e in _run(start + n * (duration + pause), duration, **stats)]


class RankingTest(parameterized.TestCase):
  @parameterized.parameters((2, 0, 0), (3, 0, 100), (12, 1, 0), (13, 1, 600))
  def test_recompiles(self, count, eager, saving):
    found = _found(testlib.host(*_compiles(count, eager=eager)))
    self.assertEqual(found, [("recompiles", saving, "a.py:1")] if saving else [])

  def test_recompiles_that_a_long_run_dwarfs(self):
    self.assertEmpty(_found(testlib.host(*_compiles(3), *_run(150 * _MS, 9000 * _MS))))

  @parameterized.parameters((2001, 5, 20, 40), (999, 5, 50, 0), (3000, 90, 10, 0))
  def test_tiny_ops(self, count, duration, pause, saving):
    found = _found(testlib.host(*_loop(count, duration, pause)))
    self.assertEqual(found, [("tiny ops", saving, "a.py:2")] if saving else [])

  @parameterized.parameters((11, 5, 50), (11, 3, 0), (7, 50, 0))
  def test_waiting(self, count, pause, saving):
    found = _found(testlib.host(*_loop(count, 10 * _MS, pause * _MS)))
    self.assertEqual(found, [("waiting for the host", saving, "a.py:2")] if saving else [])

  def test_a_few_long_pauses_are_not_waiting(self):
    epochs = [e for n in range(4) for e in _loop(10, _MS, 10, start=n * 500 * _MS)]
    self.assertEmpty(_found(testlib.host(*epochs)))

  def test_tracing_before_a_compilation_is_not_waiting(self):
    compiles = [event("c", (n * 100 + 90) * _MS, _MS, hlo_compile=1) for n in range(10)]
    self.assertEmpty(_found(testlib.host(*_loop(11, 10 * _MS, 90 * _MS), *compiles)))

  def test_waiting_is_blamed_on_the_line_that_was_sampled_in_the_pauses(self):
    places = {1: "a.py:8", 3: "a.py:8", 12: "a.py:9"}
    samples = [
      event("line", (n * 15 + offset) * _MS, 1, python_line=line)
      for n in range(10)
      for offset, line in places.items()
    ]
    plane = testlib.plane("/host:CPU", {"a": _loop(11, 10 * _MS, 5 * _MS), "b": samples})
    self.assertEqual(_found(plane), [("waiting for the host", 50, "a.py:9")])

  @parameterized.parameters(
    (4, 10 * _MS, 1, 75), (1, 10 * _MS, 1, 0), (4, 10 * _MS, 0, 0), (4, 500, 1, 0)
  )
  def test_one_thread(self, threads, duration, alone, saving):
    loop = _loop(100 * _MS // duration, duration, 0, one_thread=alone)
    found = _found(testlib.host(*loop, threads=threads))
    self.assertEqual(found, [("one thread", saving, "a.py:2")] if saving else [])

  def test_devices_side_by_side_may_have_a_thread_each(self):
    lines = dict.fromkeys("ab", _loop(10, 10 * _MS, 0, one_thread=1))
    self.assertEmpty(_found(testlib.plane("/host:CPU", lines, threads=2)))

  @parameterized.parameters((2e7, 1e5, 98), (6e7, 1e5, 0), (2e7, 6e6, 0))
  def test_under_the_roofline(self, flops, traffic, saving):
    loop = _loop(10, 10 * _MS, 0, flops=flops, bytes_accessed=traffic)
    found = _found(testlib.host(*loop, **_PEAKS))
    self.assertEqual(found, [("under the roofline", saving, "a.py:2")] if saving else [])
    self.assertEmpty(_found(testlib.host(*loop)))
    self.assertTrue(kernels.needs_peaks(testlib.summarize(testlib.host(*loop))))

  def test_one_slow_call_is_not_a_slow_kernel(self):
    work = {"flops": 1e8, "bytes_accessed": 1e5}
    runs = [*_run(0, 900 * _MS, **work), *_loop(3, 2 * _MS, 0, start=900 * _MS, **work)]
    self.assertEmpty(_found(testlib.host(*runs, **_PEAKS)))

  def test_the_largest_saving_comes_first_and_an_op_is_blamed_once(self):
    loop = _loop(40, 10 * _MS, 0, start=150 * _MS, one_thread=1, flops=1, bytes_accessed=1)
    found = _found(testlib.host(*_compiles(3), *loop, threads=2, **_PEAKS))
    self.assertEqual(found, [("one thread", 200, "a.py:2"), ("recompiles", 100, "a.py:1")])


if __name__ == "__main__":
  absltest.main()
