"""Lists the numbers of the bits that are set in an array of bytes, with no branch for each."""

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et

NUMBER = et.U16
SPARE_NUMBERS = 8  # A list is written so many at a time, and needs room for that.

_FUNCTION = "hlox.list_set_bits"
_TABLE = "hlox.set_bits"


def write_list(b: Builder, words: str, count: Value, numbers: str) -> None:
  """Writes to `numbers` which bits of `count` 64-bit `words` are set, from the least."""
  if _FUNCTION not in b.module.globals:
    _define(Builder(b.module))
  b.statement(f"call void @{_FUNCTION}(ptr {words}, {count}, ptr {numbers})")


def _define(b: Builder) -> None:
  rows = ([bit for bit in range(8) if byte >> bit & 1] for byte in range(256))
  text = "".join(f"\\{bit:02X}" for row in rows for bit in row + [0] * (8 - len(row)))
  b.module.globals[_TABLE] = f'@{_TABLE} = private constant [2048 x i8] c"{text}", align 64'
  count = Value(et.S64, 1, "%count")
  zero = ll.constant(et.S64, 0)
  with control.counted_loop(b, zero, count, [zero, ll.constant(NUMBER, 0, 8)]) as loop:
    length, base = loop.carried
    word = memory.offset(b, "%words", et.U64, loop.counter)
    for n in range(8):
      byte = b.value(
        et.S64, 1, f"zext {memory.load(b, et.U8, memory.offset(b, word, et.U8, n))} to i64"
      )
      bits = memory.load(b, et.U8, memory.offset(b, f"@{_TABLE}", et.U64, byte), 8)
      wide = b.value(NUMBER, 8, f"zext {bits} to {ll.type_text(NUMBER, 8)}")
      found = b.value(NUMBER, 8, f"add {wide}, {base.ref}")
      memory.store(b, found, memory.offset(b, "%numbers", NUMBER, length), 8)
      length = b.value(et.S64, 1, f"add {length}, {population(b, byte).ref}")
      base = b.value(NUMBER, 8, f"add {base}, {ll.constant(NUMBER, 8, 8).ref}")
    loop.carried = [length, base]
  b.statement("ret void")
  b.define(_FUNCTION, "void", ["ptr %words", str(count), "ptr %numbers"])


def population(b: Builder, word: Value) -> Value:
  """How many of 64 bits are set."""
  return b.call("llvm.ctpop.i64", et.S64, 1, [word])
