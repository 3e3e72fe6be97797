"""Guesses which sizes an op needs to be equal, when it refuses inputs that the example run has.

A lowering compares sizes by their spelling, so it refuses to add `f32[n]` to `f32[m]`. It is then
given the inputs again with one spelling for both, and `n == m` becomes a requirement.
"""

import collections
from collections.abc import Iterable, Iterator, Sequence
import itertools

from hlox.jit.tf2xla.example_run import ExampleRun
from hlox.xla.hlo import sizes

_MOST_PAIRS = 32

Guess = dict[int, int]  # From a size to the one that takes its place.


def guesses(shapes: Sequence[Sequence[int]], run: ExampleRun) -> Iterator[Guess]:
  """Those that ask less of a run come first."""
  distinct = list(dict.fromkeys(itertools.chain(*shapes)))
  unknown = list(filter(sizes.is_symbolic, distinct))
  columns = itertools.zip_longest(*map(reversed, shapes))
  by_axis = [_merged(filter(sizes.is_symbolic, column), run) for column in columns]
  pairs = (_merged(pair, run) for pair in itertools.combinations(unknown, 2))
  numbers = {size: run.value(size) for size in unknown if run.value(size) in (1, *distinct)}
  every: Iterable[Guess] = itertools.chain(
    by_axis,
    itertools.islice(filter(None, pairs), _MOST_PAIRS),
    [{old: new for guess in by_axis for old, new in guess.items()}, _merged(unknown, run)],
    ({size: numbers[size]} for size in reversed(numbers)),
  )
  tried: list[Guess] = [{}]
  for guess in every:
    if guess not in tried:
      tried.append(guess)
      yield guess


def least_to_know(shapes: Sequence[Sequence[int]], run: ExampleRun) -> list[int]:
  """The sizes to make static when no guess works. A first dimension is the likeliest to vary."""
  first: set[int] = {dims[0] for dims in shapes if dims and sizes.is_symbolic(dims[0])}
  others: list[int] = [size for dims in shapes for size in dims if sizes.is_symbolic(size)]
  others = [size for size in others if size not in first]
  return [size for size in others if run.value(size) == 1] or others or list(first)


def _merged(group: Iterable[int], run: ExampleRun) -> Guess:
  """Of the sizes that are equal in the example, the simplest stands for all."""
  by_value = collections.defaultdict(list)
  for size in sorted(set(group), key=lambda size: (len(str(size)), str(size))):
    by_value[run.value(size)].append(size)
  return {size: simplest for simplest, *others in by_value.values() for size in others}
