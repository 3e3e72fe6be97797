from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import testing
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.expand import flatten


def _loop(start, step, test):
  text = testing.loop_text(
    "m: s32[]",
    f"step = s32[] constant({step}); i2 = s32[] add(i, step)",
    f"i = s32[] constant({start}); m = s32[] parameter(0)",
    "i",
    test,
  )
  return testing.find(flatten.flatten(testing.parse(text)), "while")[0]


def _against(limit, direction, operands="i, n"):
  return f"n = s32[] constant({limit}); go = pred[] compare({operands}), direction={direction}"


class LoopsTest(parameterized.TestCase):
  @parameterized.parameters(
    (0, 1, _against(5, "LT"), 5),
    (0, 1, _against(5, "LE"), 6),
    (0, 1, _against(5, "GT", "n, i"), 5),
    (1, 3, _against(8, "LT"), 3),
    (9, -2, _against(0, "GE"), 5),
    (0, 2, _against(6, "NE"), 3),
    (4, 1, _against(4, "EQ"), 1),
    (7, 1, _against(5, "LT"), 0),
    (0, 1, "go = pred[] constant(false)", 0),
    (0, 2, _against(7, "NE"), None),
    (0, 0, _against(5, "LT"), None),
    (0, -1, _against(5, "LT"), None),
    (0, 1, _against(2**31 - 1, "LE"), None),
    (0, 2, _against(2**31 - 1, "LT"), None),
    (0, 1, "go = pred[] compare(i, m), direction=LT", None),
  )
  def test_trip_count(self, start, step, test, expected):
    self.assertEqual(loops.trip_count(_loop(start, step, test)), expected)

  @parameterized.parameters(
    (9, -2, _against(0, "GE"), {0: (1, 9)}),
    (3, 1, "go = pred[] compare(i, m), direction=LT", {0: (3, 2**31 - 2)}),
    (3, 1, "go = pred[] compare(i, m), direction=LE", {}),
    (3, 2, "go = pred[] compare(i, m), direction=LT", {}),
  )
  def test_counter_ranges_never_span_a_wrap(self, start, step, test, expected):
    self.assertEqual(loops.Loop(_loop(start, step, test)).counter_ranges(), expected)


if __name__ == "__main__":
  absltest.main()
