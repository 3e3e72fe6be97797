"""Nested lists, tuples and dictionaries, as flat lists of their leaves."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any


def flatten(structure: Any) -> list[Any]:
  """Returns the leaves in order, which for a dictionary is that of its sorted keys."""
  if isinstance(structure, dict):
    return [leaf for key in sorted(structure) for leaf in flatten(structure[key])]
  if isinstance(structure, list | tuple):
    return [leaf for item in structure for leaf in flatten(item)]
  return [structure]


def pack(structure: Any, leaves: Iterable[Any]) -> Any:
  """Returns a copy of `structure` that holds `leaves`: the inverse of `flatten`."""
  return _pack(structure, iter(leaves))


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
  if isinstance(structure, dict):
    values = {key: _pack(structure[key], leaves) for key in sorted(structure)}
    return {key: values[key] for key in structure}
  if isinstance(structure, list | tuple):
    items = [_pack(item, leaves) for item in structure]
    return type(structure)(*items) if hasattr(structure, "_fields") else type(structure)(items)
  return next(leaves)


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
  return pack(structure, [function(leaf) for leaf in flatten(structure)])


def outline(structure: Any) -> Hashable:
  """Returns a value that is equal for structures that nest alike. Lists count as tuples."""
  if isinstance(structure, dict):
    return ("dict", *((key, outline(structure[key])) for key in sorted(structure)))
  if isinstance(structure, list | tuple):
    return tuple(outline(item) for item in structure)
  return None if structure is None else "*"
