"""The thresholds that choose among the CPU's kernels for decompositions and triangular solves."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Decompositions:
  # Up to about these sizes, plain loops finish before a blocked kernel has started.
  plain_cholesky_order: int = 12
  plain_lu_area: int = 100
  plain_solve_products: int = 512

  # With a matrix in each lane of a vector:
  lane_area: int = 1024  # The elements of each array. More fall out of the nearest caches.
  lane_side: int = 128  # Sums run along a side in one chain, so their error grows with it.
  lane_batch: int = 8  # Fewer eliminations or reflections leave too many lanes idle.
  lane_solve_products: int = 16_384  # For more, a right-hand side in each lane is quicker.
  lane_vectors_order: int = 25  # Beyond it, LAPACK has another method, with other signs.
  # Up to these areas, one lane of an iteration is about as quick as LAPACK. The first is generous,
  # since a lone matrix's vectors then have the signs that they have in a batch.
  lone_vectors_area: int = 256
  lone_values_area: int = 100

  strip_sides: int = 32  # Fewer right-hand sides don't repay packing the triangle.
