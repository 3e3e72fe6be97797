"""Turns every way of annotating a program into three ops, which survive inlining.

Each passes on one array. `CONSTRAINT` has the attribute `placement`. `ENTER` and `LEAVE` go between
a global array and its pieces in a manual region, and have the attributes `cut`, a tiling, and
`terms`, the split over which the pieces add up. Any op may have the annotations `MANUAL` (it runs
at least that manually) and `DEVICE` (it runs only there).
"""

from collections.abc import Iterable, Iterator, Sequence
import contextlib
import functools
import re
from typing import Any

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sharding import Sharding
from hlox.xla.passes import rewrite
from hlox.xla.spmd import hosted
from hlox.xla.spmd import shardy
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Placement
from hlox.xla.spmd.tiling import Tiling

CONSTRAINT, ENTER, LEAVE = "sharding-constraint", "enter-manual", "leave-manual"
MANUAL, DEVICE = "manual", "device"

_HINTS = ("Sharding", "xla.sdy.FuncResultSharding")
_GROUP = "xla.sdy.ShardingGroup"
_TO_SHARD, _TO_FULL = "SPMDFullToShardShape", "SPMDShardToFullShape"
_TO_LOCAL, _TO_GLOBAL = "xla.sdy.GlobalToLocalShape", "xla.sdy.LocalToGlobalShape"
_BODY = "xla.sdy.manual_computation_body"


def manual_of(instruction: Instruction) -> Split:
  manual: Split = (instruction.annotations or {}).get(MANUAL, WHOLE)
  return manual


def device_of(instruction: Instruction) -> int | None:
  device: int | None = (instruction.annotations or {}).get(DEVICE)
  return device


def shard_group(instruction: Instruction) -> tuple[str, int] | None:
  """The group that JAX's `shard_alike` puts the operand in."""
  if instruction.attrs.get("custom_call_target") != _GROUP or instruction.shape.leaves():
    return None
  number = re.match(r"\d*", shardy.attribute(instruction.annotations, "sharding_group_id"))
  return "shardy", int(number[0] or 0) if number else 0


def unspecified(op: Instruction) -> frozenset[int]:
  """The dimensions that a custom call's sharding leaves to propagation."""
  found = re.search(r"unspecified_dims=\[([\d, ]*)\]", op.attrs.get("backend_config", ""))
  named = map(int, re.findall(r"\d{1,9}", found[1] if found else ""))
  return frozenset(axis for axis in named if axis < op.shape.rank)


def remove(instruction: Instruction) -> Instruction | None:
  """A rewrite rule for the computations that are not partitioned, such as reducers."""
  if instruction.opcode == CONSTRAINT:
    return instruction.operands[0]
  return _annotated(instruction, None) if instruction.annotations else None


class Reader:
  """Reads and checks the annotations of one module."""

  def __init__(self, module: ir.Module, partitions: int) -> None:
    self._partitions = partitions
    self.meshes = shardy.Meshes(module.annotations, partitions)
    self._from_sharding = functools.cache(tilings.from_sharding)

  def placements(self, instruction: Instruction) -> list[Placement] | None:
    """What the instruction's annotation asks of each leaf, if it has one."""
    annotations, leaves = instruction.annotations or {}, instruction.shape.leaves()
    with _naming(instruction):
      text = "" if _maximal(instruction) else shardy.attribute(annotations, "sharding")
      if self.meshes and text and leaves:
        return _checked(self.meshes.placements(text), leaves, text)
      sharding: Sharding | None = annotations.get("sharding")
      if sharding is None:
        return None
      each = sharding.elements if sharding.kind == "tuple" else (sharding,) * len(leaves)
      if leaves and len(each) != len(leaves):
        raise HloError(f"its sharding has {len(each)} elements, but it has {len(leaves)} arrays")
      return [
        self._from_sharding(one, leaf.rank, self._partitions) if leaf.is_array else Placement(())
        for one, leaf in zip(each, leaves)
      ]

  def mark(self, module: ir.Module) -> ir.Module:
    return rewrite.map_computations(module, self._mark)

  def _mark(self, computation: ir.Computation) -> ir.Computation:
    special: dict[Instruction, rewrite.Rule] = {}
    for op in computation.instructions:
      target = op.attrs.get("custom_call_target")
      if op.opcode == "call" and op.attrs["to_apply"].name.startswith(_BODY):
        special[op] = functools.partial(_in_region, splits.each_device(self._partitions))
      if op.opcode == "call" and op.operands:
        special |= self._region(op, _origin(op.operands[0]))
      elif target == _TO_GLOBAL and op.operands:
        special |= self._region(_origin(op.operands[0]), op)
      elif target == _TO_SHARD and len(op.operands) == 1:
        special[op] = functools.partial(self._to_shard, self.placements(op.operands[0]))
    return rewrite.rewrite(computation, self._convert, special)

  def _region(self, call: Instruction, border: Instruction) -> dict[Instruction, rewrite.Rule]:
    """The call of a `shard_map`'s body learns its manual axes from the custom call next to it."""
    if call.opcode != "call" or border.attrs.get("custom_call_target") not in _BORDERS:
      return {}
    cuts = self._shardy_cuts(border)
    return {call: functools.partial(_in_region, cuts[0].manual)} if cuts else {}

  def _convert(self, op: Instruction) -> Instruction | None:
    target = op.attrs.get("custom_call_target")
    if target in _BORDERS:
      return self._shardy_border(op)
    if target == _TO_FULL and len(op.operands) == 1:
      return self._to_full(op)
    if target in hosted.ON_SHARDS:  # JAX says that it is on one device, as it does of any callback.
      return _annotated(op, {MANUAL: manual_of(op)})
    if not (placements := self.placements(op) or self._on_one_device(op)):
      return op.operands[0] if _is_hint(op) else None
    if _is_hint(op):
      opened = [p._replace(open=p.open | unspecified(op)) for p in placements]
      return _constrained(op.operands[0], opened)
    arrays = [p for p, leaf in zip(placements, op.shape.leaves()) if leaf.is_array] or placements
    where: dict[str, Any] = {
      MANUAL: functools.reduce(splits.join, (p.manual for p in arrays), WHOLE)
    }
    if target == hosted.CUSTOM:
      where["frontend_attributes"] = (op.annotations or {}).get("frontend_attributes", ())
    if arrays[0].device is not None and len({p.device for p in arrays}) == 1:
      return _annotated(op, {DEVICE: arrays[0].device})
    if op.opcode == "outfeed":
      return op
    return _constrained(_annotated(op, where), placements)

  def _on_one_device(self, op: Instruction) -> list[Placement] | None:
    if (sharding := _maximal(op)) is None:
      return None
    with _naming(op):
      return [self._from_sharding(sharding, 0, self._partitions)]

  def _shardy_cuts(self, border: Instruction) -> list[Placement]:
    name, _ = _BORDERS[border.attrs["custom_call_target"]]
    text = shardy.attribute(border.annotations, name)
    with _naming(border):
      manual_axes = shardy.attribute(border.annotations, "manual_axes")
      cuts = self.meshes.placements(text, manual_axes or "none")
      return _checked(cuts, border.shape.leaves(), text)

  def _shardy_border(self, op: Instruction) -> Instruction:
    _, opcode = _BORDERS[op.attrs["custom_call_target"]]
    with _naming(op):
      cuts, leaves = self._shardy_cuts(op), op.shape.leaves()
      if len(op.operands) != len(leaves):
        raise HloError("it needs a result for each operand")
      pieces = [
        _border(opcode, x, leaf, cut if opcode == ENTER else cut._replace(manual=WHOLE))
        for x, leaf, cut in zip(op.operands, leaves, cuts)
      ]
    return tuples.nest(op.shape, iter(pieces), make.tuple_of)

  def _to_shard(self, given: list[Placement] | None, op: Instruction) -> Instruction:
    (x,), own = op.operands, self.placements(op)
    manual = own[0].manual if own and own[0].manual.parts > 1 else self._everyone()
    with _naming(op):
      cut = self._cut(given[0].tiling if given else tilings.whole(x.shape.rank), x, op, manual)
      manual = splits.join(manual, splits.compose(*cut))
      return _border(ENTER, x, op.shape, Placement(cut, manual=manual))

  def _to_full(self, op: Instruction) -> Instruction:
    (x,), own = op.operands, self.placements(op)
    own = own or [Placement(tilings.whole(op.shape.rank))]
    with _naming(op):
      cut = self._cut(own[0].tiling, op, x, WHOLE)
      full = _border(LEAVE, x, op.shape, Placement(cut, manual=own[0].manual))
    return _constrained(full, [own[0]._replace(open=unspecified(op))])

  def _cut(self, tiling: Tiling, full: Instruction, piece: Instruction, manual: Split) -> Tiling:
    """The part of each split that the shapes show to be manual. The rest stays automatic."""
    if manual == self._everyone():
      return tiling
    return tuple(
      splits.major(split, min(fitting, default=split.parts))
      for split, size, wanted in zip(tiling, full.shape.dims, piece.shape.dims)
      for fitting in [[k for k in (1, *splits.divisors(split.parts)) if -(-size // k) == wanted]]
    )

  def _everyone(self) -> Split:
    return splits.each_device(self._partitions)


_BORDERS = {_TO_LOCAL: ("in_shardings", ENTER), _TO_GLOBAL: ("out_shardings", LEAVE)}


@contextlib.contextmanager
def _naming(op: Instruction) -> Iterator[None]:
  try:
    yield
  except HloError as error:
    name = f"{op.name} = {op.shape}"
    raise HloError(error.message if name in error.message else f"{name}: {error.message}") from None


def _checked(placements: list[Placement], leaves: Sequence[Shape], text: str) -> list[Placement]:
  if [len(p.tiling) for p in placements] != [leaf.rank for leaf in leaves]:
    raise HloError(f"the sharding {text} has the wrong rank")
  return placements


def _maximal(op: Instruction) -> Sharding | None:
  """The op's sharding, if that puts all of its results on one device."""
  sharding: Sharding | None = (op.annotations or {}).get("sharding")
  if sharding is not None and len(set(sharding.elements)) == 1:
    sharding = sharding.elements[0]
  return sharding if sharding is not None and sharding.kind == "maximal" else None


def _origin(x: Instruction) -> Instruction:
  return x.operands[0] if x.opcode == "get-tuple-element" else x


def _is_hint(op: Instruction) -> bool:
  is_identity = len(op.operands) == 1 and op.shape == op.operands[0].shape
  return is_identity and op.attrs.get("custom_call_target") in _HINTS


def _annotated(op: Instruction, annotations: dict[str, Any] | None) -> Instruction:
  copy = op.clone(op.operands)
  copy.annotations = annotations
  return copy


def _constrained(x: Instruction, placements: Iterable[Placement]) -> Instruction:
  leaves = [
    Instruction(CONSTRAINT, leaf.shape, (leaf,), {"placement": p}, x.name, x.metadata)
    if leaf.shape.is_array
    else leaf
    for leaf, p in zip(make.leaves(x), placements)
  ]
  return tuples.nest(x.shape, iter(leaves), make.tuple_of) if leaves else x


def _border(opcode: str, x: Instruction, shape: Shape, where: Placement) -> Instruction:
  if shape.type is x.shape.type is et.TOKEN:
    return x
  cut = where.tiling
  full, piece = (x.shape, shape) if opcode == ENTER else (shape, x.shape)
  fits = full.is_array and len(cut) == full.rank
  if not fits or piece != full.with_dims(tilings.local_dims(full.dims, cut)):
    raise HloError(f"{full} cut into {[split.parts for split in cut]} tiles doesn't give {piece}")
  attrs = {"cut": cut, "terms": where.terms}
  return Instruction(opcode, shape, (x,), attrs, annotations={MANUAL: where.manual})


def _in_region(manual: Split, call: Instruction) -> Instruction:
  def mark(op: Instruction) -> Instruction:
    joined = splits.join(manual_of(op), manual)
    return _annotated(op, (op.annotations or {}) | {MANUAL: joined})

  body = rewrite.rewrite_module(ir.Module("", call.attrs["to_apply"]), mark).entry
  return rewrite.with_attrs(call, call.operands, to_apply=body)
