"""Turns a sort of which only one end is used into a top-k.

Top-k is stable and uses the total order. A comparator that takes -0 for +0, or all NaNs for one, is
given keys in which they are the same, and the elements are then fetched by their indices.
"""

import functools
from typing import NamedTuple

from hlox.xla.hlo.attributes import PaddingDimension
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import dead_code


class _End(NamedTuple):
  """The first or the last `size` places of a sorted axis."""

  size: int
  is_last: bool


def select_instead_of_sorting(module: Module, machine: Machine) -> Module:
  return rewrite.map_computations(module, lambda c: _replace_sorts(c, machine.tuning.passes))


def _replace_sorts(computation: Computation, tuning: Passes) -> Computation:
  sorts = [i for i in computation.instructions if i.opcode == "sort"]
  if not sorts:
    return computation
  users = computation.users()
  ends = {sort: _used_end(sort, users, tuning) for sort in sorts}
  rules = {sort: functools.partial(_as_top_k, end=end) for sort, end in ends.items() if end}
  return dead_code.apply_each(computation, rules)


def _used_end(
  sort: Instruction, users: dict[Instruction, list[Instruction]], tuning: Passes
) -> _End | None:
  """The end that is read, if only slices read the results, as they are or reversed."""
  (axis,) = sort.attrs["dimensions"]
  length = sort.operands[0].shape.dims[axis]
  pending = [(result, False) for result in (users[sort] if sort.shape.is_tuple else [sort])]
  first, last = length, -1
  while pending:
    value, is_reversed = pending.pop()
    for reader in users[value]:
      if reader.opcode == "reverse":
        pending.append((reader, is_reversed != (axis in reader.attrs["dimensions"])))
      elif reader.opcode == "slice":
        cut = reader.attrs["slice"][axis]
        read = [length - 1 - n if is_reversed else n for n in (cut.start, cut.limit - 1)]
        first, last = min(first, *read), max(last, *read)
      else:
        return None
  end = min(_End(last + 1, is_last=False), _End(length - first, is_last=True))
  return end if 0 < end.size * tuning.top_k_pays <= length < 1 << 31 else None


def _key_function(comparator: Computation) -> Computation | None:
  """If a comparator compares one function of its first two parameters, that function."""
  test = comparator.root
  if test.opcode != "compare" or test.attrs["direction"] not in ("GT", "LT"):
    return None
  sides = [rewrite.build("key", [p], x) for p, x in zip(comparator.parameters, test.operands)]
  if any(len(side.parameters) > 1 for side in sides):
    return None
  renumbered = rewrite.rewrite(sides[1], {sides[1].parameters[0]: sides[0].parameters[0]}.get)
  return sides[0] if scalars.key(sides[0]) == scalars.key(renumbered) else None


def _as_top_k(sort: Instruction, end: _End) -> Instruction | None:
  (axis,), comparator = sort.attrs["dimensions"], sort.attrs["to_apply"]
  key_function = _key_function(comparator)
  if key_function is None:
    return None
  dims, test = sort.operands[0].shape.dims, comparator.root
  (keys,) = scalars.lift(key_function, sort.operands[:1])
  if not (keys.shape.type.is_float or keys.shape.type.is_integer) or keys.shape.type.bits < 8:
    return None
  if keys.shape.type.is_float and test.attrs["type"] != "TOTALORDER":
    zeros = make.full(keys.shape, 0)
    keys = make.op("select", make.compare(keys, zeros, "EQ"), zeros, keys)
  order = [*patterns.others(len(dims), [axis]), axis]
  # Among equal keys, those that come last are the first of the reversed array.
  ends = [axis] if end.is_last else []
  rows = make.transpose(make.reverse(keys, ends), order)
  largest = (test.attrs["direction"] == "GT") != end.is_last
  best, indices = (
    make.reverse(make.transpose(x, map(order.index, range(len(dims)))), ends)
    for x in make.leaves(make.op("topk", rows, k=end.size, largest=largest))
  )
  if end.is_last:
    indices = make.op("subtract", make.full(indices.shape, dims[axis] - 1), indices)
  unread = dims[axis] - end.size
  padding = [PaddingDimension(0, 0)] * len(dims)
  padding[axis] = PaddingDimension(unread, 0) if end.is_last else PaddingDimension(0, unread)
  results = [best if x is keys else _taken(x, indices, axis) for x in sort.operands]
  padded = [make.pad(x, make.constant(0, x.shape.type), padding) for x in results]
  return scalars.results_like(sort, padded)


def _taken(array: Instruction, indices: Instruction, axis: int) -> Instruction:
  """The elements at `indices` along an axis."""
  if array.opcode == "iota" and array.attrs["iota_dimension"] == axis:
    return make.convert(indices, array.shape.type)
  return make.apply(Gather.of_elements(array.shape.rank, axis), array, indices)
