"""Runs random programs on a back end, compares them with the interpreter, and shrinks failures."""

import argparse
import collections
import itertools
import pathlib
import sys
import time

import numpy as np

from hlox.tests import engines
from hlox.tests.fuzz import checker
from hlox.tests.fuzz import generator
from hlox.tests.fuzz import shrinker
from hlox.xla.hlo import printer


def _parse_flags() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  add = parser.add_argument
  peers = (*engines.BACK_ENDS, engines.FAST_TIER, engines.PEER)
  add("--peer", choices=peers, default="cpu", help="what to compare with the interpreter")
  add("--focus", nargs="+", default=(), choices=generator.STEP_NAMES, help="steps to take often")
  add("--seed", type=int, default=0, help="the first seed")
  add("--count", type=int, help="how many seeds to try (default: until time is up)")
  add("--seconds", type=float, default=60, help="when to stop starting new cases")
  add("--largest", type=int, default=300_000, help="about the most elements in an input")
  add("--output", type=pathlib.Path, default=pathlib.Path("fuzz_failures"), help="for failures")
  add("--shrink-seconds", type=float, default=20, help="the time to spend on each failure")
  add("--per-kind", type=int, default=2, help="how many errors from one place to shrink and save")
  return parser.parse_args()


def _shrink_and_save(
  check: checker.Checker, case: generator.Case, failure: checker.Failure, flags: argparse.Namespace
) -> None:
  def fails(candidate: generator.Case) -> bool:
    nonlocal failure
    found = check.check(candidate)
    if found is None or found.kind != failure.kind:
      return False
    failure = found
    return True

  case = shrinker.shrink(case, fails, flags.shrink_seconds)
  flags.output.mkdir(parents=True, exist_ok=True)
  path = flags.output / f"{case.module.name}.hlo"
  path.write_text(printer.print_module(case.module))
  np.savez(path.with_suffix(".npz"), *case.inputs)
  opcodes = [i.opcode for i in case.module.entry.instructions[:-1] if i.opcode != "parameter"]
  line = f"{path.name}: {failure.kind}: {failure.detail} [{' '.join(opcodes[:12])}]"
  print(line, flush=True)
  with (flags.output / "README").open("a") as index:
    print(line, file=index)


def main() -> None:
  flags = _parse_flags()
  deadline, passed = time.monotonic() + flags.seconds, 0
  failures: collections.Counter[str] = collections.Counter()
  with checker.Checker(flags.peer) as check:
    for seed in itertools.islice(itertools.count(flags.seed), flags.count):
      if time.monotonic() > deadline:
        break
      case = generator.generate(
        seed, portable=flags.peer == engines.PEER, largest=flags.largest, focus=flags.focus
      )
      if (failure := check.check(case)) is None:
        passed += 1
        continue
      failures[failure.kind] += 1
      if failure.kind == "wrong" or failures[failure.kind] <= flags.per_kind:
        _shrink_and_save(check, case, failure, flags)
  print(f"{passed} passed, {failures.total()} failed")
  for kind, count in failures.most_common():
    print(f"  {count} {kind}")
  sys.exit(bool(failures))


if __name__ == "__main__":
  main()
