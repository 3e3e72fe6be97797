"""Writes LLVM IR as text: typed SSA values, functions and modules."""

from collections.abc import Iterable, Sequence
import functools
import itertools
import re
import struct
from typing import Any, NamedTuple

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.sizes import is_symbolic
from hlox.xla.machine.description import Machine

_SCALAR_TYPES = {t: f"i{8 * t.bytes}" for t in et.ARRAY_TYPES if not t.is_complex}
_SCALAR_TYPES.update({et.PRED: "i1", et.F32: "float", et.F64: "double"})
_FLUSHES_F32 = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'

METADATA = "!"  # The name under which a module's globals hold its metadata.
SIZES = "%sizes"
# The attributes of a function that LLVM compiles in half the time, to somewhat slower code.
UNOPTIMIZED = ("noinline", "optnone")
_INTEGER_VECTOR = re.compile(r"shufflevector <\d+ x i|^(?!.*shufflevector).* x i\d", re.MULTILINE)


def may_be_unoptimized(lines: Sequence[str]) -> bool:
  """In such a function, LLVM 22 aborts on a `vpblendw`, which any vector of integers may become."""
  return not _INTEGER_VECTOR.search("\n".join(line for line in lines if " x i" in line))


@functools.cache
def type_text(element_type: et.ElementType, lanes: int = 1) -> str:
  """The LLVM type of a value in registers.

  Floats narrower than f32 are held as their bits, and narrower integers are extended to a byte.
  """
  scalar = _SCALAR_TYPES[element_type]
  return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def type_suffix(element_type: et.ElementType, lanes: int = 1) -> str:
  """How the name of an overloaded intrinsic spells a type, such as "v8f32"."""
  scalar = element_type.name if element_type in (et.F32, et.F64) else _SCALAR_TYPES[element_type]
  return scalar if lanes == 1 else f"v{lanes}{scalar}"


class Value(NamedTuple):
  """A scalar (one lane) or a vector (a power of two of lanes) in registers.

  Attributes:
    type: The element type. Never complex.
    lanes: The number of elements.
    ref: The SSA name or the constant's text.
    known: The value of every lane, if that is one number known at compile time.
  """

  type: et.ElementType
  lanes: int
  ref: str
  known: float | None = None

  def __str__(self) -> str:
    """The typed form, as operands are written."""
    return f"{type_text(self.type, self.lanes)} {self.ref}"


def _number_text(element_type: et.ElementType, number: float) -> str:
  if element_type is et.PRED:
    return "true" if number else "false"
  if element_type.is_integer:
    half = 1 << (8 * element_type.bytes - 1)
    return str((int(number) + half) % (2 * half) - half)
  if element_type is et.F64:
    return f"0x{struct.pack('>d', number).hex()}"
  stored = rounded(element_type, number)
  if element_type is et.F32:
    return f"0x{struct.pack('>d', float(stored)).hex()}"
  return str(int(stored.view(f"i{element_type.bytes}")))


def rounded(float_type: et.ElementType, number: float) -> Any:
  """The nearest NumPy scalar of the type."""
  return _from_double(float_type, struct.pack("d", number))  # As keys, -0.0 and 0.0 are equal.


@functools.lru_cache(maxsize=4096)
def _from_double(float_type: et.ElementType, bits: bytes) -> Any:
  with np.errstate(all="ignore"):
    return np.frombuffer(bits, np.float64).astype(float_type.dtype)[0]


def constant(element_type: et.ElementType, number: float, lanes: int = 1) -> Value:
  """`number` in every lane, rounded or wrapped to the type."""
  text = _number_text(element_type, number)
  if lanes > 1:
    text = f"splat ({_SCALAR_TYPES[element_type]} {text})"
  return Value(element_type, lanes, text, number)


def constant_vector(element_type: et.ElementType, numbers: Sequence[float]) -> Value:
  """One number for each lane."""
  texts = [_number_text(element_type, number) for number in numbers]
  if len(set(texts)) == 1:
    return constant(element_type, numbers[0], len(numbers))
  scalar = _SCALAR_TYPES[element_type]
  return Value(element_type, len(texts), f"<{', '.join(f'{scalar} {t}' for t in texts)}>")


class SizeTable:
  """The integers that a run works out from its symbolic sizes before it starts.

  A function that reads them has the table's address in `SIZES`.
  """

  def __init__(self) -> None:
    self.entries: list[int] = []
    self._places: dict[tuple[int, ...], int] = {}

  def place(self, *sizes: int) -> int:
    """Where the table has these, one after another."""
    if sizes not in self._places:
      self._places[sizes] = len(self.entries)
      self.entries += sizes
    return self._places[sizes]


class Module:
  """The globals of one object file."""

  def __init__(self, machine: Machine, *, flushes: bool = False) -> None:
    """`flushes` has the code flush subnormals itself. A CPU is put in that mode for a whole run."""
    self.machine, self.flushes = machine, flushes
    self.globals: dict[str, str] = {}  # The text that declares or defines each name.
    self.more_formulas = 0  # See `detours.inline_or_call`.
    self.size_table = SizeTable()

  def declare(self, name: str, result: str, parameters: Sequence[str]) -> None:
    if name not in self.globals:
      self.globals[name] = f"declare {result} @{name}({', '.join(parameters)})"

  def text(self, definitions: Iterable[str] | None = None) -> str:
    """The whole module, or one that has `definitions` in place of its globals."""
    definitions = self.globals.values() if definitions is None else definitions
    return "\n".join([f'target triple = "{self.machine.triple}"', *definitions, ""])


class Builder:
  """Appends instructions to the body of one function.

  It doesn't track the current block: code that needs a phi's predecessor starts a block of its own.
  """

  def __init__(self, module: Module) -> None:
    self.module = module
    self.machine = module.machine
    self.wide_forms: dict[str, str] = {}  # The f32 that equals each bf16 that was made here.
    self.lines: list[str] = []  # Where instructions go. Loops swap it to nest and to hoist.
    self.before_flushing: dict[str, str] = {}  # For f64 results, by name. See flushing.py.
    self.formulas = 0  # See `detours.inline_or_call`.
    self.attributes: list[str] = []  # The function's, for `define`.
    self._body = self.lines
    self._allocas: list[str] = []
    self._shared_bytes = 0
    self._numbers = itertools.count()

  def fresh(self) -> str:
    """An unused name for a value or a block, without its `%`."""
    return f"v{next(self._numbers)}"

  def statement(self, text: str) -> None:
    """Appends an instruction that has no result, or a label."""
    self.lines.append(text)

  def assign(self, text: str) -> str:
    """Appends an instruction, and returns the name of its result."""
    name = f"%v{next(self._numbers)}"
    self.lines.append(f"{name} = {text}")
    return name

  def value(self, element_type: et.ElementType, lanes: int, text: str) -> Value:
    return Value(element_type, lanes, self.assign(text))

  def in_size_table(self, *sizes: int) -> str:
    return self.assign(
      f"getelementptr i64, ptr {SIZES}, i64 {self.module.size_table.place(*sizes)}"
    )

  def size(self, size: int) -> Value:
    """An integer or a symbolic size, as an s64."""
    if not is_symbolic(size):
      return constant(et.S64, size)
    return self.value(et.S64, 1, f"load i64, ptr {self.in_size_table(size)}")

  def call(
    self, name: str, element_type: et.ElementType, lanes: int, arguments: Sequence[Value]
  ) -> Value:
    """Calls an intrinsic or another function, declaring it if the module lacks it."""
    result = type_text(element_type, lanes)
    if name not in self.module.globals:
      self.module.declare(name, result, [type_text(a.type, a.lanes) for a in arguments])
    return self.value(
      element_type, lanes, f"call {result} @{name}({', '.join(map(str, arguments))})"
    )

  def alloca(self, size: int) -> str:
    """A pointer to `size` bytes of the function's stack frame, aligned for any vector."""
    name = f"%{self.fresh()}"
    self._allocas.append(f"{name} = alloca [{size} x i8], align {64 if size > 16 else 16}")
    return name

  def shared_alloca(self, size: int) -> str:
    """Like `alloca`, but every call gives the same memory."""
    self._shared_bytes = max(self._shared_bytes, size)
    return "%shared"

  def body(self) -> str:
    """The function's text between its braces."""
    shared = [f"%shared = alloca [{self._shared_bytes} x i8], align 16"] * (self._shared_bytes > 0)
    return "\n".join(shared + self._allocas + self._body)

  def define(
    self,
    name: str,
    result: str,
    parameters: Sequence[str],
    *,
    linkage: str = "internal",
    attributes: Sequence[str] = (),
  ) -> None:
    """Adds the finished function to the module. `parameters` are like "ptr %out"."""
    suffix = " ".join(
      ["nounwind", *self.attributes, *attributes, *[_FLUSHES_F32] * self.module.flushes]
    )
    header = f"define {linkage} {result} @{name}({', '.join(parameters)}) {suffix}"
    self.module.globals[name] = f"{header} {{\n{self.body()}\n}}"
