"""Kinds of program that optimising compilers have got wrong.

Algebra that holds for real numbers fails at overflow, NaN, infinity and signed zero. Reductions
fail at unusual ranks, at the edges of tiles, and when they are long.
"""

import itertools
import re

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests import engines
from hlox.tests.ops import harness
from hlox.tests.ops import reduction_cases
from hlox.tests.ops import samples
from hlox.xla.hlo import element_type as et

# Each formula is both NumPy and, through `_Traced`, HLO.
_INTEGER_FORMULAS = (
  *("abs(x * x)", "x * x < 0", "x * x >= 0", "abs(x) >= 0", "abs(x) < 0", "maximum(abs(x), 0)"),
  *(
    "x + 1 > x",
    "x - 1 < x",
    "x + y < x",
    "x - y < 0",
    "-x < 0",
    "x + 3 < y + 3",
    "x * 2 == y * 2",
  ),
  *("-x < -y", "-maximum(-x, -y)", "maximum(x + 1, x)", "abs(abs(x) * abs(y))", "abs(abs(x) + 1)"),
  *("quotient(x * 2, 2)", "quotient(x * y, y)", "quotient(-x, -1)", "quotient(x, x)"),
  *("quotient(x, 4)", "quotient(x, -4)", "quotient(x, 7)", "quotient(x, 0)", "quotient(abs(x), 2)"),
  *("quotient(quotient(x, 16), 16)", "remainder(x, 4)", "remainder(x, -1)", "remainder(x, 0)"),
  *("remainder(x * x, 8)", "remainder(x * 6, 3)", "remainder(x + 5, 5)", "(x << 3) >> 3"),
  *("(x << 7) << 7", "(x >> 7) >> 7"),
  "select((sign(x) != sign(y)) & (remainder(x, y) != 0), quotient(x, y) - 1, quotient(x, y))",
)
_FLOAT_FORMULAS = (
  *("x - x", "x * 0", "0 * x", "x + 0", "0 - x", "x / x", "0 / x", "-(x - y)", "-x + x"),
  *(
    "(x + y) - y",
    "(x * y) / y",
    "(x / y) * y > 9",
    "(x * 4) / 4",
    "(x * 4) * 0.25",
    "1 / (1 / x)",
  ),
  *("(x / y) / y", "x / (1 / y)", "(x + 1e30) - 1e30", "(x + 1e30) + -1e30", "x / 0.5 / 2"),
  *("(x + (1 - sign(y)) * -1e30) - x", "sqrt(x * x)", "sqrt(abs(x * x))", "sqrt(x) * sqrt(x)"),
  *("x == x", "x != x", "x <= x", "x - y == 0", "~(x < y)", "~(x >= y)", "abs(x) >= 0"),
  *("x * x >= 0", "x <= inf", "x > -inf", "maximum(x, -inf)", "minimum(x, inf)", "maximum(x, inf)"),
  *(
    "maximum(x * x, 0)",
    "minimum(maximum(x, 2), 1)",
    "select(x > y, x, y)",
    "select(x == y, x, y)",
  ),
  *("select(x < 0, -x, x)", "select(x == 0, 0, x)", "sign(x) * abs(x)", "remainder(x, 1)"),
)
# Their finite results are compared loosely: what matters is which are not finite.
_FUNCTION_FORMULAS = (
  *("log(exp(x))", "exp(log(x))", "exp(x) * exp(y)", "exp(x) / exp(y)", "x / exp(y)", "log(x * x)"),
  *(
    "log(sqrt(x))",
    "log(x ** y)",
    "(x ** 2) ** 0.5",
    "x ** 0.5",
    "x ** -0.5",
    "x ** 1.5",
    "x ** 0",
  ),
  *("x ** -1", "x ** -2", "x ** 3", "1 ** x", "(x ** y) * (x ** -y)", "exp(x) > 0", "exp(x) < inf"),
)

_BINARY = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"}
_BINARY |= {"and": "and", "lshift": "shift-left", "rshift": "shift-right-arithmetic"}
_UNARY = {"neg": "negate", "abs": "abs", "invert": "not"}


class _Traced:
  """An array whose operations are written down as lines of HLO."""

  def __init__(self, lines, element_type, size, operation):
    self.lines, self.type, self.size, self.name = lines, element_type, size, f"v{len(lines)}"
    lines.append(f"{self.name} = {element_type}[{size}] {operation}")

  def lift(self, x):
    if isinstance(x, _Traced):
      return x
    scalar = _Traced(self.lines, self.type, "", f"constant({harness.cast(x, self.type).item()})")
    return _Traced(self.lines, self.type, self.size, f"broadcast({scalar.name}), dimensions={{}}")


def _trace(opcode, *operands, direction=None):
  model = [x for x in operands if isinstance(x, _Traced)][-1]
  operation = f"{opcode}({', '.join(model.lift(x).name for x in operands)})"
  if direction:
    return _Traced(model.lines, et.PRED, model.size, f"{operation}, direction={direction.upper()}")
  return _Traced(model.lines, model.type, model.size, operation)


for _name, _opcode in (_BINARY | _UNARY).items():
  setattr(_Traced, f"__{_name}__", lambda *xs, opcode=_opcode: _trace(opcode, *xs))
  setattr(_Traced, f"__r{_name}__", lambda x, y, opcode=_opcode: _trace(opcode, y, x))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
  setattr(_Traced, f"__{_name}__", lambda *xs, name=_name: _trace("compare", *xs, direction=name))


def _quotient(x, y):
  y = np.asarray(y, x.dtype)
  return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, y)) // y)


def _maximum(x, y):
  return np.where((x == 0) & (y == 0), x + y, np.maximum(x, y))


_FUNCTIONS = {
  "quotient": ("divide", _quotient),
  "remainder": ("remainder", lambda x, y: np.where(np.equal(y, 0), x, np.fmod(x, y))),
  "maximum": ("maximum", _maximum),
  "minimum": ("minimum", lambda x, y: -_maximum(-x, -y)),
  "select": ("select", np.where),
  "sign": ("sign", lambda x: np.where(x == 0, x, np.sign(x))),
  "sqrt": ("sqrt", np.sqrt),
  "exp": ("exponential", np.exp),
  "log": ("log", np.log),
}


def _formula_case(formula, x, y, **tolerance):
  lines, element_type = [], harness.type_of(x)
  traced = {name: lambda *xs, op=op: _trace(op, *xs) for name, (op, _) in _FUNCTIONS.items()}
  for number, name in enumerate("xy"):
    traced[name] = _Traced(lines, element_type, x.size, f"parameter({number})")
  eval(formula, {"inf": np.inf}, traced)
  # NumPy takes a scalar power of 0.5 as a square root, so exponents are made arrays.
  with_arrays = re.sub(r"\*\* (-?[\d.]+)", r"** full(\1)", formula)
  functions = {name: function for name, (_, function) in _FUNCTIONS.items()}
  names = {"x": x, "y": y, "inf": np.inf, "full": lambda n: np.full_like(x, n), **functions}
  with np.errstate(all="ignore"):
    expected = eval(with_arrays, names)
  text = "HloModule formula\nENTRY case {\n" + "\n".join(lines[:-1]) + f"\nROOT {lines[-1]}\n}}"
  return harness.Case(
    f"{formula} on {element_type}[{x.size}]", text, [x, y], [expected], **tolerance
  )


def _pairs(values):
  """Operands small enough to be unrolled, and then every pair, large enough to be looped over."""
  x, y = (np.tile(grid.ravel(), 3) for grid in np.meshgrid(values, values))
  return (values, values[::-1].copy()), (x, y)


def _module_case(name, body, inputs, expected, **tolerance):
  element_type = harness.type_of(inputs[0])
  callees = harness.reducer("add", element_type, "sum") + harness.reducer(
    "maximum", element_type, "top"
  )
  parameters = [f"x{i} = {harness.shape_of(x)} parameter({i})" for i, x in enumerate(inputs)]
  text = "\n".join([f"HloModule pitfall\n{callees}\nENTRY case {{", *parameters, body, "}"])
  return harness.Case(name, text, inputs, [np.asarray(expected)], **tolerance)


class PitfallsTest(parameterized.TestCase):
  def check(self, cases):
    cases = list(cases)
    self.assertNotEmpty(cases)
    if failures := [f for engine in engines.BACK_ENDS for f in harness.failures(cases, engine)]:
      self.fail("\n".join(failures))

  @parameterized.parameters(et.S8, et.S32, et.S64)
  def test_integers_wrap_around(self, element_type):
    low, high = samples.integer_range(element_type)
    root = int(high**0.5) + 1
    values = samples.wrapped(
      [low, low + 1, -root, -7, -1, 0, 1, 2, 7, root, high // 2 + 1, high], element_type
    )
    self.check(_formula_case(f, x, y) for f in _INTEGER_FORMULAS for x, y in _pairs(values))

  @parameterized.parameters(et.F32, et.F64)
  def test_floats_are_not_real_numbers(self, element_type):
    huge = 2.0 ** (np.finfo(element_type.dtype).maxexp - 2)  # Its reciprocal is still normal.
    values = [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2, -4, 8, huge, -huge]
    self.check(
      _formula_case(formula, x, y)
      for formula in _FLOAT_FORMULAS
      for x, y in _pairs(np.array(values, element_type.dtype))
    )

  @parameterized.parameters(et.F32, et.F64)
  def test_functions_are_not_cancelled(self, element_type):
    values = [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2, -3, 1000, -1000, 1e30]
    self.check(
      _formula_case(formula, x, y, ulps=64, absolute=1e-6)
      for formula in _FUNCTION_FORMULAS
      for x, y in _pairs(np.array(values, element_type.dtype))
    )

  @parameterized.parameters(et.F32, et.F64)
  def test_functions_overflow_at_the_right_place(self, element_type):
    dtype, cases = element_type.dtype, []
    edge = np.log(float(np.finfo(dtype).max))
    for opcode, function, shift in (
      ("exponential", np.exp, 0),
      ("exponential-minus-one", np.expm1, 0),
      ("cosh", np.cosh, np.log(2)),
      ("sinh", np.sinh, np.log(2)),
    ):
      for reach in (3, 200):
        centre = np.array(edge + shift, dtype)
        x = (centre + np.arange(-reach, reach + 1) * np.spacing(centre)).astype(dtype)
        with np.errstate(over="ignore"):
          expected = function(x.astype(np.longdouble)).astype(dtype)
        self.assertEqual(set(np.isinf(expected)), {False, True})
        cases.append(harness.op_case(opcode, [x], expected, ulps=4))
    self.check(cases)

  def test_conversions_are_not_cancelled(self):
    x = np.tile(np.array([np.nan, np.inf, -0.0, 0.1, -1.5, 257, 7e4, 3e9], np.float32), 40)
    saturated = np.trunc(np.nan_to_num(x).clip(-128, 127)) + 0
    middles = {t: harness.cast(x, t) for t in (et.F16, et.BF16)} | {
      et.S8: saturated,
      et.PRED: x != 0,
    }
    self.check(
      _module_case(
        f"f32 through {middle}",
        f"y = {middle}[320] convert(x0)\nROOT z = f32[320] convert(y)",
        [x],
        expected.astype(np.float32),
      )
      for middle, expected in middles.items()
    )

  @parameterized.parameters(5, 8, 33, 257, 4099, 70_001)
  def test_extremes_keep_a_nan_wherever_it_is(self, size):
    places = sorted({0, 1, 7 % size, size // 2, size - 2, size - 1})
    x = harness.normal(et.F32, (len(places) + 1, size))
    x[range(len(places)), places] = np.nan
    cases = [reduction_cases.argmax_case(x, 1), reduction_cases.argmax_case(x.T, 0)]
    for opcode, initial in (("maximum", -np.inf), ("minimum", np.inf)):
      cases.append(reduction_cases.reduce_case(opcode, x, (1,), initial))
      cases.append(reduction_cases.reduce_case(opcode, x.T, (0,), initial))
      cases.append(reduction_cases.reduce_case(opcode, x[len(places) - 1], (0,), initial))
    body = f"""low = f32[] constant(-inf)
      ROOT y = {harness.shape_of(x)} reduce-window(x0, low), to_apply=top,
        window={{size=1x{size} pad=0_0x{size - 1}_0}}"""
    cases.append(_module_case("running maximum", body, [x], np.maximum.accumulate(x, axis=1)))
    self.check(cases)

  @parameterized.product(
    rows=(255, 1025, 16_383, 16_384, 16_385, 65_537), element_type=(et.F32, et.F64)
  )
  def test_dot_then_reduce_across_tiles(self, rows, element_type):
    x, y = (harness.whole_numbers(element_type, dims, 1) for dims in ((rows, 3), (3, 5)))
    squares = (x @ y) ** 2
    self.check(
      _module_case(
        f"sum over {axes}",
        f"""product = {element_type}[{rows},5] dot(x0, x1), lhs_contracting_dims={{1}},
          rhs_contracting_dims={{0}}
        square = {element_type}[{rows},5] multiply(product, product)
        zero = {element_type}[] constant(0)
        ROOT total = {harness.shape_of(np.asarray(squares.sum(axes)))} reduce(square, zero),
          dimensions={harness.braces(axes)}, to_apply=sum""",
        [x, y],
        squares.sum(axes),
      )
      for axes in ((0,), (1,), (0, 1))
    )

  @parameterized.parameters(range(1, 9))
  def test_multiply_then_reduce_at_any_rank(self, rank):
    dims = (2, 3, 1, 2, 5, 2, 8, 9)[-rank:]
    x, y = harness.whole_numbers(et.F32, (2, *dims))
    singles = [(axis,) for axis in range(rank)]
    several = [tuple(range(start, rank, step)) for start, step in itertools.product((0, 1), (1, 2))]
    self.check(
      _module_case(
        f"sum of {dims} over {axes}",
        f"""product = {harness.shape_of(x)} multiply(x0, x1)
        zero = f32[] constant(0)
        ROOT total = {harness.shape_of(np.asarray(x.sum(axes)))} reduce(product, zero),
          dimensions={harness.braces(axes)}, to_apply=sum""",
        [x, y],
        (x * y).sum(axes) + np.float32(0),
      )
      for axes in sorted({*singles, *several})
    )

  @parameterized.parameters(
    ((4_000_000,), (0,)),
    ((2, 2_000_000), (1,)),
    ((2_000_000, 2), (0,)),
    ((200_000, 17), (0,)),
    ((1000, 3, 1000), (0, 2)),
  )
  def test_long_sums_stay_accurate(self, dims, axes):
    """Adding 0.1 at a time to one f32 is wrong by a percent after a million steps."""
    x = np.full(dims, 0.1, np.float32)
    expected = x.sum(axes, np.float64).astype(np.float32)
    reduce = f"""zero = f32[] constant(0)
      ROOT total = {harness.shape_of(np.asarray(expected))} reduce(terms, zero),
        dimensions={harness.braces(axes)}, to_apply=sum"""
    stored = f"terms = {harness.shape_of(x)} copy(x0)\n{reduce}"
    repeated = f"terms = {harness.shape_of(x)} broadcast(x0), dimensions={{}}\n{reduce}"
    ulps = 2e-5 / np.finfo(np.float32).eps
    self.check(
      [
        _module_case("stored", stored, [x], expected, ulps=ulps),
        _module_case("repeated", repeated, [np.array(0.1, np.float32)], expected, ulps=ulps),
      ]
    )


if __name__ == "__main__":
  absltest.main()
