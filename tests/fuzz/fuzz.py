"""Runs random programs on a back end, compares them with the interpreter, and shrinks failures."""

import argparse
import collections
import contextlib
import itertools
import math
import pathlib
import sys
import time

import numpy as np

from hlox.cli import progress
from hlox.tests import engines
from hlox.tests.fuzz import checker
from hlox.tests.fuzz import generator
from hlox.tests.fuzz import isolation
from hlox.tests.fuzz import shrinker
from hlox.xla.hlo.formats import printer


def _parse_flags() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  add = parser.add_argument
  peers = (*engines.BACK_ENDS, engines.FAST_TIER, engines.GPU, *engines.PEERS)
  add("--peer", choices=peers, default="cpu", help="what to compare with the interpreter")
  add("--guarded", action="store_true", help="use guard pages, and each instruction set in turn")
  add("--symbolic", action="store_true", help="compile once, and run at several sizes; --guarded")
  add("--focus", nargs="+", default=(), choices=generator.STEP_NAMES, help="steps to take often")
  add("--seed", type=int, default=0, help="the first seed")
  add("--count", type=int, help="how many seeds to try (default: until time is up)")
  add("--seconds", type=float, help="when to stop (default: 60, unless there is a count)")
  add("--largest", type=int, default=300_000, help="about the most elements in an input")
  add("--output", type=pathlib.Path, default=pathlib.Path("fuzz_failures"), help="for failures")
  add("--shrink-seconds", type=float, default=20, help="the time to spend on each failure")
  add("--per-kind", type=int, default=2, help="how many errors from one place to shrink and save")
  return parser.parse_args()


def _shrink_and_save(
  check: checker.Checker,
  case: generator.Case,
  failure: isolation.Failure,
  flags: argparse.Namespace,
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
  np.savez(path.with_suffix(".npz"), *(case.inputs_of(case.runs[0]) if case.runs else case.inputs))
  opcodes = [i.opcode for i in case.module.entry.instructions[:-1] if i.opcode != "parameter"]
  line = f"{path.name}: {failure.kind}: {failure.detail} [{' '.join(opcodes[:12])}]"
  line += "".join(f" {name}={value}" for name, value in check.environment.items())
  print(line, flush=True)
  with (flags.output / "README").open("a") as index:
    print(line, file=index)


def main() -> None:
  flags = _parse_flags()
  seconds = flags.seconds or (math.inf if flags.count else 60)
  start, passed = time.monotonic(), 0
  failures: collections.Counter[str] = collections.Counter()
  environments = checker.guarded_environments() if flags.guarded or flags.symbolic else [{}]
  new_checker = checker.SymbolicChecker if flags.symbolic else checker.Checker
  with contextlib.ExitStack() as stack:
    checks = [stack.enter_context(new_checker(flags.peer, each)) for each in environments]
    update = stack.enter_context(progress.showing("", 1))
    for seed in itertools.islice(itertools.count(flags.seed), flags.count):
      done = max(
        (time.monotonic() - start) / seconds, (seed - flags.seed) / (flags.count or math.inf)
      )
      if done >= 1:
        break
      update(f"{passed:,} passed, {failures.total():,} failed", done)
      check = checks[seed % len(checks)]
      case = generator.generate(
        seed,
        portable=flags.peer in engines.PEERS,
        largest=flags.largest,
        focus=flags.focus,
        symbolic=flags.symbolic,
      )
      if (failure := check.check(case)) is None:
        passed += 1
        continue
      failures[failure.kind] += 1
      if failure.kind == "wrong" or failures[failure.kind] <= flags.per_kind:
        _shrink_and_save(check, case, failure, flags)
  print(f"{passed} passed, {failures.total()} failed")
  if flags.symbolic:
    runs, refusals = sum(each.runs for each in checks), sum(each.refusals for each in checks)
    print(f"  {runs} runs agreed, and {refusals} were refused for a requirement that they broke")
  for kind, count in failures.most_common():
    print(f"  {count} {kind}")
  sys.exit(bool(failures))


if __name__ == "__main__":
  main()
