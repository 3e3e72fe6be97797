"""Conversions between every pair of types, reinterpretation, and reduced precision."""

from collections.abc import Iterator
import functools
import math

import numpy as np

from hlox.tests.ops import harness
from hlox.tests.ops import samples
from hlox.tests.ops.harness import Array
from hlox.tests.ops.harness import Case
from hlox.xla.hlo import element_type as et

_ON_PEER = (et.PRED, et.S8, et.S32, et.U32, et.U64, et.F8E4M3FN, et.F16, et.BF16, et.F32, et.C128)


def _saturated(x: float, target: et.ElementType) -> int:
  low, high = samples.integer_range(target)
  return 0 if math.isnan(x) else int(min(max(x, low), high))


def _converted(x: Array, target: et.ElementType) -> Array:
  source = harness.type_of(x)
  if target is et.PRED:
    return np.asarray(harness.wide(x) != 0)
  if source.is_integer or source is et.PRED:
    x = x if source.bits == 64 else harness.wide(x)
    return harness.cast(x.astype(np.float32) if target.is_float and target.bits < 32 else x, target)
  x = harness.wide(x) if target.is_complex else harness.wide(x).real
  if target.is_integer:
    return samples.wrapped([_saturated(number, target) for number in x.tolist()], target)
  return harness.cast(x, target)


def _converts(source: et.ElementType) -> Iterator[Case]:
  (x,) = samples.operands(source, 1)
  if source.bytes == 1 and source not in (et.PRED, et.F8E8M0FNU):  # Whose least value is flushed.
    x[-(1 << source.bits) :] = np.arange(1 << source.bits, dtype=np.uint8).view(x.dtype)
  for target in et.ARRAY_TYPES:
    both_sizes = source in _ON_PEER and target in _ON_PEER
    peer_ulps = 0 if both_sizes and not source.is_complex else None
    large, small = samples.at_both_sizes("convert", [x], _converted(x, target), peer_ulps=peer_ulps)
    yield from (large, small) if both_sizes else (large,)


def _chains() -> Iterator[Case]:
  """s1 has no 1 and f8e5m3fnu no negative number, so the usual shortcuts would be wrong."""
  text = """ENTRY case {
    flags = pred[2] parameter(0)
    x = f8e5m3fnu[2] parameter(1)
    bits = s1[2] convert(flags)
    numbers = s32[2] convert(bits)
    opposite = f8e5m3fnu[2] negate(x)
    sum = f8e5m3fnu[2] add(x, opposite)
    again = f8e5m3fnu[2] negate(opposite)
    ROOT all = (s32[2], f8e5m3fnu[2], f8e5m3fnu[2]) tuple(numbers, sum, again)
  }"""
  x, lost = (harness.cast([0, number], et.F8E5M3FNU) for number in (2, math.nan))
  yield Case(
    "chains", text, [np.array([True, False]), x], [np.array([-1, 0], np.int32), lost, lost]
  )


def _bitcast_converts() -> Iterator[Case]:
  for count in (3, 301):
    data = harness.generator(count).integers(0, 256, (count, 8), np.uint8)
    for element_type in (t for t in (*harness.FLOATS, *harness.INTEGERS) if t.bits >= 8):
      x = data.view(element_type.dtype)
      if element_type.is_float:  # A processor may quieten a NaN that it only moves.
        x = np.where(np.isnan(harness.wide(x)), harness.cast(1, element_type), x)
      same_width = x.view(f"i{x.itemsize}")
      yield harness.op_case("bitcast-convert", [x], same_width)
      yield harness.op_case("bitcast-convert", [same_width], x)
      if x.itemsize > 1:
        pieces = x.view(np.uint8).reshape(*x.shape, -1)
        yield harness.op_case("bitcast-convert", [x], pieces)
        yield harness.op_case("bitcast-convert", [pieces], x)
    yield from _bitcasts_within_bytes(data)


def _bitcasts_within_bytes(data: Array) -> Iterator[Case]:
  def pieces(x: Array, width: int, element_type: et.ElementType) -> Array:
    shifts = np.arange(0, width, element_type.bits, dtype=np.uint8)
    return (x.view(np.uint8)[..., None] >> shifts & element_type.mask).view(element_type.dtype)

  for element_type in (et.S1, et.U2, et.U4, et.F4E2M1FN):
    peer_ulps = 0 if element_type is et.U4 else None
    parts = pieces(data, 8, element_type)
    yield harness.op_case("bitcast-convert", [data], parts, peer_ulps=peer_ulps)
    yield harness.op_case("bitcast-convert", [parts], data, peer_ulps=peer_ulps)
  nibbles = pieces(data, 8, et.S4)
  yield harness.op_case("bitcast-convert", [nibbles.view(et.U4.dtype)], nibbles)
  floats = nibbles.view(et.F4E2M1FN.dtype)
  for x, y in (
    (nibbles, floats),
    (nibbles, pieces(nibbles, 4, et.S2)),
    (floats, pieces(floats, 4, et.U1)),
  ):
    yield harness.op_case("bitcast-convert", [x], y, peer_ulps=None)
    yield harness.op_case("bitcast-convert", [y], x, peer_ulps=None)


def _reduced_precision() -> Iterator[Case]:
  for element_type in (et.F16, et.BF16, et.F32, et.F64):
    (x,) = samples.operands(element_type, 1)
    info = harness.float_info(element_type)
    for exponent_bits, mantissa_bits in ((5, 10), (8, 7), (4, 3), (3, 1), (11, 52)):
      fraction, exponent = np.frexp(harness.wide(x))
      digits = mantissa_bits + 1
      expected = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
      if exponent_bits < info.nexp:
        bias = 2 ** (exponent_bits - 1) - 1
        expected[np.abs(expected) >= 2.0 ** (bias + 1)] *= np.inf
        expected[np.abs(expected) < 2.0 ** (1 - bias)] *= 0
      # Subnormals are rounded at a fixed place, not after so many digits.
      normal = ~(np.abs(harness.wide(x)) < float(info.smallest_normal)) | (x == 0)
      attributes = f"exponent_bits={exponent_bits}, mantissa_bits={mantissa_bits}"
      expected = harness.cast(expected[normal], element_type)
      yield from samples.at_both_sizes("reduce-precision", [x[normal]], expected, attributes)


def _stochastic_converts() -> Iterator[Case]:
  for source, target in ((et.F32, et.S8), (et.F32, et.S32), (et.F16, et.S16), (et.F64, et.S64)):
    (x,) = samples.operands(source, 1)
    random = harness.generator(source).integers(0, 1 << source.bits, x.shape, f"u{x.itemsize}")
    numbers = []
    for number, bits in zip(x.tolist(), random.tolist()):
      fraction, whole = math.modf(abs(number))
      away = math.isfinite(number) and bits < int(fraction * 2**source.bits)
      numbers.append(_saturated(math.copysign(whole + away, number), target))
    expected = samples.wrapped(numbers, target)
    yield from samples.at_both_sizes("stochastic-convert", (x, random), expected, peer_ulps=None)


GROUPS = {
  **{f"convert_{t}": functools.partial(_converts, t) for t in et.ARRAY_TYPES},
  "bitcast_convert": _bitcast_converts,
  "chains": _chains,
  "reduce_precision": _reduced_precision,
  "stochastic_convert": _stochastic_converts,
}
