"""Maps that read across the rows that they write. Square tiles turn around in shared memory."""

import math
from typing import NamedTuple

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.machine.description import Machine

_SIDE = target.WARP
_PITCH = _SIDE + 1  # So that a column lies in every bank.


class Tiling(NamedTuple):
  """`turned` are best computed along `read`, and the nest's targets run along `written`."""

  read: ix.Var
  written: ix.Var
  turned: list[ex.Node]
  blocks: int
  threads: int


def choose(nest: Nest, machine: Machine) -> Tiling | None:
  tuning = machine.tuning.gpu.kernels
  if nest.kind is not Kind.MAP or nest.iterations < tuning.min_turned_iterations:
    return None
  *others, written = nest.loops
  across = [n for n in nest.nodes if n.op is ex.LOAD and abs(n.index.stride(written) or 0) > 2]
  along = {var: [n for n in across if n.index.stride(var) in (1, -1)] for var in others}
  read = max(others, key=lambda var: len(along[var]), default=None)
  if read is None or not along[read] or min(read.extent, written.extent) < tuning.min_turned_extent:
    return None
  turned = min(along[read], _largest_formulas(nest, along[read], written), key=_bytes)
  widest = max(node.type.bytes for node in turned)
  turned = turned[: machine.shared_array_bytes // (_SIDE * _PITCH * widest)]
  threads = _SIDE * _SIDE // max(schedule.copies(nest, 8, machine), 2)
  return Tiling(read, written, turned, math.prod(_tile_counts(nest, read, written)), threads)


def _bytes(nodes: list[ex.Node]) -> int:
  return sum(node.type.bytes for node in nodes)


def _largest_formulas(nest: Nest, loads: list[ex.Node], written: ix.Var) -> list[ex.Node]:
  """The last values that need some of `loads`, and nothing else that is read along `written`."""
  needing, barred = set(loads), set[ex.Node]()
  for node in nest.nodes:
    is_other = node.op is ex.LOAD and written in node.vars and node not in needing
    if is_other or not barred.isdisjoint(node.args):
      barred.add(node)
    elif not needing.isdisjoint(node.args):
      needing.add(node)
  needing -= barred
  taken = [*nest.values, *(arg for node in nest.nodes if node in barred for arg in node.args)]
  return [node for node in dict.fromkeys(taken) if node in needing] or loads


def _tile_counts(nest: Nest, *tiled: ix.Var) -> list[int]:
  return [-(-var.extent // _SIDE) if var in tiled else var.extent for var in nest.loops]


def run(thread: Thread, nest: Nest, tiling: Tiling) -> None:
  b, function, (read, written, turned, _, threads) = thread.builder, thread.function, tiling
  tile = ix.unflatten(thread.block, _tile_counts(nest, read, written))
  corner = dict(zip(nest.loops, tile, strict=True))
  corner |= {var: corner[var] * _SIDE for var in (read, written)}
  arrays = [function.shared(_SIDE * _PITCH * node.type.bytes) for node in turned]
  lane = thread.rank % _SIDE
  lines = [thread.rank // _SIDE + first for first in range(0, _SIDE, threads // _SIDE)]

  def pointers(along_read: ix.Index, along_written: ix.Index) -> list[str]:
    slot = along_written * _PITCH + along_read
    common = thread.number(slot - slot.offset).value
    return [
      memory.offset(b, memory.offset(b, array, node.type, common), node.type, slot.offset)
      for array, node in zip(arrays, turned, strict=True)
    ]

  def fetch(line: ix.Index) -> list[Value]:
    inside = {read: corner[read] + lane, written: corner[written] + line}
    place = corner | {var: thread.clamped(index, var.extent) for var, index in inside.items()}
    return thread.evaluate(nest.graph.substitute(turned, place))

  for line, values in zip(lines, list(map(fetch, lines)), strict=True):
    for value, pointer in zip(values, pointers(lane, line), strict=True):
      memory.store(b, value, pointer)
  function.barrier(threads)
  with thread.only_below(corner[written] + lane, written.extent) as column:
    for line in lines:
      with thread.only_below(corner[read] + line, read.extent) as row:
        place = corner | {read: row, written: column}
        for node, pointer in zip(nest.graph.substitute(turned, place), pointers(line, lane)):
          thread.remember(node, memory.load(b, node.type, pointer))
        own = nest.substitute(place)
        thread.store(own.targets, thread.evaluate(own.values))
