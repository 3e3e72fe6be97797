"""Identities of bitwise ops, comparisons and selects."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import table

RULES = table.Table()


@RULES.on("and", "or")
def _and_or_without_effect(instruction: Instruction) -> Instruction | None:
  x, mask = instruction.operands
  if x is mask:
    return x
  if (bits := patterns.uniform_value(mask)) is None:
    return None
  ones = -1 if x.shape.type.is_signed else x.shape.type.integer_range[1]
  neutral, absorbing = (ones, 0) if instruction.opcode == "and" else (0, ones)
  return x if bits == neutral else mask if bits == absorbing else None


@RULES.on("xor", "shift-left", "shift-right-logical", "shift-right-arithmetic")
def _by_zero(instruction: Instruction) -> Instruction | None:
  x, amount = instruction.operands
  return x if patterns.uniform_value(amount) == 0 else None


@RULES.on("xor")
def _xor_with_itself(xor: Instruction) -> Instruction | None:
  return make.full(xor.shape, 0) if xor.operands[0] is xor.operands[1] else None


@RULES.on("not")
def _not_twice(instruction: Instruction) -> Instruction | None:
  (x,) = instruction.operands
  return x.operands[0] if x.opcode == "not" else None


@RULES.on("compare")
def _compare_integer_with_itself(compare: Instruction) -> Instruction | None:
  a, b = compare.operands
  if a is not b or a.shape.type.is_float:
    return None
  return make.full(compare.shape, compare.attrs["direction"] in ("EQ", "LE", "GE"))


@RULES.on("compare")
def _compare_predicate_with_constant(compare: Instruction) -> Instruction | None:
  """p == true is p, and so is convert(p) != 0."""
  x, direction = compare.operands[0], compare.attrs["direction"]
  if x.opcode == "convert" and x.shape.type.is_integer:
    x = x.operands[0]
  if x.shape.type is not et.PRED or direction not in ("EQ", "NE"):
    return None
  if (number := patterns.uniform_value(compare.operands[1])) not in (0, 1):
    return None
  return x if (direction == "EQ") == (number == 1) else make.op("not", x)


@RULES.on("select")
def _select_without_choice(select: Instruction) -> Instruction | None:
  predicate, a, b = select.operands
  known = patterns.uniform_value(predicate)
  return a if a is b or known else None if known is None else b


@RULES.on("select")
def _select_on_negation(select: Instruction) -> Instruction | None:
  predicate, a, b = select.operands
  if predicate.opcode == "broadcast" and predicate.operands[0].opcode == "not":
    return select.clone([predicate.clone(predicate.operands[0].operands), b, a])
  return select.clone([predicate.operands[0], b, a]) if predicate.opcode == "not" else None


@RULES.on("select")
def _select_twice_on_one_predicate(select: Instruction) -> Instruction | None:
  predicate, a, b = select.operands
  if a.opcode == "select" and a.operands[0] is predicate:
    return select.clone([predicate, a.operands[1], b])
  if b.opcode == "select" and b.operands[0] is predicate:
    return select.clone([predicate, a, b.operands[2]])
  return None


@RULES.on("select")
def _select_between_predicates(select: Instruction) -> Instruction | None:
  predicate, a, b = select.operands
  if patterns.uniform_value(b) is False:
    return make.op("and", predicate, a)
  return make.op("or", predicate, b) if patterns.uniform_value(a) is True else None
