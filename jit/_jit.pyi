from collections.abc import Callable
from typing import Any

def install_compiler() -> None: ...
def await_background_compilations() -> None: ...
def set_listener(callback: Callable[..., None] | None, /) -> None:
  """`callback` takes the kind of an activity, and then its fields. It replaces any earlier one."""

def report(runtime: object, /) -> tuple[Any, Any, Any, int, int]:
  """The fields of report.Report, as nested tuples."""
