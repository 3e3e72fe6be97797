"""How a command fails."""

MISMATCH = 1  # `--check` found a difference.
BAD_INPUT = 2
INTERNAL_ERROR = 3


class UserError(Exception):
  """A fault in what the user gave. Its message is all that is printed."""


def count(number: int, noun: str) -> str:
  return f"{number:,} {noun}{'s' * (number != 1)}"
