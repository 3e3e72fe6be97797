"""Follows shape arithmetic while a graph is built, so that more static shapes are known.

A partial value is an object array of integers, with None where an element is unknown.
"""

from collections.abc import Sequence
import math
import operator
from typing import Any

import numpy as np

from hlox.framework.api import tensor_shape
from hlox.framework.core import defs

Partial = np.ndarray[Any, Any]

MAX_SIZE = 64  # Longer values aren't shapes.

# For ops that are told the shape of their result: the input that tells it.
SHAPE_INPUTS = {
  "BroadcastTo": 1,
  "Conv2DBackpropInput": 0,
  "Fill": 0,
  "RandomStandardNormal": 0,
  "RandomUniform": 0,
  "Reshape": 1,
  "ScatterNd": 2,
}

_ARITHMETIC = {"AddV2": operator.add, "Sub": operator.sub, "Mul": operator.mul}


def unknown(shape: tensor_shape.TensorShape) -> Partial | None:
  """The partial value of which only the shape is known, if that is small enough to follow."""
  if shape.dims == () or (shape.rank == 1 and shape[0] is not None and shape[0] <= MAX_SIZE):
    return np.full(tuple(shape.dims or ()), None, object)
  return None


def check_contraction(node: defs.NodeDef, shapes: Sequence[tensor_shape.TensorShape]) -> None:
  """Finds the commonest mismatches, which an unknown batch size hides from shape inference."""
  if node.op in ("MatMul", "BatchMatMulV2"):
    a, b = shapes
    if a.rank in (0, 1) or b.rank in (0, 1):
      raise ValueError(f"needs matrices, not the shapes {a} and {b}")
    keys = ("transpose_a", "transpose_b") if node.op == "MatMul" else ("adj_x", "adj_y")
    inner = a[-2 if node.attrs[keys[0]] else -1], b[-1 if node.attrs[keys[1]] else -2]
    if None not in inner and inner[0] != inner[1]:
      raise ValueError(f"the inner dimensions of {a} and {b} differ")
  elif node.op == "Conv2D":
    x, weights = shapes
    if x.rank not in (None, 4) or weights.rank not in (None, 4):
      raise ValueError(f"needs an input and a filter of rank 4, not {x} and {weights}")
    channels = x[node.attrs["data_format"].index("C")]
    if channels and weights[2] and channels % weights[2]:
      raise ValueError(
        f"the input {x} has {channels} channels, which don't fit the filter {weights}"
      )


def evaluate(
  node: defs.NodeDef, shapes: Sequence[tensor_shape.TensorShape], values: Sequence[Any]
) -> Partial | None:
  """Returns an integer op's only output, from its inputs' shapes and partial values."""
  if node.op in ("Shape", "Rank", "Size"):
    dims = shapes[0].dims
    if dims is None:
      return None
    size = None if None in dims else math.prod(d or 0 for d in dims)
    return np.array({"Shape": dims, "Rank": len(dims), "Size": size}[node.op], object)
  if not values or any(value is None for value in values):
    return None
  if node.op == "Identity":
    return np.array(values[0], object)
  if node.op == "Pack" and not any(value.ndim for value in values):
    return np.array([value.item() for value in values], object)
  if node.op == "ConcatV2" and all(value.ndim == 1 for value in values[:-1]):
    return np.array([x for value in values[:-1] for x in value], object)
  if node.op == "StridedSlice" and all(value.ndim == 1 for value in values):
    return _slice(node, *values)
  if node.op in _ARITHMETIC and not any(value.ndim for value in values):
    a, b = (value.item() for value in values)
    result = None if a is None or b is None else _ARITHMETIC[node.op](a, b)
    return None if result is None or abs(result) >= 2**31 else np.array(result, object)
  return None


def _slice(node: defs.NodeDef, value: Partial, *bounds: Partial) -> Partial | None:
  attrs = node.attrs
  if attrs["ellipsis_mask"] or attrs["new_axis_mask"] or any(len(b) != 1 for b in bounds):
    return None
  begin, end, stride = (bound[0] for bound in bounds)
  if begin is None or end is None or not stride:
    return None
  if attrs["shrink_axis_mask"]:
    return np.array(value[begin], object) if -len(value) <= begin < len(value) else None
  return value[None if attrs["begin_mask"] else begin : None if attrs["end_mask"] else end : stride]
