"""Something in a profile that is worth changing."""

from collections.abc import Sequence
from typing import NamedTuple

from hlox.profiler.convert.op_stats import Op


class Finding(NamedTuple):
  """One of them.

  Attributes:
    kind: Its name in docs/profiling.md.
    saving: The most picoseconds that the change could save.
    title: What is wrong, in a few words.
    source: The line to look at, as "file:line", if it is known.
    evidence: What was measured, in sentences.
    advice: What to try.
    ops: Those that it is about.
  """

  kind: str
  saving: float
  title: str
  source: str
  evidence: str
  advice: str
  ops: Sequence[Op] = ()
