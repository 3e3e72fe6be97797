"""convert, bitcast-convert and reduce-precision."""

from hlox.xla.codegen.llvm import expression
from hlox.xla.codegen.llvm import integer_ops
from hlox.xla.codegen.llvm import narrow_float
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et


def convert(x: Expr, to: et.ElementType) -> Expr:
  if x.type is to:
    return x
  if narrow_float.is_narrow(x.type):
    return convert(narrow_float.widen(x), to)
  if to is et.PRED:
    return x.ne(0)
  if narrow_float.is_narrow(to):
    return narrow_float.narrow(x if x.type.is_float else convert(x, et.F32), to)
  if x.type.is_float:
    if to.is_float:
      return x.cast("fpext" if to is et.F64 else "fptrunc", to)
    return _saturate(x, to)
  if to.is_float:
    return x.cast("sitofp" if x.type.is_signed else "uitofp", to)
  if to.bytes < x.type.bytes:
    return integer_ops.wrap(x.cast("trunc", to))
  return integer_ops.wrap(x.cast("sext" if x.type.is_signed else "zext", to))


def _saturate(x: Expr, to: et.ElementType) -> Expr:
  """Rounds toward zero, into the integer type's range. NaN gives 0."""
  least = -(1 << (to.bits - 1)) if to.is_signed else 0
  end = least + (1 << to.bits)
  x = select(x.is_nan(), 0, expression.at_least(x, least)) if least else select(x > 0, x, 0)
  if to.bits < 32:
    return expression.at_most(x, end - 1).cast("fptosi", et.S32).cast("trunc", to)
  return select(x >= end, end - 1, x.cast("fptosi" if to.is_signed else "fptoui", to))


def bitcast(x: Expr, to: et.ElementType) -> Expr:
  if x.type is et.PRED:
    return x.cast("zext", to)
  return x.bits().ne(0) if to is et.PRED else integer_ops.wrap(x.bitcast(to))


def reduce_precision(x: Expr, exponent_bits: int, mantissa_bits: int) -> Expr:
  """Rounds as a float with these fields and no subnormals would, without changing the type."""
  if x.type.bits <= 8:
    # Some of these types spend the top exponent on numbers, so their bits can't be worked on.
    reduced = reduce_precision(narrow_float.widen(x), exponent_bits, mantissa_bits)
    return narrow_float.narrow(reduced, x.type)
  form = narrow_float.format_of(x.type)
  dropped = form.mantissa_bits - mantissa_bits
  if dropped <= 0 and exponent_bits >= form.exponent_bits:
    # Nothing to drop, but a product must have been rounded, and not fused with a later sum.
    return x.intrinsic("arithmetic.fence") if x.type.bits >= 32 else x
  sign_mask = 1 << (x.type.bits - 1)
  infinity = form.largest_code + 1
  original = x.bits()
  bits = magnitude = original & (sign_mask - 1)
  if dropped > 0:
    bits = narrow_float.round_off(bits, dropped) & (-1 << dropped)
  if exponent_bits < form.exponent_bits:
    bias = (1 << (exponent_bits - 1)) - 1
    bits = select(bits >= (form.bias + bias + 1) << form.mantissa_bits, infinity, bits)
    bits = select(bits < (form.bias - bias + 1) << form.mantissa_bits, 0, bits)
  return select(magnitude > infinity, original, bits | (original & sign_mask)).bitcast(x.type)
