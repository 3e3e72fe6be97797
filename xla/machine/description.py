"""The processor that a program is compiled for, as one object that every stage is given."""

import dataclasses
import hashlib

from hlox.xla.hlo import element_type as et
from hlox.xla.machine.tuning.tuning import Tuning


@dataclasses.dataclass(frozen=True)
class Machine:
  """A CPU or a GPU. Generated code depends on nothing else about it.

  Attributes:
    triple: LLVM's name for its kind, such as "x86_64-unknown-linux-gnu".
    cpu: The name that LLVM tunes for.
    features: The instruction set extensions that code may use, such as "avx2".
    l1_bytes: The size of one core's first-level cache for data.
    l2_bytes: The size of one core's second-level cache.
    models: The names of the GPUs that there are to try algorithms on.
    multiprocessors: How many a GPU has.
    shared_bytes: How much shared memory one block of a GPU's threads may have.
    memory_bandwidth: The bytes a second that a GPU's memory moves, or 0 if that is not known.
    tuning: The thresholds at which the compiler changes its mind.
  """

  triple: str
  cpu: str
  features: frozenset[str]
  l1_bytes: int = 48 << 10
  l2_bytes: int = 1 << 20
  models: tuple[str, ...] = ()
  multiprocessors: int = 0
  shared_bytes: int = 0
  memory_bandwidth: float = 0
  tuning: Tuning = dataclasses.field(default_factory=Tuning, hash=False)

  def key(self) -> str:
    """Equal for two machines only if they get the same code. It is part of the cache's key."""
    fields = vars(self) | {"features": sorted(self.features)}
    return f"{self.cpu} {hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}"

  @property
  def is_x86(self) -> bool:
    return self.triple.startswith("x86_64")

  @property
  def is_gpu(self) -> bool:
    return self.triple.startswith("nvptx")

  @property
  def has_avx512(self) -> bool:
    return self.features >= {"avx512f", "avx512vl", "avx512bw", "avx512dq"}

  @property
  def has_fma(self) -> bool:
    return not self.is_x86 or "fma" in self.features

  @property
  def vector_bytes(self) -> int:
    return 64 if self.has_avx512 else 32 if "avx2" in self.features else 16

  @property
  def vector_registers(self) -> int:
    return 16 if self.is_x86 and not self.has_avx512 else 32

  @property
  def shared_array_bytes(self) -> int:
    """The part of a block's shared memory that is left for a kernel's arrays."""
    kernels = self.tuning.gpu.kernels
    return self.shared_bytes - kernels.exchange_bytes - kernels.spare_bytes

  def lanes(self, element_type: et.ElementType) -> int:
    """How many elements fill a vector register. Narrow floats are computed as f32."""
    size = max(element_type.bytes, 4) if element_type.is_float else element_type.bytes
    return self.vector_bytes // size


# For passes that run before a back end is chosen.
GENERIC = Machine("", "generic", frozenset())
