import os
import subprocess
import sys

from absl.testing import absltest
import jax
import numpy as np

from hlox.tests.backend import programs

_RUN = """
import hashlib, sys
import numpy as np
from hlox.tests import engines
x = np.random.default_rng(0).standard_normal((700, 900), np.float32)
results = engines.run("cpu", sys.stdin.read(), [x])
print(hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest())
"""


class ThreadsTest(absltest.TestCase):
  def test_results_do_not_depend_on_the_thread_count(self):
    def function(x):
      return x.sum(), x.sum(0), jax.nn.softmax(x), x.T @ x, x.cumsum()

    text = programs.text(function, [np.zeros((700, 900), np.float32)])
    digests = set()
    for threads in ("1", "2", "7"):
      environment = {**os.environ, "HLOX_THREADS": threads, "PYTHONPATH": os.pathsep.join(sys.path)}
      command = [sys.executable, "-c", _RUN]
      digests.add(subprocess.check_output(command, input=text, text=True, env=environment))
    self.assertLen(digests, 1)


if __name__ == "__main__":
  absltest.main()
