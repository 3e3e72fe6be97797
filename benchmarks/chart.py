"""Draws the ratios as an SVG: a bar for each program, going left from 1 where hlox loses."""

from collections.abc import Mapping, Sequence
import html
import math
from typing import NamedTuple

from hlox.benchmarks import ratios
from hlox.benchmarks import report
from hlox.benchmarks.measurement import Result

_WIDTH, _MARGIN, _ROW, _LABEL_ROOM = 860, 20, 17, 38
# The chart brings its own background, so it is readable whichever scheme the page around it has.
_STYLE = """
text { font: 12px Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #ffffff; stroke: #d0d7de }
.title { font-size: 16px; font-weight: bold }
.bold { font-weight: bold }
.note { fill: #59636e }
.grid { stroke: #e4e8ec }
.even { stroke: #59636e }
.ahead { fill: #2b7bd6 }
.behind { fill: #e0701a }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .note { fill: #9198a1 }
  .grid { stroke: #262c36 }
  .even { stroke: #9198a1 }
}
"""


class _Axis(NamedTuple):
  """A logarithmic scale from 2**low to 2**high, between two x coordinates."""

  left: float
  right: float
  low: int
  high: int

  def x(self, ratio: float) -> float:
    fraction = (math.log2(ratio) - self.low) / (self.high - self.low)
    return self.left + fraction * (self.right - self.left)


def draw(sets: Mapping[str, Sequence[Result]], machine: str) -> str:
  every = [ratios.of(result) for results in sets.values() for result in results]
  axes = _axis(235, 595, [r.run for r in every]), _axis(605, 850, [r.compile for r in every])
  parts = [
    _text(_MARGIN, 30, "How many times faster hlox is than jaxlib", "title"),
    _text(_MARGIN, 49, f"{machine}. Log scale: bars left of 1 are losses.", "note"),
  ]
  y: float = 82
  for title, results in sets.items():
    y = _draw_set(parts, title, results, axes, y) + 30
  height = y - 20
  return "\n".join(
    [
      f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
      f'viewBox="0 0 {_WIDTH} {height}" role="img">',
      "<title>Run and compile time of hlox against jaxlib, by program</title>",
      f"<style>{_STYLE}</style>",
      f'<rect class="card" x="0.5" y="0.5" width="{_WIDTH - 1}" height="{height - 1}" rx="6"/>',
      *parts,
      "</svg>\n",
    ]
  )


def _axis(left: float, right: float, values: Sequence[float]) -> _Axis:
  low = min(-1, math.floor(math.log2(min(values))))
  high = max(1, math.ceil(math.log2(max(values))))
  return _Axis(left + _LABEL_ROOM, right - _LABEL_ROOM, low, high)


def _draw_set(
  parts: list[str], title: str, results: Sequence[Result], axes: Sequence[_Axis], top: float
) -> float:
  """Adds one set's rows to `parts`, and returns where they end."""
  rows: list[str] = []
  y = top + 38
  for family, members in ratios.by_family(results).items():
    rows += _row(y, _MARGIN, family, ratios.mean(members), axes, "bold")
    for result in sorted(members, key=lambda result: -ratios.of(result).run):
      y += _ROW
      rows += _row(y, _MARGIN + 12, result.program.name, ratios.of(result), axes, "")
    y += _ROW + 8
  rows += _row(y, _MARGIN, f"geometric mean of {len(results)}", ratios.mean(results), axes, "bold")
  parts.append(_text(_MARGIN, top, f"Set: {title}", "bold"))
  for axis, name in zip(axes, ("Run", "Compile")):
    parts.append(_text(axis.x(1), top, name, "bold", "middle"))
    parts += _grid(axis, top + 17, y + 7)
  parts += rows
  return y + 7


def _grid(axis: _Axis, top: float, bottom: float) -> list[str]:
  parts = []
  step = math.ceil(30 / (axis.x(2) - axis.x(1)))  # Labels stay apart on a long scale.
  for power in range(axis.low, axis.high + 1):
    if power % step == 0:
      x, style = axis.x(2.0**power), "grid" if power else "even"
      label = f"1/{2**-power}" if power < 0 else str(2**power)
      parts.append(_text(x, top, label, "note", "middle"))
      parts.append(
        f'<line class="{style}" x1="{x:.1f}" x2="{x:.1f}" y1="{top + 5}" y2="{bottom}"/>'
      )
  return parts


def _row(
  y: float, indent: float, name: str, values: ratios.Ratios, axes: Sequence[_Axis], style: str
) -> list[str]:
  parts = [_text(indent, y, name, style)]
  for axis, ratio in zip(axes, (values.run, values.compile)):
    left, right = sorted((axis.x(1), axis.x(ratio)))
    side, x, anchor = ("ahead", right + 4, "start") if ratio >= 1 else ("behind", left - 4, "end")
    parts.append(
      f'<rect class="{side}" x="{left:.1f}" y="{y - 10}" width="{right - left:.1f}" height="12" '
      f'fill-opacity="{1 if style else 0.65}"/>'
    )
    parts.append(_text(x, y, report.format_ratio(ratio), style, anchor))
  return parts


def _text(x: float, y: float, text: str, style: str, anchor: str = "start") -> str:
  attributes = f' class="{style}"' * bool(style) + f' text-anchor="{anchor}"' * (anchor != "start")
  return f'<text x="{x:.1f}" y="{y}"{attributes}>{html.escape(text)}</text>'
