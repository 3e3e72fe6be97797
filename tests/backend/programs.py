"""Lets tests of the CPU back end write their programs in JAX, which only traces them."""

import jax
import jaxlib.xla_client
import numpy as np

from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import host
from hlox.xla.backends.cpu import pipeline
from hlox.xla.hlo.formats import parser
from hlox.xla.passes.options import Options

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")


def inputs(*shapes):
  """Small whole numbers, whose sums are exact in any order. A shape may end with a dtype."""
  rng = np.random.default_rng(0)
  arrays = []
  for shape in shapes:
    typed = bool(shape) and not isinstance(shape[-1], int)
    dims, dtype = (shape[:-1], shape[-1]) if typed else (shape, np.float32)
    arrays.append(np.asarray(rng.integers(-4, 5, dims)).astype(dtype))
  return arrays


def text(function, arrays, donate=()):
  options = jaxlib.xla_client.hlo.HloPrintOptions.short_parsable()
  options.print_large_constants = True
  lowered = jax.jit(function, keep_unused=True, donate_argnums=donate).lower(*arrays)
  return lowered.compiler_ir("hlo").get_hlo_module().to_string(options)


def module(function, *shapes, donate=()):
  return parser.parse_module(text(function, inputs(*shapes), donate))


def optimized(function, *shapes):
  return pipeline.optimize(module(function, *shapes), Options(), host.AVX2)


def llvm(function, *shapes, donate=()):
  return compiler.emit_llvm(module(function, *shapes, donate=donate), Options(), host.AVX2)


def temp_bytes(function, *shapes, donate=()):
  compiled = compiler.compile_module(module(function, *shapes, donate=donate), Options(), host.AVX2)
  return compiled[0].temp_bytes
