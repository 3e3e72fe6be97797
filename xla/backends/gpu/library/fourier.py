"""Gives Fourier transforms to cuFFT, or writes them as complex ones made of small products."""

import math

import numpy as np

from hlox.xla.backends.gpu.library import call
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.kernels.records import gpu as records

FUNCTION = "cufft_transform"

_RADIX = 16
_LARGEST_PRIME = 256  # Its matrix is a constant of the program.

_Parts = list[Instruction]  # The real one and the imaginary one.


def expand(op: Instruction, *, has_cufft: bool) -> Instruction | None:
  kind, lengths = op.attrs["fft_type"], op.attrs["fft_length"]
  if not (op.shape.size and op.operands[0].shape.size):
    return None
  if not has_cufft and any(max(_factors(n), default=1) > _LARGEST_PRIME for n in lengths):
    return None
  e, x, is_inverse = Emitter(), op.operands[0], kind.startswith("I")
  last, is_native = x.shape.rank - 1, has_cufft and lengths[-1] > 1
  if kind == "RFFT" and is_native:
    (pairs,) = _call(e, kind, x, [x.shape.with_dims((*op.shape.dims, 2))], lengths)
    return e.op("bitcast", pairs, shape=op.shape)
  if kind == "RFFT":
    pairs = _interleave(e, [x, e.like(x, 0)])
  else:
    pairs = bitcast(x, Shape(et.REAL_PART[x.shape.type], (*x.shape.dims, 2)))
  if kind == "IRFFT" and is_native:
    pairs = _hermitian(e, e.multiply(pairs, 1 / math.prod(lengths)), lengths)
    return _call(e, kind, pairs, [pairs.shape, op.shape], lengths)[1]
  if kind == "IRFFT":
    pairs = _one_sided(e, pairs, lengths[-1])
  pairs = (_by_library if has_cufft else _by_products)(e, pairs, lengths, is_inverse=is_inverse)
  if is_inverse:
    pairs = e.multiply(pairs, 1 / math.prod(lengths))
  if kind == "IRFFT":
    return _split(e, pairs)[0]
  return e.op("bitcast", e.slice_axis(pairs, last, 0, op.shape.dims[last]), shape=op.shape)


def bitcast(x: Instruction, shape: Shape) -> Instruction:
  """Between complex numbers and their parts. There and back is nothing, so kernels fuse across."""
  if x.opcode == "bitcast" and x.operands[0].shape == shape:
    return x.operands[0]
  return make.op("bitcast", x, shape=shape)


def _interleave(e: Emitter, parts: _Parts) -> Instruction:
  dims = parts[0].shape.dims
  return e.concatenate([e.reshape(part, (*dims, 1)) for part in parts], len(dims))


def _split(e: Emitter, pairs: Instruction) -> _Parts:
  dims = pairs.shape.dims[:-1]
  return [e.reshape(e.slice_axis(pairs, len(dims), k, k + 1), dims) for k in range(2)]


def _one_sided(e: Emitter, pairs: Instruction, length: int) -> Instruction:
  """A term and its missing conjugate add up to twice its real part, so it stands for both."""
  dims, axis = pairs.shape.dims, pairs.shape.rank - 2
  frequency = e.iota(et.S64, dims, axis)
  is_alone = e.or_(e.eq(frequency, 0), e.eq(e.add(frequency, frequency), length))
  padding = [(0, 0, 0)] * axis + [(0, length - dims[axis], 0), (0, 0, 0)]
  return e.pad(e.select(is_alone, pairs, e.add(pairs, pairs)), 0, padding)


def _by_library(
  e: Emitter, pairs: Instruction, lengths: tuple[int, ...], *, is_inverse: bool
) -> Instruction:
  if math.prod(lengths) == 1:
    return pairs
  return _call(e, "IFFT" if is_inverse else "FFT", pairs, [pairs.shape], lengths)[0]


def _call(
  e: Emitter, kind: str, x: Instruction, results: list[Shape], lengths: tuple[int, ...]
) -> list[Instruction]:
  batch = math.prod(x.shape.dims[: -len(lengths) - (kind != "RFFT")])
  sizes = tuple(n for n in lengths if n > 1)
  record = records.Fourier(x.shape.type.number, records.FourierKind[kind], batch, sizes)
  return call.emit(e, FUNCTION, [x], results, record)


def plan(op: Instruction) -> call.Call:
  """The inverse real transform spoils its operand, which is therefore its first result too."""
  in_place = ((0, 0),) if len(op.shape.elements) > 1 else ()
  return call.Call(FUNCTION, call.emitted_settings(op), in_place=in_place)


def _hermitian(e: Emitter, pairs: Instruction, lengths: tuple[int, ...]) -> Instruction:
  """Keeps the part of a spectrum that gives real numbers. The library is undefined on any other.

  Only the first and middle frequencies of the last axis have their opposites in the array.
  """
  dims, axis = pairs.shape.dims, pairs.shape.rank - 2
  result, others = pairs, range(axis + 1 - len(lengths), axis)
  for frequency in (0, lengths[-1] // 2)[: 2 - lengths[-1] % 2]:
    own = e.reshape(e.slice_axis(pairs, axis, frequency, frequency + 1), (*dims[:axis], 2))
    opposite, is_imaginary = own, e.eq(e.iota(et.S32, own.shape.dims, axis), 1)
    for other in (other for other in others if dims[other] > 1):
      rest = e.reverse(e.slice_axis(opposite, other, 1, dims[other]), [other])
      opposite = e.concatenate([e.slice_axis(opposite, other, 0, 1), rest], other)
    mean = e.multiply(e.add(own, e.select(is_imaginary, e.negate(opposite), opposite)), 0.5)
    kept = e.select(is_imaginary, 0, own) if opposite is own else mean
    starts = [e.constant(frequency * (k == axis), et.S64) for k in range(len(dims))]
    result = e.dynamic_update_slice(result, e.reshape(kept, (*dims[:axis], 1, 2)), starts)
  return result


def _by_products(
  e: Emitter, pairs: Instruction, lengths: tuple[int, ...], *, is_inverse: bool
) -> Instruction:
  parts, dims = _split(e, pairs), pairs.shape.dims[:-1]
  for axis in range(len(dims) - len(lengths), len(dims)):
    before, after = math.prod(dims[:axis]), math.prod(dims[axis + 1 :])
    done, left = 1, dims[axis]
    # Stockham's order: each step takes the slowest digit of the index, and gives the next slowest
    # digit of the frequency. So the result needs no shuffle.
    for radix in _factors(left):
      left //= radix
      parts = [e.reshape(part, (before, radix, left, done * after)) for part in parts]
      parts = _butterflies(e, parts, 1 if is_inverse else -1)
      done *= radix
  return _interleave(e, [e.reshape(part, dims) for part in parts])


def _butterflies(e: Emitter, parts: _Parts, sign: int) -> _Parts:
  """From [before, digit, rest of the index, after] to [before, rest, digit, after]."""
  before, radix, left, after = parts[0].shape.dims

  def turn(values: _Parts, count: int, period: int, axes: tuple[int, int]) -> _Parts:
    shape = values[0].shape
    powers = np.outer(np.arange(count), np.arange(radix)) % period
    roots = np.exp(sign * 2j * np.pi * powers / period)
    c, s = (
      e.broadcast(e.constant(p, shape.type), shape.dims, axes) for p in (roots.real, roots.imag)
    )
    (x, y), times = values, e.multiply
    return [e.subtract(times(x, c), times(y, s)), e.add(times(x, s), times(y, c))]

  spread = [e.broadcast(x, (before, radix, left, radix, after), (0, 1, 2, 4)) for x in parts]
  sums = [e.reduce(terms, 0, "add", (1,)) for terms in turn(spread, radix, radix, (1, 3))]
  return turn(sums, left, radix * left, (1, 2)) if left > 1 else sums


def _factors(n: int) -> list[int]:
  """Each is a prime or at most `_RADIX`. One above `_LARGEST_PRIME` may be neither."""
  factors = []
  while n > 1:
    candidates = (*range(_RADIX, 1, -1), *range(_RADIX + 1, _LARGEST_PRIME + 1), n)
    factors.append(next(k for k in candidates if n % k == 0))
    n //= factors[-1]
  return factors
