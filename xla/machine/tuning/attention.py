"""When the CPU runs attention in tiles."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Attention:
  fewest_queries: int = 16  # Vectors run along them. With fewer, as in decoding, most lanes idle.
  fewest_keys: int = 16  # With fewer, reading the queries costs more than the scores do.
  fewest_scores: int = 1 << 15  # In all. Fewer stay in the cache, and repay no thread.
  # Tasks are blocks of queries. Very few against many keys would leave most threads idle.
  fewest_tasks: int = 4
  # Sweeps compute the scores again. They may add this share to the matrix products as written.
  extra_products: float = 0.5
  # And this share, if one head has so many scores that they would go to main memory and back.
  extra_products_if_long: float = 1.0
  long_scores: int = 1 << 20
