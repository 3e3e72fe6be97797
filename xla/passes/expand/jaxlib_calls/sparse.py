"""The calls of jax.experimental.sparse, as gathers and scatters.

A matrix is a list of entries, each with a row, a column and a value. Those outside it are padding.
"""

from collections.abc import Callable
import functools
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.expand import items
from hlox.xla.passes.expand import scans
from hlox.xla.passes.expand.jaxlib_calls import matrices
from hlox.xla.passes.expand.jaxlib_calls import routine
from hlox.xla.passes.expand.jaxlib_calls.routine import Results
from hlox.xla.passes.expand.jaxlib_calls.routine import Routine


class _Entries(NamedTuple):
  values: Instruction
  rows: Instruction
  columns: Instruction


_Reader = Callable[[Emitter, Instruction, Instruction, Instruction], _Entries]


def _from_coo(e: Emitter, values: Instruction, rows: Instruction, columns: Instruction) -> _Entries:
  if values.shape.rank != 1 or not values.shape.dims == rows.shape.dims == columns.shape.dims:
    raise HloError(f"needs a list of values and as many indices: {values.shape}, {columns.shape}")
  return _Entries(values, rows, columns)


def _from_csr(
  e: Emitter, values: Instruction, columns: Instruction, starts: Instruction
) -> _Entries:
  """An entry's row is one less than the number of rows that start at it or before it."""
  counts = _sum_at(e, starts.shape.with_dims((values.shape.size,)), starts, e.like(starts, 1))
  return _from_coo(e, values, e.subtract(_running_sum(e, counts), 1), columns)


def _sum_at(e: Emitter, shape: Shape, indices: Instruction, values: Instruction) -> Instruction:
  """Adds up values by their indices [count] or [count, rank], without those out of range."""
  indexed = tuple(range(indices.shape.dims[1] if indices.shape.rank > 1 else 1))
  scatter = Scatter(
    update_window_dims=tuple(range(1, values.shape.rank)),
    inserted_window_dims=indexed,
    scatter_dims_to_operand_dims=indexed,
    index_vector_dim=1,
    to_apply=emitter.scalar_computation("add", shape.type),
  )
  return e.apply(scatter, e.full(shape, 0), indices, values)


def _running_sum(e: Emitter, x: Instruction) -> Instruction:
  return scans.running(e, x, 0, "add")


def _product(e: Emitter, entries: _Entries, x: Instruction, shape: Shape) -> Instruction:
  if x.shape.rank not in (1, 2) or not shape.is_array:
    raise HloError(f"cannot multiply by {x.shape} to give {shape}")
  if not x.shape.size:
    return e.full(shape, 0)
  values, rows, columns = entries
  taken = items.take(e, e.convert(x, shape.type), columns)
  terms = e.multiply(items.spread(e, e.convert(values, shape.type), taken), taken)
  is_inside = e.and_(e.ge(columns, 0), e.lt(columns, x.shape.dims[0]))
  return _sum_at(e, shape, e.select(is_inside, rows, -1), terms)


def _to_dense(e: Emitter, entries: _Entries, shape: Shape) -> Instruction:
  pair = [e.reshape(x, (x.shape.size, 1)) for x in (entries.rows, entries.columns)]
  return _sum_at(e, shape, e.concatenate(pair, 1), entries.values)


def _from_dense(e: Emitter, call: Instruction) -> _Entries:
  """The first entries that are not zero, row by row, as many as the call has room for."""
  (matrix,), results = call.operands, call.shape.leaves()
  if matrix.shape.rank != 2 or len(results) != 3:
    raise HloError(f"cannot turn {matrix.shape} into {call.shape}")
  flat = functools.partial(e.reshape, dims=(matrix.shape.size,))
  is_entry = e.ne(flat(matrix), 0)
  places = e.select(is_entry, e.subtract(_running_sum(e, e.convert(is_entry, et.S64)), 1), -1)
  numbers = (e.convert(x, results[1].type) for x in matrices.row_and_column_numbers(e, matrix))
  lists = [
    _sum_at(e, x.shape.with_dims(results[0].dims), places, flat(x)) for x in (matrix, *numbers)
  ]
  return _Entries(*lists)


def _csr_from_dense(e: Emitter, call: Instruction) -> Results:
  values, _, columns = _from_dense(e, call)
  is_entry = e.convert(e.ne(call.operands[0], 0), columns.shape.type)
  ends = _running_sum(e, e.reduce(is_entry, 0, "add", (1,)))
  return [values, columns, e.pad(e.minimum(ends, values.shape.size), 0, [(1, 0)])]


def _cpu_product(e: Emitter, call: Instruction) -> Results:
  values, starts, columns, x = call.operands
  return [_product(e, _from_csr(e, values, columns, starts), x, call.shape)]


def _cuda_product(read: _Reader, e: Emitter, call: Instruction) -> Results:
  values, rows, columns = read(e, *call.operands[:3])
  if routine.flag(call, "transpose"):
    rows, columns = columns, rows
  return [_product(e, _Entries(values, rows, columns), call.operands[3], call.shape)]


def _cuda_to_dense(read: _Reader, e: Emitter, call: Instruction) -> Results:
  return [_to_dense(e, read(e, *call.operands), call.shape)]


def _solve(e: Emitter, call: Instruction) -> Results:
  """Decomposes the matrix as a dense one."""
  size = call.operands[3].shape.size
  b = e.reshape(call.operands[3], (size, 1))
  matrix = _to_dense(e, _from_csr(e, *call.operands[:3]), b.shape.with_dims((size, size)))
  lu, _, sources = routine.decompose(e, linear_algebra.LU, matrix)
  rows = e.iota(et.S32, (size,))
  x = _product(e, _Entries(e.like(rows, 1), rows, sources), b, b.shape)
  for lower in (True, False):
    x = e.op("triangular-solve", lu, x, left_side=True, lower=lower, unit_diagonal=lower)
  return [e.reshape(x, (size,))]


_LISTS = (1, 1, 1)

ROUTINES = {
  "cpu_csr_sparse_dense_ffi": Routine(_cpu_product, (*_LISTS, None)),
  "cusolver_csrlsvqr_ffi": Routine(_solve, (*_LISTS, 1)),
  "cusparse_coo_fromdense_ffi_v2": Routine(_from_dense),
  "cusparse_csr_fromdense_ffi_v2": Routine(_csr_from_dense),
  **{
    f"cusparse_{form}_{name}_ffi_v2": Routine(functools.partial(emit, read), ranks)
    for form, read in (("coo", _from_coo), ("csr", _from_csr))
    for name, emit, ranks in (
      ("matvec", _cuda_product, (*_LISTS, 1)),
      ("matmat", _cuda_product, (*_LISTS, 2)),
      ("todense", _cuda_to_dense, _LISTS),
    )
  },
}
