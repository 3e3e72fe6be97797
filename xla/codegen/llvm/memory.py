"""Loads and stores of scalars and vectors. None touches a byte that it wasn't asked for."""

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et


def offset(b: Builder, pointer: str, element_type: et.ElementType, elements: int | Value) -> str:
  """The pointer so many elements further on."""
  if isinstance(elements, Value):
    return b.assign(
      f"getelementptr {ll.type_text(_stored(element_type))}, ptr {pointer}, {elements}"
    )
  if not elements:
    return pointer
  return b.assign(f"getelementptr i8, ptr {pointer}, i64 {elements * element_type.bytes}")


def copy(b: Builder, target: str, source: str, size: int) -> None:
  if size:
    b.module.declare("llvm.memcpy.p0.p0.i64", "void", ["ptr", "ptr", "i64", "i1"])
    b.statement(
      f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 false)"
    )


def lane_mask(count: int, lanes: int) -> Value:
  return ll.constant_vector(et.PRED, [lane < count for lane in range(lanes)])


def power_of_two_pieces(count: int) -> list[tuple[int, int]]:
  """(start, length) of runs that cover `count`, longest first."""
  pieces, start = [], 0
  while start < count:
    length = 1 << ((count - start).bit_length() - 1)
    pieces.append((start, length))
    start += length
  return pieces


def load(b: Builder, element_type: et.ElementType, pointer: str, count: int = 1) -> Value:
  """`count` consecutive elements, in the first lanes of the narrowest vector that holds them."""
  stored = _stored(element_type)
  masks = b.target.has_avx512 or ("avx2" in b.target.features and stored.bytes >= 4)
  parts = []
  for start, length in _pieces(b, stored, count, masks=masks):
    address, lanes = offset(b, pointer, stored, start), vectors.lanes_for(length)
    if length == lanes:
      text = f"load {ll.type_text(stored, lanes)}, ptr {address}, align {stored.bytes}"
      parts.append((b.value(stored, lanes, text), length))
    else:
      parts.append(
        (
          _masked_read(
            b, "load", stored, f"ptr {_align(stored)} {address}", lane_mask(length, lanes)
          ),
          length,
        )
      )
  loaded = parts[0][0] if len(parts) == 1 else vectors.concatenate(b, parts)
  return _from_memory(b, loaded, element_type)


def store(b: Builder, value: Value, pointer: str, count: int = 1) -> None:
  """Stores the first `count` lanes."""
  value = _to_memory(b, value)
  for start, length in _pieces(b, value.type, count, masks=b.target.has_avx512):
    address, piece = offset(b, pointer, value.type, start), vectors.part(b, value, start, length)
    if length == piece.lanes:
      b.statement(f"store {piece}, ptr {address}, align {value.type.bytes}")
    else:
      _masked_write(
        b, "store", piece, f"ptr {_align(value.type)} {address}", lane_mask(length, piece.lanes)
      )


def load_masked(b: Builder, element_type: et.ElementType, pointer: str, mask: Value) -> Value:
  stored = _stored(element_type)
  loaded = _masked_read(b, "load", stored, f"ptr {_align(stored)} {pointer}", mask)
  return _from_memory(b, loaded, element_type)


def gather(
  b: Builder, element_type: et.ElementType, base: str, offsets: Value, count: int
) -> Value:
  stored, lanes = _stored(element_type), offsets.lanes
  pointers = f"<{lanes} x ptr> {_align(stored)} {offset(b, base, stored, offsets)}"
  return _from_memory(
    b, _masked_read(b, "gather", stored, pointers, lane_mask(count, lanes)), element_type
  )


def scatter(b: Builder, value: Value, base: str, offsets: Value, count: int) -> None:
  value = _to_memory(b, value)
  pointers = f"<{value.lanes} x ptr> {_align(value.type)} {offset(b, base, value.type, offsets)}"
  _masked_write(b, "scatter", value, pointers, lane_mask(count, value.lanes))


def _pieces(
  b: Builder, stored: et.ElementType, count: int, *, masks: bool
) -> list[tuple[int, int]]:
  """Where the machine has masked moves, one of them takes what is less than a register."""
  rest = count % (b.target.vector_bytes // stored.bytes) if masks and count & (count - 1) else 0
  return power_of_two_pieces(count - rest) + ([(count - rest, rest)] if rest else [])


def _align(stored: et.ElementType) -> str:
  return f"align {stored.bytes}"


def _intrinsic(operation: str, stored: et.ElementType, lanes: int) -> tuple[str, str]:
  """The name of a masked intrinsic, and the type of its address."""
  name = f"llvm.masked.{operation}.{ll.type_suffix(stored, lanes)}"
  if operation in ("load", "store"):
    return f"{name}.p0", "ptr"
  return f"{name}.v{lanes}p0", f"<{lanes} x ptr>"


def _masked_read(
  b: Builder, operation: str, stored: et.ElementType, address: str, mask: Value
) -> Value:
  name, address_type = _intrinsic(operation, stored, mask.lanes)
  vector = ll.type_text(stored, mask.lanes)
  b.module.declare(name, vector, [address_type, ll.type_text(et.PRED, mask.lanes), vector])
  text = f"call {vector} @{name}({address}, {mask}, {vector} zeroinitializer)"
  return b.value(stored, mask.lanes, text)


def _masked_write(b: Builder, operation: str, value: Value, address: str, mask: Value) -> None:
  name, address_type = _intrinsic(operation, value.type, mask.lanes)
  vector = ll.type_text(value.type, value.lanes)
  b.module.declare(name, "void", [vector, address_type, ll.type_text(et.PRED, mask.lanes)])
  b.statement(f"call void @{name}({value}, {address}, {mask})")


def _stored(element_type: et.ElementType) -> et.ElementType:
  return et.U8 if element_type is et.PRED else element_type


def _from_memory(b: Builder, value: Value, element_type: et.ElementType) -> Value:
  if element_type is et.PRED:
    return b.value(et.PRED, value.lanes, f"icmp ne {value}, zeroinitializer")
  return elementwise.from_memory(b, value) if element_type.bits < 8 else value


def _to_memory(b: Builder, value: Value) -> Value:
  if value.type is et.PRED:
    return b.value(et.U8, value.lanes, f"zext {value} to {ll.type_text(et.U8, value.lanes)}")
  return elementwise.to_memory(b, value) if value.type.bits < 8 else value
