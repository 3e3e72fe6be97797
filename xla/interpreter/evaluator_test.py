"""What is special to the interpreter. tests/ops checks the result of every op on every type."""

import subprocess
import sys
import warnings

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator


def run(body, *arguments, callees="", environment=None):
  module = parser.parse_module(f"HloModule m\n{callees}\nENTRY main {{\n{body}\n}}")
  return evaluator.evaluate(module.entry, arguments, environment)


def apply(opcode, *operands, environment=None):
  shapes = [Shape(et.BY_DTYPE[x.dtype], x.shape) for x in operands]
  parameters = [op_table.make("parameter", (), shape, number=i) for i, shape in enumerate(shapes)]
  return evaluator.evaluate_instruction(op_table.make(opcode, parameters), operands, environment)


def binary(body, scalar="s32[]"):
  return f"f {{\n a = {scalar} parameter(0)\n b = {scalar} parameter(1)\n{body}\n}}"


class EvaluatorTest(parameterized.TestCase):
  def test_every_op_has_a_rule(self):
    self.assertCountEqual([*evaluator.RULES, "parameter"], op_table.OPS)

  def test_importing_it_does_not_import_scipy(self):
    program = (
      f"import sys; sys.path[:] = {sys.path!r}; import {evaluator.__name__};"
      "print('scipy' in sys.modules)"
    )
    self.assertEqual(subprocess.check_output([sys.executable, "-c", program], text=True), "False\n")

  @parameterized.product(dtype=(np.float32, np.float64, et.BF16.dtype), dims=((), (3,)))
  def test_subnormals_are_flushed_unless_kept(self, dtype, dims):
    least = 2.0**-1022 if dtype == np.float64 else 2.0**-126
    normal, subnormal, half, two = (np.full(dims, x, dtype) for x in (-least, -least / 2, 0.5, 2))
    keep, negative_zero = evaluator.Environment(keep_subnormals=True), np.full(dims, -0.0, dtype)
    for x, y, product in ((normal, half, subnormal), (subnormal, two, normal)):
      self.assertEqual(apply("multiply", x, y).tobytes(), negative_zero.tobytes())
      self.assertEqual(apply("multiply", x, y, environment=keep).tobytes(), product.tobytes())
    self.assertEqual(apply("negate", subnormal).tobytes(), (-subnormal).tobytes())

  def test_f16_subnormals_are_kept(self):
    x = np.array(2.0**-24, np.float16)
    self.assertEqual(apply("add", x, x), 2.0**-23)

  def test_no_warning_escapes(self):
    zero, least = np.array(0, np.int32), np.array(-(2**31), np.int32)
    with warnings.catch_warnings(), np.errstate(all="raise"):
      warnings.simplefilter("error")
      self.assertEqual(apply("divide", least, zero), -1)
      self.assertEqual(apply("multiply", least, least), 0)
      self.assertTrue(np.isnan(apply("log", np.array(-1.0))))

  def test_scalars_are_arrays(self):
    self.assertIsInstance(apply("add", np.array(1), np.array(2)), np.ndarray)

  def test_fma_rounds_once(self):
    # The product is 2^-24 + 2^-60: more than half a unit, by less than f64 sees beside the 1.
    x, y = np.float32(2**-24 * (1 + 2**-12)), np.float32(1 - 2**-12 + 2**-24)
    self.assertEqual(apply("fma", *map(np.array, (x, y, np.float32(1)))), np.float32(1 + 2**-23))

  @parameterized.parameters(3, 16, 17, 1000)
  def test_reductions_keep_the_order_of_operands(self, size):
    first_positive = binary("""
      zero = s32[] constant(0)
      positive = pred[] compare(a, zero), direction=GT
      ROOT c = s32[] select(positive, a, b)""")
    x = np.arange(size, dtype=np.int32) - size // 3
    body = f"""x = s32[{size}] parameter(0)
      zero = s32[] constant(0)
      whole = s32[] reduce(x, zero), dimensions={{0}}, to_apply=f
      rest = s32[{size}] reduce-window(x, zero), window={{size={size} pad=0_{size - 1}}}, to_apply=f
      ROOT both = (s32[], s32[{size}]) tuple(whole, rest)"""
    whole, rest = run(body, x, callees=first_positive)
    self.assertEqual(whole, 1)
    np.testing.assert_array_equal(rest, np.maximum(x, 1))

  @parameterized.parameters(4, 37)
  def test_padding_does_not_repeat_the_initial_value(self, size):
    body = f"""x = s32[{size}] parameter(0)
      start = s32[] constant(100)
      ROOT y = s32[{size}] reduce-window(x, start),
        window={{size={size} pad={size - 1}_0}}, to_apply=f"""
    x = np.arange(size, dtype=np.int32)
    result = run(body, x, callees=binary("ROOT c = s32[] add(a, b)"))
    np.testing.assert_array_equal(result, 100 + np.cumsum(x))

  def test_a_reducer_may_use_arrays(self):
    lookup = binary("""
      table = s32[3] constant({10, 20, 30})
      entry = s32[1] dynamic-slice(table, b), dynamic_slice_sizes={1}
      scalar = s32[] reshape(entry)
      ROOT c = s32[] add(a, scalar)""")
    body = """x = s32[2,2] constant({{0, 1}, {2, 2}})
      zero = s32[] constant(0)
      ROOT y = s32[2] reduce(x, zero), dimensions={1}, to_apply=f"""
    np.testing.assert_array_equal(run(body, callees=lookup), [30, 60])

  def test_scatter_applies_updates_in_order(self):
    append_digit = binary("""
      ten = s32[] constant(10)
      shifted = s32[] multiply(a, ten)
      ROOT c = s32[] add(shifted, b)""")
    body = """x = s32[2] constant({9, 8})
      places = s32[5] constant({1, 0, 1, 7, 1})
      digits = s32[5] constant({1, 2, 3, 4, 5})
      ROOT y = s32[2] scatter(x, places, digits), update_window_dims={}, inserted_window_dims={0},
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=f"""
    np.testing.assert_array_equal(run(body, callees=append_digit), [92, 8135])

  def test_sorting_by_no_ordering_still_permutes(self):
    x = np.random.default_rng(0).choice([np.nan, *range(20)], 300)
    body = """x = f64[300] parameter(0)
      ROOT y = f64[300] sort(x), dimensions={0}, to_apply=f"""
    result = run(body, x, callees=binary("ROOT c = pred[] compare(a, b), direction=LT", "f64[]"))
    np.testing.assert_array_equal(np.sort(result), np.sort(x))

  def test_a_long_chain_needs_no_recursion(self):
    chain = [f"x{i + 1} = s32[] add(x{i}, x0)" for i in range(5000)]
    self.assertEqual(
      run("\n".join(["x0 = s32[] parameter(0)", *chain]), np.array(1, np.int32)), 5001
    )

  def test_the_environment_serves_custom_calls(self):
    class Doubling(evaluator.Environment):
      def custom_call(self, instruction, operands):
        return 2 * operands[0]

    body = 'x = s32[] constant(4)\nROOT y = s32[] custom-call(x), custom_call_target="twice"'
    self.assertEqual(run(body, environment=Doubling()), 8)
    with self.assertRaisesRegex(evaluator.EvaluationError, "unknown custom-call target 'twice'"):
      run(body)

  def test_arguments_are_counted(self):
    with self.assertRaisesRegex(evaluator.EvaluationError, "takes 1 arguments, not 0"):
      run("ROOT x = s32[] parameter(0)")


if __name__ == "__main__":
  absltest.main()
