"""Compares hlox with JAX's CPU back end on the primitive harnesses that ship inside jax.

It resumes where it stopped, and carries on after a crash. The CPU's results are kept for next time.
"""

import argparse
import collections
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

AGREED, FAILED, SKIPPED = "agreed", "failed", "skipped"
_REQUIRED = 0.99


def _shard(text):
  index, count = map(int, text.split("/"))
  if not 0 <= index < count:
    raise ValueError(text)
  return index, count


def parse_flags(arguments):
  parser = argparse.ArgumentParser(prog="harnesses", description=__doc__)
  folder = pathlib.Path(tempfile.gettempdir(), f"hlox-harnesses-{os.getuid()}")
  parser.add_argument("--folder", type=pathlib.Path, default=folder, help="default: %(default)s")
  parser.add_argument("--shard", type=_shard, default=(0, 1), metavar="I/N", help="such as 0/2")
  parser.add_argument("--filter", default="", metavar="REGEX", help="only the names that match")
  parser.add_argument("--again", choices=("failed", "all"), help="run these again")
  return parser.parse_args(arguments)


def log_path(flags):
  return flags.folder / "log-{}-of-{}.jsonl".format(*flags.shard)


def read_log(flags):
  """Maps each name to its last (outcome, detail)."""
  path = log_path(flags)
  lines = path.read_text().splitlines() if path.exists() else []
  return {name: (outcome, detail) for name, outcome, detail in map(json.loads, lines)}


def _forget(flags):
  def stays(name, outcome):
    return not re.search(flags.filter, name) or (flags.again == "failed" and outcome != FAILED)

  kept = [[name, *entry] for name, entry in read_log(flags).items() if stays(name, entry[0])]
  log_path(flags).write_text("".join(json.dumps(entry) + "\n" for entry in kept))


def main():
  flags = parse_flags(sys.argv[1:])
  flags.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
  if flags.folder.stat().st_uid != os.getuid():
    sys.exit(f"{flags.folder} is another user's, and the results in it are pickles")
  if flags.again:
    _forget(flags)
  command = [sys.executable, "-m", "hlox.tests.jax.harness_worker", *sys.argv[1:]]
  environment = os.environ | {"JAX_PLATFORMS": "hlox,cpu", "JAX_ENABLE_X64": "1"}
  finished = len(read_log(flags))
  while subprocess.run(command, env=environment).returncode:
    if finished == (finished := len(read_log(flags))):
      sys.exit("the worker failed before it ran any harness")

  log = {name: entry for name, entry in read_log(flags).items() if re.search(flags.filter, name)}
  for name, (outcome, detail) in log.items():
    if outcome == FAILED:
      print(f"{name}: {detail}")
  counts = collections.Counter(outcome for outcome, _ in log.values())
  compared = counts[AGREED] + counts[FAILED]
  share = counts[AGREED] / max(compared, 1)
  print(f"{counts[AGREED]} of {compared} agree ({share:.2%}); {counts[SKIPPED]} fail on the CPU")
  others = sum(outcome == AGREED and bool(detail) for outcome, detail in log.values())
  print(f"{others} of those that agree are the same decomposition with other vectors")
  sys.exit(share < _REQUIRED)


if __name__ == "__main__":
  main()
