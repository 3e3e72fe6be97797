"""Loops and branches.

A loop's body is collected apart and joined to the code around it only when the loop closes. Until
then, more can be added in front of it, which is how invariant code is hoisted.
"""

from collections.abc import Callable, Iterator, Sequence
import contextlib
import dataclasses

from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm.builder import Builder
from hlox.xla.codegen.llvm.builder import Value


@dataclasses.dataclass
class Loop:
  """An open loop. Its body reads `carried`, and replaces it by the values for the next turn."""

  counter: Value
  carried: list[Value]


def start_block(b: Builder, label: str | None = None) -> str:
  """Falls through into a new block, and returns its label."""
  label = label or b.fresh()
  b.statement(f"br label %{label}\n{label}:")
  return label


@contextlib.contextmanager
def counted_loop(
  b: Builder, begin: Value, end: Value, initial: Sequence[Value] = ()
) -> Iterator[Loop]:
  """A loop from `begin` up to `end`, which must be greater."""
  counter = Value(end.type, 1, f"%{b.fresh()}")
  phis = [Value(value.type, value.lanes, f"%{b.fresh()}") for value in initial]
  loop = Loop(counter, list(phis))
  outside, b.lines = b.lines, []
  yield loop
  body, b.lines = b.lines, outside
  before, head = start_block(b), start_block(b)
  latch, after, following = b.fresh(), b.fresh(), f"%{b.fresh()}"
  kind = ll.type_text(counter.type)
  b.statement(f"{counter.ref} = phi {kind} [{begin.ref}, %{before}], [{following}, %{latch}]")
  for phi, first, later in zip(phis, initial, loop.carried, strict=True):
    kind = ll.type_text(phi.type, phi.lanes)
    b.statement(f"{phi.ref} = phi {kind} [{first.ref}, %{before}], [{later.ref}, %{latch}]")
  b.lines += body
  start_block(b, latch)
  b.statement(f"{following} = add nuw nsw {counter}, 1")
  done = b.assign(f"icmp eq {end}, {following}")
  b.statement(f"br i1 {done}, label %{after}, label %{head}\n{after}:")


@contextlib.contextmanager
def only_if(b: Builder, condition: Value) -> Iterator[None]:
  outside, b.lines = b.lines, []
  yield
  body, b.lines = b.lines, outside
  then, after = b.fresh(), b.fresh()
  b.statement(f"br {condition}, label %{then}, label %{after}\n{then}:")
  b.lines += body
  start_block(b, after)


def either(b: Builder, condition: Value, *sides: Callable[[], list[Value]]) -> list[Value]:
  """What the first of two sides gives if `condition` holds, and otherwise the second."""
  labels, after = [b.fresh(), b.fresh()], b.fresh()
  b.statement(f"br {condition}, label %{labels[0]}, label %{labels[1]}")
  results, ends = [], []
  for label, side in zip(labels, sides, strict=True):
    b.statement(f"{label}:")
    results.append(side())
    ends.append(start_block(b))
    b.statement(f"br label %{after}")
  b.statement(f"{after}:")
  return [merge(b, ends, pair) for pair in zip(*results, strict=True)]


def unless_empty(
  b: Builder, begin: Value, end: Value, carried: list[Value], body: Callable[[], list[Value]]
) -> list[Value]:
  """What `body` gives if `begin` is less than `end`, and otherwise `carried`."""
  outside, b.lines = b.lines, []
  results, inside = body(), start_block(b)
  lines, b.lines = b.lines, outside
  before, then, after = start_block(b), b.fresh(), b.fresh()
  has_turns = b.assign(f"icmp slt {begin}, {end.ref}")
  b.statement(f"br i1 {has_turns}, label %{then}, label %{after}\n{then}:")
  b.lines += lines
  start_block(b, after)
  return [merge(b, [before, inside], pair) for pair in zip(carried, results, strict=True)]


class Phis:
  """The values that a while loop carries. Add them, and then open the loop."""

  def __init__(self, b: Builder) -> None:
    self._b = b
    self._phis: list[tuple[str, str, str]] = []  # Name, type and first value.
    self._next: Sequence[str] = ()

  def add(self, initial: Value) -> Value:
    name = self._add(ll.type_text(initial.type, initial.lanes), initial.ref)
    return Value(initial.type, initial.lanes, name)

  def add_pointer(self, initial: str) -> str:
    return self._add("ptr", initial)

  def _add(self, kind: str, initial: str) -> str:
    self._phis.append((f"%{self._b.fresh()}", kind, initial))
    return self._phis[-1][0]

  def set_next(self, values: Sequence[str]) -> None:
    """Gives the values for the next turn, in the order in which they were added."""
    self._next = values

  @contextlib.contextmanager
  def loop(self) -> Iterator[Callable[[Value], None]]:
    """Yields a function that leaves the loop unless its argument is true."""
    b = self._b
    before, head, latch, after = start_block(b), start_block(b), b.fresh(), b.fresh()
    top = len(b.lines)

    def leave_unless(condition: Value) -> None:
      stay = b.fresh()
      b.statement(f"br {condition}, label %{stay}, label %{after}\n{stay}:")

    yield leave_unless
    b.lines[top:top] = [
      f"{name} = phi {kind} [{initial}, %{before}], [{later}, %{latch}]"
      for (name, kind, initial), later in zip(self._phis, self._next, strict=True)
    ]
    start_block(b, latch)
    b.statement(f"br label %{head}\n{after}:")


def merge(b: Builder, blocks: Sequence[str], values: Sequence[Value]) -> Value:
  """At the start of a block, the value from whichever of `blocks` led to it."""
  first = values[0]
  sources = ", ".join(f"[{v.ref}, %{block}]" for v, block in zip(values, blocks, strict=True))
  return b.value(first.type, first.lanes, f"phi {ll.type_text(first.type, first.lanes)} {sources}")


def return_unless_zero(b: Builder, status: str, returned: str) -> None:
  """Makes the function return the i32 `returned` if the i32 `status` isn't zero."""
  leave, stay = b.fresh(), b.fresh()
  fine = b.assign(f"icmp eq i32 {status}, 0")
  b.statement(f"br i1 {fine}, label %{stay}, label %{leave}\n{leave}:\nret i32 {returned}\n{stay}:")
