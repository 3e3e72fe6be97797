"""The options of `Client.compile`, in the shape that XLA gives them."""

import dataclasses
from typing import Any

import numpy as np

from hlox.xla.client.shape import Shape
from hlox.xla.python import _runtime
from hlox.xla.service.request import Request


class DeviceAssignment:
  """Which device runs each partition (XLA says "computation") of each replica."""

  def __init__(self, ids: list[list[int]]) -> None:
    self._ids = ids

  @staticmethod
  def create(array: Any) -> "DeviceAssignment":
    """From device ids, indexed `[replica][computation]`."""
    ids = np.asarray(array, dtype=np.int32)
    if ids.ndim != 2 or not ids.size:
      raise _runtime.XlaRuntimeError(
        "Invalid argument: Argument to DeviceAssignment constructor must be a 2D array that is "
        f"not empty, but has the shape {ids.shape}"
      )
    return DeviceAssignment(ids.tolist())

  def replica_count(self) -> int:
    return len(self._ids)

  def computation_count(self) -> int:
    return len(self._ids[0])

  def __eq__(self, other: object) -> bool:
    return isinstance(other, DeviceAssignment) and self._ids == other._ids

  def __hash__(self) -> int:
    return hash(tuple(map(tuple, self._ids)))

  def __repr__(self) -> str:
    lines = [f"Computations: {self.computation_count()} Replicas: {self.replica_count()}"]
    for number, column in enumerate(zip(*self._ids)):
      lines.append(f"Computation {number}: {' '.join(map(str, column))} ")
    return "\n".join(lines) + "\n"


@dataclasses.dataclass(slots=True)
class DebugOptions:
  """Only the first two have an effect. Fast math is a permission, which hlox never uses."""

  xla_backend_optimization_level: int = 3
  xla_cpu_ftz: bool = True  # Whether subnormal floats are flushed to zero.
  xla_cpu_enable_fast_math: bool = False
  xla_cpu_enable_fast_min_max: bool = False
  xla_cpu_fast_math_honor_division: bool = True
  xla_cpu_fast_math_honor_functions: bool = True
  xla_cpu_fast_math_honor_infs: bool = True
  xla_cpu_fast_math_honor_nans: bool = True
  xla_cpu_enable_xprof_traceme: bool = False
  xla_gpu_enable_fast_min_max: bool = False
  xla_llvm_disable_expensive_passes: bool = False
  xla_test_all_input_layouts: bool = False


@dataclasses.dataclass(slots=True)
class ExecutableBuildOptions:
  result_layout: Shape | None = None
  num_replicas: int = 1
  num_partitions: int = 1
  device_assignment: DeviceAssignment | None = None
  use_spmd_partitioning: bool = False
  debug_options: DebugOptions = dataclasses.field(default_factory=DebugOptions)


def _build_option(name: str) -> Any:
  return property(
    lambda self: getattr(self.executable_build_options, name),
    lambda self, value: setattr(self.executable_build_options, name, value),
  )


@dataclasses.dataclass(slots=True)
class CompileOptions:
  """How to compile. Whether or not the parameter is a tuple, `execute` takes its leaves."""

  argument_layouts: list[Shape] | None = None
  parameter_is_tupled_arguments: bool = False
  executable_build_options: ExecutableBuildOptions = dataclasses.field(
    default_factory=ExecutableBuildOptions
  )

  num_replicas = _build_option("num_replicas")
  num_partitions = _build_option("num_partitions")
  device_assignment = _build_option("device_assignment")

  @property
  def tuple_arguments(self) -> bool:
    return self.parameter_is_tupled_arguments

  @tuple_arguments.setter
  def tuple_arguments(self, value: bool) -> None:
    self.parameter_is_tupled_arguments = value


def to_request(options: CompileOptions) -> Request:
  build = options.executable_build_options
  replicas, partitions = _int32(build, "num_replicas"), _int32(build, "num_partitions")
  ids: tuple[int, ...] = ()
  if (assignment := build.device_assignment) is not None:
    if not isinstance(assignment, DeviceAssignment):
      raise TypeError(f"device_assignment must be a DeviceAssignment, but is {assignment!r}")
    counts = assignment.replica_count(), assignment.computation_count()
    if counts != (replicas, partitions):
      raise _runtime.XlaRuntimeError(
        f"Invalid argument: Mismatched device assignment: it has {counts[0]} replicas and "
        f"{counts[1]} partitions, but the options have {replicas} and {partitions}"
      )
    ids = tuple(id_ for row in assignment._ids for id_ in row)
  level = _int32(build.debug_options, "xla_backend_optimization_level")
  return Request(replicas, partitions, ids, level, not build.debug_options.xla_cpu_ftz)


def _int32(options: object, name: str) -> int:
  value = getattr(options, name)
  if not isinstance(value, int | np.integer) or not -(2**31) <= value < 2**31:
    raise TypeError(f"{name} must be a 32-bit integer, but is {value!r}")
  return int(value)
