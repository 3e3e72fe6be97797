"""The run by whose sizes a function is lowered for all sizes like them."""

from collections.abc import Iterable, Mapping

from hlox.xla.hlo import sizes
from hlox.xla.hlo.sizes import Symbol


class MustBeKnownError(Exception):
  """The function can be lowered only with numbers in place of these symbols."""

  def __init__(self, needed: Iterable[int], node: str = "") -> None:
    self.symbols = {symbol for size in needed for symbol in sizes.symbols_in(size)}
    self.node = node
    super().__init__(", ".join(sorted(symbol.text for symbol in self.symbols)))


class ExampleRun(sizes.Assumptions):
  """Assumptions that the example always meets."""

  example: Mapping[Symbol, int]

  def require(self, size: int) -> None:
    if size in self.requirements:
      return
    if self.value(size) < 0:
      raise sizes.UndecidedError(f"{size} is negative")
    super().require(size)

  def fix(self, size: int) -> int:
    """Going on would leave one size with two spellings, so the lowering starts again."""
    raise MustBeKnownError([size])
