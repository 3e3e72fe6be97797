"""Functions to export with symbolic shapes: (function, a shape for each argument, options).

An argument is f32, unless its shape begins with a dtype and a colon.
"""

import functools

import jax
from jax import lax
import jax.numpy as jnp
import numpy as np


def _weights(*dims):
  return np.random.default_rng(dims).normal(size=dims).astype(np.float32) / 3


def _mlp(x):
  return jax.nn.log_softmax(jax.nn.gelu(x @ _weights(8, 16) + _weights(16)) @ _weights(16, 4))


def _cnn(x, kernel):
  x = lax.conv_general_dilated(
    x, kernel, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
  )
  x = lax.reduce_window(jax.nn.relu(x), -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
  return x.mean((1, 2))


def _attention(x):
  batch, length, width = x.shape
  x = jax.nn.standardize(x) + jnp.sin(jnp.arange(length))[:, None]
  q, k, v = (y.reshape(batch, length, 2, 4) for y in jnp.split(x @ _weights(8, 24), 3, -1))
  return jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(batch, -1, width)


def _rnn(xs):
  def step(state, x):
    state = jnp.tanh(state @ _weights(4, 4) + x)
    return state, state.sum(1)

  return lax.scan(step, jnp.zeros(xs.shape[1:]), xs)


def _embedding(ids):
  rows = jnp.asarray(_weights(7, 5))[ids]
  return (rows * (ids > 0)[..., None]).sum(1) / ids.shape[1], jax.nn.one_hot(ids, 3)


def _branches(x):
  y = lax.cond(x.sum() > 0, lambda: x[1:] * 2, lambda: x[:-1] - x.shape[0])
  return lax.switch(x.shape[0] % 3, [jnp.sin, jnp.cos, lambda z: z[::-1]], y)


def _loops(x):
  y = lax.fori_loop(0, x.shape[0], lambda i, y: y.at[i].add(y[i - 1] / 2), x)
  return lax.while_loop(lambda z: abs(z).max() > 0.5, lambda z: z / 2, y)


def _random(x, impl):
  key = jax.random.key(1, impl=impl)
  return x + jax.random.normal(key, x.shape), jax.random.randint(key, x.shape[:1], 0, 9)


def _arithmetic_on_sizes(x):
  a, b = x.shape
  dims = [(a - 3) // 2 + 2, (a - b) % 3, a * b // 4, jax.core.max_dim(a - b, 0), a // b, a % b]
  return [jnp.ones(dim) for dim in dims], jnp.array(dims)


def _special(x):
  functions = [jax.scipy.special.erf, jnp.arcsin, jnp.sinh, jnp.arcsinh, jax.scipy.special.erfinv]
  return [f(jnp.tanh(x) * 0.9) for f in (*functions, jnp.expm1, jnp.round, jnp.arctan)]


def _types(x):
  narrow = x.astype(jnp.bfloat16) * jnp.asarray([1.5, -2, 3], jnp.bfloat16)
  mask = jnp.where(np.array([True, False, True]), narrow, 0).astype(np.float32)
  return mask, lax.bitcast_convert_type(x, np.uint8), x * (1 + 2j) + np.complex64([1j, 2, 3])


def _linear_algebra(x):
  a = x @ x.mT + jnp.eye(x.shape[-2])
  return jnp.linalg.cholesky(a), jnp.linalg.solve(a, x), jnp.linalg.eigvalsh(a)


def _gradient(function):
  def loss(*args):
    return sum((y**2).mean() for y in jax.tree.leaves(function(*args)))

  return lambda *args: jax.grad(loss, range(len(args)))(*args)


PROGRAMS = {
  "mlp": (_mlp, ["b, 8"]),
  "mlp_gradient": (_gradient(_mlp), ["b, 8"]),
  "cnn": (_cnn, ["b, 9, 8, 3", "3, 3, 3, 4"]),
  "cnn_gradient": (_gradient(_cnn), ["b, 9, 8, 3", "3, 3, 3, 4"]),
  "cnn_of_any_image": (_cnn, ["2, n, b, 3", "3, 3, 3, 4"]),
  "attention": (_attention, ["b, n, 8"]),
  "attention_gradient": (_gradient(_attention), ["b, n, 8"]),
  "rnn": (_rnn, ["n, b, 4"]),
  "rnn_gradient": (_gradient(_rnn), ["n, b, 4"]),
  "embedding": (_embedding, ["int32: b, n"]),
  "branches": (_branches, ["b + 1, 2"]),
  "loops": (_loops, ["b, n"]),
  "cumulative": (lambda x: (x.cumsum(1), lax.cummax(x, 0, reverse=True)), ["b, n"]),
  "sorts": (lambda x: (jnp.sort(x, 0), x.argsort(), x.argmax(1)), ["b, n"]),
  "top_k": (lambda x: (lax.top_k(x, 2), lax.top_k(x, x.shape[1] - 1)), ["b, n + 2"]),
  "approximate_top_k": (lambda x: lax.approx_max_k(x, 2), ["b, n + 2"]),
  "threefry": (functools.partial(_random, impl="threefry2x32"), ["b, n"]),
  "rbg": (functools.partial(_random, impl="rbg"), ["b, n"]),
  "slices": (lambda x: (x[::2], x[1::3, :-1], x[-1], x[::-2], x[: x.shape[0] // 2]), ["b, n"]),
  "strides": (lambda x: (lax.slice(x, (1,), x.shape, (2,)), x[::3] * 2), ["b"]),
  "joins": (lambda x, y: jnp.concatenate([x, y, jnp.roll(x, 1, 0)]).ravel(), ["b, 3", "n, 3"]),
  "pads": (lambda x: (jnp.pad(x, ((0, x.shape[1]), (1, 2))), jnp.tril(x, 1)), ["b, n"]),
  "repeats": (lambda x: (jnp.tile(x, (2, 1)), x.repeat(3, 0).reshape(-1, 2)), ["2*b, n"]),
  "dynamic_slices": (
    lambda x, i: lax.dynamic_update_slice(x, lax.dynamic_slice_in_dim(x, i, 1), (0, 0)),
    ["b, n", "int32:"],
  ),
  "scatters": (
    lambda x, i: (jax.ops.segment_sum(x, i, x.shape[0]), jnp.take_along_axis(x, i[:, None], 1)),
    ["b, n", "int32: b"],
  ),
  "arithmetic_on_sizes": (_arithmetic_on_sizes, ["b, n"]),
  "special": (_special, ["b, 3"]),
  "types": (_types, ["b, 3"]),
  "fourier": (lambda x: (jnp.fft.rfft(x), jnp.fft.ifft(x)), ["b, 6"]),
  "linear_algebra": (_linear_algebra, ["b, 3, 2"]),
  "linear_algebra_of_any_size": (_linear_algebra, ["n, b"]),
  "precision": (lambda x: jnp.einsum("bi,ci", x, x, precision="F32_F32_F32"), ["b, n"]),
  "checkpoint": (_gradient(jax.checkpoint(lambda x: jnp.sin(x).var(0))), ["b, n"]),
  "several_platforms": (_linear_algebra, ["b, 3, 2"], {"platforms": ["tpu", "cpu"]}),
  "static": (lambda x, unused, y: x @ y, ["2, 3", "int32: 4", "3"]),
  "static_for_several_platforms": (jnp.arcsin, ["2"], {"platforms": ["cuda", "cpu"]}),
}


def export(name):
  function, shapes, *options = PROGRAMS[name]
  scope, arguments = jax.export.SymbolicScope(), []
  for shape in shapes:
    dtype, _, dims = shape.rpartition(":")
    dims = jax.export.symbolic_shape(dims, scope=scope) if dims else ()
    arguments.append(jax.ShapeDtypeStruct(dims, dtype or "float32"))
  return jax.export.export(jax.jit(function), **dict(*options))(*arguments)
