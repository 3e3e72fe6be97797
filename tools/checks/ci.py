"""Runs every test, then JAX's on its other version, and ends with a count of the test cases."""

from __future__ import annotations

from collections.abc import Iterable
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any
import urllib.request
from xml.etree import ElementTree

from hlox.tools.checks import jax_versions
from hlox.tools.env import cache

_BAZELW = cache.ROOT / "bazelw"


def _cases(result: dict[str, Any]) -> Iterable[ElementTree.Element]:
  for output in result.get("testActionOutput", ()):
    if output["name"] == "test.xml":
      try:
        with urllib.request.urlopen(output["uri"]) as report:
          yield from ElementTree.parse(report).iter("testcase")
      except (OSError, ElementTree.ParseError):
        return  # The test died while writing; its status still counts.


def count(build_events: Iterable[str]) -> tuple[int, int]:
  """Returns how many test cases passed and failed. A crash or a build error is one failure."""
  passed = failed = 0
  for event in map(json.loads, build_events):
    if result := event.get("testResult"):
      failures = 0
      for case in _cases(result):
        if case.find("failure") is not None or case.find("error") is not None:
          failures += 1
        elif case.get("status") != "notrun" and case.find("skipped") is None:
          passed += 1
      failed += max(failures, result["status"] != "PASSED")
    elif "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
      failed += 1
  return passed, failed


def provide_browser() -> None:
  """Installs Debian's Chromium if it is missing and this is root. Without it, one test skips."""
  if os.environ.get("HLOX_BROWSER") or shutil.which("chromium"):
    return
  if os.geteuid() != 0 or not shutil.which("apt-get"):
    print("Chromium can't be installed here; HLOX_BROWSER may name one", flush=True)
    return
  print("Installing Chromium, to test the profiler's page", flush=True)
  install = ["install", "--yes", "--no-install-recommends", "chromium"]
  # Only downloads are cut short: an installation that is would leave the system's packages broken.
  steps = [
    (["update"], 15),
    ([*install, "--download-only"], 25),
    ([*install, "--no-download"], None),
  ]
  environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
  for arguments, seconds in steps:
    command = ["apt-get", "-qq", *arguments]
    with contextlib.suppress(subprocess.TimeoutExpired):
      subprocess.run(command, env=environment, timeout=seconds, stdout=subprocess.DEVNULL)
  if not shutil.which("chromium"):
    print("Chromium could not be installed, so the page's test will skip", flush=True)


def _test(*arguments: str) -> tuple[int, int]:
  """Returns how many test cases passed and failed. At least one has failed if Bazel did."""
  with tempfile.NamedTemporaryFile("r") as events:
    options = ["--keep_going", "--curses=no", "--show_progress_rate_limit=30"]
    options += [f"--build_event_json_file={events.name}", *sys.argv[1:]]
    status = subprocess.run([_BAZELW, "test", *options, *arguments], cwd=cache.ROOT).returncode
    passed, failed = count(events)
  return passed, max(failed, int(status != 0))


def main() -> None:
  provide_browser()
  try:
    runs = [_test("//..."), _test(*jax_versions.other_end(), *jax_versions.TARGETS)]
  finally:
    subprocess.run([_BAZELW, "shutdown"], cwd=cache.ROOT)
  passed, failed = map(sum, zip(*runs))
  print(f"{passed} passed, {failed} failed")
  sys.exit(failed > 0)


if __name__ == "__main__":
  main()
