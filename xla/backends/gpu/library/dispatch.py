"""Who plans each call to a function of the runtime.

An op goes to NVIDIA's library if that is installed, else to generated kernels, else to the host.
"""

from hlox.xla.backends.gpu.library import algorithms
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import decompositions
from hlox.xla.backends.gpu.library import fourier
from hlox.xla.backends.gpu.library import nccl
from hlox.xla.backends.gpu.library import on_host
from hlox.xla.backends.gpu.library import runtime_calls
from hlox.xla.backends.gpu.library import solvers
from hlox.xla.hlo import op_table
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.expand import collectives
from hlox.xla.passes.simplify import dead_code
from hlox.xla.pjrt.gpu import nvidia_libraries


def has_reducer(op: Instruction) -> bool:
  """Whether a reduction across devices can be left as it is."""
  has_nccl = "nccl" in nvidia_libraries.in_use()
  return nccl.has_reducer(op) if has_nccl else collectives.is_native(op)


def expand(computation: Computation, machine: Machine) -> Computation:
  """Puts all but products in the forms that the libraries take, or writes them as ordinary ops."""
  libraries = nvidia_libraries.in_use()

  def rule(op: Instruction) -> Instruction | None:
    if call.emitted_function(op):
      raise HloError(f"{op.name}: the target {op.attrs['custom_call_target']!r} is hlox's own")
    if op.opcode == "fft":
      return fourier.expand(op, has_cufft="cufft" in libraries)
    if op.opcode == "bitcast":
      return (
        fourier.bitcast(op.operands[0], op.shape) if op.operands[0].opcode == "bitcast" else None
      )
    if op.opcode in op_table.COLLECTIVES:
      return nccl.prepare(op) if "nccl" in libraries else None
    return decompositions.expand(op, libraries, machine)

  return dead_code.apply(computation, rule)


def describe(op: Instruction, machine: Machine) -> call.Call:
  function = call.emitted_function(op)
  if function in algorithms.FUNCTIONS:
    return algorithms.plan(op, machine)
  if function:
    return fourier.plan(op) if function == fourier.FUNCTION else solvers.plan(op)
  if "nccl" in nvidia_libraries.in_use() and op.opcode in op_table.COLLECTIVES:
    return nccl.plan(op)
  return on_host.plan(op) if on_host.handles(op) else runtime_calls.plan(op)
