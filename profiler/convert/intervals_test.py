import random

from absl.testing import absltest

from hlox.profiler.convert import intervals
from hlox.profiler.convert import profile_testlib as testlib


def _line(spans):
  events = [testlib.event("e", start / 1e6, (end - start) / 1e6) for start, end in spans]
  return testlib.summarize(testlib.host(*events)).profile.planes[0].lines[0]


class IntervalsTest(absltest.TestCase):
  def test_covered_counts_each_instant_once(self):
    generator = random.Random(0)
    for _ in range(100):
      spans = [sorted(generator.choices(range(40), k=2)) for _ in range(generator.randint(1, 6))]
      instants = {instant for span in spans for instant in range(*span)}
      self.assertEqual(intervals.covered([_line(spans)] * 2), len(instants), spans)

  def test_nesting(self):
    line = _line([(0, 10), (0, 4), (1, 2), (4, 10), (10, 12), (11, 15), (13, 14)])
    parents = intervals.parents(line)
    self.assertEqual(parents.tolist(), [-1, 0, 1, 0, -1, -1, 5])  # (11, 15) only overlaps.
    self.assertEqual(intervals.self_times(line, parents).tolist(), [0, 3, 1, 6, 2, 3, 1])

  def test_self_time_is_never_negative(self):
    line = _line([(0, 10), (1, 8), (2, 9)])
    self.assertEqual(intervals.self_times(line, intervals.parents(line)).tolist(), [0, 7, 7])


if __name__ == "__main__":
  absltest.main()
