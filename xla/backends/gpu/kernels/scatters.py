"""Has a team run a scatter: all at once, with atomics, or one index vector after another."""

import dataclasses
import math

from hlox.xla.backends.gpu.kernels import schedule
from hlox.xla.backends.gpu.kernels.team import Team
from hlox.xla.backends.gpu.kernels.thread import at
from hlox.xla.backends.gpu.kernels.thread import Thread
from hlox.xla.codegen import expression as ex
from hlox.xla.codegen import index as ix
from hlox.xla.codegen.llvm import builder as ll
from hlox.xla.codegen.llvm import combining
from hlox.xla.codegen.llvm import control
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.codegen.llvm import memory
from hlox.xla.codegen.llvm.builder import Value
from hlox.xla.codegen.llvm.expression import Expr
from hlox.xla.codegen.llvm.expression import unsigned_like
from hlox.xla.codegen.nest import Nest
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine

_ORDERING = 'syncscope("device") monotonic'
_INTEGER_ATOMICS = {"add": "add", "and": "and", "or": "or", "xor": "xor"}
# For each type that compute capability 9.0 adds as vectors: the instruction, and its registers.
_VECTOR_ATOMICS = {
  et.F32: ("add.v{}.f32", "f"),
  et.F16: ("add.noftz.v{}.f16", "h"),
  et.BF16: ("add.noftz.v{}.bf16", "h"),
}
_MOST_LANES = 4


def with_unique_indices(nest: Nest) -> Nest:
  return dataclasses.replace(nest, loops=nest.variables, steps=(), window=())


def _is_atomic(nest: Nest) -> bool:
  return bool(nest.steps and nest.combiners[0].identities)


def parallel_variables(nest: Nest) -> tuple[ix.Var, ...]:
  """Those whose iterations may go to different threads."""
  if not nest.steps or _is_atomic(nest):
    return nest.variables
  return nest.loops + tuple(var for var in nest.window if _is_digit(nest.targets[0].index, var))


def _is_digit(index: ix.Index, var: ix.Var) -> bool:
  """Whether different values of a variable give different indices, whatever the rest are."""
  weight = index.stride(var) or 0
  finer = ix.Index(tuple(term for term in index.terms if abs(term[1]) < weight), 0)
  coarser = math.gcd(*(w for atom, w in index.terms if abs(w) >= weight and atom is not var))
  return finer.high - finer.low < weight and (not coarser or coarser >= weight * var.extent)


def vector_width(nest: Nest, machine: Machine, *, flushes: bool) -> int:
  """How many neighbouring updates one atomic can add to global memory."""
  is_sum = _is_atomic(nest) and nest.combiners[0].opcodes == ["add"]
  kind = nest.values[0].type
  has_instruction = (
    machine.cpu == "sm_90" and kind in _VECTOR_ATOMICS and (flushes or kind.bits < 32)
  )
  if not (is_sum and has_instruction and nest.window):
    return 1
  last, place = nest.window[-1], nest.targets[0].index
  is_run = place.stride(last) == 1 and not any(last in guard.vars for guard in nest.guards)
  if not is_run or nest.iterations < machine.tuning.gpu.kernels.min_vectorised:
    return 1
  weights = [weight for atom, weight in place.terms if atom is not last]
  return math.gcd(_MOST_LANES, last.extent, place.offset, *weights)


def add_vectors(team: Team, nest: Nest, width: int) -> None:
  """Runs a scatter that has a `vector_width`. Its threads then have more loads in flight, too."""
  thread, b = team.thread, team.thread.builder
  operation, register = _VECTOR_ATOMICS[nest.values[0].type]

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    steps = [at(nest, nest.variables, place) for place in places]
    updates = thread.evaluate([step.values[0] for step in steps])
    thread.evaluate(steps[0].targets[0].args)
    with thread.only_if(*thread.evaluate(steps[0].guards)):
      pointer = thread.address(steps[0].targets[0])
      pointer = b.assign(f"addrspacecast ptr {pointer} to ptr addrspace(1)")
      # LLVM has no such atomic.
      registers = ", ".join(f"${n + 1}" for n in range(width))
      text = f"red.relaxed.gpu.global.{operation.format(width)} [$0], {{{registers}}};"
      operands = ", ".join([f"ptr addrspace(1) {pointer}", *map(str, updates)])
      constraints = ",".join(["l", *[register] * width, "~{memory}"])
      b.statement(f'call void asm sideeffect "{text}", "{constraints}"({operands})')
    return []

  team.share(nest.iterations, turn, width=width, together=False)


def run_length(nest: Nest, machine: Machine) -> int:
  """How many neighbouring index vectors a thread takes. Sorted ones are often equal."""
  tuning = machine.tuning.gpu.kernels
  if not (nest.expects_runs and _is_atomic(nest) and len(nest.values) == 1):
    return 1
  # Short runs would save few atomics, and keep those of a warp from sharing sectors.
  if nest.iterations < max(tuning.min_vectorised, tuning.min_mean_run * nest.targets[0].data.size):
    return 1
  return math.gcd(schedule.copies(nest, tuning.scatter_run, machine), nest.steps[-1].extent)


def combine_runs(team: Team, nest: Nest, length: int) -> None:
  """Runs a scatter that has a `run_length`. Neighbours with one target share an atomic."""
  thread, b, last = team.thread, team.thread.builder, nest.steps[-1]
  runs = ix.Var(last.extent // length)
  variables = [runs if var is last else var for var in nest.variables]
  steps = [nest.substitute({last: ix.of(runs) * length + n}) for n in range(length)]
  (opcode,) = nest.combiners[0].opcodes

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    own = [at(step, variables, places[0]) for step in steps]
    thread.evaluate(
      [node for step in own for node in (*step.values, *step.guards, *step.targets[0].args)]
    )
    targets = [step.targets[0] for step in own]
    offsets = [thread.number(target.index) for target in targets]
    fits = [Expr(b, *thread.evaluate(step.guards)[0]) for step in own]
    (total,) = thread.evaluate(own[0].values)
    for n in range(1, length):
      goes_on = offsets[n].eq(offsets[n - 1]) & fits[n] & fits[n - 1]
      with thread.only_if((fits[n - 1] & ~goes_on).value):
        _combine_atomically(thread, opcode, targets[n - 1], total)
      update = thread.evaluate(own[n].values)
      combined = combining.combine(b, nest.combiners, [total], update)
      (total,) = combining.choose(b, goes_on.value, combined, update)
    with thread.only_if(fits[-1].value):
      _combine_atomically(thread, opcode, targets[-1], total)
    return []

  team.share(nest.iterations // length, turn, together=False)


def run(team: Team, nest: Nest) -> None:
  thread, parallel = team.thread, parallel_variables(nest)
  serial = [var for var in nest.variables if var not in parallel]

  def turn(places: list[ix.Index], *_: object) -> list[Value]:
    own = at(nest, parallel, places[0])

    def step(places: list[ix.Index], *_: object) -> list[Value]:
      _update(thread, at(own, serial, places[0]), atomic=_is_atomic(nest))
      return []

    return Team(thread, 1, ix.ZERO).share(math.prod(var.extent for var in serial), step)

  team.share(math.prod(var.extent for var in parallel), turn, together=False)


def _update(thread: Thread, nest: Nest, *, atomic: bool) -> None:
  b, (combiner,) = thread.builder, nest.combiners
  updates = thread.evaluate(nest.values)
  thread.evaluate([arg for target in nest.targets for arg in target.args])
  with thread.only_if(*thread.evaluate(nest.guards)):
    if atomic:
      for opcode, target, update in zip(combiner.opcodes, nest.targets, updates, strict=True):
        _combine_atomically(thread, opcode, target, update)
      return
    pointers = list(map(thread.address, nest.targets))
    held = [memory.load(b, u.type, pointer) for u, pointer in zip(updates, pointers, strict=True)]
    for value, pointer in zip(combining.combine(b, [combiner], held, updates), pointers):
      memory.store(b, value, pointer)


def _combine_atomically(thread: Thread, opcode: str, target: ex.Node, update: Value) -> None:
  b, kind = thread.builder, update.type
  operation = None
  if kind.is_integer and kind.bits >= 32:
    extreme = ("" if kind.is_signed else "u") + opcode[:3]
    operation = extreme if opcode in ("maximum", "minimum") else _INTEGER_ATOMICS.get(opcode)
  elif opcode == "add" and (kind is et.F64 or (kind is et.F32 and b.module.flushes)):
    operation = "fadd"  # For f32, the processor's always flushes.
  if operation:
    b.assign(f"atomicrmw {operation} ptr {thread.address(target)}, {update} {_ORDERING}")
  else:
    _compare_and_swap(thread, opcode, target, update)


def _compare_and_swap(thread: Thread, opcode: str, target: ex.Node, update: Value) -> None:
  """Guesses what the element's word holds, and tries again with what it finds."""
  b, kind = thread.builder, update.type
  word, field = et.U64 if kind.bytes == 8 else et.U32, unsigned_like(kind)
  in_word = word.bytes // kind.bytes
  base = thread.bindings[target.data].pointer
  pointer = memory.offset(b, base, word, thread.number(target.index // in_word).value)
  shift = Expr(b, *thread.index(target.index % in_word * (8 * kind.bytes), word, None))
  phis = control.Phis(b)
  guess = Expr(b, *phis.add(ll.constant(word, 0)))
  with phis.loop() as leave_unless:
    old = (guess >> shift).cast("trunc", field)
    held = elementwise.emit(b, "bitcast-convert", [old.value], kind, {})
    combined = elementwise.emit(b, opcode, [held, update], kind, {})
    new = Expr(b, *elementwise.to_memory(b, combined))
    new = new.cast("zext", field) if kind is et.PRED else new.bits()
    changed = guess ^ (old ^ new).cast("zext", word) << shift
    outcome = b.assign(f"cmpxchg ptr {pointer}, {guess}, {changed} {_ORDERING} monotonic")
    found = guess.derive(f"extractvalue {{{ll.type_text(word)}, i1}} {outcome}, 0")
    leave_unless(found.ne(guess).value)
    phis.set_next([found.ref])
