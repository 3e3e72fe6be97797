"""Tells what `hlox profile` has been given, and gets a profile of it."""

import argparse
import dataclasses
import glob
import importlib
import linecache
import os
import re

from hlox.cli import files
from hlox.cli import reading
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.file_kinds import Kind
from hlox.cli.profile_recording import Recording
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import sources

_SUFFIX = ".xplane.pb"
_MODEL_PARTS = ("saved_model.*", "variables", "model.weights.h5")
_LONGEST_CODE = 200


@dataclasses.dataclass(frozen=True)
class Source:
  """`kind` is "program", "graph", "script", "saved profile" or "server"."""

  kind: str
  path: str
  file: File


def is_script(path: str) -> bool:
  return path.endswith(".py")


def identify(path: str, flags: argparse.Namespace) -> Source:
  if path.startswith("grpc://"):
    return Source("server", path, File(path, b""))
  if os.path.isdir(path) and not any(glob.glob(part, root_dir=path) for part in _MODEL_PARTS):
    path = _newest_profile(path)
  if is_script(path) or path.endswith(_SUFFIX):
    kind = "script" if is_script(path) else "saved profile"
    return Source(kind, path, File(path, files.read(path)))
  file = reading.read(path, flags)
  kind = {Kind.PROFILE: "saved profile", Kind.GRAPH: "graph"}.get(file.kind, "program")
  return Source(kind, path, file)


def record(source: Source, flags: argparse.Namespace) -> Recording:
  """Imports only what this kind needs."""
  if source.kind == "saved profile":
    return Recording(source.file.data, is_local=False)
  module = {
    "program": lambda: importlib.import_module("hlox.cli.profile_program"),
    "graph": lambda: importlib.import_module("hlox.cli.profile_graph"),
    "script": lambda: importlib.import_module("hlox.cli.profile_script"),
    "server": lambda: importlib.import_module("hlox.cli.profile_remote"),
  }[source.kind]()
  recording: Recording = module.record(source.file, flags)
  return recording


def code_of(summary: Summary) -> dict[str, str]:
  """The text of each "file:line" of a Python or HLO file that a report may name."""
  code = {}
  for source in sorted(sources.named(summary)):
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
