from collections.abc import Sequence

def in_use() -> list[tuple[str, int, int, int, int]]:
  """The fields of `CardFigures`, from `name` on, for `Card::InUse()`. Empty without a card."""

def choose(
  function: str,
  settings: Sequence[int],
  sizes: Sequence[int],
  most_candidates: int,
  max_workspace_bytes: int,
  must_keep_nan: bool,
  /,
) -> tuple[bytes, int] | None:
  """Takes the fields of a `Trial`, and gives those of a `Choice`. See algorithms.h."""

def set_library_folders(folders: list[bytes], /) -> None: ...
