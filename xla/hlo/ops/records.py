"""The typed attributes of the ops that have many. Fields have their names in HLO text."""

from collections.abc import Callable, Sequence
import dataclasses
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

  def renumbered(self, side: int, new: Callable[[int], int]) -> Self:
    """The same product, after each axis of one operand has moved to `new(axis)`."""
    batch, summed = tuple(map(new, self.batch(side))), tuple(map(new, self.contracting(side)))
    if side:
      return dataclasses.replace(self, rhs_batch_dims=batch, rhs_contracting_dims=summed)
    return dataclasses.replace(self, lhs_batch_dims=batch, lhs_contracting_dims=summed)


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
  feature_group_count: int = stored(syntax.SIZE, "feature_group_count", default=1)
  batch_group_count: int = stored(syntax.SIZE, "batch_group_count", default=1)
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
  slice_sizes: tuple[int, ...] = stored(syntax.SIZES, "gather_slice_sizes")
  indices_are_sorted: bool = stored(syntax.BOOL, "indices_are_sorted", default=False)

  @classmethod
  def of_slices(cls, dims: Sequence[int], axis: int) -> Self:
    """Takes whole slices of an array of `dims`, at a list of indices along `axis`."""
    return cls(
      offset_dims=tuple(other for other in range(len(dims)) if other != axis),
      collapsed_slice_dims=(axis,),
      start_index_map=(axis,),
      index_vector_dim=1,
      slice_sizes=(*dims[:axis], 1, *dims[axis + 1 :]),
    )

  @classmethod
  def of_elements(cls, rank: int, axis: int) -> Self:
    """Takes an element along `axis` for each index, and goes in step along the other axes."""
    others = tuple(other for other in range(rank) if other != axis)
    return cls(
      collapsed_slice_dims=(axis,),
      start_index_map=(axis,),
      operand_batching_dims=others,
      start_indices_batching_dims=others,
      index_vector_dim=rank,
      slice_sizes=(1,) * rank,
    )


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

  def window_sizes(self, rank: int, update_dims: Sequence[int]) -> tuple[int, ...]:
    """How far one window reaches along each of the operand's `rank` axes."""
    absent = self.inserted_window_dims + self.input_batching_dims
    present = (update_dims[axis] for axis in self.update_window_dims)
    return tuple(1 if axis in absent else next(present) for axis in range(rank))

  def as_gather(self, slice_sizes: tuple[int, ...]) -> Gather:
    """The gather that reads what this writes, given its `window_sizes`."""
    return Gather(
      offset_dims=self.update_window_dims,
      collapsed_slice_dims=self.inserted_window_dims,
      start_index_map=self.scatter_dims_to_operand_dims,
      operand_batching_dims=self.input_batching_dims,
      start_indices_batching_dims=self.scatter_indices_batching_dims,
      index_vector_dim=self.index_vector_dim,
      slice_sizes=slice_sizes,
    )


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
  def of_loop(cls, calls: Computation) -> Self:
    """One nest of loops."""
    return cls(kind="kLoop", calls=calls)

  @classmethod
  def of_tiles(cls, calls: Computation, rows: int) -> Self:
    """Stages that each make `rows` rows, of which any range needs only that range of the others."""
    return cls(kind="kCustom", calls=calls, backend_config=f"{_ROWS}{rows}")

  @property
  def rows(self) -> int:
    """The `rows` of `of_tiles`."""
    return int(self.backend_config.removeprefix(_ROWS))
