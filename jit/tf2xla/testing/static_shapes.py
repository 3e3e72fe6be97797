"""Checks shape inference against the outputs of a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla.testing import case as case_lib

_HIDDEN_SHARES = (0, 0.15, 0.15, 0.4, 0.4, 0.8)


def contradiction(case: case_lib.Case, outputs: Sequence[Any], rng: np.random.Generator) -> str:
  """Hides some of what is known of a node's inputs, and describes any shape that is then wrong."""
  node = case.only_node()
  if node is None or len(case.library) > 1:
    return ""
  arrays = [case_lib.array_of(x) for x in case.inputs]
  for share in _HIDDEN_SHARES:
    known = [x if x.dtype.kind == "i" and rng.random() >= share else None for x in arrays]
    shapes = [
      StaticShape(tuple(-1 if value is None and rng.random() < share else d for d in x.shape))
      for x, value in zip(arrays, known, strict=True)
    ]
    for got, want in zip(op_defs.lookup(node.op).infer_shapes(node, shapes, known), outputs):
      if not got.admits(want.shape):
        return f"{[s.dims for s in shapes]} give {got.dims}, but the output is {want.shape}"
  return ""


def for_an_unknown_batch(case: case_lib.Case) -> Sequence[StaticShape]:
  """What is inferred without the first dimension of each input that needn't be constant."""
  node = case.only_node()
  assert node is not None
  op_def, arrays = op_defs.lookup(node.op), [case_lib.array_of(x) for x in case.inputs]
  constants = op_def.constant_inputs(len(arrays))
  known = [x if i in constants else None for i, x in enumerate(arrays)]
  shapes = [StaticShape((-1, *x.shape[1:])[: x.ndim]) for x in arrays]
  return op_def.infer_shapes(node, shapes, known)
