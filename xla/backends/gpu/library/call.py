"""Describes a call to a function of the runtime, before its arrays have been given memory."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape

INT_MAX = 2**31 - 1  # The libraries take most sizes as an int.

_PREFIX = "hlox.gpu."


@dataclasses.dataclass(frozen=True)
class Call:
  """The first three are as in `program.LibraryCall`.

  Attributes:
    in_place: Pairs (result leaf, operand leaf) that must be one slice, which holds the operand.
    blocks: Whether it may wait for another device or for the host.
  """

  function: str
  settings: tuple[int, ...] = ()
  opaque: bytes = b""
  in_place: tuple[tuple[int, int], ...] = ()
  blocks: bool = False


def emit(
  e: Emitter,
  function: str,
  operands: Sequence[Instruction],
  results: Sequence[Shape],
  *,
  flags: Sequence[int] = (),
) -> list[Instruction]:
  """A custom call to a library that works in its own terms, and not in those of an HLO op."""
  attrs = {"custom_call_target": _PREFIX + function, "backend_config": ",".join(map(str, flags))}
  made = e.op("custom-call", *operands, shape=shapes.tuple_of(results), **attrs)
  made.name = function
  return e.elements(made)


def emitted_function(op: Instruction) -> str:
  """The function that `emit` was given for an instruction, or "" if it made no such one."""
  target: str = op.attrs.get("custom_call_target", "")
  return target.removeprefix(_PREFIX) if target.startswith(_PREFIX) else ""


def emitted_flags(op: Instruction) -> tuple[int, ...]:
  return tuple(int(flag) for flag in op.attrs["backend_config"].split(",") if flag)
