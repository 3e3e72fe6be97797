"""The processor that kernels are written for, and the figures that their schedules go by."""

from hlox.xla.machine.description import Machine

# PTX 8.1 is the first that lets a kernel take more than 512 pointers.
SM_90 = Machine("nvptx64-nvidia-cuda", "sm_90", frozenset(["ptx81"]))

WARP = 32
BLOCK = 256  # Threads, where nothing calls for another number.
MAX_BLOCK = 1024
PROCESSORS = 132
BUSY_THREADS = 1 << 17  # So many keep the memory busy.
VECTOR_BYTES = 16
SHARED_BYTES = 32 << 10  # For a kernel's arrays. It may have 48 KB in all.
EXCHANGE_BYTES = 8 << 10  # For the totals that its warps pass each other.
