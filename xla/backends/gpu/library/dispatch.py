"""Which instructions are calls to functions of the runtime, and who plans each."""

from collections.abc import Sequence

from hlox.xla.backends.gpu import program
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction


def prepare(computation: Computation) -> Computation:
  """Puts products and decompositions in the forms that the libraries take. Runs before fusion."""
  return computation


def is_library_call(op: Instruction) -> bool:
  return False


def scratch_bytes(op: Instruction) -> int:
  return 0


def in_place(op: Instruction) -> tuple[tuple[int, int], ...]:
  """Pairs (result leaf, operand leaf) that must be one slice, which holds the operand."""
  return ()


def blocks(op: Instruction) -> bool:
  """Whether the call may wait for another device or for the host."""
  return False


def plan(op: Instruction, arguments: Sequence[program.Slice]) -> program.LibraryCall:
  """`arguments` are the leaves of the operands and of the result, then any scratch memory."""
  raise HloError(f"{op.name}: no library of the GPU runs {op.opcode}")
