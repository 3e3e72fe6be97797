"""What a library cannot be called, and what it cannot do."""

import ctypes
import re

from hlox.xla.backends.common.library import ffi
from hlox.xla.c_library import glue
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo.errors import HloError
from hlox.xla.passes.expand import custom_calls

# A file of one of these names would be found in place of the system's.
_SYSTEM_NAMES = ("blas", "c", "gcc", "gcc_s", "lapack", "m", "pthread", "stdint")
_NEEDS = {
  **dict.fromkeys(op_table.COLLECTIVES | {"replica-id", "partition-id"}, "other devices"),
  **dict.fromkeys(("infeed", "outfeed"), "a host that serves feeds"),
}


def check_name(name: str) -> None:
  if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,63}", name):
    raise ValueError(
      f"a library's name is a letter and up to 63 letters, digits or _, not {name!r}"
    )
  libc = ctypes.CDLL("libc.so.6")
  if name in _SYSTEM_NAMES or any(hasattr(libc, symbol) for symbol in glue.exports(name)):
    raise ValueError(f"a library named {name!r} would hide a part of the system's own")
  if name.startswith("hlox_"):
    raise ValueError(f"names that start with hlox_, as {name!r} does, are kept for the runtime")


def check_ops(module: ir.Module) -> None:
  for computation in module.computations():
    for op in computation.instructions:
      if need := _need(op):
        origin = op.metadata and op.metadata.source_file and op.metadata
        place = f" (from {origin.source_file}:{origin.source_line})" if origin else ""
        raise HloError(f"{op.name}{place} cannot be part of a C library: {need}")


def _need(op: ir.Instruction) -> str | None:
  if op.opcode in _NEEDS:
    return f"{op.opcode} needs {_NEEDS[op.opcode]}"
  if op.opcode != "custom-call" or custom_calls.is_built_in(op.attrs["custom_call_target"]):
    return None
  target = op.attrs["custom_call_target"]
  if target in ffi.PYTHON_CALLBACKS:
    return f"{target} is a callback into Python"
  return f"the custom call {target!r} needs code that hlox does not have"
