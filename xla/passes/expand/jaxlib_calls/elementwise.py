"""The elementwise functions that JAX lowers to calls, as ops that fuse and partition."""

from collections.abc import Callable
import functools

from hlox.xla.client.special import functions
from hlox.xla.client.special import precise_gamma
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes.expand import random_numbers
from hlox.xla.passes.expand.jaxlib_calls.routine import Results
from hlox.xla.passes.expand.jaxlib_calls.routine import Routine


def _lgamma(x: Term, *, is_double: bool) -> Term:
  return precise_gamma.lgamma(x) if is_double else functions.lgamma(x)


def _digamma(x: Term, *, is_double: bool) -> Term:
  """Unlike XLA's, JAX's has the limits from either side at zero."""
  value = precise_gamma.digamma(x) if is_double else functions.digamma(x)
  return where(x == 0, -1 / x, value)


def _special(formula: Callable[..., Term], e: Emitter, call: Instruction) -> Results:
  (x,) = call.operands
  if not x.shape.type.is_float:
    raise HloError(f"needs real floating-point values, but has {x.shape}")
  result = formula(Term(e, e.convert(x, et.F64)), is_double=x.shape.type is et.F64)
  return [e.convert(result.instruction, x.shape.type)]


def _threefry(e: Emitter, call: Instruction) -> Results:
  if any(x.shape.type is not et.U32 for x in call.operands):
    raise HloError("needs u32 keys and counters")
  return [
    word.instruction for word in random_numbers.threefry(*(Term(e, x) for x in call.operands))
  ]


ROUTINES = {
  **{
    f"{platform}_{name}_ffi": Routine(functools.partial(_special, formula), (0,))
    for platform in ("cpu", "cu")
    for name, formula in (("digamma", _digamma), ("lgamma", _lgamma))
  },
  "cu_threefry2x32_ffi": Routine(_threefry, (0, 0, 0, 0)),
}
