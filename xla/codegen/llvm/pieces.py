"""Cuts a module into pieces that LLVM can compile side by side, and the loader then links.

Only functions of hidden linkage move. Any other global is copied into each piece that needs it.
"""

from collections.abc import Mapping, Sequence
import math
import re

from hlox.xla.codegen.llvm import builder as ll

_MOVABLE = "define hidden "
_REFERENCE = re.compile(r"@([-\w.]+)")
# Each piece costs about as much as this many lines do. More pieces keep more threads busy.
_LINES_TO_START = 100
_UNOPTIMIZED_SPEEDUP = 4  # Such functions also have few vectors.


def split(module: ll.Module, entries: Sequence[str]) -> list[str]:
  """The text of each piece. The first has `entries`, and their number depends on size alone."""
  lines = {name: _lines(text) for name, text in module.globals.items() if name != ll.METADATA}
  movable = [name for name, text in module.globals.items() if text.startswith(_MOVABLE)]
  total = sum(lines.values())
  worthwhile = max(1, math.isqrt(total // _LINES_TO_START))
  count = min(1 << worthwhile.bit_length() - 1, len(movable) + 1)  # Cores come in even numbers.
  if count <= 1:
    return [module.text()]
  shares = [[*entries, ll.METADATA], *([] for _ in range(count - 1))]
  loads = [total - sum(lines[name] for name in movable), *[0] * (count - 1)]
  for name in sorted(movable, key=lines.__getitem__, reverse=True):
    lightest = loads.index(min(loads))
    shares[lightest].append(name)
    loads[lightest] += lines[name]
  return [module.text(_with_needs(module.globals, share)) for share in shares if share]


def _lines(definition: str) -> int:
  """How many lines of optimised code would take as long to compile."""
  count = definition.count("\n")
  return count // _UNOPTIMIZED_SPEEDUP if " optnone" in definition else count


def _with_needs(definitions: Mapping[str, str], share: list[str]) -> list[str]:
  """The globals of `share`, and all that they refer to, in the module's order."""
  found = {name: definitions[name] for name in share if name in definitions}
  pending = list(found.values())
  while pending:
    for name in set(_REFERENCE.findall(pending.pop())) - found.keys():
      text = definitions[name]
      if text.startswith(_MOVABLE):
        text = "declare " + text[len(_MOVABLE) : text.index(" {\n")]
      found[name] = text
      pending.append(text)
  return [found[name] for name in definitions if name in found]
