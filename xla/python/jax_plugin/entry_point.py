"""What JAX imports at every start, through the entry point `jax_plugins`.

JAX starts every back end that it knows of, so hlox loads nothing unless it has been asked for.
"""

import functools
import importlib
import os
import pathlib
from types import ModuleType
from typing import Any

import jax
import jax.extend.backend

# Each of hlox's names, and the platform whose place it takes unless that is asked for beside it.
PLATFORMS = {"hlox": "cpu", "hlox_gpu": "cuda"}


def initialize() -> None:
  for name in PLATFORMS:
    factory = functools.partial(_make_client, name)
    jax.extend.backend.register_backend_factory(name, factory, priority=-1, fail_quietly=True)
  asked = _asked()
  if not set(PLATFORMS) & set(asked):
    # A script that asks for the CPU stays on hlox, if hlox is what its user asked for.
    asked = _asked_by_user()
    if not set(PLATFORMS) & set(asked) or "cpu" in asked:
      return
    factory = functools.partial(_make_client, "hlox", in_place_of="cpu")
    jax.extend.backend.register_backend_factory("cpu", factory, priority=0, fail_quietly=False)
  _startup().listen_for_handlers(on_gpu="hlox_gpu" in asked and "cuda" not in asked)


def _asked() -> list[str]:
  return str(jax.config.jax_platforms or "").split(",")


def _asked_by_user() -> list[str]:
  """JAX_PLATFORMS as it is now and as the process got it, since scripts often overwrite it."""
  prefix = b"JAX_PLATFORMS="
  original = pathlib.Path("/proc/self/environ")
  entries = original.read_bytes().split(b"\0") if os.access(original, os.R_OK) else []
  values = [
    os.fsdecode(entry.removeprefix(prefix)) for entry in entries if entry.startswith(prefix)
  ]
  values.append(os.environ.get("JAX_PLATFORMS", ""))
  return next((value.split(",") for value in values if "hlox" in value), [])


def _startup() -> ModuleType:
  return importlib.import_module("hlox.xla.python.jax_plugin.startup")


def _make_client(name: str, in_place_of: str | None = None) -> Any:
  asked = _asked()
  if in_place_of is None and name not in asked:
    raise RuntimeError(f"it starts only when asked for: set JAX_PLATFORMS={name}")
  return _startup().start(name, asked)
