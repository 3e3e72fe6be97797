"""Ops that combine the elements along whole dimensions: reductions, products and top-k."""

import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.passes.analysis import patterns
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops import reducers
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.ops.site import Site

# Low, so that a product is repeated only where splitting it would send far more.
MULTIPLIES_PER_BYTE = 2


def _reduce(op: Instruction, rule: Rule) -> None:
  count, rank = rule.operands // 2, len(rule.dims[0])
  rule.reducer, rule.work = reducers.named(op.attrs["to_apply"]), op.operands[0].shape.bytes // 8
  role = Role.REDUCED if rule.reducer or reducers.repeats_harmlessly(op) else Role.UNSPLIT
  for axis in op.attrs["dimensions"]:
    rule.across(role, axis, range(count))
  for place, axis in enumerate(patterns.others(rank, op.attrs["dimensions"])):
    results = [(rule.operands + k, place) for k in range(count)]
    rule.add(Role.PARALLEL, *((k, axis) for k in range(count)), *results)


def _emit_reduce(site: Site) -> Instruction:
  e, opcode, count = site.e, site.rule.reducer, len(site.operands) // 2
  initial = site.operands[count:]
  if site.reduced.parts == 1:
    return site.clone()
  if opcode is None:
    own = site.clone([*map(site.masked, range(count), initial), *initial])
    stacks = [e.stacked(x, site.reducing_groups()) for x in e.leaves(own)]
    return site.clone([*stacks, *initial], dimensions=(0,))
  element_type = site.op.shape.type
  wide = reducers.wide_type(element_type) if element_type.is_float else element_type
  neutral, start = reducers.identity(e, opcode, wide), e.convert(initial[0], wide)
  is_harmless = opcode == "add" and patterns.uniform_value(initial[0]) == 0
  if not is_harmless and opcode not in ("maximum", "minimum", "and", "or"):
    start = e.select(e.is_first(site.reduced), start, neutral)
  site.operands[0] = e.convert(site.operands[0], wide)
  operands = [site.masked(0, neutral), start]
  return site.clone(operands, site.shape.with_type(wide), to_apply=e.reducer(opcode, wide))


def _dot(op: Instruction, rule: Rule) -> None:
  dot = Dot.of(op)
  rule.reducer = reducers.sum_for(op.shape.type)
  depth = math.prod(rule.dims[0][axis] for axis in dot.lhs_contracting_dims)
  rule.work = op.shape.size * depth // MULTIPLIES_PER_BYTE
  kept = [[(0, left), (1, right)] for left, right in zip(dot.batch(0), dot.batch(1))]
  for side in (0, 1):
    kept += [[(side, axis)] for axis in dot.free(side, len(rule.dims[side]))]
  for axis, places in enumerate(kept):
    rule.add(Role.PARALLEL, *places, (2, axis))
  for left, right in zip(dot.contracting(0), dot.contracting(1)):
    rule.add(Role.REDUCED, (0, left), (1, right))


def product_type(site: Site) -> et.ElementType:
  """That of a device's share of a product."""
  element_type = site.op.shape.type
  is_term = site.reduced.parts > 1 and element_type.is_float
  return reducers.wide_type(element_type) if is_term else element_type


def _emit_dot(site: Site) -> Instruction:
  shape = site.shape.with_type(product_type(site))
  return site.clone([site.masked(0, 0), site.masked(1, 0)], shape)


def _top_k(op: Instruction, rule: Rule) -> None:
  last = len(rule.dims[0]) - 1
  rule.work = op.operands[0].shape.bytes
  for axis in range(last):
    rule.across(Role.PARALLEL, axis)
  rule.add(Role.REDUCED, (0, last), even=True)


def _emit_top_k(site: Site) -> Instruction:
  """The best of all are among the best of each part."""
  e, (x,), k = site.e, site.operands, site.op.attrs["k"]
  if site.reduced.parts == 1:
    return site.clone()
  last, chunk, groups = x.shape.rank - 1, x.shape.dims[-1], site.reducing_groups()
  own = e.op("topk", x, k=min(k, chunk), largest=site.op.attrs["largest"])
  values, indices = e.elements(own)
  indices = e.add(indices, e.convert(e.offset(site.reduced, chunk), et.S32))
  values, places = e.elements(site.clone([e.all_gather(values, last, groups)]))
  indices = e.apply(Gather.of_elements(last + 1, last), e.all_gather(indices, last, groups), places)
  return e.tuple_of([values, indices])


ROWS = {
  "reduce": Row(_reduce, _emit_reduce),
  "dot": Row(_dot, _emit_dot),
  "topk": Row(_top_k, _emit_top_k),
}
