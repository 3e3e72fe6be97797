"""Ops that rearrange, cut and index arrays."""

from collections.abc import Iterable, Sequence
import math
from typing import Any

from hlox.xla.client.builder import XlaBuilder
from hlox.xla.client.builder import XlaOp
from hlox.xla.client.computation import XlaComputation
from hlox.xla.client.operations import recording
from hlox.xla.client.operations.recording import Integers
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops import records as hlo_records


def Broadcast(operand: XlaOp, sizes: Integers) -> XlaOp:
  """Adds dimensions of these sizes in front."""
  added = syntax.integers(sizes)

  def emit(e: Emitter, x: Instruction) -> Instruction:
    return e.broadcast(x, added + x.shape.dims, range(len(added), len(added) + x.shape.rank))

  return recording.record(emit, operand)


def BroadcastInDim(operand: XlaOp, shape: Integers, broadcast_dimensions: Integers) -> XlaOp:
  """`shape` lists the result's sizes, and `broadcast_dimensions` where the operand's go."""
  dims, axes = syntax.integers(shape), syntax.integers(broadcast_dimensions)
  return recording.record(lambda e, x: recording.stretch(e, x, dims, axes), operand)


def Collapse(operand: XlaOp, dimensions: Integers) -> XlaOp:
  """Merges consecutive dimensions into one."""
  axes = syntax.integers(dimensions)

  def emit(e: Emitter, x: Instruction) -> Instruction:
    checks.expect_axes("the dimensions to collapse", axes, x.shape.rank, x.shape)
    if not axes:
      return x
    dims, start, end = x.shape.dims, axes[0], axes[-1] + 1
    if axes != tuple(range(start, end)):
      raise HloError(f"Collapse: dimensions must be consecutive and in order, but are {list(axes)}")
    return e.reshape(x, (*dims[:start], math.prod(dims[start:end]), *dims[end:]))

  return recording.record(emit, operand)


def Reshape(*args: Any, **kwargs: Any) -> XlaOp:
  """Reshape(operand, new_sizes), or Reshape(operand, dimensions, new_sizes) to transpose first."""
  given = recording.bind(
    "Reshape", args, kwargs, "operand new_sizes", "operand dimensions new_sizes"
  )

  def emit(e: Emitter, x: Instruction) -> Instruction:
    if "dimensions" in given:
      x = e.transpose(x, given["dimensions"])
    return e.reshape(x, syntax.integers(given["new_sizes"]))

  return recording.record(emit, given["operand"])


def Transpose(operand: XlaOp, permutation: Integers) -> XlaOp:
  return recording.single("transpose", operand, dimensions=permutation)


def Rev(operand: XlaOp, dimensions: Integers) -> XlaOp:
  return recording.single("reverse", operand, dimensions=dimensions)


def ConcatInDim(builder: XlaBuilder, operands: Iterable[XlaOp], dimension: int) -> XlaOp:
  return recording.single_in(builder, "concatenate", *operands, dimensions=(dimension,))


def Pad(operand: XlaOp, padding_value: XlaOp, padding_config: Any) -> XlaOp:
  padding = [
    (d.edge_padding_low, d.edge_padding_high, d.interior_padding) for d in padding_config.dimensions
  ]
  return recording.single("pad", operand, padding_value, padding=padding)


def Slice(
  operand: XlaOp, start_indices: Integers, limit_indices: Integers, strides: Integers
) -> XlaOp:
  if not len(start_indices) == len(limit_indices) == len(strides):
    raise HloError("slice: start_indices, limit_indices and strides differ in length")
  return recording.single("slice", operand, slice=zip(start_indices, limit_indices, strides))


def SliceInDim(
  operand: XlaOp, start_index: int, limit_index: int, stride: int, dimno: int
) -> XlaOp:
  def emit(e: Emitter, x: Instruction) -> Instruction:
    checks.expect_axes("dimno", (dimno,), x.shape.rank, x.shape)
    return e.slice_axis(x, dimno, start_index, limit_index, stride)

  return recording.record(emit, operand)


def DynamicSlice(operand: XlaOp, start_indices: Iterable[XlaOp], slice_sizes: Integers) -> XlaOp:
  """Takes a scalar for each dimension, or one vector of them. Starts are clamped to fit."""

  def emit(e: Emitter, x: Instruction, *starts: Instruction) -> Instruction:
    return e.dynamic_slice(x, _scalars(e, starts), slice_sizes)

  return recording.record(emit, operand, *start_indices)


def DynamicUpdateSlice(operand: XlaOp, update: XlaOp, start_indices: Iterable[XlaOp]) -> XlaOp:
  def emit(e: Emitter, x: Instruction, part: Instruction, *starts: Instruction) -> Instruction:
    return e.dynamic_update_slice(x, part, _scalars(e, starts))

  return recording.record(emit, operand, update, *start_indices)


def _scalars(e: Emitter, starts: Sequence[Instruction]) -> Sequence[Instruction]:
  if len(starts) != 1 or starts[0].shape.rank != 1:
    return starts
  vector = starts[0]
  return [e.reshape(e.slice_axis(vector, 0, i, i + 1), ()) for i in range(vector.shape.size)]


def Gather(
  a: XlaOp,
  start_indices: XlaOp,
  dimension_numbers: Any,
  slice_sizes: Integers,
  indices_are_sorted: bool = False,
) -> XlaOp:
  gather = hlo_records.Gather(
    offset_dims=dimension_numbers.offset_dims,
    collapsed_slice_dims=dimension_numbers.collapsed_slice_dims,
    start_index_map=dimension_numbers.start_index_map,
    index_vector_dim=dimension_numbers.index_vector_dim,
    operand_batching_dims=getattr(dimension_numbers, "operand_batching_dims", ()),
    start_indices_batching_dims=getattr(dimension_numbers, "start_indices_batching_dims", ()),
    slice_sizes=tuple(slice_sizes),
    indices_are_sorted=indices_are_sorted,
  )
  return recording.apply(gather, a, start_indices)


def Scatter(
  input: XlaOp,
  scatter_indices: XlaOp,
  updates: XlaOp,
  update_computation: XlaComputation,
  dimension_numbers: Any,
  indices_are_sorted: bool = False,
  unique_indices: bool = False,
) -> XlaOp:
  scatter = hlo_records.Scatter(
    update_window_dims=dimension_numbers.update_window_dims,
    inserted_window_dims=dimension_numbers.inserted_window_dims,
    scatter_dims_to_operand_dims=dimension_numbers.scatter_dims_to_operand_dims,
    index_vector_dim=dimension_numbers.index_vector_dim,
    input_batching_dims=getattr(dimension_numbers, "input_batching_dims", ()),
    scatter_indices_batching_dims=getattr(dimension_numbers, "scatter_indices_batching_dims", ()),
    indices_are_sorted=indices_are_sorted,
    unique_indices=unique_indices,
    to_apply=recording.callee(update_computation),
  )
  return recording.apply(scatter, input, scatter_indices, updates)
