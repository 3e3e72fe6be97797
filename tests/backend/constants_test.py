"""A large constant is stored once, and is not copied to be compiled."""

import tracemalloc
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.backends.cpu import compiler
from hlox.xla.python import xla_client


def look_up(table, *, doubled=False):
  ops, builder = xla_client.ops, xla_client.XlaBuilder("look_up")
  start, constant = (
    ops.Parameter(builder, 0, xla_client.Shape("s32[]")),
    ops.Constant(builder, table),
  )
  ops.DynamicSlice(ops.Add(constant, constant) if doubled else constant, [start], [3])
  return builder.build()


class ConstantsTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.client = xla_client.get_local_backend("cpu")

  @parameterized.parameters((1_000_000, False, 1), (60_000, True, 2))
  def test_each_is_stored_once(self, size, doubled, count):
    """The doubled table is folded, and so is a second constant."""
    table = np.arange(size, dtype=np.float32)
    stored = self.client.compile(look_up(table, doubled=doubled)).serialize()
    self.assertLess(len(stored), (count + 0.1) * table.nbytes)
    with mock.patch.object(compiler, "compile_module", side_effect=AssertionError):
      loaded = self.client.deserialize_executable(stored)
    (got,) = xla_client.execute_with_python_values(loaded, [np.int32(50_000)], self.client)
    np.testing.assert_array_equal(got, count * table[50_000:50_003])
    self.assertEqual(loaded.serialize(), stored)
    self.assertIn(f"f32[{size}]", loaded.hlo_modules()[0].to_string())

  def test_compiling_makes_one_copy_at_most(self):
    table = np.arange(4_000_000, dtype=np.float32)
    self.client.compile(look_up(table[:1000]))
    computation = look_up(table)
    tracemalloc.start()
    self.addCleanup(tracemalloc.stop)
    self.client.compile(computation)
    self.assertLess(tracemalloc.get_traced_memory()[1], 1.2 * table.nbytes)


if __name__ == "__main__":
  absltest.main()
