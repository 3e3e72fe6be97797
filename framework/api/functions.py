"""`@function`: Python functions, traced into graph functions."""

from collections.abc import Callable, Hashable, Sequence
import copy
import functools
import inspect
import threading
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.api import array_ops
from hlox.framework.api import dtypes
from hlox.framework.api import func_graph
from hlox.framework.api import graph
from hlox.framework.api import nest
from hlox.framework.api import session
from hlox.framework.api import tensor_array
from hlox.framework.api.func_graph import FuncGraph
from hlox.framework.api.graph import Operation
from hlox.framework.api.graph import Tensor
from hlox.framework.core import defs

_ARRAYS = (np.ndarray, np.generic)
_PASSED = (Tensor, tensor_array.TensorArray, *_ARRAYS)  # Other arguments are fixed by tracing.


class _Trace(NamedTuple):
  body: FuncGraph
  name: defs.FunctionName
  returned: Any


class _Runner(NamedTuple):
  """A call in a graph of its own, for arrays."""

  session: session.Session
  inputs: list[Tensor]
  call: Operation
  returned: Any


class Function:
  """A Python function that is traced once for each signature.

  A signature is the types and static shapes of the tensors and arrays among the arguments, and the
  values of the other arguments. A call on NumPy arrays runs at once, and returns arrays, unless the
  function uses a graph's tensors or variables. Any other call adds an op to the graph.
  """

  def __init__(self, function: Callable[..., Any], jit_compile: bool | None) -> None:
    functools.update_wrapper(self, function, updated=())
    self._function = function
    self._name = getattr(function, "__name__", "function")
    self._signature = inspect.signature(function)
    self._attrs: dict[str, bool] = {}
    if jit_compile is not None:
      self._attrs = {"_XlaMustCompile": True} if jit_compile else {"_XlaCompile": False}
    self._runners: dict[Hashable, _Runner] = {}
    self._tracing: set[Hashable] = set()

  def __get__(self, instance: Any, owner: Any = None) -> Any:
    return self if instance is None else functools.partial(self, instance)

  def __call__(self, *args: Any, **kwargs: Any) -> Any:
    bound = self._signature.bind(*args, **kwargs)
    bound.apply_defaults()
    leaves = nest.flatten(dict(bound.arguments))
    passed = func_graph.tensors_in([x for x in leaves if isinstance(x, _PASSED)])
    key = (self, nest.outline(dict(bound.arguments)), *map(self._describe, leaves))
    outer = graph.graph_of([passed, leaves])
    on_arrays = outer.outer is None and passed and all(isinstance(x, _ARRAYS) for x in passed)
    if not on_arrays or key not in self._runners:
      trace = outer.attachments.get(key)
      if trace is None or not _is_visible(trace.body, outer):
        trace = outer.attachments[key] = self._trace(bound, passed, outer, key)
      if not on_arrays or trace.body.captures or trace.body.outer_controls:
        with outer.as_default():
          call = self._add_call(trace, [graph.operand(self._name, x) for x in passed])
        if trace.returned is None:
          return call
        return func_graph.with_tensors(trace.returned, call.outputs, call)
      self._runners[key] = self._make_runner(trace)
    runner = self._runners[key]
    feeds = dict(zip(runner.inputs, passed))
    *results, _ = runner.session.run([*runner.call.outputs, runner.call], feeds)
    return func_graph.with_tensors(runner.returned, results)

  def _describe(self, leaf: Any) -> Hashable:
    if isinstance(leaf, _PASSED):
      (x,) = func_graph.tensors_in(leaf)
      if isinstance(x, Tensor):
        return x.dtype, x.shape.dims, x.element_dtype
      return dtypes.as_dtype(x.dtype), x.shape, None
    if not isinstance(leaf, Hashable):
      raise TypeError(f"{self._name}: the argument {leaf!r:.60} is neither a tensor nor hashable")
    return type(leaf), leaf.hex() if isinstance(leaf, float) else leaf  # Tells -0.0 from 0.0.

  def _trace(
    self, bound: inspect.BoundArguments, passed: Sequence[Any], outer: graph.Graph, key: Hashable
  ) -> _Trace:
    key = (threading.get_ident(), key)
    if key in self._tracing:
      raise ValueError(f"{self._name} calls itself with the same signature: use while_loop")
    body = FuncGraph(self._name, outer)
    for x in passed:
      body.add_argument(x if isinstance(x, Tensor) else _specimen(x))
    arguments = iter(body.arguments)

    def symbolic(leaf: Any) -> Any:
      return func_graph.with_tensors(leaf, arguments) if isinstance(leaf, _PASSED) else leaf

    inner = copy.copy(bound)
    inner.arguments = nest.map_leaves(symbolic, dict(bound.arguments))
    self._tracing.add(key)
    try:
      with body.as_default():
        returned = self._function(*inner.args, **inner.kwargs)
    finally:
      self._tracing.remove(key)
    with graph.blame("the result of", self._name):
      body.set_results(func_graph.tensors_in(returned))
    return _Trace(body, body.finish(list(body.captures)), returned)

  def _add_call(self, trace: _Trace, inputs: Sequence[Tensor]) -> Operation:
    return func_graph.add_call(trace.body, trace.name, inputs, trace.body.name, **self._attrs)

  def _make_runner(self, trace: _Trace) -> _Runner:
    with graph.Graph().as_default() as own:
      own.functions, own.attachments = dict(trace.body.functions), trace.body.attachments
      inputs = [array_ops.placeholder(x.dtype, x.shape) for x in trace.body.arguments]
      call = self._add_call(trace, inputs)
    auto_jit = "_XlaCompile" not in self._attrs
    return _Runner(session.Session(own, auto_jit=auto_jit), inputs, call, trace.returned)


def _specimen(array: Any) -> Tensor:
  """A tensor of no graph, with the type and shape of `array`."""
  with graph.Graph().as_default():
    return array_ops.placeholder(array.dtype, array.shape)


def _is_visible(body: FuncGraph, caller: graph.Graph | None) -> bool:
  """Whether `caller` can reach everything that `body` captured."""
  missing = {x.graph for x in body.captures} | {op.graph for op in body.outer_controls}
  while caller is not None:
    missing.discard(caller)
    caller = caller.outer
  return not missing


def function(func: Callable[..., Any] | None = None, *, jit_compile: bool | None = None) -> Any:
  """Makes a `Function`. With `jit_compile`, it is compiled whole, or its run fails."""
  if func is None:
    return functools.partial(function, jit_compile=jit_compile)
  return Function(func, jit_compile)
