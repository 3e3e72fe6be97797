"""Finds functions that were compiled over and over."""

import collections
from collections.abc import Iterator

from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings.finding import Finding
from hlox.profiler.report import units

# A second form is normal: a last short batch, or a prompt and then one token at a time.
_FEWEST_REPEATS = 2
# One line that sets up a model makes arrays of many shapes, each with an eager op.
_FEWEST_EAGER_REPEATS = 12
_LEAST_SHARE_OF_WALL = 0.02


def find(summary: Summary) -> Iterator[Finding]:
  for function in summary.functions:
    repeats = function.repeats
    time = sum(again.duration for again in repeats)
    is_often = len(repeats) >= (_FEWEST_EAGER_REPEATS if function.is_eager else _FEWEST_REPEATS)
    if is_often and time >= _LEAST_SHARE_OF_WALL * summary.times.total:
      ((source, _),) = collections.Counter(again.source for again in repeats).most_common(1)
      reason = next(again.reason for again in repeats if again.source == source)
      yield Finding(
        "recompiles",
        time,
        f"{function.name} was compiled {len(function.compilations):,} times",
        source,
        f"The {len(repeats):,} repeats took {units.duration(time)}, besides the time to trace "
        f"them. In the first, {reason}.",
        _advice(reason),
      )


def _advice(reason: str) -> str:
  if reason.startswith("nothing changed"):
    return "Define the function and apply jax.jit once, outside the loop."
  if reason.startswith("a static argument"):
    return "Pass the value that changes as an ordinary argument."
  return "Each shape needs its own program. Pad the arguments to one shape, or to a few."
