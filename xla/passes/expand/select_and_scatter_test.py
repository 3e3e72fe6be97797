from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.passes import testing as pass_testing
from hlox.xla.passes.expand import testing


def _check(dims, window, rng):
  """Ties and NaN test which element is chosen, and the scatter's formula in which order."""
  counts = tuple(map(checks.window_positions, dims, window))
  x = rng.choice(np.array([0, 1, 2, -np.inf, np.nan], np.float32), dims)
  source = rng.integers(1, 9, counts).astype(np.float32)
  x_shape, source_shape = (f"f32[{','.join(map(str, sizes))}]" for sizes in (dims, counts))
  text = f"""
    ge {{ a = f32[] parameter(0); b = f32[] parameter(1); r = pred[] compare(a, b), direction=GE }}
    mix {{ a = f32[] parameter(0); b = f32[] parameter(1); r = f32[] subtract(b, a) }}
    ENTRY main {{
      x = {x_shape} parameter(0); source = {source_shape} parameter(1); init = f32[] constant(100)
      r = {x_shape} select-and-scatter(x, source, init), window={syntax.WINDOW.print(window)},
        select=ge, scatter=mix
    }}"""
  return testing.check(text, [x, source])


class SelectAndScatterTest(parameterized.TestCase):
  @parameterized.parameters(range(60))
  def test_random_windows(self, seed):
    rng = np.random.default_rng(seed)
    dims = tuple(rng.integers(1, 9, rng.integers(1, 4)).tolist())
    lowest, limits = (1, 1, -1, 0), (5, 4, 4, 4)
    _check(dims, tuple(WindowDimension(*rng.integers(lowest, limits).tolist()) for _ in dims), rng)

  @parameterized.parameters(
    (WindowDimension(9, 2, 1, 10), WindowDimension(8, 1, 0, 1)),
    (WindowDimension(2, 1, 1, 0, window_dilation=3), WindowDimension(3, 2, base_dilation=2)),
  )
  def test_large_and_dilated_windows_scatter(self, *window):
    module = _check((10, 9), window, np.random.default_rng(0))
    self.assertLen(pass_testing.find(module, "scatter"), 1)

  def test_a_plain_pool_needs_no_padding_or_scatter(self):
    window = (WindowDimension(), WindowDimension(2, 2), WindowDimension(2, 2))
    module = _check((2, 4, 6), window, np.random.default_rng(0))
    self.assertNoCommonElements(
      [i.opcode for i in module.entry.instructions], ["pad", "scatter", "while"]
    )


if __name__ == "__main__":
  absltest.main()
