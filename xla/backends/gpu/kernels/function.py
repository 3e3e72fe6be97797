"""A kernel while it is being written: its threads, its shared memory, and how threads meet."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from hlox.xla.backends.gpu.target import WARP
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import unsigned_like
from hlox.xla.hlo import element_type as et

_EVERY_LANE = ll.constant(et.S32, -1)


class Entry(NamedTuple):
  """A finished kernel, and how to launch it."""

  symbol: str
  blocks: int
  threads: int


class Function:
  """Blocks and grids have one dimension. The nth pointer that it takes is `argument(n)`."""

  def __init__(self, module: ll.Module, blocks: int, threads: int) -> None:
    self.builder = ll.Builder(module)
    self.blocks, self.threads = blocks, threads
    self.thread, self.block = (
      self.builder.call(f"llvm.nvvm.read.ptx.sreg.{name}.x", et.S32, 1, [])
      for name in ("tid", "ctaid")
    )
    self._prologue: list[str] = []
    self._shared_bytes = self._exchange_bytes = 0

  @staticmethod
  def argument(number: int) -> str:
    return f"%a{number}"

  def shared(self, size: int) -> str:
    """A pointer to new shared memory, aligned for any vector."""
    name = f"%{self.builder.fresh()}"
    self._prologue.append(f"{name} = getelementptr i8, ptr %memory, i32 {self._shared_bytes}")
    self._shared_bytes += -(-size // 16) * 16
    return name

  def exchange(self, size: int) -> str:
    """Like `shared`, but every call gives the same memory."""
    self._exchange_bytes = max(self._exchange_bytes, size)
    return "%exchange"

  def barrier(self, threads: int) -> None:
    """Waits for a group of threads that is the block or lies within a warp, and for its writes."""
    if threads > WARP:
      self._call("llvm.nvvm.barrier.cta.sync.aligned.all", ll.constant(et.S32, 0))
    elif threads > 1:
      self._call("llvm.nvvm.bar.warp.sync", _EVERY_LANE)

  def _call(self, name: str, argument: Value) -> None:
    self.builder.module.declare(name, "void", ["i32"])
    self.builder.statement(f"call void @{name}({argument})")

  def shuffle(self, mode: str, value: Value, lane: Value) -> Value:
    """Another lane's value: "idx" names it, "up" counts back to it, and "bfly" flips bits."""
    b, kind = self.builder, value.type
    if value.known is not None:
      return value

    def word(x: Expr) -> Expr:
      limit = ll.constant(et.S32, 0 if mode == "up" else WARP - 1)
      arguments = [_EVERY_LANE, x.value, lane, limit]
      return Expr(b, *b.call(f"llvm.nvvm.shfl.sync.{mode}.i32", et.U32, 1, arguments))

    x = Expr(b, *value)
    if kind is et.PRED:
      return word(x.cast("zext", et.U32)).ne(0).value
    bits = x.bits()
    if kind.bytes <= 4:
      return word(bits.cast("zext", et.U32)).cast("trunc", unsigned_like(kind)).bitcast(kind).value
    low, high = (word(h.cast("trunc", et.U32)).cast("zext", et.U64) for h in (bits, bits >> 32))
    return (high << 32 | low).bitcast(kind).value

  def ballot(self, condition: Value) -> Value:
    """A u32 with a bit for each lane of the warp."""
    return self.builder.call("llvm.nvvm.vote.ballot.sync", et.U32, 1, [_EVERY_LANE, condition])

  def key(self) -> Hashable:
    """What is equal for kernels that have been written alike."""
    return self.blocks, self.threads, self._shared_bytes, *self._prologue, self.builder.body()

  def define(self, symbol: str, read_only: Sequence[bool]) -> Entry:
    """Adds it to the module. Memory that is `read_only` is loaded through the faster path."""
    b = self.builder
    b.statement("ret void")
    exchange = self.shared(self._exchange_bytes)
    if self._shared_bytes:
      name = f"{symbol}_memory"
      array = f"[{self._shared_bytes} x i8] undef"
      b.module.globals[name] = f"@{name} = internal addrspace(3) global {array}, align 16"
      b.lines[:0] = [
        f"%memory = addrspacecast ptr addrspace(3) @{name} to ptr",
        *self._prologue,
        f"%exchange = getelementptr i8, ptr {exchange}, i32 0",
      ]
    parameters = [
      f"ptr {'noalias readonly ' * only}{self.argument(n)}" for n, only in enumerate(read_only)
    ]
    attributes = [f'"nvvm.reqntid"="{self.threads}"']
    if self.blocks <= b.machine.multiprocessors:
      # Or ptxas would spill registers to make room for more blocks.
      attributes.append('"nvvm.minctasm"="1"')
    b.define(symbol, "void", parameters, linkage="ptx_kernel", attributes=attributes)
    return Entry(symbol, self.blocks, self.threads)
