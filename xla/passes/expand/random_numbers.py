"""Counter-based random numbers, after Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".

rng-bit-generator orders its words and advances its state as XLA does, so it gives the same bits.
"""

from collections.abc import Sequence
import functools
import math

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import sizes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes.expand import formula

_THREEFRY_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_THREEFRY_PARITY = 0x1BD11BDA
_PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def _halves(x: Term) -> tuple[Term, Term]:
  return x.convert(et.U32), (x >> 32).convert(et.U32)


def join(low: Term, high: Term) -> Term:
  return low.convert(et.U64) | high.convert(et.U64) << 32


def advance(low: Term, high: Term, steps: Term | int) -> tuple[Term, Term]:
  """Adds to a 128-bit counter."""
  total = low + steps
  return total, high + (total < low).convert(et.U64)


def _threefry(key: Term, counter: Term) -> list[Term]:
  """Two u32 words for each u64 counter."""
  return threefry(*_halves(key), *_halves(counter))


def threefry(first_key: Term, second_key: Term, x: Term, y: Term) -> list[Term]:
  """Threefry-2x32 with 20 rounds, on u32 words."""
  keys = (first_key, second_key, first_key ^ second_key ^ _THREEFRY_PARITY)
  x, y = x + keys[0], y + keys[1]
  for number in range(20):
    distance = _THREEFRY_ROTATIONS[number % 8]
    x += y
    y = (y << distance | y >> 32 - distance) ^ x
    if number % 4 == 3:
      injection = number // 4 + 1
      x, y = x + keys[injection % 3], y + (keys[(injection + 1) % 3] + injection)
  return [x, y]


def philox(key: Term, low: Term, high: Term) -> list[Term]:
  """Four u32 words for each 128-bit counter."""
  keys, words = list(_halves(key)), [*_halves(low), *_halves(high)]
  for _ in range(10):
    low0, high0 = _halves(words[0].convert(et.U64) * _PHILOX_MULTIPLIERS[0])
    low1, high1 = _halves(words[2].convert(et.U64) * _PHILOX_MULTIPLIERS[1])
    words = [high1 ^ words[1] ^ keys[0], low1, high0 ^ words[3] ^ keys[1], low0]
    keys = [word + step for word, step in zip(keys, _PHILOX_KEY_STEPS)]
  return words


def _state_words(e: Emitter, state: Instruction) -> list[Term]:
  return [Term(e, e.reshape(e.slice_axis(state, 0, i, i + 1), ())) for i in range(state.shape.size)]


def _numbered(e: Emitter, dims: Sequence[int]) -> Term:
  """0, 1, 2 and so on, in row-major order."""
  return Term(e, e.reshape(e.iota(et.U64, (math.prod(dims),)), dims))


def _interleave(e: Emitter, words: Sequence[Term], length: int, dims: Sequence[int]) -> Instruction:
  """Deals words of shape [a, blocks, 1, b] out along their second axis, and cuts it to `length`."""
  before, blocks, _, after = words[0].instruction.shape.dims
  joined = e.concatenate([word.instruction for word in words], 2)
  joined = e.reshape(joined, (before, blocks * len(words), after))
  return e.reshape(e.slice_axis(joined, 1, 0, length), dims)


def _threefry_bits(
  e: Emitter, key: Term, counter: Term, shape: Shape
) -> tuple[Instruction, Term | int]:
  """Random bits, and the number of blocks that they took."""
  if shape.type.bits == 64:
    return join(*_threefry(key, _numbered(e, shape.dims) + counter)).instruction, shape.size
  if shape.is_symbolic and shape.rank > 1:
    return _threefry_bits_one_by_one(e, key, counter, shape.dims)
  # A block's two words are neighbours along the first even axis, or else along the longest.
  dims = shape.dims or (1,)
  axis = next((a for a, size in enumerate(dims) if size % 2 == 0), dims.index(max(dims)))
  blocks = (math.prod(dims[:axis]), (dims[axis] + 1) // 2, 1, math.prod(dims[axis + 1 :]))
  words = _threefry(key, _numbered(e, blocks) + counter)
  return _interleave(e, words, dims[axis], shape.dims), math.prod(blocks)


def _threefry_bits_one_by_one(
  e: Emitter, key: Term, counter: Term, dims: Sequence[int]
) -> tuple[Instruction, Term]:
  """The same bits where only the run knows that axis. Each element works out its own block."""

  def scalar(size: int) -> Term:
    return Term(e, e.constant(size, et.U64))

  longest = scalar(functools.reduce(sizes.maximum, dims))
  lengths = list(map(scalar, dims))
  tests = [(x & 1) < 1 for x in lengths] + [x >= longest for x in lengths]
  length, after = longest, longest
  for number, test in reversed(list(enumerate(tests))):
    axis = number % len(dims)
    length = where(test, lengths[axis], length)
    after = where(test, scalar(math.prod(dims[axis + 1 :])), after)
  pairs, place = (length + 1) >> 1, _numbered(e, dims)
  line, along = place / after / length, place / after % length
  first, second = _threefry(key, (line * pairs + (along >> 1)) * after + place % after + counter)
  lines = scalar(math.prod(dims)) / length.apply("maximum", 1)
  return where((along & 1) > 0, second, first).instruction, lines * pairs


def _philox_bits(
  e: Emitter, key: Term, low: Term, high: Term, shape: Shape
) -> tuple[Instruction, int]:
  """Random bits, and the number of blocks that they took."""
  blocks = -(-shape.size // (2 if shape.type.bits == 64 else 4))
  words = philox(key, *advance(low, high, _numbered(e, (1, blocks, 1, 1))))
  if shape.type.bits == 64:
    words = [join(*words[:2]), join(*words[2:])]
  return _interleave(e, words, shape.size, shape.dims), blocks


def _rng_bit_generator(e: Emitter, instruction: Instruction) -> Instruction:
  (state,), shape = instruction.operands, instruction.shape.elements[1]
  if not shape.size:
    return e.tuple_of([state, e.full(shape, 0)])
  key, low, *rest = _state_words(e, state)
  high = rest[0] if rest else key
  if instruction.attrs["algorithm"] == "rng_three_fry":
    bits, blocks = _threefry_bits(e, key, low, shape)
  else:
    bits, blocks = _philox_bits(e, key, low, high, shape)
  words = [key, *advance(low, high, blocks)][: state.shape.size]
  state = e.concatenate([e.reshape(word.instruction, (1,)) for word in words], 0)
  return e.tuple_of([state, e.convert(bits, shape.type)])


def _fraction(low: Term, high: Term, element_type: et.ElementType) -> Term:
  """Uniform in [0, 1), from as many bits as the type holds exactly."""
  if element_type is et.F64:
    return (join(low, high) >> 11).convert(et.S64).convert(et.F64) * 2.0**-53
  return (low >> 8).convert(et.S32).convert(et.F32) * 2.0**-24


def _rng(e: Emitter, instruction: Instruction) -> Instruction:
  """Each element takes a Philox block of its own, so that all of this fuses into one loop."""
  shape = instruction.shape
  low, high = _state_words(e, e.op("rng-get-and-update-state", delta=shape.size))
  words = philox(low.like(0), *advance(low, high, _numbered(e, shape.dims)))
  a, b = (formula.widened(e, operand) for operand in instruction.operands)
  if not shape.type.is_float:
    start = a.convert(et.U64)
    span = where(a < b, b.convert(et.U64) - start, 1)
    return (start + join(*words[:2]) % span).convert(shape.type).instruction
  fraction = _fraction(words[0], words[1], a.type)
  if instruction.attrs["distribution"] == "rng_normal":  # Box and Muller's method.
    radius = (-2 * (1 - fraction).apply("log")).apply("sqrt")
    angle = _fraction(words[2], words[3], a.type) * (2 * math.pi)
    return (a + b * (radius * angle.apply("cosine"))).convert(shape.type).instruction
  # b - a might overflow. Rounding may reach either limit, of which only `a` belongs to the range.
  value = (a * (1 - fraction) + b * fraction).convert(shape.type)
  least, limit = instruction.operands
  return where((value < least) | (value >= limit), least, value).instruction


EXPANSIONS: dict[str, formula.Expansion] = {"rng": _rng, "rng-bit-generator": _rng_bit_generator}
