"""One line about an array, and durations and sizes for people to read."""

from typing import Any

import numpy as np

from hlox.cli.archives import Array
from hlox.xla.hlo import element_type as et

_MOST_VALUES_LISTED = 8
_LONGEST_STRING = 40


def shape(array: Array) -> str:
  kind = "string" if array.dtype == object else et.BY_DTYPE[array.dtype]
  return f"{kind}[{','.join(map(str, array.shape))}]"


def values(array: Array) -> str:
  """The values of a small array, or the statistics of a large one."""
  if array.size == 0:
    return "empty"
  if array.size <= _MOST_VALUES_LISTED:
    return _nested(widen(array).tolist())
  if array.dtype == object:
    return f"{number(array.flat[0])} and {array.size - 1:,} more"
  if array.dtype == np.bool_:
    return f"{np.count_nonzero(array):,} of {array.size:,} true"
  wide = widen(array)
  finite = wide[np.isfinite(wide)]
  parts = []
  if finite.size:
    prefix = "magnitude " if wide.dtype.kind == "c" else ""
    with np.errstate(over="ignore", invalid="ignore"):
      finite = np.abs(finite) if prefix else finite
      parts = [f"{prefix}min {number(finite.min().item())}", f"max {number(finite.max().item())}"]
      parts.append(f"mean {number(float(finite.mean(dtype=np.float64)))}")
  nans = np.count_nonzero(np.isnan(wide))
  for name, total in (("NaN", nans), ("infinite", wide.size - finite.size - nans)):
    if total:
      parts.append(f"{total:,} {name}")
  return ", ".join(parts)


def widen(array: Array) -> Array:
  """The same values, in a type that NumPy has full arithmetic for."""
  if array.dtype == object:
    return array
  kind = et.BY_DTYPE[array.dtype]
  if kind.is_float and kind.bits < 32:
    return array.astype(np.float32)
  return array.astype(np.int8) if kind.bits < 8 else array


def number(value: Any) -> str:
  if isinstance(value, bytes):
    text = value.decode(errors="backslashreplace")
    return repr(text[:_LONGEST_STRING] + "..." * (len(text) > _LONGEST_STRING))
  if isinstance(value, bool):
    return str(value).lower()
  return str(value) if isinstance(value, int) else f"{value:.6g}"


def duration(seconds: float) -> str:
  if seconds >= 0.9995:
    return f"{seconds:.2f} s"
  return f"{seconds * 1e3:.3g} ms" if seconds >= 0.0009995 else f"{seconds * 1e6:.3g} us"


def _nested(value: Any) -> str:
  return f"[{', '.join(map(_nested, value))}]" if isinstance(value, list) else number(value)
