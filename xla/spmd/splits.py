"""The algebra of cutting one dimension among devices. It needs no mesh, only who holds which part.

A mesh axis is a `Split`, and so is any product or factor of axes, in any order of devices. Splits
can cut one array together if they are `independent`.
"""

import collections
from collections.abc import Callable, Iterable
import functools
import math
from typing import NamedTuple

_cached = functools.lru_cache(maxsize=1 << 14)

Groups = tuple[tuple[int, ...], ...]


class Split(NamedTuple):
  """A cut into `parts`, of which device `d` has the part `held[d]`. All have as many holders."""

  parts: int
  held: tuple[int, ...]


WHOLE = Split(1, ())


def of(parts: int, held: Iterable[int]) -> Split:
  return Split(parts, tuple(held)) if parts > 1 else WHOLE


def each_device(devices: int) -> Split:
  return of(devices, range(devices))


def count(splits: Iterable[Split]) -> int:
  return math.prod(split.parts for split in splits)


@functools.cache
def divisors(number: int) -> tuple[int, ...]:
  """Those above 1, largest first."""
  return tuple(k for k in range(number, 1, -1) if number % k == 0)


@_cached
def major(split: Split, parts: int) -> Split:
  """The coarser split that joins neighbouring parts until `parts` are left."""
  return of(parts, (part * parts // split.parts for part in split.held))


@_cached
def minor(split: Split, parts: int) -> Split:
  """What tells apart the `parts` neighbours that `major` joins."""
  return of(parts, (part % parts for part in split.held))


@_cached
def compose(*splits: Split) -> Split:
  """Cuts by the first, then each part by the second, and so on."""
  result = WHOLE
  for split in splits:
    if result.parts == 1:
      result = split
    elif split.parts > 1:
      held = (a * split.parts + b for a, b in zip(result.held, split.held, strict=True))
      result = of(result.parts * split.parts, held)
  return result


def refines(fine: Split, coarse: Split) -> bool:
  return fine.parts % coarse.parts == 0 and major(fine, coarse.parts) == coarse


def independent(*splits: Split) -> bool:
  """Whether every combination of their parts has the same number of holders."""
  real = [split for split in splits if split.parts > 1]
  return len(real) < 2 or _is_balanced(compose(*real))


@_cached
def _is_balanced(split: Split) -> bool:
  holders = collections.Counter(split.held)
  return len(holders) == split.parts and len(set(holders.values())) == 1


def extend(current: Split, offered: Split, allowed: Callable[[Split], bool]) -> Split:
  """The finest allowed split on the way from `current` to `offered`, if that refines it."""
  if offered.parts > current.parts and refines(offered, current):
    for more in divisors(offered.parts // current.parts):
      if allowed(candidate := major(offered, current.parts * more)):
        return candidate
  return current


@_cached
def spare(devices: int, *used: Split) -> Split:
  """Numbers the devices that hold the same parts of `used`: what is left to cut with."""
  together = compose(*used)
  if together.parts == 1:
    return each_device(devices)
  seen: collections.Counter[int] = collections.Counter()
  ranks = []
  for part in together.held:
    ranks.append(seen[part])
    seen[part] += 1
  return of(devices // together.parts, ranks)


@_cached
def groups(split: Split, *fixed: Split) -> Groups:
  """Sets of devices that hold each part of `split` once, in order, and agree in all of `fixed`."""
  devices = len(split.held)
  order = compose(*fixed, spare(devices, *fixed, split), split).held
  ordered = sorted(range(devices), key=order.__getitem__)
  return tuple(sorted(tuple(ordered[k : k + split.parts]) for k in range(0, devices, split.parts)))


@_cached
def join(a: Split, b: Split) -> Split:
  """Tells apart the devices that either does. Parts are numbered in the order of their holders."""
  if a.parts == 1 or b.parts == 1:
    labels = a.held or b.held
  else:
    labels = compose(a, b).held
  numbers = {label: k for k, label in enumerate(dict.fromkeys(labels))}
  joined = of(len(numbers), map(numbers.__getitem__, labels))
  return joined if not labels or _is_balanced(joined) else each_device(len(labels))


@_cached
def without(split: Split, piece: Split) -> Split | None:
  """What is left of `split` once `piece` is taken out, or None if it holds no such piece."""
  pairs = sorted(set(zip(piece.held, split.held)))
  if len(pairs) != split.parts:
    return None
  left = split.parts // piece.parts
  ranks = {part: k % left for k, (_, part) in enumerate(pairs)}
  return of(left, map(ranks.__getitem__, split.held))
