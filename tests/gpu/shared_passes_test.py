"""The GPU on the programs that the shared passes turn into blocks, or into updates in place."""

from absl.testing import absltest
from absl.testing import parameterized

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.backend import cases
from hlox.tests.backend import loop_cases
from hlox.tests.backend import programs
from hlox.tests.gpu import support  # noqa: F401  It selects the simulator.

_CASES = loop_cases.CASES | {n: case for n, case in cases.CASES.items() if n.endswith("_in_order")}


class SharedPassesTest(parameterized.TestCase):
  @parameterized.named_parameters((name, *case) for name, case in _CASES.items())
  def test_agrees_with_the_interpreter(self, function, *shapes):
    arrays = programs.inputs(*shapes)
    text = programs.text(function, arrays)
    results = (engines.run(engine, text, arrays) for engine in (engines.GPU, "interpreter"))
    for got, want in zip(*results, strict=True):
      self.assertIsNone(comparison.mismatch(got, want, signed_zeros=True))


if __name__ == "__main__":
  absltest.main()
