"""Joins reductions that read the same large array, so that one kernel reads it once.

The gradient of a normalisation has several such sums over its columns. Those along rows need no
joining, as they become stages of one kernel.

Each instruction gets a level, which rises at every reduction. Reductions of one level don't need
each other, so joining them makes no cycle.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
import itertools

from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.fusion import combiner
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.simplify import dead_code

_MOST_SEARCHED = 64  # Instructions, on the way from a reduction to what it reads.
_MOST_CANDIDATES = 16  # The latest groups that a reduction is compared with.

_Levels = Mapping[Instruction, int]


def join_reductions(computation: Computation, machine: Machine) -> Computation:
  """First those that can start together, and then those that can end together."""
  for levels_of in (_earliest_levels, _latest_levels):
    candidates = [op for op in computation.instructions if _is_candidate(op, machine)]
    if len(candidates) < 2:
      break
    levels = levels_of(computation)
    if groups := _groups(candidates, levels, machine):
      computation = _rebuilt(computation, groups, levels)
  return computation


def _is_candidate(op: Instruction, machine: Machine) -> bool:
  if op.opcode != "reduce" or roles.role(op) is not roles.Role.LOOP:
    return False
  x, axes = op.operands[0].shape, op.attrs["dimensions"]
  is_along_rows = 0 < min(axes) == x.rank - len(axes)
  if is_along_rows or x.size < machine.tuning.gpu.traffic.min_elements:
    return False
  return combiner.Combiner(op.attrs["to_apply"]).identities is not None


def _predecessors(computation: Computation) -> dict[Instruction, Sequence[Instruction]]:
  before: dict[Instruction, Sequence[Instruction]] = {
    op: op.operands for op in computation.instructions
  }
  for earlier, later in itertools.pairwise(filter(op_table.has_side_effect, before)):
    before[later] = (*later.operands, earlier)
  return before


def _rise(op: Instruction) -> int:
  """Library calls count too, so that the levels of a deep network follow its layers."""
  return int(op.opcode in ("reduce", "custom-call"))


def _earliest_levels(computation: Computation) -> _Levels:
  levels: dict[Instruction, int] = {}
  for op, before in _predecessors(computation).items():
    levels[op] = max((levels[x] + _rise(x) for x in before), default=0)
  return levels


def _latest_levels(computation: Computation) -> _Levels:
  levels = dict.fromkeys(computation.instructions, 0)
  for op, before in reversed(_predecessors(computation).items()):
    for x in before:
      levels[x] = min(levels[x], levels[op] - _rise(x))
  return levels


def _arrays(op: Instruction) -> Sequence[Instruction]:
  return op.operands[: len(op.operands) // 2]


def _read_by(op: Instruction) -> set[Instruction]:
  """The values of its inputs' size that those are made from, element by element."""
  found = list(_arrays(op))
  for value in found:
    is_plain = value.opcode in op_table.ELEMENTWISE or value.opcode == "reshape"
    if is_plain and len(found) < _MOST_SEARCHED:
      found += [x for x in dict.fromkeys(value.operands) if x not in found]
  size = op.operands[0].shape.size
  return {x for x in found if x.shape.size == size and x.opcode not in ("broadcast", "iota")}


def _groups(
  candidates: Iterable[Instruction], levels: _Levels, machine: Machine
) -> list[list[Instruction]]:
  alike: dict[Hashable, list[tuple[list[Instruction], set[Instruction]]]] = {}
  for op in candidates:
    key = (levels[op], op.operands[0].shape.dims, frozenset(op.attrs["dimensions"]))
    groups, read = alike.setdefault(key, []), _read_by(op)
    for members, theirs in reversed(groups[-_MOST_CANDIDATES:]):
      totals = sum(len(_arrays(member)) for member in (*members, op))
      if totals <= machine.tuning.gpu.traffic.max_totals and not read.isdisjoint(theirs):
        members.append(op)
        theirs.update(read)
        break
    else:
      groups.append(([op], read))
  return [members for groups in alike.values() for members, _ in groups if len(members) > 1]


def _rebuilt(
  computation: Computation, groups: Iterable[list[Instruction]], levels: _Levels
) -> Computation:
  group_of = {member: group for group in groups for member in group}
  new: dict[Instruction, Instruction] = {}
  for op in sorted(computation.instructions, key=lambda op: (levels[op], op in group_of)):
    if op not in group_of:
      new[op] = op.clone([new[x] for x in op.operands])
    elif op not in new:
      new |= _joined(group_of[op], new.__getitem__)
  # Effects keep their order, even where a joined reduction needs a later one.
  sequencer = rewrite.Sequencer()
  for op in (
    *filter(op_table.has_side_effect, computation.instructions),
    *computation.instructions,
  ):
    sequencer.add(new[op], op.metadata)
  return dead_code.apply(sequencer.finish(computation.name, new[computation.root]), lambda _: None)


def _joined(
  members: Sequence[Instruction], new: Callable[[Instruction], Instruction]
) -> dict[Instruction, Instruction]:
  """The replacement of each member."""
  arrays = [new(x) for op in members for x in _arrays(op)]
  inits = [new(x) for op in members for x in op.operands[len(_arrays(op)) :]]
  opcodes = [code for op in members for code in combiner.Combiner(op.attrs["to_apply"]).opcodes]
  e = Emitter("combine")
  totals, inputs = ([e.parameter(init.shape) for init in inits] for _ in range(2))
  combine = e.finish(e.tuple_of(map(e.op, opcodes, totals, inputs)))
  shape = shapes.tuple_of([leaf for op in members for leaf in op.shape.leaves()])
  attrs = members[0].attrs | {"to_apply": combine}
  joined = Instruction("reduce", shape, arrays + inits, attrs, members[0].name, members[0].metadata)
  results = iter(make.elements(joined))
  return {
    op: scalars.results_like(op, list(itertools.islice(results, len(_arrays(op)))))
    for op in members
  }
