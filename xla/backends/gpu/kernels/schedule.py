"""Chooses how threads share a nest: along which loop neighbours lie, and how much each takes."""

import math
from typing import NamedTuple

from hlox.xla.backends.gpu import target
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm.vectors import lanes_for as power_of_two
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.machine import op_costs
from hlox.xla.machine.description import Machine

_SECTOR_STRIDE = 8  # Threads this many elements apart share no memory transaction.
_MAX_SERIAL_STEPS = 1024  # Rounding errors grow with the steps that one thread adds up.


class Folding(NamedTuple):
  """How the threads of a block share a reduction or a scan.

  Attributes:
    along_steps: Whether neighbouring threads take neighbouring steps, rather than results.
    threads: How many share the steps of one result.
    width: How many neighbouring steps, or else results, a thread takes at a time.
  """

  along_steps: bool
  threads: int
  width: int


def instructions(nest: Nest) -> int:
  """About how many one iteration takes."""
  combining = sum(len(c.computation.instructions) - 2 * c.arity for c in nest.combiners)
  return combining + sum(map(cost, (*nest.nodes, *nest.targets)))


def cost(node: ex.Node) -> int:
  if node.op is ex.LOAD or not node.args:
    return 2 if node.op is ex.LOAD else 0
  return op_costs.gpu_cost(node.op, node.args[-1].type)


def copies(nest: Nest, most: int, machine: Machine) -> int:
  """How many iterations may be written out, up to a power of two."""
  while most > 1 and most * instructions(nest) > machine.tuning.gpu.kernels.max_code:
    most //= 2
  return most


def vector_width(nest: Nest, var: ix.Var | None, machine: Machine) -> int:
  """How many iterations of `var` fill a vector of the widest type that moves with it."""
  moving = [n for n in nest.indexed if n.op is ex.LOAD and var and n.index.stride(var) in (1, -1)]
  widest = max((node.type.bytes for node in moving), default=target.VECTOR_BYTES)
  return copies(nest, target.VECTOR_BYTES // widest, machine)


def reads_along_steps(nest: Nest) -> bool:
  """Whether loads coalesce better across the last step than across the last loop."""
  if not nest.loops or not nest.steps:
    return bool(nest.steps)
  loads = [n for n in nest.nodes if n.op is ex.LOAD and not n.vars.isdisjoint(nest.steps)]
  if not loads:  # More threads can share the steps this way.
    return nest.steps[-1].extent >= target.WARP
  if len(nest.values) > 1:  # What all results share comes from the cache, however many loads it is.
    loads = [node for node in loads if nest.loops[-1] in node.vars] or loads

  def transactions(var: ix.Var) -> int:
    strides = [node.index.stride(var) for node in loads]
    return sum(2 if stride is None else min(abs(stride), _SECTOR_STRIDE) for stride in strides)

  step, column = nest.steps[-1], nest.loops[-1]
  is_long = nest.kind is Kind.REDUCE and step.extent >= _SECTOR_STRIDE * target.WARP
  if is_long and column.extent < _SECTOR_STRIDE:
    # A few columns can't fill a warp, and the warps for the others find their rows in the cache.
    return transactions(step) <= column.extent * transactions(column)
  return transactions(step) < transactions(column)


def may_share_steps(nest: Nest) -> bool:
  return nest.kind is Kind.SCAN or nest.combiners[0].reorders


def steps_of(nest: Nest) -> int:
  return math.prod(var.extent for var in nest.steps)


def threads_along(groups: int, turns: int, most: int) -> int:
  """How many threads take about `turns` turns to do `groups`."""
  return min(power_of_two(-(-groups // turns)), most)


def for_grid(nest: Nest, machine: Machine) -> tuple[Folding, int]:
  """Also returns the size of a block."""
  tuning = machine.tuning.gpu.kernels
  steps, rows = steps_of(nest), nest.rows
  is_scan, is_large = nest.kind is Kind.SCAN, nest.iterations >= tuning.min_vectorised
  if reads_along_steps(nest):
    width = math.gcd(vector_width(nest, nest.steps[-1], machine), steps) if is_large else 1
    is_few = rows < tuning.busy_blocks * machine.multiprocessors and not is_scan
    most = target.MAX_BLOCK if is_few else tuning.block
    threads = threads_along(steps // width, 2 if is_scan else tuning.turns, most)
    threads = _affordable(nest, machine, threads, max(threads, tuning.block) // target.WARP)
    block = min(max(threads, tuning.block), max(power_of_two(rows) * threads, target.WARP))
    return Folding(True, threads, width), block
  width = 1
  # With several totals each, wide threads would leave no room to share the steps of few results.
  fewest = tuning.min_vectorised if len(nest.values) == 1 else tuning.turns * tuning.busy_threads
  if rows >= fewest and not is_scan:
    width = math.gcd(vector_width(nest, nest.loops[-1], machine), rows)
  across = min(power_of_two(rows // width), target.WARP)
  wanted = max(tuning.busy_threads * width // rows, steps // _MAX_SERIAL_STEPS, 1)
  most = min(power_of_two(wanted), (1 if is_scan else 2) * tuning.block // across)
  room = tuning.exchange_bytes // (across * width * _total_bytes(nest))
  threads = threads_along(steps, 2 * tuning.turns, min(most, power_of_two(room // 2 + 1)))
  block = max(across * threads, min(power_of_two(rows // width), tuning.block // 2), target.WARP)
  return Folding(False, _affordable(nest, machine, threads, block * width), width), block


def for_team(nest: Nest, rows: int, size: int, width: int, machine: Machine) -> Folding:
  """For `rows` of its results, in a team whose size is settled."""
  steps, spare = steps_of(nest), max(size // power_of_two(rows), 1)
  if rows == 1 or reads_along_steps(nest):
    width = math.gcd(width, steps)
    most = max(spare, min(size, _SECTOR_STRIDE) if steps >= target.WARP else 1)
    threads = threads_along(steps // width, 1 if rows == 1 else 2, most)
    return Folding(True, _affordable(nest, machine, threads, target.WARP), width)
  threads = threads_along(
    steps, 2 * machine.tuning.gpu.kernels.turns, min(spare, 2 * _SECTOR_STRIDE)
  )
  return Folding(False, _affordable(nest, machine, threads, size), 1)


def _affordable(nest: Nest, machine: Machine, threads: int, slots: int) -> int:
  """`threads`, if they may share steps and there is room for `slots` totals between them."""
  has_room = slots * _total_bytes(nest) <= machine.tuning.gpu.kernels.exchange_bytes
  return threads if may_share_steps(nest) and has_room else 1


def _total_bytes(nest: Nest) -> int:
  return sum(value.type.bytes for value in nest.values)
