"""Draws a module for Graphviz: a box for each computation, and a node for each instruction."""

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.formats import literal_text
from hlox.xla.hlo.formats import printer

_MAX_LINE = 60
_COLORS = {
  "parameter": "#ffe0b2",
  "constant": "#eeeeee",
  "dot": "#bbdefb",
  "convolution": "#bbdefb",
  "reduce": "#e1bee7",
  "reduce-window": "#e1bee7",
  "fusion": "#c8e6c9",
  "while": "#c8e6c9",
  "conditional": "#c8e6c9",
  "call": "#c8e6c9",
}


def to_dot(module: ir.Module) -> str:
  """Solid edges carry operands. A dashed one leads from a computation's root to its caller."""
  lines = [
    f"digraph {_quote(module.name)} {{",
    f"  label={_quote(module.name)}; labelloc=t;",
    '  node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=10];',
  ]
  ids: dict[ir.Instruction, str] = {}
  edges = []
  for number, computation in enumerate(module.computations()):
    title = f"{'ENTRY ' if computation is module.entry else ''}{computation.name}"
    lines += [f"  subgraph cluster_{number} {{", f"    label={_quote(title)};"]
    for position, instruction in enumerate(computation.instructions):
      node = ids[instruction] = f"n{number}_{position}"
      lines.append(f"    {node} [{_style(instruction, instruction is computation.root)}];")
      for index, operand in enumerate(instruction.operands):
        label = f' [label="{index}"]' if len(instruction.operands) > 1 else ""
        edges.append(f"  {ids[operand]} -> {node}{label};")
      edges += (f"  {ids[c.root]} -> {node} [style=dashed];" for c in instruction.callees())
    lines.append("  }")
  return "\n".join((*lines, *edges, "}\n"))


def _style(instruction: ir.Instruction, is_root: bool) -> str:
  operation = instruction.opcode
  if operation == "parameter":
    operation += f"({instruction.attrs['number']})"
  elif operation == "constant" and instruction.shape.is_array and instruction.shape.size <= 4:
    operation += f"({literal_text.print_literal(instruction.attrs['literal'])})"
  label = [instruction.name, operation, repr(instruction.shape)]
  label += printer.print_attributes(instruction)
  plain = "#fff9c4" if instruction.opcode in op_table.ELEMENTWISE else "white"
  style = f'label={_quote(*label)}, fillcolor="{_COLORS.get(instruction.opcode, plain)}"'
  if (metadata := instruction.metadata) and any(metadata):
    place = f"{metadata.source_file}:{metadata.source_line}" if metadata.source_file else ""
    style += f", tooltip={_quote(*filter(None, (metadata.op_name, place)))}"
  return style + (", penwidth=3" if is_root else "")


def _quote(*lines: str) -> str:
  short = (line if len(line) <= _MAX_LINE else line[: _MAX_LINE - 3] + "..." for line in lines)
  escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") for line in short)
  return '"' + "\\n".join(escaped) + '"'
