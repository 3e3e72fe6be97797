"""Gives sums and products the type in which they accumulate."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.expand import core
from hlox.xla.passes.expand import formula


def _accumulator(result: et.ElementType, operands: list[et.ElementType]) -> et.ElementType:
  is_double = any(t is et.F64 or t is et.C128 for t in (result, *operands))
  if result.is_complex:
    return et.C128 if is_double else et.C64
  if result.is_float:
    return et.F64 if is_double else et.F32
  # Integers wrap to the same result in any wider type, and a count of matches is not zero.
  return et.S32 if result is et.PRED or result.bits < 8 else result


def _contraction(e: Emitter, instruction: Instruction) -> Instruction | None:
  result, operands = instruction.shape.type, list(instruction.operands)
  types = [operand.shape.type for operand in operands]
  accumulator = _accumulator(result, types)
  if accumulator.is_complex:
    operands = [e.convert(operand, accumulator) for operand in operands]
  elif not result.is_float and result is not accumulator:
    operands = [e.convert(operand, result) for operand in operands]
  if result is accumulator and operands == list(instruction.operands):
    return None
  return e.convert(instruction.clone(operands, instruction.shape.with_type(accumulator)), result)


def widen_reduction(e: Emitter, instruction: Instruction) -> Instruction | None:
  """Has a reduce or reduce-window that adds or multiplies narrow floats do so in f32."""
  if not core.is_narrow_float(instruction.shape.type):
    return None
  opcode = scalars.binary_opcode(instruction.attrs["to_apply"])
  if opcode not in ("add", "multiply"):
    return None
  reducer = emitter.scalar_computation(opcode, et.F32)
  return _in_f32(e, rewrite.with_attrs(instruction, instruction.operands, to_apply=reducer))


def _in_f32(e: Emitter, instruction: Instruction) -> Instruction | None:
  if not core.is_narrow_float(instruction.shape.type):
    return None
  operands = [e.convert(operand, et.F32) for operand in instruction.operands]
  wide = instruction.clone(operands, instruction.shape.with_type(et.F32))
  return e.convert(wide, instruction.shape.type)


EXPANSIONS: dict[str, formula.Expansion] = {
  **dict.fromkeys(core.CONTRACTIONS, _contraction),
  **dict.fromkeys(core.TRIANGULAR, _in_f32),
}
