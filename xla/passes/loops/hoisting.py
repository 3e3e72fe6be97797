"""Moves work that is the same on every trip out of a loop. Its results become invariant carries."""

from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.machine.description import Machine
from hlox.xla.machine.tuning.passes import Passes
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.simplify import dead_code

# These cost nothing where they are, and would cost a buffer outside.
_FREE = frozenset({"constant", "iota", "broadcast", "reshape", "bitcast"})

# These are cheaper to repeat than to store and load, if the result outgrows what it is made from.
_CHEAP = frozenset(
  {"add", "subtract", "multiply", "negate", "abs", "maximum", "minimum", "clamp", "convert"}
  | {"compare", "select", "and", "or", "xor", "not", "pad", "transpose", "slice", "reverse"}
)


def hoist_invariants(module: Module, machine: Machine) -> Module:
  return dead_code.rewrite_and_prune(module, lambda op: _hoist(op, machine.tuning.passes))


def _hoist(instruction: Instruction, tuning: Passes) -> Instruction | None:
  if instruction.opcode != "while":
    return None
  loop = loops.Loop(instruction)
  invariant = loop.invariant_values()
  if not loop.trip_count():
    # The body may never run, and a custom call may fail.
    invariant = _without_custom_calls(loop, invariant)
  movable = invariant - _best_left_inside(loop, invariant, tuning.max_hoisted_growth)
  inside = dead_code.needed(loop.body.instructions, [loop.body.root], movable)
  hoisted = list({o: None for user in inside for o in user.operands if o in movable})
  if not hoisted:
    return None
  copies = {read: loop.initial[index] for read, index in loop.body_inputs.items()}
  for old in loop.body.instructions:
    if old in invariant and old not in copies:
      copies[old] = old.clone([copies[operand] for operand in old.operands])
  places = {index: index for index in range(len(loop.initial))}
  return loop.rebuild(places, [(value, copies[value]) for value in hoisted])


def _without_custom_calls(loop: loops.Loop, invariant: set[Instruction]) -> set[Instruction]:
  safe = invariant & loop.body_inputs.keys()
  for value in loop.body.instructions:
    if value in invariant and value.opcode != "custom-call" and safe.issuperset(value.operands):
      safe.add(value)
  return safe


def _best_left_inside(
  loop: loops.Loop, invariant: set[Instruction], small: int
) -> set[Instruction]:
  # For each value left inside, the elements of the largest stored array that it is made from.
  sources: dict[Instruction, int] = {}
  for value in loop.body.instructions:
    if value not in invariant:
      continue
    size = value.shape.size
    source = max((sources.get(o, o.shape.size) for o in value.operands), default=0)
    if value.opcode == "constant" or value in loop.body_inputs:
      sources[value] = size
    elif value.opcode in _FREE or (value.opcode in _CHEAP and size > max(source, small)):
      sources[value] = source
  return set(sources)
