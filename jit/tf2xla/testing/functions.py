"""Writes small functions of graph nodes for tests.

function(lambda g, x: g.AddV2(x, np.float32(1)), [DataType.FLOAT32], library)
"""

from collections.abc import Callable, Sequence
import functools
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import FunctionName
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import Output
from hlox.jit.tf2xla import ops  # noqa: F401

Library = dict[str, FunctionDef]


class Tensor(NamedTuple):
  output: Output
  type: DataType


def array(value: Any) -> Any:
  """As in TensorFlow, Python's numbers are 32 bits wide."""
  x = np.asarray(value)
  if isinstance(value, np.ndarray | np.generic):
    return x
  return x.astype({"i": np.int32, "f": np.float32}.get(x.dtype.kind, x.dtype))


class Builder:
  """`g.Op(*inputs, **attrs)` adds a node, and returns its output, or a list if it hasn't just one.

  An input that isn't a Tensor becomes a constant. An attribute that is a Python function is traced
  on the node's inputs, less the first of an If or a Case.
  """

  def __init__(self, library: Library) -> None:
    self.nodes: list[NodeDef] = []
    self._library = library

  def __getattr__(self, op: str) -> Callable[..., Any]:
    return functools.partial(self.add, op)

  def add(self, op: str, *inputs: Any, **attrs: Any) -> Any:
    tensors = [x if isinstance(x, Tensor) else self.constant(x) for x in inputs]
    types = [x.type for x in tensors]
    op_def = op_defs.lookup(op)
    for key, value in list(attrs.items()):
      if callable(value) or key == "branches":
        passed = types[len(op_def.inputs) - 1 :]
        traced = [function(f, passed, self._library) for f in np.ravel(value)]
        names = tuple(FunctionName(f.name) for f in traced)
        attrs[key] = names if key == "branches" else names[0]
        if op_def.outputs[0].type == "Tout":
          attrs["Tout"] = tuple(n.attrs["T"] for n in traced[0].nodes if n.op == "_Retval")
    attrs = op_def.complete(attrs, types)
    name, output_types = f"{op.lower().strip('_')}_{len(self.nodes)}", op_def.output_types(attrs)
    self.nodes.append(NodeDef(name, op, tuple(x.output for x in tensors), output_types, attrs))
    outputs = [Tensor(Output(name, i), t) for i, t in enumerate(output_types)]
    return outputs[0] if len(outputs) == 1 else outputs

  def constant(self, value: Any) -> Any:
    x = array(value)
    return self.add("Const", value=x, dtype=op_defs.data_type(x.dtype))


def function(body: Callable[..., Any], types: Sequence[DataType], library: Library) -> FunctionDef:
  """Traces `body(builder, *arguments)`, and adds the function to the library."""
  g = Builder(library)
  results = body(g, *(g.add("_Arg", index=i, T=t) for i, t in enumerate(types)))
  for i, result in enumerate([results] if isinstance(results, Tensor) else results):
    g.add("_Retval", result, index=i)
  traced = FunctionDef(f"function_{len(library)}", g.nodes)
  library[traced.name] = traced
  return traced
