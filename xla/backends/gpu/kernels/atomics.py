"""Combines a value with an element of memory that other threads may be changing too."""

from collections.abc import Sequence

from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import unsigned_like
from hlox.xla.hlo import element_type as et

_ORDERING = 'syncscope("device") monotonic'
_INTEGER_ATOMICS = {"add": "add", "and": "and", "or": "or", "xor": "xor"}
# For each type that compute capability 9.0 adds as vectors: the instruction, and its registers.
_VECTOR_ATOMICS = {
  et.F32: ("add.v{}.f32", "f"),
  et.F16: ("add.noftz.v{}.f16", "h"),
  et.BF16: ("add.noftz.v{}.bf16", "h"),
}


def most_lanes(module: ll.Module, kind: et.ElementType) -> int:
  """Of a vector that one atomic adds to global memory. That of f32 always flushes."""
  has_vectors = module.machine.cpu == "sm_90" and kind in _VECTOR_ATOMICS
  return 4 if has_vectors and (module.flushes or kind.bits < 32) else 1


def add_vector(thread: Thread, first: ex.Node, updates: Sequence[Value]) -> None:
  """The targets start at `first`, whose address is a multiple of their size."""
  b, (operation, register) = thread.builder, _VECTOR_ATOMICS[first.type]
  pointer = b.assign(f"addrspacecast ptr {thread.address(first)} to ptr addrspace(1)")
  # LLVM has no such atomic.
  registers = ", ".join(f"${n + 1}" for n in range(len(updates)))
  text = f"red.relaxed.gpu.global.{operation.format(len(updates))} [$0], {{{registers}}};"
  constraints = ",".join(["l", *[register] * len(updates), "~{memory}"])
  operands = ", ".join([f"ptr addrspace(1) {pointer}", *map(str, updates)])
  b.statement(f'call void asm sideeffect "{text}", "{constraints}"({operands})')


def combine(thread: Thread, opcode: str, target: ex.Node, update: Value) -> None:
  b, kind = thread.builder, update.type
  operation = None
  if kind.is_integer and kind.bits >= 32:
    extreme = ("" if kind.is_signed else "u") + opcode[:3]
    operation = extreme if opcode in ("maximum", "minimum") else _INTEGER_ATOMICS.get(opcode)
  elif opcode == "add" and (kind is et.F64 or (kind is et.F32 and b.module.flushes)):
    operation = "fadd"  # For f32, the processor's always flushes.
  if operation:
    b.assign(f"atomicrmw {operation} ptr {thread.address(target)}, {update} {_ORDERING}")
  else:
    _compare_and_swap(thread, opcode, target, update)


def _compare_and_swap(thread: Thread, opcode: str, target: ex.Node, update: Value) -> None:
  """Guesses what the element's word holds, and tries again with what it finds."""
  b, kind = thread.builder, update.type
  word, field = et.U64 if kind.bytes == 8 else et.U32, unsigned_like(kind)
  in_word = word.bytes // kind.bytes
  base = thread.bindings[target.data].pointer
  pointer = memory.offset(b, base, word, thread.number(target.index // in_word).value)
  shift = Expr(b, *thread.index(target.index % in_word * (8 * kind.bytes), word, None))
  phis = control.Phis(b)
  guess = Expr(b, *phis.add(ll.constant(word, 0)))
  with phis.loop() as leave_unless:
    old = (guess >> shift).cast("trunc", field)
    held = elementwise.emit(b, "bitcast-convert", [old.value], kind, {})
    combined = elementwise.emit(b, opcode, [held, update], kind, {})
    new = Expr(b, *elementwise.to_memory(b, combined))
    new = new.cast("zext", field) if kind is et.PRED else new.bits()
    changed = guess ^ (old ^ new).cast("zext", word) << shift
    outcome = b.assign(f"cmpxchg ptr {pointer}, {guess}, {changed} {_ORDERING} monotonic")
    found = guess.derive(f"extractvalue {{{ll.type_text(word)}, i1}} {outcome}, 0")
    leave_unless(found.ne(guess).value)
    phis.set_next([found.ref])
