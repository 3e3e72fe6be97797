"""What the CPU back end makes of a module."""

from collections.abc import Callable
import dataclasses
from typing import Any, NamedTuple

ENTRY_SYMBOL = "hlox_entry"
MEASURE_SYMBOL = "hlox_measure"


class Probes(NamedTuple):
  """The numbers of `Probes` in xla/service/probes.h."""

  sites: int
  sampled_spans: list[bool]
  counters: list[int]
  labelled_bytes: int


class Sizes(NamedTuple):
  """The table that the `MeasureFunction` of xla/kernels/abi.h fills, and why it may refuse to."""

  length: int
  faults: list[str]


@dataclasses.dataclass(frozen=True)
class Program:
  """Native code, and what it takes to load and run it. It holds no address, so it can be stored.

  Attributes:
    object_code: A relocatable object file that defines `ENTRY_SYMBOL`.
    kernel_objects: Those that define the kernels which it lacks.
    constants: The literals of large constants, by the symbol under which the code imports each.
    imports: The runtime's symbols that the code calls.
    temp_bytes: The size of the arena.
    blocks: Whether it may wait for another device or for the host.
    cost: A rough count of the cycles that a run takes, or None if a loop's length is unknown.
    probes: What the runtime needs to profile a run.
    pack_sites: Gives the bytes for `probes.unpack_sites`, which few programs ever need.
    sizes: If the module has symbolic sizes. The table then has the real `temp_bytes` and `cost`.
  """

  object_code: bytes
  kernel_objects: tuple[bytes, ...]
  constants: dict[str, Any]
  imports: tuple[str, ...]
  temp_bytes: int
  blocks: bool
  cost: int | None
  probes: Probes
  pack_sites: Callable[[], bytes]
  sizes: Sizes | None = None
