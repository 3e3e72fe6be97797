"""Gives attention and its gradient to cuDNN, whose kernels never store the scores."""

from collections.abc import Mapping, Sequence
import math
from typing import NamedTuple

from hlox.xla.backends.gpu import target
from hlox.xla.backends.gpu.library import algorithms
from hlox.xla.backends.gpu.library import attention_edits
from hlox.xla.backends.gpu.library import attention_nans
from hlox.xla.backends.gpu.library import attention_views
from hlox.xla.backends.gpu.library import cudnn_graph
from hlox.xla.backends.gpu.library.attention_edits import spread
from hlox.xla.backends.gpu.library.attention_nans import not_finite
from hlox.xla.backends.gpu.library.cudnn_graph import descriptors
from hlox.xla.backends.gpu.library.cudnn_graph import Graph
from hlox.xla.backends.gpu.library.cudnn_graph import integers
from hlox.xla.backends.gpu.library.cudnn_graph import Layout
from hlox.xla.backends.gpu.library.cudnn_graph import Tensor
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records.cudnn import Kind
from hlox.xla.kernels.records.cudnn import Name
from hlox.xla.machine.description import Machine
from hlox.xla.passes import substitution
from hlox.xla.passes.attention import gradient as gradients
from hlox.xla.passes.attention import region as regions
from hlox.xla.passes.attention import scaled
from hlox.xla.passes.attention import softmax as softmaxes
from hlox.xla.passes.attention.gradient import Gradient
from hlox.xla.passes.attention.region import Region
from hlox.xla.passes.attention.scaled import Attention
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import QUERY_ROWS
from hlox.xla.passes.attention.space import SHARED_KEY_ROWS
from hlox.xla.passes.simplify import dead_code

_Users = Mapping[Instruction, Sequence[Instruction]]
_GRADIENT_AXES = (QUERY_ROWS, SHARED_KEY_ROWS, SHARED_KEY_ROWS)


class _Match(NamedTuple):
  """`ends` has what the program makes of the result and of each gradient, where it uses them."""

  region: Region
  attention: Attention
  gradient: Gradient | None
  ends: list[Placed | None]

  def inputs(self) -> list[Instruction]:
    terms = regions.terms_under(edit.term for edit in self.attention.edits if edit.term)
    rows = [self.attention.queries, self.attention.keys, self.attention.values]
    rows += [self.gradient.given] if self.gradient else []
    return [x.array for x in (*rows, *(x for term in terms for x in term.arrays))]


def fuse_attention(
  computation: Computation, machine: Machine, *, with_gradients: bool
) -> Computation:
  found = regions.find(computation)
  users = computation.users() if found else {}
  matches = [m for region in found if (m := _match(region, users, machine))]
  if not matches:
    return computation
  # Were a maximum or a sum still needed, so would the scores be.
  ends = {end.array for match in matches for end in match.ends if end}
  wanted = [computation.root, *(x for match in matches for x in match.inputs())]
  needed = set(dead_code.needed(computation.instructions, wanted, ends))
  replacements: dict[Instruction, Instruction] = {}
  for match in matches:
    is_whole = needed.isdisjoint(sink.result.array for sink in match.region.sinks)
    if is_whole and (with_gradients or not match.gradient):
      for end, value in _Writer(match, machine).replacements().items():
        substitution.give_origin(value, match.attention.softmax.total.result.array, users)
        replacements[end] = value
  if not replacements:
    return computation
  return dead_code.prune(substitution.substitute(computation, replacements))


def _match(region: Region, users: _Users, machine: Machine) -> _Match | None:
  space, tuning = region.space, machine.tuning.gpu.libraries
  if space.queries < tuning.fewest_queries or space.keys < tuning.fewest_keys:
    return None
  if (attention := scaled.recognise(region)) is None or not (result := attention.softmax.result):
    return None
  has_others = any(sink.rows and sink is not result for sink in region.sinks)
  gradient = gradients.recognise(region, attention) if has_others else None
  if has_others and not gradient:
    return None
  ends: list[Placed | None] = [None]
  if result.result.array in users:
    if (quotient := softmaxes.normalised_result(space, attention.softmax, users)) is None:
      return None
    ends = [space.orders(quotient, users)[0]]
  ends += [sink and space.orders(sink.result, users)[0] for sink in (gradient or ())[1:]]
  # The library rounds the weights and the results to the type of its operands.
  arrays = [attention.queries, attention.keys, attention.values, *(gradient or ())[:1]]
  arrays += filter(None, ends)
  types = {x.array.shape.type for x in arrays} | ({result.term.op.shape.type} if ends[0] else set())
  are_aligned = all(x.width * 2 % target.VECTOR_BYTES == 0 for x in arrays)
  return (
    _Match(region, attention, gradient, ends)
    if are_aligned and types in ({et.F16}, {et.BF16})
    else None
  )


class _Writer:
  def __init__(self, match: _Match, machine: Machine) -> None:
    self._attention, self._gradient, self._ends = match.attention, match.gradient, match.ends
    self._machine = machine
    self._type = match.attention.queries.array.shape.type
    self._views = attention_views.Views(match.attention)
    self._edits = attention_edits.Edits(match.attention, self._views)
    self._queries = self._views.rows(match.attention.queries, QUERY_ROWS)
    self._keys = self._views.rows(match.attention.keys, SHARED_KEY_ROWS)
    self._values = self._views.rows(match.attention.values, SHARED_KEY_ROWS)

  def replacements(self) -> dict[Instruction, Instruction]:
    """None at all if the library has no kernel for either direction."""
    attention, graph, end = self._attention, Graph(), self._ends[0]
    tensors = self._operands(graph, self._queries)
    tensors["O"], is_in_order = self._write(graph, QUERY_ROWS, attention.values.width, end)
    statistics = Shape(et.F32, (*self._views.score_dims[:3], 1))
    if self._gradient:
      tensors["STATS"] = graph.write(statistics, cudnn_graph.dense(statistics.dims))
    widths = attention.keys.width + attention.values.width
    if (results := self._call(graph, "FWD", tensors, widths)) is None:
      return {}
    order = end if is_in_order else None
    results[0] = self._with_nans(results[0], QUERY_ROWS, order, not_finite(self._values))
    made = {end.array: self._as(end, QUERY_ROWS, results[0], is_in_order)} if end else {}
    if not self._gradient:
      return made
    backward = self._backward(self._gradient, results, tensors["O"].layout)
    return made | backward if backward else {}

  def _backward(
    self, gradient: Gradient, forward: Sequence[Instruction], result_layout: Layout
  ) -> dict[Instruction, Instruction]:
    """A query that sees nothing has equal weights, but no gradient passes through its masks."""
    attention, graph = self._attention, Graph()
    given = self._views.rows(gradient.given, QUERY_ROWS)
    tensors = self._operands(graph, self._unless_blind(self._queries, not_finite(self._queries)))
    tensors["O"] = graph.read(forward[0], result_layout)
    tensors["STATS"] = graph.read(forward[1], cudnn_graph.dense(forward[1].shape.dims))
    tensors["DOD"] = graph.read(*attention_views.to_read(given))
    widths = [x.width for x in (attention.queries, attention.keys, attention.values)]
    orders, are_in_order = list(self._ends[1:]), []
    orders[0] = None if self._edits.sees_nothing else orders[0]
    for name, axes, width, order in zip(
      ("DQ", "DK", "DV"), _GRADIENT_AXES, widths, orders, strict=True
    ):
      tensors[name], is_in_order = self._write(graph, axes, width, order)
      are_in_order.append(is_in_order)
    if (results := self._call(graph, "BWD", tensors, 3 * widths[0] + 2 * widths[2])) is None:
      return {}
    bad_keys = not_finite(self._keys)
    in_any_key = attention_nans.anywhere(bad_keys, self._queries.shape.dims)
    results[0] = self._unless_blind(results[0], in_any_key)
    # A query whose sum is not finite has NaN for the weights of its hidden keys too.
    bad_given = make.or_(not_finite(given), spread(not_finite(forward[1]), given.shape.dims))
    causes = bad_keys, not_finite(self._queries), bad_given
    made = {}
    for end, axes, x, is_in_order, is_bad in zip(
      self._ends[1:], _GRADIENT_AXES, results, are_in_order, causes, strict=True
    ):
      if end:
        x = self._with_nans(x, axes, end if is_in_order else None, is_bad)
        made[end.array] = self._as(end, axes, x, is_in_order)
    return made

  def _with_nans(
    self, x: Instruction, axes: Sequence[Axis], order: Placed | None, is_bad: Instruction
  ) -> Instruction:
    """`x` is a weighted sum of rows, which are not finite where `is_bad`."""
    if (band := self._edits.band) is None:
      return x
    dims = self._views.dense(axes, is_bad.shape.dims[3], self._type).dims
    band = band if Axis.QUERY in axes else band.transposed()
    if (is_nan := attention_nans.behind(band, is_bad, dims)) is None:
      return x
    return make.select(self._views.restore(is_nan, axes, order) if order else is_nan, math.nan, x)

  def _unless_blind(self, rows: Instruction, is_nan: Instruction) -> Instruction:
    """Puts zero, or else NaN, in the rows of the queries that see nothing."""
    if (blind := self._edits.sees_nothing) is None:
      return rows
    blind = spread(make.reshape(blind, (*blind.shape.dims, 1)), rows.shape.dims)
    return make.select(blind, make.select(is_nan, math.nan, make.like(rows, 0)), rows)

  def _operands(self, graph: Graph, queries: Instruction) -> dict[str, Tensor]:
    rows = {"Q": queries, "K": self._keys, "V": self._values}
    tensors = {name: graph.read(*attention_views.to_read(x)) for name, x in rows.items()}
    return tensors | {"SCALE": graph.scalar(self._attention.scale)}

  def _write(
    self, graph: Graph, axes: Sequence[Axis], width: int, order: Placed | None
  ) -> tuple[Tensor, bool]:
    """Adds a result, and says whether it is written in `order` rather than densely."""
    if order and (layout := self._views.to_write(axes, order, self._type)):
      return graph.write(order.array.shape, layout), True
    shape = self._views.dense(axes, width, self._type)
    return graph.write(shape, cudnn_graph.dense(shape.dims)), False

  def _as(
    self, end: Placed, axes: Sequence[Axis], x: Instruction, is_in_order: bool
  ) -> Instruction:
    return x if is_in_order else self._views.restore(x, axes, end)

  def _call(
    self, graph: Graph, direction: str, tensors: Mapping[str, Tensor], widths: int
  ) -> list[Instruction] | None:
    """`widths` is the sum of those of its matrix products."""
    start = f"OPERATION_SDPA_{direction}"
    attributes = {Name[f"{start}_{name}DESC"]: descriptors(x) for name, x in tensors.items()}
    if subgraph := self._edits.write(graph):
      attributes[Name[f"{start}_SUBGRAPH"]] = descriptors(subgraph[0])
      attributes[Name[f"{start}_SUBGRAPH_INPUT_UID"]] = integers(subgraph[1].place)
      attributes[Name[f"{start}_SUBGRAPH_OUTPUT_UID"]] = integers(subgraph[2].place)
    graph.operate(Kind[start], attributes)
    flops = 2 * math.prod(self._views.score_dims) * widths
    results = graph.emit(algorithms.ATTENTION, category="attention", flops=flops)
    results[0].operands[0].name = "attention" if direction == "FWD" else "attention_gradient"
    return results if algorithms.choose(results[0], self._machine) else None
