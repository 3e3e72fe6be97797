"""Products, convolutions, Fourier transforms and triangular systems."""

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.shape import Shape

_MAX_SPATIAL_DIMENSIONS = 10  # dim_labels has one digit for each.


def _product_type(lhs: Shape, rhs: Shape, declared: Shape) -> et.ElementType:
  """A product may declare any result type. Otherwise it has the wider operand's."""
  if declared.is_array:
    if (lhs.type.is_complex or rhs.type.is_complex) and not declared.type.is_complex:
      raise HloError(f"the product of {lhs} and {rhs} cannot be {declared.type}")
    return declared.type
  return max(lhs.type, rhs.type, key=lambda t: (t.is_complex, t.is_float, t.bits, t.is_signed))


def dot_shape(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (lhs, rhs), dot = operands, Dot.of(attrs)
  free = []
  for side, (name, shape) in enumerate((("lhs", lhs), ("rhs", rhs))):
    used = dot.batch(side) + dot.contracting(side)
    checks.expect_axes(f"the {name} batch and contracting dimensions", used, shape.rank, shape)
    free += [size for axis, size in enumerate(shape.dims) if axis not in used]
  for role, axes in (("batch", dot.batch), ("contracting", dot.contracting)):
    left, right = axes(0), axes(1)
    if len(left) != len(right):
      raise HloError(f"{lhs} has {len(left)} {role} dimensions, but {rhs} has {len(right)}")
    for a, b in zip(left, right):
      if lhs.dims[a] != rhs.dims[b]:
        raise HloError(
          f"{role} dimensions differ: {lhs} has {lhs.dims[a]} at {a}, "
          f"{rhs} has {rhs.dims[b]} at {b}"
        )
  batch = [lhs.dims[axis] for axis in dot.lhs_batch_dims]
  return Shape(_product_type(lhs, rhs, declared), (*batch, *free))


def _convolution(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (lhs, rhs), convolution = operands, Convolution.of(attrs)
  labels, window = convolution.dim_labels, convolution.window
  if len(window) > _MAX_SPATIAL_DIMENSIONS:
    raise HloError(f"has more than {_MAX_SPATIAL_DIMENSIONS} spatial dimensions")
  rank = len(window) + 2
  if lhs.rank != rank or rhs.rank != rank:
    raise HloError(f"a window of rank {rank - 2} needs operands of rank {rank}: {lhs} and {rhs}")
  for role, axes in (
    ("input", (labels.input_batch, labels.input_feature, *labels.input_spatial)),
    ("kernel", (labels.kernel_input_feature, labels.kernel_output_feature, *labels.kernel_spatial)),
    ("output", (labels.output_batch, labels.output_feature, *labels.output_spatial)),
  ):
    if sorted(axes) != list(range(rank)):
      raise HloError(f"dim_labels must name each of the {role}'s {rank} dimensions once")
  batch, features = lhs.dims[labels.input_batch], lhs.dims[labels.input_feature]
  outputs = rhs.dims[labels.kernel_output_feature]
  feature_groups, batch_groups = convolution.feature_group_count, convolution.batch_group_count
  if 1 not in (feature_groups, batch_groups) or not sizes.may_ascend(
    1, feature_groups * batch_groups
  ):
    raise HloError(
      f"one of feature_group_count ({feature_groups}) and batch_group_count ({batch_groups}) "
      "must be 1, and the other positive"
    )
  if features != rhs.dims[labels.kernel_input_feature] * feature_groups:
    raise HloError(
      f"input features differ: {lhs} has {features}, {rhs} takes "
      f"{rhs.dims[labels.kernel_input_feature]} in each of {feature_groups} groups"
    )
  if outputs % (groups := feature_groups * batch_groups):
    raise HloError(f"the {outputs} output features of {rhs} don't divide into {groups} groups")
  if batch % batch_groups:
    raise HloError(f"the batch of {batch} in {lhs} doesn't divide into {batch_groups} groups")
  dims = [0] * rank
  dims[labels.output_batch], dims[labels.output_feature] = batch // batch_groups, outputs
  spatial = zip(window, labels.input_spatial, labels.kernel_spatial, labels.output_spatial)
  for dimension, input_axis, kernel_axis, output_axis in spatial:
    if dimension.size != rhs.dims[kernel_axis]:
      raise HloError(
        f"the window has size {dimension.size} where {rhs} has {rhs.dims[kernel_axis]}"
      )
    dims[output_axis] = checks.window_positions(lhs.dims[input_axis], dimension)
  return Shape(_product_type(lhs, rhs, declared), tuple(dims))


def _fft(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  (shape,), kind, lengths = operands, attrs["fft_type"], attrs["fft_length"]
  if not 1 <= len(lengths) <= min(3, shape.rank) or not all(
    sizes.may_ascend(0, n) for n in lengths
  ):
    raise HloError(f"fft_length={syntax.print_list(lengths)} must give 1 to 3 sizes of {shape}")
  if shape.type not in (et.COMPLEX_OF if kind == "RFFT" else et.REAL_PART):
    raise HloError(f"{kind} needs {'f32 or f64' if kind == 'RFFT' else 'c64 or c128'}: {shape}")
  batch = shape.dims[: -len(lengths)]
  halved = (*lengths[:-1], sizes.minimum(lengths[-1] // 2 + 1, 2 * lengths[-1]))
  if kind == "IRFFT":
    if lengths[-1] or shape.dims[-1] != 1:
      checks.expect_shape("the operand", shape, shape.with_dims(batch + halved))
    return Shape(et.REAL_PART[shape.type], batch + lengths)
  checks.expect_shape("the operand", shape, shape.with_dims(batch + lengths))
  return Shape(et.COMPLEX_OF[shape.type], batch + halved) if kind == "RFFT" else shape


def _cholesky(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  shape = operands[0]
  checks.expect_inexact(shape)
  if shape.rank < 2 or shape.dims[-1] != shape.dims[-2]:
    raise HloError(f"needs square matrices, but has {shape}")
  return shape


def _triangular_solve(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  a, b = _cholesky(operands, attrs, declared), operands[1]
  checks.expect_same_type(a, b)
  if a.rank != b.rank or a.dims[:-2] != b.dims[:-2]:
    raise HloError(f"batch dimensions differ: {a} and {b}")
  if a.dims[-1] != b.dims[-2 if attrs["left_side"] else -1]:
    raise HloError(f"{b} must have {a.dims[-1]} {'rows' if attrs['left_side'] else 'columns'}")
  return b


OPS = (
  Op("dot", 2, dot_shape, *Dot.row()),
  Op("convolution", 2, _convolution, *Convolution.row()),
  Op(
    "fft",
    1,
    _fft,
    Attribute("fft_type", syntax.enum("FFT", "IFFT", "RFFT", "IRFFT"), "fft_type"),
    Attribute("fft_length", syntax.SIZES, "fft_length"),
  ),
  Op("cholesky", 1, _cholesky, checks.flag("lower", "cholesky_options.lower")),
  Op(
    "triangular-solve",
    2,
    _triangular_solve,
    checks.flag("left_side", "triangular_solve_options.left_side"),
    checks.flag("lower", "triangular_solve_options.lower"),
    checks.flag("unit_diagonal", "triangular_solve_options.unit_diagonal"),
    Attribute(
      "transpose_a",
      syntax.enum("", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"),
      "triangular_solve_options.transpose_a",
      "NO_TRANSPOSE",
      always_printed=True,
    ),
  ),
)
