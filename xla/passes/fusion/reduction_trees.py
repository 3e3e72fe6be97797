"""Splits long reductions into the totals of blocks and a reduction of those.

The blocks are independent rows, so they can go to different threads and fuse with the loops around
them. Rounding errors grow with the length of a block rather than of the whole, and since the split
depends on shapes alone, the result doesn't depend on the number of threads.

Every reducer is associative, but few are known to be commutative. The others take their inputs in
order, so vectors can only run across blocks, and the blocks are short.
"""

from collections.abc import Callable, Sequence
import functools
import itertools
import math

from hlox.xla.hlo import ir
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.fusion import combiner as combiners
from hlox.xla.passes.fusion import presence
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.simplify import dead_code

# The most steps that one total takes in a row. So many roundings stay near a millionth in f32.
MAX_CHAIN = 128

_BLOCK_ELEMENTS = 8192
_MIN_BLOCK = 16  # So that the partial totals are a small part of the input.
_MAX_BLOCK = 512  # Where each lane adds up a whole block on its own.
_MIN_BLOCKS_IN_ORDER = 8  # Fewer would not fill a vector.


# For the run of a reduce's axes from `start` to `end`, about how long a block should be, if at all.
Chooser = Callable[[Instruction, int, int], int | None]


def split_reductions(computation: ir.Computation, choose: Chooser) -> ir.Computation:
  return dead_code.apply(computation, functools.partial(_rule, choose=choose))


def _rule(op: Instruction, choose: Chooser) -> Instruction | None:
  if op.opcode not in ("reduce", "reduce-window") or roles.scan_axis(op):
    return None
  combiner = combiners.Combiner(op.attrs["to_apply"])
  if combiner.reorders or combiner.neutral:
    results = _split(op, choose)
  elif not sizes.at_most(roles.reduction_steps(op), MAX_CHAIN):
    results = presence.with_flags(op, functools.partial(_results, choose=choose))
  else:
    results = None
  return None if results is None else scalars.results_like(op, results)


def _results(op: Instruction, choose: Chooser) -> list[Instruction]:
  return _split(op, choose) or make.leaves(op)


def _split(op: Instruction, choose: Chooser) -> list[Instruction] | None:
  """The results of a reduce in blocks, or None if no run of its axes is long enough for that."""
  if op.opcode != "reduce":
    return None
  if symbolic.has_sizes(op):
    return _in_blocks_and_a_rest(op)
  dims, axes = op.operands[0].shape.dims, op.attrs["dimensions"]
  if not combiners.Combiner(op.attrs["to_apply"]).reorders:
    choose = _block_in_order
  elif math.prod(dims) < 4 * _BLOCK_ELEMENTS:
    return None
  for is_reduced, group in itertools.groupby(range(len(dims)), lambda a: a in axes or dims[a] == 1):
    run = list(group)
    start, end = run[0], run[-1] + 1
    if is_reduced and (wanted := choose(op, start, end)):
      return _in_blocks(op, start, end, block_length(math.prod(dims[start:end]), wanted), choose)
  return None


def _in_blocks_and_a_rest(op: Instruction) -> list[Instruction] | None:
  """Splits a symbolic length, if few rows are kept. Padding would slow down short runs."""
  dims, axes = op.operands[0].shape.dims, sorted(op.attrs["dimensions"])
  to_apply, kept = op.attrs["to_apply"], op.shape.leaves()[0]
  combiner = combiners.Combiner(to_apply)
  is_one_run = bool(axes) and axes[-1] - axes[0] == len(axes) - 1
  if kept.is_symbolic or kept.size >= _BLOCK_ELEMENTS or not is_one_run or not combiner.neutral:
    return None
  rows, length, inner = map(
    math.prod, (dims[: axes[0]], dims[axes[0] : axes[-1] + 1], dims[axes[-1] + 1 :])
  )
  block = max(_BLOCK_ELEMENTS // inner, _MAX_BLOCK)
  if rows >= 16 or sizes.at_most(length, 2 * block):
    return None
  arrays, inits = op.operands[: combiner.arity], op.operands[combiner.arity :]
  neutral = [make.constant(n, i.shape.type) for n, i in zip(combiner.neutral, inits, strict=True)]
  blocks, lines = length // block, [make.reshape(x, (rows, length, inner)) for x in arrays]

  def reduce(
    operands: Sequence[Instruction], starts: Sequence[Instruction], axis: int
  ) -> list[Instruction]:
    return make.leaves(make.op("reduce", *operands, *starts, dimensions=(axis,), to_apply=to_apply))

  whole = [make.slice_axis(x, 1, 0, blocks * block) for x in lines]
  partials = reduce([make.reshape(x, (rows, blocks, block, inner)) for x in whole], neutral, 2)
  rest = reduce([make.slice_axis(x, 1, blocks * block, length) for x in lines], neutral, 1)
  totals = scalars.lift(to_apply, [*reduce(partials, inits, 1), *rest])
  return [make.reshape(total, kept.dims) for total in totals]


def _block_in_order(op: Instruction, start: int, end: int) -> int | None:
  dims, axes = op.operands[0].shape.dims, op.attrs["dimensions"]
  length = math.prod(dims[start:end])
  later_steps = math.prod(dims[axis] for axis in axes if axis >= end)
  wanted = -(-MAX_CHAIN // later_steps)
  return wanted if length >= _MIN_BLOCKS_IN_ORDER * wanted else None


def block_for_threads(op: Instruction, start: int, end: int) -> int | None:
  """A `Chooser` for a few threads with vectors."""
  dims, axes = op.operands[0].shape.dims, op.attrs["dimensions"]
  rows, length, inner = math.prod(dims[:start]), math.prod(dims[start:end]), math.prod(dims[end:])
  total = math.prod(dims[axis] for axis in axes if axis >= start)
  wanted = max(_BLOCK_ELEMENTS // inner, -(-_MIN_BLOCK * length // total))
  if inner >= 16:
    wanted = min(wanted, _MAX_BLOCK)
  has_enough_rows = rows >= 16 and total <= 8 * max(wanted, _MAX_BLOCK)
  return wanted if length >= (2 if rows == 1 else 8) * wanted and not has_enough_rows else None


def block_length(length: int, wanted: int) -> int:
  """A length near `wanted` that divides `length`, if there is one, so that no padding is needed."""
  near = range(wanted // 2 + 1, min(2 * wanted, length // 2) + 1)
  dividing = [block for block in near if length % block == 0]
  return min(dividing, key=lambda block: abs(math.log(block / wanted)), default=wanted)


def _in_blocks(
  op: Instruction, start: int, end: int, block: int, choose: Chooser
) -> list[Instruction]:
  """Reduces blocks of the axes from `start` to `end`, and every later reduced axis, first."""
  to_apply, axes = op.attrs["to_apply"], sorted(op.attrs["dimensions"])
  combiner = combiners.Combiner(to_apply)

  def reduce(operands: list[Instruction], dimensions: list[int]) -> list[Instruction]:
    whole = make.op("reduce", *operands, dimensions=tuple(dimensions), to_apply=to_apply)
    return _results(whole, choose)

  arrays, inits = op.operands[: combiner.arity], list(op.operands[combiner.arity :])
  dims = arrays[0].shape.dims
  earlier, length, later = dims[:start], math.prod(dims[start:end]), dims[end:]
  blocks, neutral = -(-length // block), inits
  if combiner.neutral:
    neutral = [make.constant(n, i.shape.type) for n, i in zip(combiner.neutral, inits, strict=True)]
  inputs = []
  for array, filler in zip(arrays, neutral, strict=True):
    joined = make.reshape(array, (*earlier, length, *later))
    rest = blocks * block - length
    joined = make.pad(joined, filler, [(0, rest * (a == start)) for a in range(joined.shape.rank)])
    inputs.append(make.reshape(joined, (*earlier, blocks, block, *later)))
  partials = reduce(inputs + neutral, [start + 1, *(a - end + start + 2 for a in axes if a >= end)])
  totals = reduce(partials + inits, [*(axis for axis in axes if axis < start), start])
  return [make.reshape(total, op.shape.leaves()[0].dims) for total in totals]
