"""The custom calls with which JAX takes part in partitioning."""

import abc
from collections.abc import Sequence
import re
from typing import NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.spmd import shardy
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule

# `custom_partitioning`: the program says what each device runs.
CUSTOM = "CustomSPMDPartitioning"
# `inspect_array_sharding`: the program is told how its operand is sharded.
INSPECT = "InspectSharding"
# `debug.callback(partitioned=True)`: each device calls it on its own shards.
ON_SHARDS = ("xla_ffi_partitioned_python_cpu_callback", "xla_ffi_partitioned_python_gpu_callback")

_FACTOR = re.compile(r"z_\d+|[i-z]")
_ROLES = {"reduction": Role.REDUCED, "need_replication": Role.UNSPLIT}


class Sharded(NamedTuple):
  shape: Shape
  sharding: Sharding


class Local(NamedTuple):
  """What each device runs, and how the leaves of its operands and result are sharded."""

  module: ir.Module
  operands: Sequence[Sharding]
  results: Sequence[Sharding]


class Host(abc.ABC):
  """Knows the functions that a call's `backend_config` stands for."""

  @abc.abstractmethod
  def partition(
    self, config: bytes, operands: Sequence[Sharded], results: Sequence[Sharded]
  ) -> Local: ...

  @abc.abstractmethod
  def inspect(self, config: bytes, sharding: Sharding) -> None: ...


def describe(op: Instruction, rule: Rule) -> None:
  """Reads Shardy's rule, such as `([i, jk], [k, l])->([i, l]) {i=8, j=2, ...} reduction={k}`."""
  text = shardy.attribute(op.annotations, "sharding_rule")
  mapping, _, rest = text.partition("{")
  arrays = [re.findall(r"[\w*]+", dims) for dims in re.findall(r"\[[^]]*\]", mapping)]
  if [len(dims) for dims in arrays] != [len(dims) for dims in rule.dims]:
    if text:
      raise HloError(f"{op.name}: the sharding rule {text} does not fit its operands and results")
    return
  sizes = {name: int(size) for name, size in re.findall(r"(\w+)=(\d+)", rest)}
  roles = {
    name: _ROLES.get(kind, Role.PARALLEL)
    for kind, names in re.findall(r"(\w+)=\{([^}]*)\}", rest)
    for name in _FACTOR.findall(names)
  }
  numbers = {name: number for number, name in enumerate(sizes)}
  for name, size in sizes.items():
    rule.add(roles.get(name, Role.PARALLEL), size=max(size, 1), even=True)
  for array, dims in enumerate(arrays):
    for axis, names in enumerate(dims):
      rule.of[array][axis] = [numbers[name] for name in _FACTOR.findall(names) if name in numbers]
