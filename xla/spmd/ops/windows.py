"""Ops that slide a window. Along a split dimension, devices first exchange halos."""

import dataclasses
import math

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.emitter import Operand
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import resized
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.ops import reduction
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.ops.site import Site


def _is_trivial(w: WindowDimension) -> bool:
  return w.size == w.stride == w.base_dilation == 1 and not w.padding_low and not w.padding_high


def _span(w: WindowDimension, count: int) -> int:
  """How much of the dilated operand `count` neighbouring windows cover."""
  return (count - 1) * w.stride + (w.size - 1) * w.window_dilation + 1


def _aligned(w: WindowDimension, count: int) -> int:
  """At least `count` windows, after which the holes of a dilated operand repeat."""
  period = w.base_dilation // math.gcd(w.stride, w.base_dilation)
  return count + -count % period


def _with_halo(
  site: Site, array: int, axis: int, x: Instruction, w: WindowDimension, count: int, fill: Operand
) -> tuple[Instruction, WindowDimension]:
  """What this device's `count` windows read, and the window to slide over that."""
  line, step, span = site.line(array, axis), w.base_dilation, _span(w, count)
  low = w.padding_low % step
  length = max(-(-(span - low) // step), 1)
  starts = [(k * count * w.stride - w.padding_low + low) // step for k in range(line.target.parts)]
  high = span - low - ((length - 1) * step + 1)
  return line.ranges(x, starts, length, fill), w._replace(padding_low=low, padding_high=high)


def _is_scan(w: WindowDimension, size: int) -> bool:
  """Whether the window is how HLO writes a cumulative sum, in either direction."""
  plain = WindowDimension(size)
  return size > 1 and w in (
    plain._replace(padding_low=size - 1),
    plain._replace(padding_high=size - 1),
  )


def _reduce_window(op: Instruction, rule: Rule) -> None:
  rule.work = op.shape.bytes // 8
  can_fill = reducers.named(ReduceWindow.of(op).to_apply) or reducers.repeats_harmlessly(op)
  for axis, w in enumerate(ReduceWindow.of(op).window):
    role = Role.SHIFTED if can_fill or is_plain(w) else Role.UNSPLIT
    rule.across(Role.PARALLEL if _is_trivial(w) else role, axis)


def _emit_reduce_window(site: Site) -> Instruction:
  record = ReduceWindow.of(site.op)
  e, count, window = site.e, len(site.operands) // 2, list(record.window)
  arrays, initial = site.operands[:count], site.operands[count:]
  opcode, shifted = reducers.named(record.to_apply), site.split_axes(0, Role.SHIFTED)
  if opcode and len(shifted) == 1 == sum(not _is_trivial(w) for w in window):
    axis = shifted[0][0]
    if _is_scan(window[axis], site.rule.dims[0][axis]) and site.tilings[0][axis].parts > 1:
      return _emit_scan(site, axis, opcode)
  fills = [reducers.identity(e, opcode, site.op.shape.type)] if opcode else initial
  wanted = site.shape.leaves()[0].dims
  dims = list(wanted)
  for axis, _ in shifted:
    w, dims[axis] = window[axis], _aligned(window[axis], dims[axis])
    for k in range(count):
      arrays[k], window[axis] = _with_halo(site, k, axis, arrays[k], w, dims[axis], fills[k])
  leaves = (leaf.with_dims(dims) for leaf in site.shape.leaves())
  shape = tuples.nest(site.shape, leaves, shapes.tuple_of)
  own = dataclasses.replace(record, window=tuple(window))
  results = e.leaves(site.apply(own, [*arrays, *initial], shape))
  results = [_rechunked(site, 2 * count + k, x) for k, x in enumerate(results)]
  return tuples.nest(site.shape, iter(results), e.tuple_of)


def _rechunked(site: Site, array: int, x: Instruction) -> Instruction:
  for axis, size in enumerate(tilings.local_dims(site.rule.dims[array], site.tilings[array])):
    if x.shape.dims[axis] != size:
      x = site.line(array, axis).rechunk(x, size)
  return x


def _emit_scan(site: Site, axis: int, opcode: str) -> Instruction:
  """Each device scans its part, and then adds the totals of the parts that come before."""
  e, (x, initial), line = site.e, site.operands, site.line(0, axis)
  record = ReduceWindow.of(site.op)
  window, chunk, split = record.window, x.shape.dims[axis], line.source
  is_forward, neutral = window[axis].padding_low > 0, reducers.identity(e, opcode, x.shape.type)
  w = WindowDimension(chunk, 1, (chunk - 1) * is_forward, (chunk - 1) * (not is_forward))
  x = e.mask(x, axis, line.size, split, neutral)
  window = (*window[:axis], w, *window[axis + 1 :])
  own = site.apply(dataclasses.replace(record, window=window), [x, neutral])
  total = e.slice_axis(own, axis, w.padding_low, w.padding_low + 1)
  totals = e.all_gather(total, axis, splits.groups(split, *line.fixed))
  parts = e.iota(e.index_type, totals.shape.dims, axis)
  counts = (e.lt if is_forward else e.gt)(parts, e.offset(split, 1))
  before = e.reduce(e.select(counts, totals, neutral), initial, record.to_apply, (axis,))
  others = [k for k in range(x.shape.rank) if k != axis]
  return e.elementwise(opcode, e.broadcast(before, own.shape.dims, others), own)


def is_plain(w: WindowDimension) -> bool:
  return not w.padding_low and not w.padding_high and w.base_dilation == 1


def _select_and_scatter(op: Instruction, rule: Rule) -> None:
  can_mask = reducers.named(op.attrs["scatter"]) is not None
  rule.work = op.shape.bytes // 8
  for axis, w in enumerate(op.attrs["window"]):
    role = Role.SHIFTED if is_plain(w) and can_mask else Role.UNSPLIT
    rule.across(Role.PARALLEL if _is_trivial(w) else role, axis)


def _emit_select_and_scatter(site: Site) -> Instruction:
  """Each device runs all the windows that touch its part, so those at the borders run twice."""
  e, (x, source, initial), cuts = site.e, site.operands, []
  for axis, split in site.split_axes(0, Role.SHIFTED):
    w, chunk = site.op.attrs["window"][axis], site.shape.dims[axis]
    opcode, span = reducers.named(site.op.attrs["scatter"]), _span(w, 1)
    assert opcode is not None
    starts = range(0, split.parts * chunk, chunk)
    firsts = [min(-(-(start - span + 1) // w.stride), start // w.stride) for start in starts]
    count = max((start + chunk - 1) // w.stride - k + 1 for start, k in zip(starts, firsts))
    skipped = [start - k * w.stride for start, k in zip(starts, firsts)]
    length = max(_span(w, count), max(skipped) + chunk)
    x = site.line(0, axis).ranges(x, [k * w.stride for k in firsts], length)
    neutral = reducers.identity(e, opcode, x.shape.type)
    source = site.line(1, axis).ranges(source, firsts, count, neutral)
    cuts.append((axis, e.per_part(split, skipped), chunk))
  result = site.clone([x, source, initial], x.shape)
  for cut in cuts:
    result = e.slice_at(result, *cut)
  return result


def _convolution(op: Instruction, rule: Rule) -> None:
  record = Convolution.of(op)
  labels, (lhs, rhs, _) = record.dim_labels, rule.dims
  batch, features = (0, labels.input_batch), (0, labels.input_feature)
  outputs = (1, labels.kernel_output_feature), (2, labels.output_feature)
  rule.reducer = reducers.sum_for(op.shape.type)
  depth = math.prod(rhs) // rhs[labels.kernel_output_feature]
  rule.work = op.shape.size * depth // reduction.MULTIPLIES_PER_BYTE

  def add(role: Role, size: int, is_minor: bool, *places: tuple[int, int]) -> None:
    if size > 1:
      rule.add(role, *places, size=size, even=is_minor)

  feature_groups, batch_groups = record.feature_group_count, record.batch_group_count
  groups = feature_groups * batch_groups
  add(Role.PARALLEL, groups, True, features if feature_groups > 1 else batch, *outputs)
  add(Role.PARALLEL, rhs[labels.kernel_output_feature] // groups, groups > 1, *outputs)
  rows = lhs[labels.input_batch] // batch_groups
  add(Role.PARALLEL, rows, batch_groups > 1, batch, (2, labels.output_batch))
  inputs = labels.kernel_input_feature
  add(Role.REDUCED, rhs[inputs], feature_groups > 1, features, (1, inputs))
  spatial = zip(record.window, labels.input_spatial, labels.kernel_spatial, labels.output_spatial)
  for w, source, tap, place in spatial:
    if w.size <= op.shape.dims[place]:
      rule.add(Role.PARALLEL if _is_trivial(w) else Role.SHIFTED, (0, source), (2, place))
    elif w.base_dilation == 1 and not w.reversed:  # A kernel's gradient: the window is what's long.
      rule.add(Role.REDUCED, (0, source), (1, tap))


def _emit_convolution(site: Site) -> Instruction:
  record = Convolution.of(site.op)
  labels, dims = record.dim_labels, site.shape.dims
  window, x, kernel = list(record.window), site.operands[0], site.masked(1, 0)
  features = labels.input_feature
  if site.rule.role(0, features) is Role.REDUCED:
    x = site.e.mask(x, features, site.rule.dims[0][features], site.tilings[0][features], 0)
  spatial = zip(labels.input_spatial, labels.kernel_spatial, labels.output_spatial)
  for k, (source, tap, place) in enumerate(spatial):
    w = window[k]
    if site.tiling[place].parts > 1 and not _is_trivial(w):
      dims = resized(dims, place, _aligned(w, dims[place]))
      x, window[k] = _with_halo(site, 0, source, x, w, dims[place], 0)
    elif (parts := site.tilings[1][tap].parts) > 1:
      window[k] = w._replace(size=kernel.shape.dims[tap], padding_low=0, padding_high=0)
      starts = [part * window[k].size * w.window_dilation - w.padding_low for part in range(parts)]
      x = site.line(0, source).ranges(x, starts, _span(window[k], dims[place]), 0)
  counts = record.feature_group_count, record.batch_group_count
  features, batches = (n // site.choice[0].parts if n > 1 else 1 for n in counts)
  own = dataclasses.replace(
    record, window=tuple(window), feature_group_count=features, batch_group_count=batches
  )
  shape = site.shape.with_dims(dims).with_type(reduction.product_type(site))
  return _rechunked(site, 2, site.apply(own, [x, kernel], shape))


ROWS = {
  "reduce-window": Row(_reduce_window, _emit_reduce_window),
  "select-and-scatter": Row(_select_and_scatter, _emit_select_and_scatter),
  "convolution": Row(_convolution, _emit_convolution),
}
