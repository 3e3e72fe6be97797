"""The addresses that compiled code may call, by name."""

def registered() -> dict[str, int]: ...
def look_up(name: str, /) -> int:
  """Zero if there is none."""

def register(name: str, address: int, /) -> None: ...
