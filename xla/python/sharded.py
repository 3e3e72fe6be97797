"""The client's side of SPMD partitioning. It is loaded on first use."""

from collections.abc import Sequence
from typing import Any
import weakref

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import proto
from hlox.xla.python import _runtime
from hlox.xla.python.executable import Executable
from hlox.xla.service import pass_options
from hlox.xla.service.request import Request
from hlox.xla.spmd import pipeline
from hlox.xla.spmd import report as reports
from hlox.xla.spmd import tiling

_reports: weakref.WeakKeyDictionary[Executable, reports.Report] = weakref.WeakKeyDictionary()


def partition(module: ir.Module, request: Request) -> ir.Module:
  """This comes before any back end, so it serves them all."""
  if found := symbolic.symbols(module):
    raise HloError(
      f"{module.name} has the symbolic size {found[0].text}, and cannot be partitioned"
    )
  return pipeline.partition(
    module, request.num_partitions, pass_options.for_request(request)
  ).module


def report(executable: Any) -> reports.Report:
  if isinstance(executable, Executable):
    if executable not in _reports:
      _reports[executable] = reports.of(executable.hlo_modules()[0].module)
    return _reports[executable]
  if not hasattr(executable, "runtime_executable"):
    raise TypeError(
      f"expected an Executable or JAX's Compiled, but got {type(executable).__name__}"
    )
  (module,) = executable.runtime_executable().hlo_modules()  # Its text would lack constants.
  return reports.of(proto.from_proto_bytes(module.as_serialized_hlo_module_proto()))


def split_arguments(executable: Executable, arguments: Sequence[Any]) -> list[list[Any]]:
  """The shards of each local device."""
  parameters, partitions = report(executable).parameters, executable.num_partitions
  if len(arguments) != len(parameters):
    raise _runtime.XlaRuntimeError(
      f"Invalid argument: {executable.name} takes {len(parameters)} arguments, not {len(arguments)}"
    )
  local = [partition for _, partition in executable.local_logical_device_ids()]
  shards: list[list[Any]] = [[] for _ in local]
  for number, (argument, (dims, sharding)) in enumerate(zip(arguments, parameters)):
    whole = np.asarray(argument)
    if whole.shape != dims:
      raise _runtime.XlaRuntimeError(
        f"Invalid argument: argument {number} must be the whole array, of dimensions {list(dims)}, "
        f"but has {list(whole.shape)}"
      )
    slices = tiling.shard_slices(sharding, dims, partitions)
    for own, partition in zip(shards, local):
      part = _view(whole, slices[partition])
      own.append(np.zeros(tiling.shard_dims(sharding, dims), whole.dtype))
      own[-1][tuple(map(slice, part.shape))] = part
  return shards


def join_results(executable: Executable, shards: Sequence[Sequence[Any]]) -> list[Any]:
  """The whole arrays, from the results of each local device."""
  partitions = executable.num_partitions
  if executable.num_replicas > 1 or len(shards) < partitions:
    raise _runtime.XlaRuntimeError(
      "Invalid argument: results can be joined only for one replica, within one process"
    )
  wholes = []
  for (dims, sharding), parts in zip(report(executable).results, zip(*shards), strict=True):
    slices = tiling.shard_slices(sharding, dims, partitions)
    wholes.append(whole := np.empty(dims, parts[0].dtype))
    for partition in sharding.devices[::-1] or (0,):
      region = _view(whole, slices[partition])
      region[...] = parts[partition][tuple(map(slice, region.shape))]
  return wholes


def _view(whole: Any, slices: Sequence[slice]) -> Any:
  return whole[*slices, ...]  # The ellipsis keeps a scalar an array.
