"""Integer arithmetic that has a defined result for every input, as in XLA.

An integer that is narrower than a byte is computed as one. Its result may need `wrap` afterwards.
"""

from collections.abc import Callable

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et


def wrap(x: Expr) -> Expr:
  """Extends the bits of a type that is narrower than a byte over it. Other types pass through."""
  if x.type.bits >= 8:
    return x
  return _sign_extended(x) if x.type.is_signed else (x.bits() & x.type.mask).bitcast(x.type)


def zero_extended(x: Expr) -> Expr:
  """Undoes what `wrap` does to a signed integer."""
  return x & x.type.mask if x.type.is_signed and x.type.bits < 8 else x


def _sign_extended(x: Expr) -> Expr:
  spare = 8 - x.type.bits
  return (x << spare).apply("ashr", spare)


def _divide(x: Expr, y: Expr, *, remainder: bool) -> Expr:
  prefix = "s" if x.type.is_signed else "u"
  instruction = prefix + ("rem" if remainder else "div")
  if y.known == 0:
    return x if remainder else x.like(-1)
  if y.known == -1:
    return x.like(0) if remainder else -x
  if y.known is not None:
    return x.apply(instruction, y)
  y = y.freeze()
  is_zero = y.eq(0)
  if x.lanes > 2 and x.type.bits <= 32:
    # No processor divides vectors of integers, but a float with twice the bits does it exactly.
    wide = et.F64 if x.type.bits == 32 else et.F32
    ratio = x.cast(f"{prefix}itofp", wide) / y.cast(f"{prefix}itofp", wide)
    if x.type is et.U32:
      quotient = ratio.cast("fptoui", x.type)
    else:
      quotient = ratio.cast("fptosi", et.S32).cast("trunc", x.type)
    if x.type is et.S32:
      quotient = select(y.eq(-1), -x, quotient)
    result = x - quotient * y if remainder else quotient
  elif x.type.is_signed:
    is_minus_one = y.eq(-1)
    result = x.apply(instruction, select(is_zero | is_minus_one, 1, y))
    if not remainder:
      result = select(is_minus_one, -x, result)
  else:
    result = x.apply(instruction, select(is_zero, 1, y))
  return select(is_zero, x if remainder else -1, result)


def _shift(instruction: str, x: Expr, amount: Expr) -> Expr:
  if amount.known is None:
    # Left to itself, LLVM would trust a GPU's shift, which ignores the amount's upper half.
    taken = amount & 63 if x.type.bits == 64 and x.builder.machine.is_gpu else amount
    return select(amount.compare("ult", x.type.bits), x.apply(instruction, taken), 0)
  return x.apply(instruction, amount) if 0 <= amount.known < x.type.bits else x.like(0)


def _shift_right_arithmetic(x: Expr, amount: Expr) -> Expr:
  last = x.type.bits - 1
  if x.type.bits < 8 and not x.type.is_signed:
    x = _sign_extended(x)
  if amount.known is None:
    return x.apply("ashr", amount.intrinsic("umin", last))
  return x.apply("ashr", amount if 0 <= amount.known <= last else last)


def _count_leading_zeros(x: Expr) -> Expr:
  zero_is_poison = Expr(x.builder, *llvm.constant(et.PRED, False))
  count = zero_extended(x).intrinsic("ctlz", zero_is_poison)
  return count - (8 - x.type.bits) if x.type.bits < 8 else count


def _power(x: Expr, y: Expr) -> Expr:
  if y.known is None or y.known < 0:
    return detours.call_shared("power", _power_by_squaring, x, y)
  result = x if y.known else x.like(1)
  for digit in f"{int(y.known):b}"[1:]:
    result = result * result
    if digit == "1":
      result = result * x
  return result


def _power_by_squaring(x: Expr, y: Expr) -> Expr:
  builder, text = x.builder, llvm.type_text(x.type, x.lanes)
  y = y.freeze()
  if x.type.is_signed:
    # A negative power truncates to 0, except of 1 and -1, where only its parity matters.
    is_negative = y < 0
    start = select(is_negative & x.ne(1) & x.ne(-1), x.like(0), 1)
    y = select(is_negative, y & 1, y)
  else:
    start = x.like(1)
  head, loop = detours.start_block(builder), detours.start_block(builder)
  product, base, exponent = (
    x.derive(f"phi {text} [{first.ref}, %{head}], [%next.{name}, %{loop}]")
    for name, first in (("product", start), ("base", x), ("exponent", y))
  )
  builder.statement(f"%next.base = mul {base}, {base.ref}")
  builder.statement(f"%next.exponent = lshr {exponent}, {x.like(1).ref}")
  factor = select((exponent & 1).eq(0), 1, base)
  builder.statement(f"%next.product = mul {product}, {factor.ref}")
  builder.statement(f"br i1 {detours.any_lane(exponent > 1)}, label %{loop}, label %done")
  builder.statement("done:")
  return Expr(builder, x.type, x.lanes, "%next.product")


def _multiply_high(x: Expr, y: Expr) -> Expr:
  """The upper half of the product that has twice the bits."""
  bits = x.type.bits
  if bits < 64:
    wide = et.integer(2 * bits, signed=x.type.is_signed)
    extend = "sext" if x.type.is_signed else "zext"
    return (x.cast(extend, wide) * y.cast(extend, wide) >> bits).cast("trunc", x.type)
  x_low, x_high, y_low, y_high = x & 0xFFFFFFFF, x >> 32, y & 0xFFFFFFFF, y >> 32
  middle = x_high * y_low + (x_low * y_low).apply("lshr", 32)
  return x_high * y_high + (middle >> 32) + (x_low * y_high + (middle & 0xFFFFFFFF) >> 32)


def _extreme(name: str, x: Expr, y: Expr) -> Expr:
  return x.intrinsic(("s" if x.type.is_signed else "u") + name, y)


def _sign(x: Expr) -> Expr:
  x = _extreme("min", x, x.like(1))
  return x.intrinsic("smax", -1) if x.type.is_signed else x


OPS: dict[str, Callable[..., Expr]] = {
  "abs": lambda x: select(x < 0, -x, x) if x.type.is_signed else x,
  "add": Expr.__add__,
  "and": Expr.__and__,
  "count-leading-zeros": _count_leading_zeros,
  "divide": lambda x, y: _divide(x, y, remainder=False),
  "maximum": lambda x, y: _extreme("max", x, y),
  "minimum": lambda x, y: _extreme("min", x, y),
  "mulhi": _multiply_high,
  "multiply": Expr.__mul__,
  "negate": Expr.__neg__,
  "not": Expr.__invert__,
  "or": Expr.__or__,
  "popcnt": lambda x: zero_extended(x).intrinsic("ctpop"),
  "power": _power,
  "remainder": lambda x, y: _divide(x, y, remainder=True),
  "shift-left": lambda x, y: _shift("shl", x, y),
  "shift-right-arithmetic": _shift_right_arithmetic,
  "shift-right-logical": lambda x, y: _shift("lshr", zero_extended(x), y),
  "sign": _sign,
  "subtract": Expr.__sub__,
  "xor": Expr.__xor__,
}
