"""Shows a graph's parameters, arithmetic, time and memory. See docs/model_analyzer.md."""

from collections.abc import Mapping
import copy
from typing import Any

from hlox.framework.api import graph as graph_lib
from hlox.framework.api.run_metadata import RunMetadata
from hlox.framework.core import defs
from hlox.profiler import option_builder
from hlox.profiler.analysis import advice
from hlox.profiler.analysis import figures
from hlox.profiler.analysis import options as options_lib
from hlox.profiler.analysis import outputs
from hlox.profiler.analysis import views

AnyGraph = graph_lib.Graph | defs.GraphDef
Options = Mapping[str, Any]

ALL_ADVICE: Options = {name: {} for name in advice.CHECKERS}


class Profiler:
  """Analyzes a graph, or by default the default one, with any number of measured steps."""

  def __init__(self, graph: AnyGraph | None = None) -> None:
    self._graph = graph_lib.get_default_graph() if graph is None else graph
    if not isinstance(self._graph, graph_lib.Graph | defs.GraphDef):
      raise TypeError(f"expected a Graph, or what load_graph_def returns, not {graph!r:.60}")
    self._steps: dict[int, RunMetadata] = {}

  def add_step(self, step: int, run_meta: RunMetadata) -> None:
    """It replaces any earlier step of that number. `run_meta` may be used again afterwards."""
    if not isinstance(run_meta, RunMetadata):
      raise TypeError(f"expected a RunMetadata, not {run_meta!r:.60}")
    self._steps[step] = copy.copy(run_meta)

  def profile_name_scope(self, options: Options | None = None) -> views.Row:
    return self._profile("scope", options)

  def profile_operations(self, options: Options | None = None) -> views.Row:
    return self._profile("op", options)

  def profile_graph(self, options: Options | None = None) -> views.Row:
    return self._profile("graph", options)

  def profile_python(self, options: Options | None = None) -> views.Row:
    return self._profile("code", options)

  def advise(self, options: Options | None = None) -> advice.Advice:
    """Prints and returns the reports of the checkers that are keys of `options`, or of all."""
    found = advice.check(self._nodes(), list(ALL_ADVICE if options is None else options))
    print(found, end="")
    return found

  def _profile(self, view: str, options: Options | None) -> views.Row:
    if options is None:
      options = option_builder.ProfileOptionBuilder.trainable_variables_parameter()
    parsed = options_lib.parse(options)
    if parsed.output == "timeline" and not self._steps:
      raise ValueError("a timeline needs the RunMetadata of a step")
    nodes = self._nodes(parsed.step)
    root = views.build(view, nodes, parsed)
    outputs.write(root, nodes, parsed)
    return root

  def _nodes(self, step: int = -1) -> list[figures.GraphNode]:
    if step != -1 and step not in self._steps:
      raise ValueError(f"there is no step {step}, only {sorted(self._steps)}")
    steps = list(self._steps.values()) if step == -1 else [self._steps[step]]
    return figures.collect(self._graph, steps)


def profile(
  graph: AnyGraph | None = None,
  run_meta: RunMetadata | None = None,
  cmd: str = "scope",
  options: Options | None = None,
) -> views.Row:
  """Writes a view where the options say, and returns its root.

  Args:
    graph: The default is the default graph.
    run_meta: What `Session.run` measured. It gives time and memory, and completes the shapes.
    cmd: The view: "scope", "op", "graph" or "code".
    options: From a `ProfileOptionBuilder`. The default counts trainable parameters.
  """
  return _profiler(graph, run_meta)._profile(cmd, options)


def advise(
  graph: AnyGraph | None = None, run_meta: RunMetadata | None = None, options: Options | None = None
) -> advice.Advice:
  """As `Profiler.advise`, for one step."""
  return _profiler(graph, run_meta).advise(options)


def _profiler(graph: AnyGraph | None, run_meta: RunMetadata | None) -> Profiler:
  profiler = Profiler(graph)
  if run_meta is not None:
    profiler.add_step(0, run_meta)
  return profiler
