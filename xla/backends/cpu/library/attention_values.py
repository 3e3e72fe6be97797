"""Translates the elementwise ops of an attention sweep into the values that its kernel computes."""

from collections.abc import Callable, Sequence
import itertools

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.kernels.records.attention import NOWHERE
from hlox.xla.kernels.records.attention import Op
from hlox.xla.kernels.records.attention import Value
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.attention import space as spaces
from hlox.xla.passes.attention.space import Axis

_ROUNDINGS = {et.BF16: Op.ROUND_TO_BF16, et.F16: Op.ROUND_TO_F16}
_EXACT = frozenset({"abs", "maximum", "minimum", "negate", "select"})
_MIRRORED = {"GT": "LT", "GE": "LE"}
_UNPLACED = 0  # The tile of a value that will get one.


def translate(
  results: Sequence[Instruction],
  array: Callable[[Instruction, Sequence[Axis]], int],
  key_operand: Callable[[Instruction], int],
) -> tuple[list[Value], list[int]]:
  """The values, and which of them each result is. The callbacks number arrays, and dots' keys."""
  values: list[Value] = []
  numbers: dict[Instruction, int] = {}
  products = itertools.count()
  stack = list(results)
  while stack:
    op = stack[-1]
    if op in numbers:
      stack.pop()
      continue
    if op.opcode == "dot":
      queries, keys = array(op.operands[0], spaces.QUERY_ROWS), key_operand(op)
      values.append(Value(Op.PRODUCT, True, _UNPLACED, queries, keys, next(products)))
    elif op.opcode == "parameter" or op.opcode in striding.VIEWS:
      values.append(_leaf(op, array))
    elif missing := [operand for operand in op.operands if operand not in numbers]:
      stack += reversed(missing)
      continue
    else:
      numbers[op] = _apply(op, [numbers[operand] for operand in op.operands], values)
    numbers.setdefault(op, len(values) - 1)
  wanted = [numbers[result] for result in results]
  return _with_tiles(values, wanted), wanted


def _leaf(op: Instruction, array: Callable[[Instruction, Sequence[Axis]], int]) -> Value:
  is_float, links = op.shape.type.is_float, striding.chain(op)
  if links[0].opcode == "constant":
    literal = links[0].attrs["literal"].astype(np.float32 if is_float else np.int32)
    return Value(Op.CONSTANT, is_float, NOWHERE, int(literal.view(np.uint32)), NOWHERE, NOWHERE)
  found = striding.when_read(links)
  assert found is not None
  tile = _UNPLACED if any(piece.stride for piece in found[1][Axis.KEY]) else NOWHERE
  return Value(Op.READ, is_float, tile, array(op, spaces.SCORES), NOWHERE, NOWHERE)


def _apply(op: Instruction, operands: list[int], values: list[Value]) -> int:
  """Appends what an elementwise op takes, if anything, and returns its value's number."""

  def append(code: Op, on_floats: bool, operands: Sequence[int]) -> int:
    values.append(Value(code, on_floats, _UNPLACED, *(*operands, NOWHERE, NOWHERE)[:3]))
    return len(values) - 1

  on_floats = op.operands[0].shape.type.is_float
  if op.opcode == "convert":
    is_new_float = op.shape.type.is_float and not on_floats
    number = append(Op.TO_FLOAT, False, operands) if is_new_float else operands[0]
  elif op.opcode == "compare":
    direction = op.attrs["direction"]
    operands = operands[::-1] if direction in _MIRRORED else operands
    number = append(Op[_MIRRORED.get(direction, direction)], on_floats, operands)
  else:
    number = append(Op.NE if op.opcode == "xor" else Op[op.opcode.upper()], on_floats, operands)
  if op.shape.type in _ROUNDINGS and op.opcode not in _EXACT:
    return append(_ROUNDINGS[op.shape.type], True, [number])
  return number


def _operands(value: Value) -> list[int]:
  is_elementwise = value.op not in (Op.CONSTANT, Op.READ, Op.PRODUCT)
  return [x for x in (value.x, value.y, value.z) if is_elementwise and x != NOWHERE]


def _with_tiles(values: Sequence[Value], wanted: Sequence[int]) -> list[Value]:
  """Has each value take the place of one that is dead, so that tiles stay in the cache."""
  last_uses = {x: number for number, value in enumerate(values) for x in _operands(value)}
  last_uses |= dict.fromkeys(wanted, len(values))
  placed: list[Value] = []
  free: list[int] = []
  fresh = itertools.count()
  for number, value in enumerate(values):
    # A select mostly takes its second operand, and need not copy it if it is in the same place.
    dead = sorted({x for x in _operands(value) if last_uses[x] == number}, key=value.y.__eq__)
    free += [placed[x].tile for x in dead if placed[x].tile != NOWHERE]
    if value.tile != NOWHERE:
      value = value._replace(tile=free.pop() if free else next(fresh))
    placed.append(value)
  return placed
