from collections.abc import Sequence

def in_use() -> list[tuple[str, int, int, int, float]]:
  """Each one's name, generation, multiprocessors, shared bytes, and bytes a second of memory."""

def choose(
  function: str,
  settings: Sequence[int],
  sizes: Sequence[int],
  most_candidates: int,
  max_workspace_bytes: int,
  must_keep_nan: bool,
  /,
) -> tuple[bytes, int, float] | None:
  """Takes the fields of a `Trial`, and gives those of a `Choice`. See algorithms.h."""

def set_library_folders(folders: list[bytes], /) -> None: ...
