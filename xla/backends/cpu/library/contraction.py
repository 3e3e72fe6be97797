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
from hlox.xla.hlo import sizes
from hlox.xla.kernels.records.dense import Axis
from hlox.xla.kernels.records.dense import COLUMN_GRAIN_BYTES
from hlox.xla.kernels.records.dense import MAX_DEPTH_BLOCK
from hlox.xla.kernels.records.dense import MAX_STREAM_ROWS
from hlox.xla.kernels.records.dense import Method

# The most that the kernels' tiles have.
_TILE_ROWS = 8
_TILE_VECTORS = 4
_INNER_SIDE = 4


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
  batch, columns = map(sizes.typical, (dense_plan.size_of(product.batch), product.columns.size))
  heights = [sizes.typical(dense_plan.size_of(piece.rows)) for piece in product.pieces]
  depths = [dense_plan.size_of(piece.depth) for piece in product.pieces]
  depth = max(map(sizes.typical, depths))
  column_bytes = columns * c.type.bytes

  tuning, b_bytes = plan.tuning, depth * columns * b.type.bytes
  if _streams(plan, b, product, heights, b_bytes):
    splits = min(
      depth * b.type.bytes // tuning.stream_split_bytes, tuning.max_stream_splits // batch
    )
    is_shared = batch * b_bytes >= tuning.min_split_stream_bytes
    splits = 1 << max(splits.bit_length() - 1, 0) if is_shared else 1
    product = product._replace(method=Method.STREAM)
    plan.multiply(a, b, c, product, depth_block=MAX_DEPTH_BLOCK, splits=splits)
    return

  # A small result cannot keep many threads busy, unless each takes a share of the depth.
  tiles = batch * -(-max(heights) // 48) * -(-column_bytes // COLUMN_GRAIN_BYTES)
  work = batch * sum(heights) * column_bytes * depth
  splits = min(tuning.wanted_tasks // tiles, depth // 1024, max(work >> 21, depth >> 15))
  # Partial results of a symbolic size might be huge.
  is_fixed = not sizes.any_symbolic(axis.size for axis in _result_axes(product))
  splits = 1 << max(splits.bit_length() - 1, 0) if c.type.is_float and is_fixed else 1

  # These decide the order of the sums, so they are the same on every machine.
  if product.method is Method.INNER:
    block = (16 << 10) // column_bytes // 64 * 64  # B stays in the first-level cache.
  elif max(heights) <= 8 and product.columns.b == 1 and b_bytes > 512 << 10 and plan.word == 1:
    # B is read once, from far away. That is fastest a few whole rows at a time.
    block = min(max(32, (16 << 10) * max(heights) // column_bytes), MAX_DEPTH_BLOCK)
  else:
    # Each block is another pass over C, so a narrow B, which fits the cache, gets deeper ones.
    deepest = MAX_DEPTH_BLOCK if column_bytes <= 256 or plan.word > 1 else 2048 // c.type.bytes
    if any(piece.depth and piece.depth[0].a > 16 for piece in product.pieces):
      deepest = 256  # Each step of the depth takes another cache line of A.
    # Blocks are equal, since a short one would have no time to fetch the next.
    blocks = splits * max(-(-depth // (splits * deepest)), 1)
    block = deepest if sizes.any_symbolic(depths) else -(-depth // (16 * blocks)) * 16
  plan.multiply(a, b, c, product, depth_block=block, splits=splits)


def _result_axes(product: Product) -> list[Axis]:
  return [*product.batch, product.columns, *(x for piece in product.pieces for x in piece.rows)]


def _streams(
  plan: dense_plan.Plan, b: Array, product: Product, heights: list[int], b_bytes: int
) -> bool:
  """Whether so few rows use B that reading it is all the cost."""
  is_matrix = product.method is Method.OUTER and len(heights) == 1 and product.columns.b == 1
  is_worth_it = b_bytes >= (plan.tuning.min_stream_bytes if b.type is plan.wide else 1)
  is_short = sizes.at_most(dense_plan.size_of(product.pieces[0].rows), MAX_STREAM_ROWS)
  return is_matrix and is_worth_it and is_short and plan.result.type.is_float


def _choices(plan: dense_plan.Plan, contraction: Contraction) -> Iterator[_Choice]:
  has_runs = plan.result.type.is_float and any(axis.a == 1 for axis in contraction.depth)
  for axis in contraction.columns or [Axis(1)]:
    yield _Choice(_outer_cycles(plan, contraction, axis), Method.OUTER, contraction, axis)
    if has_runs and sizes.at_most(axis.size, plan.tuning.max_inner_columns):
      yield _Choice(_inner_cycles(plan, contraction, axis), Method.INNER, contraction, axis)


def _sizes(contraction: Contraction) -> Iterator[int]:
  groups = (contraction.batch, contraction.rows, contraction.columns, contraction.depth)
  return map(dense_plan.size_of, groups)


def _outer_cycles(plan: dense_plan.Plan, contraction: Contraction, axis: Axis) -> float:
  (batch, height, width, depth), tuning, lanes = _sizes(contraction), plan.tuning, plan.lanes
  vectors = math.ceil(axis.size / lanes)
  tiles = math.ceil(height / _TILE_ROWS) * math.ceil(vectors / _TILE_VECTORS)
  issuing = height * (vectors + tuning.broadcast_share) / tuning.multiplies_per_cycle
  multiplying = depth * max(issuing, tuning.multiply_latency * tiles)
  storing = height * vectors
  starting = tuning.tile_start * tiles + tuning.product_start
  if axis.b == 1 or axis.size == 1:
    reading_b = depth * vectors
  elif run := next((x.size for x in contraction.depth if x.b == 1), 0):
    reading_b = vectors * depth // run * math.ceil(run / lanes) * tuning.pack_transposed * lanes
  else:
    reading_b = depth * axis.size
  is_in_rows = any(x.a == 1 for x in contraction.depth)
  packing_a = 0 if is_in_rows else height * depth * tuning.pack / lanes
  each = multiplying + storing + starting + reading_b + packing_a
  is_transposed = axis.size > 1 and axis.c != 1
  transposing = _transpose_cycles(plan, batch * height * width, height) if is_transposed else 0
  margin = tuning.transpose_margin if is_transposed else 1
  return margin * (batch * width // axis.size * each + transposing)


def _inner_cycles(plan: dense_plan.Plan, contraction: Contraction, axis: Axis) -> float:
  (batch, height, width, depth), tuning = _sizes(contraction), plan.tuning
  run = next(x.size for x in contraction.depth if x.a == 1)
  steps = depth // run * (math.ceil(run / plan.lanes) + 1)
  passes = math.ceil(axis.size / _INNER_SIDE)
  multiplying = steps * max(tuning.inner_pass * passes, tuning.inner_column * axis.size)
  tile = multiplying + tuning.inner_lane_sum * axis.size + tuning.inner_start * passes
  each = math.ceil(height / _INNER_SIDE) * tile + tuning.product_start
  is_ready = _has_contiguous_b(plan, contraction)
  copying_b = 0 if is_ready else _transpose_cycles(plan, batch * width * depth, axis.size)
  return batch * width // axis.size * each + copying_b


def _transpose_cycles(plan: dense_plan.Plan, elements: int, short_side: int) -> float:
  return elements * plan.tuning.transpose / min(plan.lanes, short_side) + plan.tuning.step_start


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
  b = plan.allocate(dense_plan.size_of(axes), contraction.b, plan.wide)
  plan.copy(contraction.b.advanced(contraction.start[1]), b, axes)
  depth, columns, batch = ([axis._replace(b=stride) for axis, stride in group] for group in groups)
  start = (contraction.start[0], 0)
  return Contraction(contraction.a, b, batch, contraction.rows, columns, depth, start)


def _multiply_then_transpose(plan: dense_plan.Plan, contraction: Contraction) -> None:
  groups = list(_dense_strides(contraction.columns, contraction.rows, contraction.batch))
  axes = [Axis(axis.size, a=stride, c=axis.c) for group in groups for axis, stride in group]
  c = plan.allocate(dense_plan.size_of(axes), plan.result)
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
