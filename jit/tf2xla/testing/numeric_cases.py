"""Cases of stateless random numbers, transforms, linear systems and special functions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hlox.framework.core.defs import DataType as T
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import INF
from hlox.jit.tf2xla.testing.case import NAN
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import positive
from hlox.jit.tf2xla.testing.case import program


def _complex(*dims: int) -> Any:
  return of(T.COMPLEX64, floats(*dims) + 1j * floats(*dims, seed=1))


def random_numbers() -> Iterator[Case]:
  seed = [7, -3]
  keyed = of(T.UINT64, [5]), np.array([2**64 - 1, 9], np.uint64), 3  # The counter carries.
  yield case("StatelessRandomGetKeyCounter", of(T.INT64, [2**40, -1]))
  yield case("StatelessRandomGetKeyCounter", [1, 2, 3], fails=True)
  for name in "RandomUniform", "RandomNormal", "TruncatedNormal":
    yield case(f"Stateless{name}", [3, 13], seed)
    yield case(f"Stateless{name}V2", [5], *keyed, dtype=T.FLOAT64)
  yield case("StatelessRandomUniformV2", [5], *keyed, dtype=T.FLOAT16)
  yield case("StatelessRandomUniformV2", [0, 2], *keyed)
  yield case("StatelessRandomUniformV2", [5], *keyed[:2], 9, fails=True)
  yield case("StatelessRandomUniformInt", [7], seed, -3, 9)
  yield case("StatelessRandomUniformIntV2", [3], *keyed, of(T.INT64, -9), of(T.INT64, 2**40))
  yield case("StatelessRandomUniformFullInt", [3], seed)
  yield case("StatelessRandomUniformFullIntV2", [5], *keyed, dtype=T.INT32)
  yield case("StatelessMultinomial", [[0.0, 1.0, -INF, 0.5], [9.0, 9.0, 9.0, 1.0]], 9, seed)


def transforms() -> Iterator[Case]:
  for rank, suffix in enumerate(("", "2D", "3D"), 1):
    yield from (case(f"{kind}{suffix}", _complex(2, 2, 3) / 4) for kind in ("FFT", "IFFT"))
    yield case(f"RFFT{suffix}", floats(2, 3, 5) / 4, [2, 2, 4][-rank:])
    spectrum = of(T.COMPLEX64, np.round(np.fft.rfftn(floats(2, 2, 5), axes=range(-rank, 0)), 6))
    yield case(f"IRFFT{suffix}", spectrum, [2, 2, 5][-rank:])
  yield case("RFFT", floats(3), [4], fails=True)
  yield case("Angle", _complex(5))


def _factors_again(op: str) -> Any:
  """The signs of singular vectors and eigenvectors are free, so this multiplies them together."""

  def body(g: Any, x: Any) -> Any:
    values, *vectors = g.add(op, x)
    return values, g.MatMul(g.Mul(vectors[0], values), vectors[-1], transpose_b=True)

  return body


def solvers() -> Iterator[Case]:
  a, b = floats(2, 3, 3) + np.eye(3, dtype=np.float32)[::-1] * 4, floats(2, 3, 2)
  definite = a @ a.transpose(0, 2, 1)
  yield case("Cholesky", definite)
  for flag in False, True:
    yield case("MatrixSolve", a, b, adjoint=flag)
    yield case("MatrixTriangularSolve", definite[0], b, lower=flag, adjoint=flag)
    yield case("Qr", b, full_matrices=flag)
  yield case("MatrixInverse", _complex(2, 2), adjoint=True)
  yield case("MatrixInverse", b, fails=True)
  for op in "MatrixDeterminant", "LogMatrixDeterminant":
    yield from (case(op, x) for x in (a, _complex(2, 2)))
  yield case("MatrixDeterminant", [[1.0, 2.0], [2.0, 4.0]])
  yield program("Svd", _factors_again("Svd"), b[0] + 2)
  yield program("SelfAdjointEigV2", _factors_again("SelfAdjointEigV2"), definite[0])
  yield program("Svd", lambda g, x: g.Svd(x, compute_uv=False)[0], b)
  yield program("Eigh", lambda g, x: g.SelfAdjointEigV2(x, compute_v=False)[0], definite)
  yield case("Cross", floats(2, 3), floats(2, 3, seed=1))
  yield from (case("Diag", floats(2, 2)), case("DiagPart", floats(2, 3, 2, 3)))
  yield case("DiagPart", floats(2, 3), fails=True)


def special() -> Iterator[Case]:
  a, x = positive(4, seed=1), positive(4) / 3
  yield from (case(op, x) for op in ("Ndtri", "BesselI0e", "BesselI1e"))
  yield from (case(op, a + 1, x) for op in ("Igamma", "Igammac", "Zeta"))
  yield case("Betainc", a, a + 1, x)


def rarer_functions() -> Iterator[Case]:
  orders, places = [[0.0], [1.0], [2.0], [5.0], [1.5], [-1.0]], [0.25, 1.0, 7.5, -1.25, 0.0, NAN]
  yield from (case("Polygamma", of(t, orders), of(t, places)) for t in (T.FLOAT32, T.FLOAT64))

  def steps(g: Any, x: Any, y: Any) -> Any:
    """As integers, since a tolerance would hide the step."""
    return g.add("Bitcast", g.add("NextAfter", x, y), type=T.INT32)

  yield program("NextAfter", steps, [[1.0], [-2.0], [0.0], [INF]], [3.0, -2.0, -INF])
  yield case("NextAfter", of(T.FLOAT64, [1, NAN]), of(T.FLOAT64, 0))
  for exclusive, reverse in (False, False), (True, False), (True, True):
    yield case("CumulativeLogsumexp", floats(3, 5) * 60, -1, exclusive=exclusive, reverse=reverse)
  yield case("CumulativeLogsumexp", [[-INF, -INF, 1.0], [INF, 0.0, 1.0]], 1)
  yield case("CumulativeLogsumexp", of(T.FLOAT64, floats(300, 2)), 0)
  yield case("CumulativeLogsumexp", floats(3), 1, fails=True)
  x, quantize = floats(2, 3, 4), "QuantizeAndDequantizeV4"
  yield case(quantize, x, 0.0, 0.0)
  yield case("QuantizeAndDequantizeV2", x, 0.0, 0.0, num_bits=3, narrow_range=True, axis=1)
  yield case(quantize, x * 0, 0.0, 0.0)
  yield case(quantize, x, -1.0, 0.5, range_given=True, num_bits=3)
  yield case(quantize, x, -1.0, 0.5, range_given=True, num_bits=3, round_mode="HALF_UP")
  yield case(quantize, x, [0.0, 0.0], [1.0, 1.5], range_given=True, signed_input=False, axis=0)
  yield case(quantize, x, 1.0, 0.5, range_given=True, fails=True)
