"""The thresholds of the GPU's back end."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Kernels:
  """How the threads of one kernel share its work."""

  block: int = 256  # Threads, where nothing calls for another number.
  busy_threads: int = 1 << 17  # So many keep the memory busy.
  busy_blocks: int = 4  # For each multiprocessor, so that it always has a warp to run.
  exchange_bytes: int = 8 << 10  # Of shared memory, for the totals that warps pass each other.
  spare_bytes: int = 8 << 10  # Of shared memory, for padding and alignment.
  min_vectorised: int = 1 << 14  # Iterations. Fewer are done soonest by a thread each.
  turns: int = 4  # Loads that a thread of a reduction has in flight.
  max_code: int = 640  # Instructions that widening and unrolling may make of one nest.
  heavy_code: int = 512  # A row's thread with more instructions takes only one turn.
  warp_row_code: int = 1536  # With no more for each thread, a warp takes a row that a block would.
  min_skipped_code: int = 12  # Fewer instructions are not worth a branch around them.
  min_turned_extent: int = 12  # Shorter rows need no transposing: they come from the cache.
  min_turned_iterations: int = 1 << 12
  scatter_run: int = 8  # Sorted updates that a thread combines. Their indices fill a sector.
  min_mean_run: int = 4  # Updates for each element of the target, for that to pay.
  max_sort_tile: int = 2048  # Elements that one block sorts.


@dataclasses.dataclass(frozen=True)
class Launches:
  """When steps share a launch, one after another in one block, or side by side."""

  threads: int = 512  # Of a block of such a kernel.
  work: int = 1 << 17  # The instructions that one block does in about the time of a launch.
  index_code: int = 8  # Instructions for each iteration's indices.
  pointer_code: int = 8  # Instructions for each array.
  branch_code: int = 32  # Instructions that lead a block to its task.
  max_loop_code: int = 20_000  # More would take ptxas too long.
  max_run_code: int = 2000
  max_abreast_code: int = 1500
  max_taken_apart: int = 1 << 16  # Iterations of a kernel whose stages one block may run.
  look_back: int = 8  # The launches that a task may overtake.
  lingering_steps: int = 32  # Instructions after its last use that a small array's memory rests.
  max_lingering_bytes: int = 256 << 10
  # Beyond these iterations a launch is a small part of the time, and a block's best size is not.
  max_abreast_map: int = 1 << 23
  max_abreast_other: int = 1 << 21


@dataclasses.dataclass(frozen=True)
class Rows:
  """How reductions are split among blocks, and which stages share a kernel."""

  block_elements: int = 8192  # One block reduces about so many in the time of a launch.
  max_stages: int = 12  # More would spill registers.
  max_results: int = 4  # Of a reduction, in one row. Each leaves most threads idle.
  min_elements: int = 4096  # Smaller steps share a kernel anyway, with their neighbours too.
  max_components: int = 8  # Of a vector whose sums one thread keeps side by side.
  max_imbalance: int = 16  # A stage that is so many times smaller is not worth longer rows.
  min_scan_block: int = 64  # Of a scan down columns. The totals of blocks are then few.
  max_row: int = 1 << 18  # The rows that are under way must fit the cache.


@dataclasses.dataclass(frozen=True)
class Traffic:
  """What is done to move fewer bytes."""

  min_elements: int = 1 << 19  # A smaller array is read in about the time of a launch.
  max_recomputed_code: int = 96  # Instructions for each element, which its loads would about hide.
  code_per_byte: int = 16  # The card does ten in that time, and has idle turns for some more.
  min_repeated_elements: int = 1 << 16  # A loop over fewer may run inside one kernel.
  max_repeats: int = 8  # Trips of a loop in one kernel.
  max_repeated_code: int = 400  # With more, moving the state is a small part of the time.
  max_totals: int = 8  # Of one reduction. Each takes registers, and memory to pass between warps.


@dataclasses.dataclass(frozen=True)
class Ops:
  """Which way an op is done."""

  small_product: int = 1 << 16  # So few multiply-adds take less time than a launch.
  small_matrices: int = 16**3  # The library's tiles would be mostly empty.
  short_depth: int = 4  # Such a product is bound by memory.
  max_serial_updates: int = 16  # So few of a scatter's are done sooner one after another.
  max_sorted_whole: int = 2048  # A top-k of longer rows first narrows them down, if k allows.
  min_radix_row: int = 1 << 14  # A network goes through memory fewer times for shorter rows.
  min_radix_elements: int = 1 << 19  # With fewer, launches decide, and a network takes fewer.
  max_radix_bits: int = 96  # Of all keys together. Each byte is a pass.
  max_top_k_rounds: int = 8  # So many reductions of a short row take less than sorting it.
  min_rows_for_rounds: int = 128  # With fewer, the sort's one launch decides.
  min_top_k_group: int = 4  # Smaller groups would narrow a row down too little.


@dataclasses.dataclass(frozen=True)
class Libraries:
  """How NVIDIA's libraries are called."""

  candidates: int = 6  # The algorithms that are timed for one call. Heuristics seldom miss by more.
  product_workspace_bytes: int = 32 << 20  # What NVIDIA advises for an H100.
  graph_workspace_bytes: int = 4 << 30  # Attention's gradient needs an f32 copy of the queries.
  launch_seconds: float = 3e-6  # What one more kernel costs, beyond the memory that it moves.
  min_tf32_product: int = 1 << 24  # Multiply-adds. Fewer take about a launch's time in f32 too.
  min_padded_side: int = 256  # Then the tensor cores repay a copy that aligns a product's rows.
  fewest_queries: int = 16  # With fewer, as in decoding, attention is bound by reading the keys.
  fewest_keys: int = 16
  max_generated_order: int = 32  # Each call of a solver costs as much as many turns of a loop.
  # A batched solver gives each matrix about one block, so it needs a matrix for so many rows.
  batched_rows: int = 128


@dataclasses.dataclass(frozen=True)
class Gpu:
  kernels: Kernels = Kernels()
  launches: Launches = Launches()
  rows: Rows = Rows()
  traffic: Traffic = Traffic()
  ops: Ops = Ops()
  libraries: Libraries = Libraries()
