"""Chooses how to run a nest: along which loop to vectorise, how wide, and what to unroll."""

import collections
import dataclasses
import math

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.llvm import accesses
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.target import Target
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et

_MAX_CODE = 1200  # Instructions that unrolling and splitting may make of one nest.
_CYCLES_PER_INSTRUCTION = 100  # What a nest must take in all to pay for compiling one more.
_MAX_TINY_EXTENT = 8
_ACCUMULATORS = 4  # Independent chains that hide the latency of an addition.


@dataclasses.dataclass(frozen=True)
class Schedule:
  """How to run a nest.

  Attributes:
    vector: The variable that runs across the lanes.
    together: For each variable, how many iterations one turn of its loop does, if more than one.
    split: The variables whose loops are cut wherever a condition changes.
    cycles: About how long the nest takes.
    code: About how many instructions it becomes.
  """

  vector: ix.Var | None
  together: dict[ix.Var, int]
  split: frozenset[ix.Var]
  cycles: float
  code: int


def code_budget(cycles: float) -> float:
  """How much code it is worth compiling for work that takes `cycles` in all."""
  return min(_MAX_CODE, max(60, cycles / _CYCLES_PER_INSTRUCTION))


def choose(nest: Nest, target: Target, runs: float) -> Schedule:
  """The schedule for a nest that is run `runs` times."""
  model = _CostModel(nest, target)
  cycles, vector = min(
    ((model.cycles(var), var) for var in [*_vectorisable(nest), None]), key=lambda pair: pair[0]
  )
  budget = code_budget(cycles * runs)
  code = max(1, int(model.instructions))
  together: dict[ix.Var, int] = {}
  if vector is not None:
    for var, count in _unrolling(nest, vector, model.width):
      if code * count <= (_MAX_CODE if count == var.extent else 2 * budget):
        together[var] = count
        code *= count
    lanes = model.width * _widening(nest, vector, math.prod(together.values()), model, budget)
    together[vector] = min(lanes, 64, vector.extent)
    if nest.kind is Kind.REDUCE and nest.steps and nest.steps[-1] is not vector:
      chains = math.prod(together.values()) // min(model.width, together[vector])
      if chains < _ACCUMULATORS and nest.combiners[0].identities and nest.steps[-1].extent >= 16:
        together[nest.steps[-1]] = _ACCUMULATORS // vectors.lanes_for(chains)
  split = set()
  for var in sorted(nest.variables[::-1], key=lambda var: var is not vector):
    regions = len(nests.boundaries(nest.conditions, var)) + 1
    is_loop = var is vector or together.get(var) != var.extent
    if regions > 1 and is_loop and code * regions <= (2 * budget if var is vector else budget):
      split.add(var)
      code *= regions
  return Schedule(vector, together, frozenset(split), cycles, code)


def _vectorisable(nest: Nest) -> list[ix.Var]:
  """The candidates, innermost first, since that one wins a tie."""
  if nest.kind is Kind.SCATTER:
    return list(reversed(nest.window))
  across = nest.kind is Kind.SCAN or (nest.kind is Kind.REDUCE and nest.combiners[0].reorders)
  return [*reversed(nest.loops), *reversed(nest.steps if across else ())]


def _accesses(nest: Nest) -> list[ex.Node]:
  return [node for node in nest.indexed if node.op is ex.LOAD]


def _unrolling(nest: Nest, vector: ix.Var, width: int) -> list[tuple[ix.Var, int]]:
  """Loops whose iterations are better done several at once, and how many."""
  if nest.kind is Kind.SCATTER:
    return []
  found: dict[ix.Var, int] = {}
  others = [var for var in reversed(nest.loops) if var is not vector]
  for node in _accesses(nest):
    stride = node.index.stride(vector) or 0
    var = next((var for var in others if node.index.stride(var) == 1), None)
    if stride > 1 and var is not None:
      # Neighbouring iterations then move whole rows, which are transposed in registers.
      found[var] = (
        var.extent if var.extent <= _MAX_TINY_EXTENT else min(width, 16, _floor_two(var.extent))
      )
  if nest.kind is Kind.REDUCE and not found:
    varying = [
      node
      for node in _accesses(nest)
      if vector in node.vars and not node.vars.isdisjoint(nest.steps)
    ]
    for var in others:
      if any(var not in node.vars for node in varying):
        # A register tile: what one iteration loads serves the others too.
        dividing = (count for count in (4, 6, 5, 3) if var.extent % count == 0)
        return [(var, var.extent if var.extent <= 6 else next(dividing, 4))]
  return list(found.items())


def _floor_two(number: int) -> int:
  return 1 << (number.bit_length() - 1)


def _widening(nest: Nest, vector: ix.Var, unrolled: int, model: "_CostModel", budget: float) -> int:
  """How many registers' worth of lanes to do at once, so that independent chains overlap."""
  if any(
    abs(node.index.stride(vector) or 2) > 1 for node in _accesses(nest) if vector in node.vars
  ):
    return 1
  registers = vector.extent // model.width
  if nest.kind is Kind.MAP:
    return 2 if registers >= 4 and unrolled == 1 and 12 < 2 * model.instructions <= budget else 1
  if nest.kind is Kind.SCATTER or (nest.kind is Kind.SCAN and vector in nest.steps):
    return 1
  room = model.target.vector_registers // 2 // (unrolled * len(nest.values))
  if vector in nest.steps:
    registers //= 2  # Each accumulator costs a step when the lanes are combined.
    room = min(room, _ACCUMULATORS // unrolled)
  fitting = [
    n for n in (4, 2) if n <= min(room, registers) and n * model.instructions <= 2 * budget
  ]
  dividing = [n for n in fitting if vector.extent % (n * model.width) == 0 or registers >= 4 * n]
  return max(dividing or fitting or [1])


class _CostModel:
  def __init__(self, nest: Nest, target: Target) -> None:
    self.nest, self.target = nest, target
    self._arithmetic: dict[frozenset[ix.Var], float] = collections.defaultdict(float)
    sizes = {max(t.type.bytes, 4 * t.type.is_float) for t in nest.targets if t.type is not et.PRED}
    for node in nest.nodes:
      if node.vars and node.type is not et.PRED:
        sizes.add(max(node.type.bytes, 4 * node.type.is_float))
      if node.op is not ex.LOAD and node.vars:
        cost = elementwise.cost(node.op, node.args[-1].type) if node.index is ix.ZERO else 2
        self._arithmetic[node.vars] += cost
    wide = [size for size in sizes if size >= 4]
    self.width = target.vector_bytes // (min(wide) if wide else max(sizes, default=1))
    self._combining = sum(
      elementwise.cost(i.opcode, i.shape.type)
      for combiner in nest.combiners
      for i in combiner.computation.instructions
      if i.operands and i.opcode != "tuple"
    )
    self._accesses = _accesses(nest)
    self.instructions = sum(self._arithmetic.values()) + len(self._accesses) + self._combining

  def cycles(self, vector: ix.Var | None) -> float:
    nest = self.nest
    extent = vector.extent if vector else 1
    lanes = min(self.width, vectors.lanes_for(extent))
    turns = nest.iterations / extent * -(-extent // lanes)
    outside = nest.iterations / extent  # How often what the vector loop doesn't change is redone.
    total = turns * (1 + self._combining) + outside
    for variables, cost in self._arithmetic.items():
      total += cost * (turns if vector in variables else outside)
    outputs = (
      turns if nest.kind is not Kind.REDUCE else turns / math.prod(v.extent for v in nest.steps)
    )
    for node in self._accesses:
      is_target = node in nest.targets
      count = outputs if is_target else turns if vector in node.vars else outside
      total += count * (self._access(node, vector, lanes, is_target=is_target) if vector else 1)
    if vector in nest.steps:
      rounds = (lanes.bit_length() - 1) * (self._combining + len(nest.values))
      results = math.prod(var.extent for var in nest.loops)
      total += rounds * turns if nest.kind is Kind.SCAN else (2 * rounds + 4) * results
    elif vector is None and nest.kind is not Kind.MAP:
      total += 4 * nest.iterations  # Each step waits for the one before.
    moved = sum(
      min(b.size, nest.iterations) * b.type.bytes for b in {n.data for n in self._accesses}
    )
    return total / 2 + moved / 24

  def _access(self, node: ex.Node, vector: ix.Var, lanes: int, *, is_target: bool) -> float:
    stride = node.index.stride(vector)
    if stride in (0, 1, -1):
      return 2 if stride == -1 else 1
    across = [var for var in self.nest.loops if node.index.stride(var) == 1]
    if (
      stride is not None
      and across
      and (not is_target or stride == across[0].extent <= _MAX_TINY_EXTENT)
    ):
      return 2 + min(stride, lanes).bit_length()
    if stride is not None and abs(stride) <= accesses.MAX_SHUFFLED_STRIDE and not is_target:
      return 2 * abs(stride)
    return lanes * (4 if is_target else 2.5)
