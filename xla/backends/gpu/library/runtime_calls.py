"""Plans feeds, custom calls and ids, which xla/pjrt/gpu/host_calls.cc runs."""

from hlox.xla.backends.common.library import ffi
from hlox.xla.backends.common.library import flat_calls
from hlox.xla.backends.common.library import runtime_calls as on_cpu
from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.hlo.ir import Instruction
from hlox.xla.kernels.records.host_calls import GpuCustomCall
from hlox.xla.kernels.records.packing import pack


def plan(op: Instruction) -> Call:
  if ffi.handles(op):
    same = ffi.plan(op, ffi.CUDA)
  elif op.opcode == "custom-call" and op.attrs["custom_call_target"] != flat_calls.INFEED:
    return _custom_call(op)
  else:
    same = on_cpu.plan(op)
  return Call(same.symbol, same.settings, in_place=same.in_place, blocks=same.blocks)


def _custom_call(op: Instruction) -> Call:
  """The target is looked up when the program is loaded, so compiling needs none."""
  call = flat_calls.describe(op)
  target, opaque = (text.encode(errors="surrogateescape") for text in (call.target, call.opaque))
  settings = pack(GpuCustomCall(on_cpu.api_version(op), target))
  return Call(on_cpu.CUSTOM_CALL, settings, opaque, tuple(call.in_place))
