"""Races hlox against jaxlib's XLA in one process: run time, compile time and temporary memory.

Both are reached through JAX. Every result is checked against jaxlib's, and the exit status is 1 if
a program fails or is wrong.

sets:
  core      the 24 programs behind the headline figures (the default)
  variants  50 more that cover other sizes, axes and types; hlox is tuned on these too
  held_out  12 that hlox is never tuned on
  scaling   programs at 1x and 10x the array size or the program length
"""

import argparse
from collections.abc import Mapping, Sequence
import os
import pathlib
import sys

import jax
import numpy as np

from hlox.benchmarks import chart
from hlox.benchmarks import machine
from hlox.benchmarks import measurement
from hlox.benchmarks import report
from hlox.benchmarks.programs import sets
from hlox.benchmarks.programs.program import Program
from hlox.cli import progress

_WARM_UP = Program("warm_up", "fusion", lambda _: (lambda x: x + 1, (np.float32(1),)))


def main(argv: Sequence[str] | None = None) -> int:
  parser = _parser()
  flags = parser.parse_args(argv)
  try:
    chosen = sets.select(flags.names or (["all"] if flags.list else []))
  except ValueError as error:
    parser.error(str(error))
  if flags.chart and not flags.chart.parent.is_dir():
    parser.error(f"--chart: there is no folder {flags.chart.parent}")
  if flags.list:
    for title, programs in chosen.items():
      print(*(f"{title:10}{p.family:10}{p.name}" for p in programs), sep="\n")
    return 0
  # Both sides run on the CPU, and really compile.
  jax.config.update("jax_platforms", "cpu,hlox")
  jax.config.update("jax_enable_compilation_cache", False)
  os.environ.pop("HLOX_CACHE_DIR", None)
  if flags.dump:
    flags.dump.mkdir(parents=True, exist_ok=True)
    for program in (program for programs in chosen.values() for program in programs):
      text = measurement.hlo_text(measurement.lower(program))
      (flags.dump / f"{program.name}.hlo").write_text(text)
    return 0
  effort = measurement.Effort(1, 0) if flags.quick else measurement.Effort()
  hlox = measurement.ThroughClient() if flags.client else measurement.ThroughJax("hlox")
  return 0 if run(chosen, hlox, effort, markdown=flags.markdown, chart_path=flags.chart) else 1


def run(
  chosen: Mapping[str, Sequence[Program]],
  hlox: measurement.Side,
  effort: measurement.Effort,
  *,
  markdown: bool = False,
  chart_path: pathlib.Path | None = None,
) -> bool:
  """Measures and reports some sets of programs. Returns whether all of them were right."""
  measurement.measure(_WARM_UP, hlox, measurement.Effort(1, 0))  # Start-up isn't compile time.
  print(f"{machine.describe()}.\n{report.LEGEND}")
  results = {}
  for title, programs in chosen.items():
    print(f"\n### {title}\n" if markdown else f"\n{title}")
    results[title] = _run_set(programs, hlox, effort, markdown, growth=title == "scaling")
  if chart_path and (drawn := {t: r for t, r in results.items() if r and t != "scaling"}):
    chart_path.write_text(chart.draw(drawn, machine.describe()))
  return all(len(results[title]) == len(programs) for title, programs in chosen.items())


def _run_set(
  programs: Sequence[Program],
  hlox: measurement.Side,
  effort: measurement.Effort,
  markdown: bool,
  growth: bool,
) -> list[measurement.Result]:
  table = report.Table(report.COLUMNS, markdown)
  print(table.header())
  results, failures = [], []
  for program in progress.track(programs, lambda program: program.name):
    try:
      results.append(measurement.measure(program, hlox, effort))
      row = report.program_row(results[-1])
    except Exception as error:  # One broken program shouldn't hide the others' figures.
      failures.append(f"{program.name} failed: {type(error).__name__}: {error!s:.300}")
      row = [program.name, "FAILED"]
    print(table.line(row), flush=True)
  if growth:
    table = report.Table(report.GROWTH_COLUMNS, markdown)
    print("", table.header(), *map(table.line, report.growth_rows(results)), sep="\n")
  elif results:
    print(*(table.line(row, bold=True) for row in report.mean_rows(results)), sep="\n")
    print(f"\n{report.worst(results)}")
  for failure in failures:
    print(f"\n{failure}")
  return results


def _parser() -> argparse.ArgumentParser:
  parser = argparse.ArgumentParser(
    prog="speed", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  add = parser.add_argument
  add("names", nargs="*", metavar="NAME", help="a set, `all`, a family within them, or a program")
  add("--list", action="store_true", help="name the programs, and run none")
  add("--quick", action="store_true", help="check the results, and time only one run of each")
  add("--client", action="store_true", help="reach hlox through its own client, and not JAX")
  add("--markdown", action="store_true", help="print the tables as Markdown")
  add("--chart", type=pathlib.Path, metavar="X.svg", help="draw the run and compile ratios")
  add("--dump", type=pathlib.Path, metavar="DIR", help="write each program's HLO, and run none")
  return parser


if __name__ == "__main__":
  sys.exit(main())
