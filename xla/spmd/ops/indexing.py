"""Ops that read or write at indices known only at run time.

Along a split dimension, each device serves the indices that fall in its part. For a read the others
give zero, and the result is the sum.
"""

from collections.abc import Sequence
import dataclasses
import functools

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes.analysis import patterns
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.ops.site import Site

# A scatter is mostly a table's gradient, whose sum can join the all-reduce of the other gradients.
# Gathering the updates instead takes a wait of its own, so it is only for large tables.
_WAIT_FOR_UPDATES = 1 << 22


def _clamped(e: DeviceEmitter, index: Instruction, low: int, high: int) -> Instruction:
  """An index of any integer type, in the emitter's."""
  least, greatest = index.shape.type.integer_range
  low, high = max(low, least), min(high, greatest)
  if index.shape.type is et.U64:
    return e.convert(e.minimum(index, high), e.index_type)
  if index.shape.type.bits < 32:
    index = e.convert(index, et.S32)
  return e.convert(e.clamp(low, index, high), e.index_type)


def _starts(site: Site, indices: Sequence[Instruction], sizes: Sequence[int]) -> list[Instruction]:
  """Where the window starts in the whole array."""
  dims = site.rule.dims[0]
  return [_clamped(site.e, x, 0, whole - size) for x, whole, size in zip(indices, dims, sizes)]


def _dynamic_slice(op: Instruction, rule: Rule) -> None:
  rule.reducer = reducers.sum_for(op.shape.type)
  for axis, (whole, size) in enumerate(zip(rule.dims[0], op.shape.dims)):
    if whole == size:
      rule.across(Role.PARALLEL, axis)
    else:
      rule.add(Role.REDUCED, (0, axis))


def _emit_dynamic_slice(site: Site) -> Instruction:
  e, (x, *indices), dims = site.e, site.operands, site.shape.dims
  if site.reduced.parts == 1:
    return site.clone(dynamic_slice_sizes=dims)
  starts, owned = _starts(site, indices, site.op.shape.dims), []
  for axis, split in site.split_axes(0, Role.REDUCED):
    chunk, margin = x.shape.dims[axis], dims[axis] - 1
    start = e.subtract(starts[axis], e.offset(split, chunk))
    owned.append(e.within(e.positions(dims, axis, start), 0, chunk))
    x, starts[axis] = e.pad_axis(x, axis, 0, margin, margin), e.add(start, margin)
  return reducers.only_where(e, functools.reduce(e.and_, owned), e.dynamic_slice(x, starts, dims))


def _dynamic_update_slice(op: Instruction, rule: Rule) -> None:
  """Along most dimensions each device gets the whole update, unless it is large and stays put."""
  for axis, (whole, size) in enumerate(zip(*rule.dims[:2])):
    if whole == size:
      rule.across(Role.PARALLEL, axis, (0, 1, -1))
    elif op.operands[2 + axis].opcode == "constant" and size > max(whole // 4, 1):
      rule.across(Role.SHIFTED, axis, (0, 1, -1))
    else:
      rule.across(Role.PARALLEL, axis, (0, -1))


def _emit_dynamic_update_slice(site: Site) -> Instruction:
  """Rewrites a window of the shard, no larger than the update, so that it happens in place."""
  e, (x, update, *indices) = site.e, site.operands
  crossed = [(k, s) for k, s in site.split_axes(0, Role.PARALLEL) if not site.rule.of[1][k]]
  if not (shifted := site.split_axes(0, Role.SHIFTED)) and not crossed:
    return site.clone()
  starts, places = _starts(site, indices, site.rule.dims[1]), {}
  for axis, split in shifted:
    chunk, (whole, size) = site.shape.dims[axis], (dims[axis] for dims in site.rule.dims[:2])
    place = min(max(int(site.op.operands[2 + axis].attrs["literal"]), 0), whole - size)
    firsts = [part * chunk - place for part in range(split.parts)]
    x = site.line(0, axis).rechunk(x, chunk)
    update = site.line(1, axis).ranges(update, firsts, chunk)
    starts[axis], places[axis] = e.number(0), (e.per_part(split, firsts), size)
  dims = tuple(map(min, x.shape.dims, update.shape.dims))
  sources = [e.number(0)] * len(dims)
  covered = [e.within(e.positions(dims, k, first), 0, size) for k, (first, size) in places.items()]
  for axis, split in crossed:
    chunk, size, margin = x.shape.dims[axis], update.shape.dims[axis], dims[axis] - 1
    start = e.subtract(starts[axis], e.offset(split, chunk))
    starts[axis] = e.clamp(0, start, chunk - dims[axis])
    first = e.subtract(starts[axis], start)  # The window's place in the update.
    covered.append(e.within(e.positions(dims, axis, first), 0, size))
    update, sources[axis] = e.pad_axis(update, axis, 0, margin, margin), e.add(first, margin)
  old, new = e.dynamic_slice(x, starts, dims), e.dynamic_slice(update, sources, dims)
  return e.dynamic_update_slice(x, e.select(functools.reduce(e.and_, covered), new, old), starts)


class _Indexing:
  """The dimension numbers of a gather or scatter. `values` are its result or its updates."""

  def __init__(self, op: Instruction) -> None:
    is_gather, count = op.opcode == "gather", len(op.operands) // 2
    gather = Gather.of(op) if is_gather else Scatter.of(op).as_gather(())
    window, dropped = gather.offset_dims, gather.collapsed_slice_dims
    batching, self.index_map = gather.operand_batching_dims, gather.start_index_map
    self.indices, self.vector_axis = count, gather.index_vector_dim
    self.arrays = [0] if is_gather else [*range(count), *range(2 * count + 1, 3 * count + 1)]
    self.values = [2] if is_gather else list(range(count + 1, 2 * count + 1))
    values = op.shape if is_gather else op.operands[-1].shape
    # These map the axes of the indices and of the array to those of the values.
    outer = patterns.others(op.operands[count].shape.rank, [self.vector_axis])
    self.outer = dict(zip(outer, patterns.others(values.rank, window)))
    self.window = dict(zip(patterns.others(op.operands[0].shape.rank, dropped, batching), window))
    self.batching = dict(zip(gather.start_indices_batching_dims, batching))

  def describe(self, rule: Rule, outer_role: Role, indexed_role: Role) -> None:
    def each(arrays: list[int], axis: int) -> list[tuple[int, int]]:
      return [(array, axis) for array in arrays]

    for axis, place in self.outer.items():
      batch = each(self.arrays, self.batching[axis]) if axis in self.batching else []
      role = Role.PARALLEL if batch else outer_role
      rule.add(role, (self.indices, axis), *each(self.values, place), *batch)
    for axis in patterns.others(len(rule.dims[0]), list(self.batching.values())):
      along = self.window.get(axis)
      size = 1 if along is None else rule.dims[self.values[0]][along]
      if axis in self.index_map and size == 1:
        rule.add(indexed_role, *each(self.arrays, axis))
      elif along is not None and size == rule.dims[0][axis]:
        rule.add(Role.PARALLEL, *each(self.arrays, axis), *each(self.values, along))
      else:
        rule.add(Role.UNSPLIT, *each(self.arrays, axis))

  def split_components(self, site: Site) -> list[int]:
    """The axes of the array that are split, and that the indices choose single elements of."""
    return [
      axis
      for axis in self.index_map
      if site.tilings[0][axis].parts > 1
      and (axis not in self.window or site.rule.of[0][axis] != self._window_factors(site, axis))
    ]

  def _window_factors(self, site: Site, axis: int) -> list[int]:
    return site.rule.of[self.values[0]][self.window[axis]]

  def components(self, site: Site) -> list[Instruction]:
    """For each axis of the index map its indices, with a vector axis of length 1."""
    e, x = site.e, site.operands[self.indices]
    if self.vector_axis == x.shape.rank:
      x = e.reshape(x, (*x.shape.dims, 1))
    return [e.slice_axis(x, self.vector_axis, k, k + 1) for k in range(len(self.index_map))]


def _gather(op: Instruction, rule: Rule) -> None:
  rule.reducer, rule.leader = reducers.sum_for(op.shape.type), 1
  _Indexing(op).describe(rule, Role.PARALLEL, Role.REDUCED)


def _emit_gather(site: Site) -> Instruction:
  e, numbers, (x, indices) = site.e, _Indexing(site.op), site.operands
  sizes = tuple(map(min, Gather.of(site.op).slice_sizes, x.shape.dims))
  gather = dataclasses.replace(Gather.of(site.op), slice_sizes=sizes, indices_are_sorted=False)
  if not (split := numbers.split_components(site)):
    return site.apply(gather, site.operands)
  local, owned = [], []
  for axis, index in zip(numbers.index_map, numbers.components(site)):
    index = _clamped(e, index, 0, site.rule.dims[0][axis] - 1)
    if axis in split:
      index = e.subtract(index, e.offset(site.tilings[0][axis], x.shape.dims[axis]))
      owned.append(e.within(index, 0, x.shape.dims[axis]))
    local.append(index)
  indices = e.concatenate(local, numbers.vector_axis)
  result = site.apply(gather, [x, indices])
  is_owner = e.reshape(
    functools.reduce(e.and_, owned), [indices.shape.dims[k] for k in numbers.outer]
  )
  return reducers.only_where(
    e, e.broadcast(is_owner, result.shape.dims, numbers.outer.values()), result
  )


def _scatter(op: Instruction, rule: Rule) -> None:
  """Updates can be shared out only if the order in which they are applied doesn't matter."""
  rule.reducer, rule.leader = reducers.named(Scatter.of(op).to_apply), len(op.operands) // 2
  rule.work = _WAIT_FOR_UPDATES + 2 * op.operands[-1].shape.bytes
  _Indexing(op).describe(rule, Role.REDUCED if rule.reducer else Role.UNSPLIT, Role.PARALLEL)


def _emit_scatter(site: Site) -> Instruction:
  e, numbers, operands = site.e, _Indexing(site.op), list(site.operands)
  if split := numbers.split_components(site):
    local = []
    for axis, index in zip(numbers.index_map, numbers.components(site)):
      index = _clamped(e, index, -1, site.rule.dims[0][axis])  # What was outside stays outside.
      if axis in split:
        index = e.subtract(index, e.offset(site.tilings[0][axis], operands[0].shape.dims[axis]))
      local.append(index)
    operands[numbers.indices] = e.concatenate(local, numbers.vector_axis)
  if site.reduced.parts > 1:
    assert site.rule.reducer is not None
    neutral = reducers.identity(e, site.rule.reducer, site.op.shape.type)
    operands[0] = e.select(e.is_first(site.reduced), operands[0], neutral)
    operands[2] = site.masked(2, neutral)
  is_padded = any(
    size % s.parts
    for size, s in zip(site.rule.dims[numbers.indices], site.tilings[numbers.indices])
  )
  unique = Scatter.of(site.op).unique_indices and not is_padded
  own = dataclasses.replace(Scatter.of(site.op), indices_are_sorted=False, unique_indices=unique)
  return site.apply(own, operands)


ROWS = {
  "dynamic-slice": Row(_dynamic_slice, _emit_dynamic_slice),
  "dynamic-update-slice": Row(_dynamic_update_slice, _emit_dynamic_update_slice),
  "gather": Row(_gather, _emit_gather),
  "scatter": Row(_scatter, _emit_scatter),
}
