from collections.abc import Callable, Sequence
from typing import Any, NewType

import numpy as np

from hlox.framework.core import defs

Session = NewType("Session", object)  # Also the capsule that `ToRuntime` takes.
Plan = NewType("Plan", object)

def new_session(auto_jit: bool, /) -> Session: ...
def set_graph(session: Session, nodes: Sequence[defs.NodeDef], /) -> None: ...
def add_function(session: Session, function: defs.FunctionDef, /) -> None: ...
def prepare(
  session: Session,
  feeds: list[str],
  fetches: list[str],
  targets: list[str],
  convert_feed: Callable[[Any, int, str], np.ndarray[Any, Any]],
  /,
) -> Plan:
  """`convert_feed(value, type, name)` is called for a value that is no array of the feed's type."""

def run(plan: Plan, /, *feeds: Any) -> list[Any]: ...
def run_measured(plan: Plan, /, *feeds: Any) -> tuple[list[Any], list[tuple[Any, ...]]]:
  """Also gives the fields of each NodeStats of step_stats.h."""

def shards(plan: Plan, /) -> list[list[np.ndarray[Any, Any]]]:
  """For each fetch, which is a variable's handle: read-only views of what each device holds."""

def shut_down() -> None: ...
