"""An op that turns hot, and is compiled alone, behaves as it did while it was interpreted."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.tests.jit import jit_testing

TABLE = np.arange(6, dtype=np.int32).reshape(2, 3)


class HotOpsTest(jit_testing.JitTest):
  @parameterized.named_parameters(
    ("gather", lambda i: hf.gather(TABLE, i, name="op"), [1, 2], [[3, 4, 5]] * 2, "2 is not in"),
    ("gather_nd", lambda i: hf.gather_nd(TABLE, i, name="op"), [0, -1], 4, "-1 is not in"),
    ("divide", lambda i: hf.math.floordiv(7, i, name="op"), [1, 0], [7, 7], "division by zero"),
  )
  def test_it_still_refuses_bad_values(self, build, bad, expected, message):
    indices = hf.placeholder(hf.int32, [2])
    y, session = build(indices), self.session(auto_jit=False)
    for _ in range(10):
      session.run(y, {indices: [1, 1]})
    (alone,) = session.explain().report.single_ops
    self.assertLess(alone.fallbacks, 5)
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, f"'op'.*{message}"):
      session.run(y, {indices: bad})
    self.assertEqual(session.run(y, {indices: [1, 1]}).tolist(), expected)

  def test_compiled_random_ops_draw_anew_from_their_distribution(self):
    draw = hf.function(jit_compile=True)(
      lambda: [hf.random.uniform([40000]), hf.random.normal([40000])]
    )
    outputs, session = draw(), self.session()
    first, second = np.array(session.run(outputs)), np.array(session.run(outputs))
    np.testing.assert_allclose(first.mean(1), [0.5, 0], atol=0.05)  # Ten standard errors, or more.
    np.testing.assert_allclose(first.std(1), [12**-0.5, 1], atol=0.05)
    self.assertLess((first == second).mean(), 0.01)


if __name__ == "__main__":
  absltest.main()
