"""Batch normalisation and its gradient, as reductions and elementwise ops."""

import math

from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term
from hlox.xla.passes.expand import formula


class _Features:
  """Moves between the whole array and the vectors that have a value for each feature."""

  def __init__(self, e: Emitter, instruction: Instruction) -> None:
    self._e, self._instruction = e, instruction
    self._dims, self._axis = instruction.operands[0].shape.dims, instruction.attrs["feature_index"]
    self._others = [axis for axis in range(len(self._dims)) if axis != self._axis]
    self.count = math.prod(self._dims[axis] for axis in self._others)
    self.operands = [formula.widened(e, operand) for operand in instruction.operands]

  def spread(self, vector: Term) -> Term:
    return Term(self._e, self._e.broadcast(vector.instruction, self._dims, (self._axis,)))

  def sum(self, x: Term) -> Term:
    return Term(self._e, self._e.reduce(x.instruction, 0, "add", self._others))

  def inverse_deviation(self, variance: Term) -> Term:
    epsilon: float = self._instruction.attrs["epsilon"]
    return (variance + epsilon).apply("rsqrt")

  def results(self, *terms: Term) -> Instruction:
    element_type = self._instruction.operands[0].shape.type
    results = [term.convert(element_type).instruction for term in terms]
    return results[0] if len(results) == 1 else self._e.tuple_of(results)


def _normalise(f: _Features, centred: Term, variance: Term, scale: Term, offset: Term) -> Term:
  return centred * f.spread(scale * f.inverse_deviation(variance)) + f.spread(offset)


def _inference(e: Emitter, instruction: Instruction) -> Instruction:
  f = _Features(e, instruction)
  x, scale, offset, mean, variance = f.operands
  return f.results(_normalise(f, x - f.spread(mean), variance, scale, offset))


def _training(e: Emitter, instruction: Instruction) -> Instruction:
  f = _Features(e, instruction)
  x, scale, offset = f.operands
  mean = f.sum(x) / f.count
  # Centring first avoids the cancellation in E[x^2] - E[x]^2.
  centred = x - f.spread(mean)
  variance = f.sum(centred * centred) / f.count
  return f.results(_normalise(f, centred, variance, scale, offset), mean, variance)


def _gradient(e: Emitter, instruction: Instruction) -> Instruction:
  f = _Features(e, instruction)
  x, scale, mean, variance, gradient = f.operands
  inverse = f.inverse_deviation(variance)
  normalised = (x - f.spread(mean)) * f.spread(inverse)
  scale_gradient, offset_gradient = f.sum(gradient * normalised), f.sum(gradient)
  along_statistics = f.spread(offset_gradient / f.count)
  along_statistics += normalised * f.spread(scale_gradient / f.count)
  x_gradient = (gradient - along_statistics) * f.spread(scale * inverse)
  return f.results(x_gradient, scale_gradient, offset_gradient)


EXPANSIONS: dict[str, formula.Expansion] = {
  "batch-norm-grad": _gradient,
  "batch-norm-inference": _inference,
  "batch-norm-training": _training,
}
