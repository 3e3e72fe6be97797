"""Replaces a loop that turns an LU decomposition's pivots into a permutation.

JAX writes one for every `solve` and `inv` on the CPU, and the decomposition gives the permutation
anyway. The body is evaluated on symbols, and must come to a swap of elements i and pivots[i].
"""

import math
from typing import Literal, NamedTuple

from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.simplify import dead_code


class _Read(NamedTuple):
  """An element of each row, which is the last axis."""

  rows: "_Term"
  place: "_Term"


class _Write(NamedTuple):
  rows: "_Term"
  place: "_Term"
  value: "_Term"


# A bool is a test whose outcome is known, and None is anything else.
_Term = Literal["trip", "pivots", "order"] | _Read | _Write | bool | None

_PIVOT = _Read("pivots", "trip")
_PLACES = ("trip", _PIVOT)  # Both lie within the permutation.
_SWAP = _Write(_Write("order", "trip", _Read("order", _PIVOT)), _PIVOT, _Read("order", "trip"))


def remove_pivot_loops(module: Module) -> Module:
  return dead_code.rewrite_and_prune(module, _replace)


def _replace(op: Instruction) -> Instruction | None:
  if op.opcode != "while" or len(op.shape.elements) != 3 or op.operands[0].opcode != "tuple":
    return None
  start, order, pivots = op.operands[0].operands
  if pivots.opcode != "get-tuple-element" or pivots.attrs["index"] != 1:
    return None
  (lu,) = pivots.operands
  if lu.attrs.get("custom_call_target") != linear_algebra.LU:
    return None
  linear_algebra.check(lu)
  permutation, steps = make.element(lu, 2), pivots.shape.dims[-1]
  if order.shape != permutation.shape or not _counts_along_rows(order):
    return None
  loop = loops.Loop(op)
  if loop.trip_count() != steps or 2 not in loop.invariant or not _swaps(loop, order.shape.dims):
    return None
  return make.tuple_of([make.full(start.shape, steps), permutation, pivots])


def _counts_along_rows(x: Instruction) -> bool:
  return x.opcode == "iota" and x.attrs["iota_dimension"] == x.shape.rank - 1


def _swaps(loop: loops.Loop, dims: tuple[int, ...]) -> bool:
  if loop.progression(loop.next[0]) != (1, 1):
    return False
  carries: tuple[_Term, ...] = ("trip", "order", "pivots")
  terms: dict[Instruction, _Term] = {}
  for op in loop.body.instructions:
    if op in loop.body_inputs:
      terms[op] = carries[loop.body_inputs[op]]
    elif op.shape.is_array:
      terms[op] = _evaluate(op, [terms.get(x) for x in op.operands], dims)
  regions = (*loop.body.instructions, *loop.condition.instructions)
  return terms[loop.next[1]] == _SWAP and not any(map(op_table.has_side_effect, regions))


def _evaluate(op: Instruction, terms: list[_Term], dims: tuple[int, ...]) -> _Term:
  """`dims` are those of the permutations."""
  is_rows = bool(terms) and (terms[0] in ("pivots", "order") or isinstance(terms[0], _Write))
  match op.opcode:
    case "reshape" if not is_rows:
      return terms[0]
    case "convert" if terms[0] in _PLACES and op.shape.type.is_integer:
      return terms[0] if op.shape.type.integer_range[1] >= dims[-1] else None
    case "compare" if terms[0] in _PLACES:
      return _compare_place(op, last=dims[-1] - 1)
    case "and" if terms == [True, True]:
      return True
    case "select" if isinstance(terms[0], bool):
      return terms[1] if terms[0] else terms[2]
    case "dynamic-slice" if is_rows and _is_column(op, dims):
      return _Read(terms[0], terms[-1])
    case "dynamic-update-slice" if is_rows and _is_column(op.operands[1], dims):
      return _Write(terms[0], terms[-1], terms[1])
    case "gather" if is_rows and _is_one_per_row(Gather.of(op), op.operands[1], dims):
      return _Read(terms[0], terms[1])
    case "scatter" if is_rows and _sets_one_per_row(op, dims):
      return _Write(terms[0], terms[1], terms[2])
  return None


def _compare_place(test: Instruction, last: int) -> bool | None:
  bound = patterns.uniform_value(test.operands[1])
  known = {("LT", 0): False, ("GE", 0): True, ("LE", last): True}
  return known.get((test.attrs["direction"], bound))


def _is_column(part: Instruction, dims: tuple[int, ...]) -> bool:
  return part.shape.dims == (*dims[:-1], 1)


def _is_one_per_row(gather: Gather, indices: Instruction, dims: tuple[int, ...]) -> bool:
  axis = len(dims) - 1
  return (
    gather.operand_batching_dims == gather.start_indices_batching_dims == tuple(range(axis))
    and gather.start_index_map == (axis,)
    and math.prod(gather.slice_sizes) == 1
    and indices.shape.dims in (dims[:-1], (*dims[:-1], 1))
  )


def _sets_one_per_row(op: Instruction, dims: tuple[int, ...]) -> bool:
  scatter = Scatter.of(op)
  gather = scatter.as_gather(scatter.window_sizes(len(dims), op.operands[2].shape.dims))
  overwrites = scatter.to_apply.root is scatter.to_apply.parameters[1]
  return overwrites and _is_one_per_row(gather, op.operands[1], dims)
