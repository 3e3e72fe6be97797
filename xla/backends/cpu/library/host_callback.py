"""Plans the custom call that runs a function of the host, such as JAX's `pure_callback`.

Its `backend_config` is the function's number. The settings are that number, the count of operand
leaves, the count of all leaves, and each leaf's size in bytes.
"""

from hlox.xla.backends.cpu.library.call import LibraryCall
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError

TARGET = "HostCallback"


def handles(instruction: ir.Instruction) -> bool:
  return instruction.opcode == "custom-call" and instruction.attrs["custom_call_target"] == TARGET


def number(call: ir.Instruction) -> int:
  config = call.attrs["backend_config"]
  if not (config.isascii() and config.isdecimal() and len(config) < 19):
    raise HloError(f"{call.name}: {TARGET} needs a number as its backend_config, not {config!r}")
  return int(config)


def plan(call: ir.Instruction) -> LibraryCall:
  operands = [leaf for operand in call.operands for leaf in operand.shape.leaves()]
  sizes = [leaf.bytes if leaf.is_array else 0 for leaf in (*operands, *call.shape.leaves())]
  settings = (number(call), len(operands), len(sizes), *sizes)
  return LibraryCall("hlox_host_callback", settings, blocks=True)
