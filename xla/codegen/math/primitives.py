"""What the math functions are built from: polynomials, tables and exact arithmetic."""

from collections.abc import Sequence
import zlib

from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import x86
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import Operand
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et

MANTISSA_BITS = {et.F32: 23, et.F64: 52}
EXPONENT_BIAS = {et.F32: 127, et.F64: 1023}


def by_type(x: Expr, f32: float, f64: float) -> float:
  return f32 if x.type is et.F32 else f64


def rounding_shift(x: Expr) -> float:
  """Adding this rounds a float to an integer, which the low bits of the sum then hold."""
  return 1.5 * (1 << MANTISSA_BITS[x.type])


def polynomial(x: Expr, coefficients: Sequence[Operand]) -> Expr:
  """The sum of coefficients[i] * x^i."""
  if len(coefficients) > 7:
    # Two chains take one more multiplication, and half as long to finish.
    square = x * x
    odd, even = _horner(square, coefficients[1::2]), _horner(square, coefficients[2::2])
    return multiply_add(multiply_add(even, x, odd), x, coefficients[0])
  return _horner(x, coefficients)


def _horner(x: Expr, coefficients: Sequence[Operand]) -> Expr:
  total = x.like(coefficients[-1])
  for coefficient in coefficients[-2::-1]:
    total = multiply_add(total, x, coefficient)
  return total


def odd_series(x: Expr, square: Expr, coefficients: Sequence[float]) -> Expr:
  """x + x^3 P(x^2)."""
  return multiply_add(x * square, polynomial(square, coefficients), x)


def look_up(tables: Sequence[Sequence[float]], shifted: Expr) -> list[Expr]:
  """The entry of each 16-entry table that the low four bits of a float select."""
  machine, element_type = shifted.builder.machine, shifted.type
  index = shifted.bits()
  in_registers = machine.has_avx512 or (element_type is et.F32 and "avx2" in machine.features)
  if in_registers and shifted.lanes > 1:
    return [x86.permute_table(table, element_type, index) for table in tables]
  index = index.freeze() & 15
  return [load_entries(table, element_type, index) for table in tables]


def load_entries(table: Sequence[float], element_type: et.ElementType, index: Expr) -> Expr:
  builder, lanes = index.builder, index.lanes
  scalar, vector = llvm.type_text(element_type), llvm.type_text(element_type, lanes)
  entries = str(llvm.constant_vector(element_type, table))
  name = f"hlox.table.{element_type}.{zlib.crc32(entries.encode()):x}"
  builder.module.globals[name] = f"@{name} = private unnamed_addr constant {entries}, align 64"
  address = builder.assign(f"getelementptr {scalar}, ptr @{name}, {index}")
  if lanes == 1:
    return index.derive(f"load {scalar}, ptr {address}", element_type)
  gather = f"llvm.masked.gather.{llvm.type_suffix(element_type, lanes)}.v{lanes}p0"
  pointers, mask = f"<{lanes} x ptr>", f"<{lanes} x i1>"
  builder.module.declare(gather, vector, [pointers, mask, vector])
  arguments = f"{pointers} align {element_type.bytes} {address}, {mask} splat (i1 true)"
  return index.derive(f"call {vector} @{gather}({arguments}, {vector} poison)", element_type)


def bounded(x: Expr, limit: float) -> Expr:
  """Clamps a correction to [-limit, limit], where the NaN of a special case lands too."""
  if x.builder.machine.has_avx512:
    return x86.limit_magnitude(x, limit)
  x = select(x < limit, x, limit)
  return select(x > -limit, x, -limit)


def product_error(a: Expr, b: Expr, product: Expr) -> Expr:
  """a * b - product, where `product` is a * b rounded."""
  if a.builder.machine.has_fma:
    return multiply_add(a, b, -product)
  mask = -1 << (MANTISSA_BITS[a.type] // 2 + 1)
  a_high, b_high = (a.bits() & mask).bitcast(a.type), (b.bits() & mask).bitcast(b.type)
  a_low, b_low = a - a_high, b - b_high
  return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def exact_sum(large: Expr, small: Expr) -> tuple[Expr, Expr]:
  """The rounded sum and what rounding lost, provided that |large| >= |small| or `large` is 0."""
  total = large + small
  return total, large - total + small


def power_of_two(biased_exponent: Expr, element_type: et.ElementType) -> Expr:
  """The float whose exponent field is the low bits of an integer."""
  return (biased_exponent << MANTISSA_BITS[element_type]).bitcast(element_type)
