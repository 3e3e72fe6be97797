"""Tidies the collectives that partitioning added: drops dead ones, shares equal ones, and merges.

Later passes cannot do this, since they must take every collective for an effect that other devices
wait on. Here it is known that all devices run the same ones.
"""

import collections
from collections.abc import Hashable, Set
import heapq
import itertools

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import numbering

# The operands and results of a merged collective are all alive at once. An all-reduce's mostly are
# anyway, but to merge the gathers of all layers' weights would undo the point of splitting them.
# These bound what is alive beside the largest.
_MOST_BYTES = {"all-reduce": 1 << 28}
_MOST_OTHER_BYTES = 1 << 20


def tidy(computation: ir.Computation, exchanges: Set[Instruction]) -> ir.Computation:
  """`exchanges` are the collectives that may be touched. The computation is changed in place."""
  if exchanges:
    _share(computation, exchanges)
  live = {computation.root, *computation.parameters}
  effects = []
  for op in reversed(computation.instructions):
    if op not in exchanges and op_table.has_side_effect(op):
      effects.append(op)
      live.add(op)
    if op in live:
      live.update(op.operands)
  ops = computation.instructions = [op for op in computation.instructions if op in live]
  if len(live & exchanges) > 1:
    needs = {op: list(op.operands) for op in ops}
    for later, earlier in itertools.pairwise(effects):
      needs[later].append(earlier)
    _merge(computation, needs, _batches(needs, exchanges))
  return computation


def _share(computation: ir.Computation, exchanges: Set[Instruction]) -> None:
  known: dict[Hashable, Instruction] = {}
  same: dict[Instruction, Instruction] = {}
  for op in computation.instructions:
    op.operands = tuple(same.get(x, x) for x in op.operands)
    if op in exchanges or numbering.is_function(op):
      same[op] = known.setdefault(numbering.key(op, op.operands), op)
  computation.root = same.get(computation.root, computation.root)


def _kind(op: Instruction) -> Hashable:
  if op.opcode == "all-to-all":  # Its form with several operands means something else.
    return op
  return op.opcode, op.shape.type if "to_apply" in op.attrs else None, *op.attrs.values()


def _batches(
  needs: dict[Instruction, list[Instruction]], exchanges: Set[Instruction]
) -> list[list[Instruction]]:
  """Runs all else first. Then the collective that most others wait for takes its like along."""
  users, waiting = collections.defaultdict(list), {op: len(xs) for op, xs in needs.items()}
  height = dict.fromkeys(needs, 0)
  for op in reversed(needs):
    for x in needs[op]:
      users[x].append(op)
      height[x] = max(height[x], height[op] + (op in exchanges))
  place = {op: k for k, op in enumerate(needs)}
  ready: dict[Hashable, list[tuple[int, int, Instruction]]] = collections.defaultdict(list)
  runnable, batches = [op for op, count in waiting.items() if not count], []
  while runnable:
    for user in users[runnable.pop()]:
      waiting[user] -= 1
      if not waiting[user] and user in exchanges:
        heapq.heappush(ready[_kind(user)], (-height[user], place[user], user))
      elif not waiting[user]:
        runnable.append(user)
    if ready and not runnable:
      kind = min(ready, key=lambda kind: ready[kind][0][:2])
      batches.append(_take(ready[kind]))
      runnable += batches[-1]
      if not ready[kind]:
        del ready[kind]
  return batches


def _take(heap: list[tuple[int, int, Instruction]]) -> list[Instruction]:
  def size(op: Instruction) -> int:
    return max(op.shape.bytes, op.operands[0].shape.bytes)

  batch = [heapq.heappop(heap)[2]]
  largest, room = size(batch[0]), _MOST_BYTES.get(batch[0].opcode, _MOST_OTHER_BYTES)
  while heap and (room := room - min(largest, size(heap[0][2]))) >= 0:
    batch.append(heapq.heappop(heap)[2])
    largest = max(largest, size(batch[-1]))
  return batch


def _merge(
  computation: ir.Computation,
  needs: dict[Instruction, list[Instruction]],
  batches: list[list[Instruction]],
) -> None:
  """Keeps the order of the program, except that what a merged collective needs comes sooner."""
  place = {op: k for k, op in enumerate(needs)}
  for batch in batches:
    if len(batch) > 1:
      batch.sort(key=place.__getitem__)
      shape = shapes.tuple_of(op.shape for op in batch)
      merged = batch[0].clone([op.operands[0] for op in batch], shape)
      needs[merged], place[merged] = list(merged.operands), place[batch[0]]
      for index, op in enumerate(batch):
        element = make.element(merged, index)
        op.opcode, op.operands, op.attrs = element.opcode, element.operands, element.attrs
        op.name, needs[op] = element.name, [merged]
  order: dict[Instruction, None] = {}
  for wanted in computation.instructions:
    stack = [wanted]
    while stack:
      if missing := [x for x in needs[stack[-1]] if x not in order]:
        stack += sorted(missing, key=place.__getitem__, reverse=True)
      else:
        order[stack.pop()] = None
  computation.instructions = list(order)
