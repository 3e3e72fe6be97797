"""Emits the expressions of a nest, each in the outermost loop in which it can be computed."""

from collections.abc import Sequence

from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import accesses
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et


def evaluate(scopes: Scopes, nest: Nest, roots: Sequence[ex.Node], lanes: int) -> list[Value]:
  """The values of `roots`, as vectors of `lanes`."""
  _compute(scopes, nest, roots)
  return [_widened(scopes, root, lanes) for root in roots]


def store(scopes: Scopes, nest: Nest, values: Sequence[Value]) -> None:
  """Writes one value to each of the nest's targets."""
  _compute(scopes, nest, [*(arg for target in nest.targets for arg in target.args), *nest.live])
  accesses.store_all(scopes, nest, values)


def read_targets(scopes: Scopes, nest: Nest) -> list[Value]:
  """What the nest's targets hold now. Unlike other loads, these stay where they are asked for."""
  _compute(scopes, nest, [arg for target in nest.targets for arg in target.args])
  return [accesses.load(scopes, nest, target) for target in nest.targets]


def unknown_nodes(scopes: Scopes, roots: Sequence[ex.Node]) -> list[ex.Node]:
  """What must still be computed for `roots`, each after its arguments."""
  known = scopes.known
  missing = {root for root in roots if root not in known}
  pending = list(missing)
  while pending:
    for arg in pending.pop().args:
      if arg not in known and arg not in missing:
        missing.add(arg)
        pending.append(arg)
  return sorted(missing, key=lambda node: node.serial)


def _compute(scopes: Scopes, nest: Nest, roots: Sequence[ex.Node]) -> None:
  nodes = unknown_nodes(scopes, roots)
  neighbours = accesses.interleaved_loads(scopes, nest, nodes) if nest.lane else {}
  for node in nodes:
    if node in scopes.known:
      continue
    with scopes.hoisted(node.vars) as remember:
      if group := neighbours.get(node):
        for member, value in zip(
          group, accesses.load_interleaved(scopes, nest, group), strict=True
        ):
          remember(member, value)
      elif node.op is ex.LOAD:
        remember(node, accesses.load(scopes, nest, node))
      else:
        remember(node, calculate(scopes, node, nest.lane))


def calculate(scopes: Scopes, node: ex.Node, lane: ix.Var | None) -> Value:
  """Any node but a load, from its known arguments. It is a vector if it depends on `lane`."""
  b = scopes.builder
  lanes = vectors.lanes_for(lane.extent) if lane and lane in node.vars else 1
  if node.op is ex.CONSTANT:
    return ll.constant(node.type, node.data)
  if node.op is ex.INDEX:
    value = scopes.index(node.index, et.integer(node.type.bits, signed=True), lane)
    return value._replace(type=node.type)
  if node.op is ex.NOT_NEGATIVE:
    value = scopes.index(node.index, scopes.index_type(node.index, lane), lane)
    return b.value(et.PRED, lanes, f"icmp sge {value}, zeroinitializer")
  operands = [_widened(scopes, arg, lanes) for arg in node.args]
  return elementwise.emit(b, node.op, operands, node.type, node.data)


def _widened(scopes: Scopes, node: ex.Node, lanes: int) -> Value:
  value: Value = scopes.known[node]
  if value.lanes == lanes:
    return value
  if (node, lanes) not in scopes.known:
    with scopes.hoisted(node.vars) as remember:
      remember((node, lanes), vectors.splat(scopes.builder, value, lanes))
  return scopes.known[node, lanes]  # type: ignore[no-any-return]
