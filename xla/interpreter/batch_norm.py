"""Batch normalisation and its gradient, in double precision."""

from collections.abc import Sequence

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


def _features_last(instruction: ir.Instruction, operands: Sequence[Array]) -> list[Array]:
  axis = instruction.attrs["feature_index"]
  return [numerics.double(np.moveaxis(x, axis, -1) if x.ndim > 1 else x) for x in operands]


def _finish(context: Context, instruction: ir.Instruction, x: Array, *statistics: Array) -> Value:
  results = (np.moveaxis(x, -1, instruction.attrs["feature_index"]), *statistics)
  shapes = instruction.shape.leaves()
  return rule.pack(
    instruction, [numerics.store(context, r, s.type) for r, s in zip(results, shapes)]
  )


def _sum(x: Array) -> Array:
  return np.asarray(x.sum(tuple(range(x.ndim - 1))))


def _mean(x: Array) -> Array:
  return np.asarray(_sum(x) / np.prod(x.shape[:-1]))


@RULES.define("batch-norm-inference")
def _inference(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  x, scale, offset, mean, variance = _features_last(instruction, operands)
  normalised = (x - mean) / np.sqrt(variance + instruction.attrs["epsilon"])
  return _finish(context, instruction, normalised * scale + offset)


@RULES.define("batch-norm-training")
def _training(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  x, scale, offset = _features_last(instruction, operands)
  mean = _mean(x)
  variance = _mean((x - mean) ** 2)
  normalised = (x - mean) / np.sqrt(variance + instruction.attrs["epsilon"])
  return _finish(context, instruction, normalised * scale + offset, mean, variance)


@RULES.define("batch-norm-grad")
def _gradient(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  x, scale, mean, variance, gradient = _features_last(instruction, operands)
  deviation = np.sqrt(variance + instruction.attrs["epsilon"])
  normalised = (x - mean) / deviation
  projected = gradient - _mean(gradient) - normalised * _mean(gradient * normalised)
  scale_gradient, offset_gradient = _sum(gradient * normalised), _sum(gradient)
  return _finish(
    context, instruction, projected * scale / deviation, scale_gradient, offset_gradient
  )
