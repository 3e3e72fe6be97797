"""Chooses how to run a sum of products over strided axes: what dots and convolutions reduce to.

Every choice here depends on the shapes alone, so results do not depend on the number of threads.
"""

from collections.abc import Iterator, Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.cpu.library import dense_plan
from hlox.xla.backends.cpu.library.dense_plan import Array
from hlox.xla.backends.cpu.library.dense_plan import Piece
from hlox.xla.backends.cpu.library.dense_plan import Product
from hlox.xla.kernels.records.dense import Axis
from hlox.xla.kernels.records.dense import MAX_DEPTH_BLOCK
from hlox.xla.kernels.records.dense import Method

_MOST_INNER_COLUMNS = 12
_WANTED_TASKS = 64
_STEP_CYCLES = 60  # The fixed cost of a step.


class Contraction(NamedTuple):
  """C[batch, rows, columns] = A[batch, rows, depth] * B[batch, depth, columns], summed over depth.

  `start` is the offset of the first element in A and in B. The axes cover all of C.
  """

  a: Array
  b: Array
  batch: Sequence[Axis]
  rows: Sequence[Axis]
  columns: Sequence[Axis]
  depth: Sequence[Axis]
  start: tuple[int, int] = (0, 0)

  def swapped(self) -> "Contraction":
    batch, rows, columns, depth = (
      [Axis(size, b, a, c) for size, a, b, c in axes]
      for axes in (self.batch, self.rows, self.columns, self.depth)
    )
    return Contraction(self.b, self.a, batch, columns, rows, depth, self.start[::-1])


class _Choice(NamedTuple):
  cycles: float
  method: Method
  contraction: Contraction
  column_axis: Axis


def contract(plan: dense_plan.Plan, contraction: Contraction) -> None:
  """Adds the cheapest steps that write `contraction` to the plan's result."""
  a, b, batch, rows, columns, depth, start = contraction
  batch, rows, columns = (dense_plan.merge(axes, "c") for axes in (batch, rows, columns))
  contraction = Contraction(a, b, batch, rows, columns, dense_plan.merge(depth, "a"), start)
  choices = [*_choices(plan, contraction), *_choices(plan, contraction.swapped())]
  _, method, contraction, column_axis = min(choices, key=lambda choice: choice.cycles)

  # A product has one axis of columns, so any others join the batch.
  others = [axis for axis in contraction.columns if axis != column_axis]
  contraction = contraction._replace(batch=[*others, *contraction.batch], columns=[column_axis])
  if method is Method.INNER:
    contraction = contraction._replace(depth=dense_plan.merge(contraction.depth, "a"))
    if not _has_contiguous_b(plan, contraction):
      contraction = _copy_b(plan, contraction)
  else:
    is_transposed = any(axis.b == 1 for axis in contraction.depth)
    depth = dense_plan.merge(contraction.depth, "b" if is_transposed else "a")
    contraction = contraction._replace(depth=depth)
    if column_axis.size > 1 and column_axis.c != 1:
      _multiply_then_transpose(plan, contraction)
      return
  _multiply_whole(plan, method, contraction, plan.result)


def multiply(plan: dense_plan.Plan, a: Array, b: Array, c: Array, product: Product) -> None:
  """Adds a product, choosing the blocks and shares in which its depth is summed."""
  batch, columns = dense_plan.size_of(product.batch), product.columns.size
  heights = [dense_plan.size_of(piece.rows) for piece in product.pieces]
  depth = max(dense_plan.size_of(piece.depth) for piece in product.pieces)
  column_bytes = columns * c.type.bytes

  if product.method is Method.INNER:
    block = (16 << 10) // column_bytes // 64 * 64  # B stays in the first-level cache.
  elif max(heights) <= 8 and product.columns.b == 1 and column_bytes * depth > 512 << 10:
    # B is read once, from far away. That is fastest a few whole rows at a time.
    block = max(16 if max(heights) <= 2 else 32, (16 << 10) * max(heights) // column_bytes)
    block = min(block, MAX_DEPTH_BLOCK)
  else:
    # Each block is another pass over C, so a narrow B, which fits the cache, gets deeper ones.
    deepest = MAX_DEPTH_BLOCK if column_bytes <= 256 else 2048 // c.type.bytes
    if any(piece.depth and piece.depth[0].a > 16 for piece in product.pieces):
      deepest = 256  # Each step of the depth takes another cache line of A.
    blocks = max(-(-depth // deepest), 1)
    block = -(-depth // (16 * blocks)) * 16

  # A small result cannot keep many threads busy, unless each takes a share of the depth.
  tiles = batch * -(-max(heights) // 48) * -(-column_bytes // 256)
  work = batch * sum(heights) * column_bytes * depth
  splits = min(_WANTED_TASKS // tiles, depth // 1024, max(work >> 21, depth >> 15))
  splits = 1 << max(splits.bit_length() - 1, 0)
  plan.multiply(a, b, c, product, depth_block=block, splits=splits)


def _choices(plan: dense_plan.Plan, contraction: Contraction) -> Iterator[_Choice]:
  height, depth = dense_plan.size_of(contraction.rows), dense_plan.size_of(contraction.depth)
  batch, width = dense_plan.size_of(contraction.batch), dense_plan.size_of(contraction.columns)
  a_run = next((axis.size for axis in contraction.depth if axis.a == 1), 0)
  b_run = next((axis.size for axis in contraction.depth if axis.b == 1), 0)
  lanes = plan.lanes

  for axis in contraction.columns or [Axis(1)]:
    repeats = batch * width // axis.size
    vectors = math.ceil(axis.size / lanes)
    tiles = math.ceil(height / 8) * math.ceil(vectors / 4)
    cycles = depth * max(height * (vectors + 0.15) / 2, 4 * tiles) + height * vectors + 20 * tiles
    if axis.b == 1 or axis.size == 1:
      cycles += depth * vectors
    elif b_run:
      cycles += vectors * depth // b_run * math.ceil(b_run / lanes) * 3 * lanes
    else:
      cycles += depth * axis.size
    if not a_run:
      cycles += height * depth * 2 / lanes
    cycles = repeats * (cycles + 30)
    if axis.size > 1 and axis.c != 1:
      cycles += batch * height * width * 6 / min(lanes, height) + _STEP_CYCLES
    yield _Choice(cycles, Method.OUTER, contraction, axis)

    if a_run and axis.size <= _MOST_INNER_COLUMNS:
      steps = depth // a_run * (math.ceil(a_run / lanes) + 1)
      passes = math.ceil(axis.size / 4)
      tile = steps * max(3 * passes, 2.4 * axis.size) + 7 * axis.size + 10 * passes
      cycles = repeats * (math.ceil(height / 4) * tile + 30)
      if not _has_contiguous_b(plan, contraction):
        cycles += batch * width * depth * 6 / min(lanes, axis.size) + _STEP_CYCLES
      yield _Choice(cycles, Method.INNER, contraction, axis)


def _has_contiguous_b(plan: dense_plan.Plan, contraction: Contraction) -> bool:
  """Whether inner products can read B where it is."""
  innermost = min(contraction.depth, key=lambda axis: abs(axis.a))
  return contraction.b.type is plan.result.type and innermost.a == innermost.b == 1


def _dense_strides(*groups: Sequence[Axis]) -> Iterator[list[tuple[Axis, int]]]:
  """Pairs each axis with its stride in an array that has them in this order, innermost first."""
  stride = 1
  for axes in groups:
    pairs = []
    for axis in axes:
      pairs.append((axis, stride))
      stride *= axis.size
    yield pairs


def _copy_b(plan: dense_plan.Plan, contraction: Contraction) -> Contraction:
  """Copies B to scratch memory in the result's type, with the depth innermost."""
  groups = list(_dense_strides(contraction.depth, contraction.columns, contraction.batch))
  axes = [Axis(axis.size, a=axis.b, c=stride) for group in groups for axis, stride in group]
  b = plan.allocate(dense_plan.size_of(axes))
  plan.copy(contraction.b.advanced(contraction.start[1]), b, axes)
  depth, columns, batch = ([axis._replace(b=stride) for axis, stride in group] for group in groups)
  start = (contraction.start[0], 0)
  return Contraction(contraction.a, b, batch, contraction.rows, columns, depth, start)


def _multiply_then_transpose(plan: dense_plan.Plan, contraction: Contraction) -> None:
  groups = list(_dense_strides(contraction.columns, contraction.rows, contraction.batch))
  axes = [Axis(axis.size, a=stride, c=axis.c) for group in groups for axis, stride in group]
  c = plan.allocate(dense_plan.size_of(axes))
  columns, rows, batch = ([axis._replace(c=stride) for axis, stride in group] for group in groups)
  contraction = contraction._replace(batch=batch, rows=rows, columns=columns)
  _multiply_whole(plan, Method.OUTER, contraction, c)
  plan.copy(c, plan.result, axes)


def _multiply_whole(
  plan: dense_plan.Plan, method: Method, contraction: Contraction, c: Array
) -> None:
  piece = Piece((*contraction.start, 0), contraction.rows, contraction.depth)
  product = Product(method, contraction.batch, contraction.columns[0], [piece])
  multiply(plan, contraction.a, contraction.b, c, product)
