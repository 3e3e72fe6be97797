"""Operands for elementwise ops: every pair of a type's awkward values, then random ones."""

from collections.abc import Iterator, Sequence
import dataclasses

import numpy as np

from hlox.tests.ops import harness
from hlox.tests.ops.harness import Array
from hlox.xla.hlo import element_type as et

# The compiler unrolls small arrays and loops over large ones. Neither size fills its last vector.
_UNROLLED, _LOOPED = 11, 1003


def integer_range(element_type: et.ElementType) -> tuple[int, int]:
  low = -(1 << element_type.bits - 1) if element_type.is_signed else 0
  return low, low + (1 << element_type.bits) - 1


def wrapped(numbers: Sequence[int], element_type: et.ElementType) -> Array:
  """Python integers, modulo the type's range."""
  return harness.cast(np.array([n % (1 << 64) for n in numbers], np.uint64), element_type)


def _awkward(element_type: et.ElementType) -> Array:
  if element_type is et.PRED:
    return np.array([False, True])
  if element_type.is_integer:
    (low, high), bits = integer_range(element_type), element_type.bits
    numbers = [0, 1, -1, 2, -2, 3, -7, low, low + 1, high, high - 1, bits - 1, bits, bits + 1, 70]
    return wrapped(numbers, element_type)
  info = harness.float_info(element_type)
  # Twice the least normal number, because that of f8e8m0fnu is subnormal in f32.
  sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, 100, 2 * float(info.smallest_normal), float(info.max), np.inf]
  return harness.cast([*sizes, *(-float(size) for size in sizes), np.nan], element_type)


def _random(element_type: et.ElementType, count: int, source: np.random.Generator) -> Array:
  if element_type is et.PRED:
    return source.random(count) < 0.5
  if element_type.is_integer:
    bits = source.integers(-(1 << 63), 1 << 63, count)
    return harness.cast(bits >> source.integers(64 - element_type.bits, 64, count), element_type)
  values = source.standard_normal(count) * 10 ** source.uniform(-2, 1.5, count)
  return harness.cast(
    np.abs(values) if element_type in et.UNSIGNED_FLOATS else values, element_type
  )


def operands(element_type: et.ElementType, arity: int) -> list[Array]:
  source = harness.generator(element_type, arity)
  if element_type.is_complex:  # Away from the cuts and poles, where conventions differ.
    parts = source.uniform(0.1, 2, (arity, 2, _LOOPED)) * source.choice(
      (-1, 1), (arity, 2, _LOOPED)
    )
    return [harness.cast(real + 1j * imaginary, element_type) for real, imaginary in parts]
  awkward = _awkward(element_type)
  first, second = np.indices((len(awkward),) * 2).reshape(2, -1)
  choices = (first, second, (first + 2 * second) % len(awkward))[:arity]
  return [
    np.concatenate([awkward[chosen], _random(element_type, _LOOPED - len(chosen), source)])
    for chosen in choices
  ]


def at_both_sizes(
  opcode: str, inputs: Sequence[Array], expected: Array, attributes: str = "", **tolerance: object
) -> Iterator[harness.Case]:
  """The case of an elementwise op, and a small one taken from it, which jaxlib is spared."""
  yield harness.op_case(opcode, inputs, expected, attributes, "", **tolerance)
  few = harness.generator(opcode, expected.dtype).choice(len(expected), _UNROLLED)
  small = harness.op_case(
    opcode, [x[few] for x in inputs], expected[few], attributes, "", **tolerance
  )
  yield dataclasses.replace(small, peer_ulps=None)
