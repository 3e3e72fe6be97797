"""The benchmark's tables, as plain text or Markdown."""

from collections.abc import Iterator, Sequence
import dataclasses

from hlox.benchmarks import ratios
from hlox.benchmarks.measurement import Result
from hlox.benchmarks.programs import scaling

LEGEND = (
  "Ratios are jaxlib's cost over hlox's: above 1, hlox is ahead. Means are geometric.\n"
  f"Temp ratios add {ratios.PAGE_BYTES // 1024} KiB to each side, "
  f"and count as at most {ratios.LARGEST_SAVING} in a mean."
)
COLUMNS = (
  "Program",
  *("Run ms: jaxlib", "hlox", "Ratio"),
  *("Compile ms: jaxlib", "hlox", "Ratio"),
  *("Temp KiB: jaxlib", "hlox", "Ratio"),
)
GROWTH_COLUMNS = (
  f"Growth at {scaling.FACTOR}x",
  *("Run: jaxlib", "hlox"),
  *("Compile: jaxlib", "hlox"),
)


@dataclasses.dataclass(frozen=True)
class Table:
  """Formats one line at a time, so that each can be shown as soon as it is measured."""

  columns: Sequence[str]
  markdown: bool

  def header(self) -> str:
    rule = "\n|---|" + "--:|" * (len(self.columns) - 1) if self.markdown else ""
    return self.line(self.columns) + rule

  def line(self, cells: Sequence[str], *, bold: bool = False) -> str:
    if self.markdown:
      return f"| {' | '.join(f'**{cell}**' if bold and cell else cell for cell in cells)} |"
    rest = (cell.rjust(max(len(title) + 2, 8)) for cell, title in zip(cells[1:], self.columns[1:]))
    return f"{cells[0]:33}{''.join(rest)}"


def program_row(result: Result) -> list[str]:
  theirs, ours, ratio = result.jaxlib, result.hlox, ratios.of(result)
  return [
    result.program.name,
    *(f"{cost.run_seconds * 1e3:.2f}" for cost in (theirs, ours)),
    format_ratio(ratio.run),
    *(f"{cost.compile_seconds * 1e3:.0f}" for cost in (theirs, ours)),
    format_ratio(ratio.compile),
    *(f"{cost.temp_bytes / 1024:.0f}" for cost in (theirs, ours)),
    format_ratio(ratio.temp),
  ]


def mean_rows(results: Sequence[Result]) -> Iterator[list[str]]:
  families = ratios.by_family(results)
  groups = {**families, "all": results} if len(families) > 1 else families
  for name, group in groups.items():
    cells = (cell for ratio in ratios.mean(group) for cell in ("", "", format_ratio(ratio)))
    yield [f"Mean of {name} ({len(group)})", *cells]


def growth_rows(results: Sequence[Result]) -> Iterator[list[str]]:
  """How many times longer each large program takes than its small twin."""
  by_name = {result.program.name: result for result in results}
  for name, small in by_name.items():
    stem = name.removesuffix("_1x")
    if large := by_name.get(f"{stem}_{scaling.FACTOR}x"):
      pairs = (small.jaxlib, large.jaxlib), (small.hlox, large.hlox)
      runs = (f"{b.run_seconds / a.run_seconds:.1f}" for a, b in pairs)
      compiles = (f"{b.compile_seconds / a.compile_seconds:.1f}" for a, b in pairs)
      yield [stem, *runs, *compiles]


def worst(results: Sequence[Result]) -> str:
  lowest = min(results, key=lambda result: ratios.of(result).run)
  behind = sum(ratios.of(result).run < 1 for result in results)
  return (
    f"hlox runs {behind} of {len(results)} more slowly than jaxlib. "
    f"Its lowest ratio is {format_ratio(ratios.of(lowest).run)}, on {lowest.program.name}."
  )


def format_ratio(ratio: float) -> str:
  return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}"
