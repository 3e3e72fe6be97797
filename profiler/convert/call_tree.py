"""Adds up the ops' time by the calls that led to them."""

from collections.abc import Iterable, Iterator
import dataclasses

from hlox.profiler.convert.op_stats import Op
from hlox.profiler.convert.op_stats import Totals
from hlox.xla.service import user_code


@dataclasses.dataclass
class Node:
  """A line of a function, as reached through one chain of calls; or beneath those, a kind of op.

  Attributes:
    name: The function's, or the kind's.
    source: The line. A kind has none.
    totals: Of all the ops beneath it.
    ops: Those of a kind.
  """

  name: str
  source: str = ""
  totals: Totals = dataclasses.field(default_factory=Totals)
  ops: list[Op] = dataclasses.field(default_factory=list)
  children: dict[tuple[str, str], "Node"] = dataclasses.field(default_factory=dict)

  def walk(self) -> Iterator[tuple[int, "Node"]]:
    """Each node beneath this one with its depth, callers first, and the dearer of two first."""
    pending = [(-1, self)]
    while pending:
      depth, node = pending.pop()
      if node is not self:
        yield depth, node
      children = sorted(node.children.values(), key=lambda child: child.totals.time)
      pending += [(depth + 1, child) for child in children]


def build(ops: Iterable[Op], *, with_libraries: bool) -> Node:
  root = Node("")
  for op in ops:
    own = [frame for frame in op.stack if with_libraries or not user_code.is_library(frame.file)]
    path = [(frame.function, user_code.place(frame)) for frame in reversed(own or op.stack)]
    node = root
    for key in (*path, (op.framework_type or op.category or op.name, "")):
      node = node.children.get(key) or node.children.setdefault(key, Node(*key))
      node.totals.add(op.totals)
    node.ops.append(op)
  return root
