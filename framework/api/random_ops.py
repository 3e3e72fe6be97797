"""Random tensors, which differ from run to run: `hlox.framework.random`."""

from typing import Any

from hlox.framework.api import dtypes
from hlox.framework.api import graph
from hlox.framework.api import math_ops
from hlox.framework.api.graph import apply
from hlox.framework.api.graph import Tensor

_GRAPH_SEED = 87654321  # TensorFlow's default. Two seeds of zero would mean "unseeded".
_SEED_LIMIT = 2**31 - 1


def _seeds(seed: int | None) -> dict[str, int]:
  return {} if seed is None else {"seed": _GRAPH_SEED, "seed2": seed % _SEED_LIMIT}


def _draw(op: str, shape: Any, dtype: Any, seed: int | None) -> Tensor:
  dtype = dtypes.as_dtype(dtype)
  if not dtypes.is_floating(dtype):
    raise TypeError(f"{op}: the type must be floating, not {dtypes.name(dtype)}")
  return apply(op, [shape], None, dtype=dtype, **_seeds(seed))


def uniform(
  shape: Any,
  minval: Any = 0,
  maxval: Any = None,
  dtype: Any = dtypes.float32,
  seed: int | None = None,
  name: str | None = None,
) -> Tensor:
  with graph.graph_of([shape, minval, maxval]).as_default():
    dtype = dtypes.as_dtype(dtype)
    if dtypes.is_integer(dtype):
      if maxval is None:
        raise ValueError("RandomUniform: integers need a maxval")
      low, high = (graph.operand("RandomUniform", x, dtype=dtype) for x in (minval, maxval))
      if dtype in (dtypes.int32, dtypes.int64):
        return apply("RandomUniformInt", [shape, low, high], name, **_seeds(seed))
      # The op has no other types. Flipping the top bit keeps the order of uint64s in int64.
      flip = -(2**63) if dtype == dtypes.uint64 else 0
      low, high = (math_ops.cast(x, dtypes.int64) + flip for x in (low, high))
      drawn = apply("RandomUniformInt", [shape, low, high], None, **_seeds(seed))
      return math_ops.cast(drawn + flip, dtype, name)
    unit = _draw("RandomUniform", shape, dtype, seed)
    return apply("AddV2", [unit * ((1 if maxval is None else maxval) - minval), minval], name)


def normal(
  shape: Any,
  mean: Any = 0.0,
  stddev: Any = 1.0,
  dtype: Any = dtypes.float32,
  seed: int | None = None,
  name: str | None = None,
) -> Tensor:
  with graph.graph_of([shape, mean, stddev]).as_default():
    return apply("AddV2", [_draw("RandomStandardNormal", shape, dtype, seed) * stddev, mean], name)
