"""Gathers the compilations of each function, with the reason for each after the first."""

from collections.abc import Sequence
import dataclasses
from typing import NamedTuple

from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role


class Compilation(NamedTuple):
  """`source` is the line that called the function. Times are in picoseconds."""

  start: int
  duration: int
  source: str
  reason: str


@dataclasses.dataclass
class Function:
  """One function of the user's, or one eager op at one place.

  Attributes:
    name: That of its programs.
    is_eager: Whether it is JAX's or a library's own, and was called outside any `jit`.
    compilations: In order of time.
  """

  name: str
  is_eager: bool
  compilations: list[Compilation] = dataclasses.field(default_factory=list)

  @property
  def repeats(self) -> list[Compilation]:
    """The first may be one too, if an earlier profile of the process saw the one before."""
    return [compilation for compilation in self.compilations if compilation.reason]


def measure(planes: Sequence[CastPlane]) -> list[Function]:
  """The one that took longest to compile again comes first."""
  functions: dict[str, Function] = {}
  for cast in planes:
    for line in cast.lines_of(Role.COMPILE):
      columns = line.kinds, line.starts, line.durations
      for number, start, duration in zip(*(column.tolist() for column in columns)):
        stats = cast.plane.kinds[number].stats
        if identity := stats.text("identity"):
          new = Function(stats.text("hlo_module"), stats.amount("eager") > 0)
          compilation = Compilation(start, duration, stats.text("source"), stats.text("reason"))
          functions.setdefault(identity, new).compilations.append(compilation)
  for function in functions.values():
    function.compilations.sort()
  return sorted(functions.values(), key=lambda f: -sum(again.duration for again in f.repeats))
