"""Emits the loops of a nest as its schedule says."""

from collections.abc import Callable, Sequence
import functools
import itertools
from typing import NamedTuple

from hlox.xla.backends.cpu.schedule import Schedule
from hlox.xla.codegen import index as ix
from hlox.xla.codegen import nest as nests
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import evaluator
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.running_total import RunningTotal
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes

# Emits the inside of some loops. It takes the values that they carry, and returns the next ones.
_Body = Callable[[Nest, list[Value]], list[Value]]


class Part(NamedTuple):
  """Some turns of one of the `outer_loops`. The variables of those before it have values."""

  depth: int
  begin: Value
  end: Value


def emit(scopes: Scopes, nest: Nest, schedule: Schedule, part: Part | None = None) -> None:
  _Emitter(scopes, schedule, nest).run(part)


def outer_loops(nest: Nest, schedule: Schedule) -> list[ix.Var]:
  """The independent loops, in the order in which they are opened."""
  return sorted(nest.loops, key=lambda var: var is schedule.vector)


def _lanes(nest: Nest) -> int:
  return vectors.lanes_for(nest.lane.extent) if nest.lane else 1


class _Emitter:
  def __init__(self, scopes: Scopes, schedule: Schedule, nest: Nest) -> None:
    self._scopes, self._b, self._schedule, self._nest = scopes, scopes.builder, schedule, nest
    self._across_steps = schedule.vector in nest.steps

  def run(self, part: Part | None) -> None:
    nest, order = self._nest, outer_loops(self._nest, self._schedule)
    if nest.kind is Kind.SCATTER:
      order, body = [*order, *nest.steps], self._scatter
    else:
      body = {Kind.MAP: self._map, Kind.REDUCE: self._reduce, Kind.SCAN: self._scan}[nest.kind]
    if part:
      order = order[part.depth :]
      self._open_ended_loops(nest, order, [], body, (0, order[0].extent), part)
    else:
      self._loops(nest, order, [], body)

  def _ordered(self, variables: Sequence[ix.Var]) -> list[ix.Var]:
    return sorted(variables, key=lambda var: var is self._schedule.vector)

  def _loops(
    self, nest: Nest, order: Sequence[ix.Var], carried: list[Value], body: _Body
  ) -> list[Value]:
    if not order:
      return body(nest, carried)
    var, inner = order[0], order[1:]
    if sizes.is_symbolic(var.extent):
      is_cut = var in self._schedule.split and var is self._schedule.vector
      for region in nests.symbolic_regions(nest.conditions if is_cut else (), var):
        carried = self._open_ended_loops(nest, order, carried, body, region)
      return carried
    cuts = nests.boundaries(nest.conditions, var) if var in self._schedule.split else []
    together = self._schedule.together.get(var, 1)
    for start, end in itertools.pairwise([0, *cuts, var.extent]):
      turns, left = divmod(end - start, together)
      if turns > 1 or turns == var.extent:
        turn, taken = var, nest
        if turns < var.extent:
          turn = ix.Var(turns)
          taken = self._take(nest, var, ix.of(turn) * together + start, together)
        each_turn = functools.partial(self._loops, taken, inner, body=body)
        blocks = self._schedule.blocks.get(var, ()) if nest.kind is Kind.REDUCE else ()
        carried = self._repeat(turn, self._scopes.whole_span(turn), blocks, carried, each_turn)
      elif turns:
        carried = self._loops(
          self._take(nest, var, ix.constant(start), together), inner, carried, body
        )
      if left:
        carried = self._loops(
          self._take(nest, var, ix.constant(end - left), left), inner, carried, body
        )
    return carried

  def _open_ended_loops(
    self,
    nest: Nest,
    order: Sequence[ix.Var],
    carried: list[Value],
    body: _Body,
    region: tuple[int, int],
    part: Part | None = None,
  ) -> list[Value]:
    """Like `_loops`, where only the run knows how many turns the first has, or which are wanted."""
    b, scopes, (var, *inner) = self._b, self._scopes, order
    together, (first, length) = self._schedule.together.get(var, 1), region
    turns, left = length // together, length % together
    zero, one, whole = ll.constant(et.S64, 0), ll.constant(et.S64, 1), scopes.size(turns)
    begin, end = (part.begin, part.end) if part else (zero, whole)

    def repeat(turn: ix.Var, taken: Nest, span: tuple[Value, Value], blocks: Sequence[int]) -> None:
      each_turn = functools.partial(self._loops, taken, inner, body=body)
      loop = functools.partial(self._repeat, turn, span, blocks, list(carried), each_turn)
      carried[:] = control.unless_empty(b, *span, carried, loop)

    carried, turn, taken = list(carried), var, nest
    if together > 1 or length != var.extent:
      turn = ix.Var(turns)
      taken = self._take(nest, var, ix.of(turn) * together + first, together)
    if turns:
      last = b.call("llvm.smin.i64", et.S64, 1, [end, whole]) if part and left else end
      blocks = self._schedule.blocks.get(var, ()) if nest.kind is Kind.REDUCE else ()
      repeat(turn, taken, (begin, last), blocks)
    if not left:
      return carried
    # The rest is one more turn.
    turn, start = ix.Var(left), first + turns * together
    if not sizes.is_symbolic(left):
      taken, count = self._take(nest, var, ix.constant(start), left), one
    elif var is self._schedule.vector:
      taken, count = (
        nest.vectorize_rest(var, start, left, together),
        scopes.size(sizes.minimum(left, 1)),
      )
    else:
      taken, count = self._take(nest, var, ix.of(turn) + start, 1), scopes.size(left)
    if part:
      is_wanted = b.assign(f"icmp sgt {end}, {whole.ref}")
      count = b.value(et.S64, 1, f"select i1 {is_wanted}, {count}, i64 0")
    repeat(turn, taken, (zero, count), ())
    return carried

  def _repeat(
    self,
    turn: ix.Var,
    span: tuple[Value, Value],
    blocks: Sequence[int],
    carried: list[Value],
    each_turn: Callable[[list[Value]], list[Value]],
  ) -> list[Value]:
    """A loop. With `blocks`, so many turns at a time have totals of their own, and so on within."""
    if not blocks:
      with self._scopes.loop(turn, carried, span) as loop:
        loop.carried = each_turn(loop.carried)
      return loop.carried
    b, (begin, end), kind = self._b, span, span[0].type
    combiners = self._nest.combiners * (len(carried) // len(self._nest.values))
    neutral = combining.identities(combiners, carried, carried[0].lanes)
    length = b.value(kind, 1, f"sub {end}, {begin.ref}")
    rounded_up = b.value(kind, 1, f"add {length}, {blocks[0] - 1}")
    count = b.value(kind, 1, f"udiv {rounded_up}, {blocks[0]}")
    with control.counted_loop(b, ll.constant(kind, 0), count, carried) as loop:
      skipped = b.value(kind, 1, f"mul {loop.counter}, {blocks[0]}")
      first = b.value(kind, 1, f"add {begin}, {skipped.ref}")
      full = b.value(kind, 1, f"add {first}, {blocks[0]}")
      last = b.call(f"llvm.umin.{ll.type_suffix(kind)}", kind, 1, [full, end])
      part = self._repeat(turn, (first, last), blocks[1:], neutral, each_turn)
      loop.carried = combining.combine(b, combiners, loop.carried, part)
    return loop.carried

  def _take(self, nest: Nest, var: ix.Var, start: ix.Index, count: int) -> Nest:
    together = nest.vectorize if var is self._schedule.vector else nest.jam
    return together(var, start, count)

  def _values(self, nest: Nest) -> list[Value]:
    return evaluator.evaluate(self._scopes, nest, nest.values, _lanes(nest))

  def _map(self, nest: Nest, _: list[Value]) -> list[Value]:
    evaluator.store(self._scopes, nest, self._values(nest))
    return []

  def _reduce(self, nest: Nest, _: list[Value]) -> list[Value]:
    b, combiners, schedule = self._b, nest.combiners, self._schedule
    vector = schedule.vector if self._across_steps else None
    lanes = vectors.lanes_for(schedule.together[vector]) if vector else _lanes(nest)
    inits = evaluator.evaluate(self._scopes, nest, nest.inits, _lanes(nest))
    neutral = combining.identities(combiners, inits, lanes)
    # The initial value must count once, so partial totals start from the identity.
    totals = (neutral or [vectors.splat(b, init, lanes) for init in inits]) if vector else inits
    order, accumulate = self._ordered(nest.steps), functools.partial(self._accumulate, len(inits))
    partial = self._loops(nest, order, totals + neutral * (schedule.chains - 1), accumulate)
    totals = partial[: len(inits)]
    for start in range(len(inits), len(partial), len(inits)):
      totals = combining.combine(b, combiners, totals, partial[start : start + len(inits)])
    if vector:
      totals = combining.across_lanes(b, combiners, totals)
      totals = combining.combine(b, combiners, inits, totals) if neutral else totals
    evaluator.store(self._scopes, nest, totals)
    return []

  def _accumulate(self, arity: int, nest: Nest, carried: list[Value]) -> list[Value]:
    """`arity` values make one step. Steps that are done together go to each chain in turn."""
    b, inputs, lanes = self._b, self._values(nest), carried[0].lanes
    live = nest.live if self._across_steps else ()
    masks = evaluator.evaluate(self._scopes, nest, nest.guards + live, lanes)
    count = nest.lane.extent if nest.lane else 1
    if self._across_steps and count < lanes:
      widening = [*range(count), *[None] * (lanes - count)]
      inputs = [vectors.shuffle(b, value, None, widening) for value in inputs]
      masks.append(memory.lane_mask(count, lanes))
    carried, combiners = list(carried), nest.combiners[: len(nest.combiners) * arity // len(inputs)]
    for start in range(0, len(inputs), arity):
      chain = slice(start % len(carried), start % len(carried) + arity)
      combined = combining.combine(b, combiners, carried[chain], inputs[start : start + arity])
      for mask in masks:
        combined = combining.choose(b, mask, combined, carried[chain])
      carried[chain] = combined
    return carried

  def _scan(self, nest: Nest, _: list[Value]) -> list[Value]:
    inits = evaluator.evaluate(self._scopes, nest, nest.inits, _lanes(nest))
    blocks = self._schedule.blocks.get(nest.steps[0], ()) if nest.steps else ()
    total = RunningTotal(nest.combiners, blocks)
    self._loops(nest, nest.steps, total.start(inits), functools.partial(self._scan_step, total))
    return []

  def _scan_step(self, total: RunningTotal, nest: Nest, state: list[Value]) -> list[Value]:
    b, combiners, inputs = self._b, nest.combiners, self._values(nest)
    if not self._across_steps or nest.lane is None:
      state = total.add(b, state, inputs)
      evaluator.store(self._scopes, nest, state[: len(inputs)])
      return state
    running = combining.prefixes(b, combiners, inputs)
    before = [vectors.splat(b, value, _lanes(nest)) for value in state[: len(inputs)]]
    evaluator.store(self._scopes, nest, combining.combine(b, combiners, before, running))
    return total.add(b, state, [vectors.part(b, x, nest.lane.extent - 1, 1) for x in running])

  def _scatter(self, nest: Nest, _: list[Value]) -> list[Value]:
    (fits,) = evaluator.evaluate(self._scopes, nest, nest.guards, 1)
    with control.only_if(self._b, fits):
      return self._loops(nest, self._ordered(nest.window), [], self._update)

  def _update(self, nest: Nest, _: list[Value]) -> list[Value]:
    updates = self._values(nest)
    current = evaluator.read_targets(self._scopes, nest)
    evaluator.store(
      self._scopes, nest, combining.combine(self._b, nest.combiners, current, updates)
    )
    return []
