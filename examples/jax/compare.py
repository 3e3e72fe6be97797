"""Runs each example on JAX's CPU back end and on hlox, checks the results, and prints the times."""

import argparse
import json
import os
import pathlib
import runpy
import subprocess
import sys
import time
from typing import Any

import jax
import numpy as np

# Each example, and the absolute difference allowed in its floats.
_EXAMPLES = {
  "flax_cnn": 1e-4,  # The loss of each step, which is near 1.
  "diffrax_ode": 1e-6,  # Values up to 1,000, from a solver that is held to 1e-10.
  "numpyro_nuts": 0.01,  # Chains part ways at a rounding difference. About 5 standard errors.
  "distilgpt2": 0,
}
_PLATFORMS = ("cpu", "hlox")


def _measure(name: str) -> None:
  """Prints the seconds of a first run, which compiles, and of a second, and then the results."""
  example = runpy.run_path(str(pathlib.Path(__file__).with_name(f"{name}.py")))
  run, seconds = example["prepare"](), []
  jax.devices()
  for _ in range(2):
    start = time.perf_counter()
    results = {key: np.asarray(value).tolist() for key, value in run().items()}
    seconds.append(time.perf_counter() - start)
  print(json.dumps([seconds, results]))


def _launch(name: str, platform: str) -> Any:
  command = [sys.executable, __file__, "--here", name]
  environment = os.environ | {"JAX_PLATFORMS": platform}
  finished = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
  if finished.returncode:
    sys.exit(f"{name} failed on {platform}")
  return json.loads(finished.stdout.splitlines()[-1])


def _difference(ours: Any, theirs: Any) -> float:
  if isinstance(theirs, str):
    return 0 if ours == theirs else np.inf
  return float(np.abs(np.subtract(ours, theirs)).max())


def main() -> None:
  parser = argparse.ArgumentParser(prog="compare", description=__doc__)
  parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(_EXAMPLES)}")
  parser.add_argument("--here", help=argparse.SUPPRESS)
  flags = parser.parse_args()
  if flags.here:
    return _measure(flags.here)
  if unknown := set(flags.names) - set(_EXAMPLES):
    parser.error(f"there is no example {min(unknown)}")

  print(f"{'':14}{'first run, s':>16}{'second run, s':>16}\n{'':14}{'     CPU    hlox' * 2}")
  agreed = True
  for name in flags.names or _EXAMPLES:
    (cpu, theirs), (hlox, ours) = (_launch(name, platform) for platform in _PLATFORMS)
    difference = np.max([_difference(ours[key], theirs[key]) for key in theirs])
    agrees = bool(difference <= _EXAMPLES[name])
    agreed &= agrees
    times = "".join(f"{seconds:8.3f}" for pair in zip(cpu, hlox) for seconds in pair)
    print(f"{name:14}{times}  {'agree' if agrees else 'DIFFER'}, by {difference:.1g} at most")
  sys.exit(not agreed)


if __name__ == "__main__":
  main()
