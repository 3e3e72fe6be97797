"""Picks the ops on small arrays that are written out as straight-line code on registers.

That saves a call and a trip through memory, and costs compile time for every vector. So the limits
are higher for code that a loop repeats, and come down when there is much of it.
"""

from typing import NamedTuple

from hlox.xla.hlo import op_table
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.fusion import overwrites
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.fusion import shared_products

_OPCODES = (
  roles.VIEWS
  | op_table.ELEMENTWISE
  | {"concatenate", "reduce", "dot", "dynamic-update-slice", "gather", "constant", "size"}
)
_PRODUCT_WORK = 3  # A multiply-add of vectors, and a move for each factor.


class Size(NamedTuple):
  vectors: int  # Of the largest array that the op touches whole.
  work: int  # In machine instructions.


def choose(computation: Computation, machine: Machine, runs: float) -> set[Instruction]:
  """Any dot is among them: the back end has dealt with those for which `fits` is false."""
  sizes = {i: size for i in computation.instructions if (size := measure(i, machine))}
  for read in _reads_that_save_work(computation):
    sizes.pop(read, None)
  tuning = machine.tuning.passes
  for limit in _limits(runs, tuning):
    chosen = {i for i, size in sizes.items() if _within(size, limit, tuning) or i.opcode == "dot"}
    work = sum(sizes[i].work for i in chosen if sizes[i].vectors > tuning.cold_vector_limit)
    if work <= tuning.max_register_work:
      break
  return chosen


def _reads_that_save_work(computation: Computation) -> list[Instruction]:
  """Reads of a large value that nothing needs whole. A kernel computes only what they take."""
  whole = {computation.root}
  reads = []
  for op in reversed(computation.instructions):
    if op.opcode in roles.READS_PART:
      reads.append(op)
      whole.update(op.operands[1:])
    elif op.opcode != "reshape" or op in whole:
      whole.update(op.operands)

  def is_avoidable(array: Instruction) -> bool:
    is_computed = roles.role(array) in (roles.Role.VIEW, roles.Role.ELEMENT)
    return is_computed and array not in whole and not roles.is_small(array.shape)

  return [op for op in reads if is_avoidable(overwrites.memory_of(op.operands[0]))]


def fits(instruction: Instruction, machine: Machine, runs: float) -> bool:
  size, tuning = measure(instruction, machine), machine.tuning.passes
  return size is not None and _within(size, _limits(runs, tuning)[0], tuning)


def _limits(runs: float, tuning: Passes) -> tuple[int, ...]:
  return tuning.hot_vector_limits if runs >= tuning.hot_runs else (tuning.cold_vector_limit,)


def _within(size: Size, limit: int, tuning: Passes) -> bool:
  return size.vectors <= limit and size.work <= tuning.max_register_op_work


def measure(instruction: Instruction, machine: Machine) -> Size | None:
  """How much code an op would be, or None if it cannot be done in registers."""
  opcode, operands = instruction.opcode, instruction.operands
  if opcode not in _OPCODES or symbolic.has_sizes(instruction):
    return None
  touched = [*instruction.shape.leaves(), *(operand.shape for operand in operands)]
  if opcode in roles.READS_PART:
    del touched[1]
  elif opcode == "dynamic-update-slice" and not roles.is_small(instruction.shape):
    del touched[:2]
  if not all(map(roles.is_small, touched)):
    return None
  most_slices = machine.tuning.passes.max_register_gather_slices
  if opcode == "gather" and roles.index_vectors(instruction) > most_slices:
    return None
  vectors = -(-max(s.size * max(s.type.bytes, 4) for s in touched) // machine.vector_bytes)
  if opcode == "dot":
    products = dots.sizes(instruction).depth * instruction.shape.bytes // machine.vector_bytes
    return Size(vectors, _PRODUCT_WORK * max(vectors, products))
  if opcode == "reduce":
    return Size(vectors, 2 * vectors * len(instruction.attrs["to_apply"].instructions) // 3)
  if opcode in op_table.ELEMENTWISE:
    return Size(vectors, vectors * shared_products.cost(instruction))
  return Size(vectors, 0 if opcode in ("reshape", "broadcast", "constant") else vectors)
