"""Lowers fusions to kernels, and equal fusions to the same one, so that it is compiled once."""

from collections.abc import Callable, Hashable

from hlox.xla.codegen import kernel as kernels
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Fusion


class Lowered(dict[Instruction, Kernel]):
  def __init__(self, lower: Callable[[Instruction], Kernel]) -> None:
    self._lower = lower
    self._by_signature: dict[Hashable, Kernel] = {}

  def __missing__(self, op: Instruction) -> Kernel:
    fusion = Fusion.of(op)
    key = (fusion.backend_config, kernels.signature(fusion.calls))
    if key not in self._by_signature:
      self._by_signature[key] = self._lower(op)
    kernel = self[op] = self._by_signature[key]
    return kernel
