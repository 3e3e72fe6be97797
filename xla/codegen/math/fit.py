"""Derives the polynomials and tables of the vector math functions, and prints coefficients.py.

Run it from the repository root:

  .venv/bin/python xla/codegen/math/fit.py > xla/codegen/math/coefficients.py

The error of each fit, in units of 2^-precision, goes to stderr.
"""

from collections.abc import Callable, Sequence
import sys
import textwrap
from typing import Any

import mpmath as mp
import numpy as np

Real = Any  # An mpmath number.
Function = Callable[[Real], Real]

_NODES = 160
_TABLE_SIZE = 16


def _rounded(x: Real, precision: int) -> Real:
  with mp.workprec(precision):
    return +x


def _least_squares(
  xs: Sequence[Real], ys: Sequence[Real], weights: Sequence[Real], terms: int, precision: int
) -> list[Real]:
  """Rounds one coefficient at a time, so that the later ones make up for the earlier ones."""
  moments, sums = [], []
  for _ in range(2 * terms):
    moments.append(mp.fsum(weights))
    sums.append(mp.fdot(weights, ys))
    weights = [weight * x for weight, x in zip(weights, xs)]
  fixed: list[Real] = []
  for first in range(terms):
    free = range(first, terms)
    gram = mp.matrix([[moments[i + j] for j in free] for i in free])
    rest = mp.matrix([sums[i] - mp.fdot(fixed, moments[i : i + first]) for i in free])
    fixed.append(_rounded(mp.lu_solve(gram, rest)[0], precision))
  return fixed


def _minimax(
  function: Function, weight: Function, low: Real, high: Real, terms: int, precision: int
) -> tuple[list[Real], float]:
  """The polynomial that nearly minimises the largest |weight * error|, and that error."""
  unit = np.cos(np.pi * (np.arange(_NODES) + 0.5) / _NODES)
  xs = [low + (high - low) * (mp.mpf(u) + 1) / 2 for u in unit]
  ys = [function(x) for x in xs]
  weights = [abs(weight(x)) for x in xs]

  def errors(coefficients: list[Real]) -> Any:
    scaled = [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in zip(xs, ys, weights)]
    return np.array([float(error * 2**precision) for error in scaled])

  # Lawson's iteration finds the emphasis under which least squares is minimax. Double precision
  # is enough for it, since it works on the small residual of a first fit.
  residual = errors(_least_squares(xs, ys, [w * w for w in weights], terms, mp.mp.prec))
  basis = np.polynomial.chebyshev.chebvander(unit, terms - 1) * np.array(weights, float)[:, None]
  emphasis = np.ones(_NODES)
  for _ in range(30):
    root = np.sqrt(emphasis)
    step = np.linalg.lstsq(basis * root[:, None], residual * root, rcond=1e-15)[0]
    emphasis *= np.abs(residual - basis @ step)
    emphasis = emphasis / emphasis.max() + 1e-6
  best = _least_squares(xs, ys, [w * w * e for w, e in zip(weights, emphasis)], terms, precision)
  return best, float(np.abs(errors(best)).max())


def _nearly_exact(function: Function, near: Real, precision: int) -> Real:
  """A float close to `near` at which `function` is almost a float too."""
  step = mp.ldexp(1, mp.frexp(near)[1] - precision)
  candidates = [_rounded(near + k * step, precision) for k in range(-64, 65)]
  return min(candidates, key=lambda x: abs(function(x) - _rounded(function(x), precision)))


def _truncated_parts(x: Real, widths: Sequence[int]) -> list[Real]:
  """Positive numbers with these many bits, whose sum is nearly x."""
  parts = []
  for width in widths:
    scale = mp.ldexp(1, width - mp.frexp(x)[1])
    parts.append(mp.floor(x * scale) / scale)
    x -= parts[-1]
  return parts


class _Deriver:
  """Collects the constants for one precision, by name."""

  def __init__(self, precision: int) -> None:
    self.precision = precision
    self.constants: dict[str, Any] = {}

  def pick(self, f32: Any, f64: Any) -> Any:
    return f32 if self.precision == 24 else f64

  def fit(
    self, name: str, function: Function, weight: Function, low: Real, high: Real, terms: int
  ) -> list[Real]:
    fitted, error = _minimax(function, weight, mp.mpf(low), mp.mpf(high), terms, self.precision)
    print(f"{name}, {self.precision} bits, {terms} terms: {error:.3g}", file=sys.stderr)
    self.constants[name] = fitted
    return fitted

  def fit_tail(
    self, name: str, function: Function, head: Function, power: int, limits: Any, terms: Any
  ) -> None:
    """function(x) = head(x) + x^power P(x), to a small relative error."""
    low, high = limits
    self.fit(
      name,
      lambda x: (function(x) - head(x)) / x**power,
      lambda x: x**power / function(x),
      low,
      high,
      self.pick(*terms),
    )

  def fit_odd(self, name: str, function: Function, limit: Real, terms: Any) -> None:
    """function(x) = x + x^3 P(x^2), to a small relative error."""
    self.fit_tail(
      name, lambda z: function(mp.sqrt(z)) / mp.sqrt(z), lambda _: 1, 1, (0, limit**2), terms
    )

  def exponential(self) -> None:
    half = mp.ln2 / 2 * 1.001
    small = half / _TABLE_SIZE
    high = _rounded(mp.ln2, self.pick(12, 38))
    self.constants["LN2_PARTS"] = [high, mp.ln2 - high]
    powers = [mp.mpf(2) ** (mp.mpf(j) / _TABLE_SIZE) for j in range(_TABLE_SIZE)]
    self.constants["EXP_TABLE"] = powers
    self.constants["EXP_TABLE_ERRORS"] = [p / _rounded(p, self.precision) - 1 for p in powers]
    self.fit_tail("EXP_NEAR_TABLE", mp.exp, lambda r: 1 + r, 2, (-small, small), (2, 5))
    self.fit_tail("EXPM1", mp.expm1, lambda r: r, 2, (-half, half), (5, 10))
    self.fit_odd("SINH", mp.sinh, 1, (3, 7))

  def logarithm(self) -> None:
    # Entry j % 16 serves the mantissas in [0.75, 1.5) that are nearest to j / 20.
    steps = sorted(range(15, 31), key=lambda j: j % _TABLE_SIZE)
    inverses = [_nearly_exact(mp.log, mp.mpf(20) / j, self.precision) for j in steps]
    logs = [-mp.log(inverse) for inverse in inverses]
    grid = 2 ** self.pick(17, 43)
    highs = [mp.nint(log * grid) / grid for log in logs]
    self.constants["LOG_INVERSES"] = inverses
    self.constants["LOG_TABLE"] = logs
    self.constants["LOG_TABLE_HIGH"] = highs
    self.constants["LOG_TABLE_LOW"] = [log - high for log, high in zip(logs, highs)]
    near = (-1 / 31.9, 1 / 29.9)
    self.fit_tail("LOG_NEAR_TABLE", mp.log1p, lambda r: r, 2, near, (3, 8))
    self.fit_tail("LOG_PRECISE", mp.log1p, lambda r: r - r * r / 2, 3, near, (4, 9))
    if self.precision == 24:
      self.fit_tail("LOG1P", mp.log1p, lambda r: r, 2, (-0.293, 0.4143), (8, None))
    else:
      self.fit_odd("ATANH", mp.atanh, 0.1716, (None, 7))

  def trigonometric(self) -> None:
    self.constants["HALF_PI_PARTS"] = _truncated_parts(mp.pi / 2, [self.precision] * 3)
    if self.precision == 53:
      self.constants["HALF_PI_SHORT_PARTS"] = _truncated_parts(mp.pi / 2, [37, 37, 53])
    limit = self.pick(0.792, 0.7855)  # A little over pi/4: the quadrant is rounded too.
    self.fit_odd("SIN", mp.sin, limit, (3, 6))
    self.fit_tail("COS", lambda z: mp.cos(mp.sqrt(z)), lambda _: 1, 1, (0, limit**2), (4, 7))
    self.fit_odd("TAN", mp.tan, limit, (7, 14))
    self.fit_odd("ASIN", mp.asin, 0.5, (5, 12))
    self.fit_odd("ATAN", mp.atan, 1, (8, 20))

  def error_function(self) -> None:
    def erf_over_x(x: Real) -> Real:
      return mp.erf(x) / x

    width = self.pick(0.2578125, 0.3828125)
    terms = self.pick(6, 13)
    first = self.fit("ERF_PIECES", erf_over_x, lambda _: 1, 0, width / 2, terms - 1)
    centres, pieces = [mp.mpf(0)], [[mp.mpf(0), *first]]
    for j in range(1, _TABLE_SIZE):
      near = mp.erfinv(_rounded(mp.erf(j * width), self.precision))
      centre = _nearly_exact(mp.erf, near, self.precision)

      def shifted(t: Real, centre: Real = centre) -> Real:
        return mp.erf(centre + t)

      low, high = (j - 0.5) * width - centre, (j + 0.5) * width - centre
      centres.append(centre)
      pieces.append(self.fit("ERF_PIECES", shifted, lambda t: 1 / shifted(t), low, high, terms))
    self.constants["ERF_PIECES"] = [list(column) for column in zip(*pieces)]
    self.constants["ERF_CENTRES"] = centres
    self.constants["ERF_PIECE_WIDTH"] = width
    self.fit(
      "ERF_SMALL", lambda z: erf_over_x(mp.sqrt(z)) - 1, lambda _: 1.2, 0, 1, self.pick(7, 12)
    )
    self.fit(
      "LOG_ERFC",
      lambda t: mp.log(mp.erfc(1 + t)),
      lambda t: mp.erfc(1 + t) + mp.ldexp(1, 6 - self.precision),
      0,
      15.5 * width - 1,
      self.pick(7, 18),
    )

  def cube_root(self) -> None:
    self.fit("CBRT", mp.cbrt, lambda x: 1 / mp.cbrt(x), 0.35, 3, 6)


def _text(value: Any, precision: int) -> str:
  if isinstance(value, list):
    return f"({', '.join(_text(element, precision) for element in value)})"
  number = float(_rounded(mp.mpf(value), precision))
  return str(np.float32(number)) if precision == 24 else repr(number)


def main() -> None:
  mp.mp.prec = 400
  derivers = {"F32": _Deriver(24), "F64": _Deriver(53)}
  for deriver in derivers.values():
    deriver.exponential()
    deriver.logarithm()
    deriver.trigonometric()
    deriver.error_function()
    deriver.cube_root()
  print('"""Written by fit.py, which defines each entry. Polynomials start at degree 0."""\n')
  print("from hlox.xla.hlo.element_type import F32\nfrom hlox.xla.hlo.element_type import F64\n")
  print("# fmt: off")
  for name in sorted({name for deriver in derivers.values() for name in deriver.constants}):
    print(f"{name} = {{")
    for key, deriver in derivers.items():
      if name in deriver.constants:
        entry = f"{key}: {_text(deriver.constants[name], deriver.precision)},"
        print(textwrap.fill(entry, 100, initial_indent="  ", subsequent_indent="    "))
    print("}")


if __name__ == "__main__":
  main()
