"""Writes one device's version of a computation, op by op."""

from collections.abc import Mapping, Sequence
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import numbering
from hlox.xla.spmd import hosted
from hlox.xla.spmd import markers
from hlox.xla.spmd import planning
from hlox.xla.spmd import single_device
from hlox.xla.spmd import splits
from hlox.xla.spmd import sums
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.graph import count_uses
from hlox.xla.spmd.graph import Graph
from hlox.xla.spmd.graph import Node
from hlox.xla.spmd.graph import Slot
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.ops import table
from hlox.xla.spmd.ops.site import Site
from hlox.xla.spmd.report import Fallback
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.tiling import Placement
from hlox.xla.spmd.tiling import Tiling
from hlox.xla.spmd.values import Generated
from hlox.xla.spmd.values import Led
from hlox.xla.spmd.values import Stored
from hlox.xla.spmd.values import Unreduced
from hlox.xla.spmd.values import Value

_RANDOM = ("rng", "rng-get-and-update-state")


def _config(op: Instruction) -> bytes:
  return bytes(op.attrs["backend_config"].encode(errors="surrogateescape"))


class Partitioner:
  """Partitions one computation.

  Attributes:
    e: Where the code goes.
    values: For each global instruction, a `Value` or nested tuples of them.
    fallbacks: The ops that had to be replicated.
  """

  def __init__(
    self,
    e: DeviceEmitter,
    graph: Graph,
    callees: Mapping[ir.Computation, ir.Computation],
    host: hosted.Host | None,
  ) -> None:
    self.e = e
    self.values: dict[Instruction, Any] = {}
    self.fallbacks: list[Fallback] = []
    self._graph, self._callees = graph, callees
    self._host = host

  def local_shape(self, shape: Shape, slots: Any) -> Shape:
    leaves = (
      leaf._replace(dims=tilings.local_dims(leaf.dims, slot.tiling))
      for leaf, slot in zip(shape.leaves(), tuples.leaves(slots))
    )
    return tuples.nest(shape, leaves, shapes.tuple_of)

  def define(self, op: Instruction, local: Instruction) -> None:
    """Says that `local` holds the shards of `op`, tiled as propagation chose."""
    slots = tuples.leaves(self._graph.slots[op])
    each = zip(op.shape.leaves(), slots, self.leaves(local), strict=True)
    values = (self._held(leaf, slot, x, slot.state) for leaf, slot, x in each)
    self.values[op] = tuples.nest(op.shape, values)

  def _held(self, shape: Shape, slot: Slot, x: Instruction, state: State) -> Value:
    if state.terms.parts == 1:
      return Stored(shape, state.tiling, slot.manual, x)
    x = self.e.convert(x, reducers.wide_type(shape.type))
    return Unreduced(shape, slot.tiling, slot.manual, x, state, "add")

  def pack(self, op: Instruction, slots: Any) -> Instruction:
    """A flat tuple of the shards of `op`, tiled as `slots` are."""
    pairs = zip(self.values[op], slots, strict=True)
    return self.e.tuple_of([value.term(self.e, slot.state) for value, slot in pairs])

  def run(self, computation: ir.Computation) -> None:
    """The parameters must have been defined."""
    uses = count_uses(computation)
    for op in computation.instructions:
      self.e.metadata = op.metadata or attributes.Metadata(op_name=op.name or op.opcode)
      if op in self._graph.node_of:
        value = self._operation(self._graph.node_of[op])
        if isinstance(value, Unreduced) and uses[op] > 1 and self._graph.slots[op].terms.parts == 1:
          value = value.settled(self.e)
        self.values[op] = value
      elif op.opcode == "tuple":
        self.values[op] = tuple(self.values[x] for x in op.operands)
      elif op.opcode == "get-tuple-element":
        self.values[op] = self.values[op.operands[0]][op.attrs["index"]]
      elif op.opcode in ("while", "conditional"):
        self._control_flow(op)

  def _control_flow(self, op: Instruction) -> None:
    slots = self._graph.slots
    if op.opcode == "while":
      operands = [self.pack(op.operands[0], slots[op])]
    else:
      inputs = [slots[branch.parameters[0]] for branch in op.callees()]
      operands = [self.values[op.operands[0]].shard(self.e, ())]
      operands += map(self.pack, op.operands[1:], inputs)
    local = op.clone(operands, self.local_shape(op.shape, slots[op]))
    self.define(op, self._append(rewrite.with_callees(local, self._callees)))

  def _append(self, local: Instruction) -> Instruction:
    local.annotations = None
    return self.e.append(local)

  def leaves(self, local: Instruction) -> list[Instruction]:
    if not local.shape.is_tuple:
      return [local]
    parts = local.operands if local.opcode == "tuple" else self.e.elements(local)
    return [leaf for part in parts for leaf in self.leaves(part)]

  def _operation(self, node: Node) -> Any:
    assert node.op is not None
    op, slot = node.op, next(iter(node.results), None)
    operands: list[Value] = tuples.leaves(tuple(self.values[x] for x in op.operands))
    if op.opcode == markers.CONSTRAINT:
      assert slot is not None
      return self._constrained(op, operands[0], slot)
    if op.opcode == "iota" or (
      op.opcode == "broadcast" and op.shape.rank > len(node.operands[0].dims)
    ):
      assert slot is not None
      return self._generated(op, operands, slot)
    local = self._stripped(op)
    target = op.attrs.get("custom_call_target")
    values: list[Value]
    if target in hosted.ON_SHARDS:
      values = self._on_shards(node, local, operands)
    elif target == hosted.INSPECT and self._host:
      self._host.inspect(_config(op), self._sharding(node.operands[0]))
      values = operands
    elif target == hosted.CUSTOM and self._host:
      values = self._custom(self._host, node, local, operands)
    elif (leaders := single_device.leaders(op, node.manual, self.e.partitions)) is not None:
      self._note_fallback(node, operands, 1)
      result = single_device.run(self.e, local, operands, leaders)
      values = [
        Led(leaf, tilings.whole(leaf.rank), slot.manual, x, leaders)
        for leaf, slot, x in zip(op.shape.leaves(), node.results, self.leaves(result))
      ]
    else:
      values = sums.carry(self.e, node, operands) or self._planned(node, local, operands)
    return tuples.nest(op.shape, iter(values))

  def _stripped(self, op: Instruction) -> Instruction:
    local = rewrite.with_callees(op, self._callees) if op.callees() else op.clone(op.operands)
    local.annotations, local.metadata = None, self.e.metadata
    return local

  def _sharding(self, array: Slot | Value) -> Sharding:
    return tilings.to_sharding(Placement(array.tiling, manual=array.manual), self.e.partitions)

  def _on_shards(self, node: Node, op: Instruction, operands: list[Value]) -> list[Value]:
    shards = [value.shard(self.e, slot.tiling) for value, slot in zip(operands, node.operands)]
    local = self.e.append(rewrite.with_attrs(op, shards, operand_layout_constraints=None))
    each = zip(op.shape.leaves(), node.results, self.leaves(local))
    return [Stored(leaf, tilings.whole(leaf.rank), slot.manual, x) for leaf, slot, x in each]

  def _custom(
    self, host: hosted.Host, node: Node, op: Instruction, operands: list[Value]
  ) -> list[Value]:
    e, leaves = self.e, op.shape.leaves()
    local = host.partition(
      _config(op),
      [hosted.Sharded(x.shape, self._sharding(slot)) for x, slot in zip(operands, node.operands)],
      [hosted.Sharded(leaf, self._sharding(slot)) for leaf, slot in zip(leaves, node.results)],
    )
    if (len(local.operands), len(local.results)) != (len(operands), len(leaves)):
      raise HloError(f"{op.name}: its partitioner must give a sharding for each array")

    def tiling(shape: Shape, sharding: Sharding) -> Tiling:
      return tilings.from_sharding(sharding, shape.rank, e.partitions).tiling

    shards = [x.shard(e, tiling(x.shape, how)) for x, how in zip(operands, local.operands)]
    results = self.leaves(e.op("call", *shards, to_apply=local.module.entry))
    each = zip(leaves, local.results, node.results, results, strict=True)
    return [Stored(leaf, tiling(leaf, how), slot.manual, x) for leaf, how, slot, x in each]

  def _constrained(self, op: Instruction, value: Value, slot: Slot) -> Value:
    if op.attrs["placement"].device is not None and isinstance(value, Led):
      return value
    if isinstance(value, Generated) and slot.terms.parts == 1:
      return value.preferring(slot.tiling)
    return self._held(op.shape, slot, value.term(self.e, slot.state), slot.state)

  def _generated(self, op: Instruction, operands: list[Value], slot: Slot) -> Value:
    e = self.e

    def kept(tiling: Tiling) -> Tiling:
      return tuple(tiling[axis] for axis in op.attrs["dimensions"])

    def make(tiling: Tiling) -> Instruction:
      dims = tilings.local_dims(op.shape.dims, tiling)
      if operands:
        return e.broadcast(operands[0].shard(e, kept(tiling)), dims, op.attrs["dimensions"])
      axis = op.attrs["iota_dimension"]
      if tiling[axis].parts == 1 or not op.shape.size:
        return e.iota(op.shape.type, dims, axis)
      return e.convert(e.positions(dims, axis, e.offset(tiling[axis], dims[axis])), op.shape.type)

    def cost(tiling: Tiling) -> float:
      return operands[0].cost(kept(tiling)) if operands else 0

    return Generated(op.shape, slot.tiling, slot.manual, make, cost)

  def _planned(self, node: Node, op: Instruction, operands: list[Value]) -> list[Value]:
    e, leaves = self.e, op.shape.leaves()
    lying = [value.tiling for value in operands] + [slot.tiling for slot in node.results]
    is_border = op.opcode in (markers.ENTER, markers.LEAVE)
    if not is_border and op.opcode not in _RANDOM and all(splits.count(t) == 1 for t in lying):
      wholes = iter([value.shard(e, value.tiling) for value in operands])
      local = e.append(op.clone([tuples.nest(x.shape, wholes, e.tuple_of) for x in op.operands]))
      pairs = zip(leaves, node.results, self.leaves(local))
      return [Stored(leaf, slot.tiling, slot.manual, x) for leaf, slot, x in pairs]

    rule, plan = node.rule, planning.choose(node, operands, [leaf.type.bytes for leaf in leaves])
    parts = splits.count(plan.choice)
    if not is_border:
      self._note_fallback(node, operands, parts)
    entering = op.attrs["terms"] if op.opcode == markers.ENTER else splits.WHOLE
    shards = [x.term(e, State(tiling, entering)) for x, tiling in zip(operands, plan.operands)]
    site = Site(
      e, op, rule, plan.choice, shards, plan.operands + plan.results, plan.reduced, node.manual
    )
    result = table.ROWS[op.opcode].emit(site) if parts > 1 or is_border else site.clone()
    values: list[Value] = []
    for leaf, slot, tiling, x in zip(leaves, node.results, plan.results, self.leaves(result)):
      if plan.reduced.parts > 1 and rule.reducer:
        x, state = e.convert(x, reducers.wide_type(leaf.type)), State(tiling, plan.reduced)
        values.append(Unreduced(leaf, slot.tiling, slot.manual, x, state, rule.reducer))
      elif op.opcode in _RANDOM:  # Each device draws other numbers, but copies must agree.
        copies = single_device.copies(e.partitions, *tiling, slot.manual)
        values.append(Led(leaf, tiling, slot.manual, x, copies))
      else:
        leaving = op.attrs["terms"] if op.opcode == markers.LEAVE else splits.WHOLE
        values.append(self._held(leaf, slot, x, State(tiling, leaving)))
    return values

  def _note_fallback(self, node: Node, operands: Sequence[Value], parts: int) -> None:
    """Reports an op that is split less than one of its arrays, because it cannot follow that."""
    assert node.op is not None
    op, rule = node.op, node.rule
    if markers.device_of(op) is not None or op.opcode == "constant":
      return
    arrays = [
      (k, value.tiling) for k, value in enumerate(operands) if not isinstance(value, Generated)
    ]
    if op.opcode not in numbering.MOVEMENT:  # Moving too much and then slicing costs nothing.
      arrays += [(rule.operands + k, slot.tiling) for k, slot in enumerate(node.results)]
    for array, tiling in arrays:
      if splits.count(tiling) > parts and 0 not in rule.dims[array]:
        offered = enumerate(rule.project(array, tiling))
        choice = tuple(s if s.parts == 1 or rule.allows(f, s) else splits.WHOLE for f, s in offered)
        usable = rule.tiling(array, rule.expressible(choice))
        if lost := [axis for axis, split in enumerate(tiling) if usable[axis] != split]:
          which = f"operand {array}" if array < rule.operands else "the result"
          name = op.attrs.get("custom_call_target", op.opcode)
          reason = f"cannot be split along dimension {lost[0]} of {which}"
          source = op.metadata.op_name if op.metadata else ""
          self.fallbacks.append(Fallback(name, source or op.name, str(op.shape), reason))
          return
