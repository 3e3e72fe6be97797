"""The thresholds of the passes from HLO to HLO."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Passes:
  """Those of loops, of simplification and of fusion."""
