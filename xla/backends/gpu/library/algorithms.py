"""Asks the cards whether a library can do a call, and which of its algorithms is the quickest."""

import functools
from typing import NamedTuple

from hlox.xla.backends.gpu.library import call
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.pjrt.gpu import _cards
from hlox.xla.pjrt.gpu import nvidia_libraries

PRODUCT = "cublas_gemm"
CONVOLUTION = "cudnn_convolution"
ATTENTION = "cudnn_attention"
FUNCTIONS = (PRODUCT, CONVOLUTION, ATTENTION)

_REMEMBERED_CALLS = 1024


class Choice(NamedTuple):
  opaque: bytes = b""
  workspace_bytes: int = 0
  seconds: float = 0  # If it was timed.


def choose(result: Instruction, machine: Machine) -> Choice | None:
  """Takes a result of `call.emit`. None means that the library can't do that call."""
  return _choice(result.operands[0], machine)


def plan(op: Instruction, machine: Machine) -> call.Call:
  if (choice := _choice(op, machine)) is None:
    raise HloError(f"{op.name}: the GPU has too little free memory to try its algorithms")
  opaque, workspace_bytes, _ = choice
  function, settings = call.emitted_function(op), call.emitted_settings(op)
  return call.Call(function, settings, opaque, scratch_bytes=max(workspace_bytes, 1))


def _choice(op: Instruction, machine: Machine) -> Choice | None:
  """With no card to ask, any call will do, as the code is then compiled again before it runs."""
  if not machine.models:
    return Choice()
  function, tuning = call.emitted_function(op), machine.tuning.gpu.libraries
  shapes = [*(x.shape for x in op.operands), *op.shape.leaves()]
  return _choose(
    machine.models,
    function,
    call.emitted_settings(op),
    tuple(min(shape.bytes, 1 << 62) for shape in shapes),
    tuning.candidates,
    tuning.product_workspace_bytes if function == PRODUCT else tuning.graph_workspace_bytes,
    must_keep_nan=bool(call.emitted_note(op, "activation")),
  )


@functools.lru_cache(_REMEMBERED_CALLS)
def _choose(
  _: tuple[str, ...],
  function: str,
  settings: tuple[int, ...],
  sizes: tuple[int, ...],
  candidates: int,
  workspace_bytes: int,
  *,
  must_keep_nan: bool,
) -> Choice | None:
  nvidia_libraries.tell_runtime()
  found = _cards.choose(function, settings, sizes, candidates, workspace_bytes, must_keep_nan)
  return found and Choice(*found)
