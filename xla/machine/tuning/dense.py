"""What the plans of the CPU's dots and convolutions go by. Times are in cycles."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Dense:
  # The tile of an outer product.
  multiplies_per_cycle: int = 2  # Of whole vectors.
  multiply_latency: int = 4  # So a tile takes at least this long for each step of the depth.
  broadcast_share: float = 0.15  # Loading an element of A, as a share of a multiplication.
  tile_start: int = 20
  product_start: int = 30  # For each member of a batch.
  step_start: int = 60  # For each step of a plan.
  piece_start: int = 200
  frame_start: int = 10_000  # Two more steps, each with its fork and join.
  frame_margin: float = 1.1  # A frame takes memory, so it must be clearly faster.
  transpose_margin: float = 1.2  # So must a product whose result is transposed, which cannot fuse.
  weight_rows: int = 6  # Reading B from the second-level cache costs as much as so many rows.

  # Moving one vector.
  copy: int = 4
  pack: int = 2
  pack_transposed: int = 3  # For each lane.
  transpose: int = 6

  # The tile of an inner product, which has four rows and up to four columns.
  max_inner_columns: int = 12  # With more, an outer product fills its vectors.
  inner_pass: int = 3  # Loading a vector of each row.
  inner_column: float = 2.4  # Multiplying those by one column.
  inner_lane_sum: int = 7  # For each column.
  inner_start: int = 10

  # Winograd's method, beside its multiplications.
  winograd_input: int = 40  # For each patch and vector of features.
  winograd_output: int = 70
  winograd_patch: int = 60
  winograd_weights: int = 120  # For each vector of a tap: its 16 terms are written and read again.
  winograd_start: int = 4_000

  # A few rows times a matrix.
  min_stream_bytes: int = 128 << 10  # A smaller B of the result's type is in the cache.
  stream_bytes_per_cycle: int = 8
  stream_split_bytes: int = 128  # Of each column in a share, beside which its total is cheap.
  min_split_stream_bytes: int = 96 << 10  # Less is read by one thread.
  max_stream_splits: int = 16

  wanted_tasks: int = 64  # With fewer tiles than this, tasks also share the depth.
  min_kept_bytes: int = 32 << 10  # Smaller weights are read in place as fast.
  one_pass_rows: int = 8  # A narrow tile takes so many at once, but the tile of kept weights can't.
  min_kept_bytes_in_one_pass: int = 512 << 10  # So those gain only if they come from far away.
  min_word_rows: int = 5  # Fewer do not repay packing B for a dot instruction.
  min_widened_rows: int = 32  # Fewer would wait for memory if B were kept in a wider type.
  min_epilogue_cycles: int = 100_000  # A shorter product has too few tasks to share a loop.

  # As a stage of a tile fusion.
  shared_share_of_l2: float = 0.25  # What every tile reads must stay in the cache.
  min_tiled_rows: int = 32
  max_row_cycles: int = 1_000_000
  products_per_cycle: int = 24
