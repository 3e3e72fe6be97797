"""What a program can see of the world outside it. A back end overrides the methods it serves."""

from collections.abc import Sequence
import dataclasses
import functools
from typing import Any

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo.shape import Shape

# A NumPy array in logical order whatever its layout, a tuple of values, or None for a token.
Value = Any


class EvaluationError(RuntimeError):
  """A program asked for something that the interpreter or its environment cannot give."""


@dataclasses.dataclass(eq=False)
class Environment:
  """One device's surroundings. By default it is alone, with no feeds and no custom calls.

  Attributes:
    keep_subnormals: If false, f32, f64 and bf16 arithmetic reads and writes subnormals as zero.
    replica_id: This device's replica, of `replica_count`.
    partition_id: This device's partition, of `partition_count`.
    seed: Seeds the `rng` op. None takes entropy from the system.
    rng_state: The 128-bit counter that `rng-get-and-update-state` reads and advances.
  """

  keep_subnormals: bool = False
  replica_id: int = 0
  replica_count: int = 1
  partition_id: int = 0
  partition_count: int = 1
  seed: int | None = None
  rng_state: int = 0

  @functools.cached_property
  def generator(self) -> "np.random.Generator":
    return np.random.default_rng(self.seed)

  def poll(self) -> None:
    """Called on each turn of a loop, so that a back end can stop the run by raising."""

  def exchange(self, instruction: ir.Instruction, value: Value) -> Sequence[Value]:
    """Meets the other devices at a collective, which is computed from what this returns.

    Args:
      instruction: The collective that all devices have reached.
      value: What this device brings.

    Returns:
      What each device brought, at `replica_id * partition_count + partition_id`.
    """
    if self.replica_count * self.partition_count > 1:
      raise EvaluationError(f"{instruction.name}: this environment cannot reach the other devices")
    return [value]

  def infeed(self, shape: Shape) -> Value:
    """Takes the next value that the host has fed."""
    raise EvaluationError(f"cannot read {shape}: this environment has no infeed")

  def outfeed(self, shape: Shape, value: Value) -> None:
    """Hands a value to the host."""
    raise EvaluationError(f"cannot write {shape}: this environment has no outfeed")

  def custom_call(self, instruction: ir.Instruction, operands: Sequence[Value]) -> Value:
    """Runs a custom call whose target is not built in."""
    target = instruction.attrs["custom_call_target"]
    raise EvaluationError(f"{instruction.name}: unknown custom-call target {target!r}")
