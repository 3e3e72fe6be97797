"""Sharded training steps from JAX, beside one device and beside jaxlib's partitioner."""

from absl.testing import absltest
from absl.testing import parameterized
import jax

from hlox.tests.jax import both
from hlox.tests.spmd import compare_with_jaxlib as comparing
from hlox.tests.spmd import models
from hlox.xla.python import xla_client


class TrainingTest(parameterized.TestCase):
  def compare(self, model):
    """Returns hlox's step and its arguments."""
    ours, x = comparing.compile_step(model, jax.devices("hlox")[: both.DEVICES])
    theirs, y = comparing.compile_step(model, jax.devices("cpu")[: both.DEVICES])
    self.assertLess(comparing.largest_difference(ours(*x), theirs(*y)), 2e-6)
    report, bound = xla_client.sharding_report(ours), comparing.measure(theirs)
    self.assertEmpty(report.fallbacks)
    self.assertBetween(len(report.collectives), 1, bound.collectives)
    self.assertLessEqual(report.collective_bytes, bound.bytes)
    self.assertEqual(
      comparing.measure(ours)[:2], (len(report.collectives), report.collective_bytes)
    )
    return ours, x

  def test_transformer_on_a_data_by_model_mesh(self):
    step, arguments = self.compare(model := models.transformer())
    shares = comparing.against_one_device(model, step, arguments)
    self.assertLess(shares.difference, 2e-6)
    self.assertBetween(shares.weight_bytes, 0.5, 0.52)
    self.assertBetween(shares.flops, 0.25, 0.35)

  @parameterized.parameters("scan_over_layers", "convolutional")
  def test_other_ways_to_split(self, name):
    self.compare(models.MODELS[name]())


if __name__ == "__main__":
  absltest.main()
