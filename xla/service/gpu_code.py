"""Packs a GPU program into the bytes that xla/pjrt/gpu/program.cc reads.

A number is a little-endian int64, and bytes and lists start with their length.

  code = ptx, constants, steps
  step = kind, name, symbol, opaque, settings, slices, bodies (each a list of steps)
"""

from collections.abc import Sequence
import struct

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu.program import Slice
from hlox.xla.backends.gpu.program import Step
from hlox.xla.kernels.records import gpu as records
from hlox.xla.kernels.records.gpu import StepKind
from hlox.xla.kernels.records.packing import pack

_INT64_MAX = 2**63 - 1


def encode(compiled: program.Program) -> tuple[bytes, bytes, bytes]:
  """The three parts of the code."""
  return _bytes(compiled.ptx.encode()), _bytes(compiled.constants), _steps(compiled.steps)


def _numbers(*values: int) -> bytes:
  return struct.pack(f"<{len(values)}q", *values)


def _bytes(data: bytes) -> bytes:
  return _numbers(len(data)) + data


def _steps(steps: Sequence[Step]) -> bytes:
  return _numbers(len(steps)) + b"".join(map(_step, steps))


def _step(step: Step) -> bytes:
  match step:
    case program.Launch(name, kernel, grid, block, arguments):
      sizes = pack(records.Launch(grid, block))
      return _record(StepKind.LAUNCH, name, arguments, sizes, symbol=kernel)
    case program.Copy(name, source, target):
      return _record(StepKind.COPY, name, (source, target))
    case program.Fill(name, target, byte):
      return _record(StepKind.FILL, name, (target,), pack(records.Fill(byte)))
    case program.LibraryCall(name, function, arguments, settings, opaque):
      return _record(
        StepKind.LIBRARY_CALL, name, arguments, settings, symbol=function, opaque=opaque
      )
    case program.While(name, condition, predicate, body, trips):
      counts = () if trips is None else pack(records.CountedLoop(min(trips, _INT64_MAX)))
      return _record(StepKind.WHILE, name, (predicate,), counts, bodies=(condition, body))
    case program.Conditional(name, selector, branches):
      return _record(StepKind.CONDITIONAL, name, (selector,), bodies=branches)


def _record(
  kind: StepKind,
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
