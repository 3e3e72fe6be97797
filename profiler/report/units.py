"""Numbers and names for people to read in a terminal."""


def duration(picoseconds: float) -> str:
  for unit, size in (("s", 1e12), ("ms", 1e9), ("us", 1e6)):
    if picoseconds >= 0.9995 * size:
      return f"{figure(picoseconds / size)} {unit}"
  return f"{figure(picoseconds / 1e3)} ns" if picoseconds else "0 s"


def size(count: float) -> str:
  for unit, power in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
    if count >= 1 << power:
      return f"{figure(count / (1 << power))} {unit}"
  return f"{count:.0f} B"


def figure(value: float) -> str:
  """Three significant digits, or all those before the point."""
  return f"{value:,.{(value < 99.95) + (value < 9.995)}f}"


def count(number: float, noun: str) -> str:
  return f"{number:,.0f} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
  """Spells out what a terminal would obey: escapes, line ends, and changes of direction."""
  return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
