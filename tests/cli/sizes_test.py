"""`hlox` on programs with symbolic sizes, and on the files of `jax.export`.

layer.jax_export is `serialize()` of the dense layer, exported for x of shape "batch, 8".
static.jax_export is that of `lambda x, unused: x + 1`, for an f32[2] and an s32[3].
Both were written by jax 0.10.2, since a jaxlib can't read what a much later one writes.
"""

import pathlib

from absl.testing import absltest
import numpy as np

from hlox.tests.cli import case

_HERE = pathlib.Path(__file__).parent
_SHIFTED = """HloModule shifted, symbols={1<=n<=100}
ENTRY main {
  x = f32[n] parameter(0)
  y = f32[n + 1] parameter(1)
  tail = f32[n - 2] slice(y), slice={[3:n + 1]}
}"""


class SizesTest(case.CommandTest):
  def setUp(self):
    super().setUp()
    self.write("shifted.hlo", _SHIFTED)
    for name in ("layer", "static"):
      self.write(name, (_HERE / f"{name}.jax_export").read_bytes())

  def test_an_export_takes_its_sizes_from_the_inputs(self):
    self.assertIn("sizes: batch = 4", self.assert_computes_the_layer("layer --check"))
    self.succeed("compile layer --output layer.hlox")
    self.assert_computes_the_layer("layer.hlox")
    self.assertIn("f32[33,16]", self.succeed("run layer.hlox --size batch=33"))
    self.assertIn("dot", self.succeed("profile layer --size batch=3 --repeat 2"))

  def test_a_static_export_takes_the_arguments_that_it_ignores(self):
    np.savez("two.npz", np.float32([1, 2]), np.int32([0, 0, 0]))
    self.succeed("run static --inputs two.npz --output y.npz")
    np.testing.assert_equal(case.load("y.npz"), [[2, 3]])

  def test_a_damaged_export(self):
    self.write("cut", pathlib.Path("layer").read_bytes()[:-300])
    self.assert_refused("run cut", "^cut: .*truncated or damaged")

  def test_an_export_of_a_later_jax(self):
    data = pathlib.Path("layer").read_bytes()
    self.write("later", data.replace(b"_v1.15.0", b"_v9.15.0").replace(b"add_v1", b"add_v9"))
    self.assert_refused("run later", "^later: .*version 9.15.0, .*upgrade JAX")

  def test_random_inputs_have_a_default_size(self):
    self.assertRegex(self.succeed("run shifted.hlo --check"), r"(?s)f32\[6\].*sizes: n = 8")

  def test_sizes_that_do_not_fit(self):
    np.savez("odd.npz", x=np.ones(4, np.float32), y=np.ones(4, np.float32))
    self.assert_refused("run shifted.hlo --inputs odd.npz", r"f32\[n \+ 1\], here f32\[5\], but")
    self.assert_refused("run shifted.hlo --size n=1", "needs n >= 2, but n = 1; choose others")
    self.assert_refused("run shifted.hlo --size n=101", "n must be from 1 to 100")
    self.assert_refused("run shifted.hlo --size m=2", "no symbolic size m, only n")
    self.assert_refused("run layer --size batch=2 --inputs x.npz", "--size is for random inputs")


if __name__ == "__main__":
  absltest.main()
