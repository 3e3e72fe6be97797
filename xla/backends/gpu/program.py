"""What the GPU back end makes of a module: PTX, and the steps that the runtime puts on a stream."""

import dataclasses
from typing import NamedTuple, TypeAlias

ALIGNMENT = 256  # Of every buffer that a program is given.


class Slice(NamedTuple):
  """Bytes of device memory.

  Buffers are numbered: the leaves of the parameters, the leaves of the result, the arena, and the
  constants. An output that aliases a parameter has the same address as it.
  """

  buffer: int
  offset: int
  size: int


@dataclasses.dataclass(frozen=True)
class Launch:
  """Runs a kernel of the PTX, which takes one pointer for each argument.

  Attributes:
    name: Here and in the other steps, the instruction of the optimised module that it serves.
  """

  name: str
  kernel: str
  grid: tuple[int, int, int]
  block: tuple[int, int, int]
  arguments: tuple[Slice, ...]


@dataclasses.dataclass(frozen=True)
class Copy:
  """The slices have one size, and are either disjoint or, through donation, the same."""

  name: str
  source: Slice
  target: Slice


@dataclasses.dataclass(frozen=True)
class Fill:
  name: str
  target: Slice
  byte: int


@dataclasses.dataclass(frozen=True)
class LibraryCall:
  """Calls a function that the runtime has registered: a product, a collective, a custom call.

  Attributes:
    arguments: The leaves of the operands, then those of the result, then scratch memory.
    settings: Integers in a form that is the function's own, as `opaque` is.
  """

  name: str
  function: str
  arguments: tuple[Slice, ...]
  settings: tuple[int, ...] = ()
  opaque: bytes = b""


@dataclasses.dataclass(frozen=True)
class While:
  """Runs `condition`, reads the byte at `predicate`, runs `body` unless it is zero, and repeats.

  With a `trip_count`, it only runs `body` that often, so the host never waits for the device.
  """

  name: str
  condition: tuple["Step", ...]
  predicate: Slice
  body: tuple["Step", ...]
  trip_count: int | None = None


@dataclasses.dataclass(frozen=True)
class Conditional:
  """`selector` is a pred, where true means the first branch, or an s32, out of range the last."""

  name: str
  selector: Slice
  branches: tuple[tuple["Step", ...], ...]


Step: TypeAlias = Launch | Copy | Fill | LibraryCall | While | Conditional


@dataclasses.dataclass(frozen=True)
class Program:
  """It holds no address, so it can be stored.

  Attributes:
    constants: Copied to each device once, when the program is loaded.
    temp_bytes: The size of the arena.
    blocks: Whether it may wait for another device or for the host.
  """

  ptx: str
  steps: tuple[Step, ...]
  constants: bytes
  temp_bytes: int
  blocks: bool
