"""What JAX imports at every start, through the entry point `jax_plugins`.

JAX starts every back end that it knows of, so hlox loads nothing unless it has been asked for.
"""

import importlib
from typing import Any

import jax
from jax._src import xla_bridge

PLATFORM = "hlox"


def initialize() -> None:
  platforms = (jax.config.jax_platforms or "").split(",")
  if PLATFORM in platforms and "cpu" not in platforms:
    # JAX gives callbacks their arguments on a CPU device. The first platform stays the default.
    jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
  xla_bridge.register_backend_factory(PLATFORM, _make_client, priority=-1, fail_quietly=True)


def _make_client() -> Any:
  if PLATFORM not in (jax.config.jax_platforms or "").split(","):
    raise RuntimeError(f"it starts only when asked for: set JAX_PLATFORMS={PLATFORM}")
  return importlib.import_module("hlox.xla.python.jax_plugin.startup").make_client()
