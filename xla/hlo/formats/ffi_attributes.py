"""Reads the attributes of a typed FFI call, which its `backend_config` holds in MLIR's syntax.

For example: `{by = 2.5 : f32, mode = "fast", sizes = dense<[1, 2]> : tensor<2xi64>}`.
"""

import math
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError

# Values are NumPy scalars, flat NumPy arrays, bytes and other dictionaries.
Attributes = dict[str, Any]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[-+\w.$]+|\S')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}
_TYPES = {
  "i1": et.PRED,
  "bf16": et.BF16,
  **{f"f{bits}": et.BY_NAME[f"f{bits}"] for bits in (16, 32, 64)},
  **{
    f"{prefix}{bits}": et.integer(bits, signed=prefix != "ui")
    for prefix in ("i", "si", "ui")
    for bits in (8, 16, 32, 64)
  },
}
_MAX_DEPTH = 64
_MAX_ELEMENTS = 1 << 28  # One value can stand for all of a tensor's.


def parse(text: str) -> Attributes:
  if not text.strip():
    return {}
  reader = _Reader(text)
  try:
    attributes = reader.dictionary(depth=1)
    reader.expect("")
  except (ValueError, OverflowError) as error:
    raise HloError(f"cannot read the attributes {excerpt(text)}: {error}") from None
  return attributes


class _Reader:
  def __init__(self, text: str) -> None:
    self._rest: list[str] = _TOKEN.findall(text)[::-1]

  def _take(self) -> str:
    return self._rest.pop() if self._rest else ""

  def _accept(self, token: str) -> bool:
    found = self._rest[-1:] == [token]
    if found:
      self._rest.pop()
    return found

  def expect(self, *tokens: str) -> None:
    for token in tokens:
      if (found := self._take()) != token:
        raise ValueError(f"expected {token or 'the end'}, but found {found or 'the end'}")

  def dictionary(self, depth: int) -> Attributes:
    if depth > _MAX_DEPTH:
      raise ValueError(f"dictionaries are nested over {_MAX_DEPTH} deep")
    self.expect("{")
    attributes: Attributes = {}
    while not self._accept("}"):
      if attributes:
        self.expect(",")
      name = self._take()
      self.expect("=")
      attributes[_string(name).decode() if name.startswith('"') else name] = self._value(depth)
    return attributes

  def _value(self, depth: int) -> Any:
    if self._rest[-1:] == ["{"]:
      return self.dictionary(depth + 1)
    token = self._take()
    if token.startswith('"'):
      return _string(token)
    if token == "dense":
      return self._tensor()
    if token == "array":
      self.expect("<")
      element_type = _type(self._take())
      self._accept(":")
      return _numbers(self._elements(), element_type)
    if token in ("true", "false"):
      return np.bool_(token == "true")
    if not re.match(r"[-+]?\d", token):
      raise ValueError("a value must be a number, a string, an array or a dictionary")
    implied = et.F64 if "." in token else et.S64
    return _numbers([token], _type(self._take()) if self._accept(":") else implied)[0]

  def _elements(self) -> list[str]:
    """The values up to the closing angle bracket, in row-major order."""
    elements = []
    while (token := self._take()) not in (">", ""):
      if token not in ("[", "]", ","):
        elements.append(token)
    return elements

  def _tensor(self) -> np.typing.NDArray[Any]:
    self.expect("<")
    elements = self._elements()
    self.expect(":", "tensor", "<")
    *dims, name = self._take().split("x")
    element_type = _type(name)
    self.expect(">")
    size = math.prod(map(int, dims))
    if size > _MAX_ELEMENTS:
      raise ValueError(f"an array has over {_MAX_ELEMENTS} elements")
    if elements and elements[0].startswith('"0x'):
      data = np.frombuffer(bytes.fromhex(elements[0][3:-1]), np.uint8)
      if element_type is et.PRED and data.size not in (1, size):
        data = np.unpackbits(data, count=size, bitorder="little")
      values = data != 0 if element_type is et.PRED else data.view(element_type.dtype)
    else:
      values = _numbers(elements, element_type)
    if values.size not in (1, size):
      raise ValueError(f"an array of {size} elements has {values.size} values")
    return np.broadcast_to(values, size).copy()


def _type(name: str) -> et.ElementType:
  if name not in _TYPES:
    raise ValueError(f"an attribute cannot have the type {name}")
  return _TYPES[name]


def _string(token: str) -> bytes:
  def unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 16)]) if len(code) == 2 else _NAMED_ESCAPES.get(code, code)

  return _ESCAPE.sub(unescape, token[1:-1].encode(errors="surrogateescape"))


def _numbers(tokens: list[str], element_type: et.ElementType) -> np.typing.NDArray[Any]:
  if element_type is et.PRED:
    return np.array([token not in ("false", "0") for token in tokens], np.bool_)
  if not element_type.is_float:
    return np.array([int(token, 0) for token in tokens], element_type.dtype)
  values = np.zeros(len(tokens), element_type.dtype)
  bits = values.view(et.integer(element_type.bits, signed=False).dtype)
  for place, token in enumerate(tokens):
    if token.startswith("0x"):  # MLIR gives the bits of a float that has no exact decimal form.
      bits[place] = int(token, 16)
    else:
      values[place] = float(token)
  return values
