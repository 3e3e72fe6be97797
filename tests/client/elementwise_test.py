"""The elementwise ops, and implicit broadcasting."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
from scipy import special

from hlox.tests.client import harness
from hlox.xla.python import xla_client

ops = xla_client.ops
F32, S32 = np.float32, np.int32

X, Y = F32([-2.5, -0.25, 0.5, 3, 7]), F32([2, -0.25, 4, -2, 0.5])
UNIT, POSITIVE = F32([-0.9, -0.1, 0, 0.3, 0.8]), F32([1, 1.5, 2, 10, 400])
M, N = S32([-7, 0, 5, 12, -1]), S32([2, 3, 1, 4, 31])
Z = np.complex64([1 + 2j, -0.5 - 0.25j])

BINARY = {
  "Eq": (np.equal, X, Y),
  "Ne": (np.not_equal, X, Y),
  "Ge": (np.greater_equal, X, Y),
  "Gt": (np.greater, X, Y),
  "Lt": (np.less, X, Y),
  "Le": (np.less_equal, X, Y),
  "Add": (np.add, X, Y),
  "Sub": (np.subtract, X, Y),
  "Mul": (np.multiply, X, Y),
  "Div": (np.divide, X, Y),
  "Rem": (np.fmod, M, N),
  "Max": (np.maximum, X, Y),
  "Min": (np.minimum, X, Y),
  "And": (np.bitwise_and, M, N),
  "Or": (np.bitwise_or, M, N),
  "Xor": (np.bitwise_xor, M, N),
  "ShiftLeft": (np.left_shift, M, N),
  "ShiftRightArithmetic": (np.right_shift, M, N),
  "ShiftRightLogical": (lambda a, b: (a.view("u4") >> b.view("u4")).view("i4"), M, N),
  "Atan2": (np.arctan2, X, Y),
  "Pow": (np.power, POSITIVE, Y),
  "Complex": (lambda a, b: np.complex64(a + 1j * b), X, Y),
}
UNARY = (
  ("Not", np.invert, M),
  ("Not", np.logical_not, X > 0),
  ("PopulationCount", lambda _: S32([30, 0, 2, 2, 32]), M),
  ("Clz", lambda _: S32([0, 32, 29, 28, 0]), M),
  ("Abs", np.abs, X),
  ("Abs", np.abs, Z),
  ("Exp", np.exp, X),
  ("Expm1", np.expm1, X),
  ("Floor", np.floor, X),
  ("Ceil", np.ceil, X),
  ("Round", lambda _: F32([-3, 0, 1, 3, 7]), X),
  ("Log", np.log, POSITIVE),
  ("Log1p", np.log1p, UNIT),
  ("Sign", np.sign, X),
  ("Cos", np.cos, X),
  ("Sin", np.sin, X),
  ("Tan", np.tan, X),
  ("Tanh", np.tanh, X),
  ("IsFinite", np.isfinite, F32([1, np.inf, np.nan])),
  ("Neg", np.negative, M),
  ("Sqrt", np.sqrt, POSITIVE),
  ("Rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE),
  ("Square", np.square, X),
  ("Reciprocal", np.reciprocal, X),
  ("Erf", special.erf, X),
  ("Acos", np.arccos, UNIT),
  ("Asin", np.arcsin, UNIT),
  ("Atan", np.arctan, X),
  ("Atan", np.arctan, Z),
  ("Acosh", np.arccosh, POSITIVE),
  ("Asinh", np.arcsinh, X),
  ("Atanh", np.arctanh, UNIT),
  ("Cosh", np.cosh, X),
  ("Sinh", np.sinh, X),
  ("Real", np.real, Z),
  ("Imag", np.imag, Z),
  ("Conj", np.conj, Z),
  ("Conj", np.conj, X),
)


class ElementwiseTest(harness.TestCase):
  @parameterized.parameters(*BINARY)
  def test_binary(self, name):
    op, (reference, x, y) = getattr(ops, name), BINARY[name]
    matrix = np.stack([x, x[::-1]])
    self.check(
      lambda _, a, b, c: [op(a, b), op(lhs=c, rhs=b, broadcast_dimensions=[1])],
      [x, y, matrix],
      [reference(x, y), reference(matrix, y)],
      rtol=1e-6,
    )

  @parameterized.parameters(*UNARY)
  def test_unary(self, name, reference, x):
    self.check(lambda _, a: getattr(ops, name)(a), [x], reference(x), rtol=1e-6)

  @parameterized.parameters(
    ((2, 3), (), None, (1, 1)),
    ((2, 3), (2,), (0,), (2, 1)),
    ((2, 1), (1, 3), None, (1, 3)),
    ((2, 1), (1, 3), (0, 1), (1, 3)),
    ((2, 1, 4), (3, 1), np.array([1, 2]), (1, 3, 1)),
    ((0, 1), (3,), (1,), (1, 3)),
  )
  def test_broadcasting_in_either_order(self, large, small, dimensions, aligned):
    x, y = harness.random(*large), harness.random(*small)
    self.check(
      lambda _, a, b: [ops.Sub(a, b, dimensions), ops.Sub(b, a, dimensions)],
      [x, y],
      [x - y.reshape(aligned), y.reshape(aligned) - x],
    )

  @parameterized.parameters(
    ((2, 3), (3,), None, "need 1 increasing broadcast_dimensions"),
    ((2, 3), (3,), (0,), r"f32\[2,3\] and f32\[3\] differ at dimension 0"),
    ((2, 3), (3,), (2,), "below 2"),
    ((2, 2), (2, 2), (1, 0), "increasing"),
    ((2,), (3,), None, r"add: incompatible shapes: f32\[2\] and f32\[3\]"),
  )
  def test_broadcasting_errors(self, lhs, rhs, dimensions, message):
    with self.assertRaisesRegex(RuntimeError, message):
      harness.build(lambda _, a, b: ops.Add(a, b, dimensions), np.ones(lhs, F32), np.ones(rhs, F32))

  def test_types_must_match(self):
    with self.assertRaisesRegex(RuntimeError, r"element types differ: f32\[5\] and s32\[5\]"):
      harness.build(lambda _, a, b: ops.Mul(a, b), X, M)

  def test_clamp(self):
    self.check(
      lambda _, low, x, y: [ops.Clamp(min=low, operand=x, max=y), ops.Clamp(x, low, y)],
      [F32(-1), X, Y],
      [np.minimum(np.maximum(X, -1), Y)] * 2,
    )

  def test_select(self):
    def program(b, p, q, x, y, zero):
      chosen = ops.Select(q, ops.Tuple(b, [x, zero]), ops.Tuple(b, [y, zero]))
      first = ops.GetTupleElement(chosen, 0)
      return [ops.Select(pred=p, on_true=x, on_false=zero), ops.Select(q, x, y), first]

    self.check(program, [X > 0, np.False_, X, Y, F32(0)], [np.where(X > 0, X, 0), Y, Y])

  def test_conversions(self):
    types = xla_client.PrimitiveType
    self.check(
      lambda _, x, z: [
        ops.ConvertElementType(operand=x, new_element_type=types.S32),
        ops.ConvertElementType(x, types.BF16),
        ops.ConvertElementType(z, types.F64),
        ops.ConvertElementType(z, types.PRED),
        ops.BitcastConvertType(operand=x, new_element_type=types.U32),
        ops.BitcastConvertType(x, types.U16),
      ],
      [X, Z],
      [S32(X), X.astype(xla_client.bfloat16), np.float64(Z.real), Z != 0]
      + [X.view("u4"), X.view("u2").reshape(5, 2)],
    )

  def test_reduce_precision(self):
    x = F32([1.2345678, 1e6, -3.3])
    self.check(
      lambda _, a: ops.ReducePrecision(operand=a, exponent_bits=5, mantissa_bits=10),
      [x],
      F32([np.float16(x[0]), np.inf, np.float16(x[2])]),
    )

  @parameterized.parameters(np.float16, xla_client.bfloat16, np.float32, np.float64)
  def test_next_after(self, dtype):
    values = np.array([0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan], dtype)
    x, y = np.repeat(values, 8), np.tile(values, 8)
    with np.errstate(all="ignore"):
      expected = np.nextafter(x, y)
    bits = f"u{x.itemsize}"
    for (actual,) in self.results(lambda _, a, b: ops.NextAfter(**{"from": a, "to": b}), x, y):
      np.testing.assert_array_equal(actual != actual, expected != expected)
      moved = (expected == expected) & (x != y)
      np.testing.assert_array_equal(actual.view(bits)[moved], expected.view(bits)[moved])
      np.testing.assert_array_equal(actual.view(bits)[x == y], y.view(bits)[x == y])


if __name__ == "__main__":
  absltest.main()
