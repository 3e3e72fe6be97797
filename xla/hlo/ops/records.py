"""The typed attributes of the ops that have many. Fields have their names in HLO text."""

from typing import Self

from hlox.xla.hlo.attributes import ConvolutionDimensions
from hlox.xla.hlo.attributes import WindowDimension
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ops.declaration import Record
from hlox.xla.hlo.ops.declaration import stored

Axes = tuple[int, ...]

_ALGORITHMS = (
  "any_f8_any_f8_f32 any_f8_any_f8_f32_fast_accum f16_f16_f16 f16_f16_f32 bf16_bf16_bf16 "
  "bf16_bf16_f32 bf16_bf16_f32_x3 bf16_bf16_f32_x6 tf32_tf32_f32 tf32_tf32_f32_x3 f32_f32_f32 "
  "f64_f64_f64 bf16_bf16_f32_x9 bf16_bf16_fp8x3 bf16_bf16_fp8x4"
)
_ALGORITHM = syntax.enum("unset", *(f"dot_{name}" for name in _ALGORITHMS.split()))
_PRECISION = "precision_config.operand_precision"
_CALLEE = "called_computation_ids"
_DOT = "dot_dimension_numbers"
_GATHER = "gather_dimension_numbers"
_SCATTER = "scatter_dimension_numbers"
_ROWS = "rows="


class Dot(Record):
  """Sums products along the contracting axes, for each position along the batch axes.

  An operand's other axes are free. The result has the batch axes, then lhs's free ones, then rhs's.
  """

  opcode = "dot"

  lhs_batch_dims: Axes = stored(syntax.INTEGERS, f"{_DOT}.lhs_batch_dimensions", default=())
  lhs_contracting_dims: Axes = stored(
    syntax.INTEGERS, f"{_DOT}.lhs_contracting_dimensions", default=(), always_printed=True
  )
  rhs_batch_dims: Axes = stored(syntax.INTEGERS, f"{_DOT}.rhs_batch_dimensions", default=())
  rhs_contracting_dims: Axes = stored(
    syntax.INTEGERS, f"{_DOT}.rhs_contracting_dimensions", default=(), always_printed=True
  )
  operand_precision: tuple[str, ...] = stored(syntax.PRECISIONS, _PRECISION, default=())
  algorithm: str = stored(_ALGORITHM, "precision_config.algorithm", default="unset")

  def batch(self, side: int) -> Axes:
    """Side 0 is lhs, and side 1 is rhs."""
    return self.rhs_batch_dims if side else self.lhs_batch_dims

  def contracting(self, side: int) -> Axes:
    return self.rhs_contracting_dims if side else self.lhs_contracting_dims

  def free(self, side: int, rank: int) -> Axes:
    used = self.batch(side) + self.contracting(side)
    return tuple([axis for axis in range(rank) if axis not in used])


class Convolution(Record):
  """Slides a kernel over an input, and sums products over the window and the input features.

  Attributes:
    window: One for each spatial dimension.
    feature_group_count: Cuts the input and output features into groups that don't mix.
    batch_group_count: Cuts the batch into groups, each with its own output features.
  """

  opcode = "convolution"

  window: tuple[WindowDimension, ...] = stored(syntax.WINDOW, "window", default=())
  dim_labels: ConvolutionDimensions = stored(syntax.DIM_LABELS, "convolution_dimension_numbers")
  feature_group_count: int = stored(syntax.INTEGER, "feature_group_count", default=1)
  batch_group_count: int = stored(syntax.INTEGER, "batch_group_count", default=1)
  operand_precision: tuple[str, ...] = stored(syntax.PRECISIONS, _PRECISION, default=())


class Gather(Record):
  """Takes a slice of the operand for each index vector.

  Attributes:
    offset_dims: The result's axes that run within a slice. Its others are those of the indices.
    collapsed_slice_dims: The operand's axes along which a slice has one element and no axis.
    start_index_map: The operand's axis that each element of an index vector is a start on.
    operand_batching_dims: The operand's axes that go in step with `start_indices_batching_dims`.
    index_vector_dim: The axis of the indices along which a vector lies, or their rank.
  """

  opcode = "gather"

  offset_dims: Axes = stored(
    syntax.INTEGERS, f"{_GATHER}.offset_dims", default=(), always_printed=True
  )
  collapsed_slice_dims: Axes = stored(
    syntax.INTEGERS, f"{_GATHER}.collapsed_slice_dims", default=(), always_printed=True
  )
  start_index_map: Axes = stored(
    syntax.INTEGERS, f"{_GATHER}.start_index_map", default=(), always_printed=True
  )
  operand_batching_dims: Axes = stored(
    syntax.INTEGERS, f"{_GATHER}.operand_batching_dims", default=()
  )
  start_indices_batching_dims: Axes = stored(
    syntax.INTEGERS, f"{_GATHER}.start_indices_batching_dims", default=()
  )
  index_vector_dim: int = stored(syntax.INTEGER, f"{_GATHER}.index_vector_dim")
  slice_sizes: tuple[int, ...] = stored(syntax.INTEGERS, "gather_slice_sizes")
  indices_are_sorted: bool = stored(syntax.BOOL, "indices_are_sorted", default=False)


class Scatter(Record):
  """Combines a window of updates into the operand for each index vector.

  Its first six fields play the parts of `Gather`'s first six, with the updates as the result.
  """

  opcode = "scatter"

  update_window_dims: Axes = stored(
    syntax.INTEGERS, f"{_SCATTER}.update_window_dims", default=(), always_printed=True
  )
  inserted_window_dims: Axes = stored(
    syntax.INTEGERS, f"{_SCATTER}.inserted_window_dims", default=(), always_printed=True
  )
  scatter_dims_to_operand_dims: Axes = stored(
    syntax.INTEGERS, f"{_SCATTER}.scatter_dims_to_operand_dims", default=(), always_printed=True
  )
  input_batching_dims: Axes = stored(syntax.INTEGERS, f"{_SCATTER}.input_batching_dims", default=())
  scatter_indices_batching_dims: Axes = stored(
    syntax.INTEGERS, f"{_SCATTER}.scatter_indices_batching_dims", default=()
  )
  index_vector_dim: int = stored(syntax.INTEGER, f"{_SCATTER}.index_vector_dim")
  indices_are_sorted: bool = stored(syntax.BOOL, "indices_are_sorted", default=False)
  unique_indices: bool = stored(syntax.BOOL, "unique_indices", default=False)
  to_apply: Computation = stored(syntax.COMPUTATION, _CALLEE)


class ReduceWindow(Record):
  """Reduces each position of a window, which has an entry for every dimension."""

  opcode = "reduce-window"

  window: tuple[WindowDimension, ...] = stored(syntax.WINDOW, "window", default=())
  to_apply: Computation = stored(syntax.COMPUTATION, _CALLEE)


class Fusion(Record):
  """A call whose body is compiled as one kernel."""

  opcode = "fusion"

  kind: str = stored(syntax.enum("kLoop", "kInput", "kOutput", "kCustom"), "fusion_kind")
  calls: Computation = stored(syntax.COMPUTATION, _CALLEE)
  backend_config: str = stored(syntax.CONFIG, "backend_config", default="")

  @classmethod
  def of_tiles(cls, calls: Computation, rows: int) -> Self:
    """Stages that each make `rows` rows, of which any range needs only that range of the others."""
    return cls(kind="kCustom", calls=calls, backend_config=f"{_ROWS}{rows}")

  @property
  def rows(self) -> int:
    """The `rows` of `of_tiles`."""
    return int(self.backend_config.removeprefix(_ROWS))
