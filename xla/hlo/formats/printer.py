"""Writes HLO text. With the default options, the parser reads back exactly what was printed."""

import dataclasses
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import names
from hlox.xla.hlo import op_table
from hlox.xla.hlo.formats import annotations
from hlox.xla.hlo.formats import literal_text
from hlox.xla.hlo.formats import module_header
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.shape import Shape

_SMALL_CONSTANT = 10  # Elements.


@dataclasses.dataclass
class PrintOptions:
  """What to print. The names are those of XLA's HloPrintOptions."""

  print_large_constants: bool = True
  print_metadata: bool = True
  print_backend_config: bool = True
  print_control_dependencies: bool = True
  print_extra_attributes: bool = True
  print_result_shape: bool = True
  print_operand_shape: bool = False
  print_operand_names: bool = True
  print_program_shape: bool = False
  print_percent: bool = False
  print_ids: bool = True  # The `.3` of `add.3`.
  include_layout_in_shapes: bool = True
  compact_operands: bool = False  # Leaves out all operands after the fourth.
  canonicalize_instruction_names: bool = False
  canonicalize_computations: bool = False  # Numbers them in place of their names.
  indent_amount: int = 0


def print_module(module: ir.Module, options: PrintOptions | None = None) -> str:
  options = options or PrintOptions()
  printer = _Printer(options)
  name = "module" if options.canonicalize_computations else names.sanitize(module.name)
  parts = [module_header.print_header(module, name)]
  parts += (printer.computation(c, c is module.entry) for c in module.computations())
  return "\n\n".join(parts) + "\n"


def print_computation(computation: ir.Computation, options: PrintOptions | None = None) -> str:
  """One computation, without those that it calls."""
  return _Printer(options or PrintOptions()).computation(computation, is_entry=False)


def print_attributes(instruction: ir.Instruction) -> list[str]:
  """The `key=value` of each attribute that doesn't have its default value."""
  return _Printer(PrintOptions()).attributes(instruction)


class _Printer:
  def __init__(self, options: PrintOptions) -> None:
    self._options = options
    self._prefix = "%" if options.print_percent else ""
    self._namer = names.Namer()
    self._computation_namer = names.Namer()
    self._computations: dict[ir.Computation, str] = {}
    self._instructions: dict[ir.Instruction, str] = {}  # Of the current computation, so far.
    self._shapes: dict[Shape, str] = {}

  def computation(self, computation: ir.Computation, is_entry: bool) -> str:
    self._instructions = {}
    indent = "  " * self._options.indent_amount
    lines = [
      f"{indent}  {'ROOT ' if i is computation.root else ''}{self.instruction(i)}"
      for i in computation.instructions
    ]
    head = f"{indent}{'ENTRY ' if is_entry else ''}{self._callee(computation)}"
    if self._options.print_program_shape:
      parameters = ", ".join(
        f"{self._name(p).removeprefix('%')}: {p.shape.to_text(layout=False)}"
        for p in computation.parameters
      )
      head += f" ({parameters}) -> {computation.root.shape.to_text(layout=False)}"
    return "\n".join((f"{head} {{", *lines, f"{indent}}}"))

  def instruction(self, instruction: ir.Instruction) -> str:
    options = self._options
    shape = f"{self._shape(instruction.shape)} " if options.print_result_shape else ""
    parts = [f"{shape}{instruction.opcode}({self._inside(instruction)})"]
    if options.print_extra_attributes:
      parts += self.attributes(instruction)
      if instruction.annotations:
        parts += self._annotations(instruction.annotations)
    if options.print_metadata and instruction.metadata and any(instruction.metadata):
      parts.append(f"metadata={annotations.print_metadata(instruction.metadata)}")
    return f"{self._name(instruction)} = {', '.join(parts)}"

  def attributes(self, instruction: ir.Instruction) -> list[str]:
    if not instruction.attrs or instruction.opcode in ("parameter", "constant"):
      return []
    parts = []
    for key, attribute in op_table.OPS[instruction.opcode].attributes.items():
      value = instruction.attrs.get(key, attribute.default)
      if value == attribute.default and not attribute.always_printed:
        continue
      if key == "branch_computations" and instruction.operands[0].shape.type is et.PRED:
        parts.append(f"true_computation={self._callee(value[0])}")
        parts.append(f"false_computation={self._callee(value[1])}")
      elif attribute.syntax is syntax.COMPUTATIONS:
        parts.append(f"{key}={{{', '.join(map(self._callee, value))}}}")
      elif attribute.syntax is syntax.COMPUTATION:
        parts.append(f"{key}={self._callee(value)}")
      elif key != "backend_config" or self._options.print_backend_config:
        parts.append(f"{key}={attribute.syntax.print(value)}")
    return parts

  def _annotations(self, values: dict[str, Any]) -> list[str]:
    parts = []
    for key, value in values.items():
      if key == annotations.CONTROL_PREDECESSORS:
        # Passes don't keep these up to date: the order of the instructions is what counts.
        known = [self._instructions[i] for i in value if i in self._instructions]
        if known and self._options.print_control_dependencies:
          parts.append(f"{key}={{{', '.join(known)}}}")
      elif key in annotations.SYNTAXES and (
        key != "backend_config" or self._options.print_backend_config
      ):
        parts.append(f"{key}={annotations.SYNTAXES[key].print(value)}")
    return parts

  def _inside(self, instruction: ir.Instruction) -> str:
    options = self._options
    if instruction.opcode == "parameter":
      return str(instruction.attrs["number"])
    if instruction.opcode == "constant":
      size = sum(leaf.size for leaf in instruction.shape.leaves())
      if size > _SMALL_CONSTANT and not options.print_large_constants:
        return "{...}"
      return literal_text.print_literal(instruction.attrs["literal"])
    shown = instruction.operands[:4] if options.compact_operands else instruction.operands
    operands = []
    for operand in shown:
      words = [self._shape(operand.shape)] if options.print_operand_shape else []
      if options.print_operand_names:
        words.append(self._name(operand))
      operands.append(" ".join(words))
    if len(shown) < len(instruction.operands):
      operands.append(f"...(+{len(instruction.operands) - len(shown)})")
    return ", ".join(operands)

  def _shape(self, shape: Shape) -> str:
    if (text := self._shapes.get(shape)) is None:
      text = self._shapes[shape] = shape.to_text(layout=self._options.include_layout_in_shapes)
    return text

  def _name(self, instruction: ir.Instruction) -> str:
    if (name := self._instructions.get(instruction)) is None:
      if self._options.canonicalize_instruction_names:
        name = f"tmp_{len(self._instructions)}"
      else:
        name = self._namer.unique(instruction.name)
      name = self._instructions[instruction] = self._decorate(name)
    return name

  def _callee(self, computation: ir.Computation) -> str:
    if computation not in self._computations:
      hint = computation.name
      if self._options.canonicalize_computations:
        hint = f"computation_{len(self._computations)}"
      self._computations[computation] = self._decorate(self._computation_namer.unique(hint))
    return self._computations[computation]

  def _decorate(self, name: str) -> str:
    return self._prefix + (name if self._options.print_ids else name.partition(".")[0])
