import math
import pathlib
import re
import subprocess
import sys

from absl.testing import absltest

from hlox.examples import make_transformer
from hlox.examples import transformer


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
    stored = pathlib.Path(__file__).with_name("transformer.hlo").read_text()
    self.assertTrue(stored == make_transformer.hlo_text() + "\n", make_transformer.__doc__)


if __name__ == "__main__":
  absltest.main()
