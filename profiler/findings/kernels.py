"""Finds ops that do needless work, or do their work slowly. An op is in one finding at most."""

from collections.abc import Iterable, Iterator, Sequence

from hlox.profiler.convert import op_stats
from hlox.profiler.convert.op_stats import Group
from hlox.profiler.convert.op_stats import Op
from hlox.profiler.convert.profile import Stats
from hlox.profiler.convert.summary import HOST_PLANE
from hlox.profiler.convert.summary import Peaks
from hlox.profiler.convert.summary import Summary
from hlox.profiler.findings.finding import Finding
from hlox.profiler.report import units

_LEAST_SHARE_OF_OPS = 0.05
_LEAST_SHARE_OF_WALL = 0.01
# Speed has no plain remedy, so a slow kernel must matter more before it is reported.
_LEAST_SHARE_IF_SLOW = 0.15
_SHORTEST_CALL = 1e9  # Picoseconds. Shorter ops are ruled by their fixed costs.
_FAR_UNDER = 0.05  # Of the roof.
_TRANSCENDENTAL_FLOPS = 30  # About what `exp` takes from a vector unit.
_MOST_SIDE_BY_SIDE = 1.25  # With more ops than this at a time, other devices have the other cores.
# Counts of FLOPs and bytes say little about the work of these.
_UNCOUNTED = frozenset(
  ["cholesky", "custom-call", "fft", "gather", "scatter", "sort", "topk", "triangular-solve"]
)


def find(summary: Summary) -> Iterator[Finding]:
  ops = _kernels(summary)
  for search in _callbacks, _sparse_products, _doubles, _on_one_thread, _under_the_roof:
    for finding in list(search(summary, ops)):
      if _matters(summary, finding.saving, _LEAST_SHARE_OF_OPS):
        taken = set(finding.ops)
        ops = [op for op in ops if op not in taken]
        yield finding


def needs_peaks(summary: Summary) -> bool:
  """Whether any finding could come of knowing the CPU's peaks."""
  candidates = (op for op in _kernels(summary) if op.device == HOST_PLANE and _has_roof(op))
  return bool(_slow_lines(summary, candidates))


def _kernels(summary: Summary) -> list[Op]:
  return [op for op in summary.ops if op.is_hlo and op.totals.time and op.totals.calls]


def _matters(summary: Summary, time: float, share: float) -> bool:
  least = _LEAST_SHARE_OF_WALL * summary.times.total
  return time >= share * _in_wall_time(summary, summary.op_time) and time >= least


def _in_wall_time(summary: Summary, op_time: float) -> float:
  """Devices that run side by side each spend the same second."""
  return op_time * min(1, summary.times.running / (summary.op_time or 1))


def _by_line(ops: Iterable[Op]) -> list[Group]:
  return op_stats.group(ops, op_stats.GROUPINGS["source"])


def _cost(summary: Summary, ops: Sequence[Op]) -> tuple[float, str]:
  """Their wall time, and that in words."""
  time = sum(op.totals.time for op in ops)
  text = f"{units.duration(time)}, {time / summary.op_time:.0%} of the ops' time"
  return _in_wall_time(summary, time), text


def _callbacks(summary: Summary, ops: Sequence[Op]) -> Iterator[Finding]:
  targets = {op: op.instruction.target for op in ops}
  for line in _by_line(op for op, to in targets.items() if "python" in to and "callback" in to):
    time, cost = _cost(summary, line.ops)
    yield Finding(
      "waiting for the host",
      time,
      "a program was waiting for a Python callback",
      line.key,
      f"{units.count(line.totals.calls, 'call')} took {cost}.",
      "Write the callback's work in JAX, or call it less often.",
      line.ops,
    )


def _sparse_operands(summary: Summary, ops: Sequence[Op]) -> dict[Op, str]:
  """Such as "one-hot operand f32[8,100]", whether the compiler or a run found it out."""
  arguments = {
    kind.stats.text("program_id"): kind.stats.text("sparse_arguments").split()
    for plane in summary.profile.planes
    for kind in plane.kinds
    if "sparse_arguments" in kind.stats
  }
  return {
    op: op.instruction.notes[note]
    for op in ops
    for note in (
      *(f"hlox_argument_{n}" for n in arguments.get(op.program_id, ())),
      "hlox_sparse_operand",
    )
    if note in op.instruction.notes
  }


def _sparse_products(summary: Summary, ops: Sequence[Op]) -> Iterator[Finding]:
  by_name = {(op.program_id, op.name): op for op in ops}
  operands = _sparse_operands(summary, ops)
  for line in _by_line(operands):
    makers = [
      by_name[op.program_id, name]
      for op in line.ops
      for name in op.instruction.notes.get("hlox_sparse_makers", "").split()
      if (op.program_id, name) in by_name
    ]
    own = list(dict.fromkeys(line.ops + makers))
    time, cost = _cost(summary, own)
    kind, _, shape = operands[line.ops[0]].partition(" operand")
    yield Finding(
      "sparse product",
      time,
      f"a matrix product has a {kind} operand",
      line.key,
      f"The operand{shape} has one value nearly everywhere, yet every element is multiplied. "
      f"{'Making it and multiplying' if makers else 'Multiplying'} by it took {cost}.",
      "Scale by the diagonal instead: v[:, None] * x."
      if kind == "diagonal"
      else "Use indices instead: table[ids] takes rows, and jax.ops.segment_sum adds them up.",
      own,
    )


def _doubles(summary: Summary, ops: Sequence[Op]) -> Iterator[Finding]:
  def widening(op: Op) -> str | None:
    return summary.programs.program(op.program, op.program_id).widening

  widened = [op for op in ops if op.instruction.is_f64 and widening(op) is not None]
  for line in op_stats.group(widened, lambda op: widening(op) or op.source):
    time, cost = _cost(summary, line.ops)
    yield Finding(
      "f64",
      time / 2,  # A vector holds twice as many, and memory moves twice as many.
      f"{line.ops[0].program} computes in f64, though its inputs are mostly f32",
      line.key,
      f"An array first becomes f64 at this line. Ops on f64 took {cost}.",
      "Look for a NumPy scalar, a NumPy array or a default dtype there, and make it float32.",
      line.ops,
    )


def _slow_lines(summary: Summary, ops: Iterable[Op]) -> list[Group]:
  long_ops = (op for op in ops if op.fastest >= _SHORTEST_CALL)
  lines = op_stats.group(long_ops, lambda op: op.source or op.name)
  return [
    line
    for line in lines
    if _matters(summary, _in_wall_time(summary, line.totals.time), _LEAST_SHARE_IF_SLOW)
  ]


def _on_one_thread(summary: Summary, ops: Sequence[Op]) -> Iterator[Finding]:
  threads = max((plane.stats.amount("threads") for plane in summary.profile.planes), default=0)
  if threads < 2 or summary.op_time > _MOST_SIDE_BY_SIDE * summary.times.running:
    return
  # Another library's kernel may have threads of its own.
  alone = (op for op in ops if op.on_one_thread and op.instruction.opcode != "custom-call")
  for line in _slow_lines(summary, alone):
    time, cost = _cost(summary, line.ops)
    op = line.ops[0]
    yield Finding(
      "one thread",
      time * (1 - 1 / threads),
      f"{op.framework_type or op.category} ran on one thread of {threads:,.0f}",
      op.source,
      f"{op.name} took {units.duration(op.fastest)} a call, and shared none of it. "
      f"Such ops of this line took {cost}.",
      "Give it independent parts, for instance with jax.vmap over pieces of the data.",
      line.ops,
    )


def _has_roof(op: Op) -> bool:
  """A single run also pays for the first touch of its memory."""
  opcodes = {op.instruction.opcode, *(part.opcode for part in op.instruction.parts)}
  return op.totals.calls > 1 and op.totals.bytes > 0 and not opcodes & _UNCOUNTED


def _time_at_roof(op: Op, peaks: Peaks) -> float:
  """Of one call, in picoseconds."""
  transcendentals = Stats(op.instruction.notes).amount("hlox_transcendentals")
  flops = op.totals.flops / op.totals.calls + _TRANSCENDENTAL_FLOPS * transcendentals
  arithmetic = flops * (2 if op.instruction.is_f64 else 1) / peaks.gigaflops_per_second
  return 1e3 * max(arithmetic, op.totals.bytes / op.totals.calls / peaks.gigabytes_per_second)


def _under_the_roof(summary: Summary, ops: Sequence[Op]) -> Iterator[Finding]:
  if summary.op_time > _MOST_SIDE_BY_SIDE * summary.times.running:
    return
  fractions = {
    op: _time_at_roof(op, summary.peaks[op.device]) / op.fastest
    for op in ops
    if op.device in summary.peaks and _has_roof(op) and op.fastest
  }
  for line in _slow_lines(summary, (op for op in fractions if fractions[op] < _FAR_UNDER)):
    _, cost = _cost(summary, line.ops)
    op, peaks = line.ops[0], summary.peaks[line.ops[0].device]
    yield Finding(
      "under the roofline",
      _in_wall_time(summary, sum(slow.totals.time * (1 - fractions[slow]) for slow in line.ops)),
      f"{op.framework_type or op.category} ran at {fractions[op]:.1%} of this machine's speed",
      op.source,
      f"{op.name} reached {units.figure(op.totals.gigaflops_per_second)} of "
      f"{units.figure(peaks.gigaflops_per_second)} GFLOP/s, and "
      f"{units.figure(op.totals.gigabytes_per_second)} of "
      f"{units.figure(peaks.gigabytes_per_second)} GB/s. Such ops of this line took {cost}.",
      "Look for integer division, 64-bit integers or a very short last axis, which vectors do "
      "badly, or for large results that are all kept, so that each needs fresh memory.",
      line.ops,
    )
