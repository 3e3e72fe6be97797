"""When the CPU runs attention in tiles."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Attention:
  fewest_queries: int = 16  # Vectors run along them. With fewer, as in decoding, most lanes idle.
  fewest_keys: int = 16  # With fewer, reading the queries costs more than the scores do.
  fewest_scores: int = 1 << 15  # In all. Fewer stay in the cache, and repay no thread.
  # Tasks are blocks of queries. Very few against many keys would leave most threads idle.
  fewest_tasks: int = 4
  # Sweeps may compute the scores again, as a gradient's do. They may add this share to the matrix
  # products as written, if a mask lets them skip tiles or the scores would not stay in the cache.
  extra_products: float = 0.5
  fewest_masked_keys: int = 128
  cached_scores: int = 1 << 22
  # And this share, if one head has so many scores that memory would limit the length.
  extra_products_if_long: float = 1.0
  long_scores: int = 1 << 20
