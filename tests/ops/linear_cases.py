"""Dots, convolutions, Fourier transforms and matrix factorisations."""

from collections.abc import Iterator, Sequence
import functools
import itertools
from typing import Any

import numpy as np
from scipy import fft
from scipy import linalg

from hlox.tests.ops import harness
from hlox.tests.ops import reduction_cases
from hlox.tests.ops.harness import Array
from hlox.tests.ops.harness import braces
from hlox.tests.ops.harness import Case
from hlox.tests.ops.harness import op_case
from hlox.xla.hlo import element_type as et

_LAPACK_TYPES = (et.F32, et.F64, et.C64, et.C128)
_SMALL = {"b": 2, "c": 2, "m": 3, "n": 5, "k": 4, "l": 2}
_LARGE = {"b": 3, "c": 2, "m": 37, "n": 53, "k": 41, "l": 3}


def _dot_case(
  equation: str,
  sizes: dict[str, int],
  element_type: et.ElementType,
  result_type: et.ElementType | None = None,
  **tolerance: Any,
) -> Case:
  """A dot in `einsum` notation."""
  left, right, result = equation.replace("->", ",").split(",")
  largest = 1 if element_type.bits <= 8 and element_type.is_float else 7
  x, y = (
    harness.whole_numbers(element_type, [sizes[c] for c in s], largest) for s in (left, right)
  )
  y = np.asarray(np.flip(y))
  shared = [c for c in left if c in right]
  attributes = ", ".join(
    f"{side}_{role}_dims={braces(letters.index(c) for c in shared if (c in result) == kept)}"
    for side, letters in (("lhs", left), ("rhs", right))
    for role, kept in (("batch", True), ("contracting", False))
  )
  product = np.einsum(equation, harness.wide(x), harness.wide(y))
  expected = harness.cast(product, result_type or element_type)
  return op_case("dot", [x, y], expected, attributes, signed_zeros=False, **tolerance)


def _dot_forms() -> Iterator[Case]:
  equations = (
    *("mk,kn->mn", "km,kn->mn", "mk,nk->mn", "km,nk->mn", "mk,k->m", "k,kn->n", "k,k->", "m,n->mn"),
    *("bmk,bkn->bmn", "mbk,nkb->bmn", "bcmk,cbkn->bcmn", "mkl,lnk->mn", "bk,bk->b", ",->"),
  )
  for equation, sizes in itertools.product(equations, (_SMALL, _LARGE)):
    yield _dot_case(equation, sizes, et.F32)
  yield _dot_case("mk,kn->mn", _SMALL | {"k": 0}, et.F32)
  yield _dot_case("mk,kn->mn", _SMALL | {"m": 0}, et.F32)
  yield _dot_case("mk,kn->mn", {"m": 131, "k": 517, "n": 97}, et.F32)


def _dot_types() -> Iterator[Case]:
  for sizes in (_SMALL, _LARGE):
    for element_type in et.ARRAY_TYPES:
      if element_type is not et.F8E8M0FNU:
        on_peer = sizes is _SMALL and element_type.bits > 8
        yield _dot_case("mk,kn->mn", sizes, element_type, peer_ulps=0 if on_peer else None)
    for types in ((et.S8, et.S32), (et.U8, et.U32), (et.BF16, et.F32), (et.F32, et.F64)):
      yield _dot_case("bmk,bnk->bmn", sizes, *types)


def _convolution_case(
  element_type: et.ElementType,
  dims: Sequence[int],
  features: int,
  window: Sequence[tuple[int, int, int, int, int, int]],
  labels: str = "b01f_01io->b01f",
  feature_groups: int = 1,
  batch_groups: int = 1,
  reversal: Sequence[int] = (),
) -> Case:
  """`dims` are the input's batch, spatial sizes and features, whatever `labels` says."""
  x, depth = harness.whole_numbers(element_type, dims, 3), dims[-1] // feature_groups
  kernel = harness.whole_numbers(element_type, [*(w[0] for w in window), depth, features], 2)
  weights = np.flip(harness.wide(kernel), tuple(a for a, flips in enumerate(reversal) if flips))
  taps = reduction_cases.window_taps(dims[1:-1], window)
  batch, width = dims[0] // batch_groups, features // (feature_groups * batch_groups)
  expected = np.zeros((batch, *map(len, taps), features), weights.dtype)
  for group in range(feature_groups * batch_groups):
    part = np.split(harness.wide(x), batch_groups)[group % batch_groups]
    part = np.split(part, feature_groups, axis=-1)[group % feature_groups]
    outputs = slice(group * width, (group + 1) * width)
    for place in np.ndindex(expected.shape[1:-1]):
      reads = [axis[position] for axis, position in zip(taps, place)]
      for offsets in itertools.product(*reads):
        indices = [axis[offset] for axis, offset in zip(reads, offsets)]
        expected[:, *place, outputs] += part[:, *indices] @ weights[offsets][:, outputs]
  digits = "012"[: len(window)]
  x, kernel, expected = (
    array.transpose([usual.index(letter) for letter in letters])
    for array, usual, letters in zip(
      (x, kernel, harness.cast(expected, element_type)),
      (f"b{digits}f", f"{digits}io", f"b{digits}f"),
      labels.replace("->", "_").split("_"),
    )
  )
  flips = f" rhs_reversal={'x'.join(map(str, reversal))}" if reversal else ""
  attributes = (
    f"window={{{reduction_cases.window_text(window)}{flips}}}, dim_labels={labels}, "
    f"feature_group_count={feature_groups}, batch_group_count={batch_groups}"
  )
  return op_case("convolution", [x, kernel], expected, attributes, signed_zeros=False)


def _convolutions() -> Iterator[Case]:
  same, point = (3, 1, 1, 1, 1, 1), (1, 1, 0, 0, 1, 1)
  for dims, features in (((2, 3, 4, 2), 2), ((4, 9, 11, 10), 20)):
    case = functools.partial(_convolution_case, et.F32, dims, features)
    yield case((point, point))
    yield case((same, same), "bf01_oi01->bf01")
    yield case((same, (2, 1, 0, 0, 1, 1)), "f10b_i0o1->0b1f")
    yield case(((2, 2, 0, 1, 1, 1), (3, 2, 2, -1, 1, 1)))
    yield case(((2, 1, 0, 0, 2, 1), (3, 1, 2, 1, 1, 2)))
    yield case((same, same), reversal=(0, 1))
    yield case((same, same), feature_groups=2)
    yield case((same, same), feature_groups=dims[-1])
    yield case((same, same), "f01b_i01o->01bf", batch_groups=2)
    yield _convolution_case(et.F32, dims[1:], features, (same,), "b0f_0io->b0f")
    yield _convolution_case(et.F32, (1, *dims), features, (same,) * 3, "b012f_012io->b012f")
    for element_type in (et.S8, et.S32, et.F16, et.BF16, et.F64, et.C64):
      yield _convolution_case(element_type, dims, features, (same, same))


def _inexact_case(
  opcode: str, operands: list[Array], exact: Sequence[Array], attributes: str, **tolerance: Any
) -> Case:
  """A case whose error is relative to the greatest element of its result."""
  part_type = et.REAL_PART.get(harness.type_of(operands[0]), harness.type_of(operands[0]))
  types = {"f": part_type, "c": et.COMPLEX_OF[part_type], "i": et.S32}
  expected = tuple(harness.cast(x, types[x.dtype.kind]) for x in exact)
  scale = max(float(np.nan_to_num(np.abs(x)).max()) for x in exact if x.dtype.kind != "i")
  absolute = 50 * float(harness.float_info(part_type).eps) * scale
  result = expected if len(expected) > 1 else expected[0]
  return op_case(
    opcode, operands, result, attributes, absolute=absolute, signed_zeros=False, **tolerance
  )


def _ffts() -> Iterator[Case]:
  for part_type, (dims, rank) in itertools.product(
    (et.F32, et.F64), (((8,), 1), ((3, 101), 1), ((2, 6, 15), 2), ((2, 5, 7, 12), 3), ((4, 1), 1))
  ):
    real, whole = harness.normal(part_type, dims), harness.normal(et.COMPLEX_OF[part_type], dims)
    lengths = dims[-rank:]
    half = harness.cast(fft.rfftn(real, lengths), et.COMPLEX_OF[part_type])
    for name, x in (("fft", whole), ("ifft", whole), ("rfft", real), ("irfft", half)):
      exact = getattr(fft, f"{name}n")(harness.wide(x), lengths)
      yield _inexact_case(
        "fft", [x], [exact], f"fft_type={name.upper()}, fft_length={braces(lengths)}"
      )


def _well_conditioned(element_type: et.ElementType, size: int) -> Array:
  noise = harness.wide(harness.normal(element_type, (2, size, size)))
  return harness.cast(noise / size + 2 * np.eye(size), element_type)


def _choleskys() -> Iterator[Case]:
  for element_type, size, lower in itertools.product(_LAPACK_TYPES, (3, 21), (True, False)):
    root = harness.wide(_well_conditioned(element_type, size))
    a = root @ root.conj().swapaxes(1, 2)
    exact = np.stack([linalg.cholesky(matrix, lower=lower) for matrix in a])
    a = harness.cast(np.tril(a) if lower else np.triu(a), element_type)  # Only this half is read.
    peer_ulps = 0 if element_type is et.F32 else None
    yield _inexact_case(
      "cholesky", [a], [exact], f"lower={str(lower).lower()}", peer_ulps=peer_ulps
    )


def _triangular_solves() -> Iterator[Case]:
  variants = itertools.cycle(itertools.product((3, 21), (*_LAPACK_TYPES, et.C64)))
  booleans = (False, True)
  for left, lower, unit, transpose in itertools.product(booleans, booleans, booleans, range(3)):
    size, element_type = next(variants)
    a = _well_conditioned(element_type, size)
    b = harness.normal(element_type, (2, size, 7) if left else (2, 7, size))
    matrix = np.tril(harness.wide(a)) if lower else np.triu(harness.wide(a))
    matrix = np.where(np.eye(size) * unit, 1, matrix)
    matrix = (matrix, matrix.swapaxes(1, 2), matrix.swapaxes(1, 2).conj())[transpose]
    exact = np.linalg.inv(matrix) @ b if left else b @ np.linalg.inv(matrix)
    attributes = f"left_side={left}, lower={lower}, unit_diagonal={unit}, ".lower()
    attributes += f"transpose_a={('NO_TRANSPOSE', 'TRANSPOSE', 'ADJOINT')[transpose]}"
    yield _inexact_case("triangular-solve", [a, b], [exact], attributes)


def _decompositions() -> Iterator[Case]:
  """Those results that are unique, or that LAPACK's conventions fix."""

  def case(target: str, operands: list[Array], *exact: Array, flags: str = "") -> Case:
    attributes = f'custom_call_target="{target}", backend_config="{flags}"'
    return _inexact_case("custom-call", operands, exact, attributes, peer_ulps=None)

  for element_type, dims in itertools.product(_LAPACK_TYPES, ((4, 3), (21, 17))):
    a = harness.normal(element_type, dims)
    exact, columns = harness.wide(a), dims[1]
    square = a[:columns] if dims == (4, 3) else _well_conditioned(element_type, columns)[0, ::-1]
    lu, pivots = linalg.lu_factor(harness.wide(square))
    permutation = np.argsort(linalg.lu(harness.wide(square), p_indices=True)[0])
    yield case("LuDecomposition", [square], lu, pivots, permutation)
    (reflectors, taus), _ = linalg.qr(exact, mode="raw")
    yield case("Qr", [a], reflectors, taus)
    operands = [harness.cast(x, element_type) for x in (reflectors, taus)]
    q, _ = linalg.qr(exact, mode="economic")
    yield case("ProductOfElementaryHouseholderReflectors", operands, q)
    (reflectors, taus), _, order = linalg.qr(exact, mode="raw", pivoting=True)
    yield case("PivotedQr", [a, np.zeros(columns, np.int32)], reflectors, order, taus)


GROUPS = {
  "dot_forms": _dot_forms,
  "dot_types": _dot_types,
  "convolution": _convolutions,
  "fft": _ffts,
  "cholesky": _choleskys,
  "triangular_solve": _triangular_solves,
  "decompositions": _decompositions,
}
