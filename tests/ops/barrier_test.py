"""Nothing fuses across an opt-barrier, and it costs no copy."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests import engines
from hlox.tests.ops import structure_cases
from hlox.xla.python import xla_client

_X = "f32[512,300]"


def _compile(*lines):
  text = "\n".join(["ENTRY main {", f"x = {_X} parameter(0)", *lines, "}"])
  client = xla_client.get_local_backend("cpu")
  return client.compile(xla_client.XlaComputation.from_hlo_text(text))


def _text(executable):
  return executable.hlo_modules()[0].to_string()


class BarrierTest(parameterized.TestCase):
  def test_the_cases_would_show_a_fused_multiply_add(self):
    for case in structure_cases.barriers():
      (got,) = engines.run("interpreter", case.text, case.inputs)
      x, _ = case.inputs
      self.assertFalse(got.any())
      self.assertTrue((x.astype(np.longdouble) ** 2 != x * x).all())

  def test_a_cheap_value_is_stored_and_not_computed_again(self):
    text = _text(
      _compile(
        f"a = {_X} negate(x)",
        f"b = {_X} opt-barrier(a)",
        f"c = {_X} sine(b)",
        "d = f32[300,512] transpose(b), dimensions={1,0}",
        f"t = ({_X}, f32[300,512]) tuple(c, d)",
      )
    )
    self.assertEqual((text.count(" negate("), text.count("kind=kLoop")), (1, 3))
    self.assertNotIn("kind=kCustom", text)

  def test_it_takes_no_memory_and_no_kernel(self):
    executable = _compile(
      f"a = {_X} opt-barrier(x)", f"b = {_X} sine(a)", f"c = {_X} opt-barrier(b)"
    )
    self.assertEqual(_text(executable).count(" fusion("), 1)
    self.assertEqual(executable.get_compiled_memory_stats().temp_size_in_bytes, 0)

  def test_a_sink_keeps_its_operand(self):
    sink = 'custom_call_target="dce_sink", custom_call_has_side_effect=true'
    executable = _compile(f"a = {_X} sine(x)", f"s = () custom-call(a), {sink}", f"y = {_X} abs(x)")
    self.assertIn(" sine(", _text(executable))
    x = executable.client.buffer_from_pyval(np.full((512, 300), -1, np.float32))
    np.testing.assert_array_equal(executable.execute([x])[0], 1)


if __name__ == "__main__":
  absltest.main()
