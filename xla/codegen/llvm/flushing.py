"""Flushes subnormal f64 to zero in code, for processors whose arithmetic can do it only for f32."""

from collections.abc import Callable, Sequence
import sys

from hlox.xla.codegen.llvm.expression import copy_sign
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import select
from hlox.xla.hlo import element_type as et

_SUMS = ("add", "subtract")
# Given no subnormal, these give none.
_NEVER_UNDERFLOW = frozenset(
  ["ceil", "clamp", "convert", "cosh", "cosine", "floor", "log", "maximum", "minimum", "sqrt"]
)


def around(opcode: str, operands: Sequence[Expr], apply: Callable[[list[Expr]], Expr]) -> Expr:
  """Applies an op to flushed operands, and flushes its result.

  A sum takes earlier results as they were, so that it can still be fused with a product. The
  flushes that nothing else needs are then dead code.
  """
  earlier = operands[0].builder.before_flushing

  def taken(x: Expr) -> Expr:
    if x.ref not in earlier:
      return _flush(x)
    return Expr(x.builder, x.type, x.lanes, earlier[x.ref]) if opcode in _SUMS else x

  exact = apply([taken(x) for x in operands])
  result = exact if opcode in _NEVER_UNDERFLOW else _flush(exact)
  if result.type is et.F64 and result.known is None:
    earlier[result.ref] = exact.ref
  return result


def _flush(x: Expr) -> Expr:
  if x.type is not et.F64:
    return x
  if x.known is not None:
    return x.like(x.known * 0) if abs(x.known) < sys.float_info.min else x
  return select(abs(x) < sys.float_info.min, copy_sign(x.like(0), x), x)
