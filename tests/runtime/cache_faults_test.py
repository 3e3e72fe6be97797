"""The disk cache when a writer is killed, the disk is full, or processes share the folder."""

import os
import pathlib
import signal
import subprocess
import sys

from absl.testing import absltest

# Prints x * n for each n that it is given, after running the statements of its first argument.
SCRIPT = """
import os, resource, signal, sys
import numpy as np
from hlox.tests.runtime import support
from hlox.xla.python import xla_client
client = xla_client.get_local_backend("cpu")
exec(sys.argv[1])
for n in sys.argv[2:]:
  body = f"x = s32[] parameter(0); n = s32[] constant({n}); y = s32[] multiply(x, n)"
  print(support.run(client.compile(support.parse(body)), np.int32(3))[0])
"""
# The kernel lets 500 bytes be written, and then refuses more or kills the writer.
FULL_DISK = "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
KILLED = f"{FULL_DISK}; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"


class CacheFaultsTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir()) / "cache"

  def start(self, numbers, fault="", **variables):
    variables |= {"HLOX_CACHE_DIR": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", SCRIPT, fault, *map(str, numbers)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | variables, cwd=self.folder.parent, **pipes)

  def check(self, process, numbers):
    out, err = process.communicate()
    self.assertEqual((process.returncode, out.split()), (0, [str(3 * n) for n in numbers]), err)
    return err

  def suffixes(self):
    return sorted(path.suffix for path in self.folder.iterdir())

  def test_kill_during_a_write(self):
    process = self.start([5], KILLED)
    process.communicate()
    self.assertEqual(process.returncode, -signal.SIGXFSZ)
    (partial,) = self.folder.iterdir()
    self.assertEqual((partial.suffix, partial.stat().st_size), (".hlox-partial", 500))
    os.utime(partial, (0, 0))
    self.assertEmpty(self.check(self.start([5, 5]), [5, 5]))
    self.assertEqual(self.suffixes(), [".hlox-executable"])

  def test_full_disk(self):
    self.assertIn("cannot write to the cache", self.check(self.start([5, 6], FULL_DISK), [5, 6]))
    self.assertEmpty(self.suffixes())

  def test_processes_that_share_and_evict(self):
    orders = [[(n * step) % 7 for n in range(30)] for step in (1, 2, 3)]
    processes = [self.start(order, HLOX_CACHE_MAX_BYTES="8000") for order in orders]
    for process, order in zip(processes, orders):
      self.assertEmpty(self.check(process, order))
    self.assertContainsSubset(self.suffixes(), [".hlox-executable"])
    self.assertBetween(len(self.suffixes()), 1, 6)


if __name__ == "__main__":
  absltest.main()
