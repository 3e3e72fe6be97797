"""Reads and writes NumPy's .npz and .npy files, with the types that NumPy itself lacks.

`np.save` records bf16, f8 and 4-bit arrays only as so many bytes an element, and `np.load` can't
read f8e5m2 back at all. Here, such an array takes the type of the parameter that it is given for.
"""

import ast
from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import math
import pathlib
import re
from typing import Any, IO
import zipfile
import zlib

import numpy as np
import numpy.typing as npt

from hlox.cli import file_kinds
from hlox.cli import files
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import Kind
from hlox.xla.hlo import element_type as et

Array = npt.NDArray[Any]

_MAX_HEADER_BYTES = 1 << 16
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclasses.dataclass(frozen=True)
class StoredArray:
  """An array whose header has been read. Its data is read only once it is known to fit."""

  label: str
  dtype: np.dtype[Any]
  dims: tuple[int, ...]
  fortran_order: bool
  stream: IO[bytes]
  key: str  # Its name in an archive, or "".
  stem: str  # The name of its own .npy file, without the suffix, or "".

  def holds(self, element_type: et.ElementType) -> bool:
    if self.dtype.kind == "V":
      return _is_foreign(element_type.dtype) and self.dtype == f"V{element_type.bytes}"
    return self.dtype.newbyteorder("=") == element_type.dtype

  def read(self, element_type: et.ElementType) -> Array:
    data = self._data()
    values: Array
    if element_type is et.PRED:
      values = np.frombuffer(data, np.uint8) != 0
    elif self.dtype.kind == "V":
      values = np.frombuffer(data, element_type.dtype)
    else:
      values = np.frombuffer(data, self.dtype).astype(element_type.dtype, copy=False)
    return values.reshape(self.dims, order="F" if self.fortran_order else "C")

  def read_strings(self) -> Array:
    """Takes NumPy's bytes or text, and gives objects that are bytes."""
    with _reporting_damage(self.label):
      items = np.frombuffer(self._data(), self.dtype).tolist()
      values = np.array([x.encode() if isinstance(x, str) else x for x in items], object)
    return values.reshape(self.dims, order="F" if self.fortran_order else "C")

  def _data(self) -> bytes:
    size = math.prod(self.dims) * self.dtype.itemsize
    with _reporting_damage(self.label):
      data = self.stream.read(size)
    if len(data) < size:
      raise UserError(f"{self.label} is cut short: it has {len(data):,} of its {size:,} bytes")
    return data

  def __str__(self) -> str:
    known = et.BY_DTYPE.get(self.dtype.newbyteorder("="))
    untyped = f"{self.dtype.itemsize}-byte untyped " if self.dtype.kind == "V" else None
    return f"{known or untyped or self.dtype}[{','.join(map(str, self.dims))}]"


@contextlib.contextmanager
def open_arrays(path: str) -> Iterator[list[StoredArray]]:
  """The arrays of an .npz file in its own order, or the one of an .npy file."""
  name = files.display_name(path)
  with files.reading(path) as file, contextlib.ExitStack() as stack:
    start = file.read(file_kinds.SIGNATURE_BYTES)
    file.seek(0)
    if (kind := file_kinds.by_signature(start)) is Kind.ARRAY:
      yield [_read_header(file, name, stem=pathlib.PurePath(path).stem)]
      return
    if kind is not Kind.ARCHIVE:
      fault = "not a NumPy .npz or .npy file" if start else "the file is empty"
      raise UserError(f"{name}: {fault}; write the inputs with numpy.savez")
    arrays = []
    with _reporting_damage(name):
      archive = stack.enter_context(zipfile.ZipFile(file))
      for member in archive.infolist():
        if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
          key, stream = member.filename.removesuffix(".npy"), archive.open(member)
          arrays.append(_read_header(stack.enter_context(stream), f"array {key!r} of {name}", key))
    yield arrays


def write_arrays(path: str, arrays: Sequence[Array]) -> None:
  """Writes an .npz file, named as by `np.savez` (arr_0, arr_1 and so on), or one .npy file."""
  plain = [x.view(f"V{x.itemsize}") if _is_foreign(x.dtype) else x for x in arrays]
  if any(item.endswith(b"\0") for x in plain if x.dtype == object for item in x.flat):
    raise UserError(f"{path}: NumPy's files can't hold a string that ends in a zero byte")
  plain = [x.astype(bytes) if x.dtype == object else x for x in plain]
  with files.writing(path) as file:
    if path.endswith(".npy"):
      np.save(file, plain[0])
    else:
      np.savez(file, *plain)


def _is_foreign(dtype: np.dtype[Any]) -> bool:
  return dtype.type.__module__ != "numpy"


def _read_header(stream: IO[bytes], label: str, key: str = "", stem: str = "") -> StoredArray:
  try:
    version, _ = np.lib.format.read_magic(stream)
  except ValueError:
    raise UserError(f"{label} is not in NumPy's .npy format") from None
  length = int.from_bytes(stream.read(2 if version == 1 else 4), "little")
  try:
    header = ast.literal_eval(stream.read(min(length, _MAX_HEADER_BYTES)).decode())
    description = header["descr"]
    if isinstance(description, str):
      description = re.sub(r"^.?f1$", "V1", description)
    dtype, dims = np.dtype(description), tuple(map(int, header["shape"]))
    return StoredArray(label, dtype, dims, bool(header["fortran_order"]), stream, key, stem)
  except (ValueError, SyntaxError, TypeError, KeyError, OverflowError, RecursionError):
    raise UserError(f"{label} has a damaged .npy header") from None


@contextlib.contextmanager
def _reporting_damage(label: str) -> Iterator[None]:
  try:
    yield
  except _DAMAGE as error:
    raise UserError(f"{label} is damaged or cut short: {error}") from None
