"""Has a team run some of the rows of a map, a reduction or a scan."""

from collections.abc import Sequence
import functools
import math
from typing import NamedTuple

from hlox.xla.backends.gpu.kernels import forks
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.schedule import Folding
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import at
from hlox.xla.backends.gpu.kernels.thread import position
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest


class Rows(NamedTuple):
  """`length` iterations of a nest's loops, counted row-major from `first`."""

  nest: Nest
  first: ix.Index
  length: int

  @classmethod
  def of(cls, nest: Nest) -> "Rows":
    return cls(nest, ix.ZERO, nest.rows)

  def taken(self, places: Sequence[ix.Index]) -> list[Nest]:
    return [at(self.nest, self.nest.loops, self.first + place) for place in places]


def _targets(nests: Sequence[Nest]) -> list[ex.Node]:
  return [target for nest in nests for target in nest.targets]


def _values(nests: Sequence[Nest]) -> list[ex.Node]:
  return [value for nest in nests for value in nest.values]


def stores_vectors(rows: Rows, width: int) -> bool:
  """Whether each `width` rows of a map fill an aligned run of its targets."""
  if width == 1:
    return True
  start = ix.of(ix.Var(rows.length // width)) * width
  first, last = (nest.targets[0].index for nest in rows.taken([start, start + (width - 1)]))
  numbers = [first.offset, *(weight for _, weight in first.terms)]
  return last == first + (width - 1) and not any(number % width for number in numbers)


def run_map(team: Team, rows: Rows, width: int, unroll: int = 1, *, keeps: bool = False) -> None:
  """If the team `keeps` the results in registers, they must not replace what the map reads."""
  thread, nest = team.thread, rows.nest
  found = forks.find(nest, thread.builder.machine)

  def turn(places: list[ix.Index], counts: Value | None, _: list[Value]) -> list[Value]:
    nests = rows.taken(places)
    for fork in found:
      positions = [position(nest.loops, rows.first + place) for place in places]
      forks.run(thread, [fork.substitute(nest.graph, each) for each in positions])
    values = thread.evaluate(_values(nests))
    thread.store(_targets(nests), values, counts)
    if keeps:
      thread.keep(_targets(nests), values)
    return []

  team.share(rows.length, turn, width=width, unroll=unroll, together=keeps)


def run_folding(team: Team, rows: Rows, folding: Folding, *, in_every_block: bool = False) -> None:
  """Runs a reduction or a scan."""
  if folding.along_steps:
    across, along = team.split(folding.threads)
  else:
    along, across = team.split(team.size // folding.threads)
  step_width, row_width = (folding.width, 1) if folding.along_steps else (1, folding.width)
  run = _reduce if rows.nest.kind is Kind.REDUCE else _scan

  def turn(places: list[ix.Index], counts: Value | None, _: list[Value]) -> list[Value]:
    run(along, rows.taken(places), step_width, counts)
    return []

  across = across.in_every_block() if in_every_block else across
  across.share(rows.length, turn, width=row_width)


def _turns(team: Team) -> int:
  return team.thread.builder.machine.tuning.gpu.kernels.turns


def _reduce(team: Team, nests: list[Nest], width: int, counts: Value | None) -> None:
  thread, b = team.thread, team.thread.builder
  combiners = nests[0].combiners * len(nests)
  inits = thread.evaluate([init for nest in nests for init in nest.inits])
  # The initial value must count once, so partial totals start from the identity.
  neutral = combining.identities(combiners, inits, 1) if team.size > 1 else []
  steps = nests[0].steps
  # A thread alone keeps the loops apart, which saves dividing.
  loops = [steps] if team.size > 1 or not steps else [(var,) for var in steps]
  room = schedule.copies(nests[0], 8 * _turns(team), b.machine) // (width * len(nests))
  totals = team.total(combiners, _fold(team, nests, loops, width, room, neutral or inits))
  if neutral:
    totals = combining.combine(b, combiners, inits, totals)
  thread.store(_targets(nests), totals, counts, team.leads())
  thread.keep(_targets(nests), totals)


def _fold(
  team: Team,
  nests: list[Nest],
  loops: Sequence[Sequence[ix.Var]],
  width: int,
  room: int,
  totals: list[Value],
) -> list[Value]:
  """Adds the steps of `loops` to the totals, writing out no more than about `room` turns."""
  own, *inner = loops
  thread, b, combiners = team.thread, team.thread.builder, nests[0].combiners * len(nests)
  count = math.prod(var.extent for var in own)

  def outer_turn(places: list[ix.Index], _: Value | None, totals: list[Value]) -> list[Value]:
    return _fold(team, [at(nest, own, places[0]) for nest in nests], inner, width, room, totals)

  def turn(places: list[ix.Index], counts: Value | None, totals: list[Value]) -> list[Value]:
    steps = [[at(nest, own, place) for nest in nests] for place in places]
    thread.evaluate([value for step in steps for value in _values(step)])
    later = totals
    for step in steps:
      later = _combined_unless_guarded(team, step, later)
    return combining.choose(b, counts, later, totals) if counts else later

  if inner:
    inside = math.prod(var.extent for loop in inner for var in loop)
    return team.share(count, outer_turn, totals, unroll=count if count * inside <= room else 1)
  unroll = max(1, min(room, _turns(team) * (2 if len(combiners) * width == 1 else 1)))
  return team.share(count, turn, totals, width=width, unroll=unroll)


def _combined_unless_guarded(team: Team, step: list[Nest], totals: list[Value]) -> list[Value]:
  thread, b, results = team.thread, team.thread.builder, list[Value]()
  for nest in step:
    own = totals[len(results) :][: len(nest.values)]
    combined = combining.combine(b, nest.combiners, own, thread.evaluate(nest.values))
    for guard in thread.evaluate(nest.guards):
      combined = combining.choose(b, guard, combined, own)
    results += combined
  return results


def _scan(team: Team, nests: list[Nest], width: int, row_counts: Value | None) -> None:
  """`width` must divide the steps: threads that repeat the last ones spoil the total."""
  (nest,), thread = nests, team.thread
  combine = functools.partial(combining.combine, thread.builder, nest.combiners)

  def turn(places: list[ix.Index], counts: Value | None, total: list[Value]) -> list[Value]:
    steps = [at(nest, nest.steps, place) for place in places]
    thread.evaluate(_values(steps))
    inputs = [thread.evaluate(step.values) for step in steps]
    running = total
    if team.size > 1:
      running, total = team.prefix(nest.combiners, total, functools.reduce(combine, inputs))
    results: list[Value] = []
    for values in inputs:
      running = combine(running, values)
      results += running
    thread.store(_targets(steps), results, row_counts, counts)
    if counts is None:
      thread.keep(_targets(steps), results)
    return total if team.size > 1 else running

  unroll = max(1, schedule.copies(nest, 2 * _turns(team), team.thread.builder.machine) // width)
  steps = schedule.steps_of(nest)
  team.share(steps, turn, thread.evaluate(nest.inits), width=width, unroll=unroll)
