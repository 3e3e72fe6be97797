"""Puts random shardings on the fuzzer's random programs, and checks that no result changes.

python -m hlox.tests.spmd.random_shardings --seeds 0:10000 [--platform cpu] [--focus STEP...]
"""

import argparse
import dataclasses
import os
import random
import sys
import traceback

import numpy as np

from hlox.tests.fuzz import generator
from hlox.tests.spmd import running
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.python import xla_client
from hlox.xla.spmd import tiling

DEVICE_COUNTS = (2, 4, 8)
_LARGEST = 600
_PARTLY_MANUAL = ("manual", "replicated")


def sharding(source: random.Random, shape: Shape, order: list[int], spare="replicated") -> Sharding:
  """Mostly on one mesh, whose devices are in `order`. Tiles need not be even."""
  if shape.is_tuple:
    return Sharding("tuple", elements=tuple(sharding(source, s, order) for s in shape.leaves()))
  draw, devices = source.random(), len(order)
  if draw < 0.06 and shape.is_array:
    return Sharding("maximal", devices=(source.randrange(devices),))
  if draw < 0.15 or not shape.dims:
    return Sharding("unknown" if draw < 0.1 else "replicated")
  if source.random() < 0.15:
    order = source.sample(order, devices)
  # Each prime factor of the mesh cuts one dimension, or else makes copies.
  primes = [p for p in (2, 3) for power in (1, 2, 3) if devices % p**power == 0]
  weights = [min(size, 4) + 0.1 for size in shape.dims] + [1.5]
  targets = source.choices(range(shape.rank + 1), weights, k=len(primes))
  axes = sorted(source.sample(range(len(primes)), len(primes)), key=targets.__getitem__)
  tiles = [1] * (shape.rank + 1)
  for prime, target in zip(primes, targets):
    tiles[target] *= prime
  table = np.reshape(order, primes).transpose(axes)
  return Sharding("tiled", tuple(tiles), tuple(table.ravel().tolist()), (spare,))


def _call(target: str, x: ir.Instruction, dims, where: Sharding) -> ir.Instruction:
  call = make.op("custom-call", x, shape=x.shape.with_dims(dims), custom_call_target=target)
  call.annotations = {"sharding": where}
  return call


def in_manual_region(op: ir.Instruction, source: random.Random, order: list[int]):
  """An elementwise op on pieces. Devices with the same piece may split it automatically."""
  cut, dims, rank = sharding(source, op.shape, order), op.shape.dims, op.shape.rank
  if cut.kind != "tiled" or any(size % parts for size, parts in zip(dims, cut.tiles)):
    return None
  entering = leaving = Sharding("manual")
  copies, piece = cut.tiles[-1], tiling.shard_dims(cut, dims)
  if 1 < copies < len(order):
    pieces, axis = len(order) // copies, source.randrange(rank)
    entering = Sharding("tiled", (*[1] * rank, pieces, copies), cut.devices, _PARTLY_MANUAL)
    tiles = (*(copies if k == axis else 1 for k in range(rank)), pieces)
    devices = np.reshape(cut.devices, (pieces, copies)).T.ravel().tolist()
    leaving = Sharding("tiled", tiles, tuple(devices), ("manual",))
  operands = [
    _call("SPMDFullToShardShape", _call("Sharding", x, dims, cut), piece, entering)
    for x in op.operands
  ]
  result = _call("Sharding", op.clone(operands, op.shape.with_dims(piece)), piece, leaving)
  return _call("SPMDShardToFullShape", result, dims, cut)


def annotate(module: ir.Module, source: random.Random, devices: int) -> ir.Module:
  order, density = source.sample(range(devices), devices), source.choice((0, 0.1, 0.3, 1))

  def annotated(
    op: ir.Instruction, chance: float, spare: str = "replicated"
  ) -> ir.Instruction | None:
    if op.opcode == "partition-id":  # It would make the devices' results differ.
      return make.constant(0, op.shape.type)
    if source.random() >= chance:
      return None
    copy = op.clone(op.operands)
    copy.annotations = {"sharding": sharding(source, op.shape, order, spare)}
    return copy

  def inner(op: ir.Instruction) -> ir.Instruction | None:
    shapes = {(x.shape.dims, x.shape.layout) for x in (op, *op.operands)}
    is_pointwise = op.opcode in op_table.ELEMENTWISE and shapes == {(op.shape.dims, None)}
    if is_pointwise and op.shape.dims and source.random() < 0.05:
      return in_manual_region(op, source, order)
    may_be_a_sum = op.opcode != "parameter" and op.shape.type in (et.F32, et.S32, et.C64)
    is_a_sum = may_be_a_sum and source.random() < 0.1
    return annotated(op, density, "unreduced" if is_a_sum else "replicated")

  module = rewrite.rewrite_module(module, inner)
  ends = {op: lambda op: annotated(op, 0.9) for op in (*module.entry.parameters, module.entry.root)}
  return dataclasses.replace(module, entry=rewrite.rewrite(module.entry, lambda _: None, ends))


def make_case(seed: int, focus: tuple[str, ...] = (), devices: int = 0):
  """The case without shardings, the module with them, and the number of devices."""
  case = generator.generate(seed, largest=_LARGEST, focus=focus)
  devices = devices or DEVICE_COUNTS[seed % len(DEVICE_COUNTS)]
  return case, annotate(case.module, random.Random(seed), devices), devices


def check(seed: int, platform: str, focus: tuple[str, ...] = (), devices: int = 0):
  """What went wrong or else None, and the report."""
  case, module, devices = make_case(seed, focus, devices)
  executable = running.compile_module(module, devices, platform)
  difference = running.mismatch(running.run(executable, case.inputs), case.module, case.inputs)
  return difference, xla_client.sharding_report(executable)


def main() -> int:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("--seeds", default="0:1000", help="FIRST:LIMIT")
  parser.add_argument("--platform", default="interpreter", choices=("interpreter", "cpu"))
  parser.add_argument("--focus", nargs="*", default=(), choices=generator.STEP_NAMES)
  parser.add_argument("--devices", type=int, default=0, choices=(2, 3, 4, 6, 8))
  parser.add_argument("--show", action="store_true", help="print each program that fails")
  flags = parser.parse_args()
  os.environ["HLOX_VERIFY_PASSES"] = "1"
  seeds, failures = range(*map(int, flags.seeds.split(":"))), 0
  for seed in seeds:
    try:
      problem, _ = check(seed, flags.platform, tuple(flags.focus), flags.devices)
    except Exception:
      problem = traceback.format_exc(limit=-3)
    if problem:
      failures += 1
      print(f"seed {seed}: {problem}", flush=True)
      if flags.show:
        print(printer.print_module(make_case(seed, tuple(flags.focus), flags.devices)[1]))
  print(f"{len(seeds) - failures} of {len(seeds)} agree")
  return int(failures > 0)


if __name__ == "__main__":
  sys.exit(main())
