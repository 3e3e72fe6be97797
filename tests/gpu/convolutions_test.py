"""Convolutions through cuDNN: their gradients, precision and epilogues."""

import functools
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import numpy as np

from hlox.tests.gpu import compiled
from hlox.tests.gpu import network_cases as cases
from hlox.tests.gpu import support
from hlox.tests.gpu.compiled import normal
from hlox.xla.backends.gpu.library import convolution_forms

CALL = ["cudnn_convolution"]


def _random_window(rng, *, is_transposed):
  """Its fields, and the sizes of the input, the kernel and the result along it."""
  while True:
    length, size, stride, low, high, gaps, dilation = rng.integers(
      [1, 1, 1, -2, -2, 1, 1], [9, 7, 4, 6, 6, 4, 4]
    )
    stride, gaps = (1, gaps) if is_transposed else (stride, 1)
    reach = (length - 1) * gaps + 1
    places = (reach + low + high - (size - 1) * dilation - 1) // stride + 1
    if places > 0 and reach + min(low, 0) + min(high, 0) > 0:
      fields = (size, stride, f"{low}_{high}", gaps, dilation, rng.integers(2))
      return fields, (length, size, places)


def _random_convolution(rng):
  """On small whole numbers, so that it is exact."""
  is_transposed = rng.random() < 0.35
  windows = [_random_window(rng, is_transposed=is_transposed) for _ in range(rng.integers(1, 4))]
  groups, batch_groups = rng.choice([(1, 1), (1, 1), (2, 1), (1, 2)])
  inputs, outputs = rng.choice([2, 3, 8]), rng.choice([1, 3, 8]) * groups * batch_groups
  named = [
    {"b": 2 * batch_groups, "f": inputs * groups},
    {"i": inputs, "o": outputs},
    {"b": 2, "f": outputs},
  ]
  labels, dims = [], []
  for number, sizes in enumerate(named):
    sizes |= {str(axis): lengths[number] for axis, (_, lengths) in enumerate(windows)}
    labels.append("".join(rng.permutation(list(sizes))))
    dims.append([int(sizes[label]) for label in labels[-1]])
  name, dtype = [("f32", np.float32), ("bf16", cases.BF16), ("f64", np.float64)][rng.integers(3)]
  names = ("size", "stride", "pad", "lhs_dilate", "rhs_dilate", "rhs_reversal")
  window = " ".join(
    f"{key}={'x'.join(str(w[n]) for w, _ in windows)}" for n, key in enumerate(names)
  )
  text = f"""HloModule m
    ENTRY e {{
      x = {name}{dims[0]} parameter(0)
      y = {name}{dims[1]} parameter(1)
      z = {name}{dims[2]} convolution(x, y), window={{{window}}},
        dim_labels={labels[0]}_{labels[1]}->{labels[2]},
        feature_group_count={groups}, batch_group_count={batch_groups}
    }}"""
  return text, [rng.integers(-1, 2, each).astype(dtype) for each in dims[:2]]


class ConvolutionsTest(compiled.KernelTest):
  @parameterized.named_parameters((name, *case) for name, case in cases.CONVOLUTIONS.items())
  def test_with_both_gradients(self, function, arguments):
    self.assertEqual(compiled.library_calls(function, *arguments)[0], CALL * 3)
    self.assert_near(function, arguments, 1e-5 if arguments[0].dtype == np.float32 else 2**-7)

  def test_gradients_take_the_librarys_own_forms(self):
    function, arguments = cases.CONVOLUTIONS["f16_with_uneven_padding"]
    with mock.patch.object(convolution_forms, "Form", wraps=convolution_forms.Form) as form:
      compiled.library_calls(function, *arguments)
    self.assertCountEqual([call.args[1] for call in form.call_args_list], convolution_forms.Role)

  @parameterized.parameters(False, True)
  def test_random_windows_and_layouts(self, only_even_padding):
    ways, rng, taken = convolution_forms.paddings, np.random.default_rng(int(only_even_padding)), 0
    allowed = (lambda *sizes: [*ways(*sizes)][-1:]) if only_even_padding else ways
    self.enter_context(mock.patch.object(convolution_forms, "paddings", allowed))
    self.enter_context(compiled.tuned(small_product=0))
    self.enter_context(support.environment(HLOX_GPU_LIBRARIES="cudnn"))
    for _ in range(20):
      before = support.count("cudnnBackendExecute")
      self.assert_agrees(*_random_convolution(rng))
      taken += support.count("cudnnBackendExecute") > before
    if support.SIMULATED:
      self.assertGreater(taken, 15)

  @parameterized.named_parameters(cases.UNITS.items())
  def test_an_epilogue_leaves_only_the_weights_to_turn(self, function):
    self.assertEqual(compiled.library_calls(function, *cases.UNIT_ARGUMENTS), (CALL, 1))
    self.assert_near(function, cases.UNIT_ARGUMENTS, 2**-7)

  def test_an_epilogue_that_the_library_refuses_is_generated(self):
    arguments = [normal(4, 9, 9, 16), normal(3, 3, 16, 7), *[normal(7)] * 2, normal(4, 9, 9, 7)]
    self.assert_near(cases.UNITS["batch_norm"], arguments, 1e-5)

  def test_features_move_last_once_for_several_layers(self):
    def network(x, w, b):
      for _ in range(3):
        x = jax.nn.relu(lax.conv(x, w, (1, 1), "SAME") + b[:, None, None])
      return x

    arguments = [normal(4, 16, 9, 9), normal(16, 16, 3, 3), normal(16)]
    calls, kernels = compiled.library_calls(network, *arguments)
    self.assertEqual(calls, CALL * 3)
    self.assertLessEqual(kernels, 3)
    self.assert_near(network, arguments, 1e-5)

  @support.only_simulated
  def test_only_default_precision_takes_tf32(self):
    arguments = [normal(2, 16, 16, 64), normal(3, 3, 64, 64)]
    (rounded,) = compiled.run(cases.convolve, *arguments)
    want = cases.convolve(*arguments)
    self.assertBetween(np.abs(rounded - want).max() / np.abs(want).max(), 1e-5, 2e-3)
    self.assert_near(functools.partial(cases.convolve, precision="highest"), arguments, 2e-6)


if __name__ == "__main__":
  absltest.main()
