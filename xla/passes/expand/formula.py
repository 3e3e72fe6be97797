"""What an expansion is, and the type in which its formula is computed."""

from collections.abc import Callable

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.term import Term

# Returns what replaces the instruction, or None if that is Core HLO already.
Expansion = Callable[[Emitter, Instruction], Instruction | None]


def working_type(element_type: et.ElementType) -> et.ElementType:
  """The type in which a formula for floats is computed, so that it is rounded only at the end."""
  return et.F32 if element_type.is_float and element_type.bits < 32 else element_type


def widened(e: Emitter, x: Instruction) -> Term:
  return Term(e, e.convert(x, working_type(x.shape.type)))
