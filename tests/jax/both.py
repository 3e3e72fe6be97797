"""Starts JAX with hlox as its default back end, and runs a function there and on jaxlib's CPU."""

import jax
import numpy as np

DEVICES = 4

jax.config.update("jax_platforms", "hlox,cpu")
jax.config.update("jax_num_cpu_devices", DEVICES)


def run(function, *arguments, platform):
  device = jax.devices(platform)[0]
  assert ("hlox" in device.client.platform_version) == (platform == "hlox")
  with jax.default_device(device):
    leaves = jax.tree.leaves(function(*arguments))
  assert leaves and all(leaf.devices() == {device} for leaf in leaves)
  return [np.asarray(leaf) for leaf in leaves]


def assert_agree(function, *arguments, tolerance=1e-5):
  """Floats may differ by `tolerance` times the largest element. All else must be equal."""
  ours, theirs = (run(function, *arguments, platform=name) for name in ("hlox", "cpu"))
  for got, want in zip(ours, theirs, strict=True):
    if tolerance and np.issubdtype(want.dtype, np.inexact):
      bound = tolerance * np.abs(want[np.isfinite(want)]).max(initial=0)
      np.testing.assert_allclose(got, want, rtol=0, atol=bound, strict=True)
    else:
      np.testing.assert_array_equal(got, want, strict=True)


def normal(*dims, dtype=np.float32, seed=0):
  real, imaginary = np.random.default_rng(seed).normal(size=(2, *dims))
  return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
