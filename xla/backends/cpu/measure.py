"""Emits the function that fills a run's table of sizes, from the values of the symbols.

It is a `MeasureFunction` of xla/kernels/abi.h. All arithmetic on sizes happens here, once for a
run, and is checked for overflow. The rest of the program only reads the table.
"""

from collections.abc import Mapping

from hlox.xla.backends.cpu import program
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic

# Stand-ins for what is known only once all the code has been emitted.
_ARENA_BYTES = sizes.symbol("<arena bytes>")
_COST = sizes.symbol("<cost>")
ARENA_START = sizes.symbol("<arena start>")  # The planned arrays follow the spilled ones.

_OVERFLOW = "the sizes are too large"


def begin_table(table: ll.SizeTable, module: ir.Module) -> None:
  """Places what the runtime reads."""
  leaves = [*symbolic.parameter_leaves(module), *module.entry.root.shape.leaves()]
  chosen = [sizes.symbol(*symbol) for symbol in symbolic.symbols(module)]
  table.place(*chosen, _ARENA_BYTES, _COST, *(dim for leaf in leaves for dim in leaf.dims))


def emit(
  module: ll.Module,
  original: ir.Module,
  *,
  arena_start: int,
  arena_bytes: int,
  cost: int,
) -> program.Sizes:
  b, faults, symbols = ll.Builder(module), [_OVERFLOW], symbolic.symbols(original)
  late = {ARENA_START: arena_start, _ARENA_BYTES: arena_bytes, _COST: cost}
  arithmetic = _Arithmetic(b, {sizes.symbols_in(size)[0]: value for size, value in late.items()})

  def require(value: str, least: int, fault: str) -> None:
    faults.append(fault)
    is_less = b.assign(f"icmp slt i64 {value}, {least}")
    control.return_unless_zero(b, b.assign(f"zext i1 {is_less} to i32"), str(len(faults)))

  for place, symbol in enumerate(symbols):
    value = arithmetic.known[symbol.text] = b.assign(f"load i64, ptr {_entry(b, place)}")
    require(value, symbol.least, f"it needs {symbol.text} >= {symbol.least}")
    require(
      b.assign(f"sub i64 0, {value}"), -symbol.most, f"it needs {symbol.text} <= {symbol.most}"
    )
  for requirement in symbolic.requirements(original):
    value = arithmetic.value(requirement)
    arithmetic.stop_on_overflow()
    require(value, 0, f"it needs {symbolic.describe(requirement)}")
  for place, size in enumerate(module.size_table.entries[len(symbols) :], len(symbols)):
    b.statement(f"store volatile i64 {arithmetic.value(size)}, ptr {_entry(b, place)}")
  arithmetic.stop_on_overflow()
  b.statement("ret i32 0")
  b.define(
    program.MEASURE_SYMBOL,
    "i32",
    [f"ptr {ll.SIZES}"],
    linkage="external",
    attributes=ll.UNOPTIMIZED,
  )
  return program.Sizes(len(module.size_table.entries), faults)


def _entry(b: ll.Builder, place: int) -> str:
  return b.assign(f"getelementptr i64, ptr {ll.SIZES}, i64 {place}")


class _Arithmetic:
  def __init__(self, b: ll.Builder, stand_ins: Mapping[sizes.Symbol, int]) -> None:
    self._b = b
    self._stand_ins = stand_ins
    self._overflowed = "false"
    self.known: dict[object, str] = {}

  def stop_on_overflow(self) -> None:
    flag, self._overflowed = self._overflowed, "false"
    control.return_unless_zero(self._b, self._b.assign(f"zext i1 {flag} to i32"), "1")

  def value(self, size: int) -> str:
    if not sizes.is_symbolic(size):
      return str(max(-(1 << 63), min(size, (1 << 63) - 1)))
    if size not in self.known:
      total = ""
      for product, weight in size.terms:
        term = self._product(product)
        term = term if weight == 1 else self._checked("smul", term, self.value(weight))
        total = self._checked("sadd", total, term) if total else term
      self.known[size] = total
    return self.known[size]

  def _product(self, atoms: sizes.Product) -> str:
    if len(atoms) < 2:
      return self._atom(atoms[0]) if atoms else "1"
    if atoms not in self.known:
      self.known[atoms] = self._checked("smul", self._product(atoms[:-1]), self._atom(atoms[-1]))
    return self.known[atoms]

  def _atom(self, atom: sizes.Atom) -> str:
    """Atoms go by their texts, since the passes may have narrowed the bounds of symbols."""
    if atom.text not in self.known:
      if isinstance(atom, sizes.Symbol):
        value = self.value(self._stand_ins[atom])
      elif isinstance(atom, sizes.Positive):
        inner = self.value(atom.value)
        value = self._select(f"slt i64 {inner}, 0", "0", inner)
      else:
        value = self._quotient(self.value(atom.dividend), self.value(atom.divisor))
      self.known[atom.text] = value
    return self.known[atom.text]

  def _quotient(self, dividend: str, divisor: str) -> str:
    b = self._b
    # The processor traps on 0, and on -1 with the least dividend.
    safe = self._select(f"ult i64 {b.assign(f'add i64 {divisor}, 1')}, 2", "1", divisor)
    whole, rest = (b.assign(f"{name} i64 {dividend}, {safe}") for name in ("sdiv", "srem"))
    signs = self._select(f"eq i64 {rest}, 0", "0", b.assign(f"xor i64 {rest}, {safe}"))
    floored = b.assign(f"add i64 {whole}, {b.assign(f'ashr i64 {signs}, 63')}")
    return self._select(
      f"eq i64 {safe}, {divisor}", floored, b.assign(f"mul i64 {whole}, {divisor}")
    )

  def _select(self, comparison: str, on_true: str, on_false: str) -> str:
    holds = self._b.assign(f"icmp {comparison}")
    return self._b.assign(f"select i1 {holds}, i64 {on_true}, i64 {on_false}")

  def _checked(self, operation: str, left: str, right: str) -> str:
    b, name = self._b, f"llvm.{operation}.with.overflow.i64"
    b.module.declare(name, "{i64, i1}", ["i64", "i64"])
    pair = b.assign(f"call {{i64, i1}} @{name}(i64 {left}, i64 {right})")
    result, flag = (b.assign(f"extractvalue {{i64, i1}} {pair}, {n}") for n in (0, 1))
    self._overflowed = b.assign(f"or i1 {self._overflowed}, {flag}")
    return result
