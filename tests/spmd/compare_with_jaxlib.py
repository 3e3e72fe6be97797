"""Counts what a device does in sharded steps, and times them. jaxlib's figures are in brackets.

python -m hlox.tests.spmd.compare_with_jaxlib [--devices 8] [--scale N] [--report] [STEP...]
"""

import argparse
import collections
import re
from typing import NamedTuple

import jax
import numpy as np

from hlox.benchmarks import timing
from hlox.tests.spmd import models
from hlox.xla.hlo import op_table
from hlox.xla.hlo.formats import shape_text
from hlox.xla.python import xla_client

_LINE = re.compile(r"%([\w.-]+) = (.+?) ([a-z-]+)\(([^()]*)\)")
_HEADER = "| Step | Weights | FLOPs | Collectives | Their KB | Fallbacks | Difference | ms |"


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


class Shares(NamedTuple):
  """What the busiest device has, as a share of what a single device has."""

  weight_bytes: float
  flops: float
  difference: float  # The largest, between their results.


def against_one_device(model: models.Model, step, arguments) -> Shares:
  alone, wholes = compile_step(model, jax.devices("hlox")[:1])
  results, held = step(*arguments), collections.Counter()
  for weight in jax.tree.leaves(results[0]):
    held.update({shard.device: shard.data.nbytes for shard in weight.addressable_shards})
  return Shares(
    max(held.values()) / sum(weight.nbytes for weight in jax.tree.leaves(wholes[0])),
    measure(step).flops / measure(alone).flops,
    largest_difference(results, alone(*wholes)),
  )


def _row(name: str, model: models.Model, print_report: bool) -> None:
  ours, x = compile_step(model, jax.devices("hlox"))
  theirs, y = compile_step(model, jax.devices("cpu"))
  a, b, shares = measure(ours), measure(theirs), against_one_device(model, ours, x)
  calls = [lambda: jax.block_until_ready(ours(*x)), lambda: jax.block_until_ready(theirs(*y))]
  own_time, their_time = timing.race(calls, timing.Effort(rounds=3))
  report = xla_client.sharding_report(ours)
  print(
    f"| `{name}` | {shares.weight_bytes:.2f} | {shares.flops:.2f} "
    f"| {a.collectives} ({b.collectives}) | {a.bytes / 1e3:.0f} ({b.bytes / 1e3:.0f}) "
    f"| {len(report.fallbacks)} | {shares.difference:.0e} "
    f"| {own_time * 1e3:.2f} ({their_time * 1e3:.2f}) |",
    flush=True,
  )
  if print_report:
    print(report)


def main() -> None:
  options = argparse.ArgumentParser(description=__doc__)
  options.add_argument("models", nargs="*", metavar="STEP", help=", ".join(models.MODELS))
  options.add_argument("--devices", type=int, default=4, choices=(4, 8))
  options.add_argument("--report", action="store_true", help="print hlox's report on each")
  options.add_argument("--scale", type=int, default=1, help="multiplies the widths and the length")
  flags = options.parse_args()
  models.LENGTH *= flags.scale
  models.WIDTH *= flags.scale
  models.HIDDEN *= flags.scale
  jax.config.update("jax_platforms", "hlox,cpu")
  jax.config.update("jax_num_cpu_devices", flags.devices)
  print(_HEADER)
  for name in flags.models or models.MODELS:
    _row(name, models.MODELS[name](), flags.report)


if __name__ == "__main__":
  main()
