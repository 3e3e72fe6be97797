"""Adds to a program the little that lets the profiler say where its time goes (docs/tracing.md).

The code of each op is a site. A run's time is cut into spans, which are measured: one for each long
call, each outermost loop or branch, and each stretch between those. The time of a span with several
sites is shared out by samples of the program counter. xla/pjrt/cpu/tracing is the runtime's side.
"""

from collections.abc import Callable, Iterator, Sequence
import contextlib
import functools
import re
import struct
from typing import NamedTuple

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import frame
from hlox.xla.backends.cpu import line_table
from hlox.xla.backends.cpu import program
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.records import Fusion

_NONE = -1
_COUNTER_BYTES = 8
_LEAVES_FUNCTION = re.compile(r"call [^@\n]*@(?!llvm\.(?!mem))")
_PACKED_SITE = struct.Struct("<4iq2d")


class Site(NamedTuple):
  """The code of one op. Sites are in the order of the program, and the first is the run itself.

  Attributes:
    instruction: Its place in `instructions(module)`.
    parent: The site of the loop, branch or tile fusion that it is part of.
    span: What its time is measured with.
    counter: One that the run adds to whenever it executes the op, or -1.
    copied_bytes: If not 0, this is a copy that the instruction needs, and not the op itself.
    repeats: How often it runs for each run of its parent, besides what the counter says.
    cycles: A guess at one execution, its children aside.
  """

  instruction: int
  parent: int
  span: int
  counter: int
  copied_bytes: int
  repeats: float
  cycles: float


# A site with the op in place of its number. A plain tuple is much quicker to make.
_OpenSite = tuple[Instruction | None, int, int, int, int, float, float]


class _Scope(NamedTuple):
  """What the next site has in common with its neighbours."""

  parent: int
  span: int
  counter: int = _NONE
  repeats: float = 1


def instructions(module: Module) -> list[Instruction]:
  """In the order of the module's proto and its text."""
  return [op for computation in module.computations() for op in computation.instructions]


def _pack_sites(module: Module, sites: Sequence[_OpenSite]) -> bytes:
  numbers = {op: number for number, op in enumerate(instructions(module))}
  return b"".join([_PACKED_SITE.pack(numbers[op] if op else 0, *rest) for op, *rest in sites])


def unpack_sites(packed: bytes) -> list[Site]:
  return list(map(Site._make, _PACKED_SITE.iter_unpack(packed)))


class Prober:
  """Is told of each op once its code has been emitted, and adds to that code."""

  def __init__(self, module: ll.Module, spills: frame.SpillArea) -> None:
    self.lines = line_table.Writer(module)
    self._spills = spills
    self._sites: list[_OpenSite] = [(None, _NONE, 0, _NONE, 0, 0, 0)]
    self._counters: list[int] = []
    self._spans = 1
    self._sampled_spans: set[int] = set()
    self._scope = _Scope(parent=0, span=0)
    self._in_loop = False

  def step(
    self,
    b: ll.Builder,
    op: Instruction,
    start: int,
    cycles: float,
    stages: Sequence[float],
    copied_bytes: int,
    *,
    overlaps: bool = False,
  ) -> None:
    """The op's code is the lines from `start` on. A tile fusion has the cycles of its `stages`.

    An op that `overlaps` with others can't be timed apart from them.
    """
    if start == len(b.lines):
      return
    code, b.lines[start:] = b.lines[start:], []
    limits = b.machine.tuning.cpu.probes
    is_long = not overlaps and cycles >= (limits.long_in_loop if self._in_loop else limits.long)
    span, number = self._begin_span(b) if is_long else self._shared_span(b), len(self._sites)
    # A sample outside this function belongs to the site that was stored last.
    if stages or (self._in_loop and not is_long and _LEAVES_FUNCTION.search("\n".join(code))):
      abi.store_site(b, frame.CONTEXT, number)
    b.lines += code
    if is_long:
      self._resume_shared_span(b)
    if self._in_loop:
      self.lines.label(b, start, number)
    scope, own_cycles = self._scope, 0 if stages else max(cycles, 1)
    self._sites.append(
      (op, scope.parent, span, scope.counter, copied_bytes, scope.repeats, own_cycles)
    )
    if stages:
      self._sampled_spans.add(span)
      inner = [i for i in Fusion.of(op).calls.instructions if i.opcode == "fusion"]
      for stage, stage_cycles in zip(inner, stages, strict=True):
        self._sites.append((stage, number, span, _NONE, 0, 1, max(stage_cycles, 1)))

  @contextlib.contextmanager
  def control_flow(self, b: ll.Builder, op: Instruction) -> Iterator[None]:
    """The ops that are emitted meanwhile are part of a loop or a conditional."""
    outer, was_in_loop, start, number = self._scope, self._in_loop, len(b.lines), len(self._sites)
    is_outermost = outer.parent == 0
    span = self._begin_span(b) if is_outermost else outer.span
    self._sites.append((op, outer.parent, span, outer.counter, 0, outer.repeats, 1))
    self._scope = _Scope(number, span)
    self._in_loop |= op.opcode == "while"
    yield
    if self._in_loop:
      self._sampled_spans.add(span)
      self.lines.label(b, start, number)
    self._scope, self._in_loop = outer._replace(span=_NONE) if is_outermost else outer, was_in_loop

  @contextlib.contextmanager
  def branch(self, b: ll.Builder) -> Iterator[None]:
    """The ops that are emitted meanwhile are one branch of a conditional."""
    counter, sites = self.new_counter(), len(self._sites)
    self.repeat(0, counter)
    yield
    if len(self._sites) > sites:
      self.add_to_counter(b, counter, "1")

  def new_counter(self) -> int:
    """Only a profiled run starts it at zero."""
    self._counters.append(self._spills.allocate(_COUNTER_BYTES).offset)
    return len(self._counters) - 1

  def add_to_counter(self, b: ll.Builder, counter: int, amount: str) -> None:
    place = frame.Address(frame.ARENA, self._counters[counter]).pointer(b)
    total = b.assign(f"add i64 {b.assign(f'load i64, ptr {place}')}, {amount}")
    b.statement(f"store i64 {total}, ptr {place}")

  def repeat(self, repeats: int, counter: int | None = None) -> None:
    """Says how often the following ops of this loop or conditional run, as `Site` does."""
    self._scope = self._scope._replace(
      repeats=repeats, counter=_NONE if counter is None else counter
    )

  def called(self, b: ll.Builder, start: int, callee: ll.Builder) -> None:
    """The lines from `start` on call a function that was cut out of this one."""
    if self.lines.has_labels(callee):
      self.lines.label(b, start, self._scope.parent)

  def finish(
    self, module: Module, object_code: bytes
  ) -> tuple[program.Probes, Callable[[], bytes]]:
    """The `probes` and `pack_sites` of a `Program`."""
    probes = program.Probes(
      len(self._sites),
      [span in self._sampled_spans for span in range(self._spans)],
      self._counters,
      line_table.labelled_bytes(object_code) if self._sampled_spans else 0,
    )
    return probes, functools.partial(_pack_sites, module, self._sites)

  def _begin_span(self, b: ll.Builder) -> int:
    abi.mark(b, frame.CONTEXT, self._spans)
    self._spans += 1
    return self._spans - 1

  def _shared_span(self, b: ll.Builder) -> int:
    if self._scope.span == _NONE:
      self._scope = self._scope._replace(span=self._begin_span(b))
    return self._scope.span

  def _resume_shared_span(self, b: ll.Builder) -> None:
    if self._scope.parent == 0:
      self._scope = self._scope._replace(span=_NONE)  # The next short op begins one.
    else:
      abi.mark(b, frame.CONTEXT, self._scope.span)
