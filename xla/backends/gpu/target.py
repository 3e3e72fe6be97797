"""The GPUs that kernels are written for, and what is true of all of them."""

from hlox.xla.machine.description import Machine

# An H100, which stands in where there is no card to ask. PTX 8.1 is the first that lets a kernel
# take more than 512 pointers.
SM_90 = Machine(
  "nvptx64-nvidia-cuda", "sm_90", frozenset(["ptx81"]), multiprocessors=132, shared_bytes=48 << 10
)

WARP = 32
MAX_BLOCK = 1024
VECTOR_BYTES = 16
