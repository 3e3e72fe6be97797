"""Holds each large literal once in a process, however many programs have it.

Equal literals become views of one block of memory, which lives for as long as any of them. The
runtime shares packed weights by address, so those are then held once too.
"""

from collections.abc import Hashable, Iterator
import hashlib
from typing import Any
import weakref

import numpy as np

from hlox.xla.hlo import aligned
from hlox.xla.hlo import ir
from hlox.xla.passes import rewrite

_LARGE_BYTES = 2049  # Smaller ones are part of the code.
_SAMPLE_BYTES = 1024
_COMPARED_AT_ONCE = 1 << 20

_blocks: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()


def is_large(literal: Any) -> bool:
  return isinstance(literal, np.ndarray) and literal.nbytes >= _LARGE_BYTES


def share(literal: Any) -> Any:
  """An equal array, in aligned and row-major memory that all equal ones share."""
  content = as_bytes(literal)
  blocks = (_block_at(key, content) for key in _keys(content))
  block = next(each for each in blocks if _are_equal(each, content))
  is_shared = literal.base is block and literal.flags.c_contiguous
  return literal if is_shared else block.view(literal.dtype).reshape(literal.shape)


def with_shared(module: ir.Module) -> ir.Module:
  """An equal module, whose large literals are shared."""
  shared: dict[int, Any] = {}  # Passes tell that large literals are equal by their identity.

  def rule(op: ir.Instruction) -> ir.Instruction | None:
    if op.opcode != "constant" or not is_large(literal := op.attrs["literal"]):
      return None
    if id(literal) not in shared:
      shared[id(literal)] = share(literal)
    return rewrite.with_attrs(op, (), literal=shared[id(literal)])

  return rewrite.rewrite_module(module, rule)


def share_in_place(module: ir.Module) -> None:
  """For the result of passes on a shared module, whose new literals nobody else has seen."""
  for computation in module.computations():
    for op in computation.instructions:
      if op.opcode == "constant" and is_large(literal := op.attrs["literal"]):
        op.attrs = op.attrs | {"literal": share(literal)}


def as_bytes(literal: Any) -> Any:
  """Its row-major bytes, as an array."""
  return np.ascontiguousarray(literal).reshape(-1).view(np.uint8)


def identity(literal: Any) -> Hashable:
  """The same for large literals that have the same memory, for as long as they live."""
  is_plain = is_large(literal) and literal.flags.c_contiguous
  return (literal.ctypes.data, literal.nbytes) if is_plain else id(literal)


def _keys(content: Any) -> Iterator[Hashable]:
  """A sample tells nearly all weights apart, and saves reading them."""
  yield content.size, content[:: content.size // _SAMPLE_BYTES | 1].tobytes()
  yield hashlib.sha256(content).digest()


def _block_at(key: Hashable, content: Any) -> Any:
  if (block := _blocks.get(key)) is not None:
    return block
  # Views of this refer to it, and not to whatever owns its memory.
  own = np.frombuffer(aligned.contiguous(content).data.toreadonly(), np.uint8)
  return _blocks.setdefault(key, own)


def _are_equal(a: Any, b: Any) -> bool:
  parts = (slice(at, at + _COMPARED_AT_ONCE) for at in range(0, a.size, _COMPARED_AT_ONCE))
  return a.ctypes.data == b.ctypes.data or all(np.array_equal(a[part], b[part]) for part in parts)
