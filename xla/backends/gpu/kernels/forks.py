"""Turns the selects of a long formula into a branch, so that a warp can skip a case that is rare.

The inverse of erf, behind every normal random number, has such a case for its tails. A warp whose
threads disagree runs both sides, so a branch is made only if that costs no more than the selects.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
import functools
from typing import NamedTuple

from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.nest import Nest
from hlox.xla.machine.description import Machine

_MOST_CONDITIONS = 8  # That are tried in one nest.
_BRANCH_CODE = 4


class Fork(NamedTuple):
  """If `condition` holds, `results` equal `if_true`, and otherwise `if_false`.

  Attributes:
    before: What is computed ahead of the branch. The condition is among it.
  """

  condition: Sequence[ex.Node]
  before: Sequence[ex.Node]
  results: Sequence[ex.Node]
  if_true: Sequence[ex.Node]
  if_false: Sequence[ex.Node]

  def substitute(self, graph: ex.Graph, values: Mapping[ix.Var, ix.Index]) -> "Fork":
    new = iter(graph.substitute([node for part in self for node in part], dict(values)))
    return Fork(*([next(new) for _ in part] for part in self))


def find(nest: Nest, machine: Machine) -> list[Fork]:
  """The forks of a map, in the order in which to run them."""
  tuning = machine.tuning.gpu
  if nest.rows < tuning.traffic.min_elements:
    return []
  selects: dict[ex.Node, list[ex.Node]] = {}
  for node in nest.nodes:
    if node.op == "select":
      selects.setdefault(node.args[0], []).append(node)
  groups = [group for group in selects.values() if 2 * len(group) >= _BRANCH_CODE]
  found: list[Fork] = []
  taken: set[ex.Node] = set()
  for group in sorted(groups, key=len, reverse=True)[:_MOST_CONDITIONS]:
    fork, replaced = _of(nest, group, machine)
    if fork and taken.isdisjoint(replaced):
      found.append(fork)
      taken |= replaced
  return sorted(found, key=lambda fork: fork.results[-1].serial)


def _of(nest: Nest, selects: list[ex.Node], machine: Machine) -> tuple[Fork | None, set[ex.Node]]:
  """For selects that have one condition. Also gives the nodes that the fork makes needless."""
  condition = selects[0].args[0]
  between = dict.fromkeys(selects)
  # On each side, the sums of a polynomial can hold their coefficients.
  sums = [x for x in nest.nodes if x.op in ("add", "fma") and not between.keys().isdisjoint(x.args)]
  for node in ex.reachable(selects + sums):
    if not between.keys().isdisjoint(node.args):
      between[node] = None
  inner = sorted(between, key=lambda node: node.serial)
  if any(node.index is not ix.ZERO or _could_fuse_anew(node, selects) for node in inner):
    return None, set()
  roots = [*nest.values, *(arg for target in nest.targets for arg in target.args), condition]
  outside = _needed(roots, without=between)
  results = [node for node in inner if node in outside]
  outside |= _needed([x for x in nest.nodes if x.op is ex.LOAD and x not in outside], between)
  sides = [_settled(nest.graph, inner, results, selects, arm) for arm in (1, 2)]
  own = [set(ex.reachable(side)) for side in sides]
  # A product goes with the sum that it joins.
  shared = {node for node in own[0] & own[1] if node.op not in ("multiply", "negate")}
  common = set(ex.reachable(shared | ((own[0] | own[1]) & outside) | {condition}))
  replaced = set(ex.reachable(results)) - common
  costs = [_cost(nodes - common) for nodes in own]
  tuning = machine.tuning.gpu.kernels
  if max(costs) < tuning.min_skipped_code or sum(costs) + _BRANCH_CODE > _cost(replaced):
    return None, set()
  return Fork([condition], ex.reachable(common), results, *sides), replaced


def _could_fuse_anew(node: ex.Node, selects: Collection[ex.Node]) -> bool:
  """Without its select, a product could join a sum in this kernel, and not in another."""
  pending = [(arg, False) for arg in node.args if node.op in ("add", "subtract")]
  while pending:
    value, is_chosen = pending.pop()
    if value.op == "multiply" and is_chosen:
      return True
    if value.op == "negate" or value in selects:
      pending += [(arg, is_chosen or value in selects) for arg in value.args[-2:]]
  return False


def _needed(roots: Iterable[ex.Node], without: Collection[ex.Node]) -> set[ex.Node]:
  """What `roots` depend on, other than through those."""
  found = set(roots)
  pending = list(found)
  while pending:
    if (node := pending.pop()) not in without:
      pending += [arg for arg in node.args if arg not in found]
      found.update(node.args)
  return found


def _settled(
  graph: ex.Graph,
  inner: Sequence[ex.Node],
  results: Sequence[ex.Node],
  selects: Collection[ex.Node],
  arm: int,
) -> list[ex.Node]:
  """`results`, where each of the selects gives that operand."""
  new: dict[ex.Node, ex.Node] = {}
  for node in inner:
    args = [new.get(arg, arg) for arg in node.args]
    new[node] = args[arm] if node in selects else graph.apply(node.op, node.type, args, node.data)
  return [new[node] for node in results]


def _cost(nodes: Iterable[ex.Node]) -> int:
  total = 0
  for node in nodes:
    operands = [arg.op for arg in node.args]
    joins_a_product = node.op in ("add", "subtract") and "multiply" in operands
    # An instruction can hold only one constant.
    total += schedule.cost(node) - joins_a_product + (operands.count(ex.CONSTANT) > 1)
  return total


def run(thread: Thread, forks: Sequence[Fork]) -> None:
  """Makes known the results of one fork for neighbouring elements, whose loads may be joined."""

  def side(nodes: Sequence[ex.Node]) -> list[Value]:
    with thread.nested(hoists=False):
      return thread.evaluate(nodes)

  thread.evaluate([node for fork in forks for node in fork.before])
  for fork in forks:
    sides = (functools.partial(side, nodes) for nodes in (fork.if_true, fork.if_false))
    (condition,) = thread.evaluate(fork.condition)
    values = control.either(thread.builder, condition, *sides)
    for node, value in zip(fork.results, values, strict=True):
      thread.remember(node, value)
