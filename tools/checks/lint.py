"""Checks the style, types and dependencies of the given paths, without Bazel."""

import argparse
import sys

from hlox.tools.checks import linters
from hlox.tools.checks import source_tree
from hlox.tools.env import cache
from hlox.tools.env import environment


def main() -> None:
  parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
  parser.add_argument("paths", nargs="*", help="files or folders (default: the whole checkout)")
  parser.add_argument("--fix", action="store_true", help="format files and fix what can be fixed")
  parser.add_argument("--only", action="append", choices=linters.ALL, help="run just this linter")
  args = parser.parse_intermixed_args()
  scopes = source_tree.scopes(cache.ROOT, args.paths)
  job = linters.Job(cache.ROOT, environment.ensure().folder / "bin", scopes, args.fix)
  failed = [name for name in args.only or linters.ALL if not linters.ALL[name](job)]
  if failed:
    sys.exit(f"tools/lint: failed: {', '.join(failed)}")


if __name__ == "__main__":
  main()
