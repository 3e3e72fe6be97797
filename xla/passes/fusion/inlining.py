"""Decides which values are stored, and which are computed inside the loops that use them.

Storing a value costs a write and a read of memory. Computing it in place costs nothing, unless its
elements are needed more than once.
"""

from collections.abc import Callable, Sequence
import dataclasses
import itertools
import operator
from typing import NamedTuple

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.fusion import overwrites
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import shared_products
from hlox.xla.passes.fusion.roles import Role

_SAME_ELEMENT = 0  # The path of a use that reads the very element that the loop is making.
_MAX_LOOP_WEIGHT = 800  # In machine instructions. LLVM slows down on long blocks.
_MAX_HAZARD_SEARCH = 64
# Each view that divides an index uses it several times over, so a chain of them is exponential.
_MAX_INDEX_TERMS = 16


class _Use(NamedTuple):
  repeats: int  # How many times the loop asks for each element.
  copies: int  # How many times the loop's code would hold the instruction.
  terms: int = 1  # How many times its index holds the loop's own, at worst.


# The uses of a value, by the root of the loop and by the path of index changes from it.
_Uses = dict[tuple[Instruction, int], _Use]


class _Recipe(NamedTuple):
  """How to compute a value from arrays that are stored anyway."""

  operations: frozenset[Instruction]
  sources: frozenset[Instruction]


@dataclasses.dataclass
class Loop:
  """A stored value, and how it is computed.

  Attributes:
    members: Its root, and the instructions computed inside it.
    inputs: The stored values that it reads, and whether it reads only the element that it makes.
    weight: About how many machine instructions its body has.
  """

  members: list[Instruction]
  inputs: dict[Instruction, bool]
  weight: int


# A back end's reason for several loops to compute a value each. It is given the value, the loop of
# each use, which has only later members so far, and whether the value is stored anyway.
Policy = Callable[[Instruction, Sequence[Loop], bool], bool]


class Inliner:
  """Finds the loops of a computation.

  Attributes:
    loops: The loops, by their roots.
    plain: The instructions that stay outside any kernel.
    early_reads: See `overwrites.early_reads`.
  """

  def __init__(
    self,
    computation: ir.Computation,
    outside: set[Instruction],
    machine: Machine,
    recomputes: Policy | None = None,
  ) -> None:
    """Instructions in `outside` need no kernel. Kernels still take copies of such views."""
    self.loops: dict[Instruction, Loop] = {}
    self.plain: set[Instruction] = set()
    self.early_reads = overwrites.early_reads(computation)
    self._positions = {i: position for position, i in enumerate(computation.instructions)}
    self._outside = outside
    self._recomputes = recomputes
    self._tuning = tuning = machine.tuning.passes
    self._view_repeats = {"transpose": tuning.max_transpose_repeats, "pad": tuning.max_pad_repeats}
    self._roles: dict[Instruction, Role] = {}
    self._recipes: dict[Instruction, _Recipe] = {}
    self._paths: dict[tuple[int, Instruction, int], int] = {}
    self._uses: dict[Instruction, _Uses] = {}
    self._stored = {computation.root}
    for instruction in computation.instructions:
      role = roles.role(instruction)
      role = Role.OTHER if instruction in outside and role is not Role.VIEW else role
      self._roles[instruction] = role
      self._note_recipe(instruction, role)
    for instruction in reversed(computation.instructions):
      self._place(instruction)

  def _cost(self, instruction: Instruction) -> int:
    if instruction.opcode in op_table.ELEMENTWISE:
      return shared_products.cost(instruction)
    return 0 if self._roles[instruction] is Role.VIEW else 3

  def _note_recipe(self, instruction: Instruction, role: Role) -> None:
    if role in (Role.OTHER, Role.LOOP):
      self._recipes[instruction] = _Recipe(frozenset(), frozenset([instruction]))
    elif instruction.opcode == "broadcast" and self._is_stored_for(instruction):
      self._recipes[instruction] = _Recipe(frozenset(), frozenset(instruction.operands))
    elif role is Role.VIEW or (
      instruction.opcode in op_table.ELEMENTWISE and self._cost(instruction) <= 2
    ):
      parts = [self._recipes.get(operand) for operand in instruction.operands]
      if all(parts):
        own = frozenset([instruction] if self._cost(instruction) else [])
        operations = own.union(*(part.operations for part in parts if part))
        sources = frozenset().union(*(part.sources for part in parts if part))
        if len(operations) <= self._tuning.max_recomputed_ops:
          self._recipes[instruction] = _Recipe(operations, sources)

  def _is_stored_for(self, broadcast: Instruction) -> bool:
    """Whether a broadcast repeats its operand too often for that to be computed in place."""
    (operand,) = broadcast.operands
    repeats = broadcast.shape.size // operand.shape.size
    return self._roles[operand] is Role.ELEMENT and repeats - 1 > self._tuning.max_recomputed_ops

  def _place(self, instruction: Instruction) -> None:
    role = self._roles[instruction]
    uses = self._uses.pop(instruction, {})
    stored = instruction in self._stored
    if uses and self._inlines(instruction, role, uses, stored=stored):
      for root in {root: None for root, _ in uses}:
        self.loops[root].members.append(instruction)
      self._pass_on(instruction, uses)
    else:
      stored = stored or bool(uses) or role is Role.OTHER
      for root, path in uses:
        inputs = self.loops[root].inputs
        inputs[instruction] = path == _SAME_ELEMENT and inputs.get(instruction, True)
    if not stored:
      return
    if role is Role.OTHER or instruction in self._outside or instruction.opcode == "reshape":
      self.plain.add(instruction)
      self._stored.update(instruction.operands)
    else:
      self.loops[instruction] = Loop([instruction], {}, 0)
      self._pass_on(instruction, {(instruction, _SAME_ELEMENT): _Use(1, 1)})

  def _inlines(self, instruction: Instruction, role: Role, uses: _Uses, *, stored: bool) -> bool:
    if role in (Role.OTHER, Role.LOOP) or any(use.repeats == 0 for use in uses.values()):
      return False
    if any(
      _index_terms(instruction, path, use) > _MAX_INDEX_TERMS for (_, path), use in uses.items()
    ):
      return False
    update = self.early_reads.get(instruction)
    if update and any(self._positions[root] > self._positions[update] for root, _ in uses):
      return False
    repeats = max(use.repeats for use in uses.values())
    if role is Role.VIEW:
      limit = self._view_repeats.get(instruction.opcode)
      return limit is None or (repeats <= limit and not stored)
    cost = self._cost(instruction)
    for (root, _), use in uses.items():
      if self.loops[root].weight + cost * use.copies > _MAX_LOOP_WEIGHT:
        return False
    if len(uses) == 1 and repeats == 1 and not stored:
      return True
    policy = self._recomputes if repeats == 1 else None
    if policy and policy(instruction, [self.loops[root] for root, _ in uses], stored):
      return True
    recipe = self._recipes.get(instruction)
    if recipe is None or len(recipe.operations) * (repeats - 1) > self._tuning.max_recomputed_ops:
      return False
    size = instruction.shape.size * max(instruction.shape.type.bytes, 4)
    share = self._tuning.reread_share_if_stored if stored else self._tuning.reread_share
    return sum(s.shape.bytes for s in recipe.sources) <= size * share

  def _pass_on(self, instruction: Instruction, uses: _Uses) -> None:
    """Records that the loops which compute `instruction` use its operands."""
    cost = self._cost(instruction)
    passed: _Uses = {}
    for (root, path), use in uses.items():
      self.loops[root].weight += cost * use.copies
      terms = _index_terms(instruction, path, use)
      passed[root, path] = use if terms == use.terms else use._replace(terms=terms)
    factors = None
    for number, operand in enumerate(instruction.operands):
      theirs = self._uses.setdefault(operand, {})
      if _reads_same_element(instruction, number):
        theirs.update(passed)
        continue
      factors = factors or self._factors(instruction)
      repeats, copies, _ = factors[number]
      # A reduction reads all of its arrays at the same place.
      way = 0 if instruction.opcode == "reduce" and operand.shape.dims else number
      for (root, path), use in passed.items():
        longer = self._paths.setdefault((path, instruction, way), len(self._paths) + 1)
        theirs[root, longer] = _Use(use.repeats * repeats, use.copies * copies, use.terms)

  def _factors(self, instruction: Instruction) -> list[_Use]:
    """How one element of an instruction uses each operand. No repeats means from memory."""
    opcode, operands = instruction.opcode, instruction.operands
    size = instruction.shape.leaves()[0].size
    if opcode == "broadcast":
      return [_Use(size // operands[0].shape.size, 1)]
    if opcode in ("reduce", "reduce-window", "convolution"):
      steps = 1 if roles.scan_axis(instruction) else roles.reduction_steps(instruction)
      copies = roles.reduction_steps(instruction) if self._roles[instruction] is Role.ELEMENT else 1
      return [_Use(-(-size * steps // o.shape.size), copies) for o in operands]
    # Index vectors, and what is scattered one element at a time, are computed without vectors.
    scalar, vector, in_memory = _Use(2, 1), _Use(1, 1), _Use(0, 1)
    if opcode == "gather":
      return [scalar, vector if roles.index_vectors(instruction) == size else scalar]
    if self._roles[instruction] is not Role.LOOP:
      return [vector] * len(operands)
    count = roles.updates_in_place(instruction)
    if self._reads_own_target(instruction, count):
      return [
        in_memory if o.shape.size > 1 or n < count else scalar for n, o in enumerate(operands)
      ]
    if opcode == "dynamic-update-slice":
      return [in_memory, vector] + [scalar] * (len(operands) - 2)
    windowed = operands[-1].shape.size >= 4 * roles.index_vectors(instruction)
    return [in_memory] * count + [scalar] + [vector if windowed else scalar] * count

  def _reads_own_target(self, instruction: Instruction, count: int) -> bool:
    """Whether fusing its operands might make an update read the array that it is changing."""
    targets = {overwrites.memory_of(operand) for operand in instruction.operands[:count]}
    pending = list(instruction.operands[count:])
    seen = set(pending)
    while pending:
      value = pending.pop()
      if (value in targets and value.shape.size > 1) or len(seen) > _MAX_HAZARD_SEARCH:
        return True
      if self._roles[value] in (Role.VIEW, Role.ELEMENT):
        pending += [operand for operand in value.operands if operand not in seen]
        seen.update(value.operands)
    return False


def _reads_same_element(instruction: Instruction, number: int) -> bool:
  if instruction.opcode == "gather" and number == 1:
    return (
      instruction.shape.size
      == instruction.operands[1].shape.size
      == roles.index_vectors(instruction)
    )
  return instruction.opcode in op_table.ELEMENTWISE or instruction.opcode == "reshape"


def _index_terms(instruction: Instruction, path: int, use: _Use) -> int:
  """`use.terms` for the operands of an instruction."""
  if instruction.opcode == "reshape" and path != _SAME_ELEMENT:
    return use.terms * _most_parts(instruction.operands[0].shape.dims, instruction.shape.dims)
  if instruction.opcode == "pad" and any(edge.interior for edge in instruction.attrs["padding"]):
    return 2 * use.terms  # A quotient for the element, and a remainder for the holes.
  return use.terms


def _most_parts(dims: Sequence[int], new_dims: Sequence[int]) -> int:
  """Into how many of `dims` a run of `new_dims` that covers the same elements is cut, at most."""
  edges = set(itertools.accumulate(new_dims, operator.mul))
  most, parts = 1, 0
  for edge in itertools.accumulate(patterns.without_units(dims), operator.mul):
    parts += 1
    most = max(most, parts)
    parts = 0 if edge in edges else parts
  return most
