"""Adds an array that is nearly all zeros to another by its patches, in place.

The gradient of a loop that reads `x[i]` adds such an array to a total on every trip. What is left
of each addition is `total + 0`, which `negative_zeros` deals with.
"""

from collections.abc import Callable, Sequence
import functools
import itertools

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.loops.updates import patches
from hlox.xla.passes.loops.updates import zero_signs
from hlox.xla.passes.simplify import dead_code


def add_patches(module: Module, machine: Machine) -> Module:
  repeated = loops.names_of_repeated_computations(module)
  originals = iter(module.computations())

  @functools.cache
  def signed_sums() -> set[zero_signs.Value]:
    sums = (op for c in module.computations() for op in c.instructions if op.opcode == "add")
    return zero_signs.Flow(module).may_hold_negative_zero(sums)

  def transform(computation: Computation) -> Computation:
    original = next(originals)
    return _transform(
      computation,
      lambda position: original.instructions[position] in signed_sums(),
      machine.tuning.passes,
      in_loop=computation.name in repeated,
    )

  return rewrite.map_computations(module, transform)


def _transform(
  computation: Computation,
  may_be_negative_zero: Callable[[int], bool],
  tuning: Passes,
  *,
  in_loop: bool,
) -> Computation:
  positions = itertools.count()
  known: dict[Instruction, Sequence[patches.Patch]] = {}
  counts: dict[Instruction, int] = {}  # How many patches each sum has had added so far.

  def is_left_whole(op: Instruction, count: int) -> bool:
    is_short = count <= tuning.dense_sum_terms or count * op.shape.size <= tuning.dense_sum_elements
    return is_short and not in_loop

  def rule(op: Instruction) -> Instruction | None:
    position = next(positions)
    if found := patches.of(op, known):
      known[op] = found
    if op.opcode != "add":
      return None
    total, term = sorted(op.operands, key=lambda x: (x in known, -len(known.get(x, ()))))
    if term not in known or patches.is_positive_zero(term):
      return None
    count = counts[op] = counts.get(total, 0) + len(known[term])
    # In a loop, a sparse sum waits for the total that it will be added to.
    if is_left_whole(op, count) or (found and in_loop):
      return None
    if patches.Zeros(are_exact=False) in known[term] and may_be_negative_zero(position):
      return None
    for patch in known[term]:
      total = patch.add_to(total)
    counts[total] = count
    return total

  result = rewrite.rewrite(computation, rule)
  return computation if result is computation else dead_code.prune(result)
