"""Carries the terms of an unfinished sum through linear ops, so that fewer bytes are combined.

The gradient of an input that feeds three products is the sum of three products. Adding each
device's three terms first leaves one all-reduce. Likewise a gradient that a loop accumulates is
combined once, after the loop.
"""

from collections.abc import Sequence

from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import planning
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.graph import Node
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.values import Unreduced
from hlox.xla.spmd.values import Value


def carry(e: DeviceEmitter, node: Node, operands: Sequence[Value]) -> list[Value] | None:
  """The op's result as terms, if its operands allow that. Only their one user sees terms."""
  op = node.op
  sums = [x for x in operands if isinstance(x, Unreduced) and x.reducer == "add"]
  if op is None or not sums or any(x.manual != node.manual for x in sums):
    return None
  state, terms = sums[0].state, sums[0].terms
  if op.opcode in ("transpose", "reshape"):
    choice = node.rule.project(0, state.tiling)
    plan = planning.of(node.rule, node.rule.expressible(choice), operands)
    dims = tilings.local_dims(op.shape.dims, plan.results[0])
    is_even = terms.shape.size * splits.count(state.tiling) == op.shape.size
    allowed = all(s.parts == 1 or node.rule.allows(f, s) for f, s in enumerate(choice))
    shape = terms.shape.with_dims(dims)
    if plan.operands[0] != state.tiling or not (
      is_even and allowed and shape.size == terms.shape.size
    ):
      return None
    result, state = e.append(op.clone([terms], shape)), State(plan.results[0], state.terms)
    result.annotations = None
  elif op.opcode == "reduce" and _only_drops_units(op, state):
    kept = [split for k, split in enumerate(state.tiling) if k not in op.attrs["dimensions"]]
    result = e.reshape(terms, tilings.local_dims(op.shape.dims, tuple(kept)))
    result, state = e.add(result, 0), State(tuple(kept), state.terms)  # The 0 is the initial value.
  elif node.accumulator is not None and _can_accumulate(node, sums[0], operands[node.accumulator]):
    result = e.add(operands[node.accumulator].shard(e, state.tiling), terms)
    node.operands[node.accumulator].terms = state.terms  # The loop's state, for its caller to see.
  elif op.opcode == "add" and len(sums) == 2 and sums[1].state == state:
    result = e.add(terms, sums[1].terms)
  elif op.opcode == "add" and len(sums) == 1 and _is_added_again(node):
    (other,) = (x for x in operands if x is not sums[0])
    if other.cost(state.tiling):
      return None
    result = e.add(
      terms, reducers.only_where(e, e.is_first(state.terms), other.shard(e, state.tiling))
    )
  else:
    return None
  return [Unreduced(op.shape, node.results[0].tiling, node.manual, result, state, "add")]


def _only_drops_units(reduce: Instruction, state: State) -> bool:
  """JAX sums the gradient of a broadcast in two steps, of which this is the second."""
  if reduce.shape.is_tuple or reducers.named(reduce.attrs["to_apply"]) != "add":
    return False
  (x, initial), axes = reduce.operands, reduce.attrs["dimensions"]
  is_from_zero = initial.opcode == "constant" and not any(initial.attrs["literal"].tobytes())
  return is_from_zero and all(x.shape.dims[k] == state.tiling[k].parts == 1 for k in axes)


def _can_accumulate(node: Node, addend: Unreduced, total: Value) -> bool:
  """Whether the shards of the loop's running total can stand for terms like the addend's."""
  is_alike = (total.tiling, total.manual) == (addend.state.tiling, node.manual)
  return (
    is_alike and not isinstance(total, Unreduced) and addend.terms.shape.type is total.shape.type
  )


def _is_added_again(node: Node) -> bool:
  users = [user.op for user in node.results[0].nodes if user is not node]
  return len(users) == 1 and users[0] is not None and users[0].opcode == "add"
