"""Sorts by recognised keys and by predicates, against NumPy's stable sorts."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.backends.cpu.library import sort
from hlox.xla.backends.cpu.library import sort_testing
from hlox.xla.backends.cpu.library.sort_testing import random_values
from hlox.xla.backends.cpu.library.sort_testing import total_order
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.formats import parser

REAL_TYPES = [t for t in et.ARRAY_TYPES if not t.is_complex]
FLOATS = (et.F8E4M3FN, et.F8E5M2, et.F16, et.BF16, et.F32, et.F64)


def compare(direction, key=0, *, total=False, name="r"):
  order = ", type=TOTALORDER" if total else ""
  return f"{name} = pred[] compare(a{key}, b{key}), direction={direction}{order}\n"


def like_jax(element_type):
  lines = [f"zero = {element_type}[] constant(0)", f"nan = {element_type}[] constant(nan)"]
  for x in ("a0", "b0"):
    lines += [
      f"{x}.is_zero = pred[] compare({x}, zero), direction=EQ",
      f"{x}.is_nan = pred[] compare({x}, {x}), direction=NE",
      f"{x}.unsigned = {element_type}[] select({x}.is_zero, zero, {x})",
      f"{x}.key = {element_type}[] select({x}.is_nan, nan, {x}.unsigned)",
    ]
  return "\n".join([*lines, "r = pred[] compare(a0.key, b0.key), direction=LT, type=TOTALORDER"])


def make_sort(body, operands, axis):
  types = [et.BY_DTYPE[operand.dtype] for operand in operands]
  shapes = [f"{t}{list(operands[0].shape)}" for t in types]
  scalars = [
    f"{name}{i} = {t}[] parameter({2 * i + side})"
    for i, t in enumerate(types)
    for side, name in enumerate("ab")
  ]
  parameters = [f"x{i} = {shape} parameter({i})" for i, shape in enumerate(shapes)]
  result = shapes[0] if len(shapes) == 1 else f"({', '.join(shapes)})"
  names = ", ".join(f"x{i}" for i in range(len(shapes)))
  root = f"s = {result} sort({names}), dimensions={{{axis}}}, to_apply=c"
  lines = ["HloModule m", "c {", *scalars, body, "}", "ENTRY e {", *parameters, root, "}"]
  return parser.parse_module("\n".join(lines)).entry.root


def as_doubles(values):
  with np.errstate(invalid="ignore"):
    return values.astype(np.float64)


class SortTest(parameterized.TestCase):
  def check(self, body, operands, keys, axis=-1, *, predicate=False, flush=False):
    """`keys` are arrays that NumPy sorts in the expected order, most significant first."""
    axis %= operands[0].ndim
    operands = [*operands, np.arange(keys[0].size, dtype=np.int32).reshape(keys[0].shape)]
    instruction = make_sort(body, operands, axis)
    plan = sort.plan(instruction)
    self.assertEqual(plan.predicate is not None, predicate)
    order = np.lexsort(keys[::-1], axis)
    expected = [np.take_along_axis(operand, order, axis) for operand in operands]
    for results in sort_testing.runs(plan, instruction, operands, flush=flush):
      sort_testing.assert_same_bits(results, expected)

  @parameterized.parameters(t for t in REAL_TYPES if t is not et.F8E8M0FNU)
  def test_each_type_in_both_directions(self, element_type):
    for dims, distinct in (((3, 700), 0), ((9001,), 50), ((70, 5), 0)):
      x = random_values(element_type, dims, distinct)
      self.check(compare("LT", total=element_type.is_float), [x], [total_order(x)])
      self.check(compare("GT", total=element_type.is_float), [x], [~total_order(x)])

  def test_every_short_length(self):
    for length in [*range(1, 140), 255, 256, 257, 1023, 1025]:
      x = random_values(et.S32, (9, length))
      self.check(compare("LT"), [x], [x])

  @parameterized.parameters(et.S32, et.S64)
  def test_patterns_in_a_long_row(self, element_type):
    ramp = np.arange(70_001, dtype=element_type.dtype)
    outlier = np.where(ramp == 5, np.iinfo(ramp.dtype).min, ramp[::-1] % 1000)
    for x in (ramp, -ramp, ramp * 0, abs(ramp - 35_000), ramp % 64, outlier):
      self.check(compare("LT"), [x], [x])

  @parameterized.parameters(
    ((37, 5, 21), 0), ((37, 5, 21), 1), ((3, 3000, 7), 1), ((40_000, 2), 0), ((3, 0, 2), 2)
  )
  def test_any_axis_and_payload(self, dims, axis):
    x = random_values(et.U16, dims, 300)
    payloads = [random_values(t, dims) for t in (et.U8, et.BF16, et.F64, et.C128)]
    self.check(compare("LT"), [x, *payloads], [x], axis)

  @parameterized.parameters(*FLOATS)
  def test_the_comparator_of_jax(self, element_type):
    x = random_values(element_type, (4, 3000))
    key = as_doubles(x)
    self.check(like_jax(element_type), [x], [key])
    if element_type in (et.BF16, et.F32, et.F64):
      key[abs(key) < np.finfo("f8" if element_type is et.F64 else "f4").tiny] = 0
    self.check(like_jax(element_type), [x], [key], flush=True)

  @parameterized.parameters(*FLOATS)
  def test_plain_floats_tie_zeros(self, element_type):
    x = random_values(element_type, (2, 2000))
    x[np.isnan(as_doubles(x))] = 1
    self.check(compare("GT"), [x], [-as_doubles(x)], predicate=True)

  def test_plain_floats_with_nan_go_by_the_predicate(self):
    x = np.array([1, np.nan, 1, -np.nan, 1], np.float32)  # None of these precedes another.
    for direction in ("LT", "GT"):
      self.check(compare(direction), [x], [np.zeros(5)], predicate=True)

  @parameterized.product(dims=[(50, 40), (30_000,)], use_select=[False, True])
  def test_several_keys(self, dims, use_select):
    x, y, z = (random_values(t, dims, n) for t, n in ((et.S64, 3), (et.F64, 40), (et.U8, 4)))
    body = compare("LT", 2, name="z") + compare("EQ", 2, name="z.tie")
    body += compare("GT", 1, total=True, name="y") + compare("EQ", 1, total=True, name="y.tie")
    body += "x = pred[] compare(b0, a0), direction=GT\n"
    if use_select:
      body += "rest = pred[] select(y.tie, x, y)\n r = pred[] select(z.tie, rest, z)"
    else:
      body += """
        then_x = pred[] and(y.tie, x)
        rest = pred[] or(y, then_x)
        then_rest = pred[] and(rest, z.tie)
        r = pred[] or(then_rest, z)"""
    self.check(body, [x, y, z], [z, ~total_order(y), x])

  @parameterized.parameters(((7, 33), 1), ((7, 33), 0), ((20_001,), 0))
  def test_other_comparators_use_the_predicate(self, dims, axis):
    x = random_values(et.S8, dims).astype(np.int32)
    body = "p = s32[] abs(a0)\n q = s32[] abs(b0)\n r = pred[] compare(p, q), direction=LT"
    self.check(body, [x], [abs(x)], axis, predicate=True)

  @parameterized.parameters(
    compare("LE"),
    compare("NE"),
    "r = pred[] constant(true)",
    "r = pred[] compare(a0, b1), direction=LT",
    "r = pred[] compare(a0, a0), direction=LT",
    compare("LT", name="p") + compare("LT", 1, name="q") + "r = pred[] or(p, q)",
    compare("LT", name="p") + compare("LT", 1, name="q") + "r = pred[] and(p, q)",
  )
  def test_a_comparator_that_is_no_ordering_gives_one_permutation(self, body):
    x = random_values(et.S32, (10_000,), 100)
    operands = [x, np.random.default_rng(0).permutation(10_000).astype(np.int32)]
    instruction = make_sort(body, operands, 0)
    plan = sort.plan(instruction)
    self.assertIsNotNone(plan.predicate)
    first, *others = sort_testing.runs(plan, instruction, operands)
    self.assertEqual(sorted(zip(*first)), sorted(zip(*operands)))
    for results in others:
      sort_testing.assert_same_bits(results, first)

  @parameterized.parameters(
    ("constant(nan)", "constant(-nan)"),
    ("constant(nan)", "constant(1)"),
    ("constant(0)", "constant(2)"),
    ("compare(b0, zero), direction=EQ", "compare(b0, zero), direction=LE"),
    ("compare(b0, zero)", "compare(a0, zero)"),
    ("compare(a0.key, b0.key)", "compare(a0.key, b0.unsigned)"),
  )
  def test_near_misses_of_the_comparator_of_jax_are_not_taken_for_it(self, old, new):
    instruction = make_sort(like_jax(et.F32).replace(old, new), [np.zeros(4, np.float32)], 0)
    self.assertIsNotNone(sort.plan(instruction).predicate)


if __name__ == "__main__":
  absltest.main()
