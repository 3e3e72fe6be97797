"""Steps with the ops of devices, order and chance, in forms that have one right result."""

from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.shape import Shape


def collective(scope: Scope) -> Value:
  """Among one device, each gives its operand back. tests/spmd has programs for several."""
  require(not scope.settings.portable)
  x = scope.pick(lambda x: x.rank and x.size and not x.type.is_complex)
  groups = {"replica_groups": ((0,),)}
  axis = {"dimensions": (scope.random.randrange(x.rank),)}
  reducer = {"to_apply": scope.reducer("maximum", x.type)}
  choices: dict[str, dict[str, object]] = {
    "all-reduce": {**groups, **reducer},
    "all-gather": {**groups, **axis},
    "reduce-scatter": {**groups, **axis, **reducer},
    "all-to-all": {**groups, **axis},
    "collective-broadcast": {**groups},
    "collective-reduce": {**groups, **reducer},
    "collective-permute": {"source_target_pairs": scope.random.choice((((0, 0),), ()))},
  }
  opcode = scope.random.choice(list(choices))
  return scope.like(scope.emit(opcode, x, shape=Shape(x.type, x.dims), **choices[opcode]), x)


def known_number(scope: Scope) -> Value:
  require(not scope.settings.portable)
  if scope.chance(0.5):
    return Value(scope.emit(scope.random.choice(("replica-id", "partition-id"))))
  x = scope.pick(lambda x: x.rank)
  return Value(scope.emit("get-dimension-size", x, dimensions=(scope.random.randrange(x.rank),)))


def hint(scope: Scope) -> Value:
  require(not scope.settings.portable)
  x = scope.pick()
  if scope.chance(0.5):
    return scope.like(scope.emit("add-dependency", x, scope.emit("after-all")), x)
  if scope.chance(0.5):
    return scope.select_from("domain", x)
  shape = Shape(x.type, x.dims)
  return scope.select_from("custom-call", x, shape=shape, custom_call_target="Sharding")


def narrow_rng(scope: Scope) -> Value:
  """Whole numbers from a range that holds only one."""
  require(not scope.settings.portable)
  low, kind = scope.random.randint(0, 9), scope.random.choice((et.S32, et.U32, et.S64))
  limits, shape = (scope.full(low, kind), scope.full(low + 1, kind)), Shape(kind, scope.pick().dims)
  return Value(scope.emit("rng", *limits, shape=shape, distribution="rng_uniform"))


def stochastic_rounding(scope: Scope) -> Value:
  require(not scope.settings.portable)
  x = scope.cast(scope.pick(), et.F32)
  eighths, noise = (
    scope.emit("multiply", x, scope.full_like(0.125, x)),
    scope.pick_as(et.U32, x.dims),
  )
  shape = Shape(scope.random.choice((et.S8, et.S16, et.S32)), x.dims)
  return Value(scope.emit("stochastic-convert", eighths, noise, shape=shape))


RARE_STEPS = {collective: 1, known_number: 1, hint: 1, narrow_rng: 1, stochastic_rounding: 1}
