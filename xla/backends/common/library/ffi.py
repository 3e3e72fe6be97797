"""Plans custom calls of XLA's typed FFI, which xla/pjrt/ffi/call.cc runs."""

import hashlib

import numpy as np

from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import ffi_attributes
from hlox.xla.kernels.records import host_calls as records
from hlox.xla.kernels.records.packing import pack
from hlox.xla.pjrt.ffi import _registry

FUNCTION = "hlox_ffi_call"
HOST, CUDA = "Host", "CUDA"  # XLA's names for the platforms.

# JAX's callbacks on NumPy arrays. hlox serves them itself, on the host.
PYTHON_CALLBACKS = frozenset(
  f"xla_ffi{how}_python_{device}_callback"
  for how in ("", "_partitioned")
  for device in ("cpu", "gpu")
)
_IN_PYTHON = PYTHON_CALLBACKS | {"xla_buffer_python_cpu_callback"}


def handles(op: ir.Instruction) -> bool:
  return op.opcode == "custom-call" and op.attrs["api_version"] == "API_VERSION_TYPED_FFI"


def plan(op: ir.Instruction, platform: str = HOST) -> LibraryCall:
  call = flat_calls.describe(op)
  target = call.target.encode(errors="surrogateescape")
  if b"\0" in target or not _registry.has_handlers(platform, target):
    raise HloError(
      f"{op.name}: no FFI handler is registered for {call.target!r} on the platform {platform}"
    )
  operands = [leaf for operand in op.operands for leaf in operand.shape.leaves()]
  arrays = [*operands, *op.shape.leaves()]
  for array in arrays:
    # XLA packs such elements, and hlox gives each a byte.
    if array.is_array and array.type.bits < 8 and call.target not in _IN_PYTHON:
      raise HloError(f"{op.name}: an FFI handler cannot be given {array}: bitcast it to bytes")
  try:
    dictionary = _dictionary(ffi_attributes.parse(call.opaque))
  except HloError as error:
    raise HloError(f"{op.name}: {error.message}") from None
  described = [records.Array(array.type.number, list(array.dims)) for array in arrays]
  site = records.FfiSite(
    _bytes(platform.encode()), _bytes(target), len(operands), described, dictionary
  )
  # The copies that passes make of a call keep its name, and so share its handler's state.
  digest = hashlib.sha256(f"{op.name!a} {list(pack(site))}".encode()).digest()[:8]
  return LibraryCall(
    FUNCTION,
    pack(records.FfiCall(int.from_bytes(digest, signed=True), site)),
    in_place=tuple(call.in_place),
    blocks=call.target in _IN_PYTHON or op.attrs["custom_call_has_side_effect"],
  )


def _bytes(data: bytes) -> records.Bytes:
  words: list[int] = np.frombuffer(data + bytes(-len(data) % 8), np.int64).tolist()
  return records.Bytes(len(data), words)


def _dictionary(attributes: ffi_attributes.Attributes) -> records.Dictionary:
  entries, kinds = [], records.AttributeKind
  for name in sorted(attributes, key=str.encode):
    key, value = _bytes(name.encode()), attributes[name]
    if isinstance(value, dict):
      entries.append(records.Attribute(key, kinds.DICTIONARY, _dictionary(value)))
    elif isinstance(value, bytes):
      entries.append(records.Attribute(key, kinds.STRING, _bytes(value)))
    else:
      kind = kinds.ARRAY if isinstance(value, np.ndarray) else kinds.SCALAR
      type_, data = et.BY_DTYPE[value.dtype], _bytes(value.tobytes())
      entries.append(records.Attribute(key, kind, records.Numbers(type_.number, value.size, data)))
  return records.Dictionary(entries)
