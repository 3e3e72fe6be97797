"""Dot and convolution. Floats are summed in double precision and rounded once."""

import math

import numpy as np

from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.ops.records import Convolution
from hlox.xla.hlo.ops.records import Dot
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter import windows
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


def _factor(context: Context, x: Array, result_type: et.ElementType) -> Array:
  """An operand in the type that its products are summed in."""
  if result_type.is_float or result_type.is_complex:
    wide = et.C128 if result_type.is_complex else et.F64
    return numerics.convert(context, numerics.load(context, x), wide)
  return numerics.widen(numerics.convert(context, x, result_type))


def _as_matrices(x: Array, record: Dot, side: int) -> Array:
  """Groups the axes as [batch, free, contracting]."""
  batch, contracting = record.batch(side), record.contracting(side)
  free = tuple(axis for axis in range(x.ndim) if axis not in batch + contracting)
  sizes = [math.prod(x.shape[axis] for axis in axes) for axes in (batch, free, contracting)]
  return x.transpose(batch + free + contracting).reshape(sizes)


@RULES.define("dot")
def _dot(context: Context, instruction: ir.Instruction, lhs: Array, rhs: Array) -> Array:
  return dot(context, Dot.of(instruction), instruction.shape, lhs, rhs)


def dot(context: Context, record: Dot, shape: Shape, lhs: Array, rhs: Array) -> Array:
  lhs, rhs = _factor(context, lhs, shape.type), _factor(context, rhs, shape.type)
  lhs, rhs = _as_matrices(lhs, record, 0), _as_matrices(rhs, record, 1)
  return numerics.store(context, (lhs @ rhs.swapaxes(1, 2)).reshape(shape.dims), shape.type)


@RULES.define("convolution")
def _convolution(context: Context, instruction: ir.Instruction, x: Array, kernel: Array) -> Array:
  record, shape = Convolution.of(instruction), instruction.shape
  labels = record.dim_labels
  window, batch_groups = record.window, record.batch_group_count
  groups = record.feature_group_count * batch_groups  # One of them is 1.
  output_axes = (labels.output_batch, *labels.output_spatial, labels.output_feature)
  batch, *spatial, features = (shape.dims[axis] for axis in output_axes)

  # The input as [group, batch, *spatial, feature], padded.
  x = _factor(context, x, shape.type)
  x = x.transpose(labels.input_batch, *labels.input_spatial, labels.input_feature)
  if batch_groups > 1:
    x = x.reshape(groups, batch, *x.shape[1:])
  else:
    x = np.moveaxis(x.reshape(*x.shape[:-1], groups, x.shape[-1] // groups), -2, 0)
  whole = attributes.WindowDimension()
  x = windows.padded(x, (whole, whole, *window, whole))

  # The kernel as [offset in the window, group, input feature, output feature].
  kernel = _factor(context, kernel, shape.type).transpose(
    *labels.kernel_spatial, labels.kernel_input_feature, labels.kernel_output_feature
  )
  kernel = np.flip(kernel, tuple(axis for axis, w in enumerate(window) if w.reversed))
  offsets, depth = math.prod(kernel.shape[:-2]), kernel.shape[-2]
  kernel = kernel.reshape(offsets, depth, groups, features // groups).swapaxes(1, 2)

  rows = batch * math.prod(spatial)
  total = np.zeros((groups, rows, features // groups), x.dtype)
  for tap, weights in zip(windows.taps(window, spatial), kernel):
    total += x[:, :, *tap].reshape(groups, rows, depth) @ weights
  result = total.swapaxes(0, 1).reshape(batch, *spatial, features)
  return numerics.store(context, result.transpose(np.argsort(output_axes)), shape.type)
