"""The shapes of ops that move, join, cut and index arrays."""

from hlox.framework.core.defs import NodeDef
from hlox.jit.tf2xla.lowerings import slice_masks
from hlox.jit.tf2xla.partial_shapes import axis_of
from hlox.jit.tf2xla.partial_shapes import Dims
from hlox.jit.tf2xla.partial_shapes import merged
from hlox.jit.tf2xla.partial_shapes import Operand
from hlox.jit.tf2xla.partial_shapes import replaced
from hlox.jit.tf2xla.partial_shapes import rule
from hlox.jit.tf2xla.partial_shapes import UNKNOWN

rule(
  "ReverseV2 ReverseSequence Roll InvertPermutation MatrixBandPart MatrixSetDiagV3 "
  "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin"
)(lambda _, x, *__: x.dims)
rule("LowerBound UpperBound")(lambda _, rows, x: x.dims)
rule("Select")(lambda _, condition, a, b: merged(a.dims, b.dims))
rule("VarIsInitializedOp")(lambda *_: [])
rule("Gather")(lambda _, x, indices: indices.dims + x.dims[1:])
rule("GatherNd")(lambda _, x, indices: indices.dims[:-1] + x.dims[int(indices.dims[-1]) :])
rule("DiagPart")(lambda _, x: merged(x.dims[: x.rank // 2], x.dims[x.rank // 2 :]))
rule("UnravelIndex")(lambda _, indices, dims: dims.dims + indices.dims)
rule("BroadcastArgs")(lambda _, a, b: [max(*a.dims, *b.dims)])
rule("BroadcastGradientArgs")(lambda *_: ([UNKNOWN], [UNKNOWN]))
rule("ConcatOffset")(lambda _, axis, *shapes: tuple(x.dims for x in shapes))
rule("DynamicStitch ParallelDynamicStitch")(
  lambda _, *inputs: [UNKNOWN, *inputs[len(inputs) // 2].dims[inputs[0].rank :]]
)
rule("DynamicPartition")(
  lambda node, x, parts: ([UNKNOWN, *x.dims[parts.rank :]],) * node.attrs["num_partitions"]
)


@rule("EnsureShape")
def _ensure_shape(node: NodeDef, x: Operand) -> Dims:
  declared = node.attrs["shape"]
  return x.dims if declared.dims is None else merged(x.dims, Operand(declared, None).dims)


def _inserted(dims: Dims, axis: int, size: int) -> Dims:
  axis = axis_of(axis, len(dims) + 1)
  return [*dims[:axis], size, *dims[axis:]]


rule("OneHot")(lambda node, x, depth, *_: _inserted(x.dims, node.attrs["axis"], depth.size))
rule("Pack")(
  lambda node, *xs: _inserted(merged(*(x.dims for x in xs)), node.attrs["axis"], len(xs))
)


@rule("ConcatV2")
def _concat(_: NodeDef, *inputs: Operand) -> Dims:
  shapes, axis = [x.dims for x in inputs[:-1]], axis_of(inputs[-1].size, inputs[0].rank)
  return replaced(merged(*shapes), axis, sum(dims[axis] for dims in shapes))


@rule("Slice")
def _slice(_: NodeDef, x: Operand, begin: Operand, size: Operand) -> Dims:
  bounds = zip(x.dims, begin.sizes, size.sizes, strict=True)
  return [whole - start if n is not UNKNOWN and n == -1 else n for whole, start, n in bounds]


@rule("StridedSlice")
def _strided_slice(node: NodeDef, x: Operand, *bounds: Operand) -> Dims:
  begin, end, strides = (each.sizes for each in bounds)
  dims = []
  for kind, i, axis in slice_masks.steps(node.attrs, x.rank, len(strides)):
    if kind is slice_masks.Kind.NEW_AXIS:
      dims.append(1)
    elif kind is slice_masks.Kind.WHOLE:
      dims.append(x.dims[axis])
    elif kind is slice_masks.Kind.RANGE:
      start = None if slice_masks.has(node.attrs, "begin", i) else begin[i]
      stop = None if slice_masks.has(node.attrs, "end", i) else end[i]
      is_known = all(each is not UNKNOWN for each in (x.dims[axis], start, stop, strides[i]))
      dims.append(len(range(x.dims[axis])[start : stop : strides[i]]) if is_known else UNKNOWN)
  return dims


@rule("PadV2 MirrorPadGrad")
def _pad(node: NodeDef, x: Operand, paddings: Operand, *_: Operand) -> Dims:
  sign, edges = -1 if node.op == "MirrorPadGrad" else 1, paddings.sizes
  return [d + sign * (a + b) for d, a, b in zip(x.dims, edges[::2], edges[1::2], strict=True)]


@rule("GatherV2 ResourceGather")
def _gather(node: NodeDef, x: Operand, indices: Operand, *dimension: Operand) -> Dims:
  batch = node.attrs["batch_dims"]
  batch += indices.rank if batch < 0 else 0
  axis = axis_of(dimension[0].size, x.rank) if dimension else batch
  return replaced(x.dims, axis, *indices.dims[batch:])


@rule("MatrixDiagPartV3")
def _diag_part(_: NodeDef, x: Operand, k: Operand, __: Operand) -> Dims:
  low, high = k.sizes[0], k.sizes[-1]
  *batch, rows, columns = x.dims
  is_known = rows is not UNKNOWN and columns is not UNKNOWN
  length = min(rows + min(high, 0), columns - max(low, 0)) if is_known else UNKNOWN
  return [*batch, *[high - low + 1] * (low != high), length]


@rule("MatrixDiagV3")
def _diag(_: NodeDef, x: Operand, k: Operand, rows: Operand, columns: Operand, __: Operand) -> Dims:
  low, high = k.sizes[0], k.sizes[-1]
  margins = [-min(high, 0), max(low, 0)]
  if rows.size == columns.size == -1:
    margins = [max(margins)] * 2
  given = zip((rows.size, columns.size), margins, strict=True)
  matrix = [x.dims[-1] + margin if size == -1 else size for size, margin in given]
  return x.dims[: -1 if low == high else -2] + matrix
