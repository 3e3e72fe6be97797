"""Tells what `hlox profile` has been given, and gets a profile of it."""

import argparse
import dataclasses
import glob
import importlib
import linecache
import os
import re

from hlox.cli import files
from hlox.cli import graph_files
from hlox.cli.errors import UserError
from hlox.cli.profile_recording import Recording
from hlox.profiler.convert.summary import Summary

_SUFFIX = ".xplane.pb"
_VARINT = rb"[\x80-\xff]*[\x00-\x7f]"
# The first plane's id, if it has one, and the start of its name.
_XSPACE = re.compile(
  rb"\n%b(\x08%b)?\x12%b(/host:|/device:|Task Env)" % (_VARINT, _VARINT, _VARINT)
)
_LONGEST_CODE = 200


@dataclasses.dataclass(frozen=True)
class Source:
  """`kind` is "program", "graph", "script", "saved profile" or "server"."""

  kind: str
  path: str
  data: bytes = b""

  @property
  def name(self) -> str:
    return files.display_name(self.path)


def is_script(path: str) -> bool:
  return path.endswith(".py")


def identify(path: str) -> Source:
  if path.startswith("grpc://"):
    return Source("server", path)
  if os.path.isdir(path):
    path = _newest_profile(path)
  data = files.read(path)
  if is_script(path):
    return Source("script", path, data)
  if path.endswith(_SUFFIX) or _XSPACE.match(data):
    return Source("saved profile", path, data)
  return Source("graph" if graph_files.is_graph(data) else "program", path, data)


def record(source: Source, flags: argparse.Namespace) -> Recording:
  """Imports only what this kind needs."""
  if source.kind == "saved profile":
    return Recording(source.data, is_local=False)
  module = {
    "program": lambda: importlib.import_module("hlox.cli.profile_program"),
    "graph": lambda: importlib.import_module("hlox.cli.profile_graph"),
    "script": lambda: importlib.import_module("hlox.cli.profile_script"),
    "server": lambda: importlib.import_module("hlox.cli.profile_remote"),
  }[source.kind]()
  recording: Recording = module.record(source.name, source.data, flags)
  return recording


def code_of(summary: Summary) -> dict[str, str]:
  """The text of each "file:line" of a Python or HLO file that the ops name."""
  sources = {op.source for op in summary.ops}
  sources |= {part.source for op in summary.ops for part in op.parts}
  code = {}
  for source in sorted(sources):
    found = re.fullmatch(r"(.*\.(?:py|hlo)):(\d{1,9})", source)
    if found and os.path.isfile(found[1]):
      code[source] = linecache.getline(found[1], int(found[2])).strip()[:_LONGEST_CODE]
  return {source: line for source, line in code.items() if line}


def _newest_profile(folder: str) -> str:
  patterns = [os.path.join(*inner, f"*{_SUFFIX}") for inner in ((), ("plugins", "profile", "*"))]
  found = [path for pattern in patterns for path in glob.glob(pattern, root_dir=folder)]
  paths = [path for name in found if os.path.isfile(path := os.path.join(folder, name))]
  if not paths:
    raise UserError(f"{folder}: there is no *{_SUFFIX} in it, or under its plugins/profile")
  return max(sorted(paths), key=os.path.getmtime)
