"""The arrays of a marked, flat module, and the ops and loops that tie their tilings together."""

import collections
from collections.abc import Iterator, Sequence
import dataclasses
import functools
from typing import Any

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import tuples
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import regions
from hlox.xla.spmd import markers
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import table
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Placement


class Slot:
  """What is known of one array. Most attributes mean what those of a `Placement` do.

  Attributes:
    is_accumulated: Whether a loop only adds it up, so that its terms can be combined afterwards.
  """

  __slots__ = ("dims", "is_accumulated", "manual", "nodes", "open", "terms", "tiling")

  def __init__(self, dims: tilings.Dims) -> None:
    self.dims = dims
    self.tiling = tilings.whole(len(dims))
    self.open: Sequence[int] = range(len(dims))
    self.manual = self.terms = WHOLE
    self.is_accumulated = False
    self.nodes: list[Node] = []

  def place(self, placement: Placement) -> None:
    self.tiling, self.open = placement.tiling, sorted(placement.open & set(self.open))
    self.manual, self.terms = splits.join(self.manual, placement.manual), placement.terms

  @property
  def state(self) -> State:
    """A sum is left unfinished only if the devices that hold its terms are free for that."""
    is_possible = splits.independent(*self.tiling, self.manual, self.terms)
    return State(self.tiling, self.terms if is_possible else WHOLE)


@dataclasses.dataclass(eq=False)
class Node:
  """An op, or with `op` None a link between two arrays that are best tiled alike.

  Attributes:
    op: The instruction.
    operands: The arrays that it reads.
    results: The arrays that it gives.
    guard: Devices in different manual parts of this may not all get here, or as often.
    manual: Devices in different parts of this must not exchange anything for it.
    accumulator: For an add, which operand is a running total that its loop reads nowhere else.
  """

  op: Instruction | None
  operands: list[Slot]
  results: list[Slot]
  guard: Slot
  manual: Split = WHOLE
  accumulator: int | None = None

  @functools.cached_property
  def rule(self) -> Rule:
    return table.identity(self.results[0].dims) if self.op is None else table.rule(self.op)


def is_free(op: Instruction) -> bool:
  """Whether each user can make the op's value for itself, so that it ties no users together."""
  if op.opcode == "broadcast" and not op.operands[0].shape.dims:
    op = op.operands[0]
    while op.opcode == markers.CONSTRAINT:
      op = op.operands[0]
  return op.opcode in ("constant", "iota")


def count_uses(computation: ir.Computation) -> collections.Counter[Instruction]:
  return collections.Counter(x for op in computation.instructions for x in op.operands)


def _crosses(node: Node) -> bool:
  """Whether it is a collective between partitions. Outside a manual region, it starts one."""
  op = node.op
  return op is not None and op.opcode in op_table.COLLECTIVES and bool(op.attrs["channel_id"])


class Graph:
  """Built from an entry computation.

  Attributes:
    nodes: In the order of the program, with the ops of a loop in its place.
    slots: For each instruction, a slot or nested tuples of them.
    node_of: The node of each instruction that is not only plumbing.
    results: The slots of the entry's results.
  """

  def __init__(
    self, entry: ir.Computation, parameters: list[Placement], results: list[Placement], devices: int
  ) -> None:
    self.nodes: list[Node] = []
    self.slots: dict[Instruction, Any] = {}
    self.node_of: dict[Instruction, Node] = {}
    self._devices = devices
    self._groups: dict[object, Slot] = {}
    self._grouped: set[Instruction] = set()
    self._guards: list[Node] = []
    top = Slot(())
    self.results = [self._placed(x.shape, p, top) for x, p in zip(entry.root.operands, results)]
    for parameter, placement in zip(entry.parameters, parameters, strict=True):
      self.slots[parameter] = self._placed(parameter.shape, placement, top)
    stack = [self._visit(entry, top)]
    while stack:
      if (inner := next(stack[-1], None)) is None:
        stack.pop()
      else:
        stack.append(self._visit(*inner))
    for x, slot in zip(entry.root.operands, self.results, strict=True):
      self._link(self._read(x), slot, top, carries_manual=False)
    self._spread_manual()
    if unplaced := [node for node in self.nodes if _crosses(node) and node.manual.parts == 1]:
      for node in unplaced:
        node.manual = splits.each_device(devices)
      self._spread_manual()

  def _placed(self, shape: Shape, placement: Placement, guard: Slot) -> Slot:
    slot = Slot(shape.dims)
    slot.place(placement)
    self._join_group(placement.group, slot, guard)
    return slot

  def _visit(
    self, computation: ir.Computation, guard: Slot
  ) -> Iterator[tuple[ir.Computation, Slot]]:
    """Yields the computations to visit before it goes on."""
    uses = count_uses(computation)
    grouping = filter(markers.shard_group, computation.instructions)
    self._grouped.update(x for op in grouping for x in op.operands)
    for op in computation.instructions:
      if op.opcode == "tuple":
        self.slots[op] = tuple(map(self._read, op.operands))
      elif op.opcode == "get-tuple-element":
        self.slots[op] = self.slots[op.operands[0]][op.attrs["index"]]
      elif op.opcode == "while":
        yield from self._while(op, guard)
      elif op.opcode == "conditional":
        yield from self._conditional(op, guard)
      elif group := markers.shard_group(op):
        for x in tuples.leaves(tuple(map(self._read, op.operands))):
          self._join_group(group, x, guard)
      elif op.opcode != "parameter":
        self._operation(op, guard, uses)

  def _read(self, op: Instruction) -> Any:
    return Slot(op.shape.dims) if is_free(op) and op not in self._grouped else self.slots[op]

  def _fresh(self, op: Instruction) -> Any:
    self.slots[op] = tuples.nest(op.shape, (Slot(leaf.dims) for leaf in op.shape.leaves()))
    return self.slots[op]

  def _add(self, node: Node) -> Node:
    self.nodes.append(node)
    for slot in (*node.operands, *node.results):
      slot.nodes.append(node)
    return node

  def _link(self, source: Any, target: Any, guard: Slot, carries_manual: bool = True) -> None:
    for a, b in zip(tuples.leaves(source), tuples.leaves(target), strict=True):
      link = self._add(Node(None, [a], [b], guard))
      if carries_manual:
        self._guards.append(link)

  def _join_group(self, group: object, slot: Slot, guard: Slot) -> None:
    if group is not None and (first := self._groups.setdefault(group, slot)) is not slot:
      if first.dims != slot.dims:
        raise HloError(f"a shard group holds arrays of {list(first.dims)} and {list(slot.dims)}")
      self._link(first, slot, guard, carries_manual=False)

  def _operation(
    self, op: Instruction, guard: Slot, uses: collections.Counter[Instruction]
  ) -> None:
    operands = tuples.leaves(tuple(map(self._read, op.operands)))
    node = self._add(Node(op, operands, tuples.leaves(self._fresh(op)), guard, self._least(op)))
    self.node_of[op] = node
    self._guards.append(node)
    if op.opcode == markers.CONSTRAINT:
      placement, (x,) = op.attrs["placement"], op.operands
      node.results[0].place(placement)
      self._join_group(placement.group, node.results[0], guard)
      producer = x.operands[0] if x.opcode == "get-tuple-element" else x
      if uses[x] == 1 and producer in self.node_of and not self._is_pinned(producer):
        operands[0].place(placement)  # Then the op that makes it aims for it.
    elif markers.device_of(op) is not None:
      for slot in node.results:
        slot.open = ()

  def _is_pinned(self, op: Instruction) -> bool:
    is_marker = op.opcode in (markers.CONSTRAINT, markers.ENTER, markers.LEAVE)
    return is_marker or markers.device_of(op) is not None

  def _least(self, op: Instruction) -> Split:
    """The least that an op is manual, whatever its operands are."""
    manual = markers.manual_of(op)
    if op.opcode == markers.CONSTRAINT:
      return splits.join(manual, op.attrs["placement"].manual)
    return splits.each_device(self._devices) if op.opcode == "partition-id" else manual

  def _while(self, op: Instruction, outer: Slot) -> Iterator[tuple[ir.Computation, Slot]]:
    state, guard = self._fresh(op), Slot(())
    self._link(self.slots[op.operands[0]], state, outer)
    for callee in (op.attrs["condition"], op.attrs["body"]):
      self.slots[callee.parameters[0]] = state
      yield callee, guard
    self._guards.append(Node(None, [self._read(op.attrs["condition"].root)], [guard], outer))
    following = self.slots[op.attrs["body"].root]
    self._link(following, state, guard)
    for slot, last in zip(state, following, strict=True):
      slot.terms = last.terms  # An unreduced accumulator is summed once, after the loop.
    self._find_accumulators(op.attrs["body"], op.attrs["condition"])

  def _find_accumulators(self, body: ir.Computation, condition: ir.Computation) -> None:
    uses, tested = count_uses(body), set(regions.inputs(condition).values())
    for read, index in regions.inputs(body).items():
      total = body.root.operands[index]
      is_added_to = total.opcode == "add" and read in total.operands and index not in tested
      if is_added_to and uses[read] == uses[total] == 1:
        self.node_of[total].accumulator = place = total.operands.index(read)
        x = total.operands[1 - place]
        while uses[x] == 1 and x in self.node_of:
          self.slots[x].is_accumulated = True
          if x.opcode not in ("transpose", "reshape", "reduce"):
            break
          x = x.operands[0]

  def _conditional(self, op: Instruction, outer: Slot) -> Iterator[tuple[ir.Computation, Slot]]:
    results, guard = self._fresh(op), Slot(())
    self._guards.append(Node(None, [self._read(op.operands[0])], [guard], outer))
    for branch, x in zip(op.attrs["branch_computations"], op.operands[1:]):
      self._link(self.slots[x], self._fresh(branch.parameters[0]), guard)
      yield branch, guard
      self._link(self.slots[branch.root], results, guard)

  def _spread_manual(self) -> None:
    """What is computed from a manual array is manual, until it leaves its region."""
    changed = any(
      n.manual.parts > 1 or any(s.manual.parts > 1 for s in n.operands) for n in self.nodes
    )
    while changed:
      changed = False
      for node in self._guards:
        sources = (slot.manual for slot in (node.guard, *node.operands))
        node.manual = manual = functools.reduce(splits.join, sources, node.manual)
        if node.op is not None and node.op.opcode == markers.LEAVE:
          manual = splits.join(node.guard.manual, markers.manual_of(node.op))
          pieces = splits.compose(*node.op.attrs["cut"], node.op.attrs["terms"])
          node.manual = splits.join(node.manual, pieces)
        for slot in node.results:
          if (joined := splits.join(slot.manual, manual)) != slot.manual:
            slot.manual, changed = joined, True
    for node in self._guards:
      for slot in node.results:
        if not splits.independent(*slot.tiling, slot.manual):
          slot.tiling = tilings.whole(len(slot.dims))
