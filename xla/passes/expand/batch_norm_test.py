from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.passes.expand import testing


class BatchNormTest(parameterized.TestCase):
  @parameterized.product(
    [
      {"op": "inference", "operands": "x, u, v, v, u"},
      {"op": "training", "operands": "x, u, v"},
      {"op": "grad", "operands": "x, v, v, u, y"},
    ],
    [{"name": "f64", "tolerance": 1e-12}, {"name": "bf16", "tolerance": 2**-7}],
    axis=(0, 2),
  )
  def test_keeps_values(self, op, operands, name, tolerance, axis):
    dims, rng = (3, 4, 5), np.random.default_rng(0)
    array, vector = f"{name}[3,4,5]", f"{name}[{dims[axis]}]"
    result = array if op == "inference" else f"({array}, {vector}, {vector})"
    text = f"""
      x = {array} parameter(0); y = {array} parameter(1)
      u = {vector} parameter(2); v = {vector} parameter(3)
      r = {result} batch-norm-{op}({operands}), epsilon=0.125, feature_index={axis}"""
    sizes = (dims, dims, dims[axis], dims[axis])
    arguments = [rng.uniform(0.5, 3, size).astype(et.BY_NAME[name].dtype) for size in sizes]
    testing.check(text, arguments, tolerance=tolerance)


if __name__ == "__main__":
  absltest.main()
