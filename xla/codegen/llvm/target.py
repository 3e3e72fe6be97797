"""What code generation needs to know about a processor."""

import dataclasses

from hlox.xla.hlo import element_type as et


@dataclasses.dataclass(frozen=True)
class Target:
  """A processor, in LLVM's terms.

  Attributes:
    triple: Such as "x86_64-unknown-linux-gnu".
    cpu: The name that LLVM tunes for.
    features: The instruction set extensions that code may use, such as "avx2".
  """

  triple: str
  cpu: str
  features: frozenset[str]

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

  def lanes(self, element_type: et.ElementType) -> int:
    """How many elements fill a vector register. Narrow floats are computed as f32."""
    size = max(element_type.bytes, 4) if element_type.is_float else element_type.bytes
    return self.vector_bytes // size
