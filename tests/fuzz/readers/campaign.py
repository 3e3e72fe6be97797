"""Feeds one reader damaged files, and keeps those that draw something new for further damage."""

import collections
import random
import re
from typing import NamedTuple, Self

from hlox.tests.fuzz import isolation
from hlox.tests.fuzz.readers import formats
from hlox.tests.fuzz.readers import trials

_LIMIT_SECONDS = 20
_LARGEST_KEPT = 100_000
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|\S*[^a-zA-Z\s:,-]\S*")


class Finding(NamedTuple):
  failure: isolation.Failure
  data: bytes


class Campaign:
  """A seed decides every file.

  Attributes:
    counts: How many files were "accepted", "refused" and "failed".
    messages: The kinds of refusal that were seen.
  """

  def __init__(self, name: str, seed: int, programs: int = 400) -> None:
    self._format = formats.FORMATS[name]
    self.worker = isolation.Worker(self._format.trial, _LIMIT_SECONDS)
    self.counts: collections.Counter[str] = collections.Counter()
    self.messages: set[str] = set()
    self._source = random.Random(f"{name} {seed}")
    self._files = self._format.samples(programs)

  def __enter__(self) -> Self:
    return self

  def __exit__(self, *_: object) -> None:
    self.worker.__exit__()

  def step(self) -> Finding | None:
    data = original = self._source.choice(self._files)
    turns = self._source.choice((1, 1, 1, 2, 3))
    while turns > 0 or data == original:
      data, turns = (
        self._format.damage(self._source, data, self._source.choice(self._files)),
        turns - 1,
      )
    outcome = self.worker.call(data)
    if isinstance(outcome, isolation.Failure):
      self.counts["failed"] += 1
      return Finding(outcome, data)
    if outcome in (trials.LOADED, trials.RAN):
      self.counts["accepted"] += 1
      keep = outcome == trials.RAN and self._source.random() < 0.2
    else:
      self.counts["refused"] += 1
      kind = " ".join(_PARTICULARS.sub("", outcome).split()[:12])
      keep = kind not in self.messages and self._source.random() < 0.2
      self.messages.add(kind)
    if keep and len(data) < _LARGEST_KEPT:
      self._files = [*self._files, data]
    return None
