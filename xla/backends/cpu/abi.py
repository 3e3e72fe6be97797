"""Generated code's side of the calling convention in xla/kernels/abi.h and sharing.h."""

from collections.abc import Sequence
import hashlib
from typing import NamedTuple

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import SIZES
from hlox.xla.hlo import sizes

SHARE_TASKS = "hlox_share_tasks"
SHARE_TILES = "hlox_share_tiles"
SHARE_COPY = "hlox_share_copy"
LONG_PARALLEL_FOR = "hlox_long_parallel_for"
MARK = "hlox_mark"
STAGE_SLOT = "hlox_stage_slot"
RUNTIME_SYMBOLS = (SHARE_TASKS, SHARE_TILES, SHARE_COPY, LONG_PARALLEL_FOR, MARK)
CANCELLED = 2  # The RunStatus.

# A RunContext is read as an array of pointers.
BUFFERS_FIELD = 0
_CANCELLED_FIELD = 1
_SIZES_FIELD = 3
_SITE_FIELD = 4  # Of the EntryContext in xla/pjrt/cpu/tracing/run_trace.h.
_POINTER_BYTES = 8


class TileLayout(NamedTuple):
  """The `TileLayout` of sharing.h."""

  runs: int
  whole_tasks: int
  short_tasks: int
  most_together: int

  @property
  def sizes(self) -> list[int]:
    """How many tasks a tile may have."""
    most = self.most_together
    return [-(-most >> halvings) for halvings in range((most - 1).bit_length() + 1)]


def load_entry(b: Builder, table: str, number: int) -> str:
  """The text of an instruction that loads one of an array of pointers."""
  return f"load ptr, ptr {entry_address(b, table, number)}"


def table_entry(b: Builder, table: str, number: int) -> str:
  return b.assign(load_entry(b, table, number))


def pointer_table(b: Builder, pointers: Sequence[str]) -> str:
  """An array of `pointers`, which lasts until the function makes the next one."""
  table = new_table(b, len(pointers))
  store_entries(b, table, 0, pointers)
  return table


def new_table(b: Builder, length: int) -> str:
  return b.shared_alloca(_POINTER_BYTES * length)


def store_entries(
  b: Builder, table: str, first: int, pointers: Sequence[str], *, are_many: bool = False
) -> None:
  """LLVM takes quadratic time to reorder hundreds of stores, unless it is forbidden to."""
  store = "store volatile" if are_many else "store"
  for number, pointer in enumerate(pointers, first):
    b.statement(f"{store} ptr {pointer}, ptr {entry_address(b, table, number)}")


def entry_address(b: Builder, table: str, number: int) -> str:
  return b.assign(f"getelementptr ptr, ptr {table}, i64 {number}") if number else table


def find_sizes(b: Builder, context: str) -> None:
  """Lets a function read the table of sizes, if the program has one."""
  if b.module.size_table.entries:
    b.statement(f"{SIZES} = {load_entry(b, context, _SIZES_FIELD)}")


def cancel_flag(b: Builder, context: str) -> str:
  """The i32 that is not zero once the run should stop."""
  flag = table_entry(b, context, _CANCELLED_FIELD)
  return b.assign(f"load atomic i32, ptr {flag} monotonic, align 4")


def run_tasks(b: Builder, function: str, closure: str, count: int) -> None:
  """Calls the `TaskFunction` at an address, on this thread."""
  b.statement(f"call void {function}(ptr {closure}, i64 0, i64 {count})")


def share_tasks(
  b: Builder, context: str, function: str, closure: str, tasks: int | TileLayout, threads: int
) -> None:
  if isinstance(tasks, TileLayout):
    symbol, kind, given = SHARE_TILES, "ptr", settings(b, tasks)
  else:
    symbol, kind, given = SHARE_TASKS, "i64", b.size(tasks).ref
  b.module.declare(symbol, "void", ["ptr", "ptr", "ptr", kind, "i64"])
  arguments = f"ptr {context}, ptr @{function}, ptr {closure}, {kind} {given}, {b.size(threads)}"
  b.statement(f"call void @{symbol}({arguments})")


def share_copy(b: Builder, context: str, target: str, source: str, size: int, parts: int) -> None:
  b.module.declare(SHARE_COPY, "void", ["ptr", "ptr", "ptr", "i64", "i64"])
  arguments = f"ptr {context}, ptr {target}, ptr {source}, {b.size(size)}, {b.size(parts)}"
  b.statement(f"call void @{SHARE_COPY}({arguments})")


def long_parallel_for(b: Builder, context: str, function: str, closure: str, count: int) -> str:
  """Returns the status, which says if the run was cancelled part of the way through."""
  b.module.declare(LONG_PARALLEL_FOR, "i32", ["ptr", "ptr", "ptr", "i64"])
  arguments = f"ptr {context}, ptr @{function}, ptr {closure}, {b.size(count)}"
  return b.assign(f"call i32 @{LONG_PARALLEL_FOR}({arguments})")


def mark(b: Builder, context: str, span: int) -> None:
  b.module.declare(MARK, "void", ["ptr", "i32"])
  b.statement(f"call void @{MARK}(ptr {context}, i32 {span})")


def store_site(b: Builder, context: str, site: int) -> None:
  b.statement(f"store volatile i32 {site}, ptr {entry_address(b, context, _SITE_FIELD)}")


def stage_slot(b: Builder) -> str:
  b.module.declare(STAGE_SLOT, "ptr", [])
  return b.assign(f"call ptr @{STAGE_SLOT}()")


def store_stage(b: Builder, slot: str, stage: int) -> None:
  b.statement(f"store volatile i32 {stage}, ptr {slot}")


def settings(b: Builder, words: Sequence[int]) -> str:
  """The address of an array of integers that doesn't change during a run."""
  if sizes.any_symbolic(words):
    return b.in_size_table(*words)
  numbers = ", ".join([f"i64 {number}" for number in words])
  name = f"settings.{hashlib.sha256(numbers.encode()).hexdigest()[:24]}"
  b.module.globals[name] = f"@{name} = private constant [{len(words)} x i64] [{numbers}]"
  return f"@{name}"


def call_library(
  b: Builder, call: LibraryCall, context: str, buffers: str, predicate: str, words: str = ""
) -> str:
  """Calls a `LibraryFunction`, and returns its status. `words` stands in for its settings."""
  b.module.declare(call.symbol, "i32", ["ptr"] * 4)
  words = words or settings(b, call.settings)
  if call.if_empty:
    is_empty = b.assign(f"icmp eq {b.size(call.if_empty.size)}, 0")
    words = b.assign(
      f"select i1 {is_empty}, ptr {settings(b, call.if_empty.settings)}, ptr {words}"
    )
  return b.assign(
    f"call i32 @{call.symbol}(ptr {context}, ptr {buffers}, ptr {words}, ptr {predicate})"
  )
