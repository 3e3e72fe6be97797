"""Compiles a function once for all the sizes that are like those of one call.

Each size that may vary starts as a symbol of its own. Lowering shows which of them are tied to
others, bounded, or needed as numbers. The function is then lowered again with that knowledge, which
gives plainer HLO and fewer requirements.
"""

import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core import op_defs
from hlox.framework.core.defs import DataType
from hlox.framework.core.defs import FunctionDef
from hlox.jit.tf2xla import compiler
from hlox.jit.tf2xla import known_values
from hlox.jit.tf2xla.example_run import ExampleRun
from hlox.jit.tf2xla.example_run import MustBeKnownError
from hlox.xla.hlo import sizes
from hlox.xla.hlo.sizes import Symbol

_MOST_REFINEMENTS = 3
_LOOSE_BOUND = 1 << 20  # A greater upper bound only keeps an array or a number from overflowing.


class Place(NamedTuple):
  """A dimension of an array argument, or an element of a constant one."""

  argument: int
  position: int


class Generalization(NamedTuple):
  """A program, and what it takes.

  Attributes:
    arguments: Those that were given, with sizes in place of numbers.
    fixed_by: For each place that the graph can't leave symbolic, the node that needs its value.
  """

  compilation: compiler.Compilation
  arguments: Sequence[compiler.Argument]
  fixed_by: Mapping[Place, str]

  def describe(self, function: FunctionDef) -> str:
    """Which sizes are symbolic, and why others aren't. It is empty if none was to be."""
    names = {node.attrs["index"]: node.name for node in function.nodes if node.op == "_Arg"}
    parts = []
    for number, x in enumerate(self.arguments):
      if sizes.any_symbolic(x.dims or ()):
        dims = ",".join(map(str, x.dims or ()))
        parts.append(f"{names[number]} is {DataType(x.dtype).name.lower()}[{dims}]")
      elif known_values.has_sizes(x.value):
        parts.append(f"{names[number]} = {x.value.tolist()}")
    for place, node in self.fixed_by.items():
      noun = "element" if self.arguments[place.argument].passed else "dimension"
      parts.append(f"{node} fixes {noun} {place.position} of {names[place.argument]}")
    return "; ".join(parts)


def compile_function(
  function: FunctionDef,
  library: Mapping[str, FunctionDef],
  arguments: Sequence[compiler.Argument],
  varying: Iterable[Place],
  **options: Any,
) -> Generalization:
  """As `compiler.compile_function`. The number at each place that is `varying` must be positive."""
  own = {place: Symbol(f"n{i}", least=1) for i, place in enumerate(varying)}
  at = {place: sizes.symbol(*symbol) for place, symbol in own.items()}
  example = {symbol.text: _number_at(arguments, place) for place, symbol in own.items()}
  fixed_by: dict[Place, str] = {}
  refinements = 0
  while True:
    run = ExampleRun({s: example[s.text] for size in at.values() for s in sizes.symbols_in(size)})
    general = [_with_sizes(number, argument, at) for number, argument in enumerate(arguments)]
    try:
      with sizes.assuming(run):
        compilation = compiler.compile_function(
          function, library, general, run=run if run.example else None, **options
        )
    except MustBeKnownError as error:
      known = {symbol: run.example[symbol] for symbol in error.symbols}
      for place, size in at.items():
        if not error.symbols.isdisjoint(sizes.symbols_in(size)):
          fixed_by[place] = error.node
    else:
      refinements += 1
      known = {} if refinements > _MOST_REFINEMENTS else _ties(run) or _bounds(run)
      if not known:
        module = dataclasses.replace(compilation.module, requirements=_strongest(run.requirements))
        return Generalization(compilation._replace(module=module), general, fixed_by)
    at = {place: sizes.substitute(size, known) for place, size in at.items()}


def _number_at(arguments: Sequence[compiler.Argument], place: Place) -> int:
  argument = arguments[place.argument]
  numbers: Any = argument.value.flat if argument.kind == compiler.Kind.CONSTANT else argument.dims
  return int(numbers[place.position])


def _with_sizes(
  number: int, argument: compiler.Argument, at: Mapping[Place, int]
) -> compiler.Argument:
  indices = tuple(place.position for place in at if place.argument == number)
  if not indices:
    return argument
  if argument.kind != compiler.Kind.CONSTANT:
    dims = enumerate(argument.dims or ())
    return argument._replace(dims=tuple(at.get(Place(number, i), size) for i, size in dims))
  elements = [at.get(Place(number, i), x) for i, x in enumerate(argument.value.ravel().tolist())]
  value = known_values.array_of(elements, op_defs.ELEMENT_TYPES[argument.dtype])
  return argument._replace(value=np.reshape(value, argument.value.shape), passed=indices)


def _ties(run: ExampleRun) -> dict[Symbol, int]:
  """The symbols that the requirements give in terms of others."""
  tied: dict[Symbol, int] = {}
  order = list(run.example)
  for requirement in run.requirements:
    if -requirement not in run.requirements and sizes.highest(requirement) > 0:
      continue
    zero = sizes.substitute(requirement, tied)
    if not sizes.is_symbolic(zero):
      continue
    zero //= math.gcd(*(weight for _, weight in zero.terms))
    for symbol in sorted(sizes.symbols_in(zero), key=order.index, reverse=True):
      size = sizes.symbol(*symbol)
      solutions = [x for x in (size - zero, size + zero) if symbol not in sizes.symbols_in(x)]
      if solutions:
        tied = {s: sizes.substitute(x, {symbol: solutions[0]}) for s, x in tied.items()}
        tied[symbol] = solutions[0]
        break
  return tied


def _bounds(run: ExampleRun) -> dict[Symbol, int]:
  """Symbols whose bounds say what requirements did."""
  narrowed: dict[Symbol, Symbol] = {}
  for requirement in reversed(run.requirements):  # A network's last layers ask the most.
    symbol, *others = sizes.symbols_in(requirement)
    if not others:
      narrowed[symbol] = _narrowed(narrowed.get(symbol, symbol), symbol, requirement, run)
  return {old: sizes.symbol(*new) for old, new in narrowed.items() if new != old}


def _narrowed(bounded: Symbol, symbol: Symbol, requirement: int, run: ExampleRun) -> Symbol:
  """Moves a bound inwards to where the requirement stops holding, if it holds all the way there."""

  def holds(size: int) -> bool:
    return sizes.lowest(sizes.substitute(requirement, {symbol: size})) >= 0

  example, most = run.example[symbol], min(bounded.most, _LOOSE_BOUND)
  moved = bounded
  if not holds(bounded.least):
    moved = moved._replace(least=bisect.bisect(range(example), False, bounded.least, key=holds))
  elif example < most and not holds(most):
    end = bisect.bisect(range(most), False, example, key=lambda size: not holds(size))
    moved = moved._replace(most=end - 1)
  return moved if moved == bounded or holds(sizes.symbol(*moved)) else bounded


def _strongest(requirements: Collection[int]) -> tuple[int, ...]:
  """Without those that follow from another."""
  kept: list[int] = []
  for size in requirements:
    if not any(sizes.at_most(other, size) for other in kept):
      kept = [*(other for other in kept if not sizes.at_most(size, other)), size]
  return tuple(kept)
