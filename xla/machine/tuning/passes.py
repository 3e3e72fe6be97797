"""The thresholds of the passes from HLO to HLO. Work and weight are in machine instructions."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Passes:
  """Those of loops, of simplification and of fusion."""

  # Unrolling lets a loop's trips fold and fuse, and costs a copy of the body for each.
  max_unrolled_trips: int = 8
  max_unrolled_ops: int = 320  # In all trips of one loop, not counting the free ones.
  max_unrolled_elements: int = 256  # A dot or reduction of more needs a kernel for each copy.
  hot_carry_elements: int = 1024  # A loop with such a carry takes time even if it runs once.

  # Transposing a loop's invariant matrix costs one copy, and speeds up a generated product.
  min_trips_to_arrange: int = 4
  max_arranged_multiplies: int = 1 << 20  # Larger products go to a library, which packs operands.
  narrow_axis: int = 16  # An axis shorter than this fills vectors badly.
  long_axis_ratio: int = 4  # Vectors then run along a contracted axis, if it is so much longer.
  max_hoisted_growth: int = 1024  # A cheap op that grows past so many elements is redone instead.

  # How many times larger than its updates an array must be, for a select to go over only those.
  masking_pays: int = 2
  undoing_pays: int = 16  # Undoing goes over them several times.
  # Outside loops, a sparse sum of so many terms, or elements in all, fuses well enough as it is.
  dense_sum_terms: int = 8
  dense_sum_elements: int = 1 << 22
  min_one_hot_elements: int = 1 << 14  # A smaller fill stays in the nearest cache.

  # Running every branch of a conditional is cheaper than branching, up to these totals.
  max_selected_branches: int = 4
  max_selected_ops: int = 32
  max_selected_elements: int = 64
  top_k_pays: int = 8  # Selecting more than an eighth of an axis is no quicker than sorting it.

  # Ops on small arrays are written out on registers, which saves a call and costs compile time.
  hot_runs: int = 16  # Code that runs so often gets the higher limits.
  hot_vector_limits: tuple[int, ...] = (40, 8, 4, 2)  # Of an array: each in turn, until code fits.
  cold_vector_limit: int = 2
  max_register_op_work: int = 400
  max_register_work: int = 1500  # Of one computation.
  max_register_gather_slices: int = 4  # Each is a load of its own.

  # A fused value saves a write and a read, and is computed again each time that it is needed.
  max_recomputed_ops: int = 4
  reread_share: float = 1.125  # The most that this may read, as a share of the value's own size.
  reread_share_if_stored: float = 0.25  # Less, where there is no write to save.
  max_transpose_repeats: int = 3  # It goes across rows, so it is slower to read than a copy.
  max_pad_repeats: int = 12  # It tests its index.
  max_fused_pieces: int = 12  # Of a concatenate, which tests each element for every piece.
  max_loop_inputs: int = 24  # More streams defeat the prefetchers and use up the registers.

  # The stages of a tile keep what lies between them in the cache.
  tile_share_of_l2: float = 0.625  # The rest is for the inputs and results that stream through.
  max_tile_stages: int = 24
