"""Describes a call to a function of the runtime, before its arrays have been given memory."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records.packing import pack

INT_MAX = 2**31 - 1  # The libraries take most sizes as an int.

_PREFIX = "hlox.gpu."


@dataclasses.dataclass(frozen=True)
class Call:
  """The first three are as in `program.LibraryCall`.

  Attributes:
    in_place: Pairs (result leaf, operand leaf) that must be one slice, which holds the operand.
    blocks: Whether it may wait for another device or for the host.
    scratch_bytes: The size of one more buffer, if it takes one.
  """

  function: str
  settings: tuple[int, ...] = ()
  opaque: bytes = b""
  in_place: tuple[tuple[int, int], ...] = ()
  blocks: bool = False
  scratch_bytes: int = 0


def emit(
  e: Emitter,
  function: str,
  operands: Sequence[Instruction],
  results: Sequence[Shape],
  settings: tuple[object, ...] = (),
  **notes: object,
) -> list[Instruction]:
  """A custom call to a library that works in its own terms, and not in those of an HLO op.

  Args:
    settings: The function's record.
    notes: Frontend attributes, which get the prefix `hlox_`. Profiles read `category` and `flops`.
  """
  config = ",".join(map(str, pack(settings)))
  shape = shapes.tuple_of(results)
  made = e.op(
    "custom-call",
    *operands,
    shape=shape,
    custom_call_target=_PREFIX + function,
    backend_config=config,
  )
  made.name = function
  if pairs := sorted((f"hlox_{name}", str(value)) for name, value in notes.items() if value):
    made.annotations = {"frontend_attributes": tuple(pairs)}
  return e.elements(made)


def emitted_function(op: Instruction) -> str:
  """The function that `emit` was given for an instruction, or "" if it made no such one."""
  target: str = op.attrs.get("custom_call_target", "")
  return target.removeprefix(_PREFIX) if target.startswith(_PREFIX) else ""


def emitted_settings(op: Instruction) -> tuple[int, ...]:
  return tuple(map(int, op.attrs["backend_config"].split(",")))


def emitted_note(op: Instruction, name: str) -> str:
  return str(dict((op.annotations or {}).get("frontend_attributes", ())).get(f"hlox_{name}", ""))
