"""Predicts how much faster programs run on many cores than on one (docs/threads.md).

Each task is timed on one thread, with the work split as it would be for that many cores, and the
times are played through a model of the thread pool. The same is done for two cores, and checked
against two real ones. The figures are predictions, and ignore memory bandwidth.
"""

import argparse
import collections
from collections.abc import Callable, Iterator, Sequence
import os
import pathlib
import runpy
import statistics
import sys
import time
from typing import Any, NamedTuple

import jax
import numpy as np

from hlox.benchmarks import machine
from hlox.benchmarks import measurement
from hlox.benchmarks import pool_model
from hlox.benchmarks import report
from hlox.benchmarks import task_recorder
from hlox.benchmarks.pool_model import Step
from hlox.benchmarks.programs import sets
from hlox.benchmarks.programs.program import Program
from hlox.xla.python import xla_client
from hlox.xla.service import cpu
from hlox.xla.service import stored_form

_CHECKED_CORES = 2
_TOLERANCE = 0.2  # Of the check.
_WARM_SECONDS = 0.005  # New threads take a while to settle on cores of their own.
_NOTABLE_SHARE = 0.02  # Of a predicted run. Ops that lose less are not listed.
_CAVEAT = (
  "Times on more cores than the machine has are predictions, and so is `2 predicted`. They ignore\n"
  "memory bandwidth, and the moving of data between cores."
)


class Op(NamedTuple):
  """What a span of the profiler holds. Those with one `kind` do the same, as equal layers do."""

  name: str
  kind: tuple[Any, ...]


class Result(NamedTuple):
  """A program's seconds on real cores, and its predicted steps for each number of cores."""

  on_one: float
  on_two: float
  steps: dict[int, list[Step]]
  ops: dict[int, Op]

  def predicted(self, cores: int) -> float:
    return sum(step.predicted_seconds for step in self.steps[cores])

  def speedup(self, cores: int) -> float:
    return self.on_one / self.predicted(cores)

  @property
  def error(self) -> float:
    return self.predicted(_CHECKED_CORES) / self.on_two - 1


def main(argv: Sequence[str] | None = None) -> int:
  parser = _parser()
  flags = parser.parse_args(argv)
  if min(flags.runs, *flags.cores) < 1 or max(flags.cores) > 1024:
    parser.error("--runs must be positive, and --cores from 1 to 1024")
  if len(os.sched_getaffinity(0)) < _CHECKED_CORES:
    parser.error("measuring a fork takes two cores")
  try:
    programs = _select(flags.programs, flags.names)
  except ValueError as error:
    parser.error(str(error))
  jax.config.update("jax_platforms", "cpu")
  recorder = task_recorder.Recorder()
  fork = recorder.fork_and_join_seconds()
  print(f"{machine.describe()}. A fork and join of two threads takes {fork * 1e6:.2f} us.")
  print(_CAVEAT)
  titles = [title for cores in flags.cores for title in (f"{cores} predicted", "Speed-up")]
  table = report.Table(
    ("Program", "Ms on cores: 1", "2", "2 predicted", "Error", *titles), flags.markdown
  )
  print("", table.header(), sep="\n")
  results = {}
  for program in programs:
    results[program.name] = measure(program, recorder, flags.cores, flags.runs, fork)
    print(table.line(_row(program.name, results[program.name], flags.cores)), flush=True)
  means = [statistics.geometric_mean(r.speedup(n) for r in results.values()) for n in flags.cores]
  cells = [cell for mean in means for cell in ("", f"{mean:.1f}")]
  print(table.line(["Geometric mean", "", "", "", "", *cells], bold=True))
  errors = [abs(result.error) for result in results.values()]
  print(
    f"\nOn two cores, {sum(error <= _TOLERANCE for error in errors)} of {len(errors)} predictions"
    f" are within {_TOLERANCE:.0%}. The median error is {statistics.median(errors):.0%},"
    f" and the largest {max(errors):.0%}."
  )
  print(f"\nWhere {flags.cores[0]} cores would wait, as a share of the predicted run:")
  for name, result in results.items():
    print(name, *list(waits(result, flags.cores[0]))[: flags.ops], sep="\n  ")
  return int(means[0] < flags.geomean)


def _select(path: pathlib.Path | None, names: Sequence[str]) -> list[Program]:
  if path is None:
    return [program for programs in sets.select(names).values() for program in programs]
  if not path.is_file():
    raise ValueError(f"there is no file {path}")
  sys.path.insert(0, str(path.parent))  # For the file's own imports.
  if not (workloads := runpy.run_path(str(path)).get("WORKLOADS")):
    raise ValueError(f"{path} has no WORKLOADS")
  programs = [Program(name, *rest) for name, rest in workloads.items()]
  if unknown := set(names) - {word for p in programs for word in (p.name, p.family)}:
    raise ValueError(f"{path} has no family or program named {min(unknown)}")
  return [p for p in programs if not names or {p.name, p.family} & set(names)]


def measure(
  program: Program, recorder: task_recorder.Recorder, cores: Sequence[int], runs: int, fork: float
) -> Result:
  """The ways to run take turns, so a change in the machine hits them all."""
  function, arguments = program.make(np.random.default_rng(0))
  text = measurement.hlo_text(jax.jit(function, keep_unused=True).lower(*arguments))
  executable = xla_client.get_local_backend("cpu").compile(
    xla_client.XlaComputation.from_hlo_text(text)
  )
  run = measurement.ThroughClient().runner(executable, arguments)
  real: dict[int, list[float]] = {1: [], _CHECKED_CORES: []}
  recordings: dict[int, list[task_recorder.Rows]] = {n: [] for n in (_CHECKED_CORES, *cores)}
  run()
  for _ in range(runs):
    for count, times in reversed(real.items()):
      with recorder.threads(count):
        times.append(_warm_seconds(run))
    for count, rows in recordings.items():
      rows.append(recorder.record(run, count))
  steps = {count: pool_model.replay(rows, fork) for count, rows in recordings.items()}
  on_one, on_two = map(min, real.values())  # As in the replay, disturbances are left out.
  return Result(on_one, on_two, steps, _ops(executable))


def _warm_seconds(run: Callable[[], object]) -> float:
  """The time of the first run that is long, or that starts late enough."""
  warm = time.perf_counter() + _WARM_SECONDS
  while True:
    start = time.perf_counter()
    run()
    seconds = time.perf_counter() - start
    if start > warm or seconds > 4 * _WARM_SECONDS:
      return seconds


def _ops(executable: Any) -> dict[int, Op]:
  sites = cpu.restore(stored_form.decode(executable.serialize())).describe().sites
  ops = {0: Op("the call itself, and its first short ops", ())}
  for name, category, _, _, parent, span, _, _, *size in sites[1:]:
    if span not in ops:
      stages = [site[8] for site in sites if site[5] == span] if category == "tile fusion" else []
      ops[span] = Op(f"{name} ({category})", (category, *size, *stages))
    elif parent == 0 or sites[parent][1] != "tile fusion":
      ops[span] = Op("short ops", ("short",)) if span else ops[0]
  return ops


def waits(result: Result, cores: int) -> Iterator[str]:
  """The ops that take longer than their work would on all cores, worst first."""
  by_kind: dict[tuple[Any, ...], list[Step]] = collections.defaultdict(list)
  for step in result.steps[cores]:
    by_kind[result.ops[step.span].kind].append(step)

  def lost(steps: Sequence[Step]) -> float:
    seconds = sum(step.predicted_seconds - step.work_seconds / cores for step in steps)
    return seconds / result.predicted(cores)

  for steps in sorted(by_kind.values(), key=lost, reverse=True):
    if lost(steps) < _NOTABLE_SHARE:
      return
    loops = [step for step in steps if step.width > 1]
    serial = sum(step.work_seconds for step in steps if step.width == 1)
    text = f"{lost(steps):4.0%}  {result.ops[steps[0].span].name}: {serial * 1e3:.2f} ms serial"
    if loops:
      each = statistics.mean(step.work_seconds for step in loops)
      width = statistics.median_low(step.width for step in loops)
      text += f", {len(loops)} x {each * 1e6:.0f} us of work on {width} threads"
    yield text


def _row(name: str, result: Result, cores: Sequence[int]) -> list[str]:
  times = (result.on_one, result.on_two, result.predicted(_CHECKED_CORES))
  row = [name, *(f"{seconds * 1e3:.2f}" for seconds in times), f"{result.error:+.0%}"]
  for count in cores:
    row += [f"{result.predicted(count) * 1e3:.2f}", f"{result.speedup(count):.1f}"]
  return row


def _parser() -> argparse.ArgumentParser:
  parser = argparse.ArgumentParser(
    prog="replay", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  add = parser.add_argument
  add("names", nargs="*", metavar="NAME", help="sets, families or programs, as for `speed`")
  add(
    "--programs",
    type=pathlib.Path,
    metavar="FILE.py",
    help="take programs from its WORKLOADS, a dict of name: (family, maker)",
  )
  add("--cores", type=int, nargs="+", default=[16, 64], help="waits are listed for the first")
  add("--runs", type=int, default=3, help="how often to time each task (default: 3)")
  add("--ops", type=int, default=4, help="the most waits to list for a program (default: 4)")
  add("--geomean", type=float, default=0, help="fail under this speed-up on the first --cores")
  add("--markdown", action="store_true", help="print the table as Markdown")
  return parser


if __name__ == "__main__":
  sys.exit(main())
