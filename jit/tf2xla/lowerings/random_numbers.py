"""Random numbers. The stateless ops use Philox as TensorFlow's kernels do, and so equal them."""

from collections.abc import Callable, Sequence
import math
from typing import Any, NamedTuple

import numpy as np

from hlox.framework.core.defs import DataType
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import reductions
from hlox.jit.tf2xla.lowerings import searching
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.registry import op
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo.ir import Instruction as Array
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.term import Term
from hlox.xla.hlo.term import where
from hlox.xla.passes.expand import random_numbers as bits

_PHILOX, _AUTO_SELECT = 1, 3
_SCRAMBLING_KEY = 0x02461E29_3EC8F720
_STATEFUL: dict[str, Any] = {"stateful": True, "seed": 0, "seed2": 0}
_SHAPED = shapes.told_by(0)


class _Stream(NamedTuple):
  """A key and a 128-bit counter, as u64 scalars."""

  key: Term
  low: Term
  high: Term

  def blocks(self, positions: Term) -> list[Term]:
    """The four u32 words at each position."""
    return bits.philox(self.key, *bits.advance(self.low, self.high, positions))

  def first(self, count: int) -> list[Term]:
    return self.blocks(Term(self.key.emitter, self.key.emitter.iota(et.U64, (count, 1))))


def _scalars(c: Context, x: Array, count: int, name: str) -> list[Term]:
  common.require(x.shape.dims == (count,), f"'{name}' must have the shape [{count}]: {x.shape}")
  return [
    Term(c, c.reshape(c.slice_axis(x, 0, i, i + 1), ())).convert(et.U64) for i in range(count)
  ]


def _seeded(c: Context, seed: Array) -> _Stream:
  low, high = _scalars(c, seed, 2, "seed")
  words = bits.philox(Term(c, c.constant(_SCRAMBLING_KEY, et.U64)), low, high)
  return _Stream(bits.join(*words[:2]), low.like(0), bits.join(*words[2:]))


def _keyed(c: Context, key: Array, counter: Array, algorithm: Any) -> _Stream:
  common.require(algorithm in (_PHILOX, _AUTO_SELECT), f"algorithm {algorithm} is not Philox")
  if counter.shape.size > 2:  # Other algorithms have longer ones.
    counter = c.slice_axis(counter, 0, 0, 2)
  return _Stream(*_scalars(c, key, 1, "key"), *_scalars(c, counter, 2, "counter"))


def _fresh(c: Context) -> _Stream:
  bounds = [c.constant(bound, et.S64) for bound in (0, et.S64.integer_range[1])]
  return _seeded(c, c.op("rng", *bounds, shape=Shape(et.S64, (2,)), distribution="rng_uniform"))


def _fractions(words: Sequence[Term], element_type: et.ElementType) -> list[Term]:
  """Uniform in [0, 1), from as many low bits as the mantissa has. Narrow floats come as f32."""
  common.require(element_type.is_float, f"there are no uniform fractions of {element_type}")
  width, is_wide = element_type.finfo.nmant, element_type is et.F64
  if is_wide:
    words = [bits.join(words[1], words[0]), bits.join(words[3], words[2])]
  masked = ((word & (1 << width) - 1).convert(et.S64 if is_wide else et.S32) for word in words)
  return [x.convert(et.F64 if is_wide else et.F32) * 2.0**-width for x in masked]


def _normals(words: Sequence[Term], element_type: et.ElementType) -> list[Term]:
  """Box and Muller's method."""
  common.require(element_type.is_float, f"there are no normal numbers of {element_type}")
  fractions, normals = _fractions(words, et.F64 if element_type is et.F64 else et.F32), []
  for first, second in zip(fractions[::2], fractions[1::2], strict=True):
    radius = (-2 * first.apply("maximum", 1e-7).apply("log")).apply("sqrt")
    normals += [radius * (2 * math.pi * second).apply(wave) for wave in ("sine", "cosine")]
  return normals


def _integers(words: Sequence[Term], element_type: et.ElementType) -> list[Term]:
  is_wide = element_type.bits == 64
  common.require(element_type.is_integer, f"there are no random integers of {element_type}")
  return [bits.join(*words[:2]), bits.join(*words[2:])] if is_wide else list(words)


def _per_block(shape: Shape) -> int:
  return 2 if shape.type.bits == 64 else 4


def _cut(c: Context, rows: Array, shape: Shape) -> Array:
  flat = c.slice_axis(c.reshape(rows, (rows.shape.size,)), 0, 0, shape.size)
  return c.convert(c.reshape(flat, shape.dims), shape.type)


def _in_order(
  samples: Callable[[Sequence[Term], et.ElementType], list[Term]],
) -> Callable[[Context, _Stream, Shape], Array]:
  """The distribution that turns each block into the next few elements."""

  def draw(c: Context, stream: _Stream, shape: Shape) -> Array:
    columns = samples(stream.first(-(-shape.size // _per_block(shape))), shape.type)
    return _cut(c, c.concatenate([x.instruction for x in columns], 1), shape)

  return draw


_uniform, _normal, _full_integers = map(_in_order, (_fractions, _normals, _integers))


def _truncated_normal(c: Context, stream: _Stream, shape: Shape) -> Array:
  """Each group of elements takes the first numbers within two deviations from blocks of its own.

  Four blocks hold too few less than once in 10^8 groups, and then the rest of the group is zero.
  """
  width, tries = _per_block(shape), 4
  groups = -(-shape.size // width)
  group, block = (Term(c, c.iota(et.U64, (groups, tries, 1), axis)) for axis in (0, 1))
  columns = _normals(stream.blocks(group * (64 * width) + block), shape.type)
  drawn = c.reshape(c.concatenate([x.instruction for x in columns], 2), (groups, tries * width))
  is_kept = c.lt(c.abs(drawn), 2)
  places = reductions.cumulate(c, c.convert(is_kept, et.S32), 1, "add", exclusive=True)
  dims = (groups, width, tries * width)
  places, drawn = (c.broadcast(x, dims, [0, 2]) for x in (c.select(is_kept, places, -1), drawn))
  chosen = c.select(c.eq(places, c.iota(et.S32, dims, 1)), drawn, 0)
  return _cut(c, common.total(c, chosen, [2]), shape)


def _integers_between(c: Context, stream: _Stream, shape: Shape, low: Array, high: Array) -> Array:
  common.require(not (low.shape.rank or high.shape.rank), "minval and maxval must be scalars")
  least, limit = c.known(low), c.known(high)
  is_ordered = least is None or limit is None or least < limit or not shape.size
  common.require(is_ordered, f"minval {least} must be less than maxval {limit}")
  if shape.size and (least is None or limit is None):
    c.refuse(c.ge(low, high), "minval must be less than maxval")
  unsigned = et.integer(shape.type.bits, signed=False)
  start, end = (Term(c, x).convert(unsigned) for x in (low, high))
  words = Term(c, _full_integers(c, stream, shape.with_type(unsigned)))
  return (words % (end - start) + start).convert(shape.type).instruction


def _result(c: Context, dims: Any, attribute: str = "dtype") -> Shape:
  return Shape(c.type_attr(attribute), tuple(common.dims_of(dims)))


def _stateless(name: str, draw: Callable[..., Array], dtype: Any, extra: str = "") -> None:
  """Declares the op that takes a seed, and its second version, which takes a key and a counter."""
  keyed = "const shape:Tshape, key:uint64, counter:uint64, const alg:int32"

  @op(name, f"const shape:T, seed:Tseed{extra} -> output:dtype", dtype=dtype, **_SHAPED)
  def from_seed(c: Context, dims: Any, seed: Array, *rest: Array) -> Array:
    return draw(c, _seeded(c, seed), _result(c, dims), *rest)

  @op(f"{name}V2", f"{keyed}{extra} -> output:dtype", dtype=dtype, **_SHAPED)
  def from_key(c: Context, dims: Any, key: Array, counter: Array, alg: Any, *rest: Array) -> Array:
    return draw(c, _keyed(c, key, counter, alg), _result(c, dims), *rest)


_stateless("StatelessRandomUniform", _uniform, DataType.FLOAT32)
_stateless("StatelessRandomNormal", _normal, DataType.FLOAT32)
_stateless("StatelessTruncatedNormal", _truncated_normal, DataType.FLOAT32)
_stateless("StatelessRandomUniformFullInt", _full_integers, DataType.UINT64)
_stateless("StatelessRandomUniformInt", _integers_between, REQUIRED, ", minval:dtype, maxval:dtype")


@op("StatelessRandomGetKeyCounter", "seed:Tseed -> key:uint64, counter:uint64")
def key_and_counter(c: Context, seed: Array) -> list[Array]:
  key, *counter = (c.reshape(word.instruction, (1,)) for word in _seeded(c, seed))
  return [key, c.concatenate(counter, 0)]


def _categories(
  c: Context, stream: _Stream, logits: Array, count: Any, type_attr: str = "output_dtype"
) -> Array:
  """Inverts each row's cumulative distribution, in f64. A logit that isn't finite is left out."""
  common.require_rank(logits, 2, "logits")
  batch, classes = logits.shape.dims
  common.require(classes, "there must be a class")
  x = Term(c, logits).convert(et.F64)
  finite = where(x.apply("is-finite"), x, -np.inf).instruction
  highest = common.spread(c, c.reduce(finite, -np.inf, "maximum", [1]), finite, [1])
  sums = reductions.cumulate(c, c.exp(c.subtract(finite, highest)), 1, "add")
  fractions = _uniform(c, stream, Shape(et.F64, (batch, *common.dims_of(count))))
  totals = common.broadcast_to(c, c.slice_axis(sums, 1, classes - 1, classes), fractions.shape.dims)
  chosen = searching.bisect(c, sums, c.multiply(fractions, totals), after_equals=True)
  return c.convert(chosen, c.type_attr(type_attr))


@op(
  "StatelessMultinomial",
  "logits:T, const num_samples:int32, seed:Tseed -> output:output_dtype",
  output_dtype=DataType.INT64,
)
def stateless_multinomial(c: Context, logits: Array, count: Any, seed: Array) -> Array:
  return _categories(c, _seeded(c, seed), logits, count)


@op(
  "_KeyedMultinomial",
  "logits:T, const num_samples:int32, key:uint64, counter:uint64, const alg:int32 -> output:dtype",
  dtype=REQUIRED,
)
def keyed_multinomial(c: Context, logits: Array, count: Any, *keyed: Any) -> Array:
  """What the kernel of Multinomial runs, at its place in its stream."""
  return _categories(c, _keyed(c, *keyed), logits, count, "dtype")


@op(
  "Multinomial",
  "logits:T, const num_samples:int32 -> output:output_dtype",
  output_dtype=DataType.INT64,
  **_STATEFUL,
)
def multinomial(c: Context, logits: Array, count: Any) -> Array:
  return _categories(c, _fresh(c), logits, count)


@op(
  "RandomUniform RandomStandardNormal",
  "const shape:T -> output:dtype",
  dtype=REQUIRED,
  **_SHAPED,
  **_STATEFUL,
)
def random(c: Context, dims: Any) -> Array:
  result = _result(c, dims)
  distribution = "rng_uniform" if c.node.op == "RandomUniform" else "rng_normal"
  bounds = [c.constant(bound, result.type) for bound in (0, 1)]
  return c.op("rng", *bounds, shape=result, distribution=distribution)


@op("TruncatedNormal", "const shape:T -> output:dtype", dtype=REQUIRED, **_SHAPED, **_STATEFUL)
def truncated_normal(c: Context, dims: Any) -> Array:
  return _truncated_normal(c, _fresh(c), _result(c, dims))


@op(
  "RandomUniformInt",
  "const shape:T, minval:Tout, maxval:Tout -> output:Tout",
  **_SHAPED,
  **_STATEFUL,
)
def random_integers(c: Context, dims: Any, low: Array, high: Array) -> Array:
  return _integers_between(c, _fresh(c), _result(c, dims, "Tout"), low, high)


@op("RandomShuffle", "value:T -> output:T", **_STATEFUL)
def shuffle(c: Context, x: Array) -> Array:
  if not (x.shape.rank and x.shape.size):
    return x
  keys = _uniform(c, _fresh(c), Shape(et.F64, x.shape.dims[:1]))
  order = c.element(c.op("topk", keys, k=keys.shape.size, largest=True), 1)
  return indexing.take(c, x, order, 0, 0)
