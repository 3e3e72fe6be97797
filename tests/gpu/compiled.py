"""Compiles programs that are written in JAX for the GPU, and looks at what comes out."""

import dataclasses
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
from typing import NamedTuple
from unittest import mock

from absl.testing import absltest
import jax
import numpy as np

from hlox.benchmarks import measurement
from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.gpu import support
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.hlo.formats import parser
from hlox.xla.passes.options import Options

jax.config.update("jax_platforms", "cpu")  # It only traces, or is the peer.
if "jax_embedded_constants_max_bytes" in jax.config.values:  # Or they would become arguments.
  jax.config.update("jax_embedded_constants_max_bytes", 1 << 20)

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
  return compiler.compile_module(parser.parse_module(text, "test"), Options(), target.SM_90)[0]


def launches(steps):
  """What a run puts on the stream, where a loop of unknown length turns once."""
  found = []
  for step in steps:
    if isinstance(step, program.While):
      found += launches(step.condition + step.body) * (step.trip_count or 1)
    else:
      found.append(step)
  return found


def library_calls(function, *arguments):
  """The names of the functions that it calls with all libraries, and how many kernels it has."""
  with support.environment(HLOX_GPU_LIBRARIES=support.LIBRARIES):
    steps = launches(for_gpu(hlo(function, *arguments)).steps)
  calls = [step.function for step in steps if isinstance(step, program.LibraryCall)]
  return calls, len(steps) - len(calls)


def run(function, *arguments, libraries=support.LIBRARIES):
  """The leaves of the result on the GPU."""
  with support.environment(HLOX_GPU_LIBRARIES=libraries):
    return engines.run(engines.GPU, hlo(function, *arguments), jax.tree.leaves(arguments))


def tuned(part="ops", **thresholds):
  """A context with other thresholds, so that small programs take large ones' paths."""
  machine = target.local_machine()
  gpu = machine.tuning.gpu
  gpu = dataclasses.replace(gpu, **{part: dataclasses.replace(getattr(gpu, part), **thresholds)})
  machine = dataclasses.replace(machine, tuning=dataclasses.replace(machine.tuning, gpu=gpu))
  return mock.patch.object(target, "local_machine", lambda: machine)


def normal(*dims, dtype=np.float32, seed=0):
  return np.random.default_rng([seed, *dims]).standard_normal(dims).astype(dtype)


def assemble(ptx):
  """What each kernel uses on the generation that it was written for."""
  generation = re.search(r"\.target (\w+)", ptx)[1]
  with tempfile.TemporaryDirectory() as folder:
    source = pathlib.Path(folder, "program.ptx")
    source.write_text(ptx)
    command = [
      PTXAS,
      f"-arch={generation}",
      "--verbose",
      source,
      "-o",
      source.with_suffix(".cubin"),
    ]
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

  def assert_near(self, function, arguments, tolerance, reference=None, **options):
    """To jaxlib's CPU with narrow floats as f32, within a share of each result's greatest size."""
    wide = jax.tree.map(lambda x: x.astype(np.float32) if _is_narrow(x) else x, arguments)
    expected = jax.tree.leaves(jax.jit(reference or function)(*wide))
    for got, want in zip(run(function, *arguments, **options), expected, strict=True):
      got, want = (np.asarray(x).astype(np.float64) for x in (got, want))
      scale = np.abs(want[np.isfinite(want)]).max(initial=0)
      np.testing.assert_allclose(got, want, 0, tolerance * scale)


def _is_narrow(x):
  return jax.numpy.issubdtype(x.dtype, jax.numpy.floating) and x.itemsize < 4
