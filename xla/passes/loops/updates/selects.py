"""Chooses between an array and its update only in the places that the update changes.

A batched loop or branch ends in such a select, which would read and write the whole array to change
a few elements. Afterwards the updates can be done in place.
"""

import collections
from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.sizes import typical
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes import rewrite
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.loops.updates import places
from hlox.xla.passes.simplify import dead_code

_MAX_UPDATES = 64  # In a row, which bounds the work for each select.


def select_within_updates(module: Module, machine: Machine) -> Module:
  return rewrite.map_computations(module, lambda c: _transform(c, machine.tuning.passes))


def _transform(computation: Computation, tuning: Passes) -> Computation:
  if not any(map(places.is_update, computation.instructions)):
    return computation
  uses = collections.Counter(o for user in computation.instructions for o in user.operands)
  originals = iter(computation.instructions)
  shared: set[Instruction] = set()  # New values that something besides their next update reads.

  def rule(op: Instruction) -> Instruction | None:
    result = _narrowed(op, shared, tuning) if op.opcode == "select" else None
    if uses[next(originals)] > 1:
      shared.add(result or op)
    return result

  result = rewrite.rewrite(computation, rule)
  return computation if result is computation else dead_code.prune(result)


def _narrowed(select: Instruction, shared: set[Instruction], tuning: Passes) -> Instruction | None:
  mask, on_true, on_false = select.operands
  if mask.opcode != "broadcast":
    return None
  histories = _history(on_true), _history(on_false)
  earlier = set(histories[1])
  array = next((value for value in histories[0] if value in earlier), None)
  if array is None:
    return None
  masks = mask, mask.clone([make.op("not", mask.operands[0])])
  sides = [(own, history[: history.index(array)][::-1]) for own, history in zip(masks, histories)]
  # Updates whose results are read must really be done, so they go first and are undone.
  sides.sort(key=lambda side: shared.isdisjoint(side[1]))
  updates = [update for _, own in sides for update in own]
  is_direct = shared.isdisjoint(updates) and all(_can_mask(update, mask) for update in updates)
  if not shared.isdisjoint(sides[1][1]) or (not is_direct and roles.is_small(array.shape)):
    return None
  changed = sum(places.written(update).shape.size for update in updates)
  pays = tuning.masking_pays if is_direct else tuning.undoing_pays
  if not array.shape.is_symbolic and typical(changed) * pays > array.shape.size:
    return None
  for own_mask, own in sides:
    if not shared.isdisjoint(own):
      array = _undone(own, own_mask, shared)
      continue
    for update in own:
      if _can_mask(update, own_mask):
        array = _masked(update, array, own_mask)
      else:
        array = _undone([places.onto(update, array)], own_mask, shared)
  return array


def _history(value: Instruction) -> list[Instruction]:
  """An array, the one that it is an update of, and so on."""
  history = [value]
  while places.is_update(history[-1]) and len(history) <= _MAX_UPDATES:
    history.append(history[-1].operands[0])
  return history


def _can_mask(update: Instruction, mask: Instruction) -> bool:
  """A scatter can drop whole windows, which will do if the mask only tells batches apart."""
  scatter = Scatter.of(update)
  return update.opcode != "scatter" or (
    bool(scatter.scatter_dims_to_operand_dims)
    and set(mask.attrs["dimensions"]) <= set(scatter.input_batching_dims)
  )


def _masked(update: Instruction, target: Instruction, mask: Instruction) -> Instruction:
  """The update of `target`, only where `mask` is true."""
  values = places.written(update)
  if update.opcode != "scatter":
    chosen = make.op("select", places.read(update, mask), values, places.read(update, target))
    return places.onto(update, target, chosen)
  indices, scatter = update.operands[1], Scatter.of(update)
  indices = indices if indices.shape.type.is_signed else make.convert(indices, et.S64)
  batches = dict(zip(scatter.input_batching_dims, scatter.scatter_indices_batching_dims))
  axes = [batches[axis] for axis in mask.attrs["dimensions"]]
  wanted = make.spread(mask.operands[0], indices.shape.dims, axes)
  indices = make.op("select", wanted, indices, make.full(indices.shape, -1))
  unsorted = dataclasses.replace(scatter, indices_are_sorted=False)
  return rewrite.with_record(update, [target, indices, values], unsorted)


def _undone(
  updates: Sequence[Instruction], mask: Instruction, shared: set[Instruction]
) -> Instruction:
  """The result of some updates in a row, with the old values back where `mask` is false."""
  array = updates[-1]
  for update in reversed(updates):
    shared.update([array, update.operands[0]])
    choices = (places.read(update, x) for x in (mask, array, update.operands[0]))
    array = places.overwrite(update, array, make.op("select", *choices))
  return array
