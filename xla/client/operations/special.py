"""Special functions. Each is composed of elementwise ops in f64, and rounded once at the end."""

from collections.abc import Callable

from hlox.xla.client.builder import XlaOp
from hlox.xla.client.operations import recording
from hlox.xla.client.special import functions
from hlox.xla.client.special import incomplete
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term


def _special(name: str, formula: Callable[..., Term], *operands: XlaOp) -> XlaOp:
  def emit(e: Emitter, *arrays: Instruction) -> Instruction:
    shape = max((x.shape for x in arrays), key=lambda shape: shape.rank)
    for x in arrays:
      if not x.shape.type.is_float:
        raise HloError(f"{name}: needs real floating-point values, but has {x.shape}")
      if x.shape.type is not shape.type or x.shape.dims not in ((), shape.dims):
        raise HloError(f"{name}: operands differ in shape: {shape} and {x.shape}")
    wide = [x if x.shape.dims else e.broadcast(x, shape.dims) for x in arrays]
    result = formula(*(Term(e, e.convert(x, et.F64)) for x in wide))
    return e.convert(result.instruction, shape.type)

  return recording.record(emit, *operands)


def Erfc(operand: XlaOp) -> XlaOp:
  return _special("Erfc", functions.erfc, operand)


def ErfInv(operand: XlaOp) -> XlaOp:
  return _special("ErfInv", functions.erf_inv, operand)


def Lgamma(operand: XlaOp) -> XlaOp:
  return _special("Lgamma", functions.lgamma, operand)


def Digamma(operand: XlaOp) -> XlaOp:
  return _special("Digamma", functions.digamma, operand)


def BesselI0e(operand: XlaOp) -> XlaOp:
  return _special("BesselI0e", functions.bessel_i0e, operand)


def BesselI1e(operand: XlaOp) -> XlaOp:
  return _special("BesselI1e", functions.bessel_i1e, operand)


def Igamma(a: XlaOp, x: XlaOp) -> XlaOp:
  """The regularized lower incomplete gamma function P(a, x)."""
  return _special("Igamma", incomplete.igamma, a, x)


def Igammac(a: XlaOp, x: XlaOp) -> XlaOp:
  """Q(a, x) = 1 - P(a, x)."""
  return _special("Igammac", incomplete.igammac, a, x)


def IgammaGradA(a: XlaOp, x: XlaOp) -> XlaOp:
  """The derivative of P(a, x) by a."""
  return _special("IgammaGradA", incomplete.igamma_grad_a, a, x)


def RandomGammaGrad(a: XlaOp, x: XlaOp) -> XlaOp:
  """The derivative by a of a sample x of the Gamma(a) distribution."""
  return _special("RandomGammaGrad", incomplete.random_gamma_grad, a, x)


def RegularizedIncompleteBeta(a: XlaOp, b: XlaOp, x: XlaOp) -> XlaOp:
  return _special("RegularizedIncompleteBeta", incomplete.betainc, a, b, x)


def Zeta(x: XlaOp, q: XlaOp) -> XlaOp:
  """Hurwitz's zeta function, the sum of (q + k)^-x over k >= 0."""
  return _special("Zeta", incomplete.zeta, x, q)
