"""Reads HLO text into a verified module.

Parsing is part of compile time, so it is built around one observation: lines repeat. One regular
expression splits an instruction, and what it says apart from its names (its `Form`) is parsed
and checked only the first time that it is seen.
"""

import re

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import op_table
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import annotations
from hlox.xla.hlo.formats import literal_text
from hlox.xla.hlo.formats import module_header
from hlox.xla.hlo.formats import shape_text
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.formats import synchronous
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats.form import finish
from hlox.xla.hlo.formats.form import Form
from hlox.xla.hlo.formats.scanner import NAME_PATTERN
from hlox.xla.hlo.formats.scanner import Scanner
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape

_NAMED = rf"\s*+(ROOT\s++)?%?({NAME_PATTERN})\s*+=\s*+"
# The usual instruction: root, name, shape, opcode, operands, and attributes up to the line's end.
_ONE_LINE = re.compile(
  rf"{_NAMED}([a-z]\w*+\[[^\]\n]*+\]\S*+|\([^()\n]*+\)) ([\w-]++)\(([^()]*+)\)"
  r"(,[^\n]{0,2000}+(?![^\n])|)(?!\s*+,)"
)
_NAME_AND_EQUALS = re.compile(_NAMED)
_OPCODE = re.compile(r"\s*([\w-]+)\s*\(")
_COMPUTATION = re.compile(rf"\s*(ENTRY\s+)?%?({NAME_PATTERN})\s*")
_ARROW = re.compile(r"\s*->")
_OPERAND_NAME = re.compile(rf"\s*%?({NAME_PATTERN})\s*(,|\))")
_STARTS_SHAPE = re.compile(r"\s*(b?\(|\w+\[)")
_FLAT_METADATA = re.compile(rf'\{{(?:[^{{}}"]++|{syntax.STRING_PATTERN})*+\}}')
_MAX_INLINE_DEPTH = limits.MAX_CALL_DEPTH // 2  # Each level takes several Python frames.
_LEAVES = ("parameter", "constant")  # They have a number or a value in place of operands.

_Names = dict[str, ir.Instruction]
# The word ROOT if any, the name, form, operands and metadata, where the opcode is, and the end.
_Line = tuple[str | None, str, Form, list[ir.Instruction], attributes.Metadata | None, int, int]


def parse_module(text: str, filename: str = "<hlo>") -> ir.Module:
  """Parses and verifies a module. Raises HloError, which says where in `filename` the fault is."""
  return _Parser(Scanner(text, filename)).module()


class _Parser:
  def __init__(self, scanner: Scanner) -> None:
    self._scanner = scanner
    self._text = scanner.text
    self._header = module_header.read_header(scanner)
    self._computations: dict[str, ir.Computation] = {}
    self._depths: dict[ir.Computation, int] = {}
    self._inline_depth = 0
    self._is_dynamic = False
    self._forms: dict[tuple[str, str, str], Form] = {}  # By shape, opcode and attributes.
    self._forms_of_any_shape: dict[tuple[str, str], Form] = {}
    self._metadata: dict[str, attributes.Metadata] = {}
    self._metadata_syntax = syntax.Syntax(
      '{op_name="f/add" source_line=1}',
      lambda text: annotations.parse_metadata(text, self._header.stacks),
    )

  def module(self) -> ir.Module:
    with size_text.declaring(self._header.symbols):
      return self._apply_header(self._entry())

  def _entry(self) -> ir.Computation:
    scanner, position = self._scanner, self._header.end
    entry = last = None
    while last is None or scanner.skip_space(position) < len(self._text):
      start = _COMPUTATION.match(self._text, position)
      if not start:
        raise scanner.expected(position, "a computation")
      if start[2] in self._computations:
        raise scanner.error(start.start(2), f"computation {start[2]} is defined twice")
      if start[1] and entry:
        raise scanner.error(position, f"a second ENTRY computation, after {entry.name}")
      last, position = self._computation(start[2], start.end())
      self._computations[last.name] = last
      entry = last if start[1] else entry
    return entry or last

  def _apply_header(self, entry: ir.Computation) -> ir.Module:
    settings, positions = self._header.settings, self._header.positions
    signature = settings.pop("entry_computation_layout", None)
    aliases, donors = settings.pop("input_output_alias", ()), settings.pop("buffer_donor", ())
    name, requirements = self._header.name or entry.name, settings.pop("requirements", ())
    module = ir.Module(name, entry, aliases, donors, settings, requirements)
    try:
      if signature:
        position = positions["entry_computation_layout"]
        module_header.set_entry_layout(entry, *signature)
      position = positions.get("input_output_alias") or positions.get("buffer_donor", 0)
      verifier.check_aliases(module)
      position = 0
      return finish(module, self._is_dynamic)
    except HloError as error:
      raise self._scanner.error(position, error.message) from None

  def _computation(self, name: str, position: int) -> tuple[ir.Computation, int]:
    """Reads an optional signature and a body. The instructions alone decide the shapes."""
    scanner, result = self._scanner, None
    if self._text.startswith("(", position):
      position = scanner.skip_brackets(position)
      if not (arrow := _ARROW.match(self._text, position)):
        raise scanner.expected(position, "'->' and the result's shape")
      result, position = self._shape(arrow.end())
      position = scanner.skip_space(position)
    if not self._text.startswith("{", position):
      raise scanner.expected(position, f"'{{' to open computation {name}")
    computation, end = self._body(name, position)
    if result is not None and not checks.compatible(result, computation.root.shape):
      message = f"computation {name} is said to return {result}, but its root is "
      raise scanner.error(position, f"{message}{computation.root.shape}")
    return computation, scanner.attributes(end)[1]

  def _body(self, name: str, start: int) -> tuple[ir.Computation, int]:
    names: _Names = {}
    root, depth, position = None, 0, start + 1
    while line := self._line(position, names):
      is_root, label, form, operands, metadata, opcode_position, end = line
      if label in names:
        raise self._scanner.error(position, f"{label} is defined twice in computation {name}")
      try:
        names[label] = form.instantiate(label, operands, metadata)
      except HloError as error:
        raise self._scanner.error(opcode_position, error.message) from None
      if is_root:
        if root is not None:
          raise self._scanner.error(position, f"a second ROOT in {name}, after {root.name}")
        root = names[label]
      if form.is_dynamic:
        self._is_dynamic = True
      if form.depth > depth:
        depth = form.depth
      position = end
    position = self._scanner.skip_space(position)
    if not names or not self._text.startswith("}", position):
      raise self._scanner.expected(position, "an instruction or '}'" if names else "an instruction")
    try:
      instructions = synchronous.make_synchronous(list(names.values()))
      parameters = verifier.ordered_parameters(name, instructions)
      computation = ir.Computation(name, parameters, instructions, root or instructions[-1])
      self._depths[computation] = verifier.call_depth(name, [depth])
    except HloError as error:
      raise self._scanner.error(start, error.message) from None
    return computation, position + 1

  def _line(self, position: int, names: _Names) -> _Line | None:
    """Reads the next instruction, if there is one: at a glance if its form has been seen."""
    key = None
    if line := _ONE_LINE.match(self._text, position):
      is_root, label, shape, opcode, inside, tail = line.groups()
      metadata = None
      if "metadata=" in tail:
        tail, metadata = self._split_metadata(tail, line.start(6))
      if opcode in _LEAVES:
        tail, inside = f"{inside}){tail}", ""
      key = shape, opcode, tail
      if form := self._forms.get(key) or self._reshaped_form(key):
        try:
          operands = [names[x] for x in inside.replace("%", "").split(", ")] if inside else []
          return is_root, label, form, operands, metadata, line.start(4), line.end()
        except KeyError:
          pass  # They have shapes, odd spaces or a mistake.
    if not (named := _NAME_AND_EQUALS.match(self._text, position)):
      return None
    read = named[1], named[2], *self._instruction(named.end(), names)
    if line and key and "metadata" not in key[2] and annotations.CONTROL_PREDECESSORS not in key[2]:
      end = read[-1]
      if end <= line.end() and not self._text[end : line.end()].strip():
        self._forms[key] = self._forms_of_any_shape[key[1:]] = read[2]
    return read

  def _reshaped_form(self, key: tuple[str, str, str]) -> Form | None:
    """Makes a form from one that differs only in its shape."""
    known = self._forms_of_any_shape.get(key[1:])
    if known is None or key[1] == "constant":
      return None
    try:
      shape = shape_text.parse_shape(key[0])
    except HloError:
      return None
    form = self._forms[key] = Form(known.op, shape, known.attrs, known.annotations, known.depth)
    return form

  def _split_metadata(self, tail: str, position: int) -> tuple[str, attributes.Metadata | None]:
    """Takes the metadata out of an instruction's attributes, since it differs from line to line."""
    before, _, rest = tail.partition(", metadata=")
    flat = _FLAT_METADATA.match(rest)
    if not flat or "\\" in before or before.count('"') % 2 or before.count("{") > before.count("}"):
      return tail, None
    return before + rest[flat.end() :], self._parse_metadata(flat[0], position + len(before) + 11)

  def _parse_metadata(self, text: str, position: int) -> attributes.Metadata:
    if text not in self._metadata:
      self._metadata[text] = self._scanner.parse("metadata", self._metadata_syntax, text, position)
    return self._metadata[text]

  def _shape(self, position: int) -> tuple[Shape, int]:
    try:
      return shape_text.read_shape(self._text, position)
    except HloError as error:
      raise self._scanner.error(position, error.message) from None

  def _instruction(
    self, position: int, names: _Names
  ) -> tuple[Form, list[ir.Instruction], attributes.Metadata | None, int, int]:
    """Reads what follows `name =`. Also returns where the opcode starts, and where it all ends."""
    scanner = self._scanner
    shape, position = self._shape(position)
    opcode = _OPCODE.match(self._text, position)
    if not opcode:
      raise scanner.expected(position, "an opcode and '('")
    try:
      form = Form(op_table.lookup_for_reading(opcode[1]), shape, {}, None)
      operands: list[ir.Instruction] = []
      if form.op.name in _LEAVES:
        position = self._leaf(form, opcode.end())
      else:
        operands, position = self._operands(opcode.end(), names)
      found, position = scanner.attributes(position)
      metadata = self._parse_metadata(*found.pop("metadata")) if "metadata" in found else None
      self._attributes(form, found, names)
      form.attrs = op_table.with_defaults(form.op, form.attrs)
    except HloError as error:
      raise error if error.place else scanner.error(opcode.start(1), error.message) from None
    return form, operands, metadata, opcode.start(1), position

  def _leaf(self, form: Form, start: int) -> int:
    """Reads the number of a parameter or the value of a constant."""
    end = self._text.find(")", start) + 1
    if not end or self._text.find("(", start, end) >= 0:
      end = self._scanner.skip_brackets(start - 1)
    text = self._text[start : end - 1]
    if form.op.name == "parameter":
      form.attrs["number"] = self._scanner.parse("parameter", syntax.INTEGER, text, start)
      return end
    try:
      form.attrs["literal"] = literal_text.parse_literal(text, form.shape)
    except HloError as error:
      raise self._scanner.error(start, f"constant: {error.message}") from None
    return end

  def _operands(self, position: int, names: _Names) -> tuple[list[ir.Instruction], int]:
    scanner = self._scanner
    operands: list[ir.Instruction] = []
    if self._text.startswith(")", end := scanner.skip_space(position)):
      return operands, end + 1
    while True:
      shape = None
      name = _OPERAND_NAME.match(self._text, position)
      if not name and _STARTS_SHAPE.match(self._text, position):
        shape, position = self._shape(position)
        name = _OPERAND_NAME.match(self._text, position)
      if not name:
        raise scanner.expected(position, "an operand's name, and then ',' or ')'")
      operand = names.get(name[1])
      if operand is None:
        raise scanner.error(position, f"operand {name[1]} is not defined before this line")
      if shape is not None and not checks.compatible(shape, operand.shape):
        raise scanner.error(position, f"operand {name[1]} is {operand.shape}, not {shape}")
      operands.append(operand)
      position = name.end()
      if name[2] == ")":
        return operands, position

  def _attributes(self, form: Form, found: dict[str, tuple[str, int]], names: _Names) -> None:
    op, extra = form.op, {}
    if "calls" in found and "calls" not in op.attributes:  # XLA's canonical form, for any callee.
      found.setdefault("to_apply", found.pop("calls"))
    if op.name == "compare" and found.pop("order", ("", 0))[0] == "TOTAL":
      found["type"] = ("TOTALORDER", 0)  # As newer XLA spells it.
    if op.name == "conditional" and found.keys() >= {"true_computation", "false_computation"}:
      branches = (found.pop("true_computation"), found.pop("false_computation"))
      form.attrs["branch_computations"] = tuple(self._callee(form, *text) for text in branches)
    elif op.name == "custom-call" and "to_apply" in found:
      form.attrs["called_computations"] = (self._callee(form, *found.pop("to_apply")),)
    for key, (text, position) in found.items():
      kind = op.attributes[key].syntax if key in op.attributes and key not in form.attrs else None
      if kind is syntax.COMPUTATION:
        form.attrs[key] = self._callee(form, text, position)
      elif kind is syntax.COMPUTATIONS:
        form.attrs[key] = self._callees(form, text, position)
      elif kind is not None:
        form.attrs[key] = self._scanner.parse(f"{op.name}: {key}", kind, text, position)
      elif key in annotations.SYNTAXES:
        extra[key] = self._scanner.parse(key, annotations.SYNTAXES[key], text, position)
      elif key == annotations.CONTROL_PREDECESSORS:
        labels = syntax.items_of(text.strip("{}").replace("%", ""))
        if missing := [label for label in labels if label not in names]:
          raise self._scanner.error(position, f"{key}: {missing[0]} is not defined before this")
        extra[key] = tuple(names[label] for label in labels)
      elif key not in annotations.IGNORED:
        raise self._scanner.error(
          self._text.rfind(key, 0, position), f"{op.name}: unknown attribute {key}"
        )
    form.annotations = extra or None

  def _callee(self, form: Form, text: str, position: int) -> ir.Computation:
    if text.startswith("{"):
      self._inline_depth += 1
      if self._inline_depth > _MAX_INLINE_DEPTH:
        raise self._scanner.error(position, f"computations nest more than {_MAX_INLINE_DEPTH} deep")
      callee, _ = self._body("inline", position)
      self._inline_depth -= 1
    elif (name := text.removeprefix("%")) in self._computations:
      callee = self._computations[name]
    else:
      raise self._scanner.error(position, f"computation {excerpt(name)} is not defined before this")
    form.depth = max(form.depth, self._depths[callee])
    return callee

  def _callees(self, form: Form, text: str, position: int) -> tuple[ir.Computation, ...]:
    if not (text.startswith("{") and text.endswith("}")):
      raise self._scanner.expected(position, syntax.COMPUTATIONS.expected)
    if "{" not in text[1:]:
      return tuple(self._callee(form, name, position) for name in syntax.items_of(text[1:-1]))
    callees, end = [], position + len(text)
    while (position := self._text.find("{", position + 1, end)) >= 0:
      callees.append(self._callee(form, "{", position))
      position = self._scanner.skip_brackets(position) - 1
    return tuple(callees)
