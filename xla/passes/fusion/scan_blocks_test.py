from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.interpreter import evaluator
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import scan_blocks


class ScanBlocksTest(parameterized.TestCase):
  @parameterized.parameters(
    (100, "99_0", [100]),
    (32768, "32767_0", [512, 64]),
    (32768, "0_32767", [512, 64]),
  )
  def test_splits_long_running_totals(self, length, padding, expected):
    module = testing.parse(
      f"x = f32[{length}] parameter(0); z = f32[] constant(0); r = f32[{length}] "
      f"reduce-window(x, z), window={{size={length} pad={padding}}}, to_apply=sum"
    )
    split = scan_blocks.split_scans(module.entry)
    scans = [ReduceWindow.of(i) for i in split.instructions if i.opcode == "reduce-window"]
    self.assertCountEqual([max(w.size for w in scan.window) for scan in scans], expected)
    # The interpreter would take quadratic time over the original.
    x = np.random.default_rng(0).integers(-4, 7, length).astype(np.float32)
    totals = np.cumsum(x) if padding.endswith("_0") else np.cumsum(x[::-1])[::-1]
    np.testing.assert_array_equal(evaluator.evaluate(split, [x]), totals)


if __name__ == "__main__":
  absltest.main()
