"""The ops of XLA's dynamic shapes. Readers accept them, and `resolution.py` replaces them."""

from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Op

OPS = {
  op.name: op
  for op in (
    Op("set-dimension-size", 2, lambda operands, attrs, declared: declared, checks.DIMENSIONS),
    Op("dynamic-reshape", None, lambda operands, attrs, declared: declared),
  )
}
