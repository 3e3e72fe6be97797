"""Compiles sharded training steps with hlox and with jaxlib, and counts what each device does.

python -m hlox.tests.spmd.compare_with_jaxlib [--devices 8] [--report] [MODEL...]
"""

import argparse
import re
from typing import NamedTuple

import jax
import numpy as np

from hlox.tests.spmd import models
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape_text
from hlox.xla.python import xla_client

_LINE = re.compile(r"%([\w.-]+) = (.+?) ([a-z-]+)\(([^()]*)\)")
_COLUMNS = "Step, Collectives, jaxlib's, KB, jaxlib's, MFLOP, jaxlib's, Fallbacks, Difference"


class Measures(NamedTuple):
  """Collectives are counted where they are written, however often a loop runs them."""

  collectives: int
  bytes: int  # For each collective, the larger of its operands and its results.
  flops: float


def measure(compiled) -> Measures:
  """Reads text line by line, since jaxlib's leaves out large constants and so doesn't parse."""
  lines = _LINE.findall(re.sub(r"/\*.*?\*/", "", compiled.as_text()))
  shapes = {name: shape for name, shape, _, _ in lines}
  sizes = [
    max(_bytes(shape), sum(_bytes(shapes[x]) for x in re.findall(r"%([\w.-]+)", operands)))
    for _, shape, opcode, operands in lines
    if opcode in op_table.COLLECTIVES
  ]
  return Measures(len(sizes), sum(sizes), compiled.cost_analysis().get("flops", 0))


def _bytes(shape: str) -> int:
  return shape_text.parse_shape(shape).bytes


def compile_step(model: models.Model, devices):
  step, arguments = models.step_and_arguments(model, devices)
  return step.lower(*arguments).compile(), arguments


def largest_difference(got, want) -> float:
  pairs = zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True)
  return max(float(np.abs(np.asarray(a) - np.asarray(b)).max()) for a, b in pairs)


def main() -> None:
  options = argparse.ArgumentParser(description=__doc__)
  options.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(models.MODELS))
  options.add_argument("--devices", type=int, default=4, choices=(4, 8))
  options.add_argument("--report", action="store_true", help="print hlox's report on each")
  flags = options.parse_args()
  jax.config.update("jax_platforms", "hlox")
  jax.config.update("jax_num_cpu_devices", flags.devices)
  print(f"| {_COLUMNS.replace(',', ' |')} |")
  for name in flags.models or models.MODELS:
    model = models.MODELS[name]()
    (ours, x), (theirs, y) = (compile_step(model, jax.devices(p)) for p in ("hlox", "cpu"))
    a, b, report = measure(ours), measure(theirs), xla_client.sharding_report(ours)
    print(
      f"| {name} | {a.collectives} | {b.collectives} | {a.bytes / 1e3:.0f} | {b.bytes / 1e3:.0f} "
      f"| {a.flops / 1e6:.1f} | {b.flops / 1e6:.1f} | {len(report.fallbacks)} "
      f"| {largest_difference(ours(*x), theirs(*y)):.0e} |",
      flush=True,
    )
    if flags.report:
      print(report)


if __name__ == "__main__":
  main()
