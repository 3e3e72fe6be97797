import itertools

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.passes.expand import testing

# NumPy takes these from the C library, whose special values are the standard's.
_STANDARD = {
  "acos": np.arccos,
  "acosh": np.arccosh,
  "asin": np.arcsin,
  "asinh": np.arcsinh,
  "atanh": np.arctanh,
  "cosh": np.cosh,
  "cosine": np.cos,
  "exponential": np.exp,
  "log": np.log,
  "sine": np.sin,
  "sinh": np.sinh,
  "sqrt": np.sqrt,
  "tan": np.tan,
  "tanh": np.tanh,
}
_FUNCTIONS = _STANDARD | {
  "cbrt": lambda z: z ** (np.longdouble(1) / 3),
  "divide": np.divide,
  "exponential-minus-one": np.expm1,
  "log-plus-one": lambda z: np.where(abs(z) < 1, 2 * np.arctanh(z / (2 + z)), np.log(1 + z)),
  "rsqrt": lambda z: 1 / np.sqrt(z),
  "sign": lambda z: z / abs(z),
}
_INF, _NAN = np.inf, np.nan
_LN2 = np.log(np.longdouble(2))


def _apply(opcode, *operands, real_result=False):
  kind = et.BY_DTYPE[operands[0].dtype]
  shape, result = (
    f"{t}[{operands[0].size}]" for t in (kind, et.REAL_PART[kind] if real_result else kind)
  )
  lines = [f"x{i} = {shape} parameter({i})" for i in range(len(operands))]
  lines.append(f"r = {result} {opcode}({', '.join(f'x{i}' for i in range(len(operands)))})")
  return testing.run("\n".join(lines), *operands)[0]


def _of_every_size(dtype, seed):
  rng, decades = np.random.default_rng(seed), np.log10(np.finfo(dtype).max) - 2
  parts = rng.choice([-1, 1], 4000) * 10 ** rng.uniform(-1, 1, 4000)
  parts = np.sign(parts) * np.abs(parts) ** rng.choice([0.3, 3, decades], 4000)
  return parts.view(np.complex128).astype(dtype)


class ComplexMathTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.enter_context(np.errstate(all="ignore"))

  def _assert_accurate(self, got, exact):
    info, finite = np.finfo(got.dtype), np.isfinite(exact.astype(got.dtype))
    self.assertGreater(finite.mean(), 0.5)
    np.testing.assert_allclose(got[finite], exact[finite], rtol=4 * info.eps, atol=2 * info.tiny)

  @parameterized.product(opcode=list(_FUNCTIONS), dtype=(np.complex64, np.complex128))
  def test_error_is_within_4_epsilon(self, opcode, dtype):
    operands = [_of_every_size(dtype, seed) for seed in range(1 + (opcode == "divide"))]
    exact = _FUNCTIONS[opcode](*(x.astype(np.clongdouble) for x in operands))
    self._assert_accurate(_apply(opcode, *operands), exact)

  @parameterized.parameters(np.complex64, np.complex128)
  def test_base_two(self, dtype):
    z = _of_every_size(dtype, 0)
    self._assert_accurate(_apply("log2", z), np.log2(z.astype(np.clongdouble)))
    z = np.random.default_rng(0).uniform(-120, 120, 4000).view(complex).astype(dtype)
    self._assert_accurate(_apply("exp2", z), np.exp(z.astype(np.clongdouble) * _LN2))
    exponents = np.arange(-120, 128).astype(dtype)
    powers = np.exp2(exponents.real.astype(float)).astype(dtype)
    np.testing.assert_array_equal(_apply("exp2", exponents), powers)
    np.testing.assert_array_equal(_apply("log2", powers), exponents)

  def test_magnitude_and_power_are_accurate(self):
    z = _of_every_size(np.complex64, 0)
    self._assert_accurate(_apply("abs", z, real_result=True), abs(z.astype(complex)))
    exponent = np.random.default_rng(1).normal(size=2 * z.size).astype(np.float32).view(z.dtype)
    self._assert_accurate(_apply("power", z, exponent), z.astype(complex) ** exponent)

  @parameterized.parameters(*_STANDARD)
  def test_special_values_and_branch_cuts(self, opcode):
    parts = (0.0, -0.0, 1, -1, 2.5, -2.5, 89, 3e38, _INF, -_INF, _NAN)
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)], np.complex64)
    got, want = _apply(opcode, z), _STANDARD[opcode](z.astype(complex)).astype(z.dtype)
    for part in (np.real, np.imag):
      # Beside a NaN, the standard leaves signs open.
      pair = (np.where(np.isnan(want), abs(part(x)), part(x)) for x in (got, want))
      np.testing.assert_allclose(*pair, rtol=1e-6, atol=1e-30)

  @parameterized.parameters(
    ("divide", 1 + 2j, 0j, complex(_INF, _INF)),
    ("divide", 1 + 2j, complex(_INF, -_INF), 0j),
    ("divide", complex(_INF, _INF), 2 + 0j, complex(_INF, _INF)),
    ("divide", 3e38 + 3e38j, 3e38 + 3e38j, 1 + 0j),
    ("power", 0j, 0j, 1 + 0j),
    ("power", 0j, 2 + 1j, 0j),
    ("power", 1 + 0j, complex(_NAN, 1), 1 + 0j),
    ("power", complex(_INF, 0), 2 + 0j, complex(_INF, 0)),
    ("power", complex(_INF, 0), -2 + 0j, 0j),
    ("maximum", 1 + 5j, 2 + 0j, 2 + 0j),
    ("minimum", 1 + 5j, 1 + 0j, 1 + 0j),
    ("maximum", 3 + 0j, complex(1, _NAN), complex(1, _NAN)),
  )
  def test_special_pairs(self, opcode, x, y, want):
    (got,) = _apply(opcode, np.array([x], np.complex64), np.array([y], np.complex64))
    np.testing.assert_array_equal([got.real, got.imag], [want.real, want.imag])

  @parameterized.parameters("atan2(x, y)", "logistic(x)", "multiply(x, y)", "clamp(x, y, z)")
  def test_matches_the_interpreter(self, call):
    parameters = "x = c128[50] parameter(0); y = c128[50] parameter(1); z = c128[50] parameter(2)"
    arguments = list(np.random.default_rng(0).normal(size=(3, 100)).view(complex))
    testing.check(f"{parameters}; r = c128[50] {call}", arguments, tolerance=1e-14)


if __name__ == "__main__":
  absltest.main()
