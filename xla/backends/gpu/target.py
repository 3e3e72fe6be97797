"""The GPUs that kernels are written for, and what is true of all of them."""

import dataclasses

from hlox.xla.machine.description import Machine
from hlox.xla.pjrt.gpu import _cards

# An H100, which stands in where there is no card to ask. PTX 8.1 is the first that lets a kernel
# take more than 512 pointers.
SM_90 = Machine(
  "nvptx64-nvidia-cuda", "sm_90", frozenset(["ptx81"]), multiprocessors=132, shared_bytes=48 << 10
)

WARP = 32
MAX_BLOCK = 1024
VECTOR_BYTES = 16


def local_machine() -> Machine:
  """With the figures of the first card, where there is one."""
  if (figures := _cards.figures()) is None:
    return SM_90
  multiprocessors, shared_bytes = figures
  return dataclasses.replace(SM_90, multiprocessors=multiprocessors, shared_bytes=shared_bytes)
