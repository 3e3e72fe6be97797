"""All the findings of a profile. Each module beside this one looks for some kinds."""

from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings import kernels
from hlox.profiler.findings import pauses
from hlox.profiler.findings import recompiles
from hlox.profiler.findings.finding import Finding

_LEAST_SAVING = 20e9  # Picoseconds. Nobody would edit a program for less.


def findings(summary: Summary) -> list[Finding]:
  """The one that could save most comes first."""
  found = (finding for kind in (recompiles, pauses, kernels) for finding in kind.find(summary))
  worthwhile = [finding for finding in found if finding.saving >= _LEAST_SAVING]
  return sorted(worthwhile, key=lambda finding: -finding.saving)
