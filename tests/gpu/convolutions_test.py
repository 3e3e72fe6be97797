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

  def test_random_windows(self):
    """Also where the library takes only even padding."""
    rng = np.random.default_rng(0)
    for number in range(12):
      size, stride, dilation, gaps = rng.integers(1, [5, 4, 3, 3])
      padding = [tuple(ends) for ends in rng.integers(-1, 5, (2, 2)).tolist()]
      options = {"rhs_dilation": (dilation,) * 2, "lhs_dilation": (gaps,) * 2, "padding": padding}
      function = cases.with_gradient(functools.partial(cases.convolve, stride=stride, **options), 2)
      ways = convolution_forms.paddings
      chosen = (lambda *sizes, ways=ways: list(ways(*sizes))[-1:]) if number % 2 else ways
      with (
        self.subTest(size=size, stride=stride, **options),
        mock.patch.object(convolution_forms, "paddings", chosen),
      ):
        self.assert_near(function, [normal(3, 11, 12, 24), normal(size, size + 1, 24, 20)], 1e-5)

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
