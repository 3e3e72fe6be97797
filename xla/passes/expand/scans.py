"""`scan`, as a running reduction where it is one, and otherwise as a loop."""

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.expand import formula
from hlox.xla.passes.expand import items

# A window applies its initial value more than once, which must change nothing. None allows any.
_HARMLESS_STARTS = {"add": 0, "multiply": 1, "maximum": None, "minimum": None}


def running(
  e: Emitter, x: Instruction, initial: float, opcode: str, axis: int = 0, *, reverse: bool = False
) -> Instruction:
  """Each element combined with all those before it on the axis, or else with those after it."""
  size = x.shape.dims[axis]
  if not size:
    return x
  size = sizes.maximum(size, 1)
  window = [attributes.WindowDimension()] * x.shape.rank
  low, high = (0, size - 1) if reverse else (size - 1, 0)
  window[axis] = attributes.WindowDimension(size, padding_low=low, padding_high=high)
  reducer = emitter.scalar_computation(opcode, x.shape.type)
  return e.op(
    "reduce-window", x, e.constant(initial, x.shape.type), window=window, to_apply=reducer
  )


def _as_running_reduction(e: Emitter, op: Instruction) -> list[Instruction] | None:
  body, (axis,) = op.attrs["to_apply"], op.attrs["dimensions"]
  if op.attrs["is_associative"] != "true" or (len(op.operands), op.attrs["num_carries"]) != (2, 1):
    return None
  if body.root.opcode != "tuple" or len(body.root.operands) != 2 or len(body.instructions) != 4:
    return None
  output, carry = body.root.operands
  if output is not carry or set(carry.operands) != set(body.parameters):
    return None
  x, initial = op.operands[0], patterns.uniform_value(op.operands[1])
  if carry.opcode not in _HARMLESS_STARTS or initial is None or not x.shape.dims[axis]:
    return None
  if _HARMLESS_STARTS[carry.opcode] not in (initial, None):
    return None
  reverse = op.attrs["is_reverse"]
  totals = running(e, x, initial, carry.opcode, axis, reverse=reverse)
  if not sizes.at_most(1, x.shape.dims[axis]):
    return [totals, e.reduce(x, initial, carry.opcode, (axis,))]
  return [totals, items.item(e, totals, axis, 0 if reverse else x.shape.dims[axis] - 1)]


def _as_loop(e: Emitter, op: Instruction) -> list[Instruction]:
  (axis,), count = op.attrs["dimensions"], op.attrs["num_carries"]
  shapes = op.shape.leaves()
  inputs, initial = op.operands[: len(op.operands) - count], op.operands[len(op.operands) - count :]
  outputs = [e.full(shape, 0) for shape in shapes[: len(shapes) - count]]
  length = (*inputs, *outputs)[0].shape.dims[axis]
  if not length:
    return [*outputs, *initial]

  def step(e: Emitter, turn: Instruction, *state: Instruction) -> list[Instruction]:
    stacks, carries, given = (
      state[: len(outputs)],
      state[len(outputs) : len(shapes)],
      state[len(shapes) :],
    )
    i = e.subtract(length - 1, turn) if op.attrs["is_reverse"] else turn
    arguments = [*(items.item(e, x, axis, i) for x in given), *carries]
    call = e.op("call", *arguments, to_apply=op.attrs["to_apply"])
    results = e.elements(call) if call.shape.is_tuple else [call]
    filled = [items.with_item(e, stack, axis, i, x) for stack, x in zip(stacks, results)]
    return [e.add(turn, 1), *filled, *results[len(outputs) :], *given]

  state = [e.constant(0, et.S64), *outputs, *initial, *inputs]
  return e.while_loop(lambda e, turn, *_: e.lt(turn, length), step, state)[1 : 1 + len(shapes)]


def _scan(e: Emitter, op: Instruction) -> Instruction:
  results = _as_running_reduction(e, op) or _as_loop(e, op)
  return e.tuple_of(results) if op.shape.is_tuple else results[0]


EXPANSIONS: dict[str, formula.Expansion] = {"scan": _scan}
