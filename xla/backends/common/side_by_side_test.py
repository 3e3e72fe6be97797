import os
import threading
from unittest import mock

from absl.testing import absltest

from hlox.xla.backends.common import side_by_side


def threads(count):
  return mock.patch.dict(os.environ, HLOX_THREADS=str(count))


def whose(_):
  return threading.current_thread()


class ApplyTest(absltest.TestCase):
  def test_calls_overlap_and_results_keep_their_order(self):
    barrier = threading.Barrier(3, timeout=60)

    def square(x):
      barrier.wait()
      return x * x

    with threads(3):
      self.assertEqual(side_by_side.apply(square, range(6)), [0, 1, 4, 9, 16, 25])

  def test_one_thread_is_the_callers(self):
    with threads(1), mock.patch.object(threading.Thread, "start") as start:
      self.assertEqual(side_by_side.apply(whose, range(4)), [threading.current_thread()] * 4)
    start.assert_not_called()

  def test_the_caller_does_all_if_no_thread_starts(self):
    with threads(4), mock.patch.object(threading.Thread, "start", side_effect=RuntimeError):
      self.assertEqual(side_by_side.apply(whose, range(4)), [threading.current_thread()] * 4)

  def test_an_error_reaches_the_caller_and_leaves_no_thread(self):
    before = threading.enumerate()
    with threads(4), self.assertRaises(ZeroDivisionError):
      side_by_side.apply(lambda x: 1 / x, [3, 2, 1, 0, 1, 2])
    self.assertEqual(threading.enumerate(), before)


if __name__ == "__main__":
  absltest.main()
