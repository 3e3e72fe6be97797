"""Packs a GPU program into the bytes that xla/pjrt/gpu/program.cc reads.

A number is a little-endian int64, and bytes and lists start with their length.

  code = ptx, constants, steps
  step = kind, name, symbol, opaque, settings, slices, bodies (each a list of steps)
"""

from collections.abc import Sequence
import enum
import struct

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.program import Step

_INT64_MAX = 2**63 - 1


class _Kind(enum.IntEnum):
  LAUNCH = 0
  COPY = 1
  FILL = 2
  LIBRARY_CALL = 3
  WHILE = 4
  CONDITIONAL = 5


def encode(compiled: program.Program) -> bytes:
  return _bytes(compiled.ptx.encode()) + _bytes(compiled.constants) + _steps(compiled.steps)


def _numbers(*values: int) -> bytes:
  return struct.pack(f"<{len(values)}q", *values)


def _bytes(data: bytes) -> bytes:
  return _numbers(len(data)) + data


def _steps(steps: Sequence[Step]) -> bytes:
  return _numbers(len(steps)) + b"".join(map(_step, steps))


def _step(step: Step) -> bytes:
  match step:
    case program.Launch(name, kernel, grid, block, arguments):
      return _record(_Kind.LAUNCH, name, arguments, grid + block, symbol=kernel)
    case program.Copy(name, source, target):
      return _record(_Kind.COPY, name, (source, target))
    case program.Fill(name, target, byte):
      return _record(_Kind.FILL, name, (target,), (byte,))
    case program.LibraryCall(name, function, arguments, settings, opaque):
      return _record(_Kind.LIBRARY_CALL, name, arguments, settings, symbol=function, opaque=opaque)
    case program.While(name, condition, predicate, body, trips):
      counts = () if trips is None else (min(trips, _INT64_MAX),)
      return _record(_Kind.WHILE, name, (predicate,), counts, bodies=(condition, body))
    case program.Conditional(name, selector, branches):
      return _record(_Kind.CONDITIONAL, name, (selector,), bodies=branches)


def _record(
  kind: _Kind,
  name: str,
  slices: Sequence[Slice],
  settings: Sequence[int] = (),
  *,
  symbol: str = "",
  opaque: bytes = b"",
  bodies: Sequence[Sequence[Step]] = (),
) -> bytes:
  texts = map(_bytes, (name.encode(errors="replace"), symbol.encode(), opaque))
  # No device has the memory for a program whose offsets overflow, and its run will say so.
  places = (n for x in slices for n in (x if x.offset + x.size <= _INT64_MAX else (x.buffer, 0, 0)))
  lists = _numbers(len(settings), *settings, len(slices), *places, len(bodies))
  return b"".join([_numbers(kind), *texts, lists, *map(_steps, bodies)])
