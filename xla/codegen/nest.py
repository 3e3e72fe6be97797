"""The kernel IR: a nest of loops around expressions, and the transformations of one."""

from collections.abc import Sequence
import dataclasses
import enum
import functools
import itertools
import math

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.hlo import sizes
from hlox.xla.passes.fusion.combiner import Combiner

_MOST_SYMBOLIC_CUTS = 4  # Each is spelt with the one before it, which can double its length.


class Kind(enum.Enum):
  MAP = enum.auto()  # Stores each value.
  REDUCE = enum.auto()  # Combines the values of all steps, and stores the total.
  SCAN = enum.auto()  # Stores the total so far at each step.
  SCATTER = enum.auto()  # Combines each value with what its target holds.


@dataclasses.dataclass(frozen=True)
class Nest:
  """Loops that compute `values` and put them in `targets`, one for one.

  Attributes:
    loops: Variables whose iterations are independent, outermost first.
    steps: Variables whose iterations follow one another, inside the loops.
    window: A scatter's innermost variables. Their iterations are independent within one step.
    targets: Load nodes, which stand for the places that they would read.
    inits: What a reduction or scan starts from.
    combiners: Each takes the next `arity` of the values.
    guards: The condition on which a step counts, if there is one.
    lane: The variable that counts the lanes of a vector, once a loop has been vectorised.
    live: Which lanes count, if only the run knows. The others may be read, but never written.
    expects_runs: Whether a scatter's indices are said to be sorted, which they may not be.
  """

  graph: ex.Graph
  kind: Kind
  loops: tuple[ix.Var, ...]
  targets: tuple[ex.Node, ...]
  values: tuple[ex.Node, ...]
  steps: tuple[ix.Var, ...] = ()
  window: tuple[ix.Var, ...] = ()
  inits: tuple[ex.Node, ...] = ()
  combiners: tuple[Combiner, ...] = ()
  guards: tuple[ex.Node, ...] = ()
  lane: ix.Var | None = None
  expects_runs: bool = False
  live: tuple[ex.Node, ...] = ()

  @property
  def variables(self) -> tuple[ix.Var, ...]:
    return self.loops + self.steps + self.window

  @property
  def rows(self) -> int:
    """How many independent iterations it has."""
    return math.prod(var.extent for var in self.loops)

  @property
  def iterations(self) -> int:
    return math.prod(var.extent for var in self.variables)

  @property
  def usual_iterations(self) -> int:
    return math.prod(var.usual for var in self.variables)

  @functools.cached_property
  def nodes(self) -> list[ex.Node]:
    """Everything that is evaluated."""
    addresses = [arg for target in self.targets for arg in target.args]
    return ex.reachable([*self.values, *self.inits, *self.guards, *self.live, *addresses])

  @functools.cached_property
  def indexed(self) -> list[ex.Node]:
    """The nodes and targets that have an index."""
    return [node for node in (*self.nodes, *self.targets) if node.index.terms]

  @functools.cached_property
  def conditions(self) -> list[ix.Index]:
    return [node.index for node in self.nodes if node.op is ex.NOT_NEGATIVE]

  def substitute(self, values: dict[ix.Var, ix.Index], new: Sequence[ix.Var] = ()) -> "Nest":
    """Replaces variables by indices. The loops of `new` take the place of the first one's."""
    first = next(iter(values))

    def renamed(variables: tuple[ix.Var, ...]) -> tuple[ix.Var, ...]:
      groups = [new if var is first else () if var in values else (var,) for var in variables]
      return tuple([var for group in groups for var in group if var.usual > 1])

    parts = (self.targets, self.values, self.inits, self.guards, self.live)
    roots = iter(self.graph.substitute([root for part in parts for root in part], values))
    targets, results, inits, guards, live = (tuple(itertools.islice(roots, len(p))) for p in parts)
    loops, steps, window = renamed(self.loops), renamed(self.steps), renamed(self.window)
    return Nest(
      self.graph,
      self.kind,
      loops,
      targets,
      results,
      steps,
      window,
      inits,
      self.combiners,
      guards,
      self.lane,
      self.expects_runs,
      live,
    )

  def jam(self, var: ix.Var, start: ix.Index, count: int) -> "Nest":
    """Does `count` iterations of `var` at once, from `start`, sharing what they have in common."""
    copies = [self.substitute({var: start + copy}) for copy in range(count)]
    return dataclasses.replace(
      copies[0],
      targets=tuple([node for copy in copies for node in copy.targets]),
      values=tuple([node for copy in copies for node in copy.values]),
      inits=tuple([node for copy in copies for node in copy.inits]),
      combiners=self.combiners * count,
    )

  def vectorize(self, var: ix.Var, start: ix.Index, count: int) -> "Nest":
    """Does `count` iterations of `var` at once, from `start`, in the lanes of vectors."""
    lane = ix.Var(count)
    nest = self.substitute({var: start + ix.of(lane)})
    return dataclasses.replace(nest, lane=lane) if count > 1 else nest

  def vectorize_rest(self, var: ix.Var, start: int, count: int, lanes: int) -> "Nest":
    """Like `vectorize`, where only the run knows `count`, which is less than `lanes`."""
    nest = self.vectorize(var, ix.constant(start), lanes)
    assert nest.lane
    live = self.graph.not_negative(ix.of(nest.lane) * -1 + (count - 1))
    return dataclasses.replace(nest, live=(live,))

  def restrict(self, first: ix.Index, count: int) -> "Nest":
    """Keeps `count` iterations of the loops, counted row-major from `first`."""
    split, inner = len(self.loops), 1
    weights = [count, first.offset, *(weight for _, weight in first.terms)]
    while split > 1 and math.gcd(*weights) % (inner * self.loops[split - 1].extent) == 0:
      split -= 1
      inner *= self.loops[split].extent
    outer, row = self.loops[:split], ix.Var(count // inner)
    position = ix.unflatten(first // inner + ix.of(row), [var.extent for var in outer])
    return self.substitute(dict(zip(outer, position, strict=True)), [row]) if outer else self


def simplify_loops(nest: Nest) -> Nest:
  """Splits loops where that removes a division, and joins those that step through memory as one."""
  while found := _find_split(nest):
    var, inner_extent = found
    outer, inner = ix.Var(var.extent // inner_extent), ix.Var(inner_extent)
    nest = nest.substitute({var: ix.of(outer) * inner_extent + ix.of(inner)}, [outer, inner])
  for variables in (nest.loops, nest.steps, nest.window):
    for run in _contiguous_runs(nest, variables):
      if len(run) > 1:
        joined = ix.Var(math.prod(var.extent for var in run))
        if sizes.any_symbolic(var.extent for var in run):
          position = [ix.ZERO] * (len(run) - 1) + [ix.of(joined)]
        else:
          position = ix.unflatten(ix.of(joined), [var.extent for var in run])
        nest = nest.substitute(dict(zip(run, position, strict=True)), [joined])
  return nest


def _find_split(nest: Nest) -> tuple[ix.Var, int] | None:
  splittable = nest.loops + nest.window + (() if nest.kind is Kind.SCAN else nest.steps)
  for node in nest.indexed:
    for atom in node.index.atoms():
      if isinstance(atom, ix.Division):
        for var, weight in atom.dividend.terms:
          period = atom.divisor // sizes.gcd(atom.divisor, weight)
          if not isinstance(var, ix.Var) or var not in splittable:
            continue
          if period not in (1, var.extent) and var.extent % period == 0:
            return var, period
  return None


def _contiguous_runs(nest: Nest, variables: tuple[ix.Var, ...]) -> list[list[ix.Var]]:
  is_fixed = not sizes.any_symbolic(var.extent for var in variables)

  def adjoin(outer: ix.Var, inner: ix.Var, *, leads: bool) -> bool:
    for node in nest.indexed:
      if (
        leads and node.op is ex.NOT_NEGATIVE and node.index.terms in (((outer, 1),), ((outer, -1),))
      ):
        continue  # A bound on the outermost variable of a run becomes a bound on the whole run.
      stride = node.index.exact_stride(inner)
      if stride is None or node.index.exact_stride(outer) != stride * inner.extent:
        return False
    return True

  runs: list[list[ix.Var]] = []
  for var in variables:
    if runs and adjoin(runs[-1][-1], var, leads=is_fixed and len(runs[-1]) == 1):
      runs[-1].append(var)
    else:
      runs.append([var])
  return runs


def symbolic_regions(conditions: Sequence[ix.Index], var: ix.Var) -> list[tuple[int, int]]:
  """The start and length of runs of `var` that cover it, cut where its conditions change.

  Only the run knows the order of the cuts. They are put in their typical one, and each is kept from
  falling before the last, so another order only leaves some tests in place.
  """
  found: dict[int, None] = {}
  for condition in conditions:
    if (stride := condition.stride(var)) and condition.vars == var.vars:
      bound = (condition - ix.of(var) * stride).low
      found[-(bound // stride) if stride > 0 else bound // -stride + 1] = None
  cuts = [0]
  for cut in sorted(found, key=sizes.typical) if len(found) <= _MOST_SYMBOLIC_CUTS else ():
    cuts.append(sizes.maximum(cuts[-1], sizes.minimum(cut, var.extent)))
  pairs = itertools.pairwise([*cuts, var.extent])
  return [(start, end - start) for start, end in pairs if start != end]


def boundaries(conditions: Sequence[ix.Index], var: ix.Var) -> list[int]:
  """The values of `var` at which a condition starts or stops being decided by its range alone."""
  found = set()
  for condition in () if sizes.is_symbolic(var.extent) else conditions:
    if stride := condition.stride(var):
      rest = condition - ix.of(var) * stride
      for bound in (rest.low, rest.high):
        found.add(-(bound // stride) if stride > 0 else bound // -stride + 1)
  return sorted(value for value in found if type(value) is int and 0 < value < var.extent)
