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
  """For the least of the cards in use. The driver compiles PTX for any later generation too."""
  if not (cards := _cards.in_use()):
    return SM_90
  names, generations, multiprocessors, shared_bytes, bandwidths = zip(*cards, strict=True)
  return dataclasses.replace(
    SM_90,
    cpu="sm_90" if min(generations) >= 9 else "sm_80",
    models=tuple(sorted(set(names))),
    multiprocessors=min(multiprocessors),
    shared_bytes=min(shared_bytes),
    memory_bandwidth=min(bandwidths),
  )


def cards_in_use() -> int:
  return len(_cards.in_use())


def without_timing(machine: Machine) -> Machine:
  tuning = machine.tuning
  libraries = dataclasses.replace(tuning.gpu.libraries, candidates=1)
  gpu = dataclasses.replace(tuning.gpu, libraries=libraries)
  return dataclasses.replace(machine, tuning=dataclasses.replace(tuning, gpu=gpu))
