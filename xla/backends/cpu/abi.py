"""Generated code's side of the calling convention in xla/kernels/abi.h."""

from collections.abc import Sequence
import hashlib

from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.codegen.llvm.builder import Builder

PARALLEL_FOR = "hlox_parallel_for"
LONG_PARALLEL_FOR = "hlox_long_parallel_for"
MARK = "hlox_mark"
STAGE_SLOT = "hlox_stage_slot"
CANCELLED = 2  # The RunStatus.

# A RunContext is read as an array of pointers.
BUFFERS_FIELD = 0
_CANCELLED_FIELD = 1
_SITE_FIELD = 3  # Of the EntryContext in xla/pjrt/cpu/tracing/run_trace.h.
_POINTER_BYTES = 8


def load_entry(b: Builder, table: str, number: int) -> str:
  """The text of an instruction that loads one of an array of pointers."""
  return f"load ptr, ptr {_entry_address(b, table, number)}"


def table_entry(b: Builder, table: str, number: int) -> str:
  return b.assign(load_entry(b, table, number))


def pointer_table(b: Builder, pointers: Sequence[str]) -> str:
  """An array of `pointers`, which lasts until the function makes the next one."""
  table = b.shared_alloca(_POINTER_BYTES * len(pointers))
  for number, pointer in enumerate(pointers):
    b.statement(f"store ptr {pointer}, ptr {_entry_address(b, table, number)}")
  return table


def _entry_address(b: Builder, table: str, number: int) -> str:
  return b.assign(f"getelementptr ptr, ptr {table}, i64 {number}") if number else table


def cancel_flag(b: Builder, context: str) -> str:
  """The i32 that is not zero once the run should stop."""
  flag = table_entry(b, context, _CANCELLED_FIELD)
  return b.assign(f"load atomic i32, ptr {flag} monotonic, align 4")


def parallel_for(b: Builder, context: str, function: str, closure: str, count: int) -> None:
  b.module.declare(PARALLEL_FOR, "void", ["ptr", "ptr", "ptr", "i64"])
  b.statement(
    f"call void @{PARALLEL_FOR}(ptr {context}, ptr @{function}, ptr {closure}, i64 {count})"
  )


def long_parallel_for(b: Builder, context: str, function: str, closure: str, count: int) -> str:
  """Returns the status, which says if the run was cancelled part of the way through."""
  b.module.declare(LONG_PARALLEL_FOR, "i32", ["ptr", "ptr", "ptr", "i64"])
  arguments = f"ptr {context}, ptr @{function}, ptr {closure}, i64 {count}"
  return b.assign(f"call i32 @{LONG_PARALLEL_FOR}({arguments})")


def mark(b: Builder, context: str, span: int) -> None:
  b.module.declare(MARK, "void", ["ptr", "i32"])
  b.statement(f"call void @{MARK}(ptr {context}, i32 {span})")


def store_site(b: Builder, context: str, site: int) -> None:
  b.statement(f"store volatile i32 {site}, ptr {_entry_address(b, context, _SITE_FIELD)}")


def stage_slot(b: Builder) -> str:
  b.module.declare(STAGE_SLOT, "ptr", [])
  return b.assign(f"call ptr @{STAGE_SLOT}()")


def store_stage(b: Builder, slot: str, stage: int) -> None:
  b.statement(f"store volatile i32 {stage}, ptr {slot}")


def call_library(b: Builder, call: LibraryCall, context: str, buffers: str, predicate: str) -> str:
  """Calls a `LibraryFunction`, and returns its status."""
  numbers = ", ".join([f"i64 {number}" for number in call.settings])
  settings = f"settings.{hashlib.sha256(numbers.encode()).hexdigest()[:24]}"
  array = f"[{len(call.settings)} x i64] [{numbers}]"
  b.module.globals[settings] = f"@{settings} = private constant {array}"
  b.module.declare(call.symbol, "i32", ["ptr"] * 4)
  return b.assign(
    f"call i32 @{call.symbol}(ptr {context}, ptr {buffers}, ptr @{settings}, ptr {predicate})"
  )
