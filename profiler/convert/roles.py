"""What an event stands for, told from its name and stats."""

from collections.abc import Sequence
import dataclasses
import enum
import re

import numpy as np
import numpy.typing as npt

from hlox.profiler.convert.profile import Integers
from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.profile import Line
from hlox.profiler.convert.profile import Plane

_NODE = re.compile(r"[^\s:]+:([A-Z_]\w*)")
_PEER_COMPILES = ("backend_compile", "backend_compile_and_load", "PjRtCpuClient::Compile")
# These nodes wait for a program whose ops have their own events, perhaps on another thread.
_LAUNCHERS = ("_XlaRun", "XlaLaunch")


class Role(enum.IntEnum):
  OTHER = 0
  OP = 1  # An HLO instruction, or anything else that a device ran.
  NODE = 2  # A node of a framework's graph.
  RUN = 3  # A whole executable.
  COMPILE = 4
  PASS = 5
  PYTHON = 6
  MEMORY = 7
  SAMPLE = 8  # The line at which a script was when the event began.


@dataclasses.dataclass(frozen=True)
class CastPlane:
  """A plane with the role of each of its kinds."""

  plane: Plane
  roles: Integers

  def having(self, *roles: Role) -> npt.NDArray[np.bool_]:
    return np.isin(self.roles, roles)

  def lines_of(self, *roles: Role) -> list[Line]:
    """Only the events that have these roles, and only lines that don't repeat others."""
    chosen = self.having(*roles)
    lines = [line.where(chosen) for line in _primary_lines(self.plane)]
    return [line for line in lines if len(line.kinds)]


def cast(plane: Plane) -> CastPlane:
  on_device = plane.is_device
  return CastPlane(plane, np.array([_role(kind, on_device) for kind in plane.kinds], np.int64))


def _role(kind: Kind, on_device: bool) -> Role:
  stats = kind.stats
  if kind.name in ("MemoryAllocation", "MemoryDeallocation"):
    return Role.MEMORY
  if "hlo_op" in stats:  # On the host, an event with a correlation id only launches the op.
    return Role.OP if on_device or "correlation_id" not in stats else Role.OTHER
  if "python_line" in stats:
    return Role.SAMPLE
  if "hlo_pass" in stats:
    return Role.PASS
  if "hlo_compile" in stats or kind.name in _PEER_COMPILES:
    return Role.COMPILE
  if "hlo_module" in stats and kind.name == stats["hlo_module"]:
    return Role.RUN
  if on_device:
    return Role.OP
  if kind.name.startswith("$"):
    return Role.PYTHON
  if node := _NODE.fullmatch(kind.name):
    return Role.OTHER if node[1] in _LAUNCHERS else Role.NODE
  return Role.OTHER


def _primary_lines(plane: Plane) -> Sequence[Line]:
  """Other tools add lines that show a device's work again, by step, scope or source."""
  if not plane.is_device:
    return plane.lines
  streams = [line for line in plane.lines if line.name.lower().startswith("stream")]
  return streams or [line for line in plane.lines if line.name == "XLA Ops"] or plane.lines
