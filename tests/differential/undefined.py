"""Where TensorFlow has no one answer. docs/lowerings.md lists the same."""

from collections.abc import Callable
import re
from typing import Any

import numpy as np

from hlox.framework.core import op_defs
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.tests.differential import comparison

_Test = Callable[[case_lib.Case, list[Any]], Any]

_RULES: list[tuple[str, _Test]] = []


def is_undefined(case: case_lib.Case) -> bool:
  arrays = [case_lib.array_of(x) for x in case.inputs]
  with np.errstate(all="ignore"):
    return any(re.fullmatch(names, case.name) and test(case, arrays) for names, test in _RULES)


def _rule(names: str) -> Callable[[_Test], None]:
  return lambda test: _RULES.append((names, test))


def _floats(arrays: list[Any]) -> list[Any]:
  return [comparison.wide(x) for x in arrays if comparison.is_float(x)]


def _has_nan(arrays: list[Any]) -> bool:
  return any(np.isnan(x).any() for x in _floats(arrays))


def _is_finite(arrays: list[Any]) -> bool:
  return all(np.isfinite(x).all() for x in _floats(arrays))


def _has_negative_zero(arrays: list[Any]) -> bool:
  return any(((x == 0) & np.signbit(x.real)).any() for x in _floats(arrays))


def _exceeds(arrays: list[Any], limit: float) -> bool:
  return any((abs(x) >= limit).any() for x in _floats(arrays))


def _is_range_given(case: case_lib.Case) -> bool:
  return any(node.attrs.get("range_given") for node in case.function.nodes)


def _is_ill_conditioned(a: Any) -> bool:
  return bool(a.size) and not (np.linalg.cond(comparison.wide(a)) < 300).all()


# Which way a comparison with NaN goes, where Eigen leaves that to the instruction set.
_rule("TopKV2|(Unsorted)?Segment(Max|Min)|MaxPool3D(Grad)?")(lambda _, xs: _has_nan(xs))
_rule("CumulativeLogsumexp")(lambda _, xs: _has_nan(xs))
_rule("QuantizeAndDequantize.*")(lambda case, xs: not _is_range_given(case) and _has_nan(xs[:1]))
_rule("ClipByValue")(lambda _, xs: _has_nan(xs[1:]))
_rule("FakeQuantWithMinMaxVars.*")(lambda _, xs: not _is_finite(xs[1:]))

# How far a NaN or an infinity spreads, which depends on the zeros that a kernel multiplies by.
_rule("(Depthwise)?Conv[23][dD](Native)?")(lambda _, xs: not _is_finite(xs[1:]))
_rule(
  ".*Conv.*Backprop.*|LRN|Resize(Bicubic|Area)|ScaleAndTranslate|RGBToHSV|HSVToRGB|"
  "Adjust(Hue|Saturation)|.*NonMaxSuppression.*|Matrix(Triangular)?Solve|MatrixInverse|"
  "(Log)?MatrixDeterminant|Cholesky|Qr|Svd|Eigh|SelfAdjointEigV2"
)(lambda _, xs: not _is_finite(xs))
_rule(".*")(lambda _, xs: not _is_finite([x for x in xs if x.dtype.kind == "c"]))


@_rule("Prod|Cumprod|(Unsorted)?SegmentProd")
def _may_overflow(_: case_lib.Case, arrays: list[Any]) -> bool:
  """In some order of the factors."""
  if not comparison.is_float(arrays[0]):
    return False
  logs = np.log2(abs(comparison.wide(arrays[0])))
  room = 14 if arrays[0].dtype == np.float16 else 126
  return bool(abs(logs[np.isfinite(logs)]).sum() > room)


# Its long float32 sums drift, and it has no float64 kernel to show by how much.
_rule("FusedBatchNorm.*")(lambda _, xs: xs[0].size > 10_000)

# Products overflow, or cancel, on the way.
_rule("FusedBatchNorm.*|ResourceApply.*|LRN|.*MatMul.*|Einsum|.*Conv[23].*|Adjust(Hue|Saturation)")(
  lambda _, xs: _exceeds(xs, 1e19)
)
_rule("ResourceApply.*")(lambda _, xs: not _is_finite([x for x in xs if not x.ndim]))


@_rule("Cast")
def _is_out_of_range(case: case_lib.Case, arrays: list[Any]) -> bool:
  target = op_defs.ELEMENT_TYPES[case.function.nodes[-1].attrs["T"]]
  if not (target.is_integer and comparison.is_float(arrays[0])):
    return False
  whole = np.trunc(comparison.wide(arrays[0]).real)
  return not ((whole >= target.integer_range[0]) & (whole < target.integer_range[1] + 1.0)).all()


# Rounding decides what is singular, and which vectors span a space.
_rule("Matrix(Triangular)?Solve|MatrixInverse|(Log)?MatrixDeterminant|Svd|Qr|SelfAdjointEigV2")(
  lambda _, xs: _is_ill_conditioned(xs[0])
)
_rule("MatrixTriangularSolve")(
  lambda _, xs: _is_ill_conditioned(np.tril(xs[0])) or _is_ill_conditioned(np.triu(xs[0]))
)
_rule("Qr")(lambda case, _: (node := case.only_node()) and node.attrs["full_matrices"])
_rule("Cholesky")(lambda _, xs: (np.linalg.eigvalsh(comparison.wide(xs[0])) < 1e-2).any())
_rule("Qr")(lambda _, xs: _has_negative_zero(xs))

# Whether a hash table finds that the two zeros are equal.
_rule("Unique.*")(lambda _, xs: xs[0].itemsize == 2 and _has_negative_zero(xs))

# It stacks a list that a scatter grew without filling, and leaves the end uninitialised.
_rule("TensorListScatterIntoExistingList")(lambda _, xs: xs[1].max(initial=0) > 4)

# Its shape function and its kernel disagree.
_rule("FusedBatchNormV3")(lambda _, xs: xs[0].ndim == 5 and not xs[0].size)
_rule("MaxPoolV2")(lambda _, xs: xs[2][-1] != xs[1][-1])
_rule("QuantizeAndDequantize.*")(lambda case, xs: _is_range_given(case) and xs[1].ndim == 1)

# The order of unsorted results, and of equal scores in different classes.
_rule("TopKV2")(lambda case, _: (node := case.only_node()) and not node.attrs["sorted"])
_rule("CombinedNonMaxSuppression")(lambda _, xs: np.unique(xs[1]).size < xs[1].size)

# TensorFlow's formula breaks down: erf(inf) is NaN, and erfinv(1e-30) is 0.
_rule("Erf")(lambda _, xs: xs[0].dtype == np.float64 and _exceeds(xs, 1e10))
_rule("Erfinv")(lambda _, xs: xs[0].dtype == np.float64 and (abs(xs[0][xs[0] != 0]) < 1e-4).any())
_rule("Igammac?|Betainc")(lambda _, xs: _exceeds(xs, 1e4))


def _has_batches(case: case_lib.Case) -> bool:
  return any(node.attrs.get("batch_dims") for node in case.function.nodes)


def _has_least_int64(case: case_lib.Case) -> bool:
  """TensorFlow keeps a bad value in 32 bits, in which this one is zero."""
  return any(
    x.dtype == np.int64 and (x == -(2**63)).any() for x in map(case_lib.array_of, case.inputs)
  )


def is_unchecked_misfit(case: case_lib.Case, error: str) -> bool:
  """Whether hlox refused inputs that don't fit, which TensorFlow's kernel reads without a look."""
  misfits = {
    "AvgPool(3D)?Grad": "'grad' must be|doesn't fit in",
    "DenseBincount": "is negative" if _has_least_int64(case) else "^$",
    "Stateless.*V2": "is not Philox",
    "Conv3DBackprop.*|DepthwiseConv2dNative.*": r"must be positive|the filter \[.*\b0\b",
    "ResizeNearestNeighborGrad": "excludes",
    "I?RFFT.*": r"\[.*\b0\b.*\] is shorter",
    "ResourceGather": "has no axis" + "|is not in" * _has_batches(case),
    "TensorListScatterIntoExistingList": "can't hold",
  }
  return any(re.fullmatch(op, case.name) and re.search(text, error) for op, text in misfits.items())
