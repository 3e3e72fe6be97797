"""Ops whose split dimensions are all parallel, so each device runs the same op on its shards."""

import math

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import scalars
from hlox.xla.spmd import markers
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.ops.site import Row
from hlox.xla.spmd.ops.site import Site

_COST_OF_A_BYTE = 16  # For ops that pass over their operands many times.
_PLACELESS_TARGETS = ("AllocateBuffer", "CreateBuffer", "annotate_device_placement")


def _elementwise(op: Instruction, rule: Rule) -> None:
  """A bitcast-convert's last dimension may be in only one array, and a clamp may have scalars."""
  rank = min(map(len, rule.dims)) if op.opcode == "bitcast-convert" else op.shape.rank
  # A loop in a map's computation might never end on padding.
  even = op.opcode == "map" and not scalars.is_plain(op.attrs["to_apply"])
  for axis in range(rank):
    rule.across(Role.PARALLEL, axis, even=even)


def _batched(rule: Rule, batch_rank: int, even: bool = False) -> None:
  rule.work = _COST_OF_A_BYTE * 4 * max(map(math.prod, rule.dims))
  for axis in range(len(rule.dims[0])):
    if axis < batch_rank:
      rule.across(Role.PARALLEL, axis, even=even)
    else:
      rule.add(Role.UNSPLIT, (0, axis))


def _fft(op: Instruction, rule: Rule) -> None:
  _batched(rule, op.shape.rank - len(op.attrs["fft_length"]))


def _matrices(op: Instruction, rule: Rule) -> None:
  """Only even splits will do, since an iteration need not converge on padding."""
  _batched(rule, len(rule.dims[0]) - 2, even=op.opcode == "custom-call")
  if op.opcode == "triangular-solve":
    rule.across(Role.PARALLEL, op.shape.rank - (1 if op.attrs["left_side"] else 2), (1, 2))


def _sort(op: Instruction, rule: Rule) -> None:
  rule.work = _COST_OF_A_BYTE * op.shape.bytes
  for axis in range(len(rule.dims[0])):
    rule.across(Role.UNSPLIT if axis in op.attrs["dimensions"] else Role.PARALLEL, axis)


def _custom_call(op: Instruction, rule: Rule) -> None:
  target = op.attrs["custom_call_target"]
  if target in linear_algebra.TARGETS:
    linear_algebra.check(op)
    _matrices(op, rule)
  elif target in _PLACELESS_TARGETS and len(set(rule.dims)) == 1:
    _elementwise(op, rule)


def _collective(op: Instruction, rule: Rule) -> None:
  """One of the program's own. It works on shards, if the devices that meet hold the same ones."""
  attrs, count = op.attrs, rule.operands
  if attrs["channel_id"]:
    rule.peers = attrs.get("source_target_pairs") or attrs.get("replica_groups", ())
    if not rule.peers or attrs.get("use_global_device_ids") is False:
      return
  if op_table.is_directed(op):
    return
  mixes_operands = op.opcode == "all-to-all"
  for arrays in [range(2 * count)] if mixes_operands else [(k, count + k) for k in range(count)]:
    for axis in range(len(rule.dims[arrays[0]])):
      role = Role.UNSPLIT if axis in attrs.get("dimensions", ()) else Role.PARALLEL
      rule.across(role, axis, arrays)


def _infeed(op: Instruction, rule: Rule) -> None:
  """Each device reads its own shards."""
  for array, dims in enumerate(rule.dims):
    for axis in range(len(dims)):
      rule.add(Role.PARALLEL, (array, axis))


def _border(op: Instruction, rule: Rule) -> None:
  """Along a dimension that is cut manually, the automatic split applies within each piece."""
  full, cut = int(op.opcode == markers.LEAVE), op.attrs["cut"]
  rule.cuts[full] = cut
  for axis, (size, split) in enumerate(zip(rule.dims[full], cut)):
    if size % split.parts == 0:
      rule.across(Role.PARALLEL, axis, even=split.parts > 1)


def _emit_enter(site: Site) -> Instruction:
  """The region sees the padding, so it is zero."""
  (x,), dims = site.operands, site.rule.dims[0]
  for axis, split in enumerate(site.op.attrs["cut"]):
    x = site.e.mask(x, axis, dims[axis], split, 0)
  return x


ROWS = {
  **dict.fromkeys((*op_table.ELEMENTWISE, "map", "opt-barrier", "rng"), Row(_elementwise)),
  **dict.fromkeys(op_table.COLLECTIVES, Row(_collective)),
  **dict.fromkeys(("cholesky", "triangular-solve"), Row(_matrices)),
  "fft": Row(_fft),
  "sort": Row(_sort),
  "custom-call": Row(_custom_call),
  "infeed": Row(_infeed),
  markers.CONSTRAINT: Row(_elementwise),
  markers.ENTER: Row(_border, _emit_enter),
  markers.LEAVE: Row(_border, lambda site: site.operands[0]),
}
