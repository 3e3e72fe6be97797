"""Runs every case on TensorFlow, and stores the outputs that the tests expect.

In an environment with tensorflow-cpu 2.22 and this checkout: python jit/tf2xla/testing/record.py
"""

from collections.abc import Sequence
import importlib
import os
import sys
from typing import Any

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.framework.core.defs import FunctionName
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing import cases
from hlox.jit.tf2xla.testing import functions


class _Runner:
  """Replays functions as calls of `tf.raw_ops`."""

  def __init__(self, tf: Any, library: functions.Library) -> None:
    self._tf, self._library = tf, library

  def call(self, function: FunctionDef, arguments: Sequence[Any]) -> list[Any]:
    outputs: dict[str, list[Any]] = {}
    results = []
    for node in function.nodes:
      inputs = [outputs[name][number] for name, number in node.inputs]
      if node.op == "_Retval":
        results.append(inputs[0])
      elif node.op == "_Arg":
        outputs[node.name] = [arguments[node.attrs["index"]]]
      elif node.op == "Const":
        outputs[node.name] = [self._tf.constant(node.attrs["value"])]
      else:
        outputs[node.name] = self._tf.nest.flatten(self._run(node, inputs))
    return results

  def _run(self, node: NodeDef, inputs: Sequence[Any]) -> Any:
    op_def = op_defs.lookup(node.op)
    implied = {name for arg in op_def.inputs for name in (arg.type, arg.count)}
    keywords = {key: self._attr(value) for key, value in node.attrs.items() if key not in implied}
    if node.op == "TensorListScatterIntoExistingList":
      del keywords["resize_if_index_out_of_bounds"]  # Only hlox has it there.
    args = op_def.input_args(len(inputs))
    for arg in op_def.inputs:
      own = [x for owner, x in zip(args, inputs, strict=True) if owner is arg]
      keywords[arg.name] = own[0] if arg.count is None else own
    keywords = {_KEYWORDS.get((node.op, key), key): value for key, value in keywords.items()}
    results = getattr(self._tf.raw_ops, node.op)(**keywords)
    return results if node.output_types else []

  def _attr(self, value: Any) -> Any:
    if isinstance(value, FunctionName):
      function = self._library[value.name]
      types = [self._attr(node.attrs["T"]) for node in function.nodes if node.op == "_Arg"]
      traced = self._tf.function(lambda *xs: self.call(function, xs), autograph=False)
      concrete = traced.get_concrete_function(*(self._tf.TensorSpec(None, t) for t in types))
      concrete.add_to_graph()
      return concrete
    if isinstance(value, StaticShape):
      return value.dims and [None if size < 0 else size for size in value.dims]
    if isinstance(value, tuple):
      return [self._attr(each) for each in value]
    return self._tf.as_dtype(int(value)) if isinstance(value, DataType) else value


# Where TensorFlow's Python has another name than its graphs.
_KEYWORDS = {
  ("Squeeze", "squeeze_dims"): "axis",
  ("ExpandDims", "dim"): "axis",
  ("Split", "split_dim"): "axis",
  ("SplitV", "split_dim"): "axis",
  ("Where", "input"): "condition",
  ("Select", "t"): "x",
  ("Select", "e"): "y",
  **{
    (op, "reduction_indices"): "axis" for op in ["Sum", "Mean", "Prod", "Max", "Min", "All", "Any"]
  },
}


def import_tensorflow() -> Any:
  os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # TensorFlow's own kernels are the reference.
  os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
  return importlib.import_module("tensorflow")


def outputs_of(tf: Any, case: case_lib.Case, *, with_xla: bool = False) -> list[Any]:
  """The case's results, and then the last values of its variables."""
  variables = {
    i: tf.Variable(x.value, shape=tf.TensorShape(None))
    for i, x in enumerate(case.inputs)
    if isinstance(x, case_lib.Var)
  }
  inputs = [
    variables[i].handle if i in variables else tf.constant(x) for i, x in enumerate(case.inputs)
  ]

  def run() -> list[Any]:
    return _Runner(tf, case.library).call(case.function, inputs)

  results = tf.function(run, jit_compile=True, autograph=False)() if with_xla else run()
  return [np.asarray(x.numpy()) for x in (*results, *variables.values())]


def main() -> None:
  tf = import_tensorflow()
  stored, surprises = {}, 0
  for case in (case for group in cases.GROUPS.values() for case in group()):
    # Its CPU kernels lack channels first, and dilated or grouped gradients. Its XLA has them.
    for with_xla in (False,) if case.fails else (False, True):
      try:
        stored[case.key()], problem = outputs_of(tf, case, with_xla=with_xla), ""
        break
      except (tf.errors.OpError, ValueError) as error:
        problem = str(error)
    if case.fails:
      stored[case.key()] = []
    if bool(problem) != case.fails:
      surprises += 1
      print(f"{case.key()}: {problem or 'TensorFlow accepts it'}", file=sys.stderr)
  case_lib.save(stored, case_lib.STORED)
  print(f"stored {len(stored)} cases from TensorFlow {tf.__version__}")
  sys.exit(bool(surprises))


if __name__ == "__main__":
  main()
