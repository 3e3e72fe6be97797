"""Makes a random, valid program and its inputs from a seed."""

from collections.abc import Callable, Mapping, Sequence
import contextlib
import dataclasses
import random

import numpy as np

from hlox.tests.fuzz import composite_steps
from hlox.tests.fuzz import control_steps
from hlox.tests.fuzz import dense_steps
from hlox.tests.fuzz import device_steps
from hlox.tests.fuzz import elementwise_steps
from hlox.tests.fuzz import idiom_steps
from hlox.tests.fuzz import movement_steps
from hlox.tests.fuzz import reduction_steps
from hlox.tests.fuzz import scope as scopes
from hlox.tests.fuzz import symbols
from hlox.tests.fuzz.scope import Array
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic

_Steps = Mapping[Callable[[Scope], Value | None], int]

_FAMILIES: tuple[_Steps, ...] = (
  {**elementwise_steps.STEPS},
  {**movement_steps.STEPS},
  {**reduction_steps.STEPS},
  {**dense_steps.STEPS},
  {**control_steps.STEPS},
  {**idiom_steps.STEPS},
  {
    **movement_steps.RARE_STEPS,
    **reduction_steps.RARE_STEPS,
    **dense_steps.RARE_STEPS,
    **control_steps.RARE_STEPS,
    **device_steps.RARE_STEPS,
    **composite_steps.RARE_STEPS,
  },
)
_STEPS_BY_NAME = {step.__name__.rstrip("_"): step for family in _FAMILIES for step in family}
STEP_NAMES = sorted(_STEPS_BY_NAME)

_COMMON_TYPES = (et.F32, et.F32, et.F32, et.S32, et.F64)
_OTHER_TYPES = tuple(
  t for t in et.ARRAY_TYPES if t not in et.UNSIGNED_FLOATS
)  # The data has signs.
_SIZES = (6, 24, 24, 100, 256, 256, 300, 600, 600, 2_000, 2_000, 5_000, 20_000, 70_000, 300_000)


@dataclasses.dataclass(frozen=True)
class Case:
  """A module whose root is a flat tuple, and an array for each parameter.

  Attributes:
    runs: The sizes to run a symbolic module at. Each run takes a corner of each input.
  """

  module: ir.Module
  inputs: list[Array]
  runs: Sequence[symbols.Run] = ()

  def inputs_of(self, run: symbols.Run) -> list[Array]:
    wanted = (symbolic.specialize_shape(p.shape, run).dims for p in self.module.entry.parameters)
    return [np.array(x[tuple(map(slice, dims))], order="C") for x, dims in zip(self.inputs, wanted)]


def generate(
  seed: int,
  *,
  portable: bool = False,
  largest: int = max(_SIZES),
  focus: Sequence[str] = (),
  symbolic: bool = False,
) -> Case:
  """Makes a case.

  Args:
    seed: Decides everything.
    portable: Whether to keep to what jaxlib loads and defines.
    largest: About the most elements in an input.
    focus: Some of `STEP_NAMES`, which together get half of all steps.
    symbolic: Whether to use symbolic sizes.
  """
  source = random.Random(seed)
  while True:
    settings = _settings(source, portable, largest, focus)
    if symbolic:
      settings.symbols = symbols.draw(source, settings.size)
      settings.steps = [*settings.steps, movement_steps.size_as_value]
    case = _program(Scope(settings), f"seed_{seed}")
    if symbolic == any(parameter.shape.is_symbolic for parameter in case.module.entry.parameters):
      return case


def _program(scope: Scope, name: str) -> Case:
  while not scope.pool:
    with contextlib.suppress(scopes.Unsuitable):
      scope.pool.append(movement_steps.fresh(scope))
  scope.grow(
    scope.random.choice((1, 2, 3, 5, 8, 8, 12, 20, 40 if scope.settings.size < 9999 else 4))
  )
  is_long = scope.settings.size < 1000 and scope.chance(0.03)  # So that it is cut into functions.
  scope.grow(120 * is_long)
  outputs = [_laid_out(scope, x) for x in _outputs(scope, 100 if is_long else 8)]
  entry = scope.finish("main", scope.emit("tuple", *outputs))
  module = ir.Module(name, entry, _donations(scope, outputs))
  runs = scope.settings.symbols.runs if scope.settings.symbols else ()
  return with_its_sizes(without_unused_inputs(Case(module, scope.inputs)), runs)


def _settings(
  source: random.Random, portable: bool, largest: int, focus: Sequence[str]
) -> scopes.Settings:
  """Each program leaves out many steps and types, so that the rest meet each other often."""
  steps: list[Callable[[Scope], Value | None]] = [elementwise_steps.conversion]
  for family in _FAMILIES:
    emphasis = source.choice((0, 1, 1, 1, 3))
    for step, weight in family.items():
      steps += [step] * (weight * emphasis * (source.random() < 0.7))
  if focus:
    steps += [_STEPS_BY_NAME[name] for name in source.choices(focus, k=len(steps))]
  types = source.choices(_COMMON_TYPES, k=source.randint(1, 2))
  if source.random() < 0.5:
    others = [t for t in _OTHER_TYPES if not portable or t.bits >= 8]
    common = [t for t in others if not (t.is_float and t.bytes == 1)]
    types = types[:1] + source.choices(others + common * 2, k=source.randint(1, 3))
  size = min(source.choice(_SIZES), largest)
  extremes, emptiness = source.random() < 0.3, 0.3 * (source.random() < 0.04)
  return scopes.Settings(source, steps, types, size, extremes, emptiness, portable)


def _outputs(scope: Scope, most: int) -> list[Value]:
  """The values that nothing uses, and a few that are used too."""
  used = {operand for instruction in scope.instructions for operand in instruction.operands}
  ends = [x for x in scope.pool if x.instruction not in used] + scope.approximate
  others = scope.random.choices(scope.pool, k=scope.random.choice((0, 0, 1, 2)))
  return [*ends[-most:], *others] or scope.pool[-1:]


def _laid_out(scope: Scope, x: Value) -> ir.Instruction:
  shape = shapes.array(x.type, x.dims, scope.any_layout(x.rank))
  with contextlib.suppress(scopes.Unsuitable):
    return x.instruction if shape.layout is None else scope.emit("copy", x, shape=shape)
  return x.instruction


def _donations(scope: Scope, outputs: list[ir.Instruction]) -> tuple[attributes.Alias, ...]:
  if scope.settings.portable or scope.chance(0.6):
    return ()
  aliases, free = [], list(scope.parameters)
  for index, output in enumerate(outputs):
    if candidates := [parameter for parameter in free if parameter.shape == output.shape]:
      donor = scope.random.choice(candidates)
      free.remove(donor)
      aliases.append(attributes.Alias((index,), donor.attrs["number"]))
  return tuple(aliases)


def with_its_sizes(case: Case, runs: Sequence[symbols.Run]) -> Case:
  """Adds an empty input for each symbol that is used, but is no parameter's dimension."""
  entry, inputs = case.module.entry, list(case.inputs)
  ops = [op for computation in case.module.computations() for op in computation.instructions]
  found = symbolic.sizes_in(tuple((op.shape, *op.attrs.values()) for op in ops))
  used = {symbol for size in found for symbol in sizes.symbols_in(size)}
  given = {dim for parameter in entry.parameters for dim in parameter.shape.dims}
  added = []
  for symbol, value in runs[0].items() if runs else ():
    if symbol in used and given.isdisjoint(symbols.linear_forms(size := sizes.symbol(*symbol))):
      shape = shapes.array(et.PRED, (size, 0))
      added.append(ir.Instruction("parameter", shape, (), {"number": len(inputs)}))
      inputs.append(np.zeros((value, 0), bool))
  entry = ir.Computation(
    entry.name, entry.parameters + added, added + entry.instructions, entry.root
  )
  return Case(dataclasses.replace(case.module, entry=entry), inputs, runs)


def without_unused_inputs(case: Case) -> Case:
  """Drops dead instructions, and the parameters that are neither read nor donated."""
  entry, aliases = scopes.prune(case.module.entry), case.module.aliases
  used = {operand for instruction in entry.instructions for operand in instruction.operands}
  donated = {alias.parameter for alias in aliases}
  kept = [n for n, parameter in enumerate(entry.parameters) if parameter in used or n in donated]
  clones = {
    entry.parameters[old]: ir.Instruction(
      "parameter", entry.parameters[old].shape, (), {"number": new}
    )
    for new, old in enumerate(kept)
  }
  parameters = list(clones.values())
  for instruction in entry.instructions:
    if instruction.opcode != "parameter":
      clones[instruction] = instruction.clone(clones[x] for x in instruction.operands)
  entry = ir.Computation(entry.name, parameters, list(clones.values()), clones[entry.root])
  aliases = tuple(alias._replace(parameter=kept.index(alias.parameter)) for alias in aliases)
  return Case(ir.Module(case.module.name, entry, aliases), [case.inputs[n] for n in kept])
