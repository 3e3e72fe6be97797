"""Chooses how to split one op, given how its operands lie and how its results are wanted."""

from collections.abc import Iterable, Iterator, Sequence
import itertools
from typing import NamedTuple

from hlox.xla.spmd import routes
from hlox.xla.spmd import splits
from hlox.xla.spmd.factors import Choice
from hlox.xla.spmd.factors import Role
from hlox.xla.spmd.factors import Rule
from hlox.xla.spmd.graph import Node
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Tiling
from hlox.xla.spmd.values import Value

_MOST_ORDERS = 8


class Plan(NamedTuple):
  """Attributes:
  choice: The split of each factor.
  operands: The tilings that the op takes.
  results: The tilings that it gives.
  reduced: The splits of the REDUCED factors, as one.
  """

  choice: Choice
  operands: list[Tiling]
  results: list[Tiling]
  reduced: Split


def choose(node: Node, operands: Sequence[Value], result_bytes: Sequence[int]) -> Plan:
  """The cheapest of the plans that follow the arrays' tilings, in some order of precedence."""
  rule = node.rule
  wanted = [rule.project(rule.operands + k, slot.tiling) for k, slot in enumerate(node.results)]
  given = [rule.project(k, value.tiling) for k, value in enumerate(operands)]
  plans = [of(rule, choice, operands) for choice in dict.fromkeys(_choices(node, wanted, given))]
  if len(plans) == 1:
    return plans[0]

  def cost(plan: Plan) -> float:
    total = rule.work / splits.count(plan.choice)
    total += sum(value.cost(tiling) for value, tiling in zip(operands, plan.operands))
    for slot, tiling, size in zip(node.results, plan.results, result_bytes):
      is_put_off = slot.is_accumulated and rule.reducer == "add" and tiling == slot.tiling
      state = routes.State(tiling, WHOLE if is_put_off else plan.reduced)
      total += routes.find(state, slot.tiling, slot.dims, size, slot.manual).cost
    return total + routes.LATENCY * _halos(rule, plan)

  return min(plans, key=cost)


def of(rule: Rule, choice: Choice, operands: Sequence[Value]) -> Plan:
  tilings = [rule.tiling(array, choice) for array in range(len(rule.dims))]
  for array, value in enumerate(operands):
    # Nobody needs to send a halo to a device that has the whole dimension.
    unshifted = tuple(
      WHOLE if rule.role(array, axis) is Role.SHIFTED else split
      for axis, split in enumerate(tilings[array])
    )
    if unshifted != tilings[array] and value.cost(unshifted) <= value.cost(tilings[array]):
      tilings[array] = unshifted
  reduced = (split for split, factor in zip(choice, rule.factors) if factor.role is Role.REDUCED)
  return Plan(choice, tilings[: rule.operands], tilings[rule.operands :], splits.compose(*reduced))


def _halos(rule: Rule, plan: Plan) -> int:
  return sum(
    split.parts > 1 and rule.role(array, axis) is Role.SHIFTED
    for array, tiling in enumerate(plan.operands)
    for axis, split in enumerate(tiling)
  )


def _choices(node: Node, wanted: list[Choice], given: list[Choice]) -> Iterator[Choice]:
  offers = [offer for offer in dict.fromkeys(wanted + given) if splits.count(offer) > 1]
  orders: Iterable[Sequence[Choice]] = itertools.permutations(offers)
  if len(offers) > 3:
    orders = ([first, *offers] for first in offers[:_MOST_ORDERS])
  yield _merge(node, offers)
  yield _merge(node, wanted)
  for order in orders:
    yield (choice := _merge(node, order))
    yield _displace(node, choice, order)


def _merge(node: Node, offers: Iterable[Choice]) -> Choice:
  choice = [WHOLE] * len(node.rule.factors)
  for offer in offers:
    for factor, split in enumerate(offer):
      if split.parts > 1:
        _extend(node, choice, factor, split)
  return node.rule.expressible(tuple(choice))


def _extend(node: Node, choice: list[Split], factor: int, offered: Split) -> None:
  others = [node.manual, *choice[:factor], *choice[factor + 1 :]]
  choice[factor] = splits.extend(
    choice[factor],
    offered,
    lambda s: node.rule.allows(factor, s) and splits.independent(s, *others),
  )


def _displace(node: Node, merged: Choice, offers: Iterable[Choice]) -> Choice:
  """Moves the splits that the op cannot work with to dimensions that are parallel."""
  choice, factors = list(merged), node.rule.factors
  refused = [
    split
    for offer in offers
    for factor, split in enumerate(offer)
    if split.parts > 1 and not node.rule.allows(factor, split)
  ]
  for split in refused:
    for factor, (role, size, _) in enumerate(factors):
      finer = splits.compose(choice[factor], split)
      if role is Role.PARALLEL and size >= finer.parts and splits.independent(*choice, split):
        _extend(node, choice, factor, finer)
  return node.rule.expressible(tuple(choice))
