"""Has the CPU's library run an op on copies of its arrays. See xla/pjrt/gpu/host_calls.cc.

It is for what neither NVIDIA's libraries nor generated kernels do, and for Python callbacks.
"""

from collections.abc import Iterator, Sequence

from hlox.xla.backends.common.library import ffi
from hlox.xla.backends.common.library import lapack
from hlox.xla.backends.common.library import runtime_calls
from hlox.xla.backends.cpu.library import fft
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu.library.call import Call
from hlox.xla.hlo import op_table
from hlox.xla.hlo.ir import Instruction
from hlox.xla.kernels.records.host_calls import OnHost
from hlox.xla.kernels.records.packing import pack

_FUNCTION = "hlox_on_host"


def handles(op: Instruction) -> bool:
  if ffi.handles(op):
    return op.attrs["custom_call_target"] in ffi.PYTHON_CALLBACKS
  return op.opcode == "fft" or op.opcode in op_table.COLLECTIVES or lapack.handles(op)


def plan(op: Instruction) -> Call:
  has_peers = op.opcode in op_table.COLLECTIVES
  if ffi.handles(op):
    call = ffi.plan(op)
  else:
    call = (runtime_calls if has_peers else fft if op.opcode == "fft" else lapack).plan(op)
  settings = pack(OnHost(len(op.operands), call.scratch_bytes, has_peers, call.settings))
  return Call(_FUNCTION, settings, call.symbol.encode(), blocks=True)


def symbols(steps: Sequence[program.Step]) -> Iterator[str]:
  """The CPU's functions that the steps call."""
  for step in steps:
    if isinstance(step, program.While):
      yield from symbols(step.condition + step.body)
    elif isinstance(step, program.Conditional):
      yield from symbols([inner for branch in step.branches for inner in branch])
    elif isinstance(step, program.LibraryCall) and step.function == _FUNCTION:
      yield step.opaque.decode()
