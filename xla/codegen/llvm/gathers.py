"""Loads whose lanes have places that are known only at run time."""

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.hlo import element_type as et

# By a register's bytes and an element's: the instruction that permutes lanes, and its type.
_PERMUTATIONS = {
  (64, 4): ("llvm.x86.avx512.permvar.si.512", et.S32),
  (64, 8): ("llvm.x86.avx512.permvar.di.512", et.S64),
  (32, 4): ("llvm.x86.avx2.permd", et.S32),
}


def lane_pointers(
  b: Builder, element_type: et.ElementType, base: str, offsets: Value, count: int
) -> list[str]:
  """The address that each lane has. Offsets go through memory, which beats extracting them."""
  slot = b.alloca(offsets.lanes * offsets.type.bytes)
  b.statement(f"store volatile {offsets}, ptr {slot}")
  kind = ll.type_text(offsets.type)
  places = [memory.offset(b, slot, offsets.type, lane) for lane in range(count)]
  scalars = [b.value(offsets.type, 1, f"load {kind}, ptr {place}") for place in places]
  return [memory.offset(b, base, element_type, scalar) for scalar in scalars]


def look_up(
  b: Builder, element_type: et.ElementType, table: str, size: int, offsets: Value, count: int
) -> Value:
  """Elements of a table of `size`, by the first `count` lanes of `offsets`."""
  lanes = b.machine.vector_bytes // element_type.bytes
  can_permute = (b.machine.vector_bytes, element_type.bytes) in _PERMUTATIONS
  if not can_permute or count < offsets.lanes or count < lanes:
    return memory.gather(b, element_type, table, offsets, count)
  picks: list[vectors.Pick] = []
  for start in range(0, count, lanes):
    part = vectors.part(b, offsets, start, lanes)
    if size <= lanes:
      found = _permute(b, element_type, table, size, part)
    else:
      found = _near_or_far(b, element_type, table, size, part)
    picks += [(found, lane) for lane in range(lanes)]
  return vectors.assemble(b, picks)


def _near_or_far(
  b: Builder, element_type: et.ElementType, table: str, size: int, offsets: Value
) -> Value:
  """Sorted indices mostly lie within one vector of the first, and then need no gather."""
  kind, lanes = offsets.type, offsets.lanes
  first, last = vectors.part(b, offsets, 0, 1), ll.constant(kind, size - lanes)
  start = b.call(f"llvm.umin.{ll.type_suffix(kind)}", kind, 1, [first, last])
  within = b.value(kind, lanes, f"sub {offsets}, {vectors.splat(b, start, lanes).ref}")
  is_far = b.value(et.PRED, lanes, f"icmp uge {within}, {ll.constant(kind, lanes, lanes).ref}")
  near, far, after = b.fresh(), b.fresh(), b.fresh()
  b.statement(f"br i1 {detours.any_lane(Expr(b, *is_far))}, label %{far}, label %{near}\n{near}:")
  permuted = _permute(b, element_type, memory.offset(b, table, element_type, start), lanes, within)
  b.statement(f"br label %{after}\n{far}:")
  gathered = memory.gather(b, element_type, table, offsets, lanes)
  b.statement(f"br label %{after}\n{after}:")
  return control.merge(b, [near, far], [permuted, gathered])


def _permute(
  b: Builder, element_type: et.ElementType, table: str, size: int, offsets: Value
) -> Value:
  """Looks up in a table that fits a register."""
  lanes = offsets.lanes
  name, bits = _PERMUTATIONS[b.machine.vector_bytes, element_type.bytes]
  whole = memory.load(b, bits, table, size)
  whole = vectors.shuffle(b, whole, None, [min(lane, size - 1) for lane in range(lanes)])
  picked = b.call(name, bits, lanes, [whole, elementwise.emit(b, "convert", [offsets], bits, {})])
  return elementwise.emit(b, "bitcast-convert", [picked], element_type, {})
