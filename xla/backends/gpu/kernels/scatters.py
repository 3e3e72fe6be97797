"""Has a team run a scatter: all at once, with atomics, or one index vector after another."""

import dataclasses
import math

from hlox.xla.backends.gpu.kernels import atomics
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import at
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.nest import Nest
from hlox.xla.machine.description import Machine


def with_unique_indices(nest: Nest) -> Nest:
  return dataclasses.replace(nest, loops=nest.variables, steps=(), window=())


def _is_atomic(nest: Nest) -> bool:
  return bool(nest.steps and nest.combiners[0].identities)


def parallel_variables(nest: Nest) -> tuple[ix.Var, ...]:
  """Those whose iterations may go to different threads."""
  if not nest.steps or _is_atomic(nest):
    return nest.variables
  return nest.loops + tuple(var for var in nest.window if _is_digit(nest.targets[0].index, var))


def _is_digit(index: ix.Index, var: ix.Var) -> bool:
  """Whether different values of a variable give different indices, whatever the rest are."""
  weight = index.stride(var) or 0
  finer = ix.Index(tuple(term for term in index.terms if abs(term[1]) < weight), 0)
  coarser = math.gcd(*(w for atom, w in index.terms if abs(w) >= weight and atom is not var))
  return finer.high - finer.low < weight and (not coarser or coarser >= weight * var.extent)


def vector_width(nest: Nest, module: ll.Module) -> int:
  """How many neighbouring updates one atomic can add to global memory."""
  is_sum = _is_atomic(nest) and nest.combiners[0].opcodes == ["add"]
  if not (is_sum and nest.window):
    return 1
  last, place = nest.window[-1], nest.targets[0].index
  is_run = place.stride(last) == 1 and not any(last in guard.vars for guard in nest.guards)
  if not is_run or nest.iterations < module.machine.tuning.gpu.kernels.min_vectorised:
    return 1
  weights = [weight for atom, weight in place.terms if atom is not last]
  return math.gcd(
    atomics.most_lanes(module, nest.values[0].type), last.extent, place.offset, *weights
  )


def add_vectors(team: Team, nest: Nest, width: int) -> None:
  """Runs a scatter that has a `vector_width`. Its threads then have more loads in flight, too."""
  thread = team.thread

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    steps = [at(nest, nest.variables, place) for place in places]
    updates = thread.evaluate([step.values[0] for step in steps])
    thread.evaluate(steps[0].targets[0].args)
    with thread.only_if(*thread.evaluate(steps[0].guards)):
      atomics.add_vector(thread, steps[0].targets[0], updates)
    return []

  team.share(nest.iterations, turn, width=width, together=False)


def run_length(nest: Nest, machine: Machine) -> int:
  """How many neighbouring index vectors a thread takes. Sorted ones are often equal."""
  tuning = machine.tuning.gpu.kernels
  if not (nest.expects_runs and _is_atomic(nest) and len(nest.values) == 1):
    return 1
  # Short runs would save few atomics, and keep those of a warp from sharing sectors.
  if nest.iterations < max(tuning.min_vectorised, tuning.min_mean_run * nest.targets[0].data.size):
    return 1
  return math.gcd(schedule.copies(nest, tuning.scatter_run, machine), nest.steps[-1].extent)


def combine_runs(team: Team, nest: Nest, length: int) -> None:
  """Runs a scatter that has a `run_length`. Neighbours with one target share an atomic."""
  thread, b, last = team.thread, team.thread.builder, nest.steps[-1]
  runs = ix.Var(last.extent // length)
  variables = [runs if var is last else var for var in nest.variables]
  steps = [nest.substitute({last: ix.of(runs) * length + n}) for n in range(length)]
  (opcode,) = nest.combiners[0].opcodes

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    own = [at(step, variables, places[0]) for step in steps]
    thread.evaluate(
      [node for step in own for node in (*step.values, *step.guards, *step.targets[0].args)]
    )
    targets = [step.targets[0] for step in own]
    offsets = [thread.number(target.index) for target in targets]
    fits = [Expr(b, *thread.evaluate(step.guards)[0]) for step in own]
    (total,) = thread.evaluate(own[0].values)
    for n in range(1, length):
      goes_on = offsets[n].eq(offsets[n - 1]) & fits[n] & fits[n - 1]
      with thread.only_if((fits[n - 1] & ~goes_on).value):
        atomics.combine(thread, opcode, targets[n - 1], total)
      update = thread.evaluate(own[n].values)
      combined = combining.combine(b, nest.combiners, [total], update)
      (total,) = combining.choose(b, goes_on.value, combined, update)
    with thread.only_if(fits[-1].value):
      atomics.combine(thread, opcode, targets[-1], total)
    return []

  team.share(nest.iterations // length, turn, together=False)


def run(team: Team, nest: Nest) -> None:
  thread, parallel = team.thread, parallel_variables(nest)
  serial = [var for var in nest.variables if var not in parallel]

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    own = at(nest, parallel, places[0])

    def step(places: list[ix.Index], *_: object) -> list[Value]:
      _update(thread, at(own, serial, places[0]), atomic=_is_atomic(nest))
      return []

    return Team(thread, 1, ix.ZERO).share(math.prod(var.extent for var in serial), step)

  team.share(math.prod(var.extent for var in parallel), turn, together=False)


def _update(thread: Thread, nest: Nest, *, atomic: bool) -> None:
  b, (combiner,) = thread.builder, nest.combiners
  updates = thread.evaluate(nest.values)
  thread.evaluate([arg for target in nest.targets for arg in target.args])
  with thread.only_if(*thread.evaluate(nest.guards)):
    if atomic:
      for opcode, target, update in zip(combiner.opcodes, nest.targets, updates, strict=True):
        atomics.combine(thread, opcode, target, update)
      return
    pointers = list(map(thread.address, nest.targets))
    held = [memory.load(b, u.type, pointer) for u, pointer in zip(updates, pointers, strict=True)]
    for value, pointer in zip(combining.combine(b, [combiner], held, updates), pointers):
      memory.store(b, value, pointer)
