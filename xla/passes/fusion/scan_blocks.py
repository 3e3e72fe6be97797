"""Splits a long running total into blocks, each started from the total of those before it.

The blocks are independent rows for threads, and rounding errors grow with the length of a block
rather than of the whole.
"""

from collections.abc import Callable, Sequence
import functools
import math

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.fusion import combiner as combiners
from hlox.xla.passes.fusion import presence
from hlox.xla.passes.fusion import reduction_trees
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.simplify import dead_code

_MIN_LENGTH = 1 << 15
_BLOCK_ELEMENTS = 512
_MIN_BLOCK = 256


# For a scan along the middle of [rows, length, inner], about how long a block should be, if at all.
Chooser = Callable[[int, int, int], int | None]


def block_for_accuracy(rows: int, length: int, inner: int) -> int | None:
  del rows
  return max(_BLOCK_ELEMENTS // inner, _MIN_BLOCK) if length >= _MIN_LENGTH else None


def split_scans(
  computation: ir.Computation, choose: Chooser = block_for_accuracy
) -> ir.Computation:
  return dead_code.apply(computation, functools.partial(_rule, choose))


def _rule(choose: Chooser, op: Instruction) -> Instruction | None:
  if not _long_axis(choose, op):
    return None
  has_neutral = combiners.Combiner(ReduceWindow.of(op).to_apply).neutral is not None
  split = functools.partial(_results, choose)
  return scalars.results_like(op, split(op) if has_neutral else presence.with_flags(op, split))


def _long_axis(choose: Chooser, op: Instruction) -> tuple[int, bool, int] | None:
  """The axis, whether it runs backwards, and about how long a block should be."""
  scan = roles.scan_axis(op)
  if not scan or symbolic.has_sizes(op):
    return None
  wanted = choose(*_around(op.operands[0].shape.dims, scan[0]))
  return (*scan, wanted) if wanted else None


def _around(dims: Sequence[int], axis: int) -> tuple[int, int, int]:
  return math.prod(dims[:axis]), dims[axis], math.prod(dims[axis + 1 :])


def _results(choose: Chooser, op: Instruction) -> list[Instruction]:
  """The results of a scan whose combiner has neutral values, in blocks if it is long."""
  if (scan := _long_axis(choose, op)) is None:
    return make.leaves(op)
  axis, backwards, wanted = scan
  to_apply = ReduceWindow.of(op).to_apply
  combiner = combiners.Combiner(to_apply)
  arrays, inits = op.operands[: combiner.arity], op.operands[combiner.arity :]
  neutral = [
    make.constant(n, i.shape.type) for n, i in zip(combiner.neutral or (), inits, strict=True)
  ]
  dims = arrays[0].shape.dims
  rows, length, inner = _around(dims, axis)
  block = reduction_trees.block_length(length, wanted)
  blocks = -(-length // block)

  def running(operands: list[Instruction], along: int) -> list[Instruction]:
    size = operands[0].shape.dims[along]
    low, high = (0, size - 1) if backwards else (size - 1, 0)
    window = [attributes.WindowDimension()] * operands[0].shape.rank
    window[along] = attributes.WindowDimension(size, padding_low=low, padding_high=high)
    record = ReduceWindow(window=tuple(window), to_apply=to_apply)
    return _results(choose, make.apply(record, *operands))

  def in_blocks(array: Instruction, filler: Instruction) -> Instruction:
    array = make.reshape(array, (rows, length, inner))
    array = make.pad(array, filler, [(0, 0), (0, blocks * block - length), (0, 0)])
    return make.reshape(array, (rows, blocks, block, inner))

  def whole(array: Instruction) -> Instruction:
    array = make.reshape(array, (rows, blocks * block, inner))
    return make.reshape(make.slice_axis(array, 1, 0, length), dims)

  inputs = list(map(in_blocks, arrays, neutral))
  within = running(inputs + neutral, 2)
  if combiner.identities:
    # A sum is quicker to do again than the running totals are to store.
    totals = make.leaves(make.op("reduce", *inputs, *neutral, dimensions=(2,), to_apply=to_apply))
  else:
    last = 0 if backwards else block - 1
    totals = [
      make.reshape(make.slice_axis(x, 2, last, last + 1), (rows, blocks, inner)) for x in within
    ]
  shift = [(0, 0), (-1, 1) if backwards else (1, -1), (0, 0)]
  before = [make.pad(total, filler, shift) for total, filler in zip(totals, neutral, strict=True)]
  starts = [
    make.broadcast(x, inputs[0].shape.dims, (0, 1, 3)) for x in running([*before, *inits], 1)
  ]
  return list(map(whole, scalars.lift(to_apply, starts + within)))
