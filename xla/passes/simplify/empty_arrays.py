"""Cuts empty arrays out of the data flow, so that no rule or kernel has to think about them."""

import dataclasses

import numpy as np

from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Gather
from hlox.xla.hlo.ops.records import Scatter
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import dead_code


def remove_empty_arrays(module: Module) -> Module:
  """Makes each empty result a constant, which only tuples and library ops then take."""
  computations = module.computations()
  if not any(0 in i.shape.dims for computation in computations for i in computation.instructions):
    return module
  return dead_code.rewrite_and_prune(module, _without_empty_arrays)


def _without_empty_arrays(instruction: Instruction) -> Instruction | None:
  opcode, operands, shape = instruction.opcode, instruction.operands, instruction.shape
  if opcode not in numbering.FUNCTIONS or opcode in ("constant", "get-tuple-element"):
    return None
  results = shape.leaves()
  if all(0 in result.dims for result in results):
    return scalars.results_like(instruction, [_empty(result) for result in results])
  if not any(map(_is_empty, operands)):
    return None
  match opcode:
    case "concatenate":
      parts = [operand for operand in operands if not _is_empty(operand)]
      return make.concatenate(parts, instruction.attrs["dimensions"][0])
    case "pad":
      return make.broadcast(operands[1], shape.dims)
    case "reduce" | "reduce-window":
      initial = [make.broadcast(value, results[0].dims) for value in operands[len(results) :]]
      return scalars.results_like(instruction, initial)
    case "dynamic-update-slice":
      return operands[0]
    case "scatter":
      if _is_empty(operands[-1]):
        return scalars.results_like(instruction, operands[: len(results)])
      return _scatter_without_indices(instruction)
    case "gather" if not _is_empty(operands[0]):
      return _gather_without_indices(instruction)
    case "gather" | "dot" | "convolution":
      return make.full(shape, 0)
  return None


def _is_empty(instruction: Instruction) -> bool:
  return 0 in instruction.shape.dims


def _empty(shape: Shape) -> Instruction:
  if shape.is_symbolic:
    return make.full(shape, 0)
  return make.constant(np.zeros(shape.dims, shape.type.dtype), shape.type)


# Index vectors of length 0 become [0], which indexes a new last dimension of size 1.


def _zero_indices(indices: Instruction) -> Instruction:
  return make.full(indices.shape.with_dims(size or 1 for size in indices.shape.dims), 0)


def _with_unit_dimension(x: Instruction) -> Instruction:
  return make.reshape(x, (*x.shape.dims, 1))


def _gather_without_indices(gather: Instruction) -> Instruction:
  source, indices = gather.operands
  record = Gather.of(gather)
  record = dataclasses.replace(
    record,
    start_index_map=(source.shape.rank,),
    collapsed_slice_dims=(*record.collapsed_slice_dims, source.shape.rank),
    slice_sizes=(*record.slice_sizes, 1),
  )
  return rewrite.with_record(gather, [_with_unit_dimension(source), _zero_indices(indices)], record)


def _scatter_without_indices(scatter: Instruction) -> Instruction:
  count = len(scatter.operands) // 2
  targets, indices = scatter.operands[:count], scatter.operands[count]
  dims = targets[0].shape.dims
  record = dataclasses.replace(
    Scatter.of(scatter),
    scatter_dims_to_operand_dims=(len(dims),),
    inserted_window_dims=(*Scatter.of(scatter).inserted_window_dims, len(dims)),
  )
  updates = scatter.operands[count + 1 :]
  new = make.apply(record, *map(_with_unit_dimension, targets), _zero_indices(indices), *updates)
  return scalars.results_like(scatter, [make.reshape(x, dims) for x in make.leaves(new)])
