"""Adds up each op's time, arithmetic and memory traffic, and groups ops."""

from collections.abc import Callable, Iterable, Sequence
import dataclasses

import numpy as np

from hlox.profiler.convert import hlo_index
from hlox.profiler.convert import intervals
from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role


@dataclasses.dataclass
class Totals:
  """What some executions cost together. Times are in picoseconds.

  Attributes:
    time: Self time, which leaves out the ops inside a loop or a node. So times may be added.
    calls: How many executions there were.
    flops: Floating-point operations, or 0 if unknown.
    bytes: Read and written, or 0 if unknown.
    sampled: Whether any of the time is an estimate.
  """

  time: float = 0
  calls: float = 0
  flops: float = 0
  bytes: float = 0
  sampled: bool = False

  def add(self, other: "Totals") -> None:
    self.time += other.time
    self.calls += other.calls
    self.flops += other.flops
    self.bytes += other.bytes
    self.sampled |= other.sampled

  @property
  def gigaflops_per_second(self) -> float:
    return self.flops / self.time * 1e3 if self.time else 0

  @property
  def gigabytes_per_second(self) -> float:
    return self.bytes / self.time * 1e3 if self.time else 0

  @property
  def intensity(self) -> float:
    return self.flops / self.bytes if self.bytes >= 1 else 0


@dataclasses.dataclass(eq=False)
class Op:
  """An HLO instruction, a device's kernel, or a framework's node that ran by itself.

  Text that the profile doesn't give is empty. `kinds` are the (plane, kind) of its events.
  """

  name: str
  device: str
  is_hlo: bool
  program: str
  program_id: str
  category: str
  framework_op: str
  framework_type: str
  source: str
  shape: str
  parts: tuple[hlo_index.Part, ...]
  totals: Totals = dataclasses.field(default_factory=Totals)
  inclusive_time: float = 0
  kinds: list[tuple[int, int]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Group:
  """The ops that have one key, the longest first. The key is empty for those that have none."""

  key: str
  ops: list[Op] = dataclasses.field(default_factory=list)
  totals: Totals = dataclasses.field(default_factory=Totals)


GROUPINGS: dict[str, Callable[[Op], str]] = {
  "source": lambda op: op.source,
  "framework": lambda op: op.framework_op,
  "category": lambda op: op.category,
  "program": lambda op: op.program,
}


def measure(planes: Sequence[CastPlane], index: hlo_index.HloIndex) -> list[Op]:
  """Every op, the longest first."""
  ops: dict[tuple[str, ...], Op] = {}
  for plane_number, cast in enumerate(planes):
    for kind_number, count, inclusive, own, is_leaf in _times_by_kind(cast):
      kind = cast.plane.kinds[kind_number]
      stats = kind.stats
      name = stats.text("hlo_op") or (cast.plane.is_device and kind.display_name) or kind.name
      names = name, cast.plane.name, stats.text("hlo_module"), stats.text("program_id")
      key = (*names, "" if "hlo_op" in stats else stats.text("tf_op"))
      if key not in ops:
        ops[key] = _describe(kind, Role(cast.roles[kind_number]), index, *names)
      op = ops[key]
      op.kinds.append((plane_number, kind_number))
      op.inclusive_time += inclusive
      # The work of a loop or a node is that of the ops inside it, which have been counted.
      flops, traffic = (stats.amount(name) * is_leaf for name in ("flops", "bytes_accessed"))
      calls = stats.amount("occurrences", 1) * count
      op.totals.add(Totals(own, calls, flops * count, traffic * count, stats.amount("sampled") > 0))
  return sorted(ops.values(), key=lambda op: -op.totals.time)


def group(ops: Iterable[Op], key: Callable[[Op], str]) -> list[Group]:
  """The longest group first."""
  groups: dict[str, Group] = {}
  for op in ops:
    found = groups.setdefault(name := key(op), Group(name))
    found.ops.append(op)
    found.totals.add(op.totals)
  return sorted(groups.values(), key=lambda found: -found.totals.time)


def _times_by_kind(cast: CastPlane) -> Iterable[tuple[int, int, float, float, bool]]:
  """Each kind of op's number, count, whole time and self time, and whether it encloses no op."""
  is_op = cast.having(Role.OP, Role.NODE)
  # A node may compile its kernel, which is not time spent running it.
  lines = cast.lines_of(Role.OP, Role.NODE, Role.COMPILE, Role.PASS)
  if not lines:
    return
  own = []
  encloses = np.zeros(len(is_op), bool)
  for line in lines:
    parents = intervals.parents(line)
    own.append(intervals.self_times(line, parents))
    encloses[line.kinds[parents[(parents >= 0) & is_op[line.kinds]]]] = True
  kinds = np.concatenate([line.kinds for line in lines])
  counts, inclusive, exclusive = (
    np.bincount(kinds, weights, len(is_op))
    for weights in (None, np.concatenate([line.durations for line in lines]), np.concatenate(own))
  )
  numbers = np.flatnonzero(is_op & (counts > 0))
  columns = numbers, counts[numbers], inclusive[numbers], exclusive[numbers], ~encloses[numbers]
  yield from zip(*(column.tolist() for column in columns))


def _describe(
  kind: Kind,
  role: Role,
  index: hlo_index.HloIndex,
  name: str,
  device: str,
  program: str,
  program_id: str,
) -> Op:
  stats = kind.stats
  instruction = index.find(program, program_id, name)
  origin = name if role is Role.NODE else stats.text("tf_op") or instruction.framework_op
  framework_op, framework_type = origin.rsplit(":", 1) if ":" in origin else (origin, "")
  framework_type = framework_type or framework_op.rpartition("/")[2]  # As JAX names its ops.
  return Op(
    name=framework_op if role is Role.NODE else name,
    device=device,
    is_hlo=role is Role.OP and ("hlo_op" in stats or "hlo_category" in stats),
    program=program,
    program_id=program_id,
    category=stats.text("hlo_category") or instruction.opcode or framework_type,
    framework_op=framework_op,
    framework_type=framework_type,
    source=stats.text("source") or instruction.source,
    shape=instruction.shape or stats.text("shape"),
    parts=instruction.parts,
  )
