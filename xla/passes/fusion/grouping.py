"""Merges instructions into groups without making a cycle, and turns groups into fusions.

Groups stand in a line, each after its inputs. Two merge only if one can move to the other's place
without passing a neighbour of its own, so no search for cycles is needed.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
import dataclasses

from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion


@dataclasses.dataclass
class Unit:
  """Instructions that stay together.

  Attributes:
    members: The instructions. Other units may hold copies of those that are not results.
    results: The members whose values other units may take.
    inputs: For each result of another unit that it takes, into how many equal parts both can be
      cut so that each part of this unit needs only the matching part of that result.
    rows: Into how many equal parts it can be cut, or 0 if it joins no group.
    weight: Its share of a limit on the size of groups.
    early: Whether it costs nothing to do as soon as its inputs are ready.
  """

  members: Sequence[Instruction]
  results: Sequence[Instruction]
  inputs: dict[Instruction, int]
  rows: int = 0
  weight: int = 0
  early: bool = False


@dataclasses.dataclass(eq=False)
class Group:
  units: list[Unit]
  position: tuple[int, int]
  rows: int
  weight: int
  inputs: dict["Group", int] = dataclasses.field(default_factory=dict)
  consumers: dict["Group", None] = dataclasses.field(default_factory=dict)


# Whether two groups should become one, which could be cut into the given number of rows.
Accept = Callable[[Group, Group, int], bool]
# The attributes of the fusion that calls a computation.
Caller = Callable[[ir.Computation], Fusion]


def plain_unit(instruction: Instruction, *, early: bool) -> Unit:
  return Unit([instruction], [instruction], dict.fromkeys(instruction.operands, 1), early=early)


def merge_units(
  units: Iterable[Unit], accept: Accept, shares: Callable[[Unit, Instruction], bool]
) -> list[Group]:
  """Groups units with their producers, and with the last reader of each input that it `shares`."""
  line = _Line(accept)
  readers: dict[Instruction, Unit] = {}
  for unit in units:
    group = line.append(unit)
    if unit.rows:
      group = line.absorb_producers(group)
      for value, rows in unit.inputs.items():
        if rows not in (0, 1):
          if (reader := readers.get(value)) and shares(unit, value):
            sibling = line.owners[reader.results[0]]
            group = line.merge(sibling, group, sizes.gcd(rows, reader.inputs[value])) or group
          readers[value] = unit
  groups = sorted(dict.fromkeys(line.owners.values()), key=lambda group: group.position)
  for group in groups:
    group.consumers.clear()  # With no cycle left, the old computation needs no garbage collection.
  return groups


class _Line:
  def __init__(self, accept: Accept) -> None:
    self.accept = accept
    self.owners: dict[Instruction, Group] = {}

  def append(self, unit: Unit) -> Group:
    serial = len(self.owners) + 1
    group = Group([unit], (serial, 0), unit.rows, unit.weight)
    for value, rows in unit.inputs.items():
      _connect(self.owners[value], group, rows)
    if unit.early:
      group.position = (max((p.position[0] for p in group.inputs), default=0), serial)
    self.owners.update(dict.fromkeys(unit.results, group))
    return group

  def absorb_producers(self, group: Group) -> Group:
    while True:
      candidates = sorted((p for p in group.inputs if p.rows), key=lambda p: p.position)
      merged = next(filter(None, (self.merge(p, group, 0) for p in reversed(candidates))), None)
      if merged is None:
        return group
      group = merged

  def merge(self, one: Group, other: Group, rows: int) -> Group | None:
    """The group that holds both, if they can and should be one."""
    first, second = (one, other) if one.position < other.position else (other, one)
    if first is second:
      return None
    if all(c is second or c.position > second.position for c in first.consumers):
      position = second.position
    elif all(p is first or p.position < first.position for p in second.inputs):
      position = first.position
    else:
      return None
    rows = sizes.gcd(rows, first.rows, second.rows, second.inputs.get(first, 0))
    if not self.accept(first, second, rows):
      return None
    kept, gone = (first, second) if len(first.units) >= len(second.units) else (second, first)
    kept.position, kept.rows, kept.weight = position, rows, first.weight + second.weight
    kept.units += gone.units
    for producer, producer_rows in gone.inputs.items():
      del producer.consumers[gone]
      if producer is not kept:
        _connect(producer, kept, producer_rows)
    for consumer in gone.consumers:
      consumer_rows = consumer.inputs.pop(gone)
      if consumer is not kept:
        _connect(kept, consumer, consumer_rows)
    for unit in gone.units:
      self.owners.update(dict.fromkeys(unit.results, kept))
    return kept


def _connect(producer: Group, consumer: Group, rows: int) -> None:
  consumer.inputs[producer] = sizes.gcd(rows, consumer.inputs.get(producer, 0))
  producer.consumers[consumer] = None


def rebuild(
  computation: ir.Computation,
  groups: Sequence[Group],
  fusion_for: Callable[[Group], Caller | None],
) -> ir.Computation:
  """Makes a fusion of each group for which `fusion_for` gives a caller."""
  order = {instruction: n for n, instruction in enumerate(computation.instructions)}
  exported = {computation.root}
  for group in groups:
    own = {result for unit in group.units for result in unit.results}
    exported.update(value for unit in group.units for value in unit.inputs if value not in own)
  new: dict[Instruction, Instruction] = {}
  instructions: list[Instruction] = []
  for group in groups:
    members = sorted({m for unit in group.units for m in unit.members}, key=order.__getitem__)
    results = [result for unit in group.units for result in unit.results]
    if (caller := fusion_for(group)) is None:
      copies: dict[Instruction, Instruction] = {}
      for member in members:
        copies[member] = member.clone([copies.get(o) or new[o] for o in member.operands])
      instructions += copies.values()
      new.update((result, copies[result]) for result in results)
    elif outputs := sorted((r for r in results if r in exported), key=order.__getitem__):
      instructions += outline(members, outputs, new, caller)
  parameters = [new[parameter] for parameter in computation.parameters]
  return ir.Computation(computation.name, parameters, instructions, new[computation.root])


def outline(
  members: Collection[Instruction],
  outputs: Sequence[Instruction],
  new: dict[Instruction, Instruction],
  caller: Caller | None = None,
) -> list[Instruction]:
  """Moves `members` into a computation of their own, for a fusion if there is a `caller`.

  Returns the instruction that calls it, followed by any that take its result apart. `new` maps the
  members' operands to what the call should take, and gains the replacements of `outputs`.
  """
  inner: dict[Instruction, Instruction] = {}
  operands: list[Instruction] = []
  parameters: list[Instruction] = []
  for member in members:
    for operand in member.operands:
      if operand not in inner:
        inner[operand] = Instruction("parameter", operand.shape, attrs={"number": len(operands)})
        parameters.append(inner[operand])
        operands.append(new[operand])
    inner[member] = member.clone([inner[operand] for operand in member.operands])
  body = list(inner.values())
  if len(outputs) == 1:
    root = inner[outputs[0]]
  else:
    root = make.tuple_of(inner[output] for output in outputs)
    body.append(root)
  lead = outputs[-1] if outputs else root
  opcode = "fusion" if caller else "call"
  callee = ir.Computation(f"{opcode}.{lead.name}", parameters, body, root)
  attrs = vars(caller(callee)) if caller else {"to_apply": callee}
  call = Instruction(opcode, root.shape, operands, attrs, lead.name, lead.metadata)
  if len(outputs) == 1:
    new[lead] = call
    return [call]
  for index, output in enumerate(outputs):
    new[output] = make.element(call, index)
  return [call, *(new[output] for output in outputs)]
