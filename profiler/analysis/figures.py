"""Joins what a graph says of each node with what runs measured."""

from collections.abc import Iterable, Sequence
import dataclasses
import math
from typing import NamedTuple

from hlox.framework.api import graph as graph_lib
from hlox.framework.api import run_metadata
from hlox.framework.api import tracebacks
from hlox.framework.core import defs
from hlox.framework.core import op_defs
from hlox.profiler.analysis import options
from hlox.profiler.internal import flops_registry


class Figures(NamedTuple):
  """What may be added up over nodes. docs/model_analyzer.md defines each."""

  exec_micros: float = 0
  cpu_exec_micros: float = 0
  accelerator_exec_micros: float = 0
  requested_bytes: int = 0
  peak_bytes: int = 0
  residual_bytes: int = 0
  output_bytes: int = 0
  parameters: int = 0
  float_ops: int = 0
  extra_float_ops: int = 0
  run_count: int = 0
  definition_count: int = 0

  def of(self, attribute: str) -> float:
    """By its name in the options, for which "float_ops" includes the extra ones."""
    value: float = getattr(self, options.FIGURES[attribute])
    return value + self.extra_float_ops * (attribute == "float_ops")


def total(parts: Iterable[Figures]) -> Figures:
  return Figures(*map(sum, zip(*parts)))


@dataclasses.dataclass(eq=False)
class GraphNode:
  """A node of the graph, or one that clustering added.

  Attributes:
    inputs: The names of the nodes that it needs or calls.
    doubt: Why its count of operations may be too low, if it may.
    start_micros: When it first ran in the last step, if it did.
  """

  name: str
  op: str
  figures: Figures
  inputs: Sequence[str] = ()
  shapes: Sequence[tuple[int | None, ...] | None] = ()
  input_shapes: Sequence[tuple[int | None, ...] | None] = ()
  traceback: tracebacks.Traceback = ()
  is_trainable: bool = False
  doubt: str = ""
  device: str = ""
  start_micros: float | None = None

  @property
  def types(self) -> list[str]:
    return [kind for kind in (self.op, self.device, options.TRAINABLE * self.is_trainable) if kind]


def collect(
  graph: graph_lib.Graph | defs.GraphDef, steps: Sequence[run_metadata.RunMetadata]
) -> list[GraphNode]:
  """Times and allocations are the means over `steps`. Shapes are those of the last one."""
  variables = graph.variables if isinstance(graph, graph_lib.Graph) else []
  trainable = {variable.op.name for variable in variables if variable.trainable}
  nodes: dict[str, GraphNode] = {}
  for count in flops_registry.count_graph(graph, steps[-1] if steps else None):
    node = _static_node(count)
    node.is_trainable = node.name in trainable
    if (first := nodes.setdefault(node.name, node)) is not node:  # Two branches share the name.
      first.figures = total([first.figures, node.figures])

  measured: dict[str, list[run_metadata.NodeStats]] = {}
  for step in steps:
    for device, node_stats in step.step_stats.dev_stats:
      for stats in node_stats:
        added = GraphNode(stats.node_name, stats.op, Figures(definition_count=1))
        node = nodes.setdefault(stats.node_name, added)
        node.device = device
        node.start_micros = stats.start_nanos / 1000 if step is steps[-1] else None
        measured.setdefault(node.name, []).append(stats)
  for name, records in measured.items():
    nodes[name].figures = _with_means(nodes[name].figures, records, len(steps))
  return list(nodes.values())


def _static_node(count: flops_registry.Count) -> GraphNode:
  node, op = count.node, count.node.op
  is_variable = op.type == "VarHandleOp"
  figures = Figures(
    output_bytes=sum(_bytes(x.dtype, x.shape.num_elements() or 0) for x in op.outputs),
    parameters=(op.outputs[0].shape.num_elements() or 0) if is_variable else 0,
    float_ops=count.registered,
    extra_float_ops=count.extra,
    definition_count=1,
  )
  return GraphNode(
    node.name,
    op.type,
    figures,
    (*node.inputs, *(inner.name for body in node.bodies for inner in body)),
    [x.shape.dims for x in op.outputs],
    [x.shape.dims for x in op.inputs],
    node.traceback,
    doubt=count.doubt,
  )


def _with_means(figures: Figures, records: Sequence[run_metadata.NodeStats], steps: int) -> Figures:
  micros = sum(stats.nanos for stats in records) / steps / 1000
  peak = max(stats.peak_bytes for stats in records)
  outputs = sum(_bytes(x.dtype, math.prod(x.shape)) for x in records[-1].outputs if x)
  return figures._replace(
    exec_micros=micros,
    cpu_exec_micros=micros,
    requested_bytes=sum(stats.requested_bytes for stats in records) // steps,
    peak_bytes=peak,
    residual_bytes=min(peak, outputs),
    output_bytes=outputs or figures.output_bytes,
    run_count=math.ceil(sum(stats.run_count for stats in records) / steps),
  )


def _bytes(dtype: defs.DataType, size: int) -> int:
  return size * op_defs.numpy_dtype(dtype).itemsize if dtype in op_defs.ELEMENT_TYPES else 0
