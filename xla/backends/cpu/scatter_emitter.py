"""Emits a long scatter as the functions that xla/kernels/scatter/scatter.h shares among threads.

Vectors find the places of a chunk of updates, and a bit for each says whether it is to be applied.
Those of a batch of chunks are listed, and then applied in one loop. So an update that is dropped,
or is another thread's, costs no branch.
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
from hlox.xla.codegen.llvm import set_bits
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
_BEGIN = Value(et.S64, 1, "%begin")
_END = Value(et.S64, 1, "%end")
_ZERO = ll.constant(et.S64, 0)
_RANGE = ["ptr %closure", str(_BEGIN), str(_END)]
_DROPPED = -1  # The place of an update whose window doesn't fit.
_LONGEST_CHUNK = 64
_WANTED_CHUNKS = 512  # Each gives one sample of where the updates land.
_BATCH = 256  # In updates, whose places and values wait on the stack.
_UNROLLED = 4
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
    self._number = ix.Var(self._updates)
    self._slot = ix.Var(_BATCH)
    variables = nest.loops + nest.steps
    position = ix.unflatten(ix.of(self._number), [var.extent for var in variables])
    self._flat = flat = nest.substitute(dict(zip(variables, position, strict=True)))
    graph = flat.graph
    dropped = graph.constant(self._type, _DROPPED)
    place = graph.select(flat.guards[0], graph.index_value(self._type, _place(flat)), dropped)
    # One chunk, with each update's place in the stead of its guard.
    self._in_lanes = dataclasses.replace(flat, guards=(place,)).vectorize(
      self._number, ix.of(self._start), self._length
    )

  def define_survey(self, name: str) -> None:
    b, unsigned = self._b, et.integer(self._type.bits, signed=False)
    # A dropped update's place is the greatest without a sign, and the least with one.
    kinds = {"minimum": unsigned, "maximum": self._type}
    bounds = [Combiner(emitter.scalar_computation(*pair)) for pair in kinds.items()]
    initial = [ll.constant(kind, _DROPPED, self._length) for kind in kinds.values()]
    initial.append(ll.constant(self._type, _DROPPED))
    with self._each_chunk(_BEGIN, _END, initial) as (loop, places):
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
    b, chunks = self._b, _BATCH // self._length
    low = self._in_every_lane("%low")
    width = self._in_every_lane(b.assign("sub i64 %high, %low"))
    batches = self._groups(self._integer("sub", _END, _BEGIN), chunks)
    with self._scopes.loop(ix.Var(self._updates), [], (_ZERO, batches)) as batch:
      first = self._integer("add", _BEGIN, self._integer("mul", batch.counter, chunks))
      last = b.call("llvm.umin.i64", et.S64, 1, [self._integer("add", first, chunks), _END])
      marks = b.alloca(_BATCH // 8)
      memory.store(b, ll.constant(et.U64, 0, _BATCH // 64), marks, _BATCH // 64)
      with self._each_chunk(first, last, [_ZERO]) as (loop, places):
        offsets = b.value(self._type, self._length, f"sub {places}, {low.ref}")
        owned = self._bits(self._compare("ult", offsets, width))
        updates, owned = self._in_vectors(places, owned)
        slot = self._integer("mul", self._integer("sub", loop.counter, first), self._length)
        place, *values = (self._spill(value, slot) for value in (places, *updates))
        self._mark(marks, slot, owned)
        loop.carried = [self._integer("add", loop.carried[0], set_bits.population(b, owned))]
      slots = self._integer("mul", self._integer("sub", last, first), self._length)
      update = self._one_update(place, values)
      schedule = schedules.choose(update, b.machine, runs * self._updates)
      (count,) = loop.carried
      if values:
        is_whole = b.value(et.PRED, 1, f"icmp eq {count}, {slots.ref}")
        with self._only_if(is_whole):
          self._apply_all(update, schedule, count)
        (count,) = combining.choose(b, is_whole, [_ZERO], [count])
      with self._only_if(b.value(et.PRED, 1, f"icmp ne {count}, 0")):
        listed = b.alloca((_BATCH + set_bits.SPARE_NUMBERS) * set_bits.NUMBER.bytes)
        set_bits.write_list(b, marks, self._groups(slots, 64), listed)
        self._apply_listed(update, schedule, listed, count, first)
    b.statement("ret void")
    b.define(name, "void", [*_RANGE, "i64 %low", "i64 %high"], linkage="hidden")

  def _in_vectors(self, places: Value, owned: Value) -> tuple[list[Value], Value]:
    """A chunk's values, unless they are windows, and which of them are still to be applied.

    Every way of applying them then sees the same roundings.
    """
    nest = self._in_lanes
    if nest.window:
      return [], owned
    updates = evaluator.evaluate(self._scopes, nest, nest.values, self._length)
    if not nest.expects_runs or not nest.combiners[0].identities:
      return updates, owned
    totals, last = self._combine_runs(places, updates)
    return totals, self._integer("and", owned, last)

  @contextlib.contextmanager
  def _each_chunk(
    self, begin: Value, end: Value, initial: Sequence[Value]
  ) -> Iterator[tuple[control.Loop, Value]]:
    """Also yields the places. A last chunk starts early, and drops what the one before has."""
    b, length = self._b, self._length
    with self._scopes.loop(ix.Var(self._updates), initial, (begin, end)) as loop:
      start = first = self._integer("mul", loop.counter, length)
      if self._updates % length:
        start = b.call("llvm.umin.i64", et.S64, 1, [first, ll.constant(et.S64, self._start.high)])
      self._scopes.bind(self._start, start)
      (places,) = evaluator.evaluate(self._scopes, self._in_lanes, self._in_lanes.guards, length)
      if self._updates % length:
        repeated = self._in_every_lane(self._integer("sub", first, start).ref)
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
      combined = combining.combine(b, self._flat.combiners, earlier, totals)
      totals = combining.choose(b, in_run, combined, totals)
      distance *= 2
    falls = self._bits(self._compare("sgt", self._shifted(places, nowhere, 1), places))
    is_sorted = b.value(et.PRED, 1, f"icmp eq {falls}, 0")
    is_last = self._bits(self._compare("ne", self._shifted(places, nowhere, -1), places))
    every = ll.constant(et.S64, -1)
    *totals, last = combining.choose(b, is_sorted, [*totals, is_last], [*updates, every])
    return totals, last

  def _shifted(self, value: Value, filler: Value, distance: int) -> Value:
    """Each lane gets the one so far before it in its group, or else one of `filler`."""
    lanes = []
    for lane in range(self._length):
      outside, within = divmod(lane % _SEGMENT_LANES - distance, _SEGMENT_LANES)
      lanes.append(lane - lane % _SEGMENT_LANES + within + self._length * abs(outside))
    return vectors.shuffle(self._b, value, filler, lanes)

  def _one_update(self, place: ex.Node, values: Sequence[ex.Node]) -> Nest:
    """The nest that applies one update: the one at `_slot` of the batch, and `_number` of all."""
    nest, start = self._flat, _place(self._flat)
    index = nest.targets[0].index - start + ix.of(ix.Runtime(place, start.high))
    return dataclasses.replace(
      nest,
      targets=tuple(nest.graph.load(target.data, index) for target in nest.targets),
      values=tuple(values) or nest.values,
      guards=(nest.graph.all_of([]),),
    )

  def _apply_all(self, update: Nest, schedule: schedules.Schedule, count: Value) -> None:
    turn = ix.Var(_BATCH // _UNROLLED)
    with self._scopes.loop(turn, [], (_ZERO, self._integer("udiv", count, _UNROLLED))):
      for n in range(_UNROLLED):
        slot = {self._slot: ix.of(turn) * _UNROLLED + n}
        nest_emitter.emit(self._scopes, update.substitute(slot), schedule)

  def _apply_listed(
    self, update: Nest, schedule: schedules.Schedule, listed: str, count: Value, first_chunk: Value
  ) -> None:
    b, scopes = self._b, self._scopes
    skipped = self._integer("mul", first_chunk, self._length)
    with scopes.loop(ix.Var(_BATCH), [], (_ZERO, count)) as loop:
      entry = memory.load(
        b, set_bits.NUMBER, memory.offset(b, listed, set_bits.NUMBER, loop.counter)
      )
      slot = b.value(et.S64, 1, f"zext {entry} to i64")
      number = self._integer("add", skipped, slot)
      if rest := self._updates % self._length:
        is_in_last = b.value(et.PRED, 1, f"icmp uge {number}, {self._updates - rest}")
        earlier = self._integer("sub", number, self._length - rest)
        (number,) = combining.choose(b, is_in_last, [earlier], [number])
      scopes.bind(self._slot, slot)
      scopes.bind(self._number, number)
      nest_emitter.emit(scopes, update, schedule)

  def _spill(self, value: Value, slot: Value) -> ex.Node:
    """Stores a chunk's vector in a batch's array on the stack. Returns the load of one element."""
    buffer = ex.Buffer(value.type, _BATCH)
    array = self._b.alloca(buffer.bytes)
    self._bindings[buffer] = Binding(array, buffer.size)
    memory.store(self._b, value, memory.offset(self._b, array, value.type, slot), self._length)
    return self._flat.graph.load(buffer, ix.of(self._slot))

  def _mark(self, marks: str, slot: Value, bits: Value) -> None:
    """Stores a chunk's bits in a batch's words."""
    word = memory.offset(self._b, marks, et.U64, self._integer("udiv", slot, 64))
    if self._length < 64:
      moved = self._integer("shl", bits, self._integer("urem", slot, 64))
      bits = self._integer("or", moved, memory.load(self._b, et.U64, word))
    memory.store(self._b, bits, word)

  @contextlib.contextmanager
  def _only_if(self, condition: Value) -> Iterator[None]:
    with control.only_if(self._b, condition), self._scopes.nested(hoists=False):
      yield

  def _integer(self, operation: str, left: Value, right: Value | int) -> Value:
    return self._b.value(
      et.S64, 1, f"{operation} {left}, {right if isinstance(right, int) else right.ref}"
    )

  def _groups(self, count: Value, size: int) -> Value:
    """How many groups of `size` it takes to hold `count`."""
    return self._integer("udiv", self._integer("add", count, size - 1), size)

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
    return Value(et.S64, 1, bits)
