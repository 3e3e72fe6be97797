"""Runs HLO text through the interpreter, before and after expansion."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import verifier
from hlox.xla.hlo.ir import Module
from hlox.xla.interpreter import evaluator
from hlox.xla.passes import testing
from hlox.xla.passes.expand import core
from hlox.xla.passes.expand import expand
from hlox.xla.passes.expand import flatten
from hlox.xla.passes.expand import layouts


def expanded(text: str) -> Module:
  """The text, as `testing.parse` takes it, in Core HLO."""
  module = testing.parse(text)
  for step in (layouts.remove_layouts, flatten.flatten, expand.expand, flatten.flatten):
    module = step(module)
    verifier.verify(module)
  core.check_core(module)
  return module


def run(text: str, *arguments: Any) -> list[Any]:
  """The leaves of the result, after expansion."""
  return list(evaluator.evaluate(expanded(text).entry, arguments))


def check(text: str, arguments: Sequence[Any] | None = None, *, tolerance: float = 0) -> Module:
  """Checks that expansion keeps the values, for `arguments` or else for small whole numbers."""
  before, after = testing.parse(text), expanded(text)
  rng = np.random.default_rng(0)
  for _ in range(3 if arguments is None else 1):
    values = arguments or [_random(parameter.shape, rng) for parameter in before.entry.parameters]
    wanted = testing.leaves(evaluator.evaluate(before.entry, values))
    found = evaluator.evaluate(after.entry, testing.leaves(tuple(values)))
    for got, want in zip(found, wanted, strict=True):
      if tolerance:
        assert (got.dtype, got.shape) == (want.dtype, want.shape), (got, want)
        np.testing.assert_allclose(got.astype(complex), want.astype(complex), tolerance, tolerance)
      else:
        testing.assert_same(got, want)
  return after


def _random(shape: Any, rng: np.random.Generator) -> Any:
  if shape.is_tuple:
    return tuple(_random(element, rng) for element in shape.elements)
  value = testing.random_value(shape, rng, special=False)
  if shape.type in et.REAL_PART:
    value.imag = rng.integers(-4, 7, shape.dims)
  return value
