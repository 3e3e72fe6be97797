import itertools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.interpreter import evaluator
from hlox.xla.passes import testing
from hlox.xla.passes.analysis import strides

_SOURCE = "x = s32[4,6,5] parameter(0); "


def positions(offset, found):
  """Where each element is, in row-major order."""
  steps = [[i * stride for i in range(size)] for pieces in found for size, stride in pieces]
  return [offset + sum(each) for each in itertools.product(*steps)]


class StridesTest(parameterized.TestCase):
  @parameterized.parameters(
    "y = s32[2,60] reshape(x)",
    "y = s32[5,4,6] transpose(x), dimensions={2,0,1}; z = s32[10,1,12] reshape(y)",
    "y = s32[4,3,6,5] broadcast(x), dimensions={0,2,3}; z = s32[12,30] reshape(y)",
    "y = s32[1,2,5] slice(x), slice={[3:4], [1:6:3], [0:5]}; z = s32[10] reshape(y)",
  )
  def test_reading(self, views):
    entry = testing.parse(_SOURCE + views).entry
    want = evaluator.evaluate(entry, [np.arange(120, dtype=np.int32).reshape(4, 6, 5)])
    found = strides.when_read(strides.chain(entry.root))
    self.assertEqual(positions(*found), want.ravel().tolist())

  def test_writing(self):
    views = "y = s32[8,15] reshape(x); z = s32[15,8] transpose(y), dimensions={1,0}"
    entry = testing.parse(_SOURCE + views).entry
    result = evaluator.evaluate(entry, [np.arange(120, dtype=np.int32).reshape(4, 6, 5)])
    found = strides.when_written(strides.chain(entry.root))
    self.assertEqual(result.ravel()[positions(0, found)].tolist(), list(range(120)))

  @parameterized.parameters(
    "z = s32[6,20] reshape(y)",
    "z = s32[20,6] reshape(y); w = s32[7,6] slice(z), slice={[0:7], [0:6]}",
  )
  def test_views_that_no_strides_describe(self, views):
    text = f"{_SOURCE} y = s32[5,4,6] transpose(x), dimensions={{2,0,1}}; {views}"
    self.assertIsNone(strides.when_read(strides.chain(testing.parse(text).entry.root)))


if __name__ == "__main__":
  absltest.main()
