"""Recognises the comparators that order by keys, however their logic is written.

A comparison of the same view of an operand's two elements has three outcomes. If the comparator is
logic over such comparisons, then trying outcomes shows which key decides first, and which next.
"""

from collections.abc import Mapping
import enum
import math
from typing import NamedTuple

from hlox.xla.backends.common.library.sort_keys import Key
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir

_MOST_STEPS = 1 << 20
# The signs of (first - second) for which each direction holds.
_SIGNS = {"LT": (-1,), "LE": (-1, 0), "EQ": (0,), "NE": (-1, 1), "GE": (0, 1), "GT": (1,)}


class _Class(enum.Enum):
  """The floats that JAX's comparator treats apart."""

  ZERO = enum.auto()
  NAN = enum.auto()
  OTHER = enum.auto()


class _Comparison(NamedTuple):
  key: Key
  signs: tuple[int, ...]


def keys_of(comparator: ir.Computation) -> list[Key]:
  """The keys whose lexicographic order the comparator is, or none if that can't be shown."""
  comparisons = {i: c for i in comparator.instructions if (c := _as_comparison(i))}
  candidates = list(dict.fromkeys(comparison.key for comparison in comparisons.values()))
  logic = [i for i in comparator.instructions if i.shape.type is et.PRED]
  tied: dict[Key, int] = {}
  keys: list[Key] = []
  steps = 0

  def outcome(signs: Mapping[Key, int]) -> bool | None:
    return _evaluate(logic, comparisons, signs).get(comparator.root)

  while outcome(tied) is not False:
    for key in candidates:
      steps += len(logic)
      outcomes = outcome({**tied, key: -1}), outcome({**tied, key: 1})
      if outcomes in ((True, False), (False, True)) or steps > _MOST_STEPS:
        break
    else:
      return []
    if steps > _MOST_STEPS:
      return []
    candidates.remove(key)
    tied[key] = 0
    keys.append(key._replace(descending=bool(outcomes[1])))
  # An unused comparison can't have mattered even with a NaN, since its outcome was left open.
  return keys


def _evaluate(
  logic: list[ir.Instruction],
  comparisons: Mapping[ir.Instruction, _Comparison],
  signs: Mapping[Key, int],
) -> dict[ir.Instruction, bool | None]:
  """Three-valued logic: None is a value that the given signs leave open."""
  values: dict[ir.Instruction, bool | None] = {}
  for instruction in logic:
    operands = [values.get(operand) for operand in instruction.operands]
    opcode, value = instruction.opcode, None
    if comparison := comparisons.get(instruction):
      sign = signs.get(comparison.key)
      value = None if sign is None else sign in comparison.signs
    elif opcode == "constant":
      value = bool(instruction.attrs["literal"])
    elif opcode in ("and", "or"):
      decisive = opcode == "or"
      value = decisive if decisive in operands else None if None in operands else not decisive
    elif opcode == "not" and operands[0] is not None:
      value = not operands[0]
    elif opcode == "select" and operands[0] is not None:
      value = operands[1] if operands[0] else operands[2]
    values[instruction] = value
  return values


def _as_comparison(instruction: ir.Instruction) -> _Comparison | None:
  if instruction.opcode != "compare":
    return None
  first, second = map(_as_view, instruction.operands)
  if first is None or second is None or first._replace(operand=first.operand ^ 1) != second:
    return None
  key = first._replace(operand=first.operand // 2)
  if key.type.is_float and instruction.attrs["type"] != "TOTALORDER":
    key = key._replace(merges_zeros=True, rejects_nan=True)
  if key.type.bytes == 1 and (key.rejects_nan or key.type is et.F8E8M0FNU):
    return None  # The table of ranks can neither report a NaN nor flush a subnormal.
  signs = _SIGNS[instruction.attrs["direction"]]
  return _Comparison(key, tuple(-sign for sign in signs) if first.operand % 2 else signs)


def _as_view(value: ir.Instruction) -> Key | None:
  """A parameter, perhaps with its zeros or NaNs made one. `operand` is the parameter's number."""
  parameter = value
  while parameter.opcode == "select" and value.shape.type.is_float:
    _, on_true, on_false = parameter.operands
    parameter = on_false if on_true.opcode == "constant" else on_true
  if parameter.opcode != "parameter" or value.shape.type.is_complex:
    return None
  zero, nan, other = (_choice(value, parameter, kind) for kind in _Class)
  merges_zeros = _number(zero) == 0
  merges_nans = math.isnan(_number(nan)) and math.copysign(1, _number(nan)) > 0
  if other is not parameter or not (merges_zeros or zero is parameter):
    return None
  if not (merges_nans or nan is parameter):
    return None
  return Key(parameter.attrs["number"], value.shape.type, False, merges_zeros, merges_nans)


def _number(value: ir.Instruction | None) -> float:
  """A constant's value. Anything else gives 1, which matches nothing that is looked for."""
  return float(value.attrs["literal"]) if value and value.opcode == "constant" else 1


def _choice(
  value: ir.Instruction, parameter: ir.Instruction, kind: _Class
) -> ir.Instruction | None:
  """What a chain of selects gives when the parameter is of one class."""
  while value.opcode == "select":
    test, on_true, on_false = value.operands
    if test.opcode != "compare" or test.attrs["type"] == "TOTALORDER":
      return None
    others = [operand for operand in test.operands if operand is not parameter]
    if not others:
      is_equal = kind is not _Class.NAN
    elif len(others) == 1 and _number(others[0]) == 0:
      is_equal = kind is _Class.ZERO
    else:
      return None
    if test.attrs["direction"] not in ("EQ", "NE"):
      return None
    value = on_true if is_equal == (test.attrs["direction"] == "EQ") else on_false
  return value
