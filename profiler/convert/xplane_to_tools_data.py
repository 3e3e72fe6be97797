"""Converts profiles to the JSON of one of the tools that show them."""

from collections.abc import Mapping, Sequence
import json
import os
import pathlib

from hlox.profiler.convert import tool_tables
from hlox.profiler.convert import trace_json
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary

_TABLES = {
  "overview_page": tool_tables.overview_page,
  "framework_op_stats": tool_tables.framework_op_stats,
  "hlo_stats": tool_tables.hlo_stats,
  "memory_profile": tool_tables.memory_profile,
}
TOOLS = ("trace_viewer", *_TABLES)


def convert(xspaces: Sequence[bytes], tool: str, names: Sequence[str] | None = None) -> bytes:
  """Takes a serialized XSpace for each host. A ValueError calls a corrupt one by its name."""
  if tool not in TOOLS:
    raise ValueError(f"there is no tool {tool!r}; there are {', '.join(TOOLS)}")
  if not xspaces:
    raise ValueError("there is no profile to convert")
  if names is not None and len(names) != len(xspaces):
    raise ValueError(f"there are {len(xspaces)} profiles, but {len(names)} file names")
  summaries = []
  for number, data in enumerate(xspaces):
    try:
      summaries.append(Summary(xplane_reader.read(data)))
    except xplane_reader.ProfileError as error:
      name = names[number] if names else f"profile {number}"
      raise xplane_reader.ProfileError(f"{name}: {error}") from None
  if tool == "trace_viewer":
    return b"".join(trace_json.pieces(summaries))
  return json.dumps(_TABLES[tool](summaries), allow_nan=False).encode()


def xspace_to_tools_data(
  paths: Sequence[str | os.PathLike[str]], tool: str, options: Mapping[str, object] | None = None
) -> tuple[bytes, bool]:
  """As the function below, for files."""
  if isinstance(paths, str | bytes | os.PathLike):
    raise TypeError("paths must be a list of paths, not one")
  try:
    xspaces = [pathlib.Path(path).read_bytes() for path in paths]
  except OSError as error:
    return _failure(f"{error.filename}: cannot read: {error.strerror}")
  return xspace_to_tools_data_from_byte_string(xspaces, list(map(str, paths)), tool, options)


def xspace_to_tools_data_from_byte_string(
  xspaces: Sequence[bytes],
  filenames: Sequence[str],
  tool: str,
  options: Mapping[str, object] | None = None,
) -> tuple[bytes, bool]:
  """The tool's JSON and True, or what is wrong and False. No tool has options."""
  if isinstance(xspaces, bytes) or not all(isinstance(data, bytes) for data in xspaces):
    raise TypeError("xspaces must be a list of bytes objects")
  try:
    return convert(xspaces, tool, filenames), True
  except ValueError as error:
    return _failure(str(error))


def _failure(reason: str) -> tuple[bytes, bool]:
  return reason.encode(errors="backslashreplace"), False
