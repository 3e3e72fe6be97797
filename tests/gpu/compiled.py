"""Compiles programs that are written in JAX for the GPU, and looks at what comes out."""

import os
import pathlib
import re
import shutil
import subprocess
import tempfile
from typing import NamedTuple

from absl.testing import absltest
import jax

from hlox.benchmarks import measurement
from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.gpu import support
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import program
from hlox.xla.hlo.formats import parser
from hlox.xla.passes.options import Options

jax.config.update("jax_platforms", "cpu")  # It only traces, or is the peer.

PTXAS = shutil.which("ptxas", path=f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin")
needs_ptxas = absltest.skipUnless(PTXAS, "needs ptxas")

_USAGE = re.compile(
  r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill.*?Used (\d+) registers",
  re.DOTALL,
)


class Usage(NamedTuple):
  stack_bytes: int
  spilled_bytes: int
  registers: int


def hlo(function, *arguments):
  """The arguments may be shapes."""
  return measurement.hlo_text(jax.jit(function, keep_unused=True).lower(*arguments))


def for_gpu(text):
  return compiler.compile_module(parser.parse_module(text, "test"), Options())[0]


def launches(steps):
  """What a run puts on the stream, where a loop of unknown length turns once."""
  found = []
  for step in steps:
    if isinstance(step, program.While):
      found += launches(step.condition + step.body) * (step.trip_count or 1)
    else:
      found.append(step)
  return found


def assemble(ptx):
  """What each kernel uses on sm_90."""
  with tempfile.TemporaryDirectory() as folder:
    source = pathlib.Path(folder, "program.ptx")
    source.write_text(ptx)
    command = [PTXAS, "-arch=sm_90", "--verbose", source, "-o", source.with_suffix(".cubin")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
  if done.returncode or "warning" in done.stderr:
    raise AssertionError(done.stderr)
  return {name: Usage(*map(int, sizes)) for name, *sizes in _USAGE.findall(done.stderr)}


class KernelTest(support.GpuTest):
  def assert_agrees(self, text, arguments, **tolerance):
    """With the interpreter: exactly, but for the tolerances of `comparison.mismatch`."""
    results = (engines.run(engine, text, arguments) for engine in (engines.GPU, "interpreter"))
    for number, (got, want) in enumerate(zip(*results, strict=True)):
      difference = comparison.mismatch(got, want, signed_zeros=False, **tolerance)
      self.assertIsNone(difference, f"result {number} of\n{text[:2000]}")
