"""Calls small kernels that don't depend on one another: in turn, or each as a task of one loop."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu.frame import Address
from hlox.xla.backends.cpu.frame import CONTEXT
from hlox.xla.backends.cpu.kernel_emitter import EmittedKernel
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction

_RUN_EACH = "run_each"
_ENTRIES = 2  # For each task, at the start of that function's closure: a kernel and its closure.


class Call(NamedTuple):
  """Of a kernel that has one task."""

  op: Instruction
  kernel: EmittedKernel
  addresses: Sequence[Address]  # Of its operands and results.

  def closure(self, b: Builder) -> list[str]:
    return [*(address.pointer(b) for address in self.addresses), CONTEXT]


def emit(b: Builder, calls: Sequence[Call], threads: int) -> Iterator[Call]:
  """Yields each call once its part of the code has been emitted, for the profiler's sake."""
  return _in_turn(b, calls) if threads == 1 else _at_once(b, calls, threads)


def _in_turn(b: Builder, calls: Sequence[Call]) -> Iterator[Call]:
  for call in calls:
    abi.run_tasks(b, f"@{call.kernel.symbol}", abi.pointer_table(b, call.closure(b)), 1)
    yield call


def _at_once(b: Builder, calls: Sequence[Call], threads: int) -> Iterator[Call]:
  if _RUN_EACH not in b.module.globals:
    _define_run_each(Builder(b.module))
  filled = _ENTRIES * len(calls)
  table = abi.new_table(b, filled + sum(len(call.addresses) + 1 for call in calls))
  for number, call in enumerate(calls):
    task = [f"@{call.kernel.symbol}", abi.entry_address(b, table, filled)]
    abi.store_entries(b, table, _ENTRIES * number, task, are_many=True)
    abi.store_entries(b, table, filled, closure := call.closure(b), are_many=True)
    filled += len(closure)
    if call is calls[-1]:
      abi.share_tasks(b, CONTEXT, _RUN_EACH, table, len(calls), threads)
    yield call


def _define_run_each(b: Builder) -> None:
  with control.counted_loop(b, Value(et.S64, 1, "%begin"), Value(et.S64, 1, "%end")) as loop:
    task = b.assign(f"getelementptr [{_ENTRIES} x ptr], ptr %closure, {loop.counter}")
    abi.run_tasks(b, abi.table_entry(b, task, 0), abi.table_entry(b, task, 1), 1)
  b.statement("ret void")
  b.define(_RUN_EACH, "void", ["ptr %closure", "i64 %begin", "i64 %end"], linkage="hidden")
