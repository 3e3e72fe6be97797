"""What JAX imports at every start, through the entry point `jax_plugins`.

JAX starts every back end that it knows of, so hlox loads nothing unless it has been asked for.
"""

import functools
import importlib
from typing import Any

import jax
from jax._src import xla_bridge

PLATFORMS = ("hlox", "hlox_gpu")


def initialize() -> None:
  platforms = (jax.config.jax_platforms or "").split(",")
  if set(PLATFORMS) & set(platforms) and "cpu" not in platforms:
    # JAX gives callbacks their arguments on a CPU device. The first platform stays the default.
    jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
  for platform in PLATFORMS:
    factory = functools.partial(_make_client, platform)
    xla_bridge.register_backend_factory(platform, factory, priority=-1, fail_quietly=True)


def _make_client(platform: str) -> Any:
  if platform not in (jax.config.jax_platforms or "").split(","):
    raise RuntimeError(f"it starts only when asked for: set JAX_PLATFORMS={platform}")
  return importlib.import_module("hlox.xla.python.jax_plugin.startup").make_client(platform)
