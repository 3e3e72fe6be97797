"""Sessions, which run graphs and keep their variables."""

from __future__ import annotations

import atexit
from collections.abc import Callable, Hashable, Mapping, Sequence
import threading
from typing import Any, NamedTuple, Self

import numpy as np

from hlox.framework import errors
from hlox.framework.api import graph as graph_lib
from hlox.framework.api import nest
from hlox.framework.api import run_metadata as metadata_lib
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.framework.python import _host

atexit.register(_host.shut_down)

_NO_FEEDS: Mapping[Any, Any] = {}
_explainers: list[Callable[[Session], Any]] = []


def set_explainer(explain: Callable[[Session], Any]) -> None:
  """Lets whoever links a compiler in answer `Session.explain`."""
  _explainers[:] = [explain]


class _Plan(NamedTuple):
  native: _host.Plan
  targets: Sequence[int]  # The positions of the fetches that are operations.


class Session:
  """Runs a graph. Any number of threads may call `run` at once.

  Attributes:
    graph: A Graph, which may go on changing, or a GraphDef.
    auto_jit: Whether clusters of nodes are compiled together.
  """

  def __init__(
    self, graph: graph_lib.Graph | defs.GraphDef | None = None, auto_jit: bool = True
  ) -> None:
    if graph is None:
      graph = graph_lib.get_default_graph()
    if not isinstance(graph, graph_lib.Graph | defs.GraphDef):
      raise TypeError(f"a session takes a Graph, or what load_graph_def returns, not {graph!r:.60}")
    self.graph = graph
    self.auto_jit = auto_jit
    self._growing = graph if isinstance(graph, graph_lib.Graph) else None
    self._native: _host.Session | None = _host.new_session(auto_jit)
    self._lock = threading.Lock()
    self._version: int | None = None
    self._functions: set[str] = set()
    self._plans: dict[Hashable, _Plan] = {}

  @property
  def graph_def(self) -> defs.GraphDef:
    return self.graph if isinstance(self.graph, defs.GraphDef) else self.graph.as_graph_def()

  @property
  def runtime(self) -> _host.Session:
    """The C++ runtime, for the extensions that add passes and kernels."""
    if self._native is None:
      raise errors.FailedPreconditionError("the session is closed")
    return self._native

  def run(
    self,
    fetches: Any,
    feed_dict: Mapping[Any, Any] | None = None,
    options: metadata_lib.RunOptions | None = None,
    run_metadata: metadata_lib.RunMetadata | None = None,
  ) -> Any:
    """Runs the nodes that `fetches` need.

    Args:
      fetches: A tensor, variable or operation, its name ("node:0" for a tensor and "node" for an
        operation), or nested lists, tuples and dictionaries of those.
      feed_dict: Values for tensors, by tensor or name. Arrays are read in place during the run.
      options: How much to put in `run_metadata`. The default is everything.
      run_metadata: Receives the time and memory of each node.

    Returns:
      `fetches`, with a NumPy array for each tensor and None for each operation.

    Raises:
      errors.OpError: A node failed, or a feed is missing or misshapen, in which case no node ran.
    """
    feeds = _NO_FEEDS if feed_dict is None else feed_dict
    if self._growing is not None and self._growing.version != self._version:
      self._load_graph()
    if run_metadata is not None or options is not None:
      level = metadata_lib.trace_level(options, run_metadata)
      if level and run_metadata is not None:
        return self._run_measured(fetches, feeds, level, run_metadata)
    if type(fetches) is list:
      try:
        plan = self._plans[(*fetches, None, *feeds)]
      except (KeyError, TypeError):
        pass  # They are new, or nested.
      else:
        if not plan.targets:
          return _host.run(plan.native, *feeds.values())
    elif not isinstance(fetches, list | tuple | dict):
      return self._run_flat((fetches,), feeds)[0]
    return nest.pack(fetches, self._run_flat(nest.flatten(fetches), feeds))

  def explain(self) -> Any:
    """What the runs so far compiled, why other nodes stayed out, and what caused each recompile."""
    if not _explainers:
      raise errors.FailedPreconditionError("no compiler is linked in: use hlox.framework.Session")
    return _explainers[0](self)

  def shards(self, variable: Any) -> list[np.ndarray[Any, Any]]:
    """Read-only views of what each device holds of a variable, padding included.

    There is one, the whole value, unless code for several devices was the last to use it.
    """
    self._load_graph()
    name = self._name_of(getattr(variable, "handle", variable))
    return _host.shards(_host.prepare(self.runtime, [], [name], [], _convert_feed))[0]

  def close(self) -> None:
    """Frees the variables and the compiled code, once the runs in progress are over."""
    self._native = None
    self._plans = {}

  def __enter__(self) -> Self:
    return self

  def __exit__(self, *_: object) -> None:
    self.close()

  def _run_measured(
    self, fetches: Any, feeds: Mapping[Any, Any], level: int, metadata: metadata_lib.RunMetadata
  ) -> Any:
    def run(plan: _host.Plan, *values: Any) -> list[Any]:
      names = (name if ":" in name else name + ":0" for name in map(self._name_of, feeds))
      return metadata_lib.measure(plan, dict(zip(names, values)), level, metadata)

    return nest.pack(fetches, self._run_flat(nest.flatten(fetches), feeds, run))

  def _run_flat(
    self,
    fetches: Sequence[Any],
    feeds: Mapping[Any, Any],
    run: Callable[..., list[Any]] = _host.run,
  ) -> list[Any]:
    if self._version is None:
      self._load_graph()
    plans, key = self._plans, (*fetches, None, *feeds)
    try:
      plan = plans.get(key)
    except TypeError:
      plan = None  # Preparing it says what is wrong.
    if plan is None:
      plan = plans[key] = self._prepare(fetches, feeds)
    results = run(plan.native, *feeds.values())
    for position in plan.targets:
      results.insert(position, None)
    return results

  def _prepare(self, fetches: Sequence[Any], feeds: Mapping[Any, Any]) -> _Plan:
    if not isinstance(feeds, Mapping):
      raise TypeError(f"feeds are a dictionary, not {feeds!r:.60}")
    names = [self._name_of(fetch) for fetch in fetches]
    targets = [position for position, name in enumerate(names) if ":" not in name]
    native = _host.prepare(
      self.runtime,
      [self._name_of(feed) for feed in feeds],
      [name for name in names if ":" in name],
      [names[position] for position in targets],
      _convert_feed,
    )
    return _Plan(native, targets)

  def _name_of(self, element: Any) -> str:
    if isinstance(element, str):
      return element
    if self._growing is None:
      raise TypeError(f"a GraphDef's tensors are fed and fetched by name, not as {element!r:.60}")
    return self._growing.as_graph_element(element).name

  def _load_graph(self) -> None:
    with self._lock:
      version = 0 if self._growing is None else self._growing.version
      if version == self._version:
        return
      graph_def = self.graph_def
      for name in graph_def.functions.keys() - self._functions:
        _host.add_function(self.runtime, graph_def.functions[name])
        self._functions.add(name)
      _host.set_graph(self.runtime, graph_def.nodes)
      self._plans = {}
      self._version = version


def _convert_feed(value: Any, type_number: int, name: str) -> np.ndarray[Any, Any]:
  """Floats are rounded to the feed's type, but nothing else about a value may be lost."""
  data_type = defs.DataType(type_number)
  problem = f"feed '{name}' must be {data_type.name.lower()}"
  try:
    array = np.asarray(value, object if data_type == defs.DataType.STRING else None)
  except (TypeError, ValueError) as error:
    raise errors.InvalidArgumentError(f"{problem}: {error}") from None
  if data_type == defs.DataType.STRING:
    if all(isinstance(item, str | bytes) for item in array.flat):
      return array
  elif data_type in op_defs.ELEMENT_TYPES and array.dtype.kind in "biufcV":
    dtype = op_defs.numpy_dtype(data_type)
    if not array.dtype.names and (array.dtype.kind != "c" or dtype.kind == "c"):
      with np.errstate(all="ignore"):
        converted = array.astype(dtype, copy=False)
      if dtype.kind not in "biu" or np.array_equal(converted, array):
        return converted
  raise errors.InvalidArgumentError(f"{problem}, which can't hold {value!r:.60}")
