"""Adds up each op's time, arithmetic and memory traffic, and groups ops."""

from collections.abc import Callable, Iterable, Sequence
import dataclasses
import math
import re

import numpy as np

from hlox.profiler.convert import hlo_index
from hlox.profiler.convert import intervals
from hlox.profiler.convert.profile import Kind
from hlox.profiler.convert.roles import CastPlane
from hlox.profiler.convert.roles import Role
from hlox.xla.hlo.attributes import Frame
from hlox.xla.hlo.attributes import Stack

# JAX writes "jit(step)/transpose(jvp(GPT))/up/dot_general".
_JIT = re.compile(r"\bjit\([^()]*\)")
_TRANSFORMATION = re.compile(r"\b\w+\(")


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

  Text that the profile doesn't give is empty.

  Attributes:
    source: The user's line.
    stack: The calls that led to it, the innermost first.
    instruction: What its stored program says of it.
    kinds: The (plane, kind) of its events.
    fastest: The least time that a call has taken, on average over one event.
    on_one_thread: Whether it is known never to have shared its work.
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
  stack: Stack
  instruction: hlo_index.Instruction
  on_one_thread: bool
  totals: Totals = dataclasses.field(default_factory=Totals)
  inclusive_time: float = 0
  kinds: list[tuple[int, int]] = dataclasses.field(default_factory=list)
  fastest: float = math.inf

  @property
  def scope(self) -> str:
    """The modules and named scopes around it, such as "GPT/Block_0/up (backward)"."""
    path = self.framework_op.rpartition("/")[0]
    names = _TRANSFORMATION.sub("", _JIT.sub("", path)).replace(")", "").split("/")
    scope = "/".join(name for name in names if name and name != self.program)
    return f"{scope} (backward)" if scope and "transpose(" in path else scope


@dataclasses.dataclass
class Group:
  """The ops that have one key, the longest first. The key is empty for those that have none."""

  key: str
  ops: list[Op] = dataclasses.field(default_factory=list)
  totals: Totals = dataclasses.field(default_factory=Totals)


GROUPINGS: dict[str, Callable[[Op], str]] = {
  "source": lambda op: op.source,
  "scope": lambda op: op.scope,
  "framework": lambda op: op.framework_op,
  "category": lambda op: op.category,
  "program": lambda op: op.program,
}


def measure(planes: Sequence[CastPlane], index: hlo_index.HloIndex) -> list[Op]:
  """Every op, the longest first."""
  ops: dict[tuple[str, ...], Op] = {}
  for plane_number, cast in enumerate(planes):
    for kind_number, count, inclusive, own, shortest, is_leaf in _times_by_kind(cast):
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
      if calls and not stats.amount("sampled"):
        op.fastest = min(op.fastest, shortest * count / calls)
      op.totals.add(Totals(own, calls, flops * count, traffic * count, stats.amount("sampled") > 0))
  for op in ops.values():
    op.fastest = min(op.fastest, op.totals.time / max(op.totals.calls, 1))
  return sorted(ops.values(), key=lambda op: -op.totals.time)


def group(ops: Iterable[Op], key: Callable[[Op], str]) -> list[Group]:
  """The longest group first."""
  groups: dict[str, Group] = {}
  for op in ops:
    found = groups.setdefault(name := key(op), Group(name))
    found.ops.append(op)
    found.totals.add(op.totals)
  return sorted(groups.values(), key=lambda found: -found.totals.time)


def _times_by_kind(cast: CastPlane) -> Iterable[tuple[int, int, float, float, float, bool]]:
  """Each kind of op's number, count, whole time, self time and least time, and if it is a leaf."""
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
  durations = np.concatenate([line.durations for line in lines])
  counts, inclusive, exclusive = (
    np.bincount(kinds, weights, len(is_op)) for weights in (None, durations, np.concatenate(own))
  )
  shortest = np.full(len(is_op), np.inf)
  np.minimum.at(shortest, kinds, durations.astype(float))
  numbers = np.flatnonzero(is_op & (counts > 0))
  columns = counts, inclusive, exclusive, shortest, ~encloses
  yield from zip(numbers.tolist(), *(column[numbers].tolist() for column in columns))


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
  instruction = index.program(program, program_id).find(name.removesuffix(".copy"))
  source = stats.text("source") or instruction.source
  if name.endswith(".copy"):  # It shares only its origin with the op that needs it.
    instruction = hlo_index.Instruction(source=instruction.source, stack=instruction.stack)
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
    source=source,
    shape=instruction.shape or stats.text("shape"),
    stack=instruction.stack if source == instruction.source else _stack_of_one(source),
    instruction=instruction,
    on_one_thread=stats.amount("one_thread") > 0,
  )


def _stack_of_one(source: str) -> Stack:
  found = re.fullmatch(r"(?s)(.+):([0-9]{1,9})", source)
  return (Frame(found[1], int(found[2])),) if found else ()
