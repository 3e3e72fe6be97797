"""The thresholds of scatters on the CPU."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Scatters:
  """When the threads share a scatter by owning runs of its operand."""

  update_cycles: int = 2  # To find an update's place, and to combine its first vector.
  shared_cycles: int = 150_000  # Less doesn't pay for starting the threads twice.
  owner_cycles: int = 10_000  # What makes one more owner worth its look at the others' indices.
  enough_rows: int = 16  # So many independent batches are shared as any kernel's rows are.
