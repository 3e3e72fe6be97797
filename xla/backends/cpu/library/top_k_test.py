"""Top-k against the start of NumPy's stable sort."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.backends.cpu.library import sort_testing
from hlox.xla.backends.cpu.library import top_k
from hlox.xla.backends.cpu.library.sort_testing import random_values
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape


class TopKTest(parameterized.TestCase):
  def check(self, x, k):
    operand = op_table.make("parameter", (), shape.array(et.BY_DTYPE[x.dtype], x.shape), number=0)
    keys = sort_testing.total_order(x)
    for largest in (True, False):
      instruction = op_table.make("topk", [operand], k=k, largest=largest)
      order = np.argsort(~keys if largest else keys, axis=-1, kind="stable")[..., :k]
      expected = [np.take_along_axis(x, order, -1), order.astype(np.int32)]
      for results in sort_testing.runs(top_k.plan(instruction), instruction, [x]):
        sort_testing.assert_same_bits(results, expected)

  @parameterized.parameters(t for t in et.ARRAY_TYPES if not t.is_complex)
  def test_each_type(self, element_type):
    self.check(random_values(element_type, (3, 5003)), 7)
    self.check(random_values(element_type, (2, 4000), distinct=500), 50)
    self.check(random_values(element_type, (2, 60, 19)), 4)

  @parameterized.product(element_type=(et.F32, et.S64), k=(0, 1, 16, 300, 2000, 20_000, 100_003))
  def test_any_k_of_a_long_row(self, element_type, k):
    self.check(random_values(element_type, (100_003,), distinct=40_000), k)

  @parameterized.parameters(et.U16, et.F32, et.U64)
  def test_short_rows_and_extreme_ranks(self, element_type):
    for length in (127, 128, 129, 191, 192, 300):
      x = random_values(element_type, (5, length))
      x[0].view("u1")[:], x[1].view("u1")[:] = 0, 255
      self.check(x, 16)

  def test_many_rows(self):
    self.check(random_values(et.F32, (130, 1000)), 5)
    self.check(random_values(et.F64, (130, 400), distinct=9), 150)
    self.check(random_values(et.F32, (0, 8)), 2)

  def test_rows_that_keep_improving(self):
    ramp = np.arange(6000, dtype=np.float32)
    self.check(np.stack([ramp, -ramp, ramp // 100, ramp * 0]), 20)


if __name__ == "__main__":
  absltest.main()
