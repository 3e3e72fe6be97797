"""Everything that the reports and tools say about a profile, worked out when first asked for."""

import functools
from typing import NamedTuple

from hlox.profiler.convert import compile_stats
from hlox.profiler.convert import hlo_index
from hlox.profiler.convert import idle_stats
from hlox.profiler.convert import memory_stats
from hlox.profiler.convert import op_stats
from hlox.profiler.convert import roles
from hlox.profiler.convert import time_stats
from hlox.profiler.convert.profile import Profile

HOST_PLANE = "/host:CPU"
# Stats of a plane, as xprof names them.
PEAK_FLOPS_STAT = "peak_teraflops_per_second"
PEAK_BANDWIDTH_STAT = "peak_hbm_bw_gigabytes_per_second"


class Peaks(NamedTuple):
  """The most that a device can do."""

  gigaflops_per_second: float
  gigabytes_per_second: float


class Summary:
  def __init__(self, profile: Profile) -> None:
    self.profile = profile
    self.planes = [roles.cast(plane) for plane in profile.planes]
    self.programs = hlo_index.HloIndex(profile.programs)

  @functools.cached_property
  def ops(self) -> list[op_stats.Op]:
    return op_stats.measure(self.planes, self.programs)

  @functools.cached_property
  def op_time(self) -> float:
    """What each op's share is a share of. Ops that ran side by side are all counted."""
    return sum(op.totals.time for op in self.ops)

  @functools.cached_property
  def times(self) -> time_stats.Times:
    return time_stats.measure(self.planes, self.profile.duration)

  @functools.cached_property
  def allocators(self) -> list[memory_stats.Allocator]:
    return memory_stats.measure(self.planes, self.programs)

  @functools.cached_property
  def functions(self) -> list[compile_stats.Function]:
    return compile_stats.measure(self.planes)

  @functools.cached_property
  def runs(self) -> idle_stats.Runs:
    return idle_stats.measure(self.planes)

  @functools.cached_property
  def peaks(self) -> dict[str, Peaks]:
    """By the name of the plane, for those that give theirs."""
    return {
      plane.name: Peaks(flops * 1e3, bandwidth)
      for plane in self.profile.planes
      if (flops := plane.stats.amount(PEAK_FLOPS_STAT)) > 1e-9
      and (bandwidth := plane.stats.amount(PEAK_BANDWIDTH_STAT)) > 1e-9
    }

  @functools.cached_property
  def warnings(self) -> list[str]:
    """The profile's own, and one for dropped events in place of any that says the same."""
    dropped = self.profile.dropped_events
    if not dropped:
      return list(self.profile.warnings)
    others = [line for line in self.profile.warnings if "dropped" not in line.lower()]
    return [f"{dropped:,} events were dropped by a full buffer, so totals are too low", *others]

  def share(self, totals: op_stats.Totals) -> float:
    return totals.time / self.op_time if self.op_time else 0
