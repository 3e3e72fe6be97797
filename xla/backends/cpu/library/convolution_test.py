from absl.testing import absltest
from absl.testing import parameterized
import ml_dtypes
import numpy as np

from hlox.xla.backends.cpu.library import convolution
from hlox.xla.backends.cpu.library import dense_testing
from hlox.xla.hlo import attributes
from hlox.xla.interpreter import evaluator

Window = attributes.WindowDimension


def _same(size, **others):
  return Window(size, padding_low=size // 2, padding_high=size // 2, **others)


def _plan_and_expected(labels, image, kernel, window, feature_groups=1, batch_groups=1):
  groups = {"feature_group_count": feature_groups, "batch_group_count": batch_groups}
  instruction = dense_testing.convolution(labels, image, kernel, window, **groups)
  plan = convolution.plan(dense_testing.empty_plan(instruction), instruction)
  return plan, evaluator.evaluate_instruction(instruction, [image, kernel])


def _check(rng, labels, image_dims, kernel_dims, window, dtype=np.float32, **groups):
  image = dense_testing.small_integers(rng, image_dims, dtype)
  kernel = dense_testing.small_integers(rng, kernel_dims, dtype)
  plan, expected = _plan_and_expected(labels, image, kernel, window, **groups)
  label = f"{labels} {image_dims} {kernel_dims} {window} {dtype} {groups}"
  dense_testing.check(plan, image, kernel, expected, label)


_LAYERS = {
  "same": ("b01f_01io->b01f", (3, 14, 13, 40), (3, 3, 40, 70), [_same(3)] * 2),
  "first_layer": ("b01f_01io->b01f", (2, 45, 45, 3), (7, 7, 3, 32), [_same(7, stride=2)] * 2),
  "last_layer": ("b01f_01io->b01f", (2, 30, 30, 24), (3, 3, 24, 3), [_same(3)] * 2),
  "pointwise": ("b01f_01io->b01f", (2, 20, 20, 96), (1, 1, 96, 64), [Window(1)] * 2),
  "wide": ("b01f_01io->b01f", (1, 4, 4, 300), (3, 3, 300, 270), [_same(3)] * 2),
  "planar": ("bf01_oi01->bf01", (3, 24, 31, 29), (40, 24, 3, 3), [_same(3)] * 2),
  "planar_strided": ("bf01_oi01->bf01", (9, 24, 31, 29), (40, 24, 3, 3), [_same(3, stride=2)] * 2),
  "planar_valid": ("bf01_oi01->bf01", (3, 9, 20, 37), (11, 9, 5, 5), [Window(5)] * 2),
  "image_filter": ("bf01_oi01->bf01", (1, 1, 90, 150), (1, 1, 9, 9), [_same(9)] * 2),
  "signal": ("bf0_oi0->bf0", (1, 1, 5000), (1, 1, 301), [Window(301, 1, 300, 300, reversed=True)]),
  "volume": ("b012f_012io->b012f", (2, 7, 8, 9, 10), (3, 3, 3, 10, 20), [_same(3)] * 3),
  "input_gradient": (
    "b01f_01oi->b01f",
    (3, 9, 9, 48),
    (3, 3, 33, 48),
    [Window(3, 1, 2, 1, base_dilation=2, reversed=True)] * 2,
  ),
  "weight_gradient": (
    "f01b_i01o->01bf",
    (20, 16, 16, 40),
    (20, 16, 16, 70),
    [Window(16, 1, 1, 1)] * 2,
  ),
  "first_weight_gradient": (
    "f01b_i01o->01bf",
    (12, 32, 32, 3),
    (12, 16, 16, 32),
    [Window(16, 1, 1, 1, window_dilation=2)] * 2,
  ),
  "planar_weight_gradient": (
    "fb01_io01->fb01",
    (8, 40, 16, 16),
    (8, 24, 16, 16),
    [Window(16, 1, 1, 1)] * 2,
  ),
}


class ConvolutionTest(parameterized.TestCase):
  @parameterized.product(
    layer=list(_LAYERS), dtype=(np.float32, np.float64, ml_dtypes.bfloat16, np.int8)
  )
  def test_layer(self, layer, dtype):
    _check(np.random.default_rng(0), *_LAYERS[layer], dtype)

  @parameterized.parameters(range(4))
  def test_random_attributes(self, seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
      return choices[rng.integers(len(choices))]

    for _ in range(150):
      rank = pick(0, 1, 1, 2, 2, 2, 3)
      sizes = [int(rng.integers(1, (60, 20, 8)[rank - 1])) for _ in range(rank)]
      window = []
      for size in sizes:
        taps, dilation, holes = pick(1, 2, 3, 3, 5), pick(1, 1, 1, 2, 3), pick(1, 1, 1, 2, 3, 4)
        low, high = pick(-2, 0, 0, 1, 1, 2, 7), pick(-1, 0, 0, 1, 1, 2, 6)
        high = max(high, (taps - 1) * dilation - (size - 1) * holes - low)
        window.append(Window(taps, pick(1, 1, 2, 3), low, high, dilation, holes, pick(False, True)))
      feature_groups, batch_groups = pick((1, 1), (1, 1), (1, 1), (2, 1), (3, 1), (1, 2))
      inputs, outputs = pick(1, 2, 3, 8, 17), pick(1, 2, 3, 8, 17, 33)
      spatial = "012"[:rank]
      layouts = [f"b{spatial}f", f"{spatial}io", f"b{spatial}f"]
      if rng.random() < 0.6:
        layouts = ["".join(rng.permutation(list(layout))) for layout in layouts]
      image = dict(zip(spatial, sizes, strict=True))
      image |= {"b": pick(1, 2, 5) * batch_groups, "f": inputs * feature_groups}
      kernel = {label: w.size for label, w in zip(spatial, window, strict=True)}
      kernel |= {"i": inputs, "o": outputs * feature_groups * batch_groups}
      _check(
        rng,
        "{}_{}->{}".format(*layouts),
        [image[label] for label in layouts[0]],
        [kernel[label] for label in layouts[1]],
        window,
        pick(np.float32, np.float32, np.float64, np.float16),
        feature_groups=feature_groups,
        batch_groups=batch_groups,
      )

  @parameterized.parameters(
    ((0, 5, 2), (3, 2, 4), _same(3)),
    ((2, 0, 2), (1, 2, 4), Window(1, 1, 1, 1)),
    ((2, 5, 0), (3, 0, 4), _same(3)),
    ((2, 5, 2), (3, 2, 4), Window(3, 1, 9, -9)),
  )
  def test_nothing_to_sum(self, image_dims, kernel_dims, window):
    _check(np.random.default_rng(0), "b0f_0io->b0f", image_dims, kernel_dims, [window])

  def test_padding_and_holes_are_not_multiplied(self):
    image, kernel = np.ones((1, 3, 8), np.float32), np.ones((3, 8, 16), np.float32)
    kernel[0] = np.inf
    with np.errstate(invalid="ignore"):
      plan, like = _plan_and_expected("b0f_0io->b0f", image, kernel, [_same(3, base_dilation=2)])
    like[0] = np.array([8, np.inf, 8, np.inf, 8])[:, None]
    dense_testing.check(plan, image, kernel, like)

  @parameterized.parameters(
    "same", "last_layer", "input_gradient", "weight_gradient", "first_weight_gradient"
  )
  def test_result_does_not_depend_on_threads(self, layer):
    labels, image_dims, kernel_dims, window = _LAYERS[layer]
    rng = np.random.default_rng(1)
    image, kernel = (rng.standard_normal(dims, np.float32) for dims in (image_dims, kernel_dims))
    plan, expected = _plan_and_expected(labels, image, kernel, window)
    dense_testing.check_threads_agree(plan, image, kernel, expected)

  @parameterized.parameters("wide", "first_layer", "pointwise", "input_gradient")
  def test_usual_layers_need_no_scratch(self, layer):
    labels, image_dims, kernel_dims, window = _LAYERS[layer]
    image, kernel = np.zeros(image_dims, np.float32), np.zeros(kernel_dims, np.float32)
    self.assertEqual(_plan_and_expected(labels, image, kernel, window)[0].scratch_bytes, 0)


if __name__ == "__main__":
  absltest.main()
