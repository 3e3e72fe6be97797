"""How the CPU's generated code shares its work among threads (docs/threads.md)."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Sharing:
  """None of these depends on the number of cores, so neither does a result."""

  thread_cycles: int = 6000  # What each thread must have to do, to pay for a longer fork and join.
  copied_bytes: int = 32 << 10  # The same for a copy.
  shared_copy_bytes: int = 256 << 10  # A smaller one is not worth a second thread.

  # Independent kernels that are each too small for threads run side by side.
  overlapped_bytes: int = 512 << 10  # Of one's arrays. A larger one is worth threads of its own.
  min_overlapped_bytes: int = 4 << 10  # A smaller one takes less than handing it over.
  overlapped_cycles: int = 16_000  # What must run beside the longest.

  # Fusing stages leaves as many tasks as they have rows in common.
  enough_rows: int = 64  # The cores of a large machine.
  enough_whole_rows: int = 16  # For images and reductions, which lose more by being left apart.
  light_row_cycles: int = 24_000  # Shorter rows would gain little from further threads.
  bytes_per_cycle: int = 8  # Of a loop's arrays, to guess at its cycles before it is lowered.
  streamed_row_bytes: int = 64 << 10  # Reading so much of one operand is worth several threads,
  streamed_ratio: int = 8  # and fusion saves little if the other arrays are so much smaller.

  # A tile with a product is several tasks, so that it can shrink when there are many threads.
  enough_tasks: int = 256  # A few for each core of a large machine.
  task_rows: int = 8  # Of the product. Fewer would not fill the registers.
  task_cycles: int = 10_000  # Each task starts all of its loops again.
  tile_rows: int = 128  # More would gain little for each pass over the other operand.
  idle_lanes_share: float = 0.01  # Of a kernel's cycles, the most that small tasks may waste.

  # Products of a batch are cut within a matrix too, if its tiles can share the other operand.
  shared_share_of_l2: float = 0.25
  min_matrix_rows: int = 32
