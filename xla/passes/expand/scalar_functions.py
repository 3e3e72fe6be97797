"""Applies a computation of scalars to every element of some arrays.

Such a computation may hold more than elementwise ops. Small arrays inside it are taken apart into
their elements, and both sides of a branch are computed. What is left over needs a loop.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import evaluator
from hlox.xla.passes.expand import core
from hlox.xla.passes.simplify import dead_code

_MOST_ELEMENTS = 64
_STRUCTURE = {"call", "conditional", "get-tuple-element", "opt-barrier", "parameter", "tuple"}
_UNROLLED = op_table.ELEMENTWISE | core.MOVEMENT | _STRUCTURE | {"constant", "iota", "reduce"}

# For an array, the place of each of its elements in `_Unroller.elements`. Or a tuple of such.
_Places = Any


def can_unroll(computation: Computation) -> bool:
  return all(
    instruction.opcode in _UNROLLED
    and all(leaf.is_array and leaf.size <= _MOST_ELEMENTS for leaf in instruction.shape.leaves())
    and all(map(can_unroll, instruction.callees()))
    for instruction in computation.instructions
  )


def make_plain(computation: Computation) -> Computation:
  """The same function as elementwise ops on scalars, if `can_unroll` allows."""
  e = Emitter(computation.name)
  results = apply(e, computation, [e.parameter(p.shape, p.name) for p in computation.parameters])
  return dead_code.prune(e.finish(results[0] if len(results) == 1 else e.tuple_of(results)))


def apply(e: Emitter, computation: Computation, arrays: Sequence[Instruction]) -> list[Instruction]:
  """An array for each leaf of the computation's result."""
  if not can_unroll(computation):
    return _apply_in_loop(e, computation, arrays)
  unroller = _Unroller(e, arrays[0].shape.dims)
  result = unroller.run(computation, [unroller.keep([x], ()) for x in arrays])
  return [unroller.elements[place] for place in _flat(result)]


def _flat(places: _Places) -> list[int]:
  if isinstance(places, tuple):
    return [place for part in places for place in _flat(part)]
  return list(places.flat)


class _Unroller:
  """Runs a computation symbolically. Each of its elements becomes an array of `dims`."""

  def __init__(self, e: Emitter, dims: tuple[int, ...]) -> None:
    self._e, self._dims = e, dims
    self.elements: list[Instruction] = []

  def keep(self, elements: Iterable[Instruction], dims: tuple[int, ...]) -> _Places:
    first = len(self.elements)
    self.elements.extend(elements)
    return np.arange(first, len(self.elements)).reshape(dims)

  def run(self, computation: Computation, arguments: Sequence[_Places]) -> _Places:
    values = dict(zip(computation.parameters, arguments))
    for instruction in computation.instructions:
      if instruction.opcode != "parameter":
        values[instruction] = self._step(instruction, [values[x] for x in instruction.operands])
    return values[computation.root]

  def _step(self, instruction: Instruction, operands: list[_Places]) -> _Places:
    e, opcode, shape = self._e, instruction.opcode, instruction.shape
    if opcode in op_table.ELEMENTWISE:
      whole = Shape(shape.type, self._dims)
      rows = [[self.elements[place] for place in row] for row in zip(*map(_flat, operands))]
      return self.keep([e.append(instruction.clone(row, whole)) for row in rows], shape.dims)
    if opcode in ("constant", "iota"):
      values = evaluator.evaluate_instruction(instruction, []).flat
      return self.keep([e.broadcast(e.constant(x), self._dims) for x in values], shape.dims)
    if opcode == "call":
      return self.run(instruction.attrs["to_apply"], operands)
    if opcode == "conditional":
      return self._conditional(instruction, operands)
    if opcode == "reduce":
      return self._reduce(instruction, operands)
    # The rest only move elements, so they can move their places instead.
    mover = instruction.clone(instruction.operands, shape.with_type(et.S64))
    return evaluator.evaluate_instruction(mover, operands)

  def _conditional(self, instruction: Instruction, operands: list[_Places]) -> _Places:
    selector = self.elements[operands[0]]
    branches = instruction.attrs["branch_computations"]
    *others, result = [self.run(branch, [x]) for branch, x in zip(branches, operands[1:])]
    for index, other in enumerate(others):
      taken = selector if selector.shape.type is et.PRED else self._e.eq(selector, index)
      result = self._select(taken, other, result)
    return result

  def _select(self, taken: Instruction, on_true: _Places, on_false: _Places) -> _Places:
    if isinstance(on_true, tuple):
      return tuple(self._select(taken, x, y) for x, y in zip(on_true, on_false))
    pairs = [(self.elements[x], self.elements[y]) for x, y in zip(on_true.flat, on_false.flat)]
    return self.keep([self._e.select(taken, x, y) for x, y in pairs], on_true.shape)

  def _reduce(self, instruction: Instruction, operands: list[_Places]) -> _Places:
    count, axes = len(operands) // 2, sorted(instruction.attrs["dimensions"])
    inputs = [np.moveaxis(x, axes, range(-len(axes), 0)) for x in operands[:count]]
    results = [np.empty(shape.dims, np.int64) for shape in instruction.shape.leaves()]
    for index in np.ndindex(results[0].shape):
      totals = _flat(tuple(operands[count:]))
      for row in zip(*(x[*index, ...].flat for x in inputs)):
        arguments = [np.array(place) for place in (*totals, *row)]
        totals = _flat(self.run(instruction.attrs["to_apply"], arguments))
      for result, total in zip(results, totals):
        result[index] = total
    return tuple(results) if instruction.shape.is_tuple else results[0]


def element_at(e: Emitter, vector: Instruction, index: Instruction) -> Instruction:
  return e.reshape(e.dynamic_slice(vector, [index], (1,)), ())


def with_element(
  e: Emitter, vector: Instruction, index: Instruction, x: Instruction
) -> Instruction:
  return e.dynamic_update_slice(vector, e.reshape(x, (1,)), [index])


def call(e: Emitter, computation: Computation, scalars: Sequence[Instruction]) -> list[Instruction]:
  result = e.op("call", *scalars, to_apply=computation)
  return e.elements(result) if result.shape.is_tuple else [result]


def _apply_in_loop(
  e: Emitter, computation: Computation, arrays: Sequence[Instruction]
) -> list[Instruction]:
  dims, size, count = arrays[0].shape.dims, arrays[0].shape.size, len(arrays)
  results = [e.full(leaf.with_dims((size,)), 0) for leaf in computation.root.shape.leaves()]

  def step(e: Emitter, i: Instruction, *vectors: Instruction) -> list[Instruction]:
    values = call(e, computation, [element_at(e, x, i) for x in vectors[:count]])
    updated = [with_element(e, x, i, value) for x, value in zip(vectors[count:], values)]
    return [e.add(i, 1), *vectors[:count], *updated]

  if size:
    state = [e.constant(0, et.S64), *(e.reshape(x, (size,)) for x in arrays), *results]
    results = e.while_loop(lambda e, i, *_: e.lt(i, size), step, state)[1 + count :]
  return [e.reshape(result, dims) for result in results]
