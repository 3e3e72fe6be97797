"""Turns costs into ratios. Each is jaxlib's cost over hlox's, so above 1, hlox is ahead."""

from collections.abc import Sequence
import statistics
from typing import NamedTuple

from hlox.benchmarks.measurement import Result

# Added to both sides' temporary bytes. A program that needs none then has a finite ratio, and a few
# bytes against none is the tie that it should be.
PAGE_BYTES = 4096
# Megabytes against none would still swamp a mean, so savings are capped there. Losses are not.
LARGEST_SAVING = 10


class Ratios(NamedTuple):
  run: float
  compile: float
  temp: float


def of(result: Result) -> Ratios:
  theirs, ours = result.jaxlib, result.hlox
  return Ratios(
    theirs.run_seconds / ours.run_seconds,
    theirs.compile_seconds / ours.compile_seconds,
    (theirs.temp_bytes + PAGE_BYTES) / (ours.temp_bytes + PAGE_BYTES),
  )


def mean(results: Sequence[Result]) -> Ratios:
  capped = (r._replace(temp=min(r.temp, LARGEST_SAVING)) for r in map(of, results))
  return Ratios(*map(statistics.geometric_mean, zip(*capped)))


def by_family(results: Sequence[Result]) -> dict[str, list[Result]]:
  families: dict[str, list[Result]] = {}
  for result in results:
    families.setdefault(result.program.family, []).append(result)
  return families
