"""What stands before the computations in HLO text: the `HloModule` line and the stack frames."""

from collections.abc import Iterator
import dataclasses
import re
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import annotations
from hlox.xla.hlo.formats import shape_text
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.formats import stack_frames
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.formats.scanner import Scanner
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import Symbol

_MODULE = re.compile(r"\s*HloModule\s+([^\s,]+)")
_TABLE = re.compile(r"\s*(FileNames|FunctionNames|FileLocations|StackFrames)\b(?!\s*[{(.])")
_ROW = re.compile(rf"\s*(\d{{1,9}})\s+({syntax.STRING_PATTERN}|\{{[^{{}}]*\}})")
_INDEX = r"(\{[^{}]*\})"


@dataclasses.dataclass
class Header:
  """A module's header.

  Attributes:
    name: The module's name, or empty if the text has no `HloModule` line.
    settings: The values of that line's attributes.
    positions: Where each of those is in the text.
    symbols: The symbolic sizes whose bounds it gives.
    stacks: The call stack that begins at each frame.
    end: Where the computations start.
  """

  name: str = ""
  settings: dict[str, Any] = dataclasses.field(default_factory=dict)
  positions: dict[str, int] = dataclasses.field(default_factory=dict)
  symbols: tuple[Symbol, ...] = ()
  stacks: dict[int, attributes.Stack] = dataclasses.field(default_factory=dict)
  end: int = 0


def _parse_signature(text: str) -> tuple[tuple[Shape, ...], Shape]:
  parameters, result = syntax.unbrace(text).split("->")
  return shape_text.parse_shape(parameters).elements, shape_text.parse_shape(result)


def _print_signature(entry: ir.Computation) -> str:
  parameters = ", ".join(parameter.shape.to_text() for parameter in entry.parameters)
  return f"{{({parameters})->{entry.root.shape.to_text()}}}"


def _parse_aliases(text: str) -> tuple[attributes.Alias, ...]:
  pattern = rf"{_INDEX}\s*:\s*(?:(\d+)|\(\s*(\d+)\s*,\s*{_INDEX}\s*(?:,\s*(may|must)-alias\s*)?\))"
  return tuple(
    attributes.Alias(
      syntax.parse_integers(output),
      syntax.integer(bare or number),
      syntax.parse_integers(index or "{}"),
      kind == "must",
    )
    for output, bare, number, index, kind in syntax.find_all(pattern, syntax.unbrace(text))
  )


def _print_aliases(aliases: tuple[attributes.Alias, ...]) -> str:
  entries = (
    f"{syntax.print_list(output)}: ({number}, {syntax.print_list(index)}, "
    f"{'must' if must_alias else 'may'}-alias)"
    for output, number, index, must_alias in aliases
  )
  return "{ " + ", ".join(entries) + " }"


def _parse_donors(text: str) -> tuple[tuple[int, tuple[int, ...]], ...]:
  donors = syntax.find_all(rf"\(\s*(\d+)\s*,\s*{_INDEX}\s*\)", syntax.unbrace(text))
  return tuple((syntax.integer(number), syntax.parse_integers(index)) for number, index in donors)


def _print_donors(donors: tuple[tuple[int, tuple[int, ...]], ...]) -> str:
  return "{ " + ", ".join(f"({n}, {syntax.print_list(index)})" for n, index in donors) + " }"


BOUNDS = syntax.Syntax(
  "{1<=batch, 2<=n<=512}",
  lambda text: size_text.parse_bounds(syntax.unbrace(text)),
  lambda symbols: f"{{{size_text.print_bounds(symbols)}}}",
)
REQUIREMENTS = syntax.Syntax(
  "{n >= 3, mod(n, 2) == 0}",
  lambda text: size_text.parse_requirements(syntax.unbrace(text)),
  lambda requirements: f"{{{', '.join(map(symbolic.describe, requirements))}}}",
)
_SETTINGS = {
  "requirements": REQUIREMENTS,
  "entry_computation_layout": syntax.Syntax("{(f32[2]{0})->f32[]}", _parse_signature),
  "input_output_alias": syntax.Syntax("{ {0}: (1, {}, may-alias) }", _parse_aliases),
  "buffer_donor": syntax.Syntax("{ (0, {}) }", _parse_donors),
  "replica_count": syntax.INTEGER,
  "num_partitions": syntax.INTEGER,
  "frontend_attributes": annotations.SYNTAXES["frontend_attributes"],
  "allow_spmd_sharding_propagation_to_parameters": syntax.VERBATIM,
  "allow_spmd_sharding_propagation_to_output": syntax.VERBATIM,
}


def read_header(scanner: Scanner) -> Header:
  """Reads the header. Settings that concern only XLA, such as `is_scheduled`, are dropped."""
  header = Header()
  if module := _MODULE.match(scanner.text):
    header.name = module[1].removeprefix("%")
    found, header.end = scanner.attributes(module.end())
    if "symbols" in found:
      header.symbols = scanner.parse("symbols", BOUNDS, *found["symbols"])
    with size_text.declaring(header.symbols):
      for key, (text, position) in found.items():
        if key in _SETTINGS:
          header.settings[key] = scanner.parse(key, _SETTINGS[key], text, position)
          header.positions[key] = position
  tables: dict[str, dict[int, str]] = {}
  start = header.end
  while table := _TABLE.match(scanner.text, header.end):
    rows = tables[table[1]] = {}
    header.end = table.end()
    while row := _ROW.match(scanner.text, header.end):
      rows[int(row[1])] = row[2]
      header.end = row.end()
  try:
    header.stacks = stack_frames.link(_frames(tables))
  except (KeyError, ValueError):
    raise scanner.error(start, "a stack frame names a location or file that isn't listed") from None
  return header


def _frames(tables: dict[str, dict[int, str]]) -> Iterator[tuple[int, attributes.Frame, int]]:
  for number, row in tables.get("StackFrames", {}).items():
    location = tables["FileLocations"][_field(row, "file_location_id")]
    file = tables["FileNames"][_field(location, "file_name_id")]
    function = tables.get("FunctionNames", {}).get(_field(location, "function_name_id"), '""')
    line = _field(location, "line")
    frame = attributes.Frame(syntax.parse_string(file), line, syntax.parse_string(function))
    yield number, frame, _field(row, "parent_frame_id") - 1  # XLA prints one more than it means.


def _field(row: str, name: str) -> int:
  match = re.search(rf"\b{name}=(-?\d+)", row)
  return int(match[1]) if match else 0


def size_settings(module: ir.Module) -> dict[str, str]:
  """The texts of the symbols' bounds and of the requirements, if there are any."""
  bounds = BOUNDS.print(symbolic.symbols(module))
  texts = {"symbols": bounds, "requirements": REQUIREMENTS.print(module.requirements)}
  return {key: text for key, text in texts.items() if text != "{}"}


def print_header(module: ir.Module, name: str) -> str:
  """The `HloModule` line."""
  parts = [f"HloModule {name}", *(f"{key}={text}" for key, text in size_settings(module).items())]
  if module.aliases:
    parts.append(f"input_output_alias={_print_aliases(module.aliases)}")
  if module.donors:
    parts.append(f"buffer_donor={_print_donors(module.donors)}")
  parts.append(f"entry_computation_layout={_print_signature(module.entry)}")
  for key, value in module.annotations.items():
    if key in _SETTINGS:
      parts.append(f"{key}={_SETTINGS[key].print(value)}")
  return ", ".join(parts)


def set_entry_layout(entry: ir.Computation, parameters: tuple[Shape, ...], result: Shape) -> None:
  """Gives the entry's parameters and root the layouts of its declared signature."""
  try:
    checks.expect_signature("the entry", entry, parameters)
    checks.expect_shape("the result", result, entry.root.shape)
  except HloError as error:
    raise HloError(f"entry_computation_layout: {error.message}") from None
  for parameter, shape in zip(entry.parameters, parameters):
    parameter.shape = shape
  root = entry.root
  if root.shape == result:
    return
  if root.opcode in ("parameter", "bitcast", "custom-call"):  # Their own layouts have a meaning.
    entry.root = ir.Instruction("copy", result, (root,))
    entry.instructions.append(entry.root)
  else:
    root.shape = result
