"""The source lines that a report may show."""

import os

from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings import ranking
from hlox.xla.service import user_code


def named(summary: Summary) -> set[str]:
  """Each as "file:line"."""
  stacks = {op.stack for op in summary.ops}
  return {
    *(op.source for op in summary.ops),
    *(part.source for op in summary.ops for part in op.instruction.parts),
    *(user_code.place(frame) for stack in stacks for frame in stack),
    *(a.source for one in summary.allocators for holder in one.holders for a in holder.arrays),
    *(finding.source for finding in ranking.findings(summary)),
  }


def short(source: str) -> str:
  """From the current folder, or from the one that its library is installed in."""
  return source.rpartition("/site-packages/")[2].removeprefix(os.path.join(os.getcwd(), ""))
