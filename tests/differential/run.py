"""Runs every graph op beside TensorFlow's kernel, on edge values, interpreted and compiled.

In an environment with tensorflow-cpu 2.22 and this checkout: python tests/differential/run.py
"""

import argparse
import collections
from collections.abc import Iterator, Sequence
import itertools
import re
import sys
from typing import Any
import zlib

import numpy as np

from hlox import framework as hf
from hlox.framework.core import op_defs
from hlox.jit.tf2xla.lowerings import arithmetic
from hlox.jit.tf2xla.testing import case as case_lib
from hlox.jit.tf2xla.testing import static_shapes
from hlox.jit.tf2xla.testing.case import Case
from hlox.tests.differential import comparison
from hlox.tests.differential import peer as peer_lib
from hlox.tests.differential import subject as subject_lib
from hlox.tests.differential import templates
from hlox.tests.differential import undefined
from hlox.tests.differential import variation as variation_lib
from hlox.tests.differential.peer import Outcome

_RUNS_OF_A_VARIATION = 5
_REPORTS_OF_A_KIND = 2
_MOST_RETRIED_ELEMENTS = 200


class Tester:
  """Counts runs by how they ended, and prints the first differences of each op."""

  def __init__(self) -> None:
    self.peer = peer_lib.Peer()
    self.counts: collections.Counter[str] = collections.Counter()
    self.differences: collections.Counter[tuple[str, str]] = collections.Counter()
    self.ops: set[str] = set()
    self._rng = np.random.default_rng(0)

  def test(self, variation: variation_lib.Variation, label: str) -> None:
    subjects: dict[bool, subject_lib.Subject] = {}
    for case in variation.runs:
      want = self.peer.run(case)
      if want == Outcome():
        self.counts["that TensorFlow can't run"] += 1
        return
      self.ops.update(node.op for f in case.library.values() for node in f.nodes)
      if not variation.is_seeded:
        subjects.pop(False, None)  # An op would soon turn hot, and be compiled.
      found = {}
      for compiled in False, True:
        if compiled not in subjects:
          subjects[compiled] = subject_lib.Subject(case, variation.constants, compiled=compiled)
        got = _outcome(subjects[compiled], case)
        if difference := self._difference(case, got, want, may_rerun=not variation.is_seeded):
          found["compiled" if compiled else "interpreted"] = difference
      self._record(case, label, found)

  def _difference(
    self, case: Case, got: Outcome, want: Outcome, *, may_rerun: bool
  ) -> tuple[str, str] | None:
    """Its kind and its details."""
    if got.outputs is None:
      return None if want.error else ("refuses", got.error[:300])
    if want.outputs is None:
      return "accepts", want.error[:400]
    for number, (x, y) in enumerate(zip(got.outputs, want.outputs, strict=True)):
      if (x.dtype, x.shape) != (y.dtype, y.shape):
        return "shape", f"output {number} is {x.dtype}{x.shape}, not {y.dtype}{y.shape}"
      wrong = comparison.wrong_elements(case, x, y)
      if wrong.any() and may_rerun:
        wrong &= self._is_unlike_wider_run(case, number, x)
      if wrong.any() and case.name in arithmetic.ELEMENTWISE:
        wrong &= self._is_unlike_other_layouts(case, x, wrong)
      if wrong.any():
        return "values", _describe(case, number, x, y, wrong)
    problem = static_shapes.contradiction(case, want.outputs, self._rng)
    return ("static shape", problem) if problem else None

  def _is_unlike_wider_run(self, case: Case, number: int, got: Any) -> Any:
    """To be nearer than TensorFlow to its own answer in a wider type is no difference."""
    try:
      outputs = self.peer.run(variation_lib.widened(case)).outputs
    except op_defs.OpError:
      return True
    if outputs is None or outputs[number].shape != got.shape:
      return True
    return comparison.wrong_elements(case, got, outputs[number])

  def _is_unlike_other_layouts(self, case: Case, got: Any, wrong: Any) -> Any:
    """TensorFlow's vector code and its scalar code for the last few elements may disagree."""
    inputs = np.broadcast_arrays(*case.inputs)
    alike = collections.defaultdict(list)
    for place in np.flatnonzero(wrong):
      alike[b"".join(x.flat[place].tobytes() for x in inputs)].append(place)
    unlike = wrong.copy()
    for places in itertools.islice(alike.values(), _MOST_RETRIED_ELEMENTS):
      for length in 1, 64:
        alone = variation_lib.at_elements(case, places[:1] * length)
        outputs = self.peer.run(alone).outputs
        if outputs and not comparison.wrong_elements(alone, got.flat[places[:1]], outputs[0][:1]):
          unlike.flat[places] = False
    return unlike

  def _record(self, case: Case, label: str, found: dict[str, tuple[str, str]]) -> None:
    if not found:
      self.counts["equal"] += 1
      return
    kind, details = next(iter(found.values()))
    if undefined.is_undefined(case) or (
      kind == "refuses" and undefined.is_unchecked_misfit(case, details)
    ):
      self.counts["that TensorFlow leaves undefined"] += 1
      return
    self.counts["different"] += 1
    self.differences[case.name, kind] += 1
    if self.differences[case.name, kind] <= _REPORTS_OF_A_KIND:
      print(f"{label} [{kind}, {' and '.join(found)}] {_call(case)}\n    {details}", flush=True)


def _outcome(subject: subject_lib.Subject, case: Case) -> Outcome:
  try:
    return Outcome(subject.run(case.inputs))
  except hf.errors.OpError as error:
    return Outcome(error=str(error))


def _shown(x: Any) -> str:
  values = f"={np.asarray(x).ravel().tolist()}" if x.size <= 12 else ""
  return re.sub(r"(\.\d{4})\d+", r"\1", f"{x.dtype}{list(x.shape)}{values}").replace(" ", "")


def _call(case: Case) -> str:
  node = case.only_node()
  defaults = op_defs.lookup(node.op).attrs if node else {}
  attrs = node.attrs if node else {}
  changed = [f"{k}={attrs[k]!r}" for k, v in defaults.items() if repr(attrs[k]) != repr(v)]
  return f"({', '.join([*(_shown(case_lib.array_of(x)) for x in case.inputs), *changed])})"


def _describe(case: Case, number: int, got: Any, want: Any, wrong: Any) -> str:
  text = (
    f"{wrong.sum()} of output {number}: {_shown(got[wrong][:4])}, not {_shown(want[wrong][:4])}"
  )
  inputs = [case_lib.array_of(x) for x in case.inputs]
  if case.name in arithmetic.ELEMENTWISE:
    inputs = list(np.broadcast_arrays(*inputs))
  inputs = [x for x in inputs if x.shape == got.shape]
  return text + "".join(f", from {_shown(x[wrong][:4])}" for x in inputs)


def _variations(
  chosen: Sequence[Case], seed: int, count: int
) -> Iterator[tuple[variation_lib.Variation, str]]:
  """`count` for each op. An op's don't depend on which others are tested."""
  by_name = collections.defaultdict(list)
  for template in chosen:
    by_name[template.name].append(template)
  for name, own in by_name.items():
    for number in range(count):
      rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
      try:
        variation = variation_lib.vary(own[rng.integers(len(own))], rng, _RUNS_OF_A_VARIATION)
      except op_defs.OpError:
        continue
      yield variation, f"{name} #{number}"


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("--seed", type=int, default=0)
  parser.add_argument("--variations", type=int, default=20, help="of each op")
  parser.add_argument("--ops", default=".*", help="a regular expression for their names")
  flags = parser.parse_args()
  chosen = [each for each in templates.every() if re.fullmatch(flags.ops, each.name)]
  tester = Tester()
  for variation, label in _variations(chosen, flags.seed, flags.variations):
    tester.test(variation, label)
  for (name, kind), count in tester.differences.items():
    print(f"{name}: {count} {kind}", end="; ")
  if flags.ops == ".*":
    print("\nNot reached:", *sorted(op_defs.OPS.keys() - tester.ops), end="")
  ops = len(tester.ops - {"_Arg", "_Retval"})
  counts = ", ".join(f"{count} {ending}" for ending, count in tester.counts.items())
  print(f"\n{ops} ops beside TensorFlow {tester.peer.version}. Cases: {counts}")
  sys.exit(bool(tester.differences))


if __name__ == "__main__":
  main()
