"""Estimates how long a nest takes, well enough to compare ways of vectorising it."""

import collections
import math

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import accesses
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.machine import op_costs
from hlox.xla.machine.description import Machine

MAX_TINY_EXTENT = 12  # A loop this short is unrolled whole, if an outer one is vectorised.


def unrollable(nest: Nest) -> list[ix.Var]:
  """The variables of which several iterations can be done at once, innermost first."""
  if nest.guards:
    return []
  if nest.kind is not Kind.REDUCE:
    steps = []
  elif nest.combiners[0].identities:
    steps = [var for var in nest.steps if var.usual <= MAX_TINY_EXTENT]
  else:
    # Other combiners are slow or unable to combine a vector's lanes, so transposing pays at any
    # length. Only the last step can be unrolled without changing the order.
    steps = list(nest.steps[-1:])
  return [*reversed(steps), *reversed(nest.loops)]


class Model:
  """The costs of one nest.

  Attributes:
    width: How many of its elements fill a register.
    accesses: Its loads and targets that move with a loop.
    instructions: About how many instructions one iteration is.
  """

  def __init__(self, nest: Nest, machine: Machine) -> None:
    self.nest = nest
    self.machine = machine
    self.tuning = machine.tuning.cpu.loops
    self._costs = machine.tuning.cpu.costs
    self._arithmetic: dict[frozenset[ix.Var], float] = collections.defaultdict(float)
    widths = {max(t.type.bytes, 4 * t.type.is_float) for t in nest.targets if t.type is not et.PRED}
    for node in nest.nodes:
      if node.vars and node.type is not et.PRED:
        widths.add(max(node.type.bytes, 4 * node.type.is_float))
      if node.op is not ex.LOAD and node.vars:
        cost = op_costs.cost(node.op, node.args[-1].type) if node.index is ix.ZERO else 2
        self._arithmetic[node.vars] += cost
    wide = [size for size in widths if size >= 4]
    self.width = machine.vector_bytes // (min(wide) if wide else max(widths, default=1))
    self._combining = sum(
      op_costs.cost(i.opcode, i.shape.type)
      for combiner in nest.combiners
      for i in combiner.computation.instructions
      if i.operands and i.opcode != "tuple"
    )
    self.accesses = [node for node in nest.indexed if node.op is ex.LOAD]
    self.instructions = sum(self._arithmetic.values()) + len(self.accesses) + self._combining

  def cycles(self, vector: ix.Var | None) -> float:
    """About how long the nest takes if it is vectorised along `vector`."""
    nest = self.nest
    extent = vector.usual if vector else 1
    lanes = min(self.width, vectors.lanes_for(extent))
    turns = nest.usual_iterations / extent * -(-extent // lanes)
    outside = (
      nest.usual_iterations / extent
    )  # How often what the vector loop doesn't change is redone.
    control = turns + outside
    combining = turns * self._combining
    arithmetic = sum(
      cost * (turns if vector in variables else outside)
      for variables, cost in self._arithmetic.items()
    )
    outputs = turns / math.prod(v.usual for v in nest.steps) if nest.kind is Kind.REDUCE else turns
    accessing = 0.0
    for node in self.accesses:
      is_target = node in nest.targets
      count = outputs if is_target else turns if vector in node.vars else outside
      accessing += count * (self._access(node, vector, lanes, is_target=is_target) if vector else 1)
    instructions = control + combining + arithmetic + accessing + self._waits(vector, lanes, turns)
    buffers = {node.data for node in self.accesses}
    moved = sum(min(sizes.typical(b.size), nest.usual_iterations) * b.type.bytes for b in buffers)
    costs = self._costs
    return instructions / costs.instructions_per_cycle + moved / costs.bytes_streamed_per_cycle

  def _waits(self, vector: ix.Var | None, lanes: int, turns: float) -> float:
    """What is lost to combining the lanes of a vector, or to each step waiting for the last."""
    nest, wait = self.nest, self._costs.dependent_step
    if vector in nest.steps:
      rounds = (lanes.bit_length() - 1) * (self._combining + len(nest.values))
      rows = math.prod(var.usual for var in nest.loops)
      return rounds * turns if nest.kind is Kind.SCAN else (2 * rounds + wait) * rows
    return wait * nest.usual_iterations if vector is None and nest.kind is not Kind.MAP else 0

  def _access(self, node: ex.Node, vector: ix.Var, lanes: int, *, is_target: bool) -> float:
    stride = node.index.usual_stride(vector)
    one_by_one = lanes * (self._costs.lone_store if is_target else self._costs.lone_load)
    if stride is None:
      return one_by_one
    if abs(stride) <= 1:
      return 2 if stride == -1 else 1
    row = next((var.usual for var in unrollable(self.nest) if node.index.usual_stride(var) == 1), 0)
    if row and stride > 0 and (not is_target or stride == row <= MAX_TINY_EXTENT):
      # Rows are transposed in registers, in a logarithmic number of steps if they divide evenly.
      is_even = stride > lanes or stride & (stride - 1) == 0
      is_even |= not is_target and stride > accesses.MAX_DEALT_ROW
      return 2 + (min(stride, lanes).bit_length() if is_even else stride)
    is_shuffled = abs(stride) <= accesses.MAX_SHUFFLED_STRIDE and not is_target
    return 2 * abs(stride) if is_shuffled else one_by_one
