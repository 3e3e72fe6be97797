"""Decides which of the arrays in the user's files goes to which input of a program."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from hlox.cli.archives import StoredArray
from hlox.cli.errors import UserError


class Input(NamedTuple):
  """`label` is for messages. An array may have any of `names`, which start with the surest."""

  label: str
  names: Sequence[str]


def arrange(arrays: Sequence[StoredArray], inputs: Sequence[Input]) -> Sequence[StoredArray]:
  """Orders as many arrays as there are inputs: by name if all are named so, or else as given.

  A file's own name never moves its array, since `b.npy` may have been put first on purpose.
  """
  places = _places_by_name(inputs)
  everywhere = set(range(len(inputs)))
  if {places.get(array.key) for array in arrays} == everywhere:
    return sorted(arrays, key=lambda array: places[array.key])
  files_are_named = {places.get(array.key or array.stem) for array in arrays} == everywhere
  for position, array in enumerate(arrays):
    place = places.get(array.key or (array.stem if files_are_named else ""), position)
    if place != position:
      fix = "reorder or rename the files" if files_are_named else "name every array, or none"
      raise UserError(
        f"{array.label} is named after {inputs[place].label}, "
        f"but is in the place of {inputs[position].label}; {fix}"
      )
  return arrays


def missing(arrays: Sequence[StoredArray], inputs: Sequence[Input]) -> list[Input]:
  """The inputs that have no array, if every array is named after an input."""
  places = _places_by_name(inputs)
  given = {places.get(array.key) for array in arrays}
  return [] if None in given else [x for place, x in enumerate(inputs) if place not in given]


def _places_by_name(inputs: Sequence[Input]) -> dict[str, int]:
  """A name that several inputs have equal claims to names none of them."""
  claims = collections.defaultdict(list)
  for place, each in enumerate(inputs):
    for rank, name in enumerate(each.names):
      claims[name].append((rank, place))
  places = {}
  for name, (best, *others) in ((name, sorted(found)) for name, found in claims.items()):
    if name and all(rank > best[0] for rank, _ in others):
      places[name] = best[1]
  return places
