"""Times calls fairly beside each other."""

from collections.abc import Callable, Sequence
import dataclasses
import statistics
import time
from typing import Any


@dataclasses.dataclass(frozen=True)
class Effort:
  """How long a race is: each side gets `rounds` turns of at least `seconds`."""

  rounds: int = 5
  seconds: float = 0.06


def race(calls: Sequence[Callable[[], object]], effort: Effort) -> list[float]:
  """The median seconds of each call. They take turns, so a change in the machine hits them all."""
  samples: list[list[float]] = [[] for _ in calls]
  for _ in range(effort.rounds):
    for call, times in zip(calls, samples):
      time.sleep(min(effort.seconds, 0.01))  # The other side's threads stop spinning.
      call()  # This side's wake, and its data returns to the cache.
      deadline = time.perf_counter() + effort.seconds
      times.append(timed(call)[0])
      while time.perf_counter() < deadline:
        times.append(timed(call)[0])
  return [statistics.median(times) for times in samples]


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
  start = time.perf_counter()
  result = call()
  return time.perf_counter() - start, result
