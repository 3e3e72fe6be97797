"""Writes sort and top-k in terms of the sorts that have kernels, and of ops that fuse.

Long rows take a radix sort if they can. The other sort runs along the last axis, on whole tiles of
rows whose length is a power of two. It moves only what the comparator reads, and each element's
position, which breaks ties.
"""

from collections.abc import Sequence
import functools
import math

from hlox.xla.backends.gpu.kernels import sorts
from hlox.xla.backends.gpu.passes import radix_sorting
from hlox.xla.codegen.llvm.vectors import lanes_for as power_of_two
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import dead_code


def expand_sorts(computation: Computation, machine: Machine) -> Computation:
  return dead_code.apply(computation, functools.partial(_expand, machine))


def _expand(machine: Machine, op: Instruction) -> Instruction | None:
  if op.opcode not in ("sort", "topk") or not op.shape.leaves()[0].size:
    return None
  e, dims = make, op.operands[0].shape.dims
  if op.opcode == "topk":
    rows = e.reshape(op.operands[0], (math.prod(dims[:-1]), dims[-1]))
    keys = _as_ordered_integers(e, rows)
    places = _greatest(e, machine, keys if op.attrs["largest"] else e.not_(keys), op.attrs["k"])
    results = [_take(e, rows, places), places]
    return e.tuple_of(e.reshape(x, op.shape.elements[0].dims) for x in results)
  (axis,) = op.attrs["dimensions"]
  order = [*range(axis), *range(axis + 1, len(dims)), axis]
  moved = [e.transpose(x, order) for x in op.operands]
  matrices = [e.reshape(x, (x.shape.size // dims[axis], dims[axis])) for x in moved]
  *results, _ = _sorted(e, machine, matrices, op.attrs["to_apply"], op.name)
  back = [order.index(n) for n in range(len(dims))]
  results = [e.transpose(e.reshape(x, moved[0].shape.dims), back) for x in results]
  return scalars.results_like(op, results)


def _sorted(
  e: Emitter,
  machine: Machine,
  matrices: Sequence[Instruction],
  comparator: Computation,
  name: str = "sort",
) -> list[Instruction]:
  """Each matrix with its rows sorted, and then where in its row each element came from."""
  (rows, length), users = matrices[0].shape.dims, comparator.users()
  counter = et.S32 if length <= 1 << 30 else et.S64
  if length == 1:
    return [*matrices, e.iota(counter, (rows, 1), 1)]
  if places := radix_sorting.sorted_places(matrices, comparator, machine):
    return [*(_take(e, x, places) for x in matrices), places]
  read = [p for p in comparator.parameters if users[p] or p is comparator.root]
  keys = sorted({parameter.attrs["number"] // 2 for parameter in read})
  columns = power_of_two(length)
  largest = sorts.largest_tile([counter, *(matrices[key].shape.type for key in keys)], machine)
  tile = min(max(power_of_two(rows) * columns, sorts.MIN_TILE), largest)
  padding = [(0, -rows % max(tile // columns, 1)), (0, columns - length)]
  arrays = [matrices[key] for key in keys]
  if any(high for _, high in padding):
    arrays = [e.pad(x, 0, padding) for x in arrays]
  arrays.append(e.iota(counter, (rows + padding[0][1], columns), 1))
  strict = _without_ties(comparator, keys, counter, length if length < columns else None)
  whole = e.op("sort", *arrays, dimensions=(1,), to_apply=strict)
  whole.name = name
  *moved, places = (
    e.slice_axis(e.slice_axis(x, 0, 0, rows), 1, 0, length)
    for x in (e.elements(whole) if keys else [whole])
  )
  own = dict(zip(keys, moved, strict=True))
  return [*(own.get(n) or _take(e, x, places) for n, x in enumerate(matrices)), places]


def _without_ties(
  comparator: Computation, keys: Sequence[int], counter: et.ElementType, length: int | None
) -> Computation:
  """Of two elements, the later goes first only if the comparator says so and it is no padding."""
  e = Emitter(comparator.name)
  kinds = [comparator.parameters[2 * key].shape for key in keys] + [shapes.array(counter)]
  *pairs, (x, y) = [(e.parameter(kind), e.parameter(kind)) for kind in kinds]
  is_later = e.gt(x, y)
  arguments = [e.constant(0, parameter.shape.type) for parameter in comparator.parameters]
  for key, (first, second) in zip(keys, pairs, strict=True):
    arguments[2 * key] = e.select(is_later, first, second)
    arguments[2 * key + 1] = e.select(is_later, second, first)
  (overtakes,) = scalars.lift(comparator, arguments)
  if length:
    overtakes = e.and_(overtakes, e.lt(e.maximum(x, y), length))
  return rewrite.build(e.name, e.parameters, e.eq(overtakes, is_later))


def _take(e: Emitter, matrix: Instruction, places: Instruction) -> Instruction:
  """From each row of a matrix, the elements at that row's places."""
  return e.op(
    "gather",
    matrix,
    places,
    collapsed_slice_dims=[1],
    start_index_map=[1],
    operand_batching_dims=[0],
    start_indices_batching_dims=[0],
    index_vector_dim=2,
    slice_sizes=[1, 1],
  )


def _as_ordered_integers(e: Emitter, x: Instruction) -> Instruction:
  kind = x.shape.type
  if not kind.is_float:
    return x if kind.bits >= 32 else e.convert(x, et.S32)
  x = e.convert(x, et.F32) if kind.bits < 16 else x
  signed = et.integer(x.shape.type.bits, signed=True)
  bits = e.bitcast_convert(x, signed)
  return e.select(e.lt(bits, 0), e.xor(bits, signed.integer_range[1]), bits)


def _greatest(e: Emitter, machine: Machine, keys: Instruction, k: int) -> Instruction:
  """The places of each row's k greatest keys.

  They all lie in the k groups of neighbours that have the greatest maxima. So long rows are read
  once, and only the maxima and those groups are sorted.
  """
  (rows, length), kind = keys.shape.dims, keys.shape.type
  tuning = machine.tuning.gpu.ops
  is_few = k <= tuning.max_top_k_rounds and rows >= tuning.min_rows_for_rounds
  if is_few and length <= tuning.max_sorted_whole and kind.bits <= 32:
    return _one_by_one(e, keys, k)
  size = min(power_of_two(math.isqrt(length // k)), max(tuning.max_sorted_whole // k, 32))
  if length <= tuning.max_sorted_whole or size < tuning.min_top_k_group:
    _, places = _sorted(
      e, machine, [keys], emitter.scalar_computation("compare", kind, direction="GT")
    )
    return e.convert(e.slice_axis(places, 1, 0, k), et.S32)
  least, groups = kind.integer_range[0], -(-length // size)
  padded = e.pad(keys, least, [(0, 0), (0, -length % size)]) if length % size else keys
  maxima = e.reduce(e.reshape(padded, (rows, groups, size)), least, "maximum", [2])
  ascending = emitter.scalar_computation("compare", et.S32, direction="LT")
  chosen, _ = _sorted(e, machine, [_greatest(e, machine, maxima, k)], ascending)
  starts = e.broadcast(e.multiply(chosen, size), (rows, k, size), (0, 1))
  candidates = e.reshape(e.add(starts, e.iota(et.S32, (rows, k, size), 2)), (rows, k * size))
  return _take(e, candidates, _greatest(e, machine, _take(e, padded, candidates), k))


def _one_by_one(e: Emitter, keys: Instruction, k: int) -> Instruction:
  """`_greatest` by a reduction for each place, as in a mixture of experts. They share a kernel.

  A key and its distance from the end are one number, so no two are equal, and none is zero.
  """
  (rows, length), least = keys.shape.dims, keys.shape.type.integer_range[0]
  above_least = e.convert(e.subtract(e.convert(keys, et.S64), least), et.U64)
  from_end = e.subtract(length, e.iota(et.S32, (rows, length), 1))
  left = ranks = e.or_(e.multiply(above_least, 1 << 32), e.convert(from_end, et.U64))
  places = []
  for _ in range(k):
    best = e.reduce(left, 0, "maximum", [1])
    places.append(e.reshape(e.subtract(length, e.convert(best, et.S32)), (rows, 1)))
    left = e.select(e.lt(ranks, e.broadcast(best, (rows, length), [0])), ranks, 0)
  return e.concatenate(places, 1)
