"""What depends on what in a graph that may have cycles, given as each node's inputs by name."""

import collections
from collections.abc import Iterable, Mapping, Sequence

Inputs = Mapping[str, Sequence[str]]


def in_order(inputs: Inputs, starts: Iterable[str]) -> list[str]:
  """The starts and all that depends on them, each after its inputs except round a cycle."""
  users = collections.defaultdict(list)
  for name, sources in inputs.items():
    for source in sources:
      users[source].append(name)
  finished, visited = [], set()
  stack = [("", iter(starts))]
  while stack:
    name, pending = stack[-1]
    following = next((user for user in pending if user not in visited), None)
    if following is None:
      finished.append(name)
      stack.pop()
    else:
      visited.add(following)
      stack.append((following, iter(users[following])))
  return finished[-2::-1]


def reaching(
  inputs: Inputs, bits: Mapping[str, int], forgotten: Mapping[str, int]
) -> dict[str, int]:
  """For each node, the `bits` of all that it depends on. No node passes on its `forgotten` ones."""
  order = in_order(inputs, bits)
  found: dict[str, int] = collections.defaultdict(int)
  changed = True
  while changed:  # Each sweep goes once more round the cycles.
    changed = False
    for name in order:
      before = found[name]
      for source in inputs[name]:
        found[name] |= (found[source] | bits.get(source, 0)) & ~forgotten.get(source, 0)
      changed |= found[name] != before
  return found
