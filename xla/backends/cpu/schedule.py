"""Chooses how to run a nest: along which loop to vectorise, how wide, and what to unroll."""

import dataclasses
import math

from hlox.xla.backends.cpu import loop_costs
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import sizes
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import reduction_trees

_MOST_SYMBOLIC_REGIONS = 3
_BLOCK_CHAIN = 64  # The steps of a block: enough to hide the cost of starting and ending it.


@dataclasses.dataclass(frozen=True)
class Schedule:
  """How to run a nest.

  Attributes:
    vector: The variable that runs across the lanes.
    together: For each variable, how many iterations one turn of its loop does, if more than one.
    chains: How many partial totals a reduction keeps. Steps done together take turns among them.
    blocks: For a step whose loop is too long for one total, how many turns have totals of their
      own, then how many within those, and so on.
    split: The variables whose loops are cut wherever a condition changes.
    cycles: About how long the nest takes.
    code: About how many instructions it becomes.
  """

  vector: ix.Var | None
  together: dict[ix.Var, int]
  chains: int
  blocks: dict[ix.Var, list[int]]
  split: frozenset[ix.Var]
  cycles: float
  code: int


def code_budget(cycles: float, machine: Machine) -> float:
  """How much code it is worth compiling for work that takes `cycles` in all."""
  loops = machine.tuning.cpu.loops
  return min(loops.max_code, max(loops.min_code, cycles / loops.cycles_per_instruction))


def choose(nest: Nest, machine: Machine, runs: float) -> Schedule:
  """The schedule for a nest that is run `runs` times."""
  model = loop_costs.Model(nest, machine)
  candidates = [(model.cycles(var), var) for var in (*_vectorisable(nest), None)]
  cycles, vector = min(candidates, key=lambda candidate: candidate[0])
  budget = code_budget(cycles * runs, machine)
  together = {} if vector is None else _together(nest, vector, model, budget)
  if (chains := _chains(nest, together, model)) > 1:
    together[nest.steps[-1]] = chains
  code = max(1, int(model.instructions))
  for var, count in together.items():
    code *= (1 if var is vector else count) * (2 if var.extent % count else 1)
  split = set()
  innermost_first = nest.variables[::-1]
  for var in sorted(innermost_first, key=lambda var: var is not vector):
    regions = _regions(nest, var)
    is_loop = var is vector or together.get(var) != var.extent
    if regions > 1 and is_loop and code * regions <= (4 * budget if var is vector else budget):
      split.add(var)
      code *= regions
  blocks = _blocks(nest, vector, together, chains)
  return Schedule(vector, together, chains, blocks, frozenset(split), cycles, code)


def _together(
  nest: Nest, vector: ix.Var, model: loop_costs.Model, budget: float
) -> dict[ix.Var, int]:
  together: dict[ix.Var, int] = {}
  unrolled = 1
  for var, count in _unrolling(nest, vector, model):
    is_tiny = var.usual <= loop_costs.MAX_TINY_EXTENT
    if model.instructions * unrolled * count <= (model.tuning.max_code if is_tiny else budget):
      together[var] = count
      unrolled *= count
  together[vector] = min(_lanes(nest, vector, unrolled, model, budget), 64, vector.usual)
  if sizes.is_symbolic(vector.extent):
    together[vector] = vectors.lanes_for(together[vector])
  return together


def _chains(nest: Nest, together: dict[ix.Var, int], model: loop_costs.Model) -> int:
  """Into how many partial totals to deal a reduction's last steps, if it has too few of its own."""
  if nest.kind is not Kind.REDUCE or not together or not nest.combiners[0].identities:
    return 1
  if not nest.steps or nest.steps[-1].usual < 16 or any(var in together for var in nest.steps):
    return 1
  registers = -(-math.prod(together.values()) // model.width)
  return max(1, model.tuning.accumulators // vectors.lanes_for(registers))


def _blocks(
  nest: Nest, vector: ix.Var | None, together: dict[ix.Var, int], chains: int
) -> dict[ix.Var, list[int]]:
  """Cuts the steps into blocks, so that no total takes more than `MAX_CHAIN` in a row."""
  can_cut = nest.kind is Kind.SCAN or (nest.kind is Kind.REDUCE and nest.combiners[0].neutral)
  if not can_cut or not nest.combiners[0].rounds:
    return {}
  blocks: dict[ix.Var, list[int]] = {}
  chain = 1
  innermost_first = nest.steps[::-1]
  for var in sorted(innermost_first, key=lambda var: var is not vector):
    at_once = together.get(var, 1)
    chain *= 1 if var is vector else max(1, at_once // chains)
    turns, block = -(-_longest(var, at_once) // at_once), 1
    while chain * -(-turns // block) > reduction_trees.MAX_CHAIN:
      block *= max(1, _BLOCK_CHAIN // chain)
      blocks.setdefault(var, []).insert(0, block)
      chain = 1
    chain *= -(-turns // block)
  return blocks


def _longest(var: ix.Var, at_once: int) -> int:
  """The extent that a sum's blocks are made for."""
  if not sizes.is_symbolic(var.extent):
    return var.extent
  return min(sizes.highest(var.extent), at_once * _BLOCK_CHAIN**2 * reduction_trees.MAX_CHAIN)


def _regions(nest: Nest, var: ix.Var) -> int:
  """Into how many parts a loop may be cut. Fixing an outer variable can show more boundaries."""
  if sizes.is_symbolic(var.extent):
    if nest.kind is Kind.SCAN and var in nest.steps:
      return 1  # A part's last turn has idle lanes, whose total the next part would start from.
    # Their order is unknown, so the cuts of one pad or concatenate are all that proofs can follow.
    regions = len(nests.symbolic_regions(nest.conditions, var))
    return regions if regions <= _MOST_SYMBOLIC_REGIONS else 1
  boundaries = len(nests.boundaries(nest.conditions, var))
  coupled = sum(var in condition.vars and len(condition.vars) > 1 for condition in nest.conditions)
  return 1 + max(boundaries, min(2 * coupled, 4))


def _vectorisable(nest: Nest) -> list[ix.Var]:
  """The candidates, innermost first, since that one wins a tie."""
  if nest.kind is Kind.SCATTER:
    return list(reversed(nest.window))
  reorders = nest.kind is Kind.REDUCE and nest.combiners[0].reorders and not nest.guards
  across = nest.kind is Kind.SCAN or reorders
  return [*reversed(nest.loops), *reversed(nest.steps if across else ())]


def _unrolling(nest: Nest, vector: ix.Var, model: loop_costs.Model) -> list[tuple[ix.Var, int]]:
  """Loops whose iterations are better done several at once, and how many."""
  found: dict[ix.Var, int] = {}
  others = [var for var in loop_costs.unrollable(nest) if var is not vector]
  for node in model.accesses:
    var = next((var for var in others if node.index.usual_stride(var) == 1), None)
    if var is not None and (node.index.usual_stride(vector) or 0) > 1:
      # Neighbouring iterations then move whole rows, which are transposed in registers.
      square = min(model.width, 16, 1 << (var.usual.bit_length() - 1))
      whole = max(loop_costs.MAX_TINY_EXTENT, min(model.width, 16) if var in nest.steps else 0)
      found[var] = var.usual if var.usual <= whole else square
  if nest.kind is Kind.MAP and others and not found and _has_weights(model, vector, others[0]):
    return [_register_tile(others[0])]
  if (
    nest.kind is not Kind.REDUCE
    or found
    or model.instructions > model.tuning.load_bound_instructions
  ):
    return list(found.items())
  varying = [n for n in model.accesses if vector in n.vars and not n.vars.isdisjoint(nest.steps)]
  for var in others:
    unconditional = not any(var in condition.vars for condition in nest.conditions)
    if unconditional and var in nest.loops and any(var not in node.vars for node in varying):
      return [_register_tile(var)]
  return []


def _register_tile(var: ix.Var) -> tuple[ix.Var, int]:
  """Some iterations to do at once, so that what one loads serves the others too."""
  dividing = (count for count in (4, 6, 5, 3) if var.usual % count == 0)
  return var, var.usual if var.usual <= 7 else next(dividing, 4)


def _has_weights(model: loop_costs.Model, vector: ix.Var, var: ix.Var) -> bool:
  """Whether each turn of `var` loads many of the same vectors, as in a depthwise convolution."""
  shared = sum(vector in node.vars and var not in node.vars for node in model.accesses)
  return shared >= model.tuning.shared_loads and vector.usual >= 4 * model.width


def _is_dense(model: loop_costs.Model, vector: ix.Var) -> bool:
  """Whether the nest would gain from more lanes than a register has."""
  nest = model.nest
  strided = any(
    abs(n.index.usual_stride(vector) or 2) > 1 for n in model.accesses if vector in n.vars
  )
  is_serial = nest.kind is Kind.SCATTER or (nest.kind is Kind.SCAN and vector in nest.steps)
  return not strided and not is_serial


def _lanes(
  nest: Nest, vector: ix.Var, unrolled: int, model: loop_costs.Model, budget: float
) -> int:
  """More lanes than a register has make independent chains of instructions, which overlap."""
  width, extent = model.width, vector.usual
  if sizes.is_symbolic(vector.extent):
    # The last turn is masked, and costs as much as a full one.
    return (
      2 * width if extent >= 16 * width and unrolled == 1 and _is_dense(model, vector) else width
    )
  if not _is_dense(model, vector):
    return width
  if nest.kind is Kind.MAP:
    pays = unrolled == 1 and 12 < 2 * model.instructions <= budget
    return 2 * width if pays and (extent % (2 * width) == 0 or extent >= 8 * width) else width
  room = model.machine.vector_registers // 2 // (unrolled * len(nest.values))
  room = min(room, model.tuning.accumulators, int(2 * budget / model.instructions))
  registers = extent // width
  if vector in nest.steps:
    registers //= 2  # Each accumulator costs a step when the lanes are combined.
    room = min(room, model.tuning.accumulators // unrolled)
  elif extent <= room * width:
    return extent
  fitting = [n for n in (4, 2) if n <= min(room, registers)]
  dividing = [n for n in fitting if extent % (n * width) == 0 or registers >= 4 * n]
  return width * max(dividing or fitting or [1])
