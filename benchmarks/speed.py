"""Races hlox against jaxlib's XLA in one process: run time, compile time and temporary memory.

Both are reached through JAX. Every result is checked against jaxlib's, and the exit status is 1 if
a program fails or is wrong.

sets:
  core      the 24 programs behind the headline figures (the default)
  variants  50 more that cover other sizes, axes and types; hlox is tuned on these too
  held_out  12 that hlox is never tuned on
  scaling   programs at 1x and 10x the array size or the program length
  models    20 whole models, which `all` leaves out
"""

import argparse
from collections.abc import Mapping, Sequence
import os
import pathlib
import sys

import jax
import numpy as np

from hlox.benchmarks import chart
from hlox.benchmarks import data_file
from hlox.benchmarks import machine
from hlox.benchmarks import measurement
from hlox.benchmarks import report
from hlox.benchmarks import timing
from hlox.benchmarks.programs import sets
from hlox.benchmarks.programs.program import Program
from hlox.cli import progress

_WARM_UP = Program("warm_up", "fusion", lambda _: (lambda x: x + 1, (np.float32(1),)))


def main(argv: Sequence[str] | None = None) -> int:
  parser = _parser()
  flags = parser.parse_args(argv)
  try:
    chosen = sets.select(flags.names or (list(sets.SETS) if flags.list else []))
    if flags.csv:
      data_file.read(flags.csv)  # A wrong path is refused before minutes of measuring.
  except (OSError, ValueError) as error:
    parser.error(str(error))
  for output in (flags.chart, flags.csv):
    if output and not output.parent.is_dir():
      parser.error(f"there is no folder {output.parent}")
  if flags.csv and (flags.quick or flags.client):
    parser.error("--csv keeps full races through JAX, so it can't go with --quick or --client")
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
  effort = timing.Effort(1, 0) if flags.quick else timing.Effort()
  hlox = measurement.ThroughClient() if flags.client else measurement.ThroughJax("hlox")
  results = _run(chosen, hlox, effort, flags.markdown)
  failed = {program.name for programs in chosen.values() for program in programs}
  failed -= {result.program.name for members in results.values() for result in members}
  if flags.csv:
    data_file.update(flags.csv, results, failed, machine.describe())
  if flags.chart and (drawn := {t: r for t, r in results.items() if r and t != "scaling"}):
    flags.chart.write_text(chart.draw(drawn, machine.describe()))
  return 1 if failed else 0


def _run(
  chosen: Mapping[str, Sequence[Program]],
  hlox: measurement.Side,
  effort: timing.Effort,
  markdown: bool,
) -> dict[str, list[measurement.Result]]:
  """Measures and prints some sets of programs. Returns the results of those that were right."""
  measurement.measure(_WARM_UP, hlox, timing.Effort(1, 0))  # Start-up isn't compile time.
  print(f"{machine.describe()}.\n{report.LEGEND}")
  results = {}
  for title, programs in chosen.items():
    print(f"\n### {title}\n" if markdown else f"\n{title}")
    results[title] = _run_set(programs, hlox, effort, markdown, growth=title == "scaling")
  return results


def _run_set(
  programs: Sequence[Program],
  hlox: measurement.Side,
  effort: timing.Effort,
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
  add("--csv", type=pathlib.Path, metavar="X.csv", help="write the rows of these programs to it")
  add("--chart", type=pathlib.Path, metavar="X.svg", help="draw the run and compile ratios")
  add("--dump", type=pathlib.Path, metavar="DIR", help="write each program's HLO, and run none")
  return parser


if __name__ == "__main__":
  sys.exit(main())
