"""Floats narrower than f32, to and from f32. LLVM would call compiler-rt, which isn't there."""

import functools
import math
from typing import NamedTuple

import numpy as np

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import expression
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et


class Format(NamedTuple):
  """How a float type is encoded. Codes are bit patterns without the sign, unless NaN's is it.

  In a type that has no NaN, `nan_code` is that of -0.
  """

  exponent_bits: int
  mantissa_bits: int
  bias: int
  largest_code: int
  nan_code: int
  has_infinity: bool

  @property
  def has_negative_zero(self) -> bool:
    return self.nan_code != 1 << (self.exponent_bits + self.mantissa_bits)


@functools.cache
def format_of(element_type: et.ElementType) -> Format:
  info = element_type.finfo
  samples = np.array([float(info.max), math.nan, math.inf]).astype(element_type.dtype)
  largest, nan, infinity = samples.view(f"u{element_type.bytes}").tolist()
  has_infinity = infinity not in (nan, largest)
  return Format(info.nexp, info.nmant, 1 - info.minexp, largest, nan, has_infinity)


def is_narrow(element_type: et.ElementType) -> bool:
  return element_type.is_float and element_type.bits < 32


def _has_half_instructions(x: Expr) -> bool:
  machine = x.builder.machine
  return not machine.is_x86 or "f16c" in machine.features


def _shuffles_halves(x: Expr) -> bool:
  """Whether one shuffle moves between 16 and 32 bits, which else takes a conversion and a shift."""
  return x.lanes >= 16 and "avx512vbmi" in x.builder.machine.features


def _vector_of(scalar: str, lanes: int) -> str:
  return scalar if lanes == 1 else f"<{lanes} x {scalar}>"


def widen(x: Expr) -> Expr:
  """The f32 that equals a narrow float."""
  if x.known is not None:
    return Expr(x.builder, *expression.constant(et.F32, x.known, x.lanes))
  if x.type is et.F16 and _has_half_instructions(x):
    half = _vector_of("half", x.lanes)
    ref = x.builder.assign(f"bitcast {x} to {half}")
    return x.derive(f"fpext {half} {ref} to {llvm.type_text(et.F32, x.lanes)}", et.F32)
  if x.type is et.BF16 and x.ref in x.builder.wide_forms:
    return Expr(x.builder, et.F32, x.lanes, x.builder.wide_forms[x.ref])
  if x.type is et.BF16 and _shuffles_halves(x):
    order = [lane // 2 if lane % 2 else x.lanes for lane in range(2 * x.lanes)]
    halves = vectors.shuffle(x.builder, x.value, llvm.constant(et.BF16, 0, x.lanes), order)
    return x.derive(f"bitcast {halves} to {llvm.type_text(et.F32, x.lanes)}", et.F32)
  code = x.cast("zext", et.S32)
  if x.type is et.BF16:
    return (code << 16).bitcast(et.F32)
  if x.type is et.F8E8M0FNU:
    bits = select(code.eq(255), 0x7FC00000, select(code.eq(0), 0x400000, code << 23))
    return bits.bitcast(et.F32)
  form = format_of(x.type)
  sign_mask = 1 << (x.type.bits - 1)
  magnitude = code if x.type in et.UNSIGNED_FLOATS else code & (sign_mask - 1)
  moved = magnitude << (23 - form.mantissa_bits)
  subnormal = magnitude.cast("sitofp", et.F32) * 2.0 ** (1 - form.bias - form.mantissa_bits)
  is_subnormal = magnitude < 1 << form.mantissa_bits
  bits = select(is_subnormal, subnormal.bitcast(et.S32), moved + ((127 - form.bias) << 23))
  if x.type in et.UNSIGNED_FLOATS:
    return select(code.eq(form.nan_code), 0x7FC00000, bits).bitcast(et.F32)
  if form.has_negative_zero:
    bits = select(magnitude > form.largest_code, moved | 0x7F800000, bits)
  elif x.type not in et.FINITE_FLOATS:
    bits = select(code.eq(form.nan_code), 0x7FC00000, bits)
  return (bits | (code & sign_mask) << (32 - x.type.bits)).bitcast(et.F32)


def round_off(bits: Expr, count: int) -> Expr:
  """Adds what makes dropping the low `count` bits round to nearest, ties to even."""
  is_half = count == 16 and bits.type is et.U32 and bits.lanes >= 16
  if is_half and "avx512vnni" in bits.builder.machine.features:
    return x86.round_off_half(bits)
  return bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)


def narrow(x: Expr, element_type: et.ElementType) -> Expr:
  """The nearest narrow float to an f32 or f64. Without infinity, overflow gives NaN, if any."""
  if x.type is et.F64:
    if element_type in et.UNSIGNED_FLOATS:  # In f32, a tiny negative number might become -0.
      x = select(x < 0, math.nan, x)
    # XLA rounds twice on the way to bf16, and once on the way to the others.
    x = x.cast("fptrunc", et.F32) if element_type is et.BF16 else _round_to_odd(x)
  if element_type is et.F16 and _has_half_instructions(x):
    half = _vector_of("half", x.lanes)
    ref = x.builder.assign(f"fptrunc {x} to {half}")
    return x.derive(f"bitcast {half} {ref} to {llvm.type_text(et.F16, x.lanes)}", et.F16)
  if element_type is et.BF16 and x.builder.machine.is_gpu:
    return _bfloat_on_gpu(x)
  bits = x.bits()
  if element_type is et.BF16:
    return _upper_half(select(x.is_nan(), bits | 0x400000, round_off(bits, 16)))
  if element_type is et.F8E8M0FNU:
    code = select(bits - 1 < 0x7F800000 - 1, (bits + 0x400000) >> 23, 255)
    code = select(bits - 1 < 0x600000 - 1, 0, code)  # The least one, 2^-127, is subnormal in f32.
  else:
    code = _encode(x, element_type)
  return code.cast("trunc", element_type)


def _bfloat_on_gpu(x: Expr) -> Expr:
  """Converting a pair is quicker than converting one, and with a zero it gives the f32 as well."""
  b = x.builder
  b.module.declare("llvm.nvvm.ff2bf16x2.rn", "<2 x bfloat>", ["float", "float"])
  pair = b.assign(f"call <2 x bfloat> @llvm.nvvm.ff2bf16x2.rn({x}, float 0.0)")
  single = b.assign(f"fptrunc {x} to bfloat")
  result = x.derive(f"bitcast bfloat {single} to i16", et.BF16)
  b.wide_forms[result.ref] = b.assign(f"bitcast <2 x bfloat> {pair} to float")
  return result


def narrow_result(opcode: str, x: Expr, element_type: et.ElementType) -> Expr:
  """`narrow`, for the f32 that an op has made of widened operands."""
  if element_type is et.BF16 and not x.builder.machine.is_gpu:
    if opcode in ("maximum", "minimum"):
      return _upper_half(x.bits())
    if opcode in ("add", "subtract", "multiply", "divide"):
      # A NaN is quiet by now, and has no low bits that could carry.
      return _upper_half(round_off(x.bits(), 16))
  return narrow(x, element_type)


def _upper_half(bits: Expr) -> Expr:
  """The next op is likely to widen it again, and then neither conversion is compiled."""
  if _shuffles_halves(bits):
    b, count = bits.builder, 2 * bits.lanes
    halves = b.value(et.BF16, count, f"bitcast {bits} to {llvm.type_text(et.BF16, count)}")
    result = Expr(b, *vectors.shuffle(b, halves, None, range(1, count, 2)))
  else:
    result = (bits >> 16).cast("trunc", et.BF16)
  bits.builder.wide_forms[result.ref] = (bits & 0xFFFF0000).bitcast(et.F32).ref
  return result


def _encode(x: Expr, element_type: et.ElementType) -> Expr:
  form = format_of(element_type)
  dropped = 23 - form.mantissa_bits
  magnitude = abs(x)
  normal = round_off(magnitude.bits() - ((127 - form.bias) << 23), dropped) >> dropped
  # Adding a float whose last bit weighs as much as the least subnormal rounds to a count of those.
  exponent = 1 - form.bias + dropped
  subnormal = (magnitude + 2.0**exponent).bits() - ((127 + exponent) << 23)
  code = select(magnitude < 2.0 ** (1 - form.bias), subnormal, normal)
  sign = (x.bits() >> 31) << (element_type.bits - 1)
  if element_type in et.FINITE_FLOATS:
    return select(x.is_nan(), form.nan_code, code.intrinsic("umin", form.largest_code) | sign)
  if element_type in et.UNSIGNED_FLOATS:
    return select(x < 0, form.nan_code, code.intrinsic("umin", form.nan_code))
  if form.has_infinity:
    code = select(x.is_nan(), form.nan_code, code.intrinsic("umin", form.largest_code + 1))
  else:
    code = code.intrinsic("umin", form.nan_code)
  signed = code | sign
  return signed if form.has_negative_zero else select(code.eq(0), 0, signed)


def _round_to_odd(x: Expr) -> Expr:
  """An f32 that rounds to any narrower type as the f64 does."""
  rounded = x.cast("fptrunc", et.F32)
  back, magnitude = abs(rounded.cast("fpext", et.F64)), abs(x)
  toward_zero = rounded.bits() - (back > magnitude).cast("zext", et.U32)
  return (toward_zero | back.compare("one", magnitude).cast("zext", et.U32)).bitcast(et.F32)
