"""Finds outputs for the parameters that a module offers to donate without naming one."""

import collections
from collections.abc import Callable, Hashable
import dataclasses

from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.attributes import Alias
from hlox.xla.hlo.shape import Shape

_Index = tuple[int, ...]

# An output of the same shape is most likely the donor's next value, and so can be made in place.
_MATCHES: tuple[Callable[[Shape], Hashable], ...] = (lambda s: s, lambda s: s.bytes)


def alias_donors(module: ir.Module) -> ir.Module:
  """Turns donors into aliases. One that fits no output is dropped, so a run leaves it alone."""
  if not module.donors:
    return module
  offered = {(number, *index) for number, index in module.donors}
  donors = {
    path: shape
    for path, shape in _arrays(shapes.tuple_of(p.shape for p in module.entry.parameters)).items()
    if any(path[:length] in offered for length in range(1, len(path) + 1))
  }
  outputs, aliases = _arrays(module.entry.root.shape), list(module.aliases)
  for alias in aliases:
    donors.pop((alias.parameter, *alias.parameter_index), None)
    outputs.pop(alias.output_index, None)
  for key in _MATCHES:
    free: dict[Hashable, list[_Index]] = collections.defaultdict(list)
    for index, shape in reversed(outputs.items()):
      free[key(shape)].append(index)
    for path, shape in list(donors.items()):
      if fitting := free[key(shape)]:
        aliases.append(Alias(fitting[-1], path[0], path[1:]))
        del donors[path], outputs[fitting.pop()]
  return dataclasses.replace(module, aliases=tuple(aliases), donors=())


def _arrays(shape: Shape, index: _Index = ()) -> dict[_Index, Shape]:
  if not shape.is_tuple:
    return {index: shape} if shape.is_array else {}
  parts = (_arrays(element, (*index, k)) for k, element in enumerate(shape.elements))
  return {path: array for part in parts for path, array in part.items()}
