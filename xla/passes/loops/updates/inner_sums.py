"""Passes a loop's total into the branches and inner loops whose results would be added to it.

Such a result is nearly all zeros where a branch or an inner loop reads `x[i]`, and the gradient is
taken. Making it costs as much as the whole array, and adding its patches to the total does not.
"""

import collections
from collections.abc import Sequence
import dataclasses
import functools
from typing import NamedTuple

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.loops.updates import patches
from hlox.xla.passes.simplify import dead_code

_CONTROL_FLOW = ("while", "conditional")


def pass_totals_in(module: Module) -> Module:
  entry = _Passer().transform(module.entry, in_loop=False)
  return module if entry is module.entry else dataclasses.replace(module, entry=entry)


class _Sums(NamedTuple):
  """What is known of a computation's sums.

  Attributes:
    uses: How many times each value is used.
    sparse: About how many elements are not zero, for the arrays where those are few.
    inner: Those of them that are results of control flow, and are used once.
  """

  uses: collections.Counter[Instruction]
  sparse: dict[Instruction, int]
  inner: set[Instruction]

  def terms_of(self, value: Instruction) -> list[Instruction]:
    """What a value is the sum of, looking through the additions that nothing else uses."""
    found, pending = [], [value]
    while pending:
      term = pending.pop()
      if term.opcode == "add" and (term is value or self.uses[term] == 1):
        pending += reversed(term.operands)
      else:
        found.append(term)
    return found


class _Passer:
  def __init__(self) -> None:
    self._sums = functools.cache(self._analyse)
    self._loop = functools.cache(loops.Loop)

  def transform(self, computation: Computation, *, in_loop: bool) -> Computation:
    """Callers come first, so that a total goes all the way in."""

    def descend(op: Instruction) -> Instruction | None:
      if op.opcode not in _CONTROL_FLOW:
        return None
      new = {c: self.transform(c, in_loop=in_loop or op.opcode == "while") for c in op.callees()}
      return None if all(c is new[c] for c in new) else rewrite.with_callees(op, new)

    if not any(op.opcode in _CONTROL_FLOW for op in computation.instructions):
      return computation
    return rewrite.rewrite(self._pass_in(computation) if in_loop else computation, descend)

  def _analyse(self, computation: Computation) -> _Sums:
    uses = collections.Counter(o for user in computation.instructions for o in user.operands)
    sums = _Sums(uses, {}, set())
    known: dict[Instruction, Sequence[patches.Patch]] = {}
    reads = collections.Counter(map(_source, computation.instructions))
    for op in filter(patches.could_be_sparse, computation.instructions):
      if found := patches.of(op, known):
        known[op] = found
        sums.sparse[op] = sum(patch.size for patch in found)
      elif op.opcode == "add" and all(x in sums.sparse for x in op.operands):
        sums.sparse[op] = sum(sums.sparse[x] for x in op.operands)
      elif (source := _source(op)) and uses[op] == reads[source] == 1:
        count = self._changed_inside(*source, sums)
        if count is not None and patches.is_few(count, op):
          sums.sparse[op] = count
          sums.inner.add(op)
    return sums

  def _changed_inside(self, op: Instruction, index: int, outer: _Sums) -> int | None:
    """How many elements of a result are not zero, if a total could stand in for its zeros."""
    if op.opcode == "conditional":
      counts = [self._sums(c).sparse.get(c.root.operands[index]) for c in op.callees()]
      return min((count for count in counts if count is not None), default=None)
    if op.operands[0].operands[index] not in outer.sparse:
      return None
    loop = self._loop(op)
    sums, following = self._sums(loop.body), loop.next[index]
    reads = [read for read, place in loop.body_inputs.items() if place == index]
    added = sums.terms_of(following)
    if (
      index in loop.condition_inputs.values() or [t for t in added if t not in sums.sparse] != reads
    ):
      return None
    if len(reads) != 1 or not sums.uses[reads[0]] == sums.uses[following] == 1:
      return None
    return (loop.trip_count() or 1) * sum(sums.sparse.get(term, 0) for term in added)

  def _pass_in(self, computation: Computation) -> Computation:
    sums = self._sums(computation)
    if not sums.inner:
      return computation
    inputs = regions.inputs(computation)
    order = [*computation.parameters, *inputs]
    order = list(dict.fromkeys(order + computation.instructions))
    positions = {op: position for position, op in enumerate(order)}
    partial = {x for op in order if op.opcode == "add" for x in op.operands if sums.uses[x] == 1}
    totals: dict[Instruction, dict[int, Instruction]] = {}  # What each result is to start from.
    remaining: dict[Instruction, list[Instruction]] = {}  # The terms that a sum is left with.
    for op in order:
      if op.opcode != "add" or op in partial:
        continue
      added = sums.terms_of(op)
      dense = [term for term in added if term not in sums.sparse]
      if len(dense) != 1:
        continue
      total, absorbed = dense[0], set(dense)
      ready = positions[total]
      for term in sorted(
        sums.inner.intersection(added), key=lambda t: (positions[t.operands[0]], t.attrs["index"])
      ):
        (source,) = term.operands
        if positions[source] > ready:
          totals.setdefault(source, {})[term.attrs["index"]] = total
          total, ready = term, positions[source]
          absorbed.add(term)
      if total is not dense[0]:
        remaining[op] = [total, *(term for term in added if term not in absorbed)]
    return _rebuilt(computation, order, totals, remaining) if totals else computation


def _source(value: Instruction) -> tuple[Instruction, int] | None:
  """For a result of a loop or a conditional: that, and the result's number."""
  if value.opcode == "get-tuple-element" and value.operands[0].opcode in _CONTROL_FLOW:
    return value.operands[0], value.attrs["index"]
  return None


def _rebuilt(
  computation: Computation,
  order: Sequence[Instruction],
  totals: dict[Instruction, dict[int, Instruction]],
  remaining: dict[Instruction, list[Instruction]],
) -> Computation:
  sequencer = rewrite.Sequencer()
  new: dict[Instruction, Instruction] = {}

  def copy(old: Instruction) -> Instruction:
    """A result may be wanted as a total before its own turn."""
    if old not in new:
      new[old] = old.clone([new[operand] for operand in old.operands])
    return new[old]

  for old in order:
    if old in totals:
      new[old] = _starting_from(copy(old), {k: copy(total) for k, total in totals[old].items()})
    elif old in remaining:
      new[old] = functools.reduce(functools.partial(make.op, "add"), map(copy, remaining[old]))
    sequencer.add(copy(old), old.metadata)
  return dead_code.prune(sequencer.finish(computation.name, new[computation.root]))


def _starting_from(op: Instruction, totals: dict[int, Instruction]) -> Instruction:
  """A loop or a conditional, with each of `totals` added to its result of that number."""

  def added(values: Sequence[Instruction], starts: dict[int, Instruction]) -> Instruction:
    sums = (make.op("add", starts[k], x) if k in starts else x for k, x in enumerate(values))
    return make.tuple_of(sums)

  if op.opcode == "while":
    return op.clone([added(op.operands[0].operands, totals)])
  selector, *states = op.operands
  states = [make.tuple_of([*state.operands, *totals.values()]) for state in states]
  branches = []
  for branch, state in zip(op.callees(), states, strict=True):
    sequencer = rewrite.Sequencer()
    parameter = sequencer.add(make.parameter(state.shape, number=0))
    given = [sequencer.add(value) for value in make.leaves(parameter)]
    results = regions.inline(branch, given, sequencer)
    root = added(results, dict(zip(totals, given[-len(totals) :], strict=True)))
    branches.append(dead_code.prune(sequencer.finish(branch.name, root)))
  return rewrite.with_attrs(op, [selector, *states], branch_computations=tuple(branches))
