"""Spreads tilings from the annotated arrays to the others, forwards and backwards.

A tiling only ever gets finer, so this ends. Where two offers conflict the first wins, so the ops
whose correspondence is surest go first, and among equals those that are earlier in the program.
"""

import heapq
import math

from hlox.xla.spmd import markers
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.graph import Graph
from hlox.xla.spmd.graph import Node
from hlox.xla.spmd.graph import Slot
from hlox.xla.spmd.tiling import Tiling

_MARKERS = (markers.CONSTRAINT, markers.ENTER, markers.LEAVE)
# A broadcast is last, or the tiling of a bias would decide that of the activations.
_PRIORITIES = {
  **dict.fromkeys(_MARKERS, 0),
  **dict.fromkeys(("dot", "convolution", "gather", "scatter", "reduce"), 2),
  "broadcast": 3,
}


def propagate(graph: Graph, partitions: int) -> None:
  keys = {
    node: (_PRIORITIES.get(node.op.opcode, 1) if node.op else 1, number)
    for number, node in enumerate(graph.nodes)
    if node.manual.parts < partitions or (node.op and node.op.opcode in _MARKERS)
  }
  queued = {node for node in keys if _has_something_to_give(node)}
  heap = sorted(map(keys.__getitem__, queued))
  while heap:
    node = graph.nodes[heapq.heappop(heap)[1]]
    queued.remove(node)
    for slot in _exchange(node):
      for neighbour in slot.nodes:
        if neighbour in keys and neighbour not in queued:
          queued.add(neighbour)
          heapq.heappush(heap, keys[neighbour])


def _has_something_to_give(node: Node) -> bool:
  if node.op and node.op.opcode in (markers.ENTER, markers.LEAVE):
    return True
  return any(splits.count(slot.tiling) > 1 for slot in (*node.operands, *node.results))


def _exchange(node: Node) -> list[Slot]:
  """Offers each array the tilings of the others, and returns those that took something."""
  rule, slots = node.rule, [*node.operands, *node.results]
  order = sorted(range(len(slots)), key=lambda k: (k != rule.leader, -math.prod(slots[k].dims)))
  offers = dict.fromkeys(rule.project(k, slots[k].tiling) for k in order)
  changed = []
  for array, slot in enumerate(slots):
    if slot.open:
      before = slot.tiling
      for offer in offers:
        _accept(slot, rule.tiling(array, offer))
      if slot.tiling != before:
        changed.append(slot)
  return changed


def _accept(slot: Slot, offered: Tiling) -> None:
  for axis in slot.open:
    if offered[axis].parts > slot.tiling[axis].parts:

      def fits(split: splits.Split, axis: int = axis) -> bool:
        tiling = tilings.replaced(slot.tiling, axis, split)
        return split.parts <= slot.dims[axis] and splits.independent(*tiling, slot.manual)

      split = splits.extend(slot.tiling[axis], offered[axis], fits)
      slot.tiling = tilings.replaced(slot.tiling, axis, split)
