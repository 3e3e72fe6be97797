"""erf."""

from hlox.xla.codegen.llvm import detours
from hlox.xla.codegen.llvm.expression import at_most
from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import multiply_add
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.codegen.math import coefficients
from hlox.xla.codegen.math import exponential
from hlox.xla.codegen.math import primitives
from hlox.xla.codegen.math.primitives import polynomial
from hlox.xla.hlo import element_type as et


def erf(x: Expr) -> Expr:
  if x.builder.machine.has_avx512:
    return _by_pieces(x)
  return (
    _by_two_formulas(x) if x.type is et.F32 else detours.call_shared("erf", _by_two_formulas, x)
  )


def _saturated_magnitude(x: Expr) -> Expr:
  """|x|, stopped just short of the end of the last piece, where erf already rounds to 1."""
  return at_most(abs(x), 15.49 * coefficients.ERF_PIECE_WIDTH[x.type])


def _by_pieces(x: Expr) -> Expr:
  """One of 16 polynomials, whose coefficients are permuted out of registers."""
  magnitude = _saturated_magnitude(x)
  width = coefficients.ERF_PIECE_WIDTH[x.type]
  shifted = multiply_add(magnitude, 1 / width, primitives.rounding_shift(x))
  tables = [coefficients.ERF_CENTRES[x.type], *coefficients.ERF_PIECES[x.type]]
  centre, *series = primitives.look_up(tables, shifted)
  return copy_sign(polynomial(magnitude - centre, series), x)


def _by_two_formulas(x: Expr) -> Expr:
  magnitude = _saturated_magnitude(x)
  excess = polynomial(x * x, coefficients.ERF_SMALL[x.type])
  # Unless it is fused, x * excess could be flushed to zero where the result is a normal number.
  small = multiply_add(x, excess, x) if x.builder.machine.has_fma else x * (excess + 1)
  log_erfc = polynomial(magnitude - 1, coefficients.LOG_ERFC[x.type])
  return select(magnitude < 1, small, copy_sign(1 - exponential.exp_of_moderate(log_erfc), x))
