"""Special functions, from the builder's formulas."""

from collections.abc import Callable
import math

from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings.arithmetic import elementwise
from hlox.xla.client.operations import elementwise as builder_ops
from hlox.xla.client.special import functions
from hlox.xla.client.special import incomplete
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import term
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where

# A least-squares fit of erfc(s) exp(s^2) / t, for t = 2 / (2 + s), as a polynomial in 2t - 1. Its
# relative error is under 2e-7 for s up to 10.1, where erfc leaves the range of f32.
_SCALED_ERFC = (
  *(0.510791363, 0.343580351, 0.139735223, 0.01822007, -0.0107453544, -0.00322935939),
  *(0.00150124807, 0.000390333402, -0.000244066497),
)


def _in_f64(formula: Callable[..., Term]) -> Callable[..., Array]:
  def emit(c: Context, *operands: Array) -> Array:
    result = formula(*(Term(c, c.convert(x, et.F64)) for x in operands))
    return c.convert(result.instruction, operands[0].shape.type)

  return emit


def _ndtri(p: Term) -> Term:
  """In a tail, 2p - 1 has lost the digits of p. There this solves log(erfc(x)) = log(2p)."""
  twice = 2 * p.at_most(1 - p)
  w = -term.log(twice)
  x = term.sqrt(w - 0.5 * term.log(math.pi * w))
  for _ in range(3):  # Newton's method, from a guess within 1%.
    log_erfc = term.log(functions.erfc(x))
    x = x + (log_erfc + w) * term.exp(log_erfc + x * x) * (math.sqrt(math.pi) / 2)
  tail = term.sign(p - 0.5) * where(twice == 0, math.inf, x)
  return where(twice < 0.02, tail, functions.erf_inv(2 * p - 1)) * math.sqrt(2)


# These have TensorFlow's values at the edges of their domains, where XLA's differ.


def _digamma(x: Term) -> Term:
  return where(x == 0, -math.inf, functions.digamma(x))


def _igamma(a: Term, x: Term) -> Term:
  return where(x == 0, 0, incomplete.igamma(a, x))


def _betainc(a: Term, b: Term, x: Term) -> Term:
  inside = where(x == 0, 0, where(x == 1, 1, incomplete.betainc(a, b, x)))
  value = where(a == 0, 1, where(b == 0, 0, inside))
  is_outside = (a < 0) | (b < 0) | (x < 0) | (x > 1) | ((a == 0) & (b == 0))
  return where(is_outside, math.nan, value)


def _zeta(x: Term, q: Term) -> Term:
  is_pole = (q <= 0) & (q == term.floor(q))
  at_pole = where(0.5 * x == term.floor(0.5 * x), math.inf, math.nan)
  return where(x == 1, math.inf, where(is_pole & (x > 1), at_pole, incomplete.zeta(x, q)))


elementwise("Lgamma")(_in_f64(functions.lgamma))
elementwise("Digamma")(_in_f64(_digamma))
elementwise("Erfinv")(_in_f64(lambda x: where(x == 0, 0, functions.erf_inv(x))))
elementwise("Ndtri")(_in_f64(_ndtri))
elementwise("BesselI0e")(_in_f64(functions.bessel_i0e))
elementwise("BesselI1e")(_in_f64(lambda x: where(x == 0, 0, functions.bessel_i1e(x))))
elementwise("Igamma", "a:T, x:T -> z:T")(_in_f64(_igamma))
elementwise("Igammac", "a:T, x:T -> z:T")(_in_f64(incomplete.igammac))
elementwise("Betainc", "a:T, b:T, x:T -> z:T")(_in_f64(_betainc))
elementwise("Zeta", "x:T, q:T -> z:T")(_in_f64(_zeta))


@elementwise("Erfc", widen=True)
def erfc(c: Context, x: Array) -> Array:
  """GELU uses this, so f32 has a short formula of its own."""
  if x.shape.type is et.F64:
    return functions.erfc(Term(c, x)).instruction
  t = c.divide(2, c.add(c.abs(x), 2))
  u, scaled = c.subtract(c.add(t, t), 1), c.like(x, _SCALED_ERFC[-1])
  for coefficient in reversed(_SCALED_ERFC[:-1]):
    scaled = c.add(c.multiply(scaled, u), coefficient)
  tail = c.multiply(c.multiply(scaled, t), c.exp(c.negate(c.multiply(x, x))))
  return c.select(c.lt(x, 0), c.subtract(2, tail), tail)


def _polygamma(n: Term, x: Term) -> Term:
  power = n + 1
  sign = where(0.5 * power == term.floor(0.5 * power), n.like(1), -1)
  higher = sign * term.exp(functions.lgamma(power)) * _zeta(power, x)
  return where(
    (n < 0) | (n != term.floor(n)), math.nan, where(n == 0, functions.digamma(x), higher)
  )


elementwise("Polygamma", "a:T, x:T -> z:T")(_in_f64(_polygamma))
elementwise("NextAfter", "x1:T, x2:T -> output:T")(builder_ops.next_after)
