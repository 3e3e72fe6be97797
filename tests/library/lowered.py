"""Has JAX lower a function for one of jaxlib's platforms, and runs that on hlox and on jaxlib."""

import jax
import numpy as np

from hlox.xla.python import stablehlo
from hlox.xla.python import xla_client

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)


def computation(function, *arguments, platform="cpu"):
  lowered = (
    jax.jit(function, keep_unused=True).trace(*arguments).lower(lowering_platforms=(platform,))
  )
  return xla_client.XlaComputation(stablehlo.to_hlo_proto(lowered.as_text().encode()))


def execute(program, *arguments, back_end="cpu"):
  client = xla_client.get_local_backend(back_end)
  buffers = [client.buffer_from_pyval(np.asarray(x)) for x in jax.tree.leaves(arguments)]
  return [np.asarray(x) for x in client.compile(program).execute(buffers)]


def run(function, *arguments, platform="cpu"):
  return execute(computation(function, *arguments, platform=platform), *arguments)


def assert_agrees(function, *arguments, platform="cpu", tolerance=1e-10, calls=""):
  """Compares with jaxlib's CPU. `calls` is a part of a target that the program must name."""
  program = computation(function, *arguments, platform=platform)
  assert calls in program.as_hlo_text(), calls
  wanted = jax.tree.leaves(jax.jit(function)(*arguments))
  for got, want in zip(execute(program, *arguments), wanted, strict=True):
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
