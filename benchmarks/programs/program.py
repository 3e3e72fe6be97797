"""What a benchmark program is, and the pieces that many of them share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array
from jax import lax
import numpy as np
import numpy.typing as npt

jax.config.update("jax_enable_x64", True)

FAMILIES = ("loops", "fusion", "dense", "indexing")

Rng = np.random.Generator
Tree = Any  # Arrays, nested in tuples, lists and dicts.
Case = tuple[Callable[..., Tree], tuple[Tree, ...]]  # A function, and arguments for it.
Maker = Callable[[Rng], Case]


class Program(NamedTuple):
  name: str
  family: str
  make: Maker  # Generators with other seeds give the same function, and other arguments.
  tolerance: float | None = None  # The error allowed in its floats, in place of their type's.


def collector(
  programs: list[Program], family: str, tolerance: float | None = None
) -> Callable[[Maker], Maker]:
  """A decorator that adds a maker to `programs`, under its own name."""

  def add(make: Maker) -> Maker:
    programs.append(Program(make.__name__, family, make, tolerance))
    return make

  return add


def normal(rng: Rng, *dims: int, scale: float = 1.0, dtype: Any = np.float32) -> npt.NDArray[Any]:
  return np.asarray(scale * rng.standard_normal(dims)).astype(dtype)


def weights(rng: Rng, *dims: int, dtype: Any = np.float32) -> npt.NDArray[Any]:
  """Scaled so that a product with them keeps its input's variance."""
  return normal(rng, *dims, scale=float(np.prod(dims[:-1])) ** -0.5, dtype=dtype)


def indices(rng: Rng, limit: int, *dims: int) -> npt.NDArray[np.int32]:
  return rng.integers(limit, size=dims, dtype=np.int32)


def random_key(rng: Rng) -> npt.NDArray[np.uint32]:
  return rng.integers(1 << 32, size=2, dtype=np.uint32)


def layer_norm(x: Array) -> Array:
  centred = x - x.mean(-1, keepdims=True)
  return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def convolve(x: Array, w: Array, stride: int = 1, groups: int = 1, dilation: int = 1) -> Array:
  """A two-dimensional convolution, with channels last and "SAME" padding."""
  return lax.conv_general_dilated(
    x,
    w,
    (stride, stride),
    "SAME",
    rhs_dilation=(dilation, dilation),
    dimension_numbers=("NHWC", "HWIO", "NHWC"),
    feature_group_count=groups,
  )


def sgd_step(loss: Callable[..., Array]) -> Callable[..., Tree]:
  def step(params: Tree, *batch: Tree) -> Tree:
    value, grads = jax.value_and_grad(loss)(params, *batch)
    return value, jax.tree.map(lambda p, g: p - 0.1 * g, params, grads)

  return step


def with_gradients(function: Callable[..., Array]) -> Callable[..., Tree]:
  """Gives the result and every argument's gradient, for a cotangent that depends on the result."""

  def run(*arguments: Tree) -> Tree:
    result, backward = jax.vjp(function, *arguments)
    return result, backward(result + 1)

  return run
