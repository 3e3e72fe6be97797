"""The primitive harnesses that ship inside jax, and what it means to agree on one."""

import collections
import functools
import importlib
import warnings
import zlib

import jax
import ml_dtypes
import numpy as np

# An element may differ by this many epsilons: (for types of 32 bits or more, for narrower ones).
# Most primitives are held to each element's own size.
_ELEMENTWISE = (32, 2)
# Those that add many terms may cancel, so they are held to the largest element of the result.
_SUMMING = (256, 8)
_SUMMING_GROUPS = [
  "bessel",
  "cholesky",
  "conv_general_dilated",
  "cum",
  "custom_linear_solve",
  "digamma",
  "dot_general",
  "eig",
  "fft",
  "igamma",
  "lgamma",
  "lu",
  "qr",
  "random_gamma",
  "reduce",
  "regularized_incomplete_beta",
  "scatter",
  "select_and_scatter_add",
  "svd",
  "triangular_solve",
  "tridiagonal",
]


@functools.cache
def all_cases():
  """By a unique name. Those of 64-bit types exist only if x64 was enabled before this call."""
  np.random.seed(0)  # Some harnesses draw their arguments as they are imported.
  test_harnesses = importlib.import_module("jax._src.internal_test_util.test_harnesses")
  cases, seen = {}, collections.Counter()
  for harness in test_harnesses.all_harnesses:
    if harness.filter("cpu", include_jax_unimpl=False):
      seen[harness.fullname] += 1
      repeat = seen[harness.fullname]
      cases[harness.fullname + (f"#{repeat}" if repeat > 1 else "")] = harness
  return cases


def run(name, platform):
  """The leaves of a harness's result, on arguments that depend only on its name."""
  harness = all_cases()[name]
  device = jax.devices(platform)[0]
  with jax.default_device(device), warnings.catch_warnings(action="ignore"):
    arguments = harness.dyn_args_maker(np.random.RandomState(zlib.crc32(name.encode())))
    # A new function, so that JAX keeps neither the trace nor the executable.
    leaves = jax.tree.leaves(jax.jit(lambda *args: harness.dyn_fun(*args))(*arguments))
    assert all(leaf.devices() == {device} for leaf in leaves), f"it did not run on {platform}"
    return [np.array(_unwrap(leaf)) for leaf in leaves]


def _unwrap(array):
  is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
  return jax.random.key_data(array) if is_key else array


def difference(name, got, want):
  """Describes the first way in which two results disagree, or returns None."""
  if [(x.dtype, x.shape) for x in got] != [(x.dtype, x.shape) for x in want]:
    return "the types or shapes differ"
  summing = all_cases()[name].group_name.startswith(tuple(_SUMMING_GROUPS))
  for index, (ours, theirs) in enumerate(zip(got, want)):
    wrong = _mismatches(ours, theirs, summing)
    if wrong.any():
      at = tuple(map(int, np.argwhere(wrong)[0]))
      count = f"{wrong.sum()} of {wrong.size}"
      return f"result {index}: {count} differ; at {at}, {ours[at]!s} against {theirs[at]!s}"
  return None


def is_same_decomposition(name, got, want):
  """Whether two results differ only in what a decomposition leaves open: the choice of vectors.

  Two builds of LAPACK give vectors other signs, and turn those of close values differently.
  """
  group = all_cases()[name].group_name
  if group not in ("eig", "eigh", "svd") or len(want) < 2:
    return False
  if [(x.dtype, x.shape) for x in got] != [(x.dtype, x.shape) for x in want]:
    return False
  if group == "eig":
    ours, theirs = [got[0], *map(_turned_towards, got[1:], want[1:])], want
  else:
    ours, theirs = _invariants(group, *got), _invariants(group, *want)
  return not any(_mismatches(a, b, summing=True).any() for a, b in zip(ours, theirs))


def _turned_towards(vectors, others):
  overlaps = (vectors.conj() * others).sum(-2, keepdims=True)
  return vectors * overlaps / np.abs(overlaps)


def _invariants(group, *results):
  """The values, the matrix that the factors make, and the vectors' products with each other."""
  if group == "eigh":
    left, values = results
    right = left.conj().mT
  else:
    values, left, right = results
  count = values.shape[-1]
  matrix = (left[..., :count] * values[..., None, :]) @ right[..., :count, :]
  return values, matrix, left.conj().mT @ left, right @ right.conj().mT


def _mismatches(got, want, summing):
  if not jax.dtypes.issubdtype(want.dtype, np.inexact):
    return np.asarray(got != want)
  info = ml_dtypes.finfo(want.dtype)
  tolerance = (_SUMMING if summing else _ELEMENTWISE)[info.bits < 32] * float(info.eps)
  with np.errstate(all="ignore"):
    got, want = got.astype(np.complex128), want.astype(np.complex128)
    size = np.where(np.isfinite(want), np.abs(want), 0)
    # XLA flushes subnormals, though not in every op.
    bound = tolerance * (size.max(initial=0) if summing else size) + float(info.tiny)
    close = np.abs(got - want) <= bound
  return ~np.asarray(close | (_same(got.real, want.real) & _same(got.imag, want.imag)))


def _same(a, b):
  return (a == b) | (np.isnan(a) & np.isnan(b))
