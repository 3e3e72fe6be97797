"""Collectives whose senders or receivers are chosen by values, in terms of plain ones."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.expand import collectives
from hlox.xla.passes.expand import items
from hlox.xla.passes.options import Options


def expand_exchanges(module: Module, options: Options) -> Module:
  """Runs before `collectives.expand_reducers`, since it writes all-reduce."""
  if not any(op_table.is_directed(i) for c in module.computations() for i in c.instructions):
    return module

  def rule(op: Instruction) -> Instruction | None:
    if not op_table.is_directed(op):
      return None
    e = Emitter(metadata=op.metadata)
    results = _EXPANSIONS[op.opcode](e, op, collectives.group_size(op, options))
    return e.tuple_of(results) if op.shape.is_tuple else results[0]

  return rewrite.rewrite_module(module, rule)


def _values_and_roots(e: Emitter, op: Instruction) -> list[tuple[Instruction, Instruction]]:
  """Each operand, with the place in the group of the device that sends or gets it."""
  if not op.attrs["has_dynamic_root"]:
    return [(x, e.constant(0, et.S64)) for x in op.operands]
  *values, roots = op.operands
  return [(x, items.item(e, e.convert(roots, et.S64), 0, k)) for k, x in enumerate(values)]


def _exchange(e: Emitter, op: Instruction, x: Instruction) -> Instruction:
  attrs = {name: op.attrs[name] for name in ("channel_id", "replica_groups")}
  return e.op("all-to-all", x, dimensions=(0,), **attrs)


def _from_everyone(e: Emitter, op: Instruction, x: Instruction, size: int) -> Instruction:
  """An all-gather would read the groups otherwise, where there is a channel."""
  return _exchange(e, op, e.broadcast(x, (size, *x.shape.dims), range(1, x.shape.rank + 1)))


def _reduce(e: Emitter, op: Instruction, size: int) -> list[Instruction]:
  attrs = {name: op.attrs[name] for name in op_table.OPS["all-reduce"].attributes}
  place = collectives.place_in_group(e, attrs, size)
  return [
    e.select(e.eq(place, e.clamp(0, root, size - 1)), e.op("all-reduce", x, **attrs), 0)
    for x, root in _values_and_roots(e, op)
  ]


def _broadcast(e: Emitter, op: Instruction, size: int) -> list[Instruction]:
  pairs = _values_and_roots(e, op)
  return [items.item(e, _from_everyone(e, op, x, size), 0, root) for x, root in pairs]


def _ragged_all_to_all(e: Emitter, op: Instruction, size: int) -> list[Instruction]:
  """Each device gets every input whole, and picks the rows that were meant for it."""
  x, output, *lists = op.operands
  rows, row_dims = x.shape.dims[0], x.shape.dims[1:]
  dims = (output.shape.dims[0], lists[0].shape.size)  # Each row of the output, and each message.
  sources, counts, starts = (
    e.broadcast(_exchange(e, op, e.convert(each, et.S64)), dims, (1,)) for each in lists[:3]
  )
  if not (x.shape.size and dims[0] and dims[1]):
    return [output]
  offset = e.subtract(e.iota(et.S64, dims, 0), starts)
  sender = e.divide(e.iota(et.S64, dims, 1), dims[1] // size)
  source = e.add(e.multiply(sender, rows), e.clamp(0, e.add(sources, offset), rows - 1))
  is_written = e.and_(e.ge(offset, 0), e.lt(offset, counts))
  source = e.reduce(e.select(is_written, source, -1), -1, "maximum", (1,))
  everything = e.reshape(_from_everyone(e, op, x, size), (size * rows, *row_dims))
  received = items.take(e, everything, source)
  return [e.select(items.spread(e, e.ge(source, 0), output), received, output)]


_EXPANSIONS = {
  "collective-broadcast": _broadcast,
  "collective-reduce": _reduce,
  "ragged-all-to-all": _ragged_all_to_all,
}
