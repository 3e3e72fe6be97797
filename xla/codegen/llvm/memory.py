"""Loads and stores of scalars and vectors. None touches a byte that it wasn't asked for."""

from collections.abc import Sequence

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes


def offset(b: Builder, pointer: str, element_type: et.ElementType, elements: int | Value) -> str:
  """The pointer so many elements further on."""
  if sizes.is_symbolic(elements):
    elements = b.size(elements)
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
      f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, {b.size(size)}, i1 false)"
    )


def zeros(b: Builder, size: int) -> str:
  """The address of at least so many bytes, for a load whose value is not wanted."""
  size = max(64, 1 << (size - 1).bit_length())
  b.module.globals[f"zeros.{size}"] = (
    f"@zeros.{size} = private constant [{size} x i8] zeroinitializer, align 64"
  )
  return f"@zeros.{size}"


def lane_mask(count: int, lanes: int) -> Value:
  return ll.constant_vector(et.PRED, [lane < count for lane in range(lanes)])


def load(b: Builder, element_type: et.ElementType, pointer: str, count: int = 1) -> Value:
  """`count` consecutive elements, in the first lanes of the narrowest vector that holds them."""
  stored = _stored(element_type)
  picks: dict[int, vectors.Pick] = {}
  for start, lanes in _cover(count):
    address = offset(b, pointer, stored, start)
    piece = b.value(
      stored, lanes, f"load {ll.type_text(stored, lanes)}, ptr {address}, {_align(stored)}"
    )
    if lanes == count:
      return _from_memory(b, piece, element_type)
    picks = {start + lane: (piece, lane) for lane in range(lanes)} | picks
  return _from_memory(b, vectors.assemble(b, [picks[n] for n in range(count)]), element_type)


def store(b: Builder, value: Value, pointer: str, count: int = 1) -> None:
  """Stores the first `count` lanes."""
  value = _to_memory(b, value)
  for start, lanes in _cover(count):
    address, piece = offset(b, pointer, value.type, start), vectors.part(b, value, start, lanes)
    b.statement(f"store {piece}, ptr {address}, {_align(value.type)}")


def load_aligned(b: Builder, element_type: et.ElementType, pointer: str, count: int) -> list[Value]:
  """A power of two of scalars, in one move from an address that is a multiple of their size."""
  stored = _stored(element_type)
  text = f"load {ll.type_text(stored, count)}, ptr {pointer}, align {count * stored.bytes}"
  whole = b.value(stored, count, text)
  return [_from_memory(b, vectors.part(b, whole, n, 1), element_type) for n in range(count)]


def store_aligned(b: Builder, scalars: Sequence[Value], pointer: str) -> None:
  """The reverse of `load_aligned`."""
  whole, *rest = (_to_memory(b, scalar) for scalar in scalars)
  whole = vectors.splat(b, whole, len(scalars))
  for lane, scalar in enumerate(rest, start=1):
    whole = b.value(whole.type, whole.lanes, f"insertelement {whole}, {scalar}, i32 {lane}")
  b.statement(f"store {whole}, ptr {pointer}, align {whole.lanes * whole.type.bytes}")


def _cover(count: int) -> list[tuple[int, int]]:
  """(start, lanes) of one or two whole vectors, which may overlap, that cover `count` elements.

  A masked move would do, but on Zen 5 it is ten times slower for data outside the nearest cache.
  """
  head = 1 << (count.bit_length() - 1)
  tail = vectors.lanes_for(count - head)
  return [(0, head)] if head == count else [(0, head), (count - tail, tail)]


def load_masked(b: Builder, element_type: et.ElementType, pointer: str, mask: Value) -> Value:
  return _masked_read(b, element_type, pointer, mask, each_lane=False)


def gather(
  b: Builder, element_type: et.ElementType, base: str, offsets: Value, count: int
) -> Value:
  pointers, mask = offset(b, base, element_type, offsets), lane_mask(count, offsets.lanes)
  return _masked_read(b, element_type, pointers, mask, each_lane=True)


def store_masked(b: Builder, value: Value, pointer: str, mask: Value) -> None:
  value, lanes = _to_memory(b, value), value.lanes
  name = f"llvm.masked.store.{ll.type_suffix(value.type, lanes)}.p0"
  b.module.declare(
    name, "void", [ll.type_text(value.type, lanes), "ptr", ll.type_text(et.PRED, lanes)]
  )
  b.statement(f"call void @{name}({value}, ptr {_align(value.type)} {pointer}, {mask})")


def scatter(b: Builder, value: Value, base: str, offsets: Value, mask: Value) -> None:
  value, lanes = _to_memory(b, value), value.lanes
  name = f"llvm.masked.scatter.{ll.type_suffix(value.type, lanes)}.v{lanes}p0"
  types = [ll.type_text(value.type, lanes), f"<{lanes} x ptr>", ll.type_text(et.PRED, lanes)]
  b.module.declare(name, "void", types)
  pointers = f"{types[1]} {_align(value.type)} {offset(b, base, value.type, offsets)}"
  b.statement(f"call void @{name}({value}, {pointers}, {mask})")


def _masked_read(
  b: Builder, element_type: et.ElementType, address: str, mask: Value, *, each_lane: bool
) -> Value:
  stored, lanes = _stored(element_type), mask.lanes
  vector, suffix = ll.type_text(stored, lanes), ll.type_suffix(stored, lanes)
  name, pointer = f"llvm.masked.load.{suffix}.p0", "ptr"
  if each_lane:
    name, pointer = f"llvm.masked.gather.{suffix}.v{lanes}p0", f"<{lanes} x ptr>"
  b.module.declare(name, vector, [pointer, ll.type_text(et.PRED, lanes), vector])
  text = (
    f"call {vector} @{name}({pointer} {_align(stored)} {address}, {mask}, {vector} zeroinitializer)"
  )
  return _from_memory(b, b.value(stored, lanes, text), element_type)


def _align(stored: et.ElementType) -> str:
  return f"align {stored.bytes}"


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
