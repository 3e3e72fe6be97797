"""The functions that programs may name in a custom call. They live in the table of symbols."""

from hlox.xla.pjrt.common import _symbols


def symbol(target: str) -> str:
  """It reads well after "unknown" in an error, and is ASCII whatever the target's name is."""
  return f"custom-call target {target!a}"


def register(target: str, address: int) -> None:
  _symbols.register(symbol(target), address)


def is_registered(target: str) -> bool:
  return _symbols.look_up(symbol(target)) != 0
