"""The scalar expressions that kernels compute, as a graph in which equal nodes are one object."""

from collections.abc import Iterable, Sequence
import dataclasses
import itertools
import operator
from typing import Any

from hlox.xla.codegen import index as ix
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes

# The nodes that are not elementwise HLO ops.
CONSTANT = "constant"  # `data` is the number.
LOAD = "load"  # The element `index` of the Buffer in `data`. Out of range, it gives any value.
INDEX = "index"  # The value of `index`.
NOT_NEGATIVE = "not-negative"  # Whether `index` is at least zero.

_serials = itertools.count()
_by_serial = operator.attrgetter("serial")


@dataclasses.dataclass(frozen=True, eq=False)
class Buffer:
  """A flat array that a kernel reads or writes."""

  type: et.ElementType
  size: int

  @property
  def bytes(self) -> int:
    return self.size * self.type.bytes


class Node:
  """One operation.

  Attributes:
    op: An elementwise opcode, whose attributes are in `data`, or one of the kinds above.
    args: Its operands; for a node with an index, the nodes of that index's run-time atoms.
    vars: The loop variables that it depends on.
    serial: Greater than that of any node that it depends on.
  """

  __slots__ = ("args", "data", "index", "op", "serial", "type", "vars")

  def __init__(
    self,
    op: str,
    element_type: et.ElementType,
    args: tuple["Node", ...],
    data: Any,
    index: ix.Index,
  ) -> None:
    self.op, self.type, self.args, self.data, self.index = op, element_type, args, data, index
    self.serial = next(_serials)
    variables = index.vars
    for arg in args:
      if not arg.vars <= variables:
        variables = variables | arg.vars if variables else arg.vars
    self.vars: frozenset[ix.Var] = variables


def reachable(roots: Iterable[Node]) -> list[Node]:
  """The nodes that `roots` depend on, themselves included, each after its operands."""
  seen = set(roots)
  pending = list(seen)
  while pending:
    for arg in pending.pop().args:
      if arg not in seen:
        seen.add(arg)
        pending.append(arg)
  return sorted(seen, key=_by_serial)


class Graph:
  """Makes nodes, sharing equal ones and folding conditions that the ranges of indices decide."""

  def __init__(self) -> None:
    self._nodes: dict[Any, Node] = {}

  def constant(self, element_type: et.ElementType, number: float) -> Node:
    key = (element_type, repr(number))  # The text tells -0.0 from 0.0.
    node = self._nodes.get(key)
    if node is None:
      node = self._nodes[key] = Node(CONSTANT, element_type, (), number, ix.ZERO)
    return node

  def load(self, buffer: Buffer, index: ix.Index) -> Node:
    return self._indexed(LOAD, buffer.type, buffer, index)

  def index_value(self, element_type: et.ElementType, index: ix.Index) -> Node:
    return self._indexed(INDEX, element_type, None, index)

  def not_negative(self, index: ix.Index) -> Node:
    if (holds := sizes.at_most(0, index.low)) or sizes.at_most(index.high, -1):
      return self.constant(et.PRED, holds)
    if len(index.terms) == 1:
      # A bound on a quotient is a bound on its dividend, at which a loop can be cut.
      ((atom, sign),) = index.terms
      if isinstance(atom, ix.Division) and not atom.is_remainder and abs(sign) == 1:
        slack = 0 if sign > 0 else atom.divisor - 1
        return self.not_negative(atom.dividend * sign + (index.offset * atom.divisor + slack))
    return self._indexed(NOT_NEGATIVE, et.PRED, None, index)

  def apply(
    self,
    opcode: str,
    element_type: et.ElementType,
    args: Sequence[Node],
    attrs: dict[str, Any] | None = None,
  ) -> Node:
    first = args[0]
    if opcode == "select":
      if first.op is CONSTANT or args[1] is args[2]:
        return args[1] if first.data else args[2]
    elif opcode == "and" and element_type is et.PRED:
      for one, other in (args, args[::-1]):
        if one.op is CONSTANT:
          return other if one.data else one
    elif opcode == "convert" and first.type is element_type:
      return first
    args = tuple(args)
    key = (opcode, element_type, args, tuple(attrs.values()) if attrs else None)
    node = self._nodes.get(key)
    if node is None:
      node = self._nodes[key] = Node(opcode, element_type, args, attrs or {}, ix.ZERO)
    return node

  def select(self, condition: Node, on_true: Node, on_false: Node) -> Node:
    return self.apply("select", on_true.type, (condition, on_true, on_false))

  def all_of(self, conditions: Iterable[Node]) -> Node:
    result = self.constant(et.PRED, True)
    for condition in conditions:
      result = self.apply("and", et.PRED, (result, condition))
    return result

  def substitute(self, roots: Sequence[Node], values: dict[ix.Var, ix.Index]) -> list[Node]:
    """`roots`, with variables replaced by `values`."""
    new: dict[Node, Node] = {}

    def runtime(atom: ix.Runtime) -> ix.Index:
      return ix.of(ix.Runtime(new[atom.node], atom.high))

    for node in reachable(roots):
      if node.vars.isdisjoint(values):
        new[node] = node
      elif node.index is ix.ZERO:
        new[node] = self.apply(node.op, node.type, [new[arg] for arg in node.args], node.data)
      elif node.op is NOT_NEGATIVE:
        new[node] = self.not_negative(node.index.substitute(values, runtime))
      else:
        index = node.index.substitute(values, runtime)
        new[node] = self._indexed(node.op, node.type, node.data, index)
    return [new[root] for root in roots]

  def _indexed(self, op: str, element_type: et.ElementType, data: Any, index: ix.Index) -> Node:
    key = (op, element_type, data, index.key)
    node = self._nodes.get(key)
    if node is None:
      args = tuple([atom.node for atom in index.atoms() if isinstance(atom, ix.Runtime)])
      node = self._nodes[key] = Node(op, element_type, args, data, index)
    return node
