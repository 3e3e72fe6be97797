"""Programs that reach each path of the CPU's emitters. All of their arithmetic is exact."""

import jax
from jax import lax
import jax.numpy as jnp
import numpy as np


def _convolve(x, w, groups=1, stride=1):
  numbers = ("NHWC", "HWIO", "NHWC")
  return lax.conv_general_dilated(x, w, (stride, stride), "SAME", None, None, numbers, groups)


def _pool(x, size, stride):
  return lax.reduce_window(x, -np.inf, lax.max, (1, size, size, 1), (1, stride, stride, 1), "SAME")


def _alternating(x, size):
  padding = ((3, 1), (1, 2))
  return lax.reduce_window(
    x, np.float32(100), lambda a, b: b - a, (1, size), (1, 1), padding, (1, 2)
  )


def _compose(f, g):
  """Of the maps `x * f[0] + f[1]`. It is associative, and any change of order shows."""
  return f[0] * g[0], f[1] * g[0] + g[1]


_FIRST_MAP = np.int32(3), np.int32(5)  # It is not neutral, so it must count once.


def _composed(x, *axes):
  return lax.reduce((2 * x + 1, x), _FIRST_MAP, _compose, axes)


def _composed_in_windows(x, window, strides, padding):
  return lax.reduce_window((2 * x + 1, x), _FIRST_MAP, _compose, window, strides, padding)


def _composed_so_far(x):
  return _composed_in_windows(x, (len(x), 1), (1, 1), ((len(x) - 1, 0), (0, 0)))


def _last_positive(x, window, strides):
  def keep(a, b):
    return jnp.where(b > 0, b, a)

  return lax.reduce_window(x, np.float32(-7), keep, window, strides, "SAME")


def _gradient(function):
  return jax.grad(lambda *arrays: function(*arrays).sum(), (0, 1))


def _centred(x, g):
  y = (x - x.max(-1, keepdims=True)) * g
  return y - y.sum(-1, keepdims=True), y.sum(0)


def _attention(q, k, v):
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k)
  return jnp.einsum("bhqk,bkhd->bqhd", jnp.maximum(scores - scores.max(-1, keepdims=True), -9), v)


def _stencil(u):
  def step(_, u):
    return u.at[1:-1, 1:-1].set(jnp.maximum(u[:-2, 1:-1] - u[2:, 1:-1], u[1:-1, :-2] - u[1:-1, 2:]))

  return lax.fori_loop(0, 11, step, u)


def _filter(a, xs):
  def step(state, x):
    state = jnp.clip(a @ state @ a.T + jnp.outer(x, x), -3, 3)
    return state, (state @ x, state.argmax(0))

  return lax.scan(step, a, xs)


def _branching(table, keys):
  def step(table, key):
    return lax.cond(key > 0, lambda: table.at[key].add(table[key - 1] % 5), lambda: table), key

  return lax.scan(step, table, keys)[0]


def _long_chain(x, y):
  for step in range(900):
    x, y = (y + step) ^ x, jnp.roll(x, 1) - y
  return x, y


def _long_body(x, big):
  def step(_, state):
    x, big = state
    return _long_chain(x, big[:5])[0], jnp.roll(big, 1) + x[0]

  return lax.fori_loop(0, 3, step, (x, big))


def _swapping(x, y):
  return lax.fori_loop(0, 41, lambda _, s: (s[1], jnp.roll(s[0], 1), s[1]), (x, y, x))


_INT = np.int32

# By name: the function, and the shape of each argument.
CASES = {
  "elementwise_with_a_tail": (lambda x, y: (x * y + 1, x - y), (100_003,), (100_003,)),
  "mixed_widths": (lambda x, y: jnp.where(x > 0, x, y), (1001, np.int8), (1001, np.float64)),
  "rows_in_tiles": (_centred, (208, 333), (333,)),
  "prime_number_of_rows": (_centred, (211, 333), (333,)),
  "middle_axis": (lambda x: (x.sum(1), x.max((0, 2)), x.sum()), (7, 301, 37)),
  "tiny_last_axis": (lambda x: ((x[None] - x[:, None]) ** 2).sum(1), (130, 3)),
  "short_rows": (lambda x: (x.argmax(1), x.sum(1), x - x.max(1, keepdims=True)), (5003, 11)),
  "rows_to_transpose": (lambda x: [x[:, :n].argmax(1) for n in (7, 13, 17, 45)], (3001, 45)),
  "reductions_in_order": (
    lambda x: [_composed(x, *axes) for axes in ((0, 1, 2), (0,), (2,), (0, 2), (1, 2))],
    (1031, 3, 43, _INT),
  ),
  "scans_in_order": (lambda x: [_composed_so_far(x), _composed_so_far(x[:999])], (33_001, 2, _INT)),
  "large_windows_in_order": (
    lambda x: [_last_positive(x - 3, w, (7, 30)) for w in ((20, 70), (1, 300))],
    (40, 400),
  ),
  "scatter_into_columns": (lambda x, i, u: x.at[:, i].add(u), (90, 9), (300, _INT), (90, 300)),
  "argmax": (lambda x: (x.argmax(0), x.argmin(1), x.argmax()), (150, 501)),
  "transposes": (lambda x, y: (x.T + y, x[:, :3].T), (1003, 150), (150, 1003)),
  "interleaving": (lambda x: jnp.stack([x[::2], x[1::2], x[::-2]], -1), (2002,)),
  "repeating": (lambda x: jnp.repeat(x, 3)[1:] + jnp.tile(x, 3)[:-1], (401,)),
  "rolls_and_pads": (lambda x: jnp.pad(jnp.roll(x, (5, -3), (0, 1)), 2), (300, 301)),
  "interior_padding": (lambda x: lax.pad(x, np.float32(7), [(1, -1, 2), (-2, 3, 1)]), (30, 41)),
  "halves": (lambda x: jnp.concatenate([x * x, -x]), (100_001,)),
  "many_pieces": (lambda x: jnp.stack([x * n for n in range(14)], 1), (40, 9)),
  "scans": (lambda x: (x.cumsum(0), lax.cummax(x, 1, reverse=True), x.cumsum()), (67, 1003)),
  "long_scans": (lambda x: (x.cumsum(0), lax.cummin(x[1:], 0, reverse=True)), (40_960, 3)),
  "windows_skip_padding": (lambda x: (_alternating(x, 2), _alternating(x, 11)), (40, 21)),
  "gathers": (lambda x, i: (x[i] * 2, x[i, i]), (9, 70), (500, _INT)),
  "lookups_near_and_far": (
    lambda x, y, i: [
      table[places]
      for table in (x, y, x[:5], y[:8], x[:16].astype(_INT))
      for places in (i * 9 + 40, jnp.cumsum(i & 1), 200 - jnp.cumsum(i & 1))
    ],
    (90,),
    (90, np.float64),
    (211, _INT),
  ),
  "lookups_of_short_rows": (
    lambda x, i: (
      [(x[i, :n] ** 2).sum(-1) for n in (2, 3, 5, 8)] + [(x > 0)[i, 1:4] ^ (i < 0)[:, None]]
    ),
    (9, 8),
    (211, _INT),
  ),
  "scatters": (
    lambda x, i, u: (x.at[i].add(u), x.at[i, 2].max(u[:, 0])),
    (6, 70),
    (99, _INT),
    (99, 70),
  ),
  "scatter_of_itself": (lambda x, i: x.at[i].add(x), (400,), (400, _INT)),
  "small_batched_products": (jnp.matmul, (700, 5, 12, np.float64), (700, 12, 7, np.float64)),
  "integer_product": (jnp.matmul, (33, 70, _INT), (70, 45, _INT)),
  "product_in_tiles": (lambda x, w: jnp.maximum((x + 1) @ w, 0).sum(1), (301, 64), (64, 96)),
  "epilogue_in_place": (lambda x, w, b: jnp.maximum(x @ w + b, 0), (70, 600), (600, 400), (400,)),
  "epilogue_with_residual": (lambda x, w: x + 2 * (x @ w), (3, 50, 320), (320, 320)),
  "epilogue_of_two_results": (
    lambda x, w: (y := lax.rem(x @ w, np.float32(7)), y > 2),
    (67, 400),
    (400, 336),
  ),
  "epilogue_in_a_loop": (
    lambda x, w: lax.fori_loop(0, 9, lambda _, w: w - jnp.sign(x.T @ x), w),
    (900, 192),
    (192, 192),
  ),
  "epilogue_of_doubles": (
    lambda x, w, b: x @ w - b[:, None],
    *[(*dims, np.float64) for dims in ((333, 1000), (1000, 40), (333,))],
  ),
  "epilogue_of_a_convolution": (
    lambda x, w: jnp.clip(_convolve(x, w), -9, 9).astype(np.int8),
    (1, 29, 27, 20),
    (3, 3, 20, 80),
  ),
  "epilogue_of_winograd": (
    lambda x, w, y: jnp.maximum(_convolve(x, w) + y, 0),
    (1, 29, 27, 48),
    (3, 3, 48, 144),
    (1, 29, 27, 144),
  ),
  "winograd_in_tiles": (
    lambda x, w: _pool(_convolve(jnp.abs(x), w), 2, 2),
    (16, 22, 21, 32),
    (3, 3, 32, 64),
  ),
  "stacked_layers": (
    lambda x, ws: lax.scan(lambda x, w: (jnp.sign(x @ w), x.sum()), x, ws),
    (70, 320),
    (9, 320, 320),
  ),
  "slices_of_weights": (
    lambda x, ws, i: (x @ ws[1, 2], lax.dynamic_slice_in_dim(ws[2], i, 1)[0] @ x.T),
    (3, 300),
    (3, 4, 300, 300),
    (_INT,),
  ),
  "quantised_layer": (
    lambda x, w, s: jnp.matmul(x, w, preferred_element_type=np.int32) * s,
    (101, 1003, np.int8),
    (1003, 272, np.int8),
    (272,),
  ),
  "quantised_weights": (lambda x, w: x @ w.astype(np.float32), (2, 1003), (1003, 272, np.int8)),
  "attention": (_attention, (4, 48, 3, 16), (4, 48, 3, 16), (4, 48, 3, 16)),
  "depthwise": (_gradient(lambda x, w: _convolve(x, w, 24) ** 2), (2, 13, 14, 24), (5, 3, 1, 24)),
  "pooling": (_gradient(lambda x, w: _pool(_convolve(x, w), 3, 2)), (4, 16, 16, 5), (3, 3, 5, 16)),
  "stencil": (_stencil, (130, 257)),
  "small_matrices_in_a_loop": (_filter, (6, 6, np.float64), (40, 6, np.float64)),
  "update_in_a_branch": (_branching, (9, 300), (50, _INT)),
  "carries_that_swap": (_swapping, (300,), (300,)),
  "outlined_in_a_loop": (_long_body, (5, _INT), (300, _INT)),
  "outlined": (_long_chain, (5, _INT), (5, _INT)),
}
