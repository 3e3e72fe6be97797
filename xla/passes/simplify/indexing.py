"""Turns indexing into simpler indexing: gather into dynamic-slice, and that into slice."""

from collections.abc import Sequence
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.sizes import at_most
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import table

RULES = table.Table()


@RULES.on("dynamic-slice")
def _dynamic_slice_at_known_place(instruction: Instruction) -> Instruction | None:
  x, sizes = instruction.operands[0], instruction.shape.dims
  starts = patterns.known_starts(instruction.operands[1:], x.shape.dims, sizes)
  return None if starts is None else make.window(x, starts, sizes)


@RULES.on("dynamic-slice")
def _dynamic_slice_of_update(instruction: Instruction) -> Instruction | None:
  x = instruction.operands[0]
  if x.opcode != "dynamic-update-slice" or x.operands[2:] != instruction.operands[1:]:
    return None
  return x.operands[1] if x.operands[1].shape == instruction.shape else None


@RULES.on("dynamic-slice")
def _element_of_iota(instruction: Instruction) -> Instruction | None:
  """A scan over `arange` reads its own counter."""
  x = instruction.operands[0]
  if x.opcode != "iota" or x.shape.rank != 1 or instruction.shape.dims != (1,):
    return None
  start = instruction.operands[1]
  last = min(x.shape.size - 1, start.shape.type.integer_range[1])
  position = make.clamp(0, start, last)
  return make.reshape(make.convert(position, x.shape.type), (1,))


@RULES.on("dynamic-update-slice")
def _update_of_everything_or_nothing(instruction: Instruction) -> Instruction | None:
  x, update = instruction.operands[:2]
  if update.shape == x.shape:
    return update
  if update.opcode == "dynamic-slice" and update.operands == (x, *instruction.operands[2:]):
    return x
  if x.opcode == update.opcode == "broadcast" and x.operands == update.operands:
    return None if x.attrs["dimensions"] else x
  return None


@RULES.on("dynamic-update-slice")
def _update_of_fill_at_known_place(instruction: Instruction) -> Instruction | None:
  x, update = instruction.operands[:2]
  if x.opcode != "broadcast" or x.attrs["dimensions"]:
    return None
  dims, sizes = x.shape.dims, update.shape.dims
  if (starts := patterns.known_starts(instruction.operands[2:], dims, sizes)) is None:
    return None
  padding = [PaddingDimension(s, length - s - size) for s, length, size in zip(starts, dims, sizes)]
  return make.pad(update, x.operands[0], padding)


@RULES.on("gather")
def _gather_of_one_window(gather: Instruction) -> Instruction | None:
  (x, indices), record = gather.operands, Gather.of(gather)
  if not x.shape.dims or 0 in record.slice_sizes:
    return None
  if (starts := _only_start(indices, record.start_index_map, x.shape.rank)) is None:
    return None
  window = make.op("dynamic-slice", x, *starts, dynamic_slice_sizes=record.slice_sizes)
  return make.reshape(window, gather.shape.dims)


@RULES.on("gather")
def _gather_of_fill(gather: Instruction) -> Instruction | None:
  x = gather.operands[0]
  if x.opcode != "broadcast" or x.attrs["dimensions"]:
    return None
  return make.broadcast(x.operands[0], gather.shape.dims)


@RULES.on("scatter")
def _zeros_added_to_zeros(scatter: Instruction) -> Instruction | None:
  """As in an iterative solver's first product. Adding a zero changes only -0."""
  target, _, *updates = scatter.operands
  if len(updates) != 1 or scalars.binary_opcode(Scatter.of(scatter).to_apply) != "add":
    return None
  held, added = map(patterns.uniform_value, (target, *updates))
  is_real = not scatter.shape.type.is_complex
  return target if is_real and held == added == 0 and math.copysign(1, held) > 0 else None


@RULES.on("scatter")
def _scatter_of_one_window(scatter: Instruction) -> Instruction | None:
  """A scatter drops a window that is out of bounds. An update clamps, so it gets the old values."""
  record, count = Scatter.of(scatter), len(scatter.operands) // 2
  targets, indices = scatter.operands[:count], scatter.operands[count]
  updates, dims = scatter.operands[count + 1 :], targets[0].shape.dims
  indexed = record.scatter_dims_to_operand_dims
  starts = _only_start(indices, indexed, len(dims))
  if starts is None or not dims or not scalars.is_plain(record.to_apply):
    return None
  sizes = record.window_sizes(len(dims), updates[0].shape.dims)
  if not all(map(at_most, sizes, dims)):
    return None  # Unlike a slice, a scatter may be of an empty array.
  inside = make.constant(True, et.PRED)
  for axis in indexed:
    inside = make.op("and", inside, _is_within(starts[axis], dims[axis] - sizes[axis]))
  olds = [make.op("dynamic-slice", x, *starts, dynamic_slice_sizes=sizes) for x in targets]
  news = scalars.lift(record.to_apply, [*olds, *(make.reshape(u, sizes) for u in updates)])
  windows = [make.op("select", make.broadcast(inside, sizes), *pair) for pair in zip(news, olds)]
  results = [make.op("dynamic-update-slice", *pair, *starts) for pair in zip(targets, windows)]
  return scalars.results_like(scatter, results)


def _only_start(indices: Instruction, axes: Sequence[int], rank: int) -> list[Instruction] | None:
  """The start on each axis, if `indices` holds just one index vector."""
  if indices.shape.size != len(axes):
    return None
  vector = make.reshape(indices, [len(axes)])
  starts = [make.constant(0, indices.shape.type)] * rank
  for place, axis in enumerate(axes):
    starts[axis] = make.reshape(make.window(vector, [place], [1]), ())
  return starts


def _is_within(index: Instruction, last: int) -> Instruction:
  last = min(last, index.shape.type.integer_range[1])
  above = make.compare(index, make.full(index.shape, 0), "GE")
  return make.op("and", above, make.compare(index, make.full(index.shape, last), "LE"))
