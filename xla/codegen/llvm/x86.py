"""The x86 instructions that LLVM has no neutral name for, at any number of lanes.

This is the whole allow-list: an intrinsic that the target lacks would abort the process, so each
function checks the target first.
"""

from collections.abc import Callable, Sequence

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import expression
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.hlo import element_type as et

_CURRENT_ROUNDING = llvm.constant(et.S32, 4)
_SUFFIXES = {et.F32: "ps", et.F64: "pd", et.U32: "d", et.U64: "q"}


def _by_register(function: Callable[..., Expr], operands: Sequence[Expr], lanes: int) -> Expr:
  """Applies a function of `lanes` lanes, splitting or padding the operands to fit."""
  total = operands[0].lanes
  parts = [
    function(*[expression.take_lanes(operand, start, lanes) for operand in operands])
    for start in range(0, total, lanes)
  ]
  return expression.take_lanes(expression.concatenate(parts), 0, total)


def _avx512(
  name: str,
  operands: Sequence[Expr],
  immediate: int | None = None,
  *,
  masked: bool = True,
  rounds: bool = True,
) -> Expr:
  builder, element_type = operands[0].builder, operands[0].type
  assert builder.machine.has_avx512
  bits = min(max(operands[0].lanes * element_type.bits, 128), 512)
  lanes = bits // element_type.bits
  tail = [] if immediate is None else [llvm.constant(et.S32, immediate)]
  if masked:
    every_lane = expression.constant(et.U16 if lanes == 16 else et.U8, -1, 1)
    tail += [llvm.Value(element_type, lanes, "zeroinitializer"), every_lane]
    if rounds and bits == 512:
      tail.append(_CURRENT_ROUNDING)
  full_name = f"llvm.x86.avx512.{name}.{_SUFFIXES[element_type]}.{bits}"

  def call(*parts: Expr) -> Expr:
    arguments = [part.value for part in parts] + tail
    return Expr(builder, *builder.call(full_name, element_type, lanes, arguments))

  return _by_register(call, operands, lanes)


def scale(x: Expr, exponent: Expr) -> Expr:
  """x * 2^floor(exponent). An infinite exponent gives 0 or infinity even if x is NaN."""
  return _avx512("mask.scalef", [x, exponent])


def exponent(x: Expr) -> Expr:
  """floor(log2 |x|), as a float."""
  return _avx512("mask.getexp", [x])


def mantissa(x: Expr) -> Expr:
  """x scaled by a power of two into [0.75, 1.5). NaN below zero, and 1 for zeros and infinity."""
  return _avx512("mask.getmant", [x], 0b1111)


def limit_magnitude(x: Expr, limit: float) -> Expr:
  """Clamps to [-limit, limit]. A quiet NaN gives one of the two."""
  return _avx512("mask.range", [x, x.like(limit)], 0b0010)


def estimate_rsqrt(x: Expr) -> Expr:
  """1 / sqrt(x), to 14 bits."""
  return _avx512("rsqrt14", [x], rounds=False)


def majority(a: Expr, b: Expr, c: Expr) -> Expr:
  """Each bit is the one that most of the three unsigned operands have."""
  return _avx512("pternlog", [a, b, c], 0b11101000, masked=False)


def round_off_half(bits: Expr) -> Expr:
  """Adds 0x7FFF and bit 16 to each unsigned 32-bit lane, as a dot product of its two halves."""
  builder = bits.builder
  assert "avx512vnni" in builder.machine.features

  def call(part: Expr) -> Expr:
    halves = _avx512("pternlog", [part, part.like(0x10000), part.like(1)], 0xEA, masked=False)
    arguments = [part.value, halves.value, part.like(0x17FFF).value]
    return Expr(builder, *builder.call("llvm.x86.avx512.vpdpwssd.512", et.U32, 16, arguments))

  return _by_register(call, [bits], 16)


def permute_table(table: Sequence[float], element_type: et.ElementType, index: Expr) -> Expr:
  """table[index % 16], from registers. It takes AVX-512, or AVX2 if the type is f32."""
  builder = index.builder
  assert len(table) == 16

  def permute(name: str, *arguments: llvm.Value) -> Expr:
    return Expr(builder, *builder.call(name, element_type, arguments[0].lanes, arguments))

  if builder.machine.has_avx512 and element_type is et.F32:
    whole = llvm.constant_vector(element_type, table)
    name = "llvm.x86.avx512.permvar.sf.512"
    return _by_register(lambda i: permute(name, whole, i.value), [index], 16)
  low = llvm.constant_vector(element_type, table[:8])
  high = llvm.constant_vector(element_type, table[8:])
  if builder.machine.has_avx512:
    name = "llvm.x86.avx512.vpermi2var.pd.512"
    return _by_register(lambda i: permute(name, low, i.value, high), [index], 8)
  assert "avx2" in builder.machine.features and element_type is et.F32

  def from_halves(i: Expr) -> Expr:
    choices = [permute("llvm.x86.avx2.permps", half, i.value) for half in (high, low)]
    return expression.select(expression.sign_bit_is_set(i << 28), *choices)

  return _by_register(from_halves, [index], 8)
