"""What one element of each op is, in terms of elements of its operands.

A rule is a generator. It yields (operand, position) to ask for an element, is sent that element's
expression, and returns its own. So broadcasts, slices and their kin cost only index arithmetic.
"""

from collections.abc import Callable, Generator, Sequence
import itertools
import math

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import op_table
from hlox.xla.hlo import sizes as symbolic
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import ReduceWindow
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.passes.fusion import combiner as combiners

Position = Sequence[ix.Index]
Request = tuple[Instruction, Position]
Element = Generator[Request, ex.Node, ex.Node]
Elements = Generator[Request, ex.Node, list[ex.Node]]
Rule = Callable[[ex.Graph, Instruction, Position], Element]

_EQUAL = {"direction": "EQ", "type": None}


def _elementwise(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  args = []
  for operand in op.operands:
    args.append((yield operand, at))
  return graph.apply(op.opcode, op.shape.type, args, op.attrs)


def _constant(graph: ex.Graph, op: Instruction, _at: Position) -> Element:
  yield from ()
  return graph.constant(op.shape.type, combiners.scalar_number(op))


def _iota(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  yield from ()
  axis, wanted = op.attrs["iota_dimension"], op.shape.type
  bits = 32 if symbolic.highest(op.shape.dims[axis]) < 1 << 31 else 64
  counter = et.integer(bits, signed=wanted.kind is not et.Kind.UNSIGNED)
  return graph.apply("convert", wanted, [graph.index_value(counter, at[axis])])


def _broadcast(_graph: ex.Graph, op: Instruction, at: Position) -> Element:
  return (yield op.operands[0], [at[axis] for axis in op.attrs["dimensions"]])


def _transpose(_graph: ex.Graph, op: Instruction, at: Position) -> Element:
  moved = dict(zip(op.attrs["dimensions"], at, strict=True))
  return (yield op.operands[0], [moved[axis] for axis in range(len(at))])


def _slice(_graph: ex.Graph, op: Instruction, at: Position) -> Element:
  cuts = zip(at, op.attrs["slice"], strict=True)
  return (yield op.operands[0], [index * cut.stride + cut.start for index, cut in cuts])


def _reverse(_graph: ex.Graph, op: Instruction, at: Position) -> Element:
  position = list(at)
  for axis in op.attrs["dimensions"]:
    position[axis] = at[axis] * -1 + (op.shape.dims[axis] - 1)
  return (yield op.operands[0], position)


def _reshape(_graph: ex.Graph, op: Instruction, at: Position) -> Element:
  return (yield op.operands[0], reshaped(at, op.shape.dims, op.operands[0].shape.dims))


def reshaped(at: Position, dims: Sequence[int], new_dims: Sequence[int]) -> Position:
  """The same row-major place in another shape.

  Each run of axes that covers the same elements in both is done alone, so that an index which
  strays into padding doesn't complicate the others.
  """
  if symbolic.any_symbolic((*dims, *new_dims)):
    return _reshaped_symbolic(at, dims, new_dims)
  position: list[ix.Index] = []
  start = end = 0
  for axis in range(len(dims)):
    covered = math.prod(dims[start : axis + 1])
    while end < len(new_dims) and math.prod(new_dims[len(position) : end]) < covered:
      end += 1
    run = new_dims[len(position) : end]
    if math.prod(run) == covered:
      position += ix.unflatten(ix.flatten(at[start : axis + 1], dims[start : axis + 1]), run)
      start = axis + 1
  return position + [ix.ZERO] * (len(new_dims) - len(position))


def _reshaped_symbolic(at: Position, dims: Sequence[int], new_dims: Sequence[int]) -> Position:
  """Sizes have no order, so runs end where the two shapes are seen to have covered as much."""
  ends = {math.prod(new_dims[:end]): end for end in range(len(new_dims), -1, -1)}
  position: list[ix.Index] = []
  start = 0
  for stop in range(1, len(dims) + 1):
    end = len(new_dims) if stop == len(dims) else ends.get(math.prod(dims[:stop]), 0)
    if len(position) < end and (end < len(new_dims) or stop == len(dims)):
      offset = ix.flatten(at[start:stop], dims[start:stop])
      position += ix.unflatten(offset, new_dims[len(position) : end])
      start = stop
  return position + [ix.ZERO] * (len(new_dims) - len(position))


def _undilate(
  graph: ex.Graph, spread: Position, dims: Sequence[int], dilations: Sequence[int]
) -> tuple[Position, ex.Node]:
  """Maps a place among elements spread `dilations` apart to an element, and says if it hits one."""
  position, conditions = [], []
  for index, extent, dilation in zip(spread, dims, dilations, strict=True):
    position.append(ix.ZERO if extent in (0, 1) else index // dilation)
    conditions += [index, index * -1 + (extent - 1) * dilation, (index % dilation) * -1]
  return position, graph.all_of(map(graph.not_negative, conditions))


def _pad(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  operand, padding = op.operands[0], op.attrs["padding"]
  spread = [index - edge.low for index, edge in zip(at, padding, strict=True)]
  position, inside = _undilate(graph, spread, operand.shape.dims, [e.interior + 1 for e in padding])
  return graph.select(inside, (yield operand, position), (yield op.operands[1], ()))


def _concatenate(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  (axis,) = op.attrs["dimensions"]
  result, start = None, 0
  for operand in op.operands:
    extent = operand.shape.dims[axis]
    index = at[axis] - start
    piece = yield operand, [*at[:axis], ix.ZERO if extent in (0, 1) else index, *at[axis + 1 :]]
    result = piece if result is None else graph.select(graph.not_negative(index), piece, result)
    start += extent
  assert result is not None
  return result


def _clamp_start(graph: ex.Graph, start: ex.Node, last: int) -> tuple[ix.Index, ex.Node]:
  """A start index clamped to [0, last], and whether it was there already."""
  if symbolic.is_symbolic(last):
    return _clamp_to_size(graph, start, last)
  if start.op is ex.CONSTANT:
    return ix.constant(min(max(start.data, 0), last)), graph.constant(
      et.PRED, 0 <= start.data <= last
    )
  if start.type.bits < 32 or (start.type.bits == 32 and last >= 1 << 31):
    start = graph.apply("convert", et.S32 if last < 1 << 31 else et.S64, [start])
  clamped = start
  if start.type.is_signed:
    clamped = graph.apply("maximum", start.type, [start, graph.constant(start.type, 0)])
  clamped = graph.apply("minimum", start.type, [clamped, graph.constant(start.type, last)])
  return ix.of(ix.Runtime(clamped, last)), graph.apply("compare", et.PRED, [clamped, start], _EQUAL)


def _clamp_to_size(graph: ex.Graph, start: ex.Node, last: int) -> tuple[ix.Index, ex.Node]:
  is_narrow = start.type.bits <= 32 and symbolic.highest(last) < 1 << 31
  kind = et.integer(32 if is_narrow else 64, signed=start.type.is_signed)
  start, limit = graph.apply("convert", kind, [start]), graph.index_value(kind, ix.constant(last))
  clamped = graph.apply("maximum", kind, [start, graph.constant(kind, 0)])
  clamped = graph.apply("minimum", kind, [clamped, limit])
  return ix.of(ix.Runtime(clamped, last)), graph.apply("compare", et.PRED, [clamped, start], _EQUAL)


def dynamic_starts(
  graph: ex.Graph, starts: Sequence[Instruction], dims: Sequence[int], sizes: Sequence[int]
) -> Generator[Request, ex.Node, list[ix.Index]]:
  position = []
  for start, extent, size in zip(starts, dims, sizes, strict=True):
    position.append(_clamp_start(graph, (yield start, ()), extent - size)[0])
  return position


def _dynamic_slice(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  operand, *starts = op.operands
  corner = yield from dynamic_starts(graph, starts, operand.shape.dims, op.shape.dims)
  return (yield operand, [start + index for start, index in zip(corner, at, strict=True)])


def _dynamic_update_slice(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  operand, update, *starts = op.operands
  corner = yield from dynamic_starts(graph, starts, op.shape.dims, update.shape.dims)
  relative = [index - start for start, index in zip(corner, at, strict=True)]
  position, inside = _undilate(graph, relative, update.shape.dims, [1] * len(at))
  return graph.select(inside, (yield update, position), (yield operand, at))


def window_position(
  graph: ex.Graph, op: Instruction, at: Position
) -> Generator[Request, ex.Node, tuple[Position, ex.Node]]:
  """For a place in a gather's result or a scatter's updates, the place in the operand.

  Also returns whether the window fitted without being moved.
  """
  dims = op.operands[0].shape.dims
  if op.opcode == "gather":
    gather, indices, shape = Gather.of(op), op.operands[1], op.shape
    window_axes, vector_axis = gather.offset_dims, gather.index_vector_dim
    indexed, dropped = gather.start_index_map, gather.collapsed_slice_dims
    batching = zip(gather.operand_batching_dims, gather.start_indices_batching_dims, strict=True)
  else:
    scatter, indices = Scatter.of(op), op.operands[len(op.operands) // 2]
    shape = op.operands[-1].shape
    window_axes, vector_axis = scatter.update_window_dims, scatter.index_vector_dim
    indexed, dropped = scatter.scatter_dims_to_operand_dims, scatter.inserted_window_dims
    batching = zip(scatter.input_batching_dims, scatter.scatter_indices_batching_dims, strict=True)
  vector = [index for axis, index in enumerate(at) if axis not in window_axes]
  vector.insert(vector_axis, ix.ZERO)
  position = dict.fromkeys(dropped, ix.ZERO) | {own: vector[theirs] for own, theirs in batching}
  sizes = dict.fromkeys(position, 1)
  spanned = [axis for axis in range(len(dims)) if axis not in position]
  for own, theirs in zip(spanned, window_axes, strict=True):
    position[own], sizes[own] = at[theirs], shape.dims[theirs]
  fits = []
  for component, axis in enumerate(indexed):
    vector[vector_axis] = ix.constant(component)
    raw = yield indices, vector[: indices.shape.rank]
    start, unchanged = _clamp_start(graph, raw, dims[axis] - sizes[axis])
    position[axis] += start
    fits.append(unchanged)
  return [position[axis] for axis in range(len(dims))], graph.all_of(fits)


def _gather(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  position, _ = yield from window_position(graph, op, at)
  return (yield op.operands[0], position)


def reduction_extents(op: Instruction) -> list[int]:
  """The extents of the steps of a reduce, reduce-window or convolution."""
  if op.opcode == "reduce":
    return [op.operands[0].shape.dims[axis] for axis in sorted(op.attrs["dimensions"])]
  if op.opcode == "reduce-window":
    return [dimension.size for dimension in ReduceWindow.of(op).window]
  labels, kernel = Convolution.of(op).dim_labels, op.operands[1].shape.dims
  return [kernel[axis] for axis in (*labels.kernel_spatial, labels.kernel_input_feature)]


def reduction_combiner(op: Instruction) -> combiners.Combiner:
  if op.opcode == "convolution":
    return combiners.Combiner(emitter.scalar_computation("add", op.shape.type))
  return combiners.Combiner(op.attrs["to_apply"])


def reduction_inits(graph: ex.Graph, op: Instruction) -> Elements:
  if op.opcode == "convolution":
    return [graph.constant(op.shape.type, 0)]
  return (yield from elements_at(op.operands[len(op.operands) // 2 :], ()))


def elements_at(arrays: Sequence[Instruction], at: Position) -> Elements:
  nodes = []
  for array in arrays:
    nodes.append((yield array, at))
  return nodes


def reduction_inputs(
  graph: ex.Graph, op: Instruction, at: Position, step: Position
) -> Generator[Request, ex.Node, tuple[list[ex.Node], list[ex.Node]]]:
  """What one step adds to the element `at` of a reduce, reduce-window or convolution.

  Also returns the condition on which the step counts, if there is one.
  """
  if op.opcode == "convolution":
    return [(yield from _convolution_term(graph, op, at, step))], []
  arrays = op.operands[: len(op.operands) // 2]
  if op.opcode == "reduce":
    kept, reduced = iter(at), iter(step)
    axes = range(arrays[0].shape.rank)
    position = [next(reduced if axis in op.attrs["dimensions"] else kept) for axis in axes]
    return (yield from elements_at(arrays, position)), []
  under, inside = _under_window(graph, ReduceWindow.of(op).window, at, step, arrays[0].shape.dims)
  inputs = yield from elements_at(arrays, under)
  identities = reduction_combiner(op).identities
  if identities is None:
    return inputs, [inside]
  padded = zip(inputs, identities, strict=True)
  return [graph.select(inside, x, graph.constant(x.type, number)) for x, number in padded], []


def _under_window(
  graph: ex.Graph,
  window: Sequence[WindowDimension],
  at: Position,
  step: Position,
  dims: Sequence[int],
) -> tuple[Position, ex.Node]:
  spread = [
    index * w.stride + offset * w.window_dilation - w.padding_low
    for index, offset, w in zip(at, step, window, strict=True)
  ]
  return _undilate(graph, spread, dims, [w.base_dilation for w in window])


def _convolution_term(graph: ex.Graph, op: Instruction, at: Position, step: Position) -> Element:
  lhs, rhs = op.operands
  convolution = Convolution.of(op)
  labels = convolution.dim_labels
  *taps, channel = step
  feature, features = at[labels.output_feature], op.shape.dims[labels.output_feature]
  feature_group = feature // (features // convolution.feature_group_count)
  batch_group = feature // (features // convolution.batch_group_count)
  under, inside = _under_window(
    graph,
    convolution.window,
    [at[axis] for axis in labels.output_spatial],
    taps,
    [lhs.shape.dims[axis] for axis in labels.input_spatial],
  )
  in_lhs = dict(zip(labels.input_spatial, under, strict=True))
  in_lhs[labels.input_batch] = (
    batch_group * op.shape.dims[labels.output_batch] + at[labels.output_batch]
  )
  in_lhs[labels.input_feature] = (
    feature_group * rhs.shape.dims[labels.kernel_input_feature] + channel
  )
  in_rhs = {labels.kernel_input_feature: channel, labels.kernel_output_feature: feature}
  for axis, tap, window in zip(labels.kernel_spatial, taps, convolution.window, strict=True):
    in_rhs[axis] = tap * -1 + (window.size - 1) if window.reversed else tap
  value = yield lhs, [in_lhs[axis] for axis in range(len(at))]
  weight = yield rhs, [in_rhs[axis] for axis in range(len(at))]
  value = graph.select(inside, value, graph.constant(op.shape.type, 0))
  return graph.apply("multiply", op.shape.type, [value, weight])


def _unrolled_reduction(graph: ex.Graph, op: Instruction, at: Position) -> Element:
  combiner = reduction_combiner(op)
  total = yield from reduction_inits(graph, op)
  for step in itertools.product(*map(range, reduction_extents(op))):
    inputs, guards = yield from reduction_inputs(graph, op, at, list(map(ix.constant, step)))
    (combined,) = combiner.apply(total, inputs, graph.apply, graph.constant)
    total = [graph.select(graph.all_of(guards), combined, total[0])]
  return total[0]


RULES: dict[str, Rule] = {
  **dict.fromkeys(op_table.ELEMENTWISE, _elementwise),
  "constant": _constant,
  "iota": _iota,
  "broadcast": _broadcast,
  "transpose": _transpose,
  "slice": _slice,
  "reverse": _reverse,
  "reshape": _reshape,
  "pad": _pad,
  "concatenate": _concatenate,
  "dynamic-slice": _dynamic_slice,
  "dynamic-update-slice": _dynamic_update_slice,
  "gather": _gather,
  "reduce": _unrolled_reduction,
  "reduce-window": _unrolled_reduction,
  "convolution": _unrolled_reduction,
}
