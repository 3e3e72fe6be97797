from absl.testing import absltest
from absl.testing import parameterized

from hlox.xla.passes import rewrite
from hlox.xla.passes import testing
from hlox.xla.passes.fusion import dots


class DotsTest(parameterized.TestCase):
  @parameterized.parameters(
    ("5,3", "3,2", "5,2", 1, 0, "", (5, 3, 2)),
    ("3,5", "3,2", "5,2", 0, 0, "", (3, 5, 2)),  # The larger operand is read in order.
    ("2,3", "5,3", "2,5", 1, 1, "", (2, 5, 3)),
    ("4,2,3", "4,3,5", "4,2,5", 2, 1, "0", (4, 2, 3, 5)),
  )
  def test_becomes_a_sum_of_products(self, x, y, result, left, right, batch, products):
    def rule(op):
      return dots.as_reduction(op) if op.opcode == "dot" else None

    module = testing.run(
      f"x = s32[{x}] parameter(0); y = s32[{y}] parameter(1); r = s32[{result}] dot(x, y), "
      f"lhs_batch_dims={{{batch}}}, lhs_contracting_dims={{{left}}}, "
      f"rhs_batch_dims={{{batch}}}, rhs_contracting_dims={{{right}}}",
      lambda module: rewrite.rewrite_module(module, rule),
    )
    self.assertEqual(
      testing.formula(module.entry), "reduce(multiply(broadcast(x), broadcast(y)), 0)"
    )
    self.assertEqual([i.shape.dims for i in testing.find(module, "multiply")], [products])


if __name__ == "__main__":
  absltest.main()
