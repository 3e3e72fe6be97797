"""Describes a call from compiled code to a precompiled `LibraryFunction` of xla/kernels/abi.h."""

import dataclasses
from typing import NamedTuple

from hlox.xla.hlo import ir


class IfEmpty(NamedTuple):
  """Other settings, for the runs in which a symbolic size is zero."""

  size: int
  settings: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class LibraryCall:
  """How to run one instruction. All of its operands and results are in memory, row-major.

  Attributes:
    symbol: The name under which the function is registered.
    settings: Its record of xla/kernels/records, packed. It is stored with the executable, so it
      never holds an address. On the CPU it may hold symbolic sizes, as may `scratch_bytes`.
    scratch_bytes: The size of the scratch memory that it is passed, aligned to 64 bytes.
    in_place: Pairs (result leaf, operand leaf) that the function updates in place: both get the
      same pointer, to memory that holds the operand. No other result overlaps an operand.
    predicate: A scalar computation to compile and pass as the `PredicateFunction`.
    blocks: Whether it may wait for another device or for the host.
    epilogue_chunk: If it isn't 0, the call takes a `TaskFunction` after the scratch memory, and
      then the pointers of its closure. It runs task n when it has finished the nth run of so many
      elements of its result.
  """

  symbol: str
  settings: tuple[int, ...] = ()
  scratch_bytes: int = 0
  in_place: tuple[tuple[int, int], ...] = ()
  predicate: ir.Computation | None = None
  blocks: bool = False
  epilogue_chunk: int = 0
  if_empty: IfEmpty | None = None
