"""Runs a program with shardings through the client, and compares it with the unsharded program."""

import functools

import numpy as np

from hlox.tests import comparison
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.interpreter import evaluator
from hlox.xla.python import sharded
from hlox.xla.python import xla_client
from hlox.xla.spmd import tiling

MOST_DEVICES = 8


@functools.cache
def client(platform: str) -> xla_client.Client:
  return xla_client.Client(platform, MOST_DEVICES, True)


def options(partitions: int, replicas: int = 1) -> xla_client.CompileOptions:
  result = xla_client.CompileOptions()
  result.num_partitions, result.num_replicas = partitions, replicas
  result.executable_build_options.use_spmd_partitioning = True
  return result


def compile_module(module: ir.Module, partitions: int, platform: str = "interpreter"):
  return client(platform).compile(xla_client.XlaComputation(module), options(partitions))


def run(executable, inputs):
  """The whole results. Padding is filled with what would show, and all copies must agree."""
  report, partitions = xla_client.sharding_report(executable), executable.num_partitions
  shards = sharded.split_arguments(executable, inputs)
  for number, (dims, sharding) in enumerate(report.parameters):
    for device, slices in enumerate(tiling.shard_slices(sharding, dims, partitions)):
      shard = shards[device][number]
      is_padding = np.ones(shard.shape, bool)
      if sharding.kind != "maximal" or sharding.devices == (device,):
        is_padding[tuple(slice(part.stop - part.start) for part in slices)] = False
      shard[is_padding] = np.array(np.nan if et.BY_DTYPE[shard.dtype].is_float else 7).astype(
        shard.dtype
      )
  results = xla_client.execute_with_python_values_replicated(executable, shards, executable.client)
  wholes = sharded.join_results(executable, results)
  for whole, (dims, sharding), parts in zip(wholes, report.results, zip(*results)):
    for device, slices in enumerate(tiling.shard_slices(sharding, dims, partitions)):
      want = whole[*slices, ...]
      got = parts[device][*map(slice, want.shape), ...]
      if sharding.kind != "maximal" and (differs := comparison.mismatch(got, want)):
        raise AssertionError(f"the copy on device {device} differs: {differs}")
  return wholes


def mismatch(got, module: ir.Module, inputs) -> str | None:
  """How results differ from the reference's, if they do. Sums may be reordered."""
  leaves = iter(inputs)
  arguments = [tuples.nest(parameter.shape, leaves) for parameter in module.entry.parameters]
  expected = tuples.leaves(evaluator.evaluate(module.entry, arguments))
  for index, (mine, want) in enumerate(zip(got, expected, strict=True)):
    ulps = {1: 0, 2: 1}.get(want.itemsize, 4)  # For the functions that compiled code approximates.
    if differs := comparison.mismatch(mine, want, ulps=ulps, signed_zeros=False):
      return f"result {index}: {differs}"
  return None
