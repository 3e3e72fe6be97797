"""Products, convolutions, Fourier transforms and decompositions."""

from collections.abc import Callable
from typing import Any

from hlox.xla.client import decompositions
from hlox.xla.client import records
from hlox.xla.client import shape as client_shape
from hlox.xla.client.builder import builder_of
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.decompositions import lapack
from hlox.xla.client.operations import recording
from hlox.xla.client.operations.recording import Integers
from hlox.xla.client.operations.recording import Padding
from hlox.xla.client.records import TriangularSolveOptions_Transpose as _Transpose
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import linear_algebra
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops import records as hlo_records
from hlox.xla.hlo.ops.declaration import Record

TriangularSolveOptions_Transpose = _Transpose


def Dot(
  lhs: XlaOp, rhs: XlaOp, precision_config: Any = None, preferred_element_type: Any = None
) -> XlaOp:
  """The product of two vectors or matrices."""
  last = 0 if builder_of(lhs).get_shape(lhs).rank() == 1 else 1
  numbers = records.DotDimensionNumbers([last], [0])
  return DotGeneral(lhs, rhs, numbers, precision_config, preferred_element_type)


def DotGeneral(
  lhs: XlaOp,
  rhs: XlaOp,
  dimension_numbers: Any,
  precision_config: Any = None,
  preferred_element_type: Any = None,
) -> XlaOp:
  """The result has the batch dimensions, then the other ones of `lhs`, then those of `rhs`."""
  algorithms = op_table.OPS["dot"].attributes["algorithm"].syntax.choices
  dot = hlo_records.Dot(
    lhs_batch_dims=dimension_numbers.lhs_batch_dimensions,
    lhs_contracting_dims=dimension_numbers.lhs_contracting_dimensions,
    rhs_batch_dims=dimension_numbers.rhs_batch_dimensions,
    rhs_contracting_dims=dimension_numbers.rhs_contracting_dimensions,
    operand_precision=_precisions(precision_config),
    algorithm=syntax.choice(algorithms, getattr(precision_config, "algorithm", 0)),
  )
  return _product(dot, lhs, rhs, preferred_element_type)


def ConvGeneralDilated(
  lhs: XlaOp,
  rhs: XlaOp,
  window_strides: Integers,
  padding: Padding,
  lhs_dilation: Integers,
  rhs_dilation: Integers,
  dimension_numbers: Any,
  feature_group_count: int = 1,
  batch_group_count: int = 1,
  precision_config: Any = None,
  preferred_element_type: Any = None,
) -> XlaOp:
  """Empty strides, padding or dilations stand for the defaults."""
  fields = records.ConvolutionDimensionNumbers.__match_args__
  labels = syntax.DIM_LABELS.normalize([getattr(dimension_numbers, name) for name in fields])
  kernel = builder_of(rhs).get_shape(rhs).hlo
  checks.expect_axes("kernel_spatial_dimensions", labels.kernel_spatial, kernel.rank, kernel)
  sizes = [kernel.dims[axis] for axis in labels.kernel_spatial]
  convolution = hlo_records.Convolution(
    window=tuple(recording.window(sizes, window_strides, padding, lhs_dilation, rhs_dilation)),
    dim_labels=labels,
    feature_group_count=feature_group_count,
    batch_group_count=batch_group_count,
    operand_precision=_precisions(precision_config),
  )
  return _product(convolution, lhs, rhs, preferred_element_type)


def _precisions(config: Any) -> tuple[str, ...]:
  levels = [] if config is None else list(config.operand_precision)
  pair = [*levels, 0][:2] if any(levels) else []
  return tuple(syntax.choice(syntax.PRECISION.choices, level) for level in pair)


def _product(product: Record, lhs: XlaOp, rhs: XlaOp, preferred_type: Any) -> XlaOp:
  def emit(e: Emitter, x: Instruction, y: Instruction) -> Instruction:
    if x.shape.type is not y.shape.type and not (x.shape.type.is_float and y.shape.type.is_float):
      raise HloError(f"{product.opcode}: element types differ: {x.shape} and {y.shape}")
    shape = make.apply(product, x, y).shape
    if preferred_type is not None:
      shape = shape.with_type(client_shape.array_element_type(preferred_type))
    return e.apply(product, x, y, shape=shape)

  return recording.record(emit, lhs, rhs)


def Fft(operand: XlaOp, fft_type: records.FftType, fft_length: Integers) -> XlaOp:
  kind = records.FftType(fft_type).name
  return recording.single("fft", operand, fft_type=kind, fft_length=fft_length)


def Cholesky(a: XlaOp, lower: bool = True) -> XlaOp:
  return recording.single("cholesky", a, lower=lower)


def TriangularSolve(
  a: XlaOp, b: XlaOp, left_side: bool, lower: bool, unit_diagonal: bool, transpose_a: _Transpose
) -> XlaOp:
  return recording.single(
    "triangular-solve",
    a,
    b,
    left_side=left_side,
    lower=lower,
    unit_diagonal=unit_diagonal,
    transpose_a=_Transpose(transpose_a).name,
  )


def QR(operand: XlaOp, full_matrices: bool) -> tuple[XlaOp, ...]:
  """(q, r). For m by n matrices, q has m columns if `full_matrices`, and min(m, n) otherwise."""
  return _decompose(lambda e, a: decompositions.qr(e, a, full_matrices), operand)


def LU(operand: XlaOp) -> tuple[XlaOp, ...]:
  """(lu, pivots, permutation), where operand[permutation] = l @ u and l has a unit diagonal."""
  return _decompose(lambda e, a: e.elements(lapack(e, linear_algebra.LU, a)), operand)


def Eigh(
  a: XlaOp, lower: bool = True, max_iter: int = 100, epsilon: float = 1e-6
) -> tuple[XlaOp, ...]:
  """(vectors as columns, ascending values). LAPACK converges fully whatever the two limits say."""
  flag = bool(lower)
  return _decompose(lambda e, x: e.elements(lapack(e, linear_algebra.EIGH, x, lower=flag)), a)


def SVD(a: XlaOp, max_iter: int = 100, epsilon: float = 1e-6) -> tuple[XlaOp, ...]:
  """(u, descending d, v), with square u and v and a = u @ diag(d) @ v^H. Limits are as for Eigh."""

  def factors(e: Emitter, x: Instruction) -> list[Instruction]:
    u, values, adjoint = e.elements(lapack(e, linear_algebra.SVD, x))
    *batch, rows, columns = range(x.shape.rank)
    return [u, values, e.conjugate(e.transpose(adjoint, (*batch, columns, rows)))]

  return _decompose(factors, a)


def _decompose(
  factors: Callable[[Emitter, Instruction], list[Instruction]], operand: XlaOp
) -> tuple[XlaOp, ...]:
  """Runs `factors` in f32 where the matrices are of a narrower float, which LAPACK lacks."""

  def emit(e: Emitter, a: Instruction) -> Instruction:
    given = a.shape.type
    if not (given.is_float and given.bits < 32):
      return e.tuple_of(factors(e, a))
    results = factors(e, e.convert(a, et.F32))
    return e.tuple_of([e.convert(x, given) if x.shape.type.is_float else x for x in results])

  return recording.elements(recording.record(emit, operand))
