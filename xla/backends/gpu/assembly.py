"""Turns LLVM text into PTX, and settles what LLVM leaves open or gets wrong."""

import re

from hlox.xla.backends.common import llvm_driver
from hlox.xla.codegen.llvm import builder as ll

_REWRITES = (
  # Without a rounding, ptxas may fuse a product with a sum. LLVM has fused all that may be.
  (re.compile(r"\tmul(?=(\.ftz)?\.f(32|64)\b)"), "\tmul.rn"),
  # Asked to flush f32, LLVM also flushes in the f16 ops that it makes by narrowing others.
  (re.compile(r"\.ftz(?=(\.NaN)?\.f16(x2)?\s)"), ""),
)


def to_ptx(module: ll.Module) -> str:
  ptx = llvm_driver.assembly(module.text(), module.machine)
  for pattern, replacement in _REWRITES:
    ptx = pattern.sub(replacement, ptx)
  return ptx
