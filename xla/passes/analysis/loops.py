"""What can be known about a flattened while loop: its invariants, counters and trip count."""

from collections.abc import Mapping, Sequence
import operator
from typing import NamedTuple

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import regions

_HOLDS = {
  "LT": operator.lt,
  "LE": operator.le,
  "GT": operator.gt,
  "GE": operator.ge,
  "EQ": operator.eq,
  "NE": operator.ne,
}
_MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "EQ": "EQ", "NE": "NE"}
_MAX_CHAIN = 16  # How many additions are followed from an index back to its counter.


class Progression(NamedTuple):
  """An integer that is `start + step * n` on trip `n`, as long as that fits its type."""

  start: int
  step: int

  def at(self, trip: int) -> int:
    return self.start + self.step * trip


def trip_count(while_instruction: Instruction) -> int | None:
  """How many times the body runs, if that is known at compile time."""
  operand, body = while_instruction.operands[0], while_instruction.attrs["body"]
  if operand.opcode != "tuple" or body.root.opcode != "tuple":
    return None
  return Loop(while_instruction).trip_count()


def names_of_repeated_computations(module: Module) -> set[str]:
  """Names outlast rewriting. Two computations that share one only make a cold loop seem hot."""
  repeated: set[str] = set()
  for computation in reversed(module.computations()):
    for instruction in computation.instructions:
      if instruction.opcode == "while" or (
        instruction.opcode == "conditional" and computation.name in repeated
      ):
        repeated.update(callee.name for callee in instruction.callees())
  return repeated


class Loop:
  """A view of a while instruction. A carry is an element of its state, named by its index.

  Attributes:
    initial: Each carry's value before the loop.
    next: Each carry's value at the end of the body.
    body_inputs: The instructions of the body that read a carry, with its index.
    condition_inputs: The same for the condition.
    invariant: The carries that never change.
  """

  def __init__(self, instruction: Instruction) -> None:
    self.instruction = instruction
    self.body: Computation = instruction.attrs["body"]
    self.condition: Computation = instruction.attrs["condition"]
    self.initial = instruction.operands[0].operands
    self.next = self.body.root.operands
    self.body_inputs = regions.inputs(self.body)
    self.condition_inputs = regions.inputs(self.condition)
    self._inputs = self.body_inputs | self.condition_inputs
    self.invariant = {
      index
      for index, (first, value) in enumerate(zip(self.initial, self.next))
      if self.body_inputs.get(value) == index or _are_equal_constants(first, value)
    }

  def invariant_values(self) -> set[Instruction]:
    """The instructions of the body that give the same value on each trip, and may be moved."""
    found = {read for read, index in self.body_inputs.items() if index in self.invariant}
    for instruction in self.body.instructions:
      if found.issuperset(instruction.operands) and numbering.is_function(instruction):
        found.add(instruction)
    return found

  def trip_count(self) -> int | None:
    test = self.condition.root
    if patterns.uniform_value(test) is False:
      return 0
    if test.opcode != "compare":
      return None
    (value, bound), direction = test.operands, test.attrs["direction"]
    if self._integer(bound) is None:
      value, bound, direction = bound, value, _MIRRORED[direction]
    counter, limit = self.progression(value), self._integer(bound)
    if counter is None or limit is None:
      return None
    trips = _count_trips(counter, direction, limit)
    return trips if trips is not None and _fits(counter, trips, value) else None

  def progression(self, value: Instruction) -> Progression | None:
    """Describes an instruction of the body or condition that follows a counter."""
    if (form := self._linear_form(value)) is None:
      return None
    index, scale, offset = form
    start, update = patterns.uniform_value(self.initial[index]), self._linear_form(self.next[index])
    if start is None or update is None or update[:2] != (index, 1):
      return None
    half = 1 << value.shape.type.bits - 1
    step = (scale * update[2] + half) % (2 * half) - half  # Adding 2**bits - 1 counts down.
    return Progression(scale * start + offset, step)

  def counter_ranges(self) -> dict[int, tuple[int, int]]:
    """The least and greatest values that the body sees, for carries where they are known."""
    ranges = {}
    if trips := self.trip_count():
      for read, index in self.body_inputs.items():
        if (counter := self.progression(read)) and _fits(counter, trips - 1, read):
          ends = counter.start, counter.at(trips - 1)
          ranges[index] = min(ends), max(ends)
      return ranges
    root = self.condition.root
    for test in root.operands if root.opcode == "and" else [root]:
      if test.opcode == "compare" and test.attrs["direction"] == "LT":
        # A counter that goes up by one, and is below something, cannot wrap around.
        read, bound = test.operands
        counter = self.progression(read) if read in self.condition_inputs else None
        if counter is not None and counter.step == 1:
          limit = self._integer(bound)
          limit = read.shape.type.integer_range[1] if limit is None else limit
          ranges[self.condition_inputs[read]] = counter.start, max(counter.start, limit - 1)
    return ranges

  def rebuild(
    self, places: Mapping[int, int], added: Sequence[tuple[Instruction, Instruction]] = ()
  ) -> Instruction:
    """A loop with other carries, as a tuple that can replace this one.

    Args:
      places: The new index of each carry that is still needed. Equal carries may share one.
      added: Invariant instructions of the body, each with its value from before the loop. They
        become the last carries.
    """
    kept = sorted({place: index for index, place in places.items()}.items())
    initial = [self.initial[index] for _, index in kept] + [outside for _, outside in added]
    results = [self.next[index] for _, index in kept] + [inside for inside, _ in added]
    state = make.tuple_of(initial)
    shapes = state.shape.elements
    reads = {read: places[index] for read, index in self.body_inputs.items() if index in places}
    reads |= {inside: place for place, (inside, _) in enumerate(added, start=len(kept))}
    body = regions.rebuild(self.body, shapes, reads, results)
    reads = {read: places[index] for read, index in self.condition_inputs.items()}
    condition = regions.rebuild(self.condition, shapes, reads, self.condition.root)
    new = rewrite.with_attrs(self.instruction, [state], body=body, condition=condition)
    new.shape = state.shape
    elements = [make.element(new, place) for place in range(len(kept))]
    return regions.results(
      new, [elements[places[k]] if k in places else first for k, first in enumerate(self.initial)]
    )

  def _integer(self, value: Instruction) -> int | None:
    """The value of an integer scalar that is a constant, or an invariant that starts as one."""
    if (index := self._inputs.get(value)) in self.invariant:
      value = self.initial[index]
    return patterns.uniform_value(value) if value.shape.type.is_integer else None

  def _linear_form(self, value: Instruction) -> tuple[int, int, int] | None:
    """Writes an integer scalar as `scale * carry + offset`, and returns (carry, scale, offset)."""
    if value.shape.dims or not value.shape.type.is_integer:
      return None
    scale, offset = 1, 0
    for _ in range(_MAX_CHAIN):
      if value in self._inputs:
        return self._inputs[value], scale, offset
      if value.opcode not in ("add", "subtract"):
        break
      sign = 1 if value.opcode == "add" else -1
      left, right = value.operands
      if (number := self._integer(right)) is not None:
        value, offset = left, offset + scale * sign * number
      elif (number := self._integer(left)) is not None:
        value, offset, scale = right, offset + scale * number, scale * sign
      else:
        break
    return None


def _are_equal_constants(a: Instruction, b: Instruction) -> bool:
  if a.opcode == b.opcode == "broadcast" and a.attrs == b.attrs:
    a, b = a.operands[0], b.operands[0]
  return a.opcode == b.opcode == "constant" and numbering.key(a, ()) == numbering.key(b, ())


def _fits(counter: Progression, last_trip: int, value: Instruction) -> bool:
  least, greatest = value.shape.type.integer_range
  return least <= counter.start <= greatest and least <= counter.at(last_trip) <= greatest


def _count_trips(counter: Progression, direction: str, limit: int) -> int | None:
  """The first trip on which the test fails, among unbounded integers."""
  holds = _HOLDS[direction]
  if not holds(counter.start, limit):
    return 0
  if counter.step == 0:
    return None
  # The test can only change where the counter reaches the limit or has just passed it.
  reached = (limit - counter.start) // counter.step
  for trips in (reached, reached + 1):
    if trips > 0 and not holds(counter.at(trips), limit):
      return trips
  return None
