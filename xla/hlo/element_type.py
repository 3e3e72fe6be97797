"""The types of array elements, with their text names, proto numbers and NumPy dtypes."""

from collections.abc import Iterator, Mapping
import dataclasses
import enum
import functools
import importlib
from types import ModuleType
from typing import Any

import numpy as np


class Kind(enum.Enum):
  PRED = enum.auto()
  SIGNED = enum.auto()
  UNSIGNED = enum.auto()
  FLOAT = enum.auto()
  COMPLEX = enum.auto()
  OTHER = enum.auto()  # Tuples, tokens and opaque values: not arrays.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ElementType:
  """One element type. Each exists once, so compare with `is`."""

  name: str
  number: int  # In the PrimitiveType enum of the protos.
  kind: Kind
  bits: int
  dtype_name: str

  @functools.cached_property
  def dtype(self) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(getattr(self._library, self.dtype_name))
    return dtype

  @property
  def finfo(self) -> Any:
    """The limits of a float type, as `np.finfo` gives them."""
    return self._library.finfo(self.dtype)

  @property
  def integer_range(self) -> tuple[int, int]:
    """The least and greatest values of an integer type, or of pred."""
    if self.kind is Kind.PRED:
      return 0, 1
    least = -(1 << self.bits - 1) if self.is_signed else 0
    return least, least + (1 << self.bits) - 1

  @property
  def _library(self) -> ModuleType:
    """ml_dtypes loads on demand: registering its ufunc loops with NumPy takes most of a second."""
    return np if hasattr(np, self.dtype_name) else importlib.import_module("ml_dtypes")

  @property
  def bytes(self) -> int:
    """The size in memory. Types narrower than a byte take a whole one."""
    return (self.bits + 7) // 8

  @property
  def mask(self) -> int:
    """The bits that hold a value. In memory, the others of its byte are written as zeros."""
    return (1 << self.bits) - 1

  @property
  def is_integer(self) -> bool:
    return self.kind is Kind.SIGNED or self.kind is Kind.UNSIGNED

  @property
  def is_signed(self) -> bool:
    return self.kind is Kind.SIGNED

  @property
  def is_float(self) -> bool:
    return self.kind is Kind.FLOAT

  @property
  def is_complex(self) -> bool:
    return self.kind is Kind.COMPLEX

  def __repr__(self) -> str:
    return self.name

  def __reduce__(self) -> str:
    return self.name.upper()


BY_NAME: dict[str, ElementType] = {}


def _declare(name: str, number: int, kind: Kind, bits: int, dtype_name: str) -> ElementType:
  BY_NAME[name] = ElementType(name, number, kind, bits, dtype_name)
  return BY_NAME[name]


PRED = _declare("pred", 1, Kind.PRED, 8, "bool")
S1 = _declare("s1", 30, Kind.SIGNED, 1, "int1")
S2 = _declare("s2", 26, Kind.SIGNED, 2, "int2")
S4 = _declare("s4", 21, Kind.SIGNED, 4, "int4")
S8 = _declare("s8", 2, Kind.SIGNED, 8, "int8")
S16 = _declare("s16", 3, Kind.SIGNED, 16, "int16")
S32 = _declare("s32", 4, Kind.SIGNED, 32, "int32")
S64 = _declare("s64", 5, Kind.SIGNED, 64, "int64")
U1 = _declare("u1", 31, Kind.UNSIGNED, 1, "uint1")
U2 = _declare("u2", 27, Kind.UNSIGNED, 2, "uint2")
U4 = _declare("u4", 22, Kind.UNSIGNED, 4, "uint4")
U8 = _declare("u8", 6, Kind.UNSIGNED, 8, "uint8")
U16 = _declare("u16", 7, Kind.UNSIGNED, 16, "uint16")
U32 = _declare("u32", 8, Kind.UNSIGNED, 32, "uint32")
U64 = _declare("u64", 9, Kind.UNSIGNED, 64, "uint64")
F4E2M1FN = _declare("f4e2m1fn", 32, Kind.FLOAT, 4, "float4_e2m1fn")
F6E2M3FN = _declare("f6e2m3fn", 36, Kind.FLOAT, 6, "float6_e2m3fn")
F6E3M2FN = _declare("f6e3m2fn", 35, Kind.FLOAT, 6, "float6_e3m2fn")
F8E3M4 = _declare("f8e3m4", 29, Kind.FLOAT, 8, "float8_e3m4")
F8E4M3 = _declare("f8e4m3", 28, Kind.FLOAT, 8, "float8_e4m3")
F8E4M3FN = _declare("f8e4m3fn", 20, Kind.FLOAT, 8, "float8_e4m3fn")
F8E4M3FNUZ = _declare("f8e4m3fnuz", 25, Kind.FLOAT, 8, "float8_e4m3fnuz")
F8E4M3B11FNUZ = _declare("f8e4m3b11fnuz", 23, Kind.FLOAT, 8, "float8_e4m3b11fnuz")
F8E5M2 = _declare("f8e5m2", 19, Kind.FLOAT, 8, "float8_e5m2")
F8E5M2FNUZ = _declare("f8e5m2fnuz", 24, Kind.FLOAT, 8, "float8_e5m2fnuz")
F8E5M3FNU = _declare("f8e5m3fnu", 37, Kind.FLOAT, 8, "float8_e5m3fnu")
F8E8M0FNU = _declare("f8e8m0fnu", 33, Kind.FLOAT, 8, "float8_e8m0fnu")
F16 = _declare("f16", 10, Kind.FLOAT, 16, "float16")
BF16 = _declare("bf16", 16, Kind.FLOAT, 16, "bfloat16")
F32 = _declare("f32", 11, Kind.FLOAT, 32, "float32")
F64 = _declare("f64", 12, Kind.FLOAT, 64, "float64")
C64 = _declare("c64", 15, Kind.COMPLEX, 64, "complex64")
C128 = _declare("c128", 18, Kind.COMPLEX, 128, "complex128")
TUPLE = _declare("tuple", 13, Kind.OTHER, 0, "object_")
OPAQUE = _declare("opaque", 14, Kind.OTHER, 0, "object_")
TOKEN = _declare("token", 17, Kind.OTHER, 0, "object_")

ARRAY_TYPES = tuple(t for t in BY_NAME.values() if t.kind is not Kind.OTHER)
BY_NUMBER = {t.number: t for t in BY_NAME.values()}
BY_DTYPE_NAME = {t.dtype_name: t for t in ARRAY_TYPES}
REAL_PART = {C64: F32, C128: F64}
COMPLEX_OF = {F32: C64, F64: C128}
UNSIGNED_FLOATS = (F8E5M3FNU, F8E8M0FNU)  # A negative number becomes NaN.
FINITE_FLOATS = (F4E2M1FN, F6E2M3FN, F6E3M2FN)  # Overflow saturates, and NaN becomes -0.


class _ByDtype(Mapping[np.dtype[Any], ElementType]):
  """Looks a dtype up without making all the others."""

  def __init__(self) -> None:
    self._found: dict[np.dtype[Any], ElementType] = {}

  def __getitem__(self, dtype: np.dtype[Any]) -> ElementType:
    found = self._found.get(dtype)
    if found is None:
      found = BY_DTYPE_NAME.get(dtype.name)
      if found is None or found.dtype != dtype:
        raise KeyError(dtype)
      self._found[dtype] = found
    return found

  def __iter__(self) -> Iterator[np.dtype[Any]]:
    return (t.dtype for t in ARRAY_TYPES)

  def __len__(self) -> int:
    return len(ARRAY_TYPES)


BY_DTYPE = _ByDtype()


def integer(bits: int, *, signed: bool) -> ElementType:
  return BY_NAME[f"{'s' if signed else 'u'}{bits}"]
