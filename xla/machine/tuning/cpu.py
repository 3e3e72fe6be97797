"""The thresholds of the CPU's back end."""

import dataclasses

from hlox.xla.machine.tuning.attention import Attention
from hlox.xla.machine.tuning.dense import Dense
from hlox.xla.machine.tuning.scatters import Scatters
from hlox.xla.machine.tuning.sharing import Sharing


@dataclasses.dataclass(frozen=True)
class Costs:
  """In cycles, for estimates of how long code takes."""

  call: int = 20
  register_op: int = 4
  bytes_copied_per_cycle: int = 16
  bytes_streamed_per_cycle: int = 24
  instructions_per_cycle: int = 2
  dependent_step: int = 4  # One that must wait for the step before.
  lone_load: float = 2.5  # In instructions, for each lane that is moved on its own.
  lone_store: float = 4


@dataclasses.dataclass(frozen=True)
class Loops:
  """How much code a nest may become, and how it is unrolled."""

  max_code: int = 1200  # Instructions that unrolling and splitting may make of one nest.
  min_code: int = 30  # So many are always worth compiling.
  cycles_per_instruction: int = 100  # What a nest must take in all to pay for compiling one more.
  load_bound_instructions: int = 8  # A shorter body gains from a register tile.
  shared_loads: int = 8  # So does an elementwise one whose rows have so many loads in common.
  accumulators: int = 4  # Independent chains that hide the latency of an addition.
  few_steps: int = 8  # A program of no more gains nothing from the slower code generator.
  waiting_cycles_per_line: int = 150  # Nor does a function whose calls take so long.


@dataclasses.dataclass(frozen=True)
class Tiles:
  """How kernels are cut up for the caches and for threads."""

  parallel_cycles: int = 24_000  # For less, handing data to another core costs more than it saves.
  arrays_in_l1: int = 6  # So many tiles of the largest array fit the first-level cache.
  cycles: int = 3000  # Enough to make up for claiming a tile and starting its loops.
  most: int = 512  # Enough to keep every thread busy to the end.
  library_rows: int = 64  # A matrix product wants so many for each pass over its other operand.


@dataclasses.dataclass(frozen=True)
class Products:
  """When a generated loop beats a call of the library."""

  small_matrices: int = 16**3  # In multiply-adds.
  small_vector_product: int = 1 << 15
  short_depth: int = 4  # Such a product is bound by memory, so it is better fused with its users.
  inline_per_cycle: int = 8  # The multiply-adds of a generated loop.
  inline_start_cycles: int = 100
  worth_compiling: int = 50_000  # Cycles in all. For less, a call is good enough and costs no code.


@dataclasses.dataclass(frozen=True)
class Probes:
  """Shorter calls are not timed for the profiler, in cycles."""

  long: int = 1000  # The marks would take a large share.
  long_in_loop: int = 6000  # The loop would be slower even when nothing is recorded.


@dataclasses.dataclass(frozen=True)
class Cpu:
  costs: Costs = Costs()
  loops: Loops = Loops()
  scatters: Scatters = dataclasses.field(default_factory=Scatters)
  tiles: Tiles = Tiles()
  sharing: Sharing = dataclasses.field(default_factory=Sharing)
  products: Products = Products()
  dense: Dense = dataclasses.field(default_factory=Dense)
  attention: Attention = dataclasses.field(default_factory=Attention)
  probes: Probes = Probes()
