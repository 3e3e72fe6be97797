"""Reads the shardings that JAX writes in terms of a mesh's axes, in Shardy's syntax."""

from collections.abc import Mapping
import math
import re
from typing import Any

import numpy as np

from hlox.xla.hlo.errors import HloError
from hlox.xla.spmd import splits
from hlox.xla.spmd.splits import Split
from hlox.xla.spmd.splits import WHOLE
from hlox.xla.spmd.tiling import Placement

_NAME = r'"(?:[^"\\]|\\.)*"'
_MESH = rf"mesh<\[(?P<axes>(?:{_NAME}|[^\]\"])*)\](?:, device_ids=\[(?P<devices>[\d, ]*)\])?>"
_VALUE = re.compile(
  rf"<(?:@(?P<name>[\w.$-]+)|{_MESH}), \[(?P<dims>(?:{_NAME}|[^\]\"])*)\]"
  rf"(?P<rest>(?:{_NAME}|[^>\"])*)>"
)
_DIMENSION = re.compile(rf"\{{((?:{_NAME}|[^}}\"])*)\}}")
_UNREDUCED = re.compile(f"unreduced={_DIMENSION.pattern}")
_AXIS = re.compile(rf"({_NAME})(?::\((\d+)\)(\d+))?")  # "x":(2)4 is a factor of 4, after one of 2.

_Axes = dict[str, Split]


def attribute(annotations: Mapping[str, Any] | None, name: str) -> str:
  return str(dict((annotations or {}).get("frontend_attributes", ())).get(f"xla.sdy.{name}", ""))


class Meshes:
  """Those that a module names. It is false if there are none."""

  def __init__(self, annotations: Mapping[str, Any], partitions: int) -> None:
    self._partitions = partitions
    named = re.finditer(rf"(?P<name>[\w.$-]+) = #sdy\.{_MESH}", attribute(annotations, "meshes"))
    self._named = {mesh["name"]: self._axes(mesh) for mesh in named}
    self._read: dict[tuple[str, str], list[Placement]] = {}

  def __bool__(self) -> bool:
    return bool(self._named)

  def placements(self, text: str, manual_axes: str = "") -> list[Placement]:
    """One for each value in `text`. Given `manual_axes`, only those axes cut the arrays."""
    if (text, manual_axes) not in self._read:
      values = _VALUE.finditer(text)
      self._read[text, manual_axes] = [self._placement(value, manual_axes) for value in values]
    return self._read[text, manual_axes]

  def whole_axes(self, split: Split) -> Split:
    """The most of `split` that is a product of whole axes, which is all that JAX can name."""
    best = WHOLE
    for axes in self._named.values():
      taken = WHOLE
      while finer := [
        product
        for axis in axes.values()
        if axis.parts > 1 and splits.refines(split, product := splits.compose(taken, axis))
      ]:
        taken = finer[0]
      best = max(best, taken)
    return best

  def _axes(self, mesh: re.Match[str]) -> _Axes:
    pairs = [(name, int(size)) for name, size in re.findall(rf"({_NAME})=(\d+)", mesh["axes"])]
    if not pairs:
      return {}
    names, sizes = zip(*pairs)
    given = [int(device) for device in re.findall(r"\d+", mesh["devices"] or "")]
    everyone = list(range(self._partitions))
    if math.prod(sizes) != self._partitions or sorted(given or everyone) != everyone:
      raise HloError(f"{mesh[0]} must hold each of the {self._partitions} devices once")
    places = np.unravel_index(np.argsort(given or everyone), sizes)
    return {name: splits.of(size, held.tolist()) for name, size, held in zip(names, sizes, places)}

  def _placement(self, value: re.Match[str], manual_axes: str) -> Placement:
    axes = self._named.get(value["name"]) if value["name"] else self._axes(value)
    if axes is None:
      raise HloError(f"the sharding {value[0]} names a mesh that the module lacks")
    manual = re.findall(_NAME, manual_axes)
    dimensions, tiling = _DIMENSION.findall(value["dims"]), []
    used: list[Split] = []
    for dimension in dimensions:
      cuts = []
      for name, before, size in _AXIS.findall(dimension):
        axis = _axis(axes, name, int(before or 1), int(size or 0), value[0])
        if not splits.independent(*used, axis):
          raise HloError(f"the sharding {value[0]} uses the mesh axis {name} twice")
        used.append(axis)
        cuts += [axis] if not manual_axes or name in manual else []
      tiling.append(splits.compose(*cuts))
    found = _UNREDUCED.search(value["rest"])
    summed = re.findall(_NAME, found[1]) if found else []
    terms = [axes[name] for name in axes if name in summed and (not manual_axes or name in manual)]
    return Placement(
      tuple(tiling),
      frozenset(k for k, dimension in enumerate(dimensions) if dimension.endswith("?")),
      splits.compose(*(axis for name, axis in axes.items() if name in manual)),
      terms=splits.compose(*terms),
    )


def _axis(axes: _Axes, name: str, before: int, size: int, sharding: str) -> Split:
  if name not in axes or not before or axes[name].parts % (before * (size or 1)):
    raise HloError(f"the sharding {sharding} names an axis that its mesh lacks: {name}")
  return splits.minor(splits.major(axes[name], before * size), size) if size else axes[name]
