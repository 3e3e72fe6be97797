"""Emits the steps of a route between two tilings."""

import collections
from collections.abc import Callable
from typing import NamedTuple

from hlox.xla.hlo.ir import Instruction
from hlox.xla.spmd import splits
from hlox.xla.spmd import tiling as tilings
from hlox.xla.spmd.device_emitter import DeviceEmitter
from hlox.xla.spmd.device_emitter import resized
from hlox.xla.spmd.routes import State
from hlox.xla.spmd.routes import Step
from hlox.xla.spmd.splits import Groups
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.tiling import Dims


class _Move(NamedTuple):
  """One step, with the dimensions of the shards that it gives."""

  old: State
  new: State
  dims: Dims
  manual: Split
  reducer: str

  def finer(self) -> tuple[int, Split]:
    """The axis that is cut further, and what cuts it."""
    return _extra(self.new, self.old)[0]

  def groups(self, split: Split, rest: State) -> Groups:
    return splits.groups(split, *rest.tiling, rest.terms, self.manual)


def take_step(
  e: DeviceEmitter, x: Instruction, dims: Dims, old: State, step: Step, manual: Split, reducer: str
) -> Instruction:
  """The shard after `step`, of an array of `dims` whose shard in the state `old` is `x`."""
  move = _Move(old, step.state, tilings.local_dims(dims, step.state.tiling), manual, reducer)
  if x.shape.type.is_complex and step.state.terms != old.terms:  # Runtimes add only real numbers.
    parts = (_STEPS[step.kind](e, e.elementwise(part, x), move) for part in ("real", "imag"))
    return e.elementwise("complex", *parts)
  return _STEPS[step.kind](e, x, move)


def _extra(fine: State, coarse: State) -> list[tuple[int, Split]]:
  pairs = enumerate(zip(fine.tiling, coarse.tiling))
  return [(k, splits.minor(a, a.parts // b.parts)) for k, (a, b) in pairs if a.parts > b.parts]


def _slice(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  axis, piece = move.finer()
  size = move.dims[axis]
  return e.slice_at(e.fit(x, axis, size * piece.parts), axis, e.offset(piece, size), size)


def _all_gather(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  pieces = _extra(move.old, move.new)
  groups = move.groups(splits.compose(*(piece for _, piece in pieces)), move.new)
  if len(pieces) == 1:
    x = e.all_gather(x, pieces[0][0], groups)
  else:
    counts = [old.parts // new.parts for old, new in zip(move.old.tiling, move.new.tiling)]
    dims, rank = x.shape.dims, x.shape.rank
    x = e.reshape(e.stacked(x, groups), (*counts, *dims))
    x = e.transpose(x, [axis + half for axis in range(rank) for half in (0, rank)])
    x = e.reshape(x, [count * size for count, size in zip(counts, dims)])
  for axis, _ in pieces:
    x = e.fit(x, axis, move.dims[axis])
  return x


def _all_to_all(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  (axis, piece), (joined, _) = move.finer(), _extra(move.old, move.new)[0]
  rest = State(tilings.replaced(move.old.tiling, joined, move.new.tiling[joined]))
  size, dims = move.dims[axis], x.shape.dims
  x = e.fit(x, axis, size * piece.parts)
  x = e.collective("all-to-all", x, move.groups(piece, rest), dimensions=(axis,))
  # What came from each sender lies along `axis`, but belongs along `joined`.
  order = [k for k in range(len(dims) + 1) if k != axis]
  order.insert(joined, axis)
  x = e.transpose(e.reshape(x, resized(dims, axis, piece.parts, size)), order)
  x = e.reshape(x, resized(resized(dims, axis, size), joined, dims[joined] * piece.parts))
  return e.fit(x, joined, move.dims[joined])


def _collective_permute(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  has, wants = (splits.compose(*s.tiling, move.manual).held for s in (move.old, move.new))
  givers = collections.defaultdict(list)
  for device in reversed(range(e.partitions)):
    if has[device] != wants[device]:
      givers[has[device]].append(device)
  pairs = tuple((d if has[d] == part else givers[part].pop(), d) for d, part in enumerate(wants))
  return e.collective("collective-permute", x, pairs)


def _all_reduce(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  groups = move.groups(move.old.terms, move.new)
  return e.collective("all-reduce", x, groups, to_apply=e.reducer(move.reducer, x.shape.type))


def _reduce_scatter(e: DeviceEmitter, x: Instruction, move: _Move) -> Instruction:
  axis, piece = move.finer()
  return e.collective(
    "reduce-scatter",
    e.fit(x, axis, move.dims[axis] * piece.parts),
    move.groups(piece, State(move.old.tiling, move.new.terms)),
    x.shape.with_dims(move.dims),
    dimensions=(axis,),
    to_apply=e.reducer(move.reducer, x.shape.type),
  )


_STEPS: dict[str, Callable[[DeviceEmitter, Instruction, _Move], Instruction]] = {
  "slice": _slice,
  "all-gather": _all_gather,
  "all-to-all": _all_to_all,
  "collective-permute": _collective_permute,
  "all-reduce": _all_reduce,
  "reduce-scatter": _reduce_scatter,
}
