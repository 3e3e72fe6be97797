"""Random programs whose sizes come from data agree with their static forms, whatever pads them."""

import collections

from absl.testing import absltest
import numpy as np

from hlox.tests import comparison
from hlox.tests.fuzz import generator
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import size_inference
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo import verifier
from hlox.xla.hlo.dynamic import padding
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator


def _with_sizes_as_inputs(case):
  """It takes each size as a scalar, and then the inputs at their largest."""
  e, definitions, values = Emitter("main"), {}, {}
  for number, (symbol, most) in enumerate(case.runs[0].items()):
    own = padding.symbol_from_data(number, most)._replace(least=symbol.least)
    definitions[e.parameter(Shape(et.S32))], values[symbol] = own, sizes.symbol(*own)
  entry, new = symbolic.specialize_computation(case.module.entry, values), {}
  for old, x in zip(entry.parameters, case.inputs):
    new[old] = size_inference.cut(e, e.parameter(old.shape.with_dims(x.shape)), old.shape.dims)
  for old in entry.instructions:
    if old not in new:
      new[old] = e.append(old.clone([new[x] for x in old.operands]))
  return padding.remove_sizes_from_data(e.finish(new[entry.root]), definitions)


class PaddingTest(absltest.TestCase):
  def test_padding_changes_no_result(self):
    checked = collections.Counter()
    for seed in range(150):
      case = generator.generate(seed, largest=100, symbolic=True)
      ops = [op for computation in case.module.computations() for op in computation.instructions]
      if any(op.opcode in ("while", "conditional", "call", "fusion") for op in ops):
        continue  # Sizes reach those as scalars, which resolution_test checks.
      try:
        padded = _with_sizes_as_inputs(case)
      except HloError as error:
        self.assertIn("is not supported", error.message, seed)
        continue
      verifier.verify(ir.Module("padded", padded))
      for run in case.runs:
        if any(sizes.substitute(x, run) < 0 for x in symbolic.requirements(case.module)):
          continue
        wanted = evaluator.evaluate(
          symbolic.specialize(case.module, run).entry, case.inputs_of(run)
        )
        results = evaluator.evaluate(padded, [*map(np.int32, run.values()), *case.inputs])
        for got, want in zip(results, wanted, strict=True):
          corner = np.array(got[tuple(map(slice, want.shape))])
          self.assertIsNone(comparison.mismatch(corner, want, signed_zeros=False), (seed, run))
      checked.update(op.opcode for op in ops if op.shape.is_symbolic)
    mixing = "dot sort reduce reduce-window concatenate pad reverse reshape gather scatter"
    self.assertContainsSubset(mixing.split(), checked)


if __name__ == "__main__":
  absltest.main()
