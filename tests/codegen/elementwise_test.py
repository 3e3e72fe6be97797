"""Every elementwise op on every type and target, against the NumPy interpreter."""

import functools
import itertools
import math

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.codegen import runner
from hlox.tests.codegen import sweeps
from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.cpu import host
from hlox.xla.codegen.llvm import builder
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import errors
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape
from hlox.xla.interpreter import evaluator
from hlox.xla.machine import op_costs

TYPES = [t for t in et.ARRAY_TYPES if not t.is_complex]
FLOATS = [t for t in TYPES if t.is_float]
INTEGERS = [t for t in TYPES if t.is_integer]
TARGETS = list(host.runnable_machines().values())
LANES = (1, 2, 4, 8, 16, 32, 64)
EXPANDED = {"complex", "logistic", "stochastic-convert"}
WITH_OWN_TEST = {"bitcast-convert", "compare", "convert", "reduce-precision", "select"}
PLAIN_OPS = sorted(op_table.ELEMENTWISE - EXPANDED - WITH_OWN_TEST)


def is_f8(element_type):
  return element_type.is_float and element_type.bytes == 1


def targets_for(op, turn):
  """All targets, except for the many 8-bit floats, which are f32 between two conversions."""
  if any(map(is_f8, [*op.operand_types, op.result_type])):
    return [TARGETS[turn % len(TARGETS)]]
  return TARGETS


def expected_result(op, arrays):
  environment = evaluator.Environment(keep_subnormals=True)
  return evaluator.evaluate_instruction(make(op, len(arrays[0])), arrays, environment)


def as_floats(array):
  with np.errstate(all="ignore"):
    return array.astype(np.float64)


@functools.cache
def samples(element_type):
  """Every value of a type of up to 16 bits; for the others, edges and random ones."""
  dtype = element_type.dtype
  if element_type is et.PRED:
    return np.array([False, True])
  if element_type.bits <= 16:
    return np.arange(1 << element_type.bits, dtype=f"u{dtype.itemsize}").view(dtype)
  random = np.random.default_rng(0)
  noise = np.frombuffer(random.bytes(2000 * dtype.itemsize), dtype)
  if element_type.is_integer:
    return np.concatenate([edges(element_type), noise, noise >> (noise % element_type.bits)])
  # Numbers with few bits, and their neighbours, are the ties of narrower types.
  short = np.ldexp(random.integers(-4096, 4096, 8000), random.integers(-40, 56, 8000))
  short = np.concatenate([short, np.arange(-600, 600) / 4, 2.0 ** np.arange(65)]).astype(dtype)
  near = [np.nextafter(short, direction) for direction in (-np.inf, np.inf)]
  return np.concatenate([edges(element_type), noise, short, -short, *near])


def edges(element_type):
  if element_type.bits <= 8:
    return samples(element_type)
  if element_type.is_float:
    with np.errstate(all="ignore"):
      return sweeps.special_values(f"f{element_type.bytes}").astype(element_type.dtype)
  half = 1 << (element_type.bits - 1)
  numbers = [*range(-3, 10), 15, 16, 31, 32, 63, 64, 65, 100, half - 1, half, half + 1]
  return np.array([n % (2 * half) for n in numbers], np.uint64).astype(element_type.dtype)


def arguments(element_type, arity):
  values, special = samples(element_type), edges(element_type)
  if arity == 1:
    return [values]
  random = np.random.default_rng(1)
  grid = np.meshgrid(*[special if arity == 2 else special[:: len(special) // 24 + 1]] * arity)
  return [np.concatenate([axis.ravel(), random.choice(values, 3000)]) for axis in grid]


def make(op, count):
  parameters = [
    op_table.make("parameter", [], shape.array(t, [count]), number=number)
    for number, t in enumerate(op.operand_types)
  ]
  return op_table.make(op.opcode, parameters, shape.array(op.result_type, [count]), **op.attrs)


def plain_op(opcode, element_type):
  """The op on this type, or None if HLO has none."""
  result_type = et.PRED if opcode == "is-finite" else element_type
  op = runner.Op(opcode, [element_type] * op_table.OPS[opcode].arity, result_type)
  try:
    make(op, 1)
  except errors.HloError:
    return None
  return op


class ElementwiseTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.widths = itertools.cycle(
      np.random.default_rng(list(self.id().encode())).permutation(LANES)
    )

  def check(self, op, arrays, targets=TARGETS, level=2):
    """Runs the op on each target, at another width each time."""
    expected = expected_result(op, arrays)
    for target in targets:
      lanes = int(next(self.widths))
      actual = runner.Runner(op, target, lanes, level)(*arrays)
      wrong = np.flatnonzero(~self.agree(op, actual, expected))[:5]
      inputs = [array[wrong] for array in arrays]
      message = f"{op} x{lanes} on {target.cpu}: {inputs} gave {actual[wrong]}, {expected[wrong]}"
      self.assertEmpty(wrong, message)

  def agree(self, op, actual, expected):
    signed = f"i{actual.itemsize}"
    distance = abs(actual.view(signed).astype(np.int64) - expected.view(signed))
    if not op.result_type.is_float or op.opcode == "bitcast-convert":
      return distance == 0
    steps = 0
    if op.opcode in sweeps.REFERENCES and op.opcode != "sqrt":
      steps = 4 if op.result_type.bits >= 32 else 1
      if op.result_type is et.F8E8M0FNU:
        # It has no zero, so what vanishes in f32 is NaN, but its least value in the interpreter.
        actual = np.where(
          np.isnan(as_floats(actual)) & (expected.view("u1") == 0), expected, actual
        )
    is_nan = np.isnan(as_floats(expected))
    close = (distance >= 0) & (distance <= steps)
    return (np.isnan(as_floats(actual)) == is_nan) & (is_nan | close)

  @parameterized.parameters(PLAIN_OPS)
  def test_op(self, opcode):
    ops = [op for element_type in TYPES if (op := plain_op(opcode, element_type))]
    self.assertNotEmpty(ops)
    for number, op in enumerate(ops):
      element_type = op.operand_types[0]
      self.check(op, arguments(element_type, len(op.operand_types)), targets_for(op, number))

  @parameterized.parameters(TYPES)
  def test_convert(self, source):
    values = samples(source)
    for number, result_type in enumerate(TYPES):
      op = runner.Op("convert", [source], result_type)
      self.check(
        op, [values], TARGETS if et.F32 in (source, result_type) else targets_for(op, number)
      )

  @parameterized.parameters(t for t in TYPES if t is not et.PRED)
  def test_bitcast(self, source):
    for target in TYPES:
      if target.bits == source.bits and target is not et.PRED:
        self.check(runner.Op("bitcast-convert", [source], target), [samples(source)], TARGETS[-1:])

  @parameterized.parameters(TYPES)
  def test_compare_and_select(self, element_type):
    x, y = arguments(element_type, 2)
    if is_f8(element_type):  # The interpreter's widening drops the payloads of their NaNs.
      x, y = (array.astype(np.float32).astype(array.dtype) for array in (x, y))
    targets = itertools.cycle(TARGETS)
    for kind in (None, "TOTALORDER") if element_type.is_float else (None,):
      for direction in ("EQ", "NE", "LT", "LE", "GT", "GE"):
        op = runner.Op(
          "compare", [element_type] * 2, et.PRED, {"direction": direction, "type": kind}
        )
        self.check(op, [x, y], [next(targets)])
    op = runner.Op("select", [et.PRED, element_type, element_type], element_type)
    self.check(op, [np.arange(len(x)) % 3 == 0, x, y])

  @parameterized.parameters(FLOATS)
  def test_reduce_precision(self, element_type):
    for exponent, mantissa in ((1, 0), (2, 1), (4, 3), (5, 10), (8, 7), (8, 23), (11, 40), (30, 0)):
      attrs = {"exponent_bits": exponent, "mantissa_bits": mantissa}
      op = runner.Op("reduce-precision", [element_type], element_type, attrs)
      self.check(op, [samples(element_type)], TARGETS[-1:])

  def check_constant(self, opcode, element_type, position, number):
    arrays = [samples(element_type)] * 2
    with np.errstate(all="ignore"):
      arrays[position] = np.full(len(arrays[0]), number).astype(element_type.dtype)
    if element_type.is_integer:
      number = int(arrays[position][0])
    op = runner.Op(opcode, [element_type] * 2, element_type, known={position: number})
    self.check(op, arrays, TARGETS[-1:])

  @parameterized.parameters(et.S1, et.U2, et.S4, et.U4, et.S8, et.S32, et.U32, et.S64, et.U64)
  def test_integer_constants(self, element_type):
    shifts = ["shift-left", "shift-right-logical", "shift-right-arithmetic"]
    for opcode in ["divide", "remainder", "power", *shifts]:
      for number in (-1, 0, 3, element_type.bits):
        self.check_constant(opcode, element_type, 1, number)

  @parameterized.parameters(et.BF16, et.F32, et.F64)
  def test_float_constants(self, element_type):
    for number in (0.0, -0.0, 1e-60, 0.1, 1, 10, -2, math.inf, -math.inf, math.nan):
      for opcode, position in (("maximum", 0), ("minimum", 1), ("power", 0)):
        self.check_constant(opcode, element_type, position, number)

  @parameterized.parameters(PLAIN_OPS)
  def test_fast_tier_and_aarch64(self, opcode):
    for element_type in (et.S32, et.F16, et.F32, et.F64):
      if op := plain_op(opcode, element_type):
        self.check(op, arguments(element_type, len(op.operand_types)), TARGETS[-1:], level=0)
        text = runner.loop_text(op, host.AARCH64, host.AARCH64.lanes(element_type))
        self.assertNotRegex(llvm_driver.assembly(text, host.AARCH64), r"bl\s+__")  # No compiler-rt.

  def test_shifts_by_constants_become_a_rotation(self):
    code = builder.Builder(builder.Module(host.AVX512))
    x = builder.Value(et.U32, 16, "%x")
    halves = [
      elementwise.emit(code, opcode, [x, builder.constant(et.U32, amount, 16)], et.U32, {})
      for opcode, amount in (("shift-left", 13), ("shift-right-logical", 19))
    ]
    code.statement(f"ret {elementwise.emit(code, 'or', halves, et.U32, {})}")
    code.define("rotate", "<16 x i32>", [str(x)], linkage="")
    self.assertRegex(llvm_driver.assembly(code.module.text(), host.AVX512), r"vprold\s+\$13, %zmm")

  def test_an_op_on_the_wrong_type_is_named(self):
    with self.assertRaisesRegex(NotImplementedError, "tanh is not an elementwise op on s32"):
      runner.loop_text(runner.Op("tanh", [et.S32], et.S32), host.AVX2, 8)

  def test_cost_grows_with_the_work(self):
    costs = [op_costs.cost(op, et.F32) for op in ("add", "divide", "exponential", "power")]
    self.assertEqual(costs, sorted(set(costs)))
    self.assertGreater(op_costs.cost("log", et.F64), op_costs.cost("log", et.F32))


if __name__ == "__main__":
  absltest.main()
