"""Draws a report as SVG.

Each cluster, and each op outside one, is a card. Cards are stacked in an order in which they can
run, and edges keep to lanes on the left, so nothing overlaps however the graph is shaped.
"""

from collections.abc import Iterator, Sequence
import dataclasses
import heapq
import html
import textwrap

from hlox.jit.reports import report
from hlox.jit.reports import wording

_MAX_CARDS = 300  # Of one graph.
_COLUMNS = 92
_CARD_WIDTH = 700
_LINE = 17
_GAP = 10
_LANE = 12
_MARGIN = 16

_GREEN, _AMBER, _RED, _GREY, _INK = "#1a7f4b", "#a66100", "#c0262d", "#687078", "#1f2328"
_FILLS = {_GREEN: "#e6f6ec", _AMBER: "#fff4df", _RED: "#fdeaea", _GREY: "#f1f3f5"}


@dataclasses.dataclass
class _Card:
  title: str
  colour: str
  lines: Sequence[tuple[str, str]] = ()  # Text and its colour.
  sources: set[int] = dataclasses.field(default_factory=set)  # Numbers of cards.

  @property
  def height(self) -> int:
    return _LINE * (1 + len(self.lines)) + 12


def draw(whole: report.Report) -> str:
  functions = {function.name: function for function in whole.functions}
  graphs = [(c, _in_order(_cards(c, functions))) for c in whole.clusterings]
  lanes = [_assign_lanes(cards[:_MAX_CARDS]) for _, cards in graphs]
  left = _MARGIN + _LANE * (2 + max((n for own in lanes for n, _ in own.values()), default=0))

  shapes: list[str] = []
  y = _MARGIN
  for (clustering, cards), own_lanes in zip(graphs, lanes, strict=True):
    shapes.append(_text(left, y + 14, wording.heading(clustering), _INK, bold=True))
    y += 28
    tops = []
    for card in cards[:_MAX_CARDS]:
      tops.append(y)
      shapes += _draw_card(card, left, y)
      y += card.height + _GAP
    shapes += _draw_edges(cards, own_lanes, tops, left)
    if len(cards) > _MAX_CARDS:
      shapes.append(_text(left, y + 14, f"and {len(cards) - _MAX_CARDS:,} more", _GREY))
      y += _LINE
    y += _MARGIN
  width = left + _CARD_WIDTH + _MARGIN
  return "\n".join(
    [
      f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y}" '
      f'viewBox="0 0 {width} {y}" font-family="DejaVu Sans Mono, Menlo, monospace" font-size="12">',
      f'<rect width="{width}" height="{y}" fill="white"/>',
      *shapes,
      "</svg>\n",
    ]
  )


def _cards(clustering: report.Clustering, functions: dict[str, report.Function]) -> list[_Card]:
  clusters = clustering.clusters()
  cards: list[_Card] = []
  card_of: dict[int | str, int] = {}  # By a node's index, or a cluster's name.
  for index, node in enumerate(clustering.nodes):
    if node.cluster in card_of:
      card_of[index] = card_of[node.cluster]
    elif node.cluster:
      card_of[index] = card_of[node.cluster] = len(cards)
      cards.append(_cluster_card(node.cluster, clusters[node.cluster], functions.get(node.cluster)))
    elif node.reason:
      card_of[index] = len(cards)
      cards.append(
        _Card(f"{node.name} ({node.op})", _AMBER, _wrap(f"outside: {node.reason}", _INK))
      )
    elif node.op in ("_Arg", "_Retval"):
      card_of[index] = len(cards)
      fetched = clustering.nodes[node.inputs[-1]].name if node.inputs else ""
      cards.append(_Card(f"out: {fetched}" if fetched else f"in: {node.name}", _GREY))
    else:
      continue
    own = card_of[index]
    cards[own].sources.update(card_of[i] for i in node.inputs if card_of.get(i, own) != own)
  return cards


def _cluster_card(name: str, nodes: list[report.Node], function: report.Function | None) -> _Card:
  lines = _wrap(wording.histogram(node.op for node in nodes), _GREY)
  for number, line in enumerate(wording.history(function)):
    lines += _wrap(line, _RED if number else _INK)
  failed = function is not None and any(c.failure for c in function.compilations)
  return _Card(wording.cluster_title(name, nodes, function), _RED if failed else _GREEN, lines)


def _wrap(text: str, colour: str) -> list[tuple[str, str]]:
  return [(line, colour) for line in textwrap.wrap(text, _COLUMNS, break_on_hyphens=False)]


def _in_order(cards: list[_Card]) -> list[_Card]:
  """Each after its sources, which are renumbered."""
  waiting = [len(card.sources) for card in cards]
  readers: list[list[int]] = [[] for _ in cards]
  for number, card in enumerate(cards):
    for source in card.sources:
      readers[source].append(number)
  ready = [number for number, count in enumerate(waiting) if not count]
  position: dict[int, int] = {}
  while ready:
    number = heapq.heappop(ready)
    position[number] = len(position)
    for reader in readers[number]:
      waiting[reader] -= 1
      if not waiting[reader]:
        heapq.heappush(ready, reader)
  return [
    dataclasses.replace(cards[n], sources={position[source] for source in cards[n].sources})
    for n in position
  ]


def _assign_lanes(cards: Sequence[_Card]) -> dict[int, tuple[int, int]]:
  """For each card that others read: its lane, and its last reader."""
  last_reader = {source: number for number, card in enumerate(cards) for source in card.sources}
  free_from: dict[int, int] = {}
  lanes = {}
  for source, last in sorted(last_reader.items()):
    lane = next((n for n, end in free_from.items() if end <= source), len(free_from))
    free_from[lane] = last
    lanes[source] = (lane, last)
  return lanes


def _draw_card(card: _Card, x: int, y: int) -> Iterator[str]:
  yield (
    f'<rect x="{x}" y="{y}" width="{_CARD_WIDTH}" height="{card.height}" rx="6" '
    f'fill="{_FILLS[card.colour]}" stroke="{card.colour}"/>'
  )
  title = card.title if len(card.title) <= _COLUMNS else "..." + card.title[3 - _COLUMNS :]
  yield _text(x + 10, y + 19, title, card.colour, bold=True)
  for number, (line, colour) in enumerate(card.lines, 1):
    yield _text(x + 10, y + 19 + number * _LINE, line, colour)


def _draw_edges(
  cards: Sequence[_Card], lanes: dict[int, tuple[int, int]], tops: Sequence[int], left: int
) -> Iterator[str]:
  """An edge leaves a card near its bottom, and enters one near its top."""
  for number, top in enumerate(tops):
    end = top + 9
    for source in sorted(cards[number].sources):
      x, start = left - _LANE * (2 + lanes[source][0]), tops[source] + cards[source].height - 8
      yield (
        f'<path d="M{left} {start} H{x + 5} Q{x} {start} {x} {start + 5} V{end - 5} '
        f'Q{x} {end} {x + 5} {end} H{left - 6}" fill="none" stroke="{cards[source].colour}"/>'
      )
    if cards[number].sources:
      yield f'<path d="M{left} {end} L{left - 8} {end - 4} V{end + 4} Z" fill="{_INK}"/>'


def _text(x: int, y: int, text: str, colour: str, bold: bool = False) -> str:
  printable = "".join(c if c.isprintable() else "?" for c in text)
  weight = ' font-weight="bold"' if bold else ""
  return f'<text x="{x}" y="{y}" fill="{colour}"{weight}>{html.escape(printable)}</text>'
