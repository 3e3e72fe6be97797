"""What `hlox run` prints and saves, for any kind of program."""

import argparse
from collections.abc import Sequence
import statistics
import sys

from hlox.cli import archives
from hlox.cli import check
from hlox.cli import errors
from hlox.cli import files
from hlox.cli import summary
from hlox.cli.archives import Array
from hlox.cli.errors import UserError


def check_capacity(output: str | None, count: int) -> None:
  if (output or "").endswith(".npy") and count != 1:
    raise UserError(f"{output}: an .npy file holds one array, not {count}; name an .npz file")


def finish(
  flags: argparse.Namespace,
  labels: Sequence[str],
  results: Sequence[Array],
  compiling: str,
  run_seconds: Sequence[float],
  verdict: check.Verdict,
) -> int:
  """Returns the exit status."""
  lines = [*_describe(labels, results), compiling]
  lines.append(_describe_runs(run_seconds, "" if flags.inputs else f"seed {flags.seed}"))
  if verdict.agrees and flags.output is not None:
    archives.write_arrays(flags.output, results)
  stream = sys.stderr if flags.output in files.STANDARD_OUTPUT else sys.stdout
  print(*lines, sep="\n", file=stream)
  for line in verdict.lines:
    print(f"check: {line}", file=stream if verdict.agrees else sys.stderr)
  return 0 if verdict.agrees else errors.MISMATCH


def _describe(labels: Sequence[str], results: Sequence[Array]) -> list[str]:
  shapes = [summary.shape(result) for result in results]
  label_width, shape_width = (max(map(len, column), default=0) for column in (labels, shapes))
  return [
    f"{label:{label_width}}  {shape:{shape_width}}  {summary.values(result)}"
    for label, shape, result in zip(labels, shapes, results)
  ]


def _describe_runs(seconds: Sequence[float], seed: str) -> str:
  source = f" on random inputs ({seed})" if seed else ""
  if len(seconds) == 1:
    return f"ran{source} in {summary.duration(seconds[0])}"
  return (
    f"ran {len(seconds):,} times{source}: median {summary.duration(statistics.median(seconds))}, "
    f"best {summary.duration(min(seconds))}, first {summary.duration(seconds[0])}"
  )
