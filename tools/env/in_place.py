"""Builds extensions, shared libraries and protos, and copies them beside their sources."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
import hashlib
import json
import os
import pathlib
import subprocess
import tempfile
import urllib.parse

from hlox.tools.env import bazel
from hlox.tools.env import cache

_SUFFIXES = (".so", ".a", "_pb2.py", "_pb2.pyi")
_ATTEMPTS = 3


def write(path: pathlib.Path, content: bytes, mode: int = 0o644) -> bool:
  """Replaces a file by renaming, so that a process that has it mapped keeps the old one.

  Returns whether the file changed.
  """
  if path.is_file() and path.read_bytes() == content:
    return False
  with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
    file.write(content)
  os.chmod(file.name, mode)
  os.replace(file.name, path)
  return True


def read_outputs(build_events: Iterable[str]) -> dict[str, bytes] | None:
  """Returns what Bazel built for each path of the checkout, given its JSON events.

  Returns None if a later build has already replaced one of the files.
  """
  found = {}
  for event in map(json.loads, build_events):
    for file in event.get("namedSetOfFiles", {}).get("files", ()):
      if file["name"].endswith(_SUFFIXES) and not file["name"].startswith("_solib"):
        path = pathlib.Path(urllib.parse.unquote(urllib.parse.urlparse(file["uri"]).path))
        try:
          content = path.read_bytes()
        except FileNotFoundError:
          return None
        if "digest" in file and file["digest"] != hashlib.sha256(content).hexdigest():
          return None
        found[file["name"]] = content
  return found


def build(arguments: Sequence[str], startup: Sequence[str] = ()) -> bool:
  """Places the outputs of every target that builds, and returns whether all of them did."""
  for _ in range(_ATTEMPTS):
    with tempfile.NamedTemporaryFile("r") as events:
      options = ["--keep_going", "--build_tag_filters=in_place", "--noshow_progress"]
      options += ["--ui_event_filters=-info", "--show_result=0"]
      options += [f"--build_event_json_file={events.name}"]
      command = [*bazel.command(), *startup, "build", *options, *arguments]
      status = subprocess.run(command, cwd=cache.ROOT, env=cache.clean_environ()).returncode
      built = read_outputs(events)
    if built is not None:
      for name, content in sorted(built.items()):
        if write(cache.ROOT / name, content, 0o755 if name.endswith(".so") else 0o644):
          print(f"updated {name}")
      return status == 0
  raise SystemExit("hlox: Bazel's outputs kept changing while they were being copied")
