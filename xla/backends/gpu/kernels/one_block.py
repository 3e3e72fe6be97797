"""Runs small tasks, with their loops and branches, in one kernel of one block.

A barrier between two steps takes a hundredth of the time of a launch, and the host need not look
at any condition. While a loop runs, its small arrays live in shared memory.
"""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import fusions
from hlox.xla.backends.gpu.kernels import nests
from hlox.xla.backends.gpu.kernels import rows
from hlox.xla.backends.gpu.kernels import scatters
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.tasks import Task
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine

# A loop that may be longer returns to the host this often, so that it can be cancelled.
MAX_TURNS = 1 << 16


class Size(NamedTuple):
  """Of some tasks: how many are launches, and the instructions that they run and are made of."""

  launches: int = 0
  work: int = 0
  code: int = 0


def _measure(group: Sequence[Task], machine: Machine) -> Size | None:
  """None if they can't run inside a kernel."""
  tuning = machine.tuning.gpu.launches
  size = Size()
  for task in tasks.walk(group):
    if isinstance(task, tasks.Fusion) and (parts := rows.apart(task, machine)):
      work = code = 0
      for part in parts:
        nest = fusions.only_nest(part.kernel)
        assert nest
        each = schedule.instructions(nest) + tuning.index_code
        work += nest.iterations * each
        code += each + tuning.pointer_code * len(part.read + part.written)
    elif isinstance(task, program.Copy):
      work, code = task.source.size, 2 * tuning.index_code
    elif isinstance(task, tasks.Loop | tasks.Branch):
      work, code = 0, 2 * tuning.index_code
    else:
      return None
    size = Size(size.launches + 1, size.work + work, size.code + code)
  return size


def takes_whole(task: tasks.Loop | tasks.Branch, machine: Machine) -> bool:
  tuning = machine.tuning.gpu.launches
  size = _measure([task], machine)
  return bool(
    size and size.code <= tuning.max_loop_code and size.work <= size.launches * tuning.work
  )


def runs_of_small(sequence: Sequence[Task], machine: Machine) -> list[list[Task]]:
  """Cuts a sequence into single tasks, and runs that are better launched as one."""
  tuning = machine.tuning.gpu.launches
  runs: list[list[Task]] = []
  room = 0
  for task in sequence:
    size = None if isinstance(task, tasks.Loop | tasks.Branch) else _measure([task], machine)
    code = size.code if size and size.work <= tuning.work // 4 else tuning.max_run_code + 1
    if code > room:
      runs.append([])
      room = tuning.max_run_code
    runs[-1].append(task)
    room -= code
  return runs


def is_counted(loop: tasks.Loop) -> bool:
  return loop.trip_count is not None and loop.trip_count <= MAX_TURNS


def _parts(task: Task, machine: Machine) -> Sequence[Task]:
  parts = rows.apart(task, machine) if isinstance(task, tasks.Fusion) else [task]
  assert parts
  return parts


def _regions(slices: Sequence[Slice]) -> list[Slice]:
  """The same memory as slices that don't overlap, in order."""
  regions: list[Slice] = []
  for piece in sorted(slices):
    if regions and tasks.overlap(last := regions[-1], piece):
      regions[-1] = last._replace(size=max(last.size, piece.offset + piece.size - last.offset))
    elif piece.size:
      regions.append(piece)
  return regions


class Writer:
  """Writes the kernel for a run of tasks, or for one loop or branch.

  Attributes:
    arguments: What the kernel takes.
    written: Those of them that it may change.
  """

  def __init__(self, module: ll.Module, group: Sequence[Task]) -> None:
    machine = self._machine = module.machine
    everything = [part for task in tasks.walk(group) for part in _parts(task, machine)]
    accesses = list(map(tasks.accesses, everything))
    pieces = [piece for pair in accesses for side in pair for piece in side]
    self._regions = _regions(pieces)
    # In the order of use, so that the layers of a network share a kernel wherever their arrays lie.
    self.arguments = list(dict.fromkeys(self._region(piece) for piece in pieces if piece.size))
    self.written = {self._region(piece) for _, written in accesses for piece in written}
    threads = max(_threads_for(task, machine) for task in everything)
    self.function = Function(module, 1, max(threads, target.WARP))
    self._b = self.function.builder
    self._pointers = {region: Function.argument(n) for n, region in enumerate(self.arguments)}
    self._reading: set[Slice] = set()  # What threads may still be at, since the last barrier.
    self._writing: set[Slice] = set()
    if isinstance(group[0], tasks.Loop):
      self._outermost_loop(group[0])
    else:
      self._sequence(group)

  def _region(self, piece: Slice) -> Slice:
    after = bisect.bisect_right(self._regions, piece[:2], key=lambda region: region[:2])
    return self._regions[after - 1]

  def _pointer(self, piece: Slice) -> str:
    region = self._region(piece)
    return memory.offset(self._b, self._pointers[region], et.U8, piece.offset - region.offset)

  def _outermost_loop(self, loop: tasks.Loop) -> None:
    homes, room = {}, self._machine.shared_array_bytes
    for region in sorted(self.arguments, key=lambda region: region.size):
      room -= region.size + target.VECTOR_BYTES
      if room >= 0:
        if not tasks.overlap(region, loop.scratch):
          homes[region] = self._pointers[region]
        self._pointers[region] = self.function.shared(region.size)
    for region, home in homes.items():
      self._copy(self._pointers[region], home, region.size)
    self._writing.update(homes)
    self._loop(loop, None if is_counted(loop) else MAX_TURNS)
    self._settle()
    for region, home in homes.items():
      if region in self.written:
        self._copy(home, self._pointers[region], region.size)

  def _settle(self) -> None:
    if self._reading or self._writing:
      self.function.barrier(self.function.threads)
    self._reading, self._writing = set(), set()

  def _await_others(self, task: Task) -> None:
    read, written = ({self._region(piece) for piece in side} for side in tasks.accesses(task))
    if (read | written) & self._writing or written & self._reading:
      self._settle()
    self._reading |= read
    self._writing |= written

  def _sequence(self, sequence: Sequence[Task]) -> None:
    for task in [part for whole in sequence for part in _parts(whole, self._machine)]:
      if isinstance(task, tasks.Loop):
        self._loop(task, None)
        continue
      self._await_others(task)
      if isinstance(task, tasks.Branch):
        self._branch(task)
      elif isinstance(task, program.Copy):
        self._copy(self._pointer(task.target), self._pointer(task.source), task.source.size)
      else:
        assert isinstance(task, tasks.Fusion)
        self._fusion(task)

  def _loop(self, loop: tasks.Loop, most_turns: int | None) -> None:
    b, phis = self._b, control.Phis(self._b)
    turns = Expr(b, *phis.add(ll.constant(et.U64, 0)))
    self._settle()
    with phis.loop() as leave_unless:
      if limit := most_turns:
        leave_unless((turns < limit).value)
      if loop.trip_count is None or limit:
        self._sequence(loop.condition)
        self._await_others(loop)
        leave_unless(memory.load(b, et.PRED, self._pointer(loop.predicate)))
      else:
        leave_unless((turns < loop.trip_count).value)
      on_leaving = set(self._reading), set(self._writing)
      self._sequence(loop.body)
      self._settle()
      phis.set_next([(turns + 1).ref])
    self._reading, self._writing = on_leaving

  def _branch(self, branch: tasks.Branch) -> None:
    kind, last = et.PRED if branch.selector.size == 1 else et.U32, len(branch.branches) - 1
    selector = Expr(self._b, *memory.load(self._b, kind, self._pointer(branch.selector)))
    chosen = (~selector).cast("zext", et.U32) if kind is et.PRED else selector
    chosen = chosen.intrinsic("umin", last)
    self._settle()
    for number, sequence in enumerate(branch.branches):
      with control.only_if(self._b, chosen.eq(number).value):
        self._sequence(sequence)
        self._settle()

  def _copy(self, to: str, source: str, size: int) -> None:
    nest = fusions.copying(size)
    self._nest(nest, {nest.targets[0].data: to, nest.values[0].data: source})

  def _fusion(self, task: tasks.Fusion) -> None:
    nest, buffers = fusions.only_nest(task.kernel), task.kernel.operands + task.kernel.results
    assert nest
    self._nest(nest, dict(zip(buffers, map(self._pointer, task.read + task.written), strict=True)))

  def _nest(self, nest: Nest, pointers: dict[ex.Buffer, str]) -> None:
    bindings = {buffer: Binding(pointer, buffer.size) for buffer, pointer in pointers.items()}
    team, everything = Team.of_block(Thread(self.function, bindings)), nests.Rows.of(nest)
    if nest.kind is Kind.MAP:
      nests.run_map(team, everything, 1)
    elif nest.kind is Kind.SCATTER:
      scatters.run(team, nest)
    else:
      nests.run_folding(
        team, everything, schedule.for_team(nest, nest.rows, team.size, 1, self._machine)
      )


def _threads_for(task: Task, machine: Machine) -> int:
  most = machine.tuning.gpu.launches.threads
  if isinstance(task, tasks.Fusion) and (nest := fusions.only_nest(task.kernel)):
    turns = 2 if nest.kind is Kind.MAP else 2 * machine.tuning.gpu.kernels.turns
    return schedule.threads_along(nest.iterations, turns, most)
  size = task.source.size if isinstance(task, program.Copy) else 1
  return schedule.threads_along(size, 16, most)
