"""Steps that multiply matrices, convolve, transform or factor."""

import math

import numpy as np

from hlox.tests.fuzz import reduction_steps
from hlox.tests.fuzz.scope import require
from hlox.tests.fuzz.scope import Scope
from hlox.tests.fuzz.scope import Value
from hlox.xla.hlo import attributes
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.shape import Shape

MOST_PRODUCTS = 3 * 10**7


def _multipliable(x: Value) -> bool:
  return x.type is not et.PRED and x.type.bits >= 8


def _sum_of_products(result: ir.Instruction, x: Value, y: Value, terms: int) -> Value:
  bound = x.bound * y.bound * max(terms, 1) * (2 if x.type.is_complex else 1)
  return Value(result, bound, x.finite and y.finite)


def dot(scope: Scope) -> Value:
  x = scope.pick(_multipliable)
  axes = list(scope.shuffled(x.rank)) if scope.chance(0.6) else list(range(x.rank))
  contracting = tuple(
    axes.pop() for _ in range(min(scope.random.choice((0, 1, 1, 1, 1, 2)), x.rank))
  )
  batch = tuple(axes[: scope.random.choice((0, 0, 1, 2))])
  shared = [x.dims[axis] for axis in batch + contracting]
  terms, size = scope.most(math.prod(x.dims[axis] for axis in contracting)), scope.most(x.size)
  room = scope.settings.size // max(scope.most(math.prod(shared)), size // max(terms, 1), 1)
  free = scope.any_dims(scope.random.choice((0, 1, 1, 1, 2)), max(room, 3))
  require(size * scope.most(math.prod(free)) <= MOST_PRODUCTS)
  sizes = [*shared, *free]
  places = scope.shuffled(len(sizes)) if scope.chance(0.6) else tuple(range(len(sizes)))
  x = scope.with_room(x, terms, 2)
  y = scope.pick_as(x.type, tuple(sizes[places.index(axis)] for axis in range(len(sizes))))
  y = scope.with_room(y, terms, 2)
  require(y.type is x.type)
  sides = [(x, batch, contracting), (y, places[: len(batch)], places[len(batch) : len(shared)])]
  scope.random.shuffle(sides)
  result = scope.emit(
    "dot",
    *(side[0] for side in sides),
    lhs_batch_dims=sides[0][1],
    lhs_contracting_dims=sides[0][2],
    rhs_batch_dims=sides[1][1],
    rhs_contracting_dims=sides[1][2],
  )
  return _sum_of_products(result, x, y, terms)


def narrow_layer(scope: Scope) -> Value:
  """A product of 8- or 16-bit operands that is large enough for the library, and an epilogue."""
  narrow = (et.S8, et.U8, et.BF16, et.F16, et.F32)
  types = scope.random.choice([narrow[:2], narrow[2:3], narrow])
  rows = scope.random.choice((1, 3, 5, 49, 130))
  depth, columns = scope.random.randint(1, 300), scope.random.choice((7, 24, 80, 100, 192))
  if scope.settings.symbols:
    rows = scope.random.choice(scope.settings.symbols.sizes)
  require(max(scope.most(rows), columns) * depth <= scope.settings.size)
  sides = [
    scope.within(scope.pick_as(scope.random.choice(types), dims), 100)
    for dims in ((rows, depth), (depth, columns))
  ]
  wide = et.S32 if all(x.type.is_integer for x in sides) else et.F32
  operands = [
    Value(scope.emit("convert", x, shape=Shape(wide, x.dims)), 255, x.finite) for x in sides
  ]
  result = scope.emit("dot", *operands, lhs_contracting_dims=(1,), rhs_contracting_dims=(0,))
  product = _sum_of_products(result, *operands, depth)
  bias = scope.broadcast(scope.pick_as(wide, (columns,)), product.dims, (1,))
  return scope.select_from("maximum", product, bias)


def convolution(scope: Scope) -> Value:
  """Its operands are finite, as padding and holes may be multiplied or skipped."""
  x = scope.finite(scope.pick(lambda x: 2 <= x.rank <= 5 and x.size and _multipliable(x)))
  rank = x.rank
  if scope.chance(0.5):  # NHWC and HWIO.
    inputs = outputs = (0, rank - 1, *range(1, rank - 1))
    kernels = (rank - 2, rank - 1, *range(rank - 2))
  else:
    inputs, kernels, outputs = (scope.shuffled(rank) for _ in range(3))
  batch, features, *spatial = (x.dims[axis] for axis in inputs)
  feature_groups = batch_groups = 1
  if scope.chance(0.35):
    feature_groups = scope.random.choice([features, *(g for g in (2, 3) if features % g == 0)])
  elif scope.chance(0.2):
    batch_groups = scope.random.choice([batch, *(g for g in (2, 3) if batch % g == 0)])
  if scope.chance(0.15):  # Padding that could be part of the window.
    padding = [attributes.PaddingDimension()] * rank
    for axis in inputs[2:]:
      padding[axis] = attributes.PaddingDimension(*(scope.random.randint(0, n) for n in (2, 2, 1)))
    x = scope.select_from("pad", x, scope.full(0, x.type), padding=tuple(padding))
    spatial = [x.dims[axis] for axis in inputs[2:]]
  groups, dilated = feature_groups * batch_groups, scope.chance(0.4)
  window = tuple(
    reduction_steps.any_window(scope, size, dilated=dilated)._replace(reversed=scope.chance(0.1))
    for size in spatial
  )
  multiplier = scope.random.choice((1, 1, 2, 3) if groups != 1 else (1, 3, 8, 17, 32, features))
  sizes = [features // feature_groups, groups * multiplier, *(w.size for w in window)]
  taps = math.prod(sizes[2:])
  terms = scope.most(sizes[0] * taps)
  require(scope.most(x.size * multiplier * taps) <= MOST_PRODUCTS)
  x = scope.with_room(x, terms, 2)
  kernel = scope.pick_as(x.type, tuple(sizes[kernels.index(axis)] for axis in range(rank)))
  kernel = scope.with_room(scope.finite(kernel), terms, 2)
  require(kernel.type is x.type)
  if rank > 2 and scope.chance(0.15):  # As in the gradient of a convolution.
    kernel = scope.select_from("reverse", kernel, dimensions=tuple(sorted(kernels[2:])))
  labels = attributes.ConvolutionDimensions(
    *(inputs[0], inputs[1], inputs[2:]),
    *(kernels[0], kernels[1], kernels[2:]),
    *(outputs[0], outputs[1], outputs[2:]),
  )
  result = scope.emit(
    "convolution",
    x,
    kernel,
    window=window,
    dim_labels=labels,
    feature_group_count=feature_groups,
    batch_group_count=batch_groups,
  )
  return _sum_of_products(result, x, kernel, terms)


def _pick_small_floats(scope: Scope, rank: int) -> Value:
  x = scope.pick(lambda x: x.rank >= rank and x.size)
  x = scope.within(scope.finite(scope.cast(x, scope.random.choice((et.F32, et.F64)))), 8)
  # The tiniest floats saturate at 7.5, which would be a tie for `_nearest`.
  return scope.like(scope.emit("floor", x), x)


def _nearest(scope: Scope, almost_whole: ir.Instruction, bound: int, finite: bool = True) -> Value:
  rounded = Value(scope.emit("round-nearest-even", almost_whole), bound, finite)
  return scope.canonical(rounded)


def fourier_round_trip(scope: Scope) -> Value:
  x = _pick_small_floats(scope, 1)
  lengths = x.dims[-scope.random.randint(1, min(x.rank, 3)) :]
  real = scope.chance(0.5)
  result = (x if real else scope.cast(x, et.COMPLEX_OF[x.type])).instruction
  for fft_type in ("RFFT", "IRFFT") if real else ("FFT", "IFFT"):
    result = scope.emit("fft", result, fft_type=fft_type, fft_length=lengths)
  return _nearest(scope, result if real else scope.emit("real", result), x.bound)


def cholesky_solve(scope: Scope) -> Value:
  """Factors l @ l.T, where l has a unit diagonal, and solves with the factor."""
  x = _pick_small_floats(scope, 2)
  left_side = scope.chance(0.5)
  size = scope.random.randint(1, 4)
  x = scope.fit(x, (*x.dims[:-2], *((size, x.dims[-1]) if left_side else (x.dims[-2], size))))
  factor = np.tril(scope.numpy_random().integers(-1, 2, (*x.dims[:-2], size, size)), -1) + np.eye(
    size
  )
  a = scope.source((factor @ factor.swapaxes(-1, -2)).astype(x.type.dtype))
  lower = scope.chance(0.5)
  result = scope.emit(
    "triangular-solve",
    scope.emit("cholesky", a, lower=lower),
    x,
    left_side=left_side,
    lower=lower,
    unit_diagonal=scope.chance(0.5),
    transpose_a=scope.random.choice(("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")),
  )
  return _nearest(scope, result, x.bound << size)


def batch_norm(scope: Scope) -> Value:
  x = _pick_small_floats(scope, 1)
  axis = scope.random.randrange(x.rank)
  vector = (x.dims[axis],)
  scale, offset, mean = (_small_like(scope, x, vector) for _ in "abc")
  operands = (x, scale, offset, mean, scope.full(0.125, x.type, vector))
  shape = Shape(x.type, x.dims)
  result = scope.emit(
    "batch-norm-inference", *operands, shape=shape, epsilon=0.125, feature_index=axis
  )
  return _nearest(scope, result, 16 * 8 * 2 + 8)


def batch_norm_training(scope: Scope) -> Value:
  """Each feature has as many 1s as -1s, so its mean is 0 and its variance 1."""
  x = _pick_small_floats(scope, 2)
  one, minus_one = scope.full_like(1, x), scope.full_like(-1, x)
  signs = scope.emit("select", scope.compare(x, one, "GT"), one, minus_one)
  both = scope.emit("concatenate", signs, scope.emit("negate", signs), dimensions=(0,))
  axis = scope.random.randrange(1, x.rank)
  scale, offset = (_small_like(scope, x, (x.dims[axis],)) for _ in "ab")
  attrs = {"epsilon": 2**-20, "feature_index": axis}
  results = scope.emit("batch-norm-training", both, scale, offset, **attrs)
  result = scope.element(results, scope.random.randrange(3))
  return _nearest(scope, result, 16, finite=not x.instruction.shape.is_symbolic)  # It may be empty.


def batch_norm_gradient(scope: Scope) -> Value:
  """The gradient of the scale or of the offset. That of the input is no whole number."""
  x = _pick_small_floats(scope, 1)
  axis = scope.random.randrange(x.rank)
  vector, terms = (x.dims[axis],), x.size // x.dims[axis]
  require(terms <= 2000)
  scale, mean, gradient = (_small_like(scope, x, dims) for dims in (vector, vector, x.dims))
  operands = (x, scale, mean, scope.full(0.125, x.type, vector), gradient)
  results = scope.emit("batch-norm-grad", *operands, epsilon=0.125, feature_index=axis)
  return _nearest(scope, scope.element(results, scope.random.choice((1, 2))), terms * 16 * 8 * 2)


def _small_like(scope: Scope, x: Value, dims: tuple[int, ...]) -> Value:
  return scope.within(scope.finite(scope.pick_as(x.type, dims)), 8)


STEPS = {dot: 4, convolution: 2, narrow_layer: 1}
RARE_STEPS = {
  fourier_round_trip: 1,
  cholesky_solve: 1,
  batch_norm: 1,
  batch_norm_training: 1,
  batch_norm_gradient: 1,
}
