"""Finds time that went to Python between runs: in calling tiny programs, or in other work."""

import collections
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

from hlox.profiler.convert import op_stats
from hlox.profiler.convert.roles import Role
from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings.finding import Finding
from hlox.profiler.report import units

_Chosen = npt.NDArray[np.bool_]  # For each run.

_TINY_RUN = 100e6  # Picoseconds. Calling a program from JAX takes a tenth of this, or more.
_LONGEST_CALL = 1e9  # A longer pause is Python's own work.
_FEWEST_TINY_RUNS = 1000  # Setting up a model takes some hundreds.
_FEWEST_STEPS = 8  # Runs of one program that make a loop.
_ONE_OFFS = 4  # The longest pauses may be an import or a checkpoint, and count as the next longest.
_LEAST_SHARE_OF_LOOP = 0.25
_LEAST_SHARE_OF_WALL = 0.1
_FEWEST_SAMPLES = 5


def find(summary: Summary) -> Iterator[Finding]:
  if any("own_loop" in kind.stats for cast in summary.planes for kind in cast.plane.kinds):
    return  # `hlox profile` called the program, so there is no Python to change.
  runs = summary.runs
  least = max(
    _LEAST_SHARE_OF_LOOP * (summary.times.running + runs.pauses.sum()),
    _LEAST_SHARE_OF_WALL * summary.times.total,
  )
  is_tiny = (runs.work < _TINY_RUN) & (runs.pauses < _LONGEST_CALL)
  is_step = np.bincount(runs.program_numbers)[runs.program_numbers] >= _FEWEST_STEPS
  for found in _tiny_runs(summary, is_tiny), _waits(summary, is_step & ~is_tiny):
    if found and found.saving >= least:
      yield found


def _tiny_runs(summary: Summary, chosen: _Chosen) -> Finding | None:
  runs, count = summary.runs, int(chosen.sum())
  if count < _FEWEST_TINY_RUNS:
    return None
  between, within = int(runs.pauses[chosen].sum()), int(runs.work[chosen].sum())
  program = _commonest(summary, chosen)
  return Finding(
    "tiny ops",
    between,
    f"{count:,} tiny programs were run one at a time",
    _sampled_line(summary, chosen) or _line_of(summary, program),
    f"They ran for {units.duration(within / count)} each, with {units.duration(between / count)} "
    f"of Python before each. The commonest is {program[0]}.",
    "Put the work under one jax.jit, and make a loop over it a lax.scan or a jax.vmap.",
  )


def _waits(summary: Summary, chosen: _Chosen) -> Finding | None:
  runs = summary.runs
  chosen = chosen & (runs.pauses > 0)
  pauses = np.sort(runs.pauses[chosen])
  if len(pauses) <= _ONE_OFFS:
    return None
  longest = pauses[-1 - _ONE_OFFS]
  waiting = int(np.minimum(pauses, longest).sum())
  program = _commonest(summary, chosen)
  line = _sampled_line(summary, chosen)
  return Finding(
    "waiting for the host",
    waiting,
    "hlox was waiting for Python between runs",
    line or _line_of(summary, program),
    f"Nothing ran in {len(pauses):,} pauses of {units.duration(waiting / len(pauses))} on average, "
    f"mostly before {program[0]}, against {units.duration(summary.times.running)} of running."
    + " Python was most often at this line."
    * bool(line),
    "Prepare the next input while a step runs, move the work into the jitted function, or read "
    "results back less often.",
  )


def _commonest(summary: Summary, chosen: _Chosen) -> tuple[str, str]:
  """The program that the chosen runs' pauses mostly came before."""
  runs = summary.runs
  pauses = np.bincount(runs.program_numbers[chosen], runs.pauses[chosen])
  return runs.programs[int(pauses.argmax())]


def _sampled_line(summary: Summary, chosen: _Chosen) -> str:
  """Where Python most often was in those pauses, if the profile has samples of that."""
  lines = collections.Counter[str]()
  for cast in summary.planes:
    for line in cast.lines_of(Role.SAMPLE):
      kinds = line.kinds[summary.runs.in_pauses(line.starts, chosen)]
      lines.update(cast.plane.kinds[kind].stats.text("python_line") for kind in kinds.tolist())
  return lines.most_common(1)[0][0] if lines.total() >= _FEWEST_SAMPLES else ""


def _line_of(summary: Summary, program: tuple[str, str]) -> str:
  """The line that called a function of the user's, or else where the program's ops were made."""
  for function in summary.functions:
    if function.name == program[0] and not function.is_eager:
      return function.compilations[-1].source
  ops = [op for op in summary.ops if (op.program, op.program_id) == program and op.source]
  return op_stats.group(ops, op_stats.GROUPINGS["source"])[0].key if ops else ""
