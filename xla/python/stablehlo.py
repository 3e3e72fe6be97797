"""Reads StableHLO. jaxlib changes its format to HLO, and that is all that hlox asks of jaxlib."""

import importlib

from hlox.xla.hlo.errors import HloError


def to_hlo_proto(code: bytes) -> bytes:
  """Takes text or bytecode, versioned or not, and gives a serialized HloModuleProto."""
  try:
    jaxlib = importlib.import_module("jaxlib._jax")
  except ImportError:
    raise HloError("reading StableHLO needs jaxlib: install hlox with its `jax` extra") from None
  try:
    computation = jaxlib.mlir.mlir_module_to_xla_computation(code)
  except RuntimeError as error:
    cause = str(error).removeprefix("UNKNOWN: ").partition("\n")[0]  # The rest is MLIR's notes.
    raise HloError(f"cannot convert StableHLO to HLO: {cause}") from None
  return bytes(computation.as_serialized_hlo_module_proto())
