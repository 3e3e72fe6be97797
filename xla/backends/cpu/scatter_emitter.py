"""Emits a long scatter as the functions that xla/kernels/scatter/scatter.h shares among threads.

Updates are taken a chunk at a time. Vectors find their places, and the bits of one integer say
which of them are to be applied. So an update that is dropped, or is another thread's, costs no
branch.
"""

from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import math

from hlox.xla.backends.cpu import abi
from hlox.xla.backends.cpu import kernel_emitter
from hlox.xla.backends.cpu import nest_emitter
from hlox.xla.backends.cpu import schedule as schedules
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.kernel import Kernel
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import evaluator
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm import vectors
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.scopes import Binding
from hlox.xla.codegen.llvm.scopes import Scopes
from hlox.xla.codegen.nest import Kind
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.machine.description import Machine
from hlox.xla.passes.fusion.combiner import Combiner

_SCATTER = "hlox_scatter"
_RANGE = ["ptr %closure", "i64 %begin", "i64 %end"]
_DROPPED = -1  # The place of an update whose window doesn't fit.
_LONGEST_CHUNK = 64
_WANTED_CHUNKS = 512  # Each gives one sample of where the updates land.
_UNROLLED = 8
_SEGMENT_LANES = 16  # Neighbours with one place are combined first, in groups of so many.


def suits(kernel: Kernel, machine: Machine) -> bool:
  nest, tuning = kernel.stages[0], machine.tuning.cpu.scatters
  if len(kernel.stages) > 1 or not isinstance(nest, Nest) or nest.kind is not Kind.SCATTER:
    return False
  if not nest.steps or nest.rows >= tuning.enough_rows:
    return False
  fills_chunk = nest.window or _updates(nest) >= _LONGEST_CHUNK
  if not fills_chunk or _cycles(nest, machine) < tuning.shared_cycles:
    return False
  return bool(_place(nest).terms) and not _windows_may_overlap(nest)


def emit(
  module: ll.Module, symbol: str, kernel: Kernel, runs: float
) -> kernel_emitter.EmittedKernel:
  """Adds a kernel of one task, which starts the threads itself."""
  (nest,) = kernel.stages
  assert isinstance(nest, Nest)
  _Function(module, kernel, nest).define_survey(f"{symbol}.survey")
  _Function(module, kernel, nest).define_apply(f"{symbol}.apply", runs)
  b, cycles = ll.Builder(module), _cycles(nest, module.machine)
  context = abi.table_entry(b, "%closure", len(kernel.operands) + len(kernel.results))
  pointers = [context, f"@{symbol}.survey", f"@{symbol}.apply", "%closure"]
  numbers = [
    -(-_updates(nest) // _chunk_length(nest)),
    kernel.results[0].size,
    kernel.results[0].type.bytes,
    int(cycles) // module.machine.tuning.cpu.scatters.owner_cycles,
  ]
  module.declare(_SCATTER, "void", ["ptr"] * len(pointers) + ["i64"] * len(numbers))
  arguments = [f"ptr {pointer}" for pointer in pointers] + [f"i64 {n}" for n in numbers]
  b.statement(f"call void @{_SCATTER}({', '.join(arguments)})")
  b.statement("ret void")
  b.define(symbol, "void", _RANGE, linkage="hidden")
  return kernel_emitter.EmittedKernel(symbol, 1, False, cycles, {_SCATTER}, [])


def _updates(nest: Nest) -> int:
  return math.prod(var.extent for var in nest.loops + nest.steps)


def _cycles(nest: Nest, machine: Machine) -> float:
  moved = nest.iterations * sum(target.type.bytes for target in nest.targets)
  cpu = machine.tuning.cpu
  return _updates(nest) * cpu.scatters.update_cycles + moved / cpu.costs.bytes_copied_per_cycle


def _chunk_length(nest: Nest) -> int:
  wanted = _updates(nest) // _WANTED_CHUNKS if nest.window else _LONGEST_CHUNK
  return min(_LONGEST_CHUNK, 1 << max(wanted.bit_length() - 1, 1))


def _place(nest: Nest) -> ix.Index:
  """Where in the operand an update's window starts."""
  terms = nest.targets[0].index.terms
  return ix.Index(tuple(term for term in terms if term[0].vars.isdisjoint(nest.window)), 0)


def _windows_may_overlap(nest: Nest) -> bool:
  """Whether two updates with different places might share an element."""
  reach = 0
  for atom, weight in sorted(nest.targets[0].index.terms, key=lambda term: term[1]):
    if weight <= reach:
      return True
    reach += weight * (atom.high - atom.low)
  return False


class _Function:
  """Emits one function, which loops over the chunks from %begin to %end."""

  def __init__(self, module: ll.Module, kernel: Kernel, nest: Nest) -> None:
    self._b = b = ll.Builder(module)
    self._length = _chunk_length(nest)
    self._updates = _updates(nest)
    self._type = et.S32 if kernel.results[0].size < 1 << 31 else et.S64
    self._bindings = kernel_emitter.argument_bindings(b, kernel)
    self._scopes = Scopes(b, self._bindings, {})
    self._start = ix.Var(self._updates - self._length + 1)
    self._lane = ix.Var(self._length)
    graph, variables = nest.graph, nest.loops + nest.steps
    place = graph.select(
      nest.guards[0],
      graph.index_value(self._type, _place(nest)),
      graph.constant(self._type, _DROPPED),
    )
    number = ix.of(self._start) + ix.of(self._lane)
    position = ix.unflatten(number, [var.extent for var in variables])
    self._whole = nest
    # One chunk, whose guard is each update's place.
    self._chunk = dataclasses.replace(nest, guards=(place,)).substitute(
      dict(zip(variables, position, strict=True))
    )
    self._in_lanes = self._chunk.vectorize(self._lane, ix.ZERO, self._length)

  def define_survey(self, name: str) -> None:
    b, unsigned = self._b, et.integer(self._type.bits, signed=False)
    # A dropped update's place is the greatest without a sign, and the least with one.
    kinds = {"minimum": unsigned, "maximum": self._type}
    bounds = [Combiner(emitter.scalar_computation(*pair)) for pair in kinds.items()]
    initial = [ll.constant(kind, _DROPPED, self._length) for kind in kinds.values()]
    with self._each_chunk([*initial, ll.constant(self._type, _DROPPED)]) as (loop, places):
      inputs = [places._replace(type=unsigned), places]
      loop.carried = combining.combine(b, bounds, loop.carried[:2], inputs)
      loop.carried.append(vectors.part(b, places, 0, 1))
    reach = [*combining.across_lanes(b, bounds, loop.carried[:2]), loop.carried[2]]
    for field, value in enumerate(reach):
      wide = value if value.type.bits == 64 else b.value(et.S64, 1, f"sext {value} to i64")
      memory.store(b, wide, memory.offset(b, "%reach", et.S64, field))
    b.statement("ret void")
    b.define(name, "void", [*_RANGE, "ptr %reach"], linkage="hidden")

  def define_apply(self, name: str, runs: float) -> None:
    b, nest = self._b, self._whole
    low = self._in_every_lane("%low")
    width = self._in_every_lane(b.assign("sub i64 %high, %low"))
    with self._each_chunk([]) as (_, places):
      offsets = b.value(self._type, self._length, f"sub {places}, {low.ref}")
      owned = self._bits(self._compare("ult", offsets, width))
      with self._only_if_any(owned):
        values = self._chunk.values
        if not nest.window:
          # Both ways of applying them then see the same roundings.
          updates = evaluator.evaluate(
            self._scopes, self._in_lanes, self._in_lanes.values, self._length
          )
          if nest.expects_runs and nest.combiners[0].identities:
            updates, last = self._combine_runs(places, updates)
            owned = b.value(et.U64, 1, f"and {owned}, {last.ref}")
          values = tuple(map(self._spill, updates))
        self._apply(self._one_update(self._spill(places), values), owned, runs * self._updates)
    b.statement("ret void")
    b.define(name, "void", [*_RANGE, "i64 %low", "i64 %high"], linkage="hidden")

  @contextlib.contextmanager
  def _each_chunk(self, initial: Sequence[Value]) -> Iterator[tuple[control.Loop, Value]]:
    """Also yields the places. A last chunk starts early, and drops what the one before has."""
    b, length = self._b, self._length
    span = Value(et.S64, 1, "%begin"), Value(et.S64, 1, "%end")
    with self._scopes.loop(ix.Var(-(-self._updates // length)), initial, span) as loop:
      start = first = b.value(et.S64, 1, f"mul {loop.counter}, {length}")
      if self._updates % length:
        start = b.call("llvm.umin.i64", et.S64, 1, [first, ll.constant(et.S64, self._start.high)])
      self._scopes.bind(self._start, start)
      (places,) = evaluator.evaluate(self._scopes, self._in_lanes, self._in_lanes.guards, length)
      if self._updates % length:
        repeated = self._in_every_lane(b.assign(f"sub {first}, {start.ref}"))
        is_new = self._compare("sge", ll.constant_vector(self._type, range(length)), repeated)
        (places,) = combining.choose(b, is_new, [places], [self._constant(_DROPPED)])
      yield loop, places

  def _combine_runs(self, places: Value, updates: list[Value]) -> tuple[list[Value], Value]:
    """Gives the last update of each run of equal places the run's total, and says which those are.

    A chunk that turns out not to be sorted is left as it is.
    """
    b, nowhere = self._b, self._constant(_DROPPED - 1)
    totals, distance = updates, 1
    while distance < _SEGMENT_LANES:
      earlier = [self._shifted(total, total, distance) for total in totals]
      in_run = self._compare("eq", self._shifted(places, nowhere, distance), places)
      combined = combining.combine(b, self._whole.combiners, earlier, totals)
      totals = combining.choose(b, in_run, combined, totals)
      distance *= 2
    falls = self._bits(self._compare("sgt", self._shifted(places, nowhere, 1), places))
    is_sorted = b.value(et.PRED, 1, f"icmp eq {falls}, 0")
    is_last = self._bits(self._compare("ne", self._shifted(places, nowhere, -1), places))
    every = ll.constant(et.U64, -1)
    *totals, last = combining.choose(b, is_sorted, [*totals, is_last], [*updates, every])
    return totals, last

  def _shifted(self, value: Value, filler: Value, distance: int) -> Value:
    """Each lane gets the one so far before it in its group, or else one of `filler`."""
    lanes = []
    for lane in range(self._length):
      outside, within = divmod(lane % _SEGMENT_LANES - distance, _SEGMENT_LANES)
      lanes.append(lane - lane % _SEGMENT_LANES + within + self._length * abs(outside))
    return vectors.shuffle(self._b, value, filler, lanes)

  def _one_update(self, place: ex.Node, values: tuple[ex.Node, ...]) -> Nest:
    """The nest that applies the update of one lane."""
    nest, start = self._whole, _place(self._whole)
    index = nest.targets[0].index - start + ix.of(ix.Runtime(place, start.high))
    return dataclasses.replace(
      self._chunk,
      targets=tuple(nest.graph.load(target.data, index) for target in nest.targets),
      values=values,
      guards=(nest.graph.all_of([]),),
    )

  def _apply(self, update: Nest, owned: Value, runs: float) -> None:
    b, scopes = self._b, self._scopes
    schedule = schedules.choose(update, b.machine, runs)
    if not update.window:
      owns_all = b.value(et.PRED, 1, f"icmp eq {owned}, -1")
      turn = ix.Var(self._length // _UNROLLED)
      with control.only_if(b, owns_all), scopes.nested(), scopes.loop(turn, []):
        for n in range(_UNROLLED):
          lane = {self._lane: ix.of(turn) * _UNROLLED + n}
          nest_emitter.emit(scopes, update.substitute(lane), schedule)
      owned = b.value(et.U64, 1, f"select {owns_all}, i64 0, {owned}")
    with self._only_if_any(owned):
      span = ll.constant(et.S64, 0), b.call("llvm.ctpop.i64", et.S64, 1, [owned])
      with scopes.loop(ix.Var(self._length), [owned], span) as loop:
        (left,) = loop.carried
        is_never_zero = ll.constant(et.PRED, True)
        scopes.bind(self._lane, b.call("llvm.cttz.i64", et.S64, 1, [left, is_never_zero]))
        nest_emitter.emit(scopes, update, schedule)
        loop.carried = [b.value(et.U64, 1, f"and {left}, {b.assign(f'sub {left}, 1')}")]

  def _spill(self, value: Value) -> ex.Node:
    """Stores a vector on the stack, and returns the load of one lane."""
    buffer = ex.Buffer(value.type, self._length)
    self._bindings[buffer] = Binding(self._b.alloca(buffer.bytes), buffer.size)
    memory.store(self._b, value, self._bindings[buffer].pointer, self._length)
    return self._whole.graph.load(buffer, ix.of(self._lane))

  @contextlib.contextmanager
  def _only_if_any(self, bits: Value) -> Iterator[None]:
    is_any = self._b.value(et.PRED, 1, f"icmp ne {bits}, 0")
    with control.only_if(self._b, is_any), self._scopes.nested(hoists=False):
      yield

  def _constant(self, place: int) -> Value:
    return ll.constant(self._type, place, self._length)

  def _in_every_lane(self, number: str) -> Value:
    """An i64, in the type of places."""
    narrow = number if self._type is et.S64 else self._b.assign(f"trunc i64 {number} to i32")
    return vectors.splat(self._b, Value(self._type, 1, narrow), self._length)

  def _compare(self, predicate: str, left: Value, right: Value) -> Value:
    return self._b.value(et.PRED, self._length, f"icmp {predicate} {left}, {right.ref}")

  def _bits(self, mask: Value) -> Value:
    bits = self._b.assign(f"bitcast {mask} to i{mask.lanes}")
    if mask.lanes < 64:
      bits = self._b.assign(f"zext i{mask.lanes} {bits} to i64")
    return Value(et.U64, 1, bits)
