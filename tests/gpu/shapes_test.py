"""Each kind of kernel at random sizes, which decide how its threads share the work.

Inputs are small whole numbers, so that no order of summing changes a result.
"""

import math
import random

from absl import flags
from absl.testing import absltest
from absl.testing import parameterized
from jax import lax
import jax.numpy as jnp
import ml_dtypes
import numpy as np

from hlox.tests.gpu import compiled

_SEEDS = flags.DEFINE_string("seeds", "0:4", "The first seed and the end, for each kind of kernel.")
_LARGEST = flags.DEFINE_integer("largest", 70_000, "About the most elements in an array.")
_ASSEMBLE = flags.DEFINE_bool("assemble", False, "Whether ptxas must accept each program too.")

_WIDE = (np.float32, np.float32, np.float64, np.int32, np.int64)
_TYPES = (*_WIDE, np.uint8, np.int16, np.float16, ml_dtypes.bfloat16)
_ADDED_AS_VECTORS = (np.float32, np.float16, ml_dtypes.bfloat16)


class Source(random.Random):
  def dims(self, least_rank=1, most_rank=3):
    """Often multiples or neighbours of powers of two, where schedules change."""
    size = _LARGEST.value ** (1 - self.random() ** 2 * 0.7)
    shares = [self.random() ** 2 for _ in range(self.randint(least_rank, most_rank))]
    return [self._extent(size ** (share / sum(shares))) for share in shares]

  def _extent(self, about):
    power = 1 << round(math.log2(about))
    return max(self.choice([power, power, power + 1, power - 1, int(about), int(about) & ~3]), 1)

  def array(self, dims, dtype, end=7):
    return np.random.default_rng(self.getrandbits(32)).integers(end, size=dims).astype(dtype)

  def axes(self, x):
    return tuple(self.sample(range(x.ndim), self.randint(1, x.ndim)))


def elementwise(source):
  dims = source.dims()
  x, y = (source.array(dims, source.choice(_TYPES)) for _ in range(2))
  axis = source.randrange(len(dims))
  row, shift = source.array(dims[-1:], x.dtype), source.randint(0, 9)
  return lambda x, y, row: (jnp.roll(x, shift, axis) + row, jnp.flip(y, axis), x > 3), (x, y, row)


def update(source):
  dims = source.dims()
  x = source.array(dims, source.choice(_TYPES))
  part = source.array([source.choice([n, source.randint(1, n)]) for n in dims], x.dtype, 100)
  starts = source.array([len(dims)], np.int32, 9)
  return lambda x, part, starts: lax.dynamic_update_slice(x, part, starts), (x, part, starts)


def transposition(source):
  x = source.array(source.dims(2, 4), source.choice(_TYPES), 100)
  order = source.sample(range(x.ndim), x.ndim)
  y = source.array(x.transpose(order).shape, source.choice(_TYPES))
  first = source.choice([lambda x: x, lambda x: jnp.roll(x, 1, 0) + x, lambda x: x > jnp.flip(x)])
  return lambda x, y: first(x).transpose(order) + y.astype(x.dtype), (x, y)


def reduction(source):
  x = source.array(source.dims(1, 4), source.choice(_WIDE + (np.uint8, np.int16)))
  function, axes = source.choice([jnp.sum, jnp.sum, jnp.max, jnp.any]), source.axes(x)
  return lambda x: function(x, axes), (x,)


def argmax(source):
  x = source.array(source.dims(), source.choice(_TYPES), source.choice([3, 100]))
  function, axis = source.choice([jnp.argmax, jnp.argmin]), source.randrange(x.ndim)
  return lambda x: function(x, axis), (x,)


def _centred(x, scale):
  shifted = x.max(-1, keepdims=True) - x
  return (shifted * scale + shifted.sum(-1, keepdims=True)) % 8


def rows(source):
  x = source.array(source.dims(2, 3), source.choice(_WIDE))
  extra = source.choice(
    [lambda y: y.max(-1), lambda y: jnp.cumsum(y, -1), lambda y: y[..., ::-1] + y, jnp.argmax]
  )
  return lambda *xs: extra(_centred(*xs)), (x, source.array(x.shape[-1:], x.dtype))


def scan(source):
  x = source.array(source.dims(), source.choice(_WIDE))
  function, axis = source.choice([lax.cumsum, lax.cummax]), source.randrange(x.ndim)
  reverse = source.random() < 0.3
  return lambda x: function(x, axis, reverse), (x,)


def sort(source):
  dims = [max(extent // 2, 1) for extent in source.dims()]
  arrays = [source.array(dims, source.choice(_TYPES), 100) for _ in range(source.randint(1, 3))]
  axis, keys = source.randrange(len(dims)), source.randint(1, len(arrays))
  return lambda *xs: lax.sort(xs, axis, num_keys=keys), arrays


def top_k(source):
  x = source.array(source.dims(1, 2), source.choice(_TYPES), 120)
  k = min(source.choice([1, 3, 16, 100, 700]), x.shape[-1])
  return lambda x: lax.top_k(x, k), (x,)


def gather(source):
  x = source.array(source.dims(1, 2), source.choice(_TYPES), 100)
  axis = source.randrange(x.ndim)
  places = source.array([source.randint(1, 2 * x.shape[axis])], np.int32, x.shape[axis] + 2)
  return lambda x, places: jnp.take(x, places, axis, mode="clip"), (x, places)


def scatter(source):
  updates = source.array(source.dims(1, 2), source.choice(_TYPES))
  length = source.randint(-(-len(updates) // 8), 2 * len(updates))
  x = source.array([length, *updates.shape[1:]], updates.dtype)
  places = source.array([len(updates)], np.int32, length + 2)
  method = source.choice(["add", "max", "set"])
  return lambda x, places, updates: getattr(x.at[places], method)(updates), (x, places, updates)


def embedding(source):
  width, count = source.choice([2, 4, 6, 32, 33]), _LARGEST.value // source.choice([1, 2])
  updates = source.array([count // width, width], source.choice(_ADDED_AS_VECTORS), 2)
  length = source.randint(len(updates) // 100 + 1, len(updates))
  x = source.array([length, width + source.choice([0, 0, 2, 4])], updates.dtype)
  places = source.array([len(updates)], np.int32, len(x) + 2)
  start = source.randint(0, x.shape[1] - width)
  return lambda x, at, new: x.at[at, start : start + width].add(new), (x, places, updates)


def segments(source):
  """Its indices are said to be sorted, which they mostly are."""
  updates = source.array(
    [source.choice([3, 8, 10]) * 2048, *source.choice([(), (), (3,)])], source.choice(_WIDE)
  )
  x = source.array([source.choice([1, 50, 1500]), *updates.shape[1:]], updates.dtype)
  places = np.sort(source.array([len(updates)], np.int32, len(x) + 4)) - 2
  places[:: source.choice([3, 1000])] = len(x) - 1
  method = source.choice(["add", "max"])

  def function(x, places, updates):
    return getattr(x.at[places], method)(
      updates, indices_are_sorted=True, wrap_negative_indices=False
    )

  return function, (x, places, updates)


def routing(source):
  length = source.choice([2, 8, 9, 33, 64, 300])
  x = source.array([source.randint(128, 300), length], source.choice(_TYPES), 100) - 50
  k = min(source.randint(1, 8), length)
  return lambda x: lax.top_k(x, k), (x,)


def ensemble(source):
  x, table = source.array(source.dims(1, 2), np.int32), source.array([16], np.int32)
  scales = source.array([source.randint(9, 21)], np.int32)

  def function(x, table, scales):
    def step(state, scale):
      a, b, total = state
      return (b, (table[a + b] + scale * x) % 8, total + scale), None

    return lax.scan(step, (x, 7 - x, np.int32(0)), scales)[0]

  return function, (x, table, scales)


def network(source):
  """Values with several users, among which are sums over their columns."""
  dims, dtype = source.dims(2, 3), source.choice(_WIDE)
  arrays = [source.array(dims, dtype) for _ in range(3)]
  axes = [source.axes(arrays[0]), tuple(range(len(dims) - 1))]
  steps = [
    lambda x, y: (x + y) % 8,
    lambda x, y: (x * y - y * 2) % 8,
    lambda x, y: jnp.where(x > y, x, 7 - y),
    lambda x, y: lax.optimization_barrier(x),
    lambda x, y: x.at[x[(0,) * x.ndim].astype(int)].set(y[0]),
    *[lambda x, y, a=a: (x + (x * y).sum(a, keepdims=True)) % 8 for a in axes * 2],
    *[lambda x, y, a=a: x.max(a, keepdims=True) - jnp.minimum(x, y) for a in axes],
  ]
  plan = [(source.choice(steps), *source.choices(range(1, 4 + n), k=2)) for n in range(10)]

  def function(*values):
    values = list(values)
    for step, first, second in plan:
      values.append(step(values[-first], values[-second]).astype(dtype))
    return values[-1], [value.sum(axes[1]) for value in values[1::2]]

  return function, arrays


def loop(source):
  x = source.array([max(extent // 3, 1) for extent in source.dims(2, 2)], source.choice(_WIDE))
  scales = source.array([source.randint(1, 7), x.shape[1]], x.dtype)

  def step(x, scale):
    x = _centred(x, scale).astype(x.dtype)
    return x, x.sum(0)

  return lambda x, scales: lax.scan(step, x, scales), (x, scales)


def several(source):
  kinds = [elementwise, update, reduction, reduction, argmax, scan, scatter, gather]
  cases = [kind(source) for kind in source.choices(kinds, k=3)]

  def function(*arguments):
    given = iter(arguments)
    return [part(*(next(given) for _ in own)) for part, own in cases]

  return function, [x for _, own in cases for x in own]


_KINDS = (
  *(elementwise, update, transposition, reduction, argmax, rows, scan),
  *(sort, top_k, gather, scatter, embedding, segments, routing, ensemble, network, loop, several),
)


class ShapesTest(compiled.KernelTest):
  @parameterized.named_parameters((kind.__name__, kind) for kind in _KINDS)
  def test_agrees_with_the_interpreter(self, kind):
    self.enter_context(compiled.tuned("traffic", min_elements=1000, min_repeated_elements=100))
    for seed in range(*map(int, _SEEDS.value.split(":"))):
      with self.subTest(seed=seed):
        function, arguments = kind(Source(f"{kind.__name__} {seed}"))
        text = compiled.hlo(function, *arguments)
        self.assert_agrees(text, arguments)
        if _ASSEMBLE.value:
          compiled.assemble(compiled.for_gpu(text).ptx)


if __name__ == "__main__":
  absltest.main()
