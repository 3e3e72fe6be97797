"""What the CPU back end makes of a module."""

import dataclasses

ENTRY_SYMBOL = "hlox_entry"


@dataclasses.dataclass(frozen=True)
class Program:
  """Native code, and what it takes to load and run it. It holds no address, so it can be stored.

  Attributes:
    object_code: A relocatable object file that defines `ENTRY_SYMBOL`.
    constants: The contents of large constants, by the symbol under which the code imports each.
    imports: The runtime's symbols that the code calls.
    temp_bytes: The size of the arena.
    blocks: Whether it may wait for another device or for the host.
    cost: A rough count of the cycles that a run takes, or None if a loop's length is unknown.
    kernels: For each kernel's symbol, the names of the instructions that it runs.
  """

  object_code: bytes
  constants: dict[str, bytes]
  imports: tuple[str, ...]
  temp_bytes: int
  blocks: bool
  cost: int | None
  kernels: dict[str, tuple[str, ...]]
