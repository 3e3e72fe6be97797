"""Derives the Chebyshev series of tables.py. Run it to print that file."""

from collections.abc import Callable
from typing import Any

import mpmath

_NODES = 96
_CUTOFF = 2.0**-57  # Of the function's smallest value.


def _half_line(y: Any, middle: float) -> Any:
  """The x in [0, infinity) for which y = (x - middle) / (x + middle)."""
  return middle * (1 + y) / (1 - y)


def _erfc(y: Any) -> Any:
  x = _half_line(y, 4)
  return mpmath.erfc(x) * mpmath.exp(x * x) * (1 + 2 * x)


def _bessel(order: int, y: Any) -> Any:
  x = _half_line(y, 12)
  return mpmath.besseli(order, x) * mpmath.exp(-x) * mpmath.sqrt(x + 2) * ((x + 2) / x) ** order


def _digamma(y: Any) -> Any:
  x = (y + 3) / 2
  return mpmath.digamma(x) / (x - mpmath.findroot(mpmath.digamma, 1.46))


FITS: dict[str, tuple[str, Callable[[Any], Any]]] = {
  "ERFC": ("erfc(x) exp(x^2) (1 + 2x), in y = (x - 4) / (x + 4)", _erfc),
  "I0E": ("i0e(x) sqrt(x + 2), in y = (x - 12) / (x + 12)", lambda y: _bessel(0, y)),
  "I1E": ("i1e(x) (x + 2)^1.5 / x, in y = (x - 12) / (x + 12)", lambda y: _bessel(1, y)),
  "LGAMMA": ("lgamma(2 + z) / z, in y = 2z", lambda y: mpmath.loggamma(2 + y / 2) / (y / 2)),
  "DIGAMMA": ("digamma(x) / (x - its root), in y = 2x - 3", _digamma),
}


def fit(function: Callable[[Any], Any]) -> tuple[float, ...]:
  """The series on [-1, 1], without the terms that an f64 wouldn't notice."""
  with mpmath.workdps(40):
    cosines = [mpmath.cospi(mpmath.mpf(j) / (2 * _NODES)) for j in range(4 * _NODES)]
    values = {j: function(cosines[j]) for j in range(1, 2 * _NODES, 2)}
    series = [
      mpmath.fdot((value, cosines[j * k % len(cosines)]) for j, value in values.items())
      * (2 if k else 1)
      / _NODES
      for k in range(_NODES)
    ]
    while abs(series[-1]) < _CUTOFF * min(map(abs, values.values())):
      series.pop()
    return tuple(map(float, series))


def main() -> None:
  print('"""Chebyshev series on [-1, 1], as fits.py prints them."""\n\n# fmt: off')
  for name, (meaning, function) in FITS.items():
    series = fit(function)
    print(f"# {meaning}.\n{name} = (")
    for start in range(0, len(series), 3):
      print("  " + " ".join(f"{c!r}," for c in series[start : start + 3]))
    print(")")
  print("# fmt: on")


if __name__ == "__main__":
  main()
