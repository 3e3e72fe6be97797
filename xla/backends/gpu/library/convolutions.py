"""Gives convolutions and their gradients to cuDNN, with their features last."""

from collections.abc import Iterator, Sequence
import math

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import algorithms
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import convolution_forms as forms
from hlox.xla.backends.gpu.library import cudnn_graph
from hlox.xla.backends.gpu.library import precision
from hlox.xla.backends.gpu.library import products
from hlox.xla.backends.gpu.library.convolution_forms import Form
from hlox.xla.backends.gpu.library.convolution_forms import Role
from hlox.xla.backends.gpu.library.convolution_forms import Slide
from hlox.xla.backends.gpu.library.cudnn_graph import descriptors
from hlox.xla.backends.gpu.library.cudnn_graph import Graph
from hlox.xla.backends.gpu.library.cudnn_graph import integers
from hlox.xla.backends.gpu.library.cudnn_graph import Layout
from hlox.xla.backends.gpu.library.cudnn_graph import Tensor
from hlox.xla.backends.gpu.library.epilogues import Epilogue
from hlox.xla.backends.gpu.library.epilogues import Replacement
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records.cudnn import Kind
from hlox.xla.kernels.records.cudnn import Name
from hlox.xla.kernels.records.cudnn import Note
from hlox.xla.kernels.records.cudnn import Option
from hlox.xla.kernels.records.cudnn import Pointwise
from hlox.xla.kernels.records.cudnn import Type
from hlox.xla.kernels.records.gpu import Activation
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion import roles

# For each role that is made: the operation, the start of its attributes' names, and their ends.
_OPERATIONS = {
  Role.X: (Kind.OPERATION_CONVOLUTION_BACKWARD_DATA, "BWD_DATA", ("DX", "W", "DY")),
  Role.W: (Kind.OPERATION_CONVOLUTION_BACKWARD_FILTER, "BWD_FILTER", ("X", "DW", "DY")),
  Role.Y: (Kind.OPERATION_CONVOLUTION_FORWARD, "FORWARD", ("X", "W", "Y")),
}

_Extra = dict[Role, list[tuple[int, int]]]  # How much each array is padded by a copy.


def suits(op: Instruction, machine: Machine) -> bool:
  convolution = Convolution.of(op)
  if op.shape.type not in (et.F32, et.F64) or not 1 <= len(convolution.window) <= 3:
    return False
  if not all(0 < x.shape.size <= call.INT_MAX for x in (op, *op.operands)):
    return False
  if any(max(map(abs, w)) > call.INT_MAX // 4 for w in convolution.window):
    return False
  labels, lhs = convolution.dim_labels, op.operands[0].shape.dims
  is_depthwise = (
    1 < convolution.feature_group_count == lhs[labels.input_feature]
    or 1 < convolution.batch_group_count == lhs[labels.input_batch]
  )
  if is_depthwise and roles.role(op) is roles.Role.ELEMENT:
    return False  # With so small a window it is bound by memory, and gains more from being fused.
  return _multiply_adds(op) > machine.tuning.gpu.ops.small_product


def _multiply_adds(op: Instruction) -> int:
  convolution, kernel = Convolution.of(op), op.operands[1].shape
  each = kernel.size // kernel.dims[convolution.dim_labels.kernel_output_feature]
  return op.shape.size * each // math.prod(w.base_dilation for w in convolution.window)


def replace(epilogue: Epilogue, machine: Machine) -> Replacement | None:
  op = epilogue.ops[0]
  form = forms.read(op)
  # Its engines give the type that they take.
  if form is None or epilogue.type not in (op.shape.type, products.narrow_type(op)):
    return None
  can_fuse = form.made is Role.Y and epilogue.activation is not Activation.GELU
  if not epilogue.only_rounds and (epilogue.type is et.F64 or not can_fuse):
    return None
  dims = {role: x.shape.dims for role, x in form.given.items()}
  dims[form.made] = tuple(op.shape.dims[axis] for axis in form.order)
  # TF32 holds every value of the narrow floats.
  is_narrow = products.narrow_type(op) is not None
  on_tensor_cores = is_narrow or precision.allows_tf32(op, _multiply_adds(op), machine)
  unit = target.VECTOR_BYTES // epilogue.type.bytes if on_tensor_cores and form.groups == 1 else 1
  for slides, extra in _paddings(form, dims, unit):
    if any(map(any, extra[form.made])) and not epilogue.only_rounds:
      continue
    padded = [size + sum(ends) for size, ends in zip(dims[form.made], extra[form.made])]
    graph = Graph()
    _write(graph, form, slides, extra, Shape(epilogue.type, tuple(padded)), epilogue)
    (result,) = graph.emit(
      algorithms.CONVOLUTION,
      [] if on_tensor_cores or epilogue.type is et.F64 else [Note.TENSOR_CORE],
      category="convolution",
      flops=2 * _multiply_adds(op),
      activation=epilogue.activation_note,
    )
    result.operands[0].name = op.name
    if choice := algorithms.choose(result, machine):
      result = make.pad(result, 0, [(-low, -high) for low, high in extra[form.made]])
      result = make.transpose(result, map(form.order.index, range(op.shape.rank)))
      return Replacement(result, choice.seconds)
  return None


def _paddings(
  form: Form, dims: dict[Role, tuple[int, ...]], unit: int
) -> Iterator[tuple[Sequence[Slide], _Extra]]:
  """The tensor cores want the features to be a multiple of `unit`."""
  inputs, outputs = ((0, -dims[role][-1] % unit) for role in (Role.X, Role.Y))
  unpadded = [(0, 0)] * len(form.slides)
  for way in forms.paddings(form.slides, *(dims[role][1:-1] for role in Role)):
    slides, copied = zip(*way, strict=True)
    if all(
      size + min(low, 0) + min(high, 0) > 0 for size, (low, high) in zip(dims[Role.X][1:], copied)
    ):
      extra = [
        [(0, 0), *copied, inputs],
        [outputs, *unpadded, inputs],
        [(0, 0), *unpadded, outputs],
      ]
      yield slides, dict(zip(Role, extra, strict=True))


def _layout(dims: Sequence[int]) -> Layout:
  """The library lists the features second, and wants two spatial dimensions at least."""
  dims = (dims[0], *[1] * (len(dims) == 3), *dims[1:])
  order, strides = (0, -1, *range(1, len(dims) - 1)), shapes.strides(dims)
  return Layout(tuple(dims[axis] for axis in order), tuple(strides[axis] for axis in order))


def _write(
  graph: Graph,
  form: Form,
  slides: Sequence[Slide],
  extra: _Extra,
  result: Shape,
  epilogue: Epilogue,
) -> None:
  def read(x: Instruction) -> Tensor:
    return graph.read(x, _layout(x.shape.dims))

  def by_feature(vector: Instruction) -> Tensor:
    return graph.read(vector, _layout([1] * (result.rank - 1) + [vector.shape.size]))

  # This order is the one for which the library has kernels ready.
  steps: list[tuple[Pointwise, list[Tensor]]] = []
  if epilogue.scale:
    steps.append((Pointwise.MUL, [by_feature(epilogue.scale)]))
  if epilogue.addend:
    steps.append((Pointwise.ADD, [read(make.transpose(epilogue.addend, form.order))]))
  if epilogue.bias:
    steps.append((Pointwise.ADD, [by_feature(epilogue.bias)]))
  if epilogue.activation:
    steps.append((Pointwise.RELU_FWD, []))
  layout = _layout(result.dims)
  values = [*(graph.virtual(layout) for _ in steps), graph.write(result, layout)]
  tensors = {form.made: values[0]}
  for role, x in form.given.items():
    tensors[role] = read(make.pad(make.convert(x, result.type), 0, extra[role]))
  _convolve(graph, form.made, [tensors[role] for role in Role], slides, result.type)
  for (mode, others), before, after in zip(steps, values, values[1:]):
    graph.pointwise(mode, after, before, *others)


def _convolve(
  graph: Graph, made: Role, tensors: Sequence[Tensor], slides: Sequence[Slide], kind: et.ElementType
) -> None:
  slides = [Slide(1, 1, 0)] * (len(slides) == 1) + list(slides)
  strides, dilations, before, after = zip(*slides, strict=True)
  sums_in = et.F64 if kind is et.F64 else et.F32
  window = graph.describe(
    Kind.CONVOLUTION,
    {
      Name.CONVOLUTION_COMP_TYPE: (Type.DATA_TYPE, [cudnn_graph.DATA_TYPES[sums_in]]),
      Name.CONVOLUTION_CONV_MODE: (Type.CONVOLUTION_MODE, [Option.CROSS_CORRELATION]),
      Name.CONVOLUTION_SPATIAL_DIMS: integers(len(slides)),
      Name.CONVOLUTION_PRE_PADDINGS: integers(*before),
      Name.CONVOLUTION_POST_PADDINGS: integers(*after),
      Name.CONVOLUTION_DILATIONS: integers(*dilations),
      Name.CONVOLUTION_FILTER_STRIDES: integers(*strides),
    },
  )
  operation, start, ends = _OPERATIONS[made]
  values = dict(zip(ends, map(descriptors, tensors), strict=True))
  values["CONV_DESC"] = descriptors(window)
  values["ALPHA"] = cudnn_graph.real(1, sums_in)
  values["BETA"] = cudnn_graph.real(0, sums_in)
  graph.operate(
    operation, {Name[f"OPERATION_CONVOLUTION_{start}_{e}"]: v for e, v in values.items()}
  )
