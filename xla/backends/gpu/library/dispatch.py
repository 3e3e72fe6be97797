"""Which instructions are calls to functions of the runtime, and who plans each.

An op goes to NVIDIA's library if that is installed, else to generated kernels, else to the host.
"""

from collections.abc import Sequence

from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu.library import call
from hlox.xla.backends.gpu.library import cublas
from hlox.xla.backends.gpu.library import cudnn
from hlox.xla.backends.gpu.library import decompositions
from hlox.xla.backends.gpu.library import fourier
from hlox.xla.backends.gpu.library import nccl
from hlox.xla.backends.gpu.library import on_host
from hlox.xla.backends.gpu.library import runtime_calls
from hlox.xla.hlo import op_table
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes.expand import collectives
from hlox.xla.passes.expand import core
from hlox.xla.passes.fusion import dots
from hlox.xla.passes.simplify import dead_code
from hlox.xla.pjrt.gpu import nvidia_libraries


def has_reducer(op: Instruction) -> bool:
  """Whether a reduction across devices can be left as it is."""
  has_nccl = "nccl" in nvidia_libraries.in_use()
  return nccl.has_reducer(op) if has_nccl else collectives.is_native(op)


def expand(computation: Computation) -> Computation:
  """Puts all but dots in the forms that the libraries take, or writes them as ordinary ops."""
  libraries = nvidia_libraries.in_use()

  def rule(op: Instruction) -> Instruction | None:
    if call.emitted_function(op):
      raise HloError(f"{op.name}: the target {op.attrs['custom_call_target']!r} is hlox's own")
    if op.opcode == "convolution":
      product = dots.pointwise_as_dot(op) if "cublas" in libraries else None
      wide = dots.widened(op)
      return product or (cudnn.prepare(wide) if "cudnn" in libraries else None) or wide
    if op.opcode == "fft":
      return fourier.expand(op, has_cufft="cufft" in libraries)
    if op.opcode in op_table.COLLECTIVES:
      return nccl.prepare(op) if "nccl" in libraries else None
    return decompositions.expand(op, libraries)

  return dead_code.apply(computation, rule)


def prepare(computation: Computation) -> Computation:
  """Puts dots in the form that the library takes."""
  if "cublas" not in nvidia_libraries.in_use():
    return computation
  return dead_code.apply(
    computation, lambda i: cublas.prepare_dot(i) if i.opcode == "dot" else None
  )


def is_library_call(op: Instruction) -> bool:
  if op.opcode == "dot":
    return "cublas" in nvidia_libraries.in_use() and cublas.handles(op)
  if op.opcode == "convolution":
    return "cudnn" in nvidia_libraries.in_use() and cudnn.handles(op)
  return op.opcode in core.LIBRARY


def describe(op: Instruction) -> call.Call:
  """Takes an instruction that `is_library_call` accepts."""
  libraries, function = nvidia_libraries.in_use(), call.emitted_function(op)
  if function:
    return fourier.plan(op) if function == fourier.FUNCTION else decompositions.plan(op)
  if op.opcode == "convolution":
    return cudnn.plan(op)
  if "cublas" in libraries and cublas.handles(op):
    return cublas.plan(op)
  if "nccl" in libraries and op.opcode in op_table.COLLECTIVES:
    return nccl.plan(op)
  return on_host.plan(op) if on_host.handles(op) else runtime_calls.plan(op)


def plan(op: Instruction, arguments: Sequence[program.Slice]) -> program.LibraryCall:
  """`arguments` are the leaves of the operands, and then those of the result."""
  made = describe(op)
  return program.LibraryCall(op.name, made.function, tuple(arguments), made.settings, made.opaque)
