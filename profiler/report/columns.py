"""Lays out a table of plain text, to fit a terminal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rich import cells

from hlox.profiler.report import units

_GAP = "  "
_NARROWEST, _WIDEST = 12, 80


class Column(NamedTuple):
  """A "path" may lose its start, and a "name" its end. Numbers and a last "prose" are never cut."""

  title: str
  style: Literal["number", "name", "path", "prose"]
  cells: Sequence[str]


def lay_out(columns: Sequence[Column], width: int | None) -> list[str]:
  """The titles, if there are any, and then each row. Empty columns are left out."""
  shown = [column for column in columns if any(column.cells)]
  skipped = 0 if any(column.title for column in shown) else 1
  texts = [[units.printable(text) for text in (c.title, *c.cells)][skipped:] for c in shown]
  widths = [
    0 if column.style == "prose" else min(max(map(cells.cell_len, own)), _WIDEST)
    for column, own in zip(shown, texts)
  ]
  flexible = [index for index, column in enumerate(shown) if column.style != "number"]
  while width and flexible and sum(widths) + len(_GAP) * len(widths) > width:
    widest = max(flexible, key=lambda index: widths[index])
    if widths[widest] <= _NARROWEST:
      break
    widths[widest] -= 1
  return [
    "".join(_GAP + _fit(*cell) for cell in zip(row, widths, shown)).rstrip() for row in zip(*texts)
  ]


def _fit(text: str, width: int, column: Column) -> str:
  if column.style in ("number", "prose"):
    return text.rjust(width)
  if cells.cell_len(text) <= width:
    return cells.set_cell_size(text, width)
  if column.style == "path":
    return "..." + cells.set_cell_size(text[::-1], width - 3)[::-1]
  return cells.set_cell_size(text, width - 3) + "..."
