"""Compares all-reduce across processes with MPI's own. Start it with `mpiexec -n 2`."""

from collections.abc import Callable
import functools
import importlib
import statistics
import time
from typing import Any

import numpy as np

from hlox.xla.python import xla_client

_SIZES = (1, 1 << 10, 1 << 16, 1 << 20, 1 << 24)
_REPEATS = 21


def main() -> None:
  client = xla_client.get_local_backend("cpu")
  if client.device_count() < 2 or client.local_device_count() > 1:
    raise SystemExit("Start this with mpiexec, and with one device in each process")
  world = importlib.import_module("mpi4py.MPI").COMM_WORLD
  rows = [f"{'f32 values':>10} {'hlox, us':>10} {'MPI, us':>10}"]
  for size in _SIZES:
    values, totals = np.ones(size, np.float32), np.empty(size, np.float32)
    ours = _median(world, _all_reduce(client, values))
    theirs = _median(world, functools.partial(world.Allreduce, values, totals))
    rows.append(f"{size:10} {ours * 1e6:10.1f} {theirs * 1e6:10.1f}")
  if client.host_id() == 0:
    print(*rows, sep="\n")


def _all_reduce(client: xla_client.Client, values: Any) -> Callable[[], object]:
  builder = xla_client.XlaBuilder("all_reduce")
  parameter = xla_client.ops.Parameter(builder, 0, xla_client.shape_from_pyval(values))
  xla_client.ops.CrossReplicaSum(parameter)
  options = xla_client.CompileOptions()
  options.num_replicas = client.device_count()
  executable = client.compile(builder.build(), options)
  arguments = [client.buffer_from_pyval(values)]
  return lambda: executable.execute(arguments)[0].block_until_ready()


def _median(world: Any, call: Callable[[], object]) -> float:
  seconds = []
  for _ in range(_REPEATS):
    world.Barrier()
    start = time.perf_counter()
    call()
    seconds.append(time.perf_counter() - start)
  return statistics.median(seconds)


if __name__ == "__main__":
  main()
