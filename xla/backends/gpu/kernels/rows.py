"""Kernels of several stages, such as softmax. A team takes one row through all of them.

Every stage deals a row's elements to the threads alike, so most values pass from stage to stage
in registers. Those that another thread needs go through shared memory.
"""

import math

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu import tasks
from hlox.xla.backends.gpu.kernels import nests
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.function import Function
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine


def _padded(size: int) -> int:
  return -(-size // target.VECTOR_BYTES) * target.VECTOR_BYTES


def _row_bytes(kernel: Kernel) -> int:
  return sum(_padded(buffer.bytes // kernel.rows) for buffer in kernel.temporaries)


def scratch_bytes(kernel: Kernel, machine: Machine) -> int:
  """Rows that are too long for shared memory stay in global memory, and mostly in its cache.

  A small kernel has the memory too, in case it is taken `apart`.
  """
  fits = _row_bytes(kernel) <= machine.shared_array_bytes
  if not _is_small(kernel, machine) and (fits or _stays_in_registers(kernel, machine)):
    return 0
  return sum(_padded(buffer.bytes) for buffer in kernel.temporaries)


def _stays_in_registers(kernel: Kernel, machine: Machine) -> bool:
  return _written(ll.Module(machine), kernel).fetched.isdisjoint(kernel.temporaries)


def _stages(kernel: Kernel) -> list[Nest]:
  return [stage for stage in kernel.stages if isinstance(stage, Nest)]


def _is_small(kernel: Kernel, machine: Machine) -> bool:
  iterations = sum(stage.iterations for stage in _stages(kernel))
  return iterations <= machine.tuning.gpu.launches.max_taken_apart


def apart(task: tasks.Fusion, machine: Machine) -> list[tasks.Fusion] | None:
  """A task for each stage, so that one block can run them. None if they are too large for that."""
  kernel = task.kernel
  if len(kernel.stages) == 1:
    return [task]
  if not _is_small(kernel, machine):
    return None
  homes = dict(zip(kernel.operands + kernel.results, task.read + task.written))
  scratch = task.written[-1]
  for buffer in kernel.temporaries:
    homes[buffer] = scratch._replace(size=buffer.bytes)
    scratch = scratch._replace(offset=scratch.offset + _padded(buffer.bytes))
  parts = []
  for stage in _stages(kernel):
    read = list(dict.fromkeys(node.data for node in stage.nodes if node.op is ex.LOAD))
    written = [node.data for node in stage.targets]
    slices = (tuple(homes[buffer] for buffer in side) for side in (read, written))
    parts.append(tasks.Fusion(task.name, Kernel(read, written, [stage], stage.rows), *slices))
  return parts


def write(module: ll.Module, kernel: Kernel) -> Function:
  return _written(module, kernel).function


def _written(module: ll.Module, kernel: Kernel) -> Thread:
  """Tries with registers alone, and again with memory for whatever that had to read back."""
  made, read_back = {*kernel.temporaries, *kernel.results}, set[ex.Buffer]()
  while True:
    thread = _attempt(module, kernel, read_back)
    if thread.fetched & made <= read_back:
      return thread
    read_back |= thread.fetched & made


def _team_for(kernel: Kernel, machine: Machine) -> tuple[int, int]:
  """How many threads share a row, and how many neighbouring elements each takes at a time."""
  stages, tuning = _stages(kernel), machine.tuning.gpu.kernels
  longest = max(stage.iterations for stage in stages) // kernel.rows
  wide = [s for s in stages if s.iterations == longest * kernel.rows and s.variables]
  width = math.gcd(longest, *(schedule.vector_width(s, s.variables[-1], machine) for s in wide))
  code = sum(map(schedule.instructions, wide)) * width
  is_light = kernel.rows * longest < 16 * tuning.busy_threads
  turns = 1 if code > tuning.heavy_code else 2 if is_light else 4
  size = schedule.threads_along(longest // width, min(turns, 16 // width), target.MAX_BLOCK)
  # A warp needs no barrier, and fewer shuffles for each element. With more turns it would loop.
  turns = -(-longest // (width * target.WARP))
  suits_warp = turns < 2 * tuning.turns and turns * code <= tuning.warp_row_code
  has_enough_rows = kernel.rows * target.WARP >= tuning.busy_threads
  return min(size, target.WARP) if suits_warp and has_enough_rows else size, width


def _attempt(module: ll.Module, kernel: Kernel, read_back: set[ex.Buffer]) -> Thread:
  stages, machine = _stages(kernel), module.machine
  tuning = machine.tuning.gpu.kernels
  size, width = _team_for(kernel, machine)
  teams = 1 if size > target.WARP else tuning.block // 2 // size
  in_shared = _row_bytes(kernel) <= machine.shared_array_bytes
  while in_shared and teams * _row_bytes(kernel) > machine.shared_array_bytes:
    teams //= 2
  function = Function(module, -(-kernel.rows // teams), size * teams)
  given = enumerate([*kernel.operands, *kernel.results])
  bindings = {buffer: Binding(function.argument(n), buffer.size) for n, buffer in given}
  scratch, b = function.argument(len(bindings)), function.builder
  thread = Thread(function, bindings)
  thread.unstored = set(kernel.temporaries) - read_back
  across, team = Team.of_block(thread).split(size)
  with thread.only_below(across.in_every_block().rank, kernel.rows) as row:
    for buffer in kernel.temporaries:
      each = buffer.size // kernel.rows
      if buffer in thread.unstored:
        bindings[buffer] = Binding("null", buffer.size)
      elif in_shared:
        pitch = _padded(each * buffer.type.bytes)
        start = thread.number(across.rank * pitch).value
        pointer = memory.offset(b, function.shared(teams * pitch), et.U8, start)
        bindings[buffer] = Binding(pointer, each, row * each)
      else:
        bindings[buffer] = _own_row(thread, scratch, buffer, row, kernel.rows)
        scratch = memory.offset(b, scratch, et.U8, _padded(buffer.bytes))
    for buffer in filter(read_back.__contains__, kernel.results):
      bindings[buffer] = _own_row(thread, bindings[buffer].pointer, buffer, row, kernel.rows)
    for stage in stages:
      each = stage.rows // kernel.rows
      rows = nests.Rows(stage, row * each, each)
      if stage.kind is Kind.MAP:
        nests.run_map(team, rows, math.gcd(width, each), tuning.turns, keeps=True)
      else:
        nests.run_folding(team, rows, schedule.for_team(stage, each, size, width, machine))
      if any(target.data in read_back for target in stage.targets):
        function.barrier(size)
  return thread


def _own_row(thread: Thread, pointer: str, buffer: ex.Buffer, row: ix.Index, rows: int) -> Binding:
  """The loads that a pad discards then stay out of the rows that other teams are writing."""
  each = buffer.size // rows
  start = thread.number(row * each).value
  return Binding(memory.offset(thread.builder, pointer, buffer.type, start), each, row * each)
