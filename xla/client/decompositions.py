"""Emits the custom calls that decompose matrices, for the builder and for graphs."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction


def lapack(e: Emitter, target: str, *operands: Instruction, **flags: bool) -> Instruction:
  config = linear_algebra.make_config(target, **flags)
  shape = linear_algebra.result_shape(target, [x.shape for x in operands], config)
  return e.op(
    "custom-call", *operands, shape=shape, custom_call_target=target, backend_config=config
  )


def qr(e: Emitter, a: Instruction, full_matrices: bool) -> list[Instruction]:
  packed, taus = e.elements(lapack(e, linear_algebra.QR, a))
  *batch, m, n = a.shape.dims
  rows, columns, size = len(batch), len(batch) + 1, m if full_matrices else sizes.minimum(m, n)
  reflectors = e.pad(packed, 0, [(0, 0)] * columns + [(0, size - n)])
  q = lapack(e, linear_algebra.HOUSEHOLDER_PRODUCT, reflectors, taus)
  r = e.slice_axis(packed, rows, 0, size)
  upper = e.le(e.iota(et.S64, r.shape.dims, rows), e.iota(et.S64, r.shape.dims, columns))
  return [q, e.select(upper, r, 0)]
