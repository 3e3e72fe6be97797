"""Steps that add loops, branches and calls, whose bodies are random too."""

from collections.abc import Sequence
import dataclasses

from hlox.tests.fuzz import idiom_steps
from hlox.tests.fuzz.scope import exact_limit
from hlox.tests.fuzz.scope import is_inexact
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.shape import Shape

_DEEPEST = 2


def _loosened(scope: Scope, x: Value) -> Value:
  """What a carry or a branch's result may become: a little more than `x` is."""
  if not is_inexact(x.type):
    return x
  bound = max(x.bound, min(40, exact_limit(x.type)))
  return Value(
    x.instruction, bound, x.type.is_complex or (x.finite and not scope.settings.extremes)
  )


def _pack(scope: Scope, values: Sequence[Value], flat: int) -> ir.Instruction:
  """A tuple of the first `flat` values, and of an inner tuple with any others."""
  inner = [scope.emit("tuple", *values[flat:])] if flat < len(values) else []
  return scope.emit("tuple", *values[:flat], *inner)


def _unpack(
  scope: Scope, packed: ir.Instruction, models: Sequence[Value], flat: int
) -> list[Value]:
  elements = [scope.element(packed, i) for i in range(len(packed.shape.elements))]
  if flat < len(models):
    elements[flat:] = [scope.element(elements[flat], i) for i in range(len(models) - flat)]
  return [dataclasses.replace(m, instruction=e) for m, e in zip(models, elements)]


def _some_values(scope: Scope, most: int) -> list[Value]:
  values = [scope.pick()]
  for _ in range(scope.random.randrange(most)):
    x = scope.random.choice(scope.pool)
    values.append(scope.pick_as(values[0].type, values[0].dims) if scope.chance(0.4) else x)
  return values


def _result_for(scope: Scope, model: Value, first_new: int) -> Value:
  """A value that the scope has computed, made to fit `model`."""
  computed = scope.pool[first_new:] or scope.pool
  same = [x for x in computed if x.dims == model.dims]
  return scope.conform(
    scope.random.choice((same if scope.chance(0.7) else []) or computed[-3:]), model
  )


def _next_carry(body: Scope, carry: Value, carries: Sequence[Value], first_new: int) -> Value:
  if body.chance(0.25):
    return carry
  if body.chance(0.2):  # Swapped or duplicated.
    return body.conform(body.random.choice([c for c in carries if c.dims == carry.dims]), carry)
  result = _result_for(body, carry, first_new)
  if carry.type is et.PRED or body.chance(0.5):
    return result
  a, b = body.with_room(carry, 2), body.with_room(result, 2)
  require(a.type is b.type)
  total = Value(body.emit("add", a, b), a.bound + b.bound, a.finite and b.finite)
  return body.conform(total, carry)


def loop(scope: Scope) -> Value:
  """Carries a counter, some arrays, and stacks that are read or written a row a trip."""
  require(scope.depth < _DEEPEST)
  trips = scope.random.choice((0, 1, 2, 3, 3, 4, 5, 9, 9 if scope.depth else 35))
  if (symbols := scope.settings.symbols) and scope.chance(0.4):
    trips = scope.random.choice(symbols.sizes)
    require(scope.most(trips) <= (9 if scope.depth else 70))
  counter_type = scope.random.choice((et.S32, et.S32, et.S64, et.U32))
  carried = _some_values(scope, 4)
  is_recurrent = carried[0].rank > 1 and carried[0].type.is_float and scope.chance(0.4)
  if is_recurrent:  # The first carry is multiplied by the last, which stays as it is.
    carried.append(scope.pick_as(carried[0].type, carried[0].dims[-1:] * 2))
  rows = [scope.pick() for _ in range(scope.random.choice((0, 0, 1, 2)) if trips else 0)]
  stacks = [scope.pick_as(row.type, (trips, *row.dims)) for row in rows]
  is_output = scope.chance(0.5)  # Whether the stacks start as zeros, and are only written.
  if is_output:
    stacks = [scope.full_like(0, stack) for stack in stacks]
  limit = scope.full(trips, counter_type)
  if scope.chance(0.2):  # Not known when compiling.
    limit = Value(scope.emit("minimum", limit, scope.pick_as(counter_type, ())))
  initial = [scope.full(0, counter_type), limit, *carried, *stacks]
  models = [_loosened(scope, x) for x in initial]
  flat = scope.random.randint(2, len(initial)) if scope.chance(0.15) else len(initial)
  state = _pack(scope, initial, flat)

  condition = scope.nested()
  counter, limit, *_ = _unpack(condition, condition.parameter(state.shape), models, flat)
  if initial[1].instruction.opcode in ("constant", "size") and scope.chance(0.7):
    limit = condition.full(trips, counter_type)
  proceed = condition.finish("condition", condition.compare(counter, limit, "LT").instruction)

  body = scope.nested()
  counter, limit, *rest = _unpack(body, body.parameter(state.shape), models, flat)
  carries, stacks = rest[: len(carried)], rest[len(carried) :]
  body.pool += [counter, *carries]
  row = counter
  if stacks and scope.chance(0.3):
    row = Value(body.emit("subtract", body.full(trips - 1, counter_type), counter))
  starts = [[row, *[body.full(0, counter_type)] * (stack.rank - 1)] for stack in stacks]
  for stack, start in zip([] if is_output else stacks, starts):
    sizes = (1, *stack.dims[1:])
    sliced = body.select_from("dynamic-slice", stack, *start, dynamic_slice_sizes=sizes)
    body.pool.append(body.reshape(sliced, sizes[1:]))
  first_new = len(body.pool)
  if is_recurrent:
    body.next_pick = carries[0]
    body.pool.append(idiom_steps.layer(body))
  body.grow(scope.random.randint(1, 6))
  results = [Value(body.emit("add", counter, body.full(1, counter_type))), limit]
  results += [_next_carry(body, carry, carries, first_new) for carry in carries]
  if is_recurrent:
    results[-1] = carries[-1]
  for stack, start, model in zip(stacks, starts, rows):
    if scope.chance(0.7):
      update = _result_for(body, Value(model.instruction, stack.bound, stack.finite), first_new)
      update = body.reshape(update, (1, *update.dims))
      stack = body.select_from("dynamic-update-slice", stack, update, *start)
    results.append(stack)

  step = body.finish("body", _pack(body, results, flat))
  outputs = _unpack(scope, scope.emit("while", state, condition=proceed, body=step), models, flat)
  scope.pool += [x for x in outputs[3:] if scope.chance(0.8)]
  return outputs[2]


def _function(scope: Scope, arguments: Sequence[Value], models: Sequence[Value]) -> ir.Computation:
  """A random computation from a tuple like `arguments` to a tuple like `models`."""
  inner = scope.nested()
  shape = Shape(et.TUPLE, elements=tuple(x.instruction.shape for x in arguments))
  inner.pool += _unpack(inner, inner.parameter(shape), arguments, len(arguments))
  inner.grow(scope.random.randint(0, 4))
  results = [_result_for(inner, model, len(arguments)) for model in models]
  return inner.finish("function", inner.emit("tuple", *results))


def branch(scope: Scope) -> Value:
  """A conditional, or with one branch a call."""
  require(scope.depth < _DEEPEST)
  models = [_loosened(scope, x) for x in _some_values(scope, 2)]
  count = scope.random.choice((1, 2, 2, 2, 3))
  arguments = [_some_values(scope, 3) for _ in range(count)]
  operands = [scope.emit("tuple", *values) for values in arguments]
  functions = tuple(_function(scope, values, models) for values in arguments)
  if count == 1 and scope.chance(0.3) and not scope.settings.portable:
    result = scope.emit("fusion", operands[0], kind="kLoop", calls=functions[0])
  elif count == 1 and scope.chance(0.7):
    result = scope.emit("call", operands[0], to_apply=functions[0])
  else:
    selector = scope.pick_as(et.PRED if count == 2 and scope.chance(0.6) else et.S32, ())
    result = scope.emit("conditional", selector, *operands, branch_computations=functions)
  *others, last = _unpack(scope, result, models, len(models))
  scope.pool += others
  return last


def map_(scope: Scope) -> Value:
  x = scope.pick(lambda x: not x.type.is_complex)
  operands, axes = (x, scope.pick_as(x.type, x.dims)), tuple(range(x.rank))
  return scope.select_from(
    "map", *operands, dimensions=axes, to_apply=scope.reducer("maximum", x.type)
  )


def barrier(scope: Scope) -> Value:
  return scope.select_from(scope.random.choice(("opt-barrier", "copy")), scope.pick())


STEPS = {loop: 4, branch: 2}
RARE_STEPS = {map_: 1, barrier: 1}
