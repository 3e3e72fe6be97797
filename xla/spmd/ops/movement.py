"""Ops that move elements by a pattern known at compile time."""

import itertools
import math

from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.attributes import SliceDimension
from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.ops.site import Site


def _broadcast(op: Instruction, rule: Rule) -> None:
  kept = op.attrs["dimensions"]
  for axis in range(op.shape.rank):
    rule.add(Role.PARALLEL, (1, axis), *([(0, kept.index(axis))] if axis in kept else []))


def _transpose(op: Instruction, rule: Rule) -> None:
  for axis, source in enumerate(op.attrs["dimensions"]):
    rule.add(Role.PARALLEL, (0, source), (1, axis))


def _reshape(op: Instruction, rule: Rule) -> None:
  """Walks both shapes from the major end, taking off the factors that they have in common."""
  left = [[[size, k] for k, size in enumerate(dims) if size > 1][::-1] for dims in rule.dims]

  def take(role: Role, size: int, *arrays: int) -> None:
    rule.add(role, *((array, left[array][-1][1]) for array in arrays), size=size)
    for array in arrays:
      left[array][-1][0] //= size
      if left[array][-1][0] == 1:
        left[array].pop()

  while left[0]:
    if (common := math.gcd(left[0][-1][0], left[1][-1][0])) > 1:
      take(Role.PARALLEL, common, 0, 1)
      continue
    # Nothing corresponds until both sides have passed the same number of elements.
    passed = [1, 1]
    while passed[0] != passed[1] or passed[0] == 1:
      behind = int(passed[1] < passed[0])
      passed[behind] *= left[behind][-1][0]
      take(Role.UNSPLIT, left[behind][-1][0], behind)


def _emit_reshape(site: Site) -> Instruction:
  """Where a major factor is split unevenly, shards first become whole multiples of the rest."""
  rule, choice = site.rule, site.choice

  def aligned(array: int, axis: int) -> int:
    return math.prod(tilings.chunk(rule.factors[f].size, choice[f]) for f in rule.of[array][axis])

  x = site.operands[0]
  for axis in range(x.shape.rank):
    if x.shape.dims[axis] != aligned(0, axis):
      x = site.line(0, axis).rechunk(x, aligned(0, axis))
  x = site.e.reshape(x, [aligned(1, axis) for axis in range(site.op.shape.rank)])
  for axis, size in enumerate(site.shape.dims):
    if x.shape.dims[axis] != size:
      x = site.line(1, axis).rechunk(x, size)
  return x


def _along_dimensions(op: Instruction, rule: Rule) -> None:
  for axis in range(op.shape.rank):
    rule.across(Role.SHIFTED if axis in op.attrs["dimensions"] else Role.PARALLEL, axis)


def _emit_reverse(site: Site) -> Instruction:
  x = site.operands[0]
  for axis, split in site.split_axes(0, Role.SHIFTED):
    size, chunk = site.op.shape.dims[axis], site.shape.dims[axis]
    x = site.line(0, axis).ranges(x, [size - (k + 1) * chunk for k in range(split.parts)], chunk)
  return site.clone([x])


def _slice(op: Instruction, rule: Rule) -> None:
  rule.reducer = reducers.sum_for(op.shape.type)
  for axis, (old, new) in enumerate(zip(*rule.dims)):
    if new == 1 < old:  # Its one holder gives the element to the others.
      rule.add(Role.REDUCED, (0, axis))
    else:
      rule.across(Role.PARALLEL if old == new else Role.SHIFTED, axis)


def _emit_slice(site: Site) -> Instruction:
  e, (x,), dims = site.e, site.operands, site.shape.dims
  bounds, owners = list(site.op.attrs["slice"]), []
  for axis, _ in site.split_axes(0, Role.PARALLEL):
    bounds[axis] = SliceDimension(0, dims[axis])
  for axis, split in site.split_axes(0, Role.REDUCED):
    part, place = divmod(bounds[axis].start, x.shape.dims[axis])
    bounds[axis] = SliceDimension(place, place + 1)
    owners.append(e.eq(e.offset(split, 1), part))
  shifted = site.split_axes(0, Role.SHIFTED)
  early = list(bounds)  # Slicing the other dimensions first makes halos smaller.
  for axis, _ in shifted:
    early[axis] = SliceDimension(0, x.shape.dims[axis])
  x = e.op("slice", x, slice=early)
  for axis, split in shifted:
    start, limit, stride = bounds[axis]
    length = (dims[axis] - 1) * stride + 1
    starts = [start + k * dims[axis] * stride for k in range(split.parts)]
    x = e.slice_axis(site.line(0, axis, limit).ranges(x, starts, length), axis, 0, length, stride)
  for is_owner in owners:
    x = reducers.only_where(e, is_owner, x)
  return x


def _pad(op: Instruction, rule: Rule) -> None:
  for axis, padding in enumerate(op.attrs["padding"]):
    rule.across(Role.SHIFTED if any(padding) else Role.PARALLEL, axis)


def _emit_pad(site: Site) -> Instruction:
  e, (x, value), dims = site.e, site.operands, site.shape.dims
  padding = list(site.op.attrs["padding"])
  for axis, split in site.split_axes(0, Role.SHIFTED):
    step, chunk = padding[axis].interior + 1, dims[axis]
    places = [k * chunk - padding[axis].low for k in range(split.parts)]  # In the dilated operand.
    starts = [-(-place // step) for place in places]
    x = site.line(0, axis).ranges(x, starts, -(-chunk // step), value)
    x = e.pad_axis(x, axis, value, step - 1, step - 1, step - 1)
    skipped = [step - 1 - (start * step - place) for start, place in zip(starts, places)]
    x = e.slice_at(x, axis, e.per_part(split, skipped), chunk)
    padding[axis] = PaddingDimension()
  return site.clone([x, value], padding=tuple(padding))


def _emit_concatenate(site: Site) -> Instruction:
  e, (axis,), dims = site.e, site.op.attrs["dimensions"], site.shape.dims
  split, chunk = site.tiling[axis], dims[axis]
  if split.parts == 1:
    return site.clone()
  positions = e.positions(dims, axis, e.offset(split, chunk))
  firsts = itertools.accumulate((x.shape.dims[axis] for x in site.op.operands), initial=0)
  result = None
  for array, (x, first) in enumerate(zip(site.operands, firsts)):
    x = site.line(array, axis).ranges(x, [k * chunk - first for k in range(split.parts)], chunk)
    result = x if result is None else e.select(e.ge(positions, first), x, result)
  assert result is not None
  return result


ROWS = {
  "broadcast": Row(_broadcast),
  "transpose": Row(_transpose),
  "reshape": Row(_reshape, _emit_reshape),
  "reverse": Row(_along_dimensions, _emit_reverse),
  "slice": Row(_slice, _emit_slice),
  "pad": Row(_pad, _emit_pad),
  "concatenate": Row(_along_dimensions, _emit_concatenate),
}
