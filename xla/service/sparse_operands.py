"""Finds the matrix products of an optimised module that mostly multiply by one value."""

import collections
from typing import NamedTuple

import numpy as np

from hlox.xla.codegen import buffer_plan
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Fusion

# These keep the share of their first operand's elements that are zero, or nearly.
_VIEWS = frozenset(
  [
    "bitcast",
    "broadcast",
    "convert",
    "copy",
    "dynamic-slice",
    "gather",
    "reshape",
    "reverse",
    "slice",
    "transpose",
  ]
)
_ONE_IN = 16  # An operand is sparse if at most one element in so many differs from the rest.
_SAMPLES = 1024  # Of a constant's elements.
_LONGEST_CHAIN = 100  # Of views and fusions, so that no search costs more than a constant.
_DEEPEST = 3  # Products and selections to look through.


class Sparse(NamedTuple):
  """An operand that is mostly one value.

  Attributes:
    kind: "one-hot", "diagonal", "mostly zero" or "mostly constant".
    makers: The fusions that compute it.
  """

  kind: str
  makers: tuple[Instruction, ...]


def is_product(op: Instruction) -> bool:
  """A product with a vector has by now become a sum of elementwise products."""
  was_dot = op.metadata is not None and op.metadata.op_name.endswith("dot_general")
  return op.opcode == "dot" or (op.opcode == "multiply" and was_dot)


class Finder:
  def __init__(self, module: Module) -> None:
    self._arguments = {op: number for number, op in enumerate(module.entry.parameters)}
    # What each parameter of a fusion, and each value that a loop only passes on, stands for.
    self._outside: dict[Instruction, Instruction] = {}
    for computation in module.computations():
      for op in computation.instructions:
        if op.opcode == "fusion":
          self._outside.update(zip(Fusion.of(op).calls.parameters, op.operands))
        elif op.opcode == "while" and op.operands[0].opcode == "tuple":
          self._add_invariants(op.attrs["body"], op.operands[0])

  def _add_invariants(self, body: Computation, initial: Instruction) -> None:
    for number in buffer_plan.unchanged_leaves(body):
      self._outside[body.root.operands[number]] = initial.operands[number]

  def find(self, value: Instruction, depth: int = 0) -> Sparse | None:
    value, makers = self._trace(value)
    if kind := self._kind(value):
      return Sparse(kind, makers)
    is_masked = value.opcode == "select" and self._is_zero(value.operands[2])
    factors = value.operands if value.opcode == "multiply" else value.operands[:is_masked]
    for factor in factors if depth < _DEEPEST else ():
      if (found := self.find(factor, depth + 1)) and found.kind != "mostly constant":
        return Sparse(found.kind, makers + found.makers)
    return None

  def argument(self, value: Instruction) -> int | None:
    """The number of the program's argument that the value is a view of. Only a run sees those."""
    return self._arguments.get(self._trace(value)[0])

  def _trace(self, value: Instruction) -> tuple[Instruction, tuple[Instruction, ...]]:
    """The op that computes the value's elements, and the fusions on the way to it."""
    fusions = []
    for _ in range(_LONGEST_CHAIN):
      holder = value.operands[0] if value.opcode == "get-tuple-element" else value
      if value in self._outside:
        value = self._outside[value]
      elif value.opcode in _VIEWS:
        value = value.operands[0]
      elif holder.opcode == "fusion":
        fusions.append(holder)
        root = Fusion.of(holder).calls.root
        is_element = holder is not value and root.opcode == "tuple"
        value = root.operands[value.attrs["index"]] if is_element else root
      else:
        break
    return value, tuple(fusions)

  def _kind(self, value: Instruction) -> str:
    if value.opcode == "compare" and value.attrs["direction"] == "EQ":
      return ("", "one-hot", "diagonal")[sum(map(self._counts_up, value.operands))]
    if value.opcode == "scatter" and value.shape.is_array:
      # Nobody wrote the scatter that is a gather's gradient, so nobody can change it.
      is_gradient = value.metadata is not None and "transpose(" in value.metadata.op_name
      base, _, updates = value.operands
      is_few = updates.shape.size * _ONE_IN <= value.shape.size
      return "mostly zero" if is_few and not is_gradient and self._is_zero(base) else ""
    if value.opcode == "constant" and value.shape.is_array and value.shape.size >= _SAMPLES:
      places = np.random.default_rng(0).integers(value.shape.size, size=_SAMPLES)
      sample = collections.Counter(value.attrs["literal"].flat[places].tolist())
      ((commonest, count),) = sample.most_common(1)
      if (_SAMPLES - count) * _ONE_IN <= _SAMPLES:
        return "mostly constant" if commonest else "mostly zero"
    return ""

  def _counts_up(self, value: Instruction) -> bool:
    value, _ = self._trace(value)
    if value.opcode == "iota":
      return bool(value.shape.dims[value.attrs["iota_dimension"]] >= _ONE_IN)
    if value.opcode != "constant" or not value.shape.is_array or value.shape.size < _ONE_IN:
      return False
    return np.array_equal(value.attrs["literal"].flat[:_ONE_IN], range(_ONE_IN))

  def _is_zero(self, value: Instruction) -> bool:
    value, _ = self._trace(value)
    return value.opcode == "constant" and value.shape.size == 1 and not value.attrs["literal"].any()
