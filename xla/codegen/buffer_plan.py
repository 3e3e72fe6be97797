"""Decides at compile time where every large array lives.

A computation's temporaries share one arena by liveness. An op takes over the memory of an operand
that dies there, and results are computed straight into the memory that the caller provides. A loop
that cannot update a value in place alternates between two buffers instead of copying.
"""

import collections
from collections.abc import Callable, Sequence
import dataclasses
import enum
import functools
import itertools
from typing import NamedTuple

from hlox.xla.codegen import arena
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.fusion import roles

Pairs = Sequence[tuple[int, int]]  # Of a result leaf and an operand leaf.
# These only name memory, so they may stand between the instructions of one step.
NO_WORK = frozenset(["tuple", "get-tuple-element", "reshape", "constant"])
_MAX_ORIGINS = 32  # Of one array's memory, which keeps the planning linear.


class Needs(NamedTuple):
  """What the back end needs for one instruction.

  Attributes:
    in_place: Results that must start out holding an operand.
    overwritable: Gives the results that may share memory with an operand.
  """

  in_place: Pairs = ()
  overwritable: Callable[[], Pairs] = tuple
  scratch_bytes: int = 0


class Rules(NamedTuple):
  """What a back end asks of a plan.

  Attributes:
    has_registers: Whether it keeps small arrays elsewhere, so that they are not planned.
    may_overlap: Whether it might run an instruction at the same time as its neighbours.
    lingers: For how many more steps to leave the memory of a dead array of a given size unused.
  """

  needs: Callable[[Instruction], Needs]
  has_registers: bool = True
  alignment: int = arena.ALIGNMENT
  may_overlap: Callable[[Instruction], bool] = lambda _: False
  lingers: Callable[[int], int] = lambda _: 0

  def plans(self, shape: Shape) -> bool:
    return is_planned(shape) if self.has_registers else shape.is_array and shape.size != 0


class Place(enum.Enum):
  ARENA = enum.auto()
  PARAMETER = enum.auto()
  RESULT = enum.auto()
  CONSTANT = enum.auto()


@dataclasses.dataclass(eq=False)
class Slot:
  """Memory that holds one array after another, from step `first` to step `last`.

  Attributes:
    position: The offset in the arena, or the number of the parameter's or the result's leaf.
  """

  size: int
  first: int
  last: int
  place: Place = Place.ARENA
  position: int = 0
  writable: bool = True
  constant: Instruction | None = None


Copy = tuple[Slot, Slot]  # To the first from the second.


@dataclasses.dataclass
class Plan:
  """The memory of one computation.

  Attributes:
    slots: For each leaf of each instruction, its slot, or None if it is small.
    copies: What to copy before an instruction; under None, before returning.
    scratch: For a library call, its scratch memory; for a loop or a branch, its callees' arena.
    callees: The plans of an instruction's callees. A loop has its body's, then its condition's.
    spares: For a loop, the second buffer of each carried leaf that alternates between two.
    alternating: For a loop's body, those leaves.
    steps: Each instruction's. Those of one step share no memory, and may run in any order.
  """

  slots: dict[Instruction, list[Slot | None]] = dataclasses.field(default_factory=dict)
  copies: dict[Instruction | None, list[Copy]] = dataclasses.field(default_factory=dict)
  scratch: dict[Instruction, Slot] = dataclasses.field(default_factory=dict)
  callees: dict[Instruction, list["Plan"]] = dataclasses.field(default_factory=dict)
  spares: dict[Instruction, dict[int, Slot]] = dataclasses.field(default_factory=dict)
  alternating: list[int] = dataclasses.field(default_factory=list)
  steps: dict[Instruction, int] = dataclasses.field(default_factory=dict)
  arena_bytes: int = 0


def plan(computation: Computation, shared: dict[int, int], rules: Rules) -> Plan:
  """`shared` maps result leaves to the parameter leaves whose memory they have."""
  return _Planner(computation, shared, rules, is_loop_body=False).plan


def is_planned(shape: Shape) -> bool:
  return shape.is_array and shape.size != 0 and not roles.is_small(shape)


def unchanged_leaves(body: Computation) -> set[int]:
  """The carried values that a loop's body passes on as they came."""
  return {
    number
    for number, value in enumerate(body.root.operands)
    if value.opcode == "get-tuple-element"
    and value.operands[0] is body.parameters[0]
    and value.attrs["index"] == number
  }


@dataclasses.dataclass(eq=False)
class _Value:
  """An array, under whatever shapes it is seen."""

  size: int
  last_use: int
  slot: Slot | None = None


def _leaves(
  instruction: Instruction, known: dict[Instruction, list[_Value | None]]
) -> list[_Value | None]:
  return [value for operand in instruction.operands for value in known[operand]]


class _Values(dict[Instruction, list[_Value | None]]):
  """The leaves of each instruction, and the step at which it runs."""

  def __init__(self) -> None:
    self.steps: dict[Instruction, int] = {}
    self._first = 0  # The latest step's number, which is the place of its first instruction.
    self._taken: set[_Value] | None = None  # By the latest step, if more may join it.

  def add_step(self, instruction: Instruction, rules: Rules) -> int:
    """Instructions that may overlap join the latest step, unless they have an array in common."""
    is_free = instruction.opcode in NO_WORK
    place = len(self.steps)
    if not is_free and not rules.may_overlap(instruction):
      self._taken = None
    elif self._taken is not None and is_free:
      # What it passes on is no older than what it takes.
      place = self._first if self._follows_latest(instruction) else self._first - 1
    elif not is_free:
      taken = set(filter(None, _leaves(instruction, self)))
      if self._taken is None or taken & self._taken or self._follows_latest(instruction):
        self._first, self._taken = place, set()
      self._taken |= taken
      place = self._first
    self.steps[instruction] = place
    return place

  def _follows_latest(self, instruction: Instruction) -> bool:
    return any(self.steps[operand] >= self._first for operand in instruction.operands)


def _trace_values(computation: Computation, rules: Rules) -> _Values:
  """Finds which instructions give the same memory, and when each array is last needed."""
  values = _Values()
  for instruction in computation.instructions:
    opcode, shape = instruction.opcode, instruction.shape
    step = values.add_step(instruction, rules)
    if opcode == "get-tuple-element":
      values[instruction] = [values[instruction.operands[0]][instruction.attrs["index"]]]
      continue
    taken = _leaves(instruction, values)
    if opcode == "tuple" or (opcode in ("reshape", "bitcast") and taken[0] and rules.plans(shape)):
      values[instruction] = taken
      continue
    for value in filter(None, taken):
      value.last_use = max(value.last_use, step)
    own = [_Value(leaf.bytes, step) if rules.plans(leaf) else None for leaf in shape.leaves()]
    if opcode == "while":
      for number in unchanged_leaves(instruction.attrs["body"]):
        own[number] = taken[number]
    values[instruction] = own
  for value in filter(None, values[computation.root]):
    value.last_use = len(computation.instructions)
  return values


def _updated_parameters(computation: Computation, rules: Rules) -> Pairs:
  """The results that are a parameter leaf, as it came or updated in place."""
  values = _trace_values(computation, rules)
  parameters = [value for parameter in computation.parameters for value in values[parameter]]
  origins = {value: number for number, value in enumerate(parameters) if value}
  for instruction in computation.instructions:
    own = values[instruction]
    if instruction.opcode not in ("tuple", "get-tuple-element", "parameter") and any(own):
      taken = _leaves(instruction, values)
      for result, operand in _updates(instruction, rules):
        if (new := own[result]) and (old := taken[operand]) in origins:
          origins[new] = origins[old]
  return [
    (n, origins[value]) for n, value in enumerate(values[computation.root]) if value in origins
  ]


def _branch_spans(instruction: Instruction) -> list[range]:
  """For each callee of a call or a conditional, the operand leaves that are its parameters."""
  counts = [len(operand.shape.leaves()) for operand in instruction.operands]
  if instruction.opcode == "call":
    return [range(sum(counts))]
  return [range(sum(counts[:n]), sum(counts[: n + 1])) for n in range(1, len(counts))]


def _updates(instruction: Instruction, rules: Rules) -> Pairs:
  """The results that are an operand updated in place, in at least one branch."""
  if instruction.opcode == "while":
    return [(number, number) for number in range(len(instruction.shape.elements))]
  if instruction.opcode not in ("call", "conditional"):
    return rules.needs(instruction).in_place
  branches = zip(instruction.callees(), _branch_spans(instruction), strict=True)
  return [(r, span[p]) for callee, span in branches for r, p in _updated_parameters(callee, rules)]


# For each array, the parameters whose memory it could have, each with the array that it would take
# that from. A parameter has it from nothing.
_Lineage = dict[_Value, dict[int, _Value | None]]


def _lineage(computation: Computation, values: _Values, rules: Rules) -> _Lineage:
  parameters = [value for parameter in computation.parameters for value in values[parameter]]
  lineage: _Lineage = {value: {number: None} for number, value in enumerate(parameters) if value}
  for instruction, step in values.steps.items():
    own, taken = values[instruction], _leaves(instruction, values)
    dying = {value for value in taken if value in lineage and value and value.last_use == step}
    if dying and any(own) and instruction.opcode not in ("tuple", "get-tuple-element"):
      for result, operand in _takeovers(instruction, rules):
        if (new := own[result]) and (old := taken[operand]) and old in dying and new is not old:
          origins = lineage.setdefault(new, {})
          for number in itertools.islice(lineage[old], _MAX_ORIGINS - len(origins)):
            origins.setdefault(number, old)
  return lineage


def _takeovers(instruction: Instruction, rules: Rules) -> Pairs:
  """The results that could have an operand's memory with no copy, in every branch."""
  if instruction.opcode not in ("call", "conditional"):
    return [*_updates(instruction, rules), *rules.needs(instruction).overwritable()]
  possible = []
  for callee, span in zip(instruction.callees(), _branch_spans(instruction), strict=True):
    values = _trace_values(callee, rules)
    lineage = _lineage(callee, values, rules)
    results = [lineage.get(value, ()) if value else () for value in values[callee.root]]
    possible.append([(r, span[p]) for r, origins in enumerate(results) for p in origins])
  everywhere = set.intersection(*({result for result, _ in pairs} for pairs in possible))
  return [pair for pairs in possible for pair in pairs if pair[0] in everywhere]


class _Planner:
  def __init__(
    self,
    computation: Computation,
    shared: dict[int, int],
    rules: Rules,
    *,
    is_loop_body: bool,
  ) -> None:
    self.plan = Plan()
    self._rules = rules
    self._values = _trace_values(computation, rules)
    self._arena: list[Slot] = []
    self._step = 0
    parameters = [
      value for parameter in computation.parameters for value in self._values[parameter]
    ]
    donated = set(shared.values())
    for number, value in enumerate(parameters):
      if value:
        value.slot = Slot(
          value.size, -1, value.last_use, Place.PARAMETER, number, number in donated
        )
    results = self._values[computation.root]
    self._homes = {r: value.slot for r, p in shared.items() if (value := parameters[p])}
    self._results = {results[number] for number in self._homes}
    self._wanted = {results[number]: slot for number, slot in self._homes.items()}
    if self._homes:
      self._want_forerunners(_lineage(computation, self._values, rules))
    steps = self.plan.steps = self._values.steps
    for instruction, self._step in steps.items():
      self._place(instruction)
      self.plan.slots[instruction] = [
        value.slot if value else None for value in self._values[instruction]
      ]
    self._step = len(computation.instructions)
    self._deliver(self.plan.slots[computation.root], is_loop_body=is_loop_body)
    temporaries = [slot for slot in self._arena if slot.place is Place.ARENA]
    lifetimes = [(s.size, s.first, s.last + rules.lingers(s.size)) for s in temporaries]
    offsets, self.plan.arena_bytes = arena.pack(lifetimes, rules.alignment)
    for slot, offset in zip(temporaries, offsets, strict=True):
      slot.position = offset

  def _want_forerunners(self, lineage: _Lineage) -> None:
    """A parameter's memory can only reach its result through the arrays between the two."""
    for value, home in list(self._wanted.items()):
      while value and home and (value := lineage.get(value, {}).get(home.position)):
        if self._wanted.setdefault(value, home) is not home:
          break

  def _new_slot(self, size: int, last: int) -> Slot:
    self._arena.append(Slot(size, self._step, last))
    return self._arena[-1]

  def _place(self, instruction: Instruction) -> None:
    opcode, own = instruction.opcode, self._values[instruction]
    if opcode in ("parameter", "tuple", "get-tuple-element"):
      return
    if opcode == "constant":
      if value := own[0]:
        value.slot = Slot(value.size, -1, -1, Place.CONSTANT, writable=False, constant=instruction)
      return
    taken = [value.slot if value else None for value in _leaves(instruction, self._values)]
    if opcode in ("call", "conditional"):
      self._place_branches(instruction, own, taken)
    else:
      self._reuse_operands(instruction, own, taken)
    for value in own:
      if value and value.slot is None:
        value.slot = self._new_slot(value.size, value.last_use)
    if opcode == "while":
      self._plan_loop(instruction, own)
    callees = self.plan.callees.get(instruction)
    if (
      size := functools.reduce(sizes.maximum, [c.arena_bytes for c in callees])
      if callees
      else self._rules.needs(instruction).scratch_bytes
    ):
      self.plan.scratch[instruction] = self._new_slot(size, self._step)

  def _dies_here(self, slot: Slot) -> bool:
    return slot.writable and slot.last == self._step

  def _take_over(self, value: _Value, slot: Slot) -> None:
    value.slot, slot.last = slot, max(value.last_use, self._step + 1)

  def _reuse_operands(
    self, instruction: Instruction, own: list[_Value | None], taken: list[Slot | None]
  ) -> None:
    if not any(own):
      return
    readers = collections.Counter(taken)
    for result, operand in _updates(instruction, self._rules):
      value, slot = own[result], taken[operand]
      if value and slot and value.slot is None:
        if readers[slot] == 1 and self._dies_here(slot):
          self._take_over(value, slot)
        else:
          readers[slot] -= 1
          value.slot = self._new_slot(value.size, value.last_use)
          self.plan.copies.setdefault(instruction, []).append((value.slot, slot))
    for result, operand in self._rules.needs(instruction).overwritable():
      value, slot = own[result], taken[operand]
      if not value or not slot or value.slot:
        continue
      # A result that the caller wants in a parameter's memory would be copied from any other.
      is_bound = value in self._results or (
        value in self._wanted and self._wanted[value] in readers
      )
      suits = slot is self._wanted[value] if is_bound else slot.place is Place.ARENA
      if suits and readers[slot] == 1 and self._dies_here(slot):
        self._take_over(value, slot)

  def _place_branches(
    self, instruction: Instruction, own: list[_Value | None], taken: list[Slot | None]
  ) -> None:
    spans = _branch_spans(instruction)
    readers = [collections.Counter(taken[n] for n in span) for span in spans]
    pairs = _updates(instruction, self._rules)
    if any(value in self._wanted for value in filter(None, own)):
      possible = _takeovers(instruction, self._rules)
      pairs = [*((r, o) for r, o in possible if self._wanted.get(own[r]) is taken[o]), *pairs]
    for result, operand in pairs:
      value, slot = own[result], taken[operand]
      read_once = all(counts[slot] <= 1 for counts in readers)
      if value and slot and value.slot is None and read_once and self._dies_here(slot):
        self._take_over(value, slot)
    results = {value.slot: number for number, value in enumerate(own) if value and value.slot}
    self.plan.callees[instruction] = [
      plan(
        callee,
        {results[s]: p for p, n in enumerate(span) if (s := taken[n]) in results},
        self._rules,
      )
      for callee, span in zip(instruction.callees(), spans, strict=True)
    ]

  def _plan_loop(self, loop: Instruction, own: list[_Value | None]) -> None:
    body = loop.attrs["body"]
    carried = {number: number for number in set(range(len(own))) - unchanged_leaves(body)}
    inner = _Planner(body, carried, self._rules, is_loop_body=True)
    self.plan.callees[loop] = [inner.plan, plan(loop.attrs["condition"], {}, self._rules)]
    needed = {number: loop.shape.elements[number].bytes for number in inner.plan.alternating}
    self.plan.spares[loop] = {n: self._new_slot(size, self._step) for n, size in needed.items()}

  def _deliver(self, results: list[Slot | None], *, is_loop_body: bool) -> None:
    """Has each result computed in the caller's memory, or failing that, copied there."""
    copied: list[tuple[int, Slot]] = []
    for number, slot in enumerate(results):
      home = self._homes.get(number)
      if slot is None or slot is home or (is_loop_body and home is None):
        continue
      free = slot.place is Place.ARENA
      clear = home is None or (free and home.last < slot.first)
      if is_loop_body and not clear:
        self.plan.alternating.append(number)
      if free and (clear or is_loop_body):
        slot.place, slot.position = Place.RESULT, number
      else:
        copied.append((number, slot))
    overwritten = set() if is_loop_body else {self._homes.get(number) for number, _ in copied}
    saved = {s: self._new_slot(s.size, self._step) for _, s in copied if s in overwritten}
    self.plan.copies[None] = [(spare, slot) for slot, spare in saved.items()] + [
      (Slot(slot.size, 0, 0, Place.RESULT, number), saved.get(slot, slot))
      for number, slot in copied
    ]
