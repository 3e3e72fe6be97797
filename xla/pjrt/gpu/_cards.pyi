def figures() -> tuple[int, int] | None:
  """The first card's multiprocessors, and the bytes of shared memory for a block."""
