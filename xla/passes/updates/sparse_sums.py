"""Adds an array that is nearly all zeros to another by its patches, in place.

The gradient of a loop that reads `x[i]` adds such an array to a total on every trip. What is left of
each addition is `total + 0`, which `negative_zeros` deals with.
"""

from collections.abc import Sequence
import functools

from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import dead_code
from hlox.xla.passes import loops
from hlox.xla.passes import rewrite
from hlox.xla.passes.updates import patches

# Outside loops, a sum is left whole for so many terms, or elements in all. They fuse well enough,
# and are quicker to compile.
_DENSE_TERMS = 8
_DENSE_ELEMENTS = 1 << 22


def add_patches(module: Module) -> Module:
  repeated = loops.names_of_repeated_computations(module)
  return rewrite.map_computations(module, functools.partial(_transform, repeated=repeated))


def _transform(computation: Computation, repeated: set[str]) -> Computation:
  known: dict[Instruction, Sequence[patches.Patch]] = {}
  counts: dict[Instruction, int] = {}  # How many patches each sum has had added so far.

  def is_left_whole(op: Instruction, count: int) -> bool:
    is_short = count <= _DENSE_TERMS or count * op.shape.size <= _DENSE_ELEMENTS
    return is_short and computation.name not in repeated

  def rule(op: Instruction) -> Instruction | None:
    if found := patches.of(op, known):
      known[op] = found
    if op.opcode != "add":
      return None
    total, term = sorted(op.operands, key=lambda x: (x in known, -len(known.get(x, ()))))
    if term not in known or patches.is_positive_zero(term):
      return None
    count = counts[op] = counts.get(total, 0) + len(known[term])
    # In a loop, a sparse sum waits for the total that it will be added to.
    if is_left_whole(op, count) or (found and computation.name in repeated):
      return None
    for patch in known[term]:
      total = patch.add_to(total)
    counts[total] = count
    return total

  result = rewrite.rewrite(computation, rule)
  return computation if result is computation else dead_code.prune(result)
