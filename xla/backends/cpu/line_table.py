"""Says which op each machine instruction belongs to, by way of LLVM's table of source lines.

An op's number stands in for its line. That changes no instruction, so it costs a run nothing.
"""

from collections.abc import Iterator, Mapping
import struct

from hlox.xla.backends.cpu import elf
from hlox.xla.backends.cpu.program import ENTRY_SYMBOL
from hlox.xla.codegen.llvm import builder as ll

_PREAMBLE = """!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: DebugDirectivesOnly)
!1 = !DIFile(filename: "ops", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 2, !"Dwarf Version", i32 4}
!4 = !DISubroutineType(types: !{})"""
_PREAMBLE_NODES = 5
_FUNCTION = "distinct !DISubprogram(file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)"


class Writer:
  """Labels instructions of the entry function, and of the functions that are cut out of it."""

  def __init__(self, module: ll.Module) -> None:
    self._module = module
    self._nodes: list[str] = []
    self._scopes: dict[ll.Builder, str] = {}
    self._functions: list[str] = []

  def label(self, b: ll.Builder, start: int, number: int) -> None:
    """Gives `number` to the instructions from line `start` on that have none yet."""
    if b not in self._scopes:
      self._scopes[b] = self._add(_FUNCTION)
    location = f"distinct !DILocation(line: {number + 1}, scope: {self._scopes[b]})"
    suffix = ", !dbg " + self._add(location)
    b.lines[start:] = [
      line if line[-1] == ":" or "!dbg" in line else line + suffix for line in b.lines[start:]
    ]

  def has_labels(self, b: ll.Builder) -> bool:
    return b in self._scopes

  def attributes(self, b: ll.Builder, function: str) -> list[str]:
    """What the definition of a function must end with."""
    if b not in self._scopes:
      return []
    self._functions.append(function)
    return [f"!dbg {self._scopes[b]}"]

  def finish(self) -> None:
    """Moves the labelled functions to the end of the code, where the entry is the first of them."""
    if self._functions:
      definitions = self._module.globals
      for function in reversed(self._functions):
        definitions[function] = definitions.pop(function)
      definitions[ll.METADATA] = "\n".join([_PREAMBLE, *self._nodes])

  def _add(self, node: str) -> str:
    name = f"!{_PREAMBLE_NODES + len(self._nodes)}"
    self._nodes.append(f"{name} = {node}")
    return name


def labelled_bytes(object_code: bytes) -> int:
  """The length of the code from the entry on, or 0 if it has no labels."""
  sections = elf.sections(object_code)
  return len(sections[".text"]) - _entry(sections) if ".debug_line" in sections else 0


def read(object_code: bytes) -> list[tuple[int, int]]:
  """Pairs in order: an offset from the entry, and the number of the code that starts there."""
  sections = elf.sections(object_code)
  if ".debug_line" not in sections:
    return []
  entry = _entry(sections)
  addresses = dict(struct.iter_unpack("<Q8xq", sections[".rela.debug_line"]))
  rows = _rows(bytes(sections[".debug_line"]), addresses)
  # Code without a line, such as a spill, is counted with what comes before it.
  return [(address - entry, line - 1) for address, line in rows if line]


def _entry(sections: Mapping[str, memoryview]) -> int:
  return next(s.offset for s in elf.global_symbols(sections) if s.name == ENTRY_SYMBOL)


# DWARF 4, section 6.2.5.
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _CONST_ADD_PC = 0, 1, 2, 3, 8
_END_SEQUENCE, _SET_ADDRESS = 1, 2
_HEADER = struct.Struct("<6xIB2xbBB")
_HEADER_LENGTH_END = 10


def _rows(table: bytes, addresses: dict[int, int]) -> Iterator[tuple[int, int]]:
  """Runs a line number program. `addresses` has the relocations, by their place in `table`."""
  header_length, unit, line_base, line_range, first_special = _HEADER.unpack_from(table)
  place, address, line = _HEADER_LENGTH_END + header_length, 0, 1
  while place < len(table):
    opcode, place = table[place], place + 1
    if opcode >= first_special:
      advance, line_step = divmod(opcode - first_special, line_range)
      address, line = address + unit * advance, line + line_base + line_step
      yield address, line
    elif opcode == _COPY:
      yield address, line
    elif opcode == _CONST_ADD_PC:
      address += unit * ((255 - first_special) // line_range)
    elif opcode == _EXTENDED:
      length, place = _number(table, place)
      address = addresses[place + 1] if table[place] == _SET_ADDRESS else address
      line = 1 if table[place] == _END_SEQUENCE else line
      place += length
    else:
      for _ in range(table[_HEADER.size + opcode - 1]):  # The header counts its operands.
        operand, place = _number(table, place, signed=opcode == _ADVANCE_LINE)
        address += unit * operand if opcode == _ADVANCE_PC else 0
        line += operand if opcode == _ADVANCE_LINE else 0


def _number(data: bytes, place: int, *, signed: bool = False) -> tuple[int, int]:
  """A LEB128 number, and the place after it."""
  value = shift = 0
  while True:
    byte, place = data[place], place + 1
    value, shift = value | (byte & 0x7F) << shift, shift + 7
    if byte < 0x80:
      return value - (1 << shift if signed and byte & 0x40 else 0), place
