"""Random numbers. The counter-based generators give the same bits as XLA's."""

import math

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.interpreter import numerics
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()

_WORD = (1 << 32) - 1
_DOUBLE_WORD = (1 << 64) - 1

# The constants of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
_THREEFRY_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_THREEFRY_PARITY = 0x1BD11BDA
_PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def _threefry_2x32(key: int, counter: int, count: int) -> Array:
  """The blocks of `count` consecutive counters, as u32[count, 2]."""
  keys = [key & _WORD, key >> 32]
  keys.append(keys[0] ^ keys[1] ^ _THREEFRY_PARITY)
  counters = np.arange(count, dtype=np.uint64) + counter
  x: Array = counters.astype(np.uint32) + keys[0]
  y: Array = (counters >> 32).astype(np.uint32) + keys[1]
  for injection in range(1, 6):
    for distance in _THREEFRY_ROTATIONS[(injection - 1) % 2]:
      x = x + y
      y = (y << distance | y >> 32 - distance) ^ x
    x, y = x + keys[injection % 3], y + keys[(injection + 1) % 3] + injection
  return np.stack([x, y], axis=-1)


def _philox_4x32(key: int, counter: int, count: int) -> Array:
  """The blocks of `count` consecutive 128-bit counters, as u32[count, 4]."""
  low = np.arange(count, dtype=np.uint64) + (counter & _DOUBLE_WORD)
  high = (low < (counter & _DOUBLE_WORD)).astype(np.uint64) + (counter >> 64)
  x = [low & _WORD, low >> 32, high & _WORD, high >> 32]
  keys = [key & _WORD, key >> 32]
  for _ in range(10):
    p, q = x[0] * _PHILOX_MULTIPLIERS[0], x[2] * _PHILOX_MULTIPLIERS[1]
    x = [q >> 32 ^ x[1] ^ keys[0], q & _WORD, p >> 32 ^ x[3] ^ keys[1], p & _WORD]
    keys = [(k + step) & _WORD for k, step in zip(keys, _PHILOX_KEY_STEPS)]
  return np.stack(x, axis=-1).astype(np.uint32)


def _threefry_bits(state: list[int], dims: tuple[int, ...], wide: bool) -> tuple[Array, int]:
  """Random u64 (if `wide`) or u32, and the counter that follows."""
  key, counter = state[:2]
  if wide:
    count = math.prod(dims)
    return _threefry_2x32(key, counter, count).view(np.uint64), counter + count
  # A block's two words are neighbours along the first even axis, or else along the longest.
  dims = dims or (1,)
  axis = next((a for a, size in enumerate(dims) if size % 2 == 0), dims.index(max(dims)))
  before, pairs, after = math.prod(dims[:axis]), (dims[axis] + 1) // 2, math.prod(dims[axis + 1 :])
  count = before * pairs * after
  blocks = _threefry_2x32(key, counter, count).reshape(before, pairs, after, 2)
  return blocks.swapaxes(2, 3).reshape(before, 2 * pairs, after)[:, : dims[axis]], counter + count


def _philox_bits(state: list[int], dims: tuple[int, ...], wide: bool) -> tuple[Array, int]:
  key, size = state[0], math.prod(dims)
  counter = state[1] | (state[2] if len(state) > 2 else key) << 64
  count = -(-size // (2 if wide else 4))
  words = _philox_4x32(key, counter, count).ravel()
  return (words.view(np.uint64) if wide else words)[:size], counter + count


def _as_words(number: int) -> list[int]:
  return [number & _DOUBLE_WORD, number >> 64 & _DOUBLE_WORD]


@RULES.define("rng-bit-generator")
def _rng_bit_generator(_: Context, instruction: ir.Instruction, state: Array) -> tuple[Array, ...]:
  shape = instruction.shape.elements[1]
  words = state.ravel().view(np.uint64).tolist()
  generate = _threefry_bits if instruction.attrs["algorithm"] == "rng_three_fry" else _philox_bits
  bits, counter = generate(words, shape.dims, shape.type.bits == 64)
  bits = bits.astype(et.integer(shape.type.bits, signed=False).dtype)
  next_state = np.array([words[0], *_as_words(counter)][: len(words)], np.uint64)
  return next_state.view(state.dtype), bits.view(shape.type.dtype).reshape(shape.dims)


@RULES.define("rng-get-and-update-state")
def _rng_get_and_update_state(context: Context, instruction: ir.Instruction) -> Array:
  state = context.environment.rng_state
  context.environment.rng_state += instruction.attrs["delta"]
  return np.array(_as_words(state), np.uint64)


@RULES.define("rng")
def _rng(context: Context, instruction: ir.Instruction, a: Array, b: Array) -> Array:
  """Normal with mean `a` and deviation `b`, or uniform from `a` up to but not including `b`."""
  generator, element_type = context.environment.generator, instruction.shape.type
  dims = instruction.shape.dims
  if not element_type.is_float:
    span = max(int(b) - int(a), 1)
    offsets = generator.integers(span, size=dims, dtype=np.uint64)
    return numerics.store(context, offsets + np.uint64(int(a) & _DOUBLE_WORD), element_type)
  first, second = numerics.double(a), numerics.double(b)
  if instruction.attrs["distribution"] == "rng_normal":
    return numerics.store(context, first + second * generator.standard_normal(dims), element_type)
  fraction = generator.random(dims)
  result = numerics.store(context, first * (1 - fraction) + second * fraction, element_type)
  return np.where(result == b, a, result)  # Rounding may reach the limit.
