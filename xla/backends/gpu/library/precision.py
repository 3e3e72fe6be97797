"""What a product's `precision` and `algorithm` allow, and what they ask for."""

import dataclasses
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import dots

_OPERAND_TYPES = {"f16": et.F16, "bf16": et.BF16, "f32": et.F32, "f64": et.F64}
# For the algorithms that cut an f32 into parts: the bits of mantissa in a part, how many parts
# there are, and the greatest sum of the places of two that are multiplied.
_SPLITS = {
  "dot_bf16_bf16_f32_x3": (7, 2, 1),
  "dot_bf16_bf16_f32_x6": (7, 3, 2),
  "dot_bf16_bf16_f32_x9": (7, 3, 4),
  "dot_tf32_tf32_f32_x3": (10, 2, 1),
}
_HIGHEST = ("highest", "highest")


def is_highest(op: Instruction) -> bool:
  return "highest" in op.attrs["operand_precision"]


def allows_tf32(op: Instruction, multiply_adds: int, machine: Machine) -> bool:
  is_large = multiply_adds >= machine.tuning.gpu.libraries.min_tf32_product
  return is_large and op.shape.type is et.F32 and not is_highest(op)


def without_algorithm(op: Instruction, machine: Machine) -> Instruction | None:
  """The same dot, with operands and a precision that do what its algorithm asks, or better."""
  if op.opcode != "dot" or (dot := Dot.of(op)).algorithm == "unset":
    return None
  plain = dataclasses.replace(dot, algorithm="unset", operand_precision=())
  exact = dataclasses.replace(plain, operand_precision=_HIGHEST)
  kind = dot.algorithm.split("_")[1]
  if not all(x.shape.type.is_float for x in (op, *op.operands)):
    return rewrite.with_record(op, op.operands, exact)
  if dot.algorithm in _SPLITS:
    is_worthwhile = allows_tf32(
      rewrite.with_record(op, (), plain), math.prod(dots.sizes(op)), machine
    )
    if is_worthwhile and dot.lhs_contracting_dims:
      return rewrite.with_record(op, _in_parts(op, *_SPLITS[dot.algorithm]), plain)
  elif kind in ("tf32", "any"):
    return rewrite.with_record(op, op.operands, plain)
  elif "fp8" not in dot.algorithm:
    operands = [make.convert(x, _OPERAND_TYPES[kind]) for x in op.operands]
    product = rewrite.with_record(op, operands, exact)
    product.shape = op.shape.with_type(et.F64) if kind == "f64" else op.shape
    return make.convert(product, op.shape.type)
  return rewrite.with_record(op, op.operands, exact)


def _in_parts(op: Instruction, bits: int, count: int, most: int) -> list[Instruction]:
  """Lays the pairs of parts end to end along a summed axis, so that one product does them all."""
  places = [(i, j) for i in range(count) for j in range(count) if i + j <= most]
  places.sort(key=sum, reverse=True)  # The small ones are summed first.
  operands = []
  for side, operand in enumerate(op.operands):
    x = make.convert(operand, et.F32)
    is_finite, parts = make.op("is-finite", x), []
    rest = make.select(is_finite, x, 0)
    for _ in range(count):
      kept = make.and_(make.bitcast_convert(rest, et.S32), -1 << 23 - bits)
      parts.append(make.bitcast_convert(kept, et.F32))
      rest = make.subtract(rest, parts[-1])
    # Infinity must meet only the other's leading part, since the rest may be zero.
    leading = make.select(is_finite, parts[0], x)
    pieces = [parts[pair[side]] if any(pair) else leading for pair in places]
    joined = make.concatenate(pieces, Dot.of(op).contracting(side)[0])
    operands.append(make.convert(joined, et.BF16) if bits == 7 else joined)
  return operands
