"""Calls the `hlox` command in this process, in an empty folder."""

import contextlib
import io
import os
import pathlib
import tempfile
from typing import NamedTuple

from absl.testing import parameterized
import numpy as np

from hlox.cli import main

DENSE_LAYER = (pathlib.Path(__file__).parents[2] / "examples/dense_layer.hlo").read_text()


class Outcome(NamedTuple):
  status: int
  out: str
  err: str


class CommandTest(parameterized.TestCase):
  """Starts with layer.hlo, inputs for it in x.npz, and its results in `self.expected`."""

  def setUp(self):
    super().setUp()
    self.enter_context(contextlib.chdir(self.enter_context(tempfile.TemporaryDirectory())))
    self.write("layer.hlo", DENSE_LAYER)
    rng = np.random.default_rng(0)
    self.arrays = [rng.integers(-4, 5, dims).astype(np.float32) for dims in [(4, 8), (8, 16), 16]]
    x, weights, bias = self.arrays
    np.savez("x.npz", x=x, weights=weights, bias=bias)  # Not in the order of the alphabet.
    y = np.maximum(x @ weights + bias, 0)
    self.expected = [y, y.sum(1)]

  def write(self, name, contents):
    pathlib.Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)

  def hlox(self, command):
    out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
      try:
        status = main.main(command.split())
      except SystemExit as exit_request:
        status = exit_request.code
    return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())

  def succeed(self, command):
    outcome = self.hlox(command)
    self.assertEqual((outcome.status, outcome.err), (0, ""))
    return outcome.out

  def assert_refused(self, command, pattern):
    """The command fails with one line that matches `pattern`, and changes no file."""
    before = self.files()
    outcome = self.hlox(command)
    self.assertEqual((outcome.status, outcome.out), (2, ""), outcome.err)
    self.assertLen(outcome.err.splitlines(), 1)
    self.assertRegex(outcome.err, pattern)
    self.assertEqual(self.files(), before)

  def assert_computes_the_layer(self, arguments, inputs="x.npz"):
    out = self.succeed(f"run {arguments} --inputs {inputs} --output y.npz")
    np.testing.assert_equal(load("y.npz"), self.expected)
    return out

  def files(self):
    return {name: pathlib.Path(name).read_bytes() for name in os.listdir() if os.path.isfile(name)}


def load(path):
  with np.load(path) as archive:
    return list(archive.values())
