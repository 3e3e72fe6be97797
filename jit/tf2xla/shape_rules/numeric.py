"""The shapes of reductions, products, segments, solvers and transforms."""

from hlox.framework.core import op_defs
from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla.lowerings import products
from hlox.jit.tf2xla.partial_shapes import broadcast
from hlox.jit.tf2xla.partial_shapes import Dims
from hlox.jit.tf2xla.partial_shapes import either
from hlox.jit.tf2xla.partial_shapes import lesser
from hlox.jit.tf2xla.partial_shapes import merged
from hlox.jit.tf2xla.partial_shapes import Operand
from hlox.jit.tf2xla.partial_shapes import rule
from hlox.jit.tf2xla.partial_shapes import Size
from hlox.jit.tf2xla.partial_shapes import UNKNOWN

rule("Cumsum Cumprod Cholesky MatrixInverse")(lambda _, x, *__: x.dims)
rule("CumulativeLogsumexp QuantizeAndDequantizeV2 QuantizeAndDequantizeV4")(
  lambda _, x, *__: x.dims
)
rule("AddN Cross")(lambda _, *inputs: merged(*(x.dims for x in inputs)))
rule("TopKV2")(lambda _, x, k: ([*x.dims[:-1], k.size],) * 2)
rule("InTopKV2")(lambda _, x, targets, k: merged(x.dims[:1], targets.dims))
rule("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin")(
  lambda _, x, ids, count: [count.size, *x.dims[ids.rank :]]
)
rule("Bincount")(lambda _, ids, size, weights: [size.size])
rule("DenseBincount")(lambda _, ids, size, weights: [*ids.dims[:-1], size.size])
rule("HistogramFixedWidth")(lambda _, x, limits, count: [count.size])
rule("Multinomial StatelessMultinomial")(lambda _, logits, count, *__: [logits.dims[0], count.size])
rule("StatelessRandomGetKeyCounter")(lambda *_: ([1], [2]))
rule("MatrixSolve")(lambda _, a, b: b.dims)
rule("MatrixTriangularSolve")(lambda _, a, b: broadcast(a.dims[:-2], b.dims[:-2]) + b.dims[-2:])
rule("MatrixDeterminant")(lambda _, a: a.dims[:-2])
rule("LogMatrixDeterminant")(lambda _, a: (a.dims[:-2],) * 2)
rule("SelfAdjointEigV2")(lambda node, a: (a.dims[:-1], a.dims if node.attrs["compute_v"] else []))


@rule("Bitcast")
def _bitcast(node: NodeDef, x: Operand) -> Dims:
  old, new = (op_defs.ELEMENT_TYPES[node.attrs[key]].bits for key in ("T", "type"))
  return x.dims if old == new else x.dims[:-1] if old < new else [*x.dims, old // new]


@rule(
  "SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean "
  "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN"
)
def _segments(_: NodeDef, x: Operand, *others: Operand) -> Dims:
  ids = others[-1]
  return [UNKNOWN if ids.dims[0] is UNKNOWN else [-1, *ids.sizes][-1] + 1, *x.dims[1:]]


@rule("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _matmul(node: NodeDef, a: Operand, b: Operand) -> Dims:
  keys = ("transpose_a", "transpose_b") if node.op == "MatMul" else ("adj_x", "adj_y")
  rows = a.dims[-1 if node.attrs[keys[0]] else -2]
  columns = b.dims[-2 if node.attrs[keys[1]] else -1]
  return [*broadcast(a.dims[:-2], b.dims[:-2]), rows, columns]


@rule("SparseTensorDenseMatMul")
def _sparse_product(node: NodeDef, *inputs: Operand) -> Dims:
  _, _, a_shape, b = inputs
  return [a_shape.sizes[int(node.attrs["adjoint_a"])], b.dims[int(not node.attrs["adjoint_b"])]]


@rule("Einsum")
def _einsum(node: NodeDef, *inputs: Operand) -> Dims:
  operands, _, result = node.attrs["equation"].replace(" ", "").partition("->")
  sizes: dict[str, list[Size]] = {}
  for x, text in zip(inputs, operands.split(","), strict=True):
    for label, size in zip(products.labels(text, x.rank - len(text) + 3), x.dims, strict=True):
      sizes.setdefault(label, []).append(size)
  batch = [label for label in sizes if label[0] == "-"]
  return [
    broadcast(*([size] for size in sizes[label]))[0] if label in batch else either(*sizes[label])
    for label in products.labels(result, len(batch))
  ]


@rule("Qr")
def _qr(node: NodeDef, a: Operand) -> tuple[Dims, ...]:
  *batch, rows, columns = a.dims
  inner = rows if node.attrs["full_matrices"] else lesser(rows, columns)
  return [*batch, rows, inner], [*batch, inner, columns]


@rule("Svd")
def _svd(node: NodeDef, a: Operand) -> tuple[Dims, ...]:
  *batch, rows, columns = a.dims
  count = lesser(rows, columns)
  vectors = [[*batch, n, n if node.attrs["full_matrices"] else count] for n in (rows, columns)]
  return [*batch, count], *(vectors if node.attrs["compute_uv"] else [[], []])


@rule("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D")
def _real_transform(node: NodeDef, x: Operand, fft_length: Operand) -> Dims:
  *others, last = fft_length.sizes
  if node.op.startswith("R") and (last is UNKNOWN or last):
    last = last // 2 + 1
  return [*x.dims[: -len(others) - 1], *others, last]
