"""Divides each region's sinks among sweeps, which compute the scores anew and never store them."""

import collections
from collections.abc import Sequence
import graphlib
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import substitution
from hlox.xla.passes.attention import softmax as softmaxes
from hlox.xla.passes.attention.region import Region
from hlox.xla.passes.attention.region import Sink
from hlox.xla.passes.attention.region import Term
from hlox.xla.passes.attention.region import terms_under
from hlox.xla.passes.attention.softmax import ResultSum
from hlox.xla.passes.attention.softmax import Softmax
from hlox.xla.passes.attention.space import Axis
from hlox.xla.passes.attention.space import Placed
from hlox.xla.passes.attention.space import Space


class Sweep(NamedTuple):
  """Sinks of which none needs another's result, unless they are a softmax."""

  sinks: list[Sink]
  softmax: Softmax | None = None

  def terms(self) -> list[Term]:
    return terms_under(sink.term for sink in (self.sinks[:1] if self.softmax else self.sinks))

  def arrays(self) -> list[Placed]:
    read = [x for term in self.terms() for x in term.arrays]
    return read + [sink.rows for sink in self.sinks if sink.rows]

  def products(self) -> int:
    """How many matrix products each tile takes."""
    return sum(t.is_product for t in self.terms()) + sum(bool(sink.rows) for sink in self.sinks)


class Schedule(NamedTuple):
  """How to compute a region. A softmax is the first sweep."""

  space: Space
  sweeps: list[Sweep]
  result_sums: dict[Sink, ResultSum]
  products_as_written: int

  def has_mask(self) -> bool:
    """Whether the first sweep has a condition on both the query and the key, as a causal one is."""
    conditions = [term for term in self.sweeps[0].terms() if term.op.shape.type is et.PRED]
    arrays = [x for term in terms_under(conditions) for x in term.arrays]
    return {Axis.QUERY, Axis.KEY} <= {axis for x in arrays for axis in self.space.axes(x.strides)}


def schedule(computation: Computation, regions: Sequence[Region]) -> list[Schedule]:
  """Gives none if a softmax's values need its own sums."""
  needs = {op: list(op.operands) for op in computation.instructions}
  for op, earlier in substitution.earlier_effects(computation).items():
    needs[op].append(earlier)
  schedules = list(map(_one_by_one, regions))
  sinks = set()
  for each in schedules:
    for sweep in each.sweeps:
      ends = [sink.result.array for sink in sweep.sinks]
      needs |= {end: [x.array for x in sweep.arrays()] for end in ends}
      sinks.update(ends)
    for sink, total in each.result_sums.items():
      arrays = [each.sweeps[0].sinks[-1].result, *total.arrays]
      needs[sink.result.array] = [x.array for x in arrays]

  fresh = [x for operands in needs.values() for x in operands if x not in needs]
  for op in fresh:
    needs[op] = list(op.operands)
    fresh += [x for x in op.operands if x not in needs]

  # No path joins two sinks with equally many sinks before them, so such sinks can run together.
  levels: dict[Instruction, int] = {}
  try:
    for op in graphlib.TopologicalSorter(needs).static_order():
      levels[op] = max((levels[x] for x in needs[op]), default=0) + (op in sinks)
  except graphlib.CycleError:
    return []
  return [each._replace(sweeps=_merged(each.sweeps, levels)) for each in schedules]


def _one_by_one(region: Region) -> Schedule:
  softmax = softmaxes.find(region)
  sweeps = [Sweep(softmax.sinks, softmax)] if softmax else []
  result_sums = {}
  for sink in region.sinks:
    if softmax and sink in softmax.sinks:
      continue
    if softmax and (total := softmaxes.as_result_sum(region.space, softmax, sink)):
      result_sums[sink] = total
    else:
      sweeps.append(Sweep([sink]))
  return Schedule(region.space, sweeps, result_sums, Sweep(region.sinks).products())


def _merged(sweeps: Sequence[Sweep], levels: dict[Instruction, int]) -> list[Sweep]:
  by_level = collections.defaultdict(list)
  for sink in (sweep.sinks[0] for sweep in sweeps if not sweep.softmax):
    by_level[levels[sink.result.array]].append(sink)
  return [*(sweep for sweep in sweeps if sweep.softmax), *map(Sweep, by_level.values())]
