from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.backends.cpu.library import convolution
from hlox.xla.backends.cpu.library import dense_testing
from hlox.xla.backends.cpu.library import winograd
from hlox.xla.hlo import attributes
from hlox.xla.interpreter import evaluator

_USUAL = "b01f_01io->b01f"
_SAME = [attributes.WindowDimension(3, padding_low=1, padding_high=1)] * 2


def _plan(instruction, *, pays=None):
  """The plan, and whether it is Winograd's. `pays` overrules the costs."""
  weigh = winograd._pays if pays is None else lambda *_: pays
  with (
    mock.patch.object(winograd, "_pays", weigh),
    mock.patch.object(winograd, "add", wraps=winograd.add) as add,
  ):
    return convolution.plan(dense_testing.empty_plan(instruction), instruction), add.called


class WinogradTest(parameterized.TestCase):
  def _forced(self, instruction):
    plan, is_winograd = _plan(instruction, pays=True)
    self.assertTrue(is_winograd)
    return plan

  def test_random_layers_are_exact_on_small_integers(self):
    rng = np.random.default_rng(0)

    def pick(*choices):
      return choices[rng.integers(len(choices))]

    for _ in range(60):
      sizes = {"b": pick(1, 2, 3), "0": pick(1, 2, 5, 8, 19), "1": pick(1, 3, 4, 14, 23)}
      features = {"i": pick(1, 3, 16, 21, 70, 130), "o": pick(1, 5, 16, 33, 64, 70, 150)}
      window = []
      for axis in "01":
        low = pick(-1, 0, 1, 1, 2, 5)
        high = max(pick(-1, 0, 1, 1, 2, 4), 3 - sizes[axis] - low)
        window.append(attributes.WindowDimension(3, 1, low, high, reversed=pick(False, True)))
      layouts = (pick("b01f", "1b0f"), pick("01io", "01oi", "oi01", "i10o"), pick("b01f", "01bf"))
      extents = (sizes | {"f": features["i"]}, features | {"0": 3, "1": 3})
      image, kernel = (
        dense_testing.small_integers(rng, [own[label] for label in layout])
        for own, layout in zip(extents, layouts)
      )
      labels = "{}_{}->{}".format(*layouts)
      instruction = dense_testing.convolution(labels, image, kernel, window)
      expected = evaluator.evaluate_instruction(instruction, [image, kernel])
      label = f"{labels} {image.shape} {kernel.shape} {window}"
      dense_testing.check(self._forced(instruction), image, kernel, expected, label)

  @parameterized.parameters(((2, 15, 14, 40), 70), ((1, 12, 12, 256), 130), ((1, 12, 13, 1024), 16))
  def test_rounds_nearly_as_well_as_the_direct_sum_and_alike_on_any_threads(self, dims, outputs):
    rng = np.random.default_rng(1)
    image = np.maximum(rng.standard_normal(dims, np.float32), 0)
    kernel = rng.standard_normal((3, 3, dims[-1], outputs), np.float32)
    wide = [image.astype(np.float64), kernel.astype(np.float64)]
    exact = evaluator.evaluate_instruction(dense_testing.convolution(_USUAL, *wide, _SAME), wide)
    instruction, like = dense_testing.convolution(_USUAL, image, kernel, _SAME), np.float32(exact)
    plans = self._forced(instruction), _plan(instruction, pays=False)[0]
    dense_testing.check_threads_agree(plans[0], image, kernel, like)
    for instruction_set in dense_testing.INSTRUCTION_SETS:
      own, direct = (
        np.linalg.norm(dense_testing.run(plan, image, kernel, like, instruction_set) - exact)
        for plan in plans
      )
      self.assertLess(own, 2 * direct)

  @parameterized.product(place=(0, 1), value=(np.nan, np.inf, -np.inf, 2.0**127))
  def test_what_is_not_finite_is_as_in_the_direct_sum(self, place, value):
    rng = np.random.default_rng(2)
    operands = [dense_testing.small_integers(rng, d) for d in ((2, 9, 8, 20), (3, 3, 20, 70))]
    if np.isfinite(value):  # Sums of these overflow, but no sum of products does.
      operands[place] = np.sign(operands[place]) * np.float32(value)
      operands[1 - place] *= np.float32(2.0**-100)
    else:
      operands[place].flat[rng.choice(operands[place].size, 4)] = value
    instruction = dense_testing.convolution(_USUAL, *operands, _SAME)
    like = np.empty(instruction.shape.dims, np.float32)
    direct = dense_testing.run(_plan(instruction, pays=False)[0], *operands, like, "x86-64")
    self.assertEqual(np.isfinite(direct).all(), np.isfinite(value))
    self.assertTrue(np.isfinite(direct).any())
    dense_testing.check(self._forced(instruction), *operands, direct)

  def test_an_output_depends_on_its_own_window_alone(self):
    rng = np.random.default_rng(3)
    image, kernel = (rng.standard_normal(d, np.float32) for d in ((1, 8, 8, 16), (3, 3, 16, 16)))
    plan = self._forced(dense_testing.convolution(_USUAL, image, kernel, _SAME))
    before = dense_testing.run(plan, image, kernel, image, "avx512")
    image[0, 3, 4] = 1e30
    after = dense_testing.run(plan, image, kernel, image, "avx512")
    is_near = np.zeros((8, 8), bool)
    is_near[2:5, 3:6] = True
    np.testing.assert_array_equal((after != before).any((0, 3)), is_near)

  @parameterized.parameters(
    ((1, 56, 56, 64), 64, {}, True),
    ((16, 7, 7, 512), 512, {}, True),
    ((1, 7, 7, 512), 512, {}, False),
    ((8, 32, 32, 3), 64, {}, False),
    ((1, 56, 56, 64), 64, {"operand_precision": ("highest", "highest")}, False),
  )
  def test_is_chosen_where_it_pays_and_is_allowed(self, dims, outputs, attrs, expected):
    image, kernel = np.empty(dims, np.float32), np.empty((3, 3, dims[-1], outputs), np.float32)
    instruction = dense_testing.convolution(_USUAL, image, kernel, _SAME, **attrs)
    self.assertEqual(_plan(instruction)[1], expected)


if __name__ == "__main__":
  absltest.main()
