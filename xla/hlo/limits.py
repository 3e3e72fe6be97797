"""Bounds on programs, so that hostile or broken input is refused before it costs anything."""

import errno
import io
import math
import os
from typing import BinaryIO

from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape

MAX_RANK = 64  # NumPy's own limit.
MAX_ARRAY_BYTES = 1 << 46  # Sums and products of offsets then stay far from 64-bit overflow.
MAX_TUPLE_DEPTH = 64
MAX_TUPLE_LEAVES = 1 << 20
MAX_CALL_DEPTH = 128  # Code may recurse over calls and tuples, though never over instructions.
MAX_INLINED_SIZE = 10_000_000  # A hundred short functions can each call the last one twice.
MAX_DEVICES = 1 << 20
MAX_FILE_BYTES = 4 << 30  # Twice what a proto holds, since a stored executable has constants twice.

_CHUNK_BYTES = 1 << 24
_TOO_DEEP = f"tuples nest more than {MAX_TUPLE_DEPTH} deep"


def check_shape(shape: Shape) -> None:
  """Raises HloError unless `shape` is well formed and within the limits."""
  if not shape.elements:
    _check_leaf(shape)
    return
  level, count = list(shape.elements), 0
  for _ in range(MAX_TUPLE_DEPTH):
    for element in level:
      if not element.elements:
        _check_leaf(element)
    count += sum(len(element.elements) or 1 for element in level)
    if count > MAX_TUPLE_LEAVES:
      raise HloError(f"a tuple holds more than {MAX_TUPLE_LEAVES} values")
    level = [inner for element in level for inner in element.elements]
    if not level:
      return
  raise HloError(_TOO_DEEP)


def check_nesting(value: object) -> None:
  """Raises HloError for Python tuples that are too deep to recurse over."""
  level = [value]
  for _ in range(MAX_TUPLE_DEPTH + 1):
    level = [inner for element in level if isinstance(element, tuple) for inner in element]
    if not level:
      return
  raise HloError(_TOO_DEEP)


def read_file(file: BinaryIO) -> bytes:
  """Raises OSError if there is too much of it. A pipe or a device may have no end."""
  too_large = OSError(errno.EFBIG, f"It is over the limit of {MAX_FILE_BYTES >> 30} GiB for a file")
  if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
    raise too_large
  try:
    with io.BytesIO() as contents:
      while contents.write(file.read(_CHUNK_BYTES)):
        if contents.tell() > MAX_FILE_BYTES:
          raise too_large
      return contents.getvalue()
  except MemoryError:
    raise OSError(errno.ENOMEM, "There is too little memory to hold it") from None


def _check_leaf(shape: Shape) -> None:
  dims = shape.dims
  if shape.layout is not None and sorted(shape.layout) != list(range(len(dims))):
    raise HloError(f"the layout of {shape} is not a permutation of its dimensions")
  if not dims:
    return
  if not shape.is_array:
    raise HloError(f"a {shape.type} has no dimensions")
  if len(dims) > MAX_RANK:
    raise HloError(f"rank {len(dims)} is over the limit of {MAX_RANK}")
  if not all(sizes.may_ascend(0, dim) for dim in dims):
    raise HloError(f"{shape} has a negative dimension")
  if not sizes.may_ascend(math.prod(filter(None, dims)) * shape.type.bytes, MAX_ARRAY_BYTES):
    raise HloError(f"{shape} is too large: an array may take {MAX_ARRAY_BYTES >> 40} TiB at most")
