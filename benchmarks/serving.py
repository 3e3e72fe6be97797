"""Measures what it costs to ship ResNet-50 as a C library, and to hold four batch sizes of it."""

import argparse
from collections.abc import Sequence
import gc
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import jax
import numpy as np

from hlox.benchmarks import machine
from hlox.benchmarks.programs import models
from hlox.xla.python import stablehlo
from hlox.xla.python import xla_client

_STARTS = 21
_BATCHES = (1, 2, 4, 8)
# It writes its first result, and then the best time of ten more runs.
_PROGRAM = r"""
#include <stdio.h>
#include <time.h>
#include "net.h"
static float x[224 * 224 * 3], y[1000];
static double now(void) {
  struct timespec t;
  return clock_gettime(CLOCK_MONOTONIC, &t), t.tv_sec + t.tv_nsec * 1e-9;
}
int main(void) {
  const int64_t batch = 1;
  net_session* session = net_create(0);
  double best = 1e9;
  if (!session || !fread(x, sizeof(x), 1, stdin)) return 1;
  for (int i = 0; i <= 10; ++i) {
    const double start = now();
    if (net_run(session, &batch, (const void*[]){x}, (void*[]){y})) return 1;
    if (now() - start < best) best = now() - start;
    if (i == 0) fwrite(y, sizeof(y), 1, stdout), fflush(stdout);
  }
  printf("%f", best);
}
"""


def main(argv: Sequence[str] | None = None) -> None:
  parts = {"library": _libraries, "weights": _shared_weights}
  parser = argparse.ArgumentParser(prog="serving", description=__doc__)
  parser.add_argument("--only", choices=parts, help="default: both")
  only = parser.parse_args(argv).only
  jax.config.update("jax_platforms", "cpu")
  run, (parameters, image) = models.resnet50(np.random.default_rng(0))
  weights = sum(leaf.nbytes for leaf in jax.tree.leaves(parameters))
  print(f"{machine.describe()}.\nResNet-50 has {weights / 1e6:.1f} MB of weights.")
  for name, part in parts.items():
    with tempfile.TemporaryDirectory() as folder:
      if only in (None, name):
        part(jax.jit(lambda x: run(parameters, x)), image, pathlib.Path(folder))


def _libraries(network: Any, image: Any, folder: pathlib.Path) -> None:
  expected = np.asarray(network(image)).ravel()
  image.tofile(folder / "image")
  for batch in ("1", "batch"):
    dims = jax.export.symbolic_shape(f"{batch}, 224, 224, 3")
    exported = jax.export.export(network)(jax.ShapeDtypeStruct(dims, image.dtype))
    (folder / "model").write_bytes(exported.mlir_module_serialized)
    compile_ = ["compile", "model", "--emit", "library", "--name", "net", "--output", "."]
    link = ["cc", "-O2", "-xc", "-", "-I.", "-L.", "-lnet", f"-Wl,-rpath,{folder}"]
    print(f"\nAs a C library, with a batch of {'any size' if batch == 'batch' else 1}", flush=True)
    subprocess.run([sys.executable, "-m", "hlox.cli.main", *compile_], cwd=folder, check=True)
    subprocess.run(link, input=_PROGRAM, text=True, cwd=folder, check=True)
    firsts, laters = zip(*(_start(folder, expected) for _ in range(_STARTS)))
    print(f"From the process's start to its first result, over {_STARTS} starts:", end=" ")
    print(f"median {statistics.median(firsts) * 1e3:.1f} ms, worst {max(firsts) * 1e3:.1f} ms")
    _forget(folder / "libnet.so")
    print(f"The same, with the library read from disk: {_start(folder, expected)[0] * 1e3:.1f} ms")
    print(f"A later run: {statistics.median(laters) * 1e3:.1f} ms")


def _start(folder: pathlib.Path, expected: Any) -> tuple[float, float]:
  """The seconds until a new process gives its first result, and those of a later run."""
  with open(folder / "image", "rb") as image:
    start = time.perf_counter()
    with subprocess.Popen([folder / "a.out"], stdin=image, stdout=subprocess.PIPE) as process:
      assert process.stdout
      result = np.frombuffer(process.stdout.read(expected.nbytes), expected.dtype)
      first, later = time.perf_counter() - start, float(process.stdout.read())
  np.testing.assert_allclose(result, expected, atol=1e-4 * np.abs(expected).max())
  return first, later


def _forget(path: pathlib.Path) -> None:
  """Takes a file out of the system's cache."""
  with open(path, "rb") as file:
    os.fsync(file.fileno())
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _shared_weights(network: Any, image: Any, folder: pathlib.Path) -> None:
  os.environ["HLOX_CACHE_DIR"] = str(folder)
  client = xla_client.get_local_backend("cpu")
  inputs = [np.repeat(image, batch, axis=0) for batch in _BATCHES]
  exports = (jax.export.export(network)(x) for x in inputs)
  protos = [stablehlo.to_hlo_proto(each.mlir_module_serialized) for each in exports]
  print("\nOne program for each batch size, each run three times")
  start, programs = _resident_bytes(), []
  for x, proto in zip(inputs, protos):
    programs.append(client.compile(xla_client.XlaComputation(proto)))
    for _ in range(3):
      xla_client.execute_with_python_values(programs[-1], [x], client)
    on_disk = sum(path.stat().st_size for path in folder.iterdir())
    print(f"  with {len(x)}: {(_resident_bytes() - start) / 1e6:6.1f} MB more memory,", end=" ")
    print(f"{on_disk / 1e6:6.1f} MB in the disk cache")


def _resident_bytes() -> int:
  gc.collect()
  return machine.resident_bytes()


if __name__ == "__main__":
  main()
