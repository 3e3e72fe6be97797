import math
import pathlib
import re
import subprocess
import sys

from absl.testing import absltest
import numpy as np

from hlox.examples import make_transformer
from hlox.examples import transformer
from hlox.xla.python import xla_client


def _step(text):
  client, rng = xla_client.get_local_backend("cpu"), np.random.default_rng(0)
  computation = xla_client.XlaComputation.from_hlo_text(text)
  tokens, *weights = (x.dimensions() for x in computation.program_shape().parameter_shapes())
  arguments = [rng.integers(transformer.VOCABULARY, size=tokens, dtype=np.int32)]
  arguments += [rng.standard_normal(dims, np.float32) / 8 for dims in weights]
  return xla_client.execute_with_python_values(client.compile(computation), arguments, client)


class TransformerTest(absltest.TestCase):
  def test_learns_without_jax(self):
    command = [sys.executable, "-X", "importtime", transformer.__file__]
    done = subprocess.run(command, capture_output=True, text=True)
    self.assertEqual(done.returncode, 0, done.stderr[-2000:])
    self.assertNotRegex(done.stderr, r"\| +jax")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    guess = math.log(transformer.VOCABULARY)
    self.assertGreater(losses[0], guess)
    # Nothing predicts the first phrase, whose first token is given.
    best = guess * (transformer.PHRASE_LENGTH - 1) / make_transformer.LENGTH
    self.assertBetween(losses[-1], 0.9 * best, 1.5 * best)

  def test_hlo_is_current(self):
    """Each release of JAX spells the program in its own way, so this compares what they compute."""
    stored = pathlib.Path(__file__).with_name("transformer.hlo").read_text()
    for old, new in zip(_step(stored), _step(make_transformer.hlo_text()), strict=True):
      np.testing.assert_allclose(old, new, 1e-5, 1e-6, err_msg=make_transformer.__doc__)


if __name__ == "__main__":
  absltest.main()
