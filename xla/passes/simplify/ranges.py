"""Tracks the least and greatest values of integers, and drops the checks that they settle.

JAX wraps each index as `select(i < 0, i + n, i)`, and guards gathers with tests of bounds. Where
`i` follows a loop's counter or an iota, those are decided here. An op that may wrap has no range.
"""

from collections.abc import Callable, Mapping

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction

Range = tuple[int, int]

_LIMITS = {t: t.integer_range for t in et.ARRAY_TYPES if t.is_integer or t is et.PRED}
_SAME_AS_OPERAND = frozenset(
  {"broadcast", "reshape", "transpose", "slice", "reverse", "dynamic-slice", "gather"}
)
_MAX_SCANNED_ELEMENTS = 1 << 16


class Ranges:
  """The ranges of the instructions of one computation."""

  def __init__(self) -> None:
    self._known: dict[Instruction, Range] = {}

  def assume(self, instruction: Instruction, bounds: Range) -> None:
    self._known[instruction] = bounds

  def among(self, values: Mapping[int, Instruction]) -> dict[int, Range]:
    """The ranges of those of `values` that have one, under the same keys."""
    return {key: self._known[value] for key, value in values.items() if value in self._known}

  def narrow(self, instruction: Instruction) -> Instruction | None:
    """Notes the range of an instruction, and returns anything simpler that ranges show it to be."""
    limits = _LIMITS.get(instruction.shape.type)
    if limits is None:
      return None
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in _TRANSFERS:
      if operands[0].shape.type not in _LIMITS:
        return None
      inputs = [self._known.get(o) or _LIMITS[o.shape.type] for o in operands]
      if (kept := _unchanged_operand(opcode, inputs)) is not None:
        return operands[kept]
      bounds = _TRANSFERS[opcode](instruction, *inputs)
    elif opcode in _SAME_AS_OPERAND:
      bounds = self._known.get(operands[0])
    else:
      bounds = _of_source(instruction)
    if bounds is None or bounds[0] < limits[0] or bounds[1] > limits[1]:
      return None
    self._known[instruction] = bounds
    if bounds[0] == bounds[1] and (opcode in op_table.ELEMENTWISE or opcode == "iota"):
      return make.full(instruction.shape, bounds[0])
    return None


def _of_source(instruction: Instruction) -> Range | None:
  if instruction.opcode == "iota":
    return 0, sizes.highest(instruction.shape.dims[instruction.attrs["iota_dimension"]]) - 1
  if instruction.opcode == "size":
    return sizes.lowest(instruction.attrs["value"]), sizes.highest(instruction.attrs["value"])
  if instruction.opcode == "constant":
    literal = instruction.attrs["literal"]
    if not literal.ndim:
      return int(literal), int(literal)
    if literal.size <= _MAX_SCANNED_ELEMENTS:
      return int(literal.min()), int(literal.max())
  return None


def _unchanged_operand(opcode: str, inputs: list[Range]) -> int | None:
  """The operand that an op is sure to return."""
  match opcode, inputs:
    case "maximum", [a, b]:
      return 0 if a[0] >= b[1] else 1 if b[0] >= a[1] else None
    case "minimum", [a, b]:
      return 0 if a[1] <= b[0] else 1 if b[1] <= a[0] else None
    case "clamp", [low, x, high] if low[1] <= x[0] and x[1] <= high[0]:
      return 1
    case "abs", [x] if x[0] >= 0:
      return 0
    case "remainder", [x, divisor] if x[0] >= 0 and x[1] < divisor[0]:
      return 0
  return None


def _multiply(_: Instruction, a: Range, b: Range) -> Range:
  corners = [x * y for x in a for y in b]
  return min(corners), max(corners)


def _divide(_: Instruction, a: Range, b: Range) -> Range | None:
  return (a[0] // b[1], a[1] // b[0]) if a[0] >= 0 and b[0] > 0 else None


def _remainder(_: Instruction, a: Range, b: Range) -> Range | None:
  return (0 if a[0] >= 0 else 1 - b[1], b[1] - 1) if b[0] > 0 else None


def _and(_: Instruction, a: Range, b: Range) -> Range | None:
  masks = [high for low, high in (a, b) if low >= 0]
  return (0, min(masks)) if masks else None


def _shift_right(_: Instruction, a: Range, b: Range) -> Range | None:
  return (a[0] >> min(b[1], 64), a[1] >> min(b[0], 64)) if a[0] >= 0 and b[0] >= 0 else None


def _clamp(_: Instruction, low: Range, x: Range, high: Range) -> Range:
  return min(max(low[0], x[0]), high[0]), min(max(low[1], x[1]), high[1])


def _convert(convert: Instruction, a: Range) -> Range | None:
  return None if convert.shape.type is et.PRED else a


def _compare(compare: Instruction, a: Range, b: Range) -> Range | None:
  direction, order = compare.attrs["direction"], compare.attrs["type"]
  if order is not None and (order == "SIGNED") != compare.operands[0].shape.type.is_signed:
    return None
  if direction in ("GT", "LE"):
    a, b = b, a
  if direction in ("EQ", "NE"):
    holds = False if a[1] < b[0] or b[1] < a[0] else None
  else:
    holds = True if a[1] < b[0] else False if a[0] >= b[1] else None
  if holds is None:
    return None
  result = int(holds == (direction in ("LT", "GT", "EQ")))
  return result, result


_TRANSFERS: dict[str, Callable[..., Range | None]] = {
  "add": lambda _, a, b: (a[0] + b[0], a[1] + b[1]),
  "subtract": lambda _, a, b: (a[0] - b[1], a[1] - b[0]),
  "negate": lambda _, a: (-a[1], -a[0]),
  "abs": lambda _, a: (0, max(-a[0], a[1])),
  "sign": lambda _, a: ((a[0] > 0) - (a[0] < 0), (a[1] > 0) - (a[1] < 0)),
  "maximum": lambda _, a, b: (max(a[0], b[0]), max(a[1], b[1])),
  "minimum": lambda _, a, b: (min(a[0], b[0]), min(a[1], b[1])),
  "select": lambda _, __, a, b: (min(a[0], b[0]), max(a[1], b[1])),
  "multiply": _multiply,
  "divide": _divide,
  "remainder": _remainder,
  "and": _and,
  "shift-right-logical": _shift_right,
  "clamp": _clamp,
  "convert": _convert,
  "compare": _compare,
}
