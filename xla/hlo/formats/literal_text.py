"""The values of constants, to and from text. Every bit survives, NaN payloads included."""

from collections.abc import Callable
import functools
import math
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import shape_text
from hlox.xla.hlo.shape import Shape

Array = np.ndarray[Any, Any]

Fill = Callable[[Shape], Array]  # Makes up the values of a constant that was printed without them.
LEFT_OUT = "its values were left out as {...} when this HLO was written"

_NOT_STRUCTURE = bytes(c for c in range(256) if c not in b"{},")
_SHAPE_PREFIX = re.compile(rf"\s*{shape_text.ARRAY_PATTERN}")
_NAN_WITH_PAYLOAD = re.compile(r"\s*(-?)nan\(0x([0-9a-fA-F]{1,16})\)\s*")
_COMPLEX_PARENTHESES = re.compile(r"(nan\(\w+\))|[()]")
_BRACKETS = re.compile(r"[(){},]")
_TRUTH = {"true": 1, "false": 0, "1": 1, "0": 0}
# The other f8 types have a single NaN.
_PAYLOAD_BITS = {et.F64: 52, et.F32: 23, et.F16: 10, et.BF16: 7}
_PAYLOAD_BITS |= {et.F8E3M4: 4, et.F8E4M3: 3, et.F8E5M2: 2}


def parse_literal(text: str, shape: Shape, fill: Fill | None = None) -> Any:
  """Reads what stands between the parentheses of a constant."""
  is_left_out = fill is not None and text.strip() == "{...}"
  if shape.is_tuple:
    if is_left_out:
      return tuple(parse_literal(text, element, fill) for element in shape.elements)
    return _parse_tuple(text.strip(), shape, fill)
  if not shape.is_array:
    raise HloError(f"a constant cannot be a {shape.type}")
  if fill is not None and is_left_out:
    return _frozen(fill(shape))
  if not shape.dims and len(text) < 64:
    return _parse_scalar(text, shape)
  return _parse_array(text, shape)


@functools.lru_cache(maxsize=1024)
def _parse_scalar(text: str, shape: Shape) -> Array:
  return _parse_array(text, shape)


def _parse_tuple(text: str, shape: Shape, fill: Fill | None) -> tuple[Any, ...]:
  if not (text.startswith("(") and text.endswith(")")):
    raise HloError(f"expected a value of {shape} in parentheses, found {excerpt(text)}")
  text = re.sub(shape_text.ARRAY_PATTERN, "", text[1:-1])
  cuts, depth = [-1], 0
  for bracket in _BRACKETS.finditer(text):
    if bracket[0] != ",":
      depth += 1 if bracket[0] in "({" else -1
    elif depth == 0:
      cuts.append(bracket.start())
  parts = [text[a + 1 : b] for a, b in zip(cuts, [*cuts[1:], len(text)])] if text.strip() else []
  if len(parts) != len(shape.elements):
    raise HloError(f"{shape} has {len(shape.elements)} elements, but the value has {len(parts)}")
  return tuple(parse_literal(part, element, fill) for part, element in zip(parts, shape.elements))


def _parse_array(text: str, shape: Shape) -> Array:
  if "..." in text:
    raise HloError(
      f"{LEFT_OUT}: print it again with print_large_constants, or use the binary proto"
    )
  if prefix := _SHAPE_PREFIX.match(text):
    text = text[prefix.end() :]
  numbers = text.replace("{", " ").replace("}", " ")
  if shape.size == 0:
    if numbers.replace(",", "").strip():
      raise HloError(f"{shape} is empty, but the value is {excerpt(text)}")
    return _frozen(np.zeros(shape.dims, shape.type.dtype))
  parts = 2 if shape.type.is_complex else 1
  if parts == 2:
    numbers = _COMPLEX_PARENTHESES.sub(r"\1", numbers)
  tokens = numbers.split(",")
  if len(tokens) != shape.size * parts:
    raise HloError(f"{shape} needs {shape.size * parts} numbers, but the value has {len(tokens)}")
  structure = "," * (parts - 1)
  for size in reversed(shape.dims):
    structure = "{" + ",".join([structure] * size) + "}"
  if text.encode(errors="replace").translate(None, _NOT_STRUCTURE) != structure.encode():
    raise HloError(f"the braces of {excerpt(text)} don't match {shape}")
  if shape.type.is_float or shape.type.is_complex:
    values = _parse_floats(tokens, et.REAL_PART.get(shape.type, shape.type))
  else:
    values = _parse_integers(tokens, shape.type)
  return _frozen(values.view(shape.type.dtype).reshape(shape.dims))


def _frozen(values: Array) -> Array:
  values.flags.writeable = False
  return values


def _parse_integers(tokens: list[str], element_type: et.ElementType) -> Array:
  values = []
  try:
    for token in tokens:
      values.append(_TRUTH[token.strip()] if element_type is et.PRED else int(token))
  except (KeyError, ValueError):
    raise HloError(f"{excerpt(token)} is not a value of type {element_type}") from None
  low = -(1 << (element_type.bits - 1)) if element_type.is_signed else 0
  for extreme in (min(values), max(values)):
    if not low <= extreme < low + (1 << element_type.bits):
      raise HloError(f"{excerpt(str(extreme))} is out of range for {element_type}")
  return np.array(values, np.int64 if low else np.uint64).astype(element_type.dtype)


def _parse_floats(tokens: list[str], element_type: et.ElementType) -> Array:
  payloads: dict[int, int] = {}
  try:
    wide = np.fromiter(map(float, tokens), np.float64, len(tokens))
  except ValueError:
    wide = np.empty(len(tokens))
    for index, token in enumerate(tokens):
      if nan := _NAN_WITH_PAYLOAD.fullmatch(token):
        payloads[index] = int(nan[2], 16)
        token = nan[1] + "nan"
      try:
        wide[index] = float(token)
      except ValueError:
        raise HloError(f"{excerpt(token)} is not a value of type {element_type}") from None
  with np.errstate(all="ignore"):
    values = wide.astype(element_type.dtype)
    overflowed = np.isfinite(wide) > np.isfinite(values)
  if element_type in et.FINITE_FLOATS:
    overflowed = ~(np.abs(wide) <= float(element_type.finfo.max))
  if overflowed.any():
    raise HloError(f"{excerpt(tokens[overflowed.argmax()])} is out of range for {element_type}")
  for index, payload in payloads.items():
    mask = (1 << _PAYLOAD_BITS.get(element_type, 0)) - 1
    if not 0 < payload <= mask:
      raise HloError(f"{payload:#x} is not a NaN payload of {element_type}")
    bits = values.view(f"u{element_type.bytes}")
    bits[index] = int(bits[index]) & ~mask | payload
  return values


def print_literal(value: Any) -> str:
  """The text between the parentheses of a constant."""
  if isinstance(value, tuple):
    return f"( {', '.join(map(print_literal, value))} )"
  element_type = et.BY_DTYPE[value.dtype]
  flat = np.ascontiguousarray(value).reshape(-1)
  if element_type.is_complex:
    parts = _print_floats(flat.view(flat.real.dtype), et.REAL_PART[element_type])
    items = [f"({real}, {imag})" for real, imag in zip(parts[::2], parts[1::2])]
  elif element_type.is_float:
    items = _print_floats(flat, element_type)
  elif element_type is et.PRED and not value.ndim:
    items = ["true" if value else "false"]
  else:
    items = list(map(str, flat.astype(np.int64 if element_type.is_signed else np.uint64).tolist()))
  for axis in reversed(range(value.ndim)):
    size, count = value.shape[axis], math.prod(value.shape[:axis])
    form = "{{{}}}" if axis == value.ndim - 1 else "{{ {} }}"
    items = [form.format(", ".join(items[i * size : (i + 1) * size])) for i in range(count)]
  return items[0]


def _print_floats(values: Array, element_type: et.ElementType) -> list[str]:
  with np.errstate(all="ignore"):
    wide = values.astype(np.float64)
    if element_type is et.F64:
      items = [repr(x).removesuffix(".0") for x in wide.tolist()]
    else:
      items = [f"{x:g}" for x in wide.tolist()]
      read_back = np.array(list(map(float, items))).astype(values.dtype)
      for index in np.flatnonzero(read_back != values).tolist():
        items[index] = f"{wide[index]:.9g}"
  for index in np.flatnonzero((wide == 0) & np.signbit(wide)).tolist():
    items[index] = "-0.0"  # XLA reads "-0" as the integer 0.
  for index in np.flatnonzero(np.isnan(wide)).tolist():
    items[index] = "-nan" if np.signbit(wide[index]) else "nan"
    if element_type in _PAYLOAD_BITS:
      width = _PAYLOAD_BITS[element_type]
      payload = int(values.view(f"u{element_type.bytes}")[index]) & ((1 << width) - 1)
      if payload != 1 << (width - 1):
        items[index] += f"({payload:#x})"
  return items
