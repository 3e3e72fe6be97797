"""Finds NVIDIA's libraries without loading them. The compiler calls only those that are there."""

import functools
import hashlib
import os
import pathlib
import sys
import sysconfig

from hlox.xla.pjrt.gpu import _cards

# The names of the files are also in libraries/api.h. cuBLAS comes with cuBLASLt.
FILES = {
  "cublas": "libcublas.so.13",
  "cudnn": "libcudnn.so.9",
  "cufft": "libcufft.so.12",
  "cusolver": "libcusolver.so.12",
  "nccl": "libnccl.so.2",
}
_WHEEL_FOLDERS = ("cu13/lib", "cudnn/lib", "nccl/lib")  # Under the package `nvidia`.
_HEADER_BYTES = 4096  # They hold the sizes of a file's parts, and its build id.


@functools.cache
def folders() -> tuple[pathlib.Path, ...]:
  """Where to look, in order: NVIDIA's wheels, and then an installation of CUDA."""
  places = [pathlib.Path(root, "nvidia", name) for root in sys.path for name in _WHEEL_FOLDERS]
  places += map(pathlib.Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
  places.append(pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64"))
  places.append(pathlib.Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or ""))
  return tuple(place.absolute() for place in places if os.path.isdir(place))


def tell_runtime() -> None:
  _cards.set_library_folders(list(map(bytes, folders())))


def in_use() -> frozenset[str]:
  """Those that HLOX_GPU_LIBRARIES lists, or if it is not set, all that are installed.

  cuDNN needs cuBLAS.
  """
  if (setting := os.environ.get("HLOX_GPU_LIBRARIES")) is None:
    return frozenset(name for name in _paths() if name != "cudnn" or "cublas" in _paths())
  names = frozenset(filter(None, setting.lower().replace(" ", "").split(",")))
  if unknown := names - FILES.keys():
    raise RuntimeError(f'HLOX_GPU_LIBRARIES may list {", ".join(FILES)}, but has "{min(unknown)}"')
  return names


@functools.cache
def builds() -> str:
  """Differs between versions of the installed ones, whose algorithms must not be mixed."""
  digest = hashlib.sha256()
  for path in _paths().values():
    with path.open("rb") as file:
      digest.update(file.read(_HEADER_BYTES))
  return digest.hexdigest()[:16]


@functools.cache
def _paths() -> dict[str, pathlib.Path]:
  places = ((name, folder / file) for folder in folders()[::-1] for name, file in FILES.items())
  return {name: path for name, path in places if os.access(path, os.R_OK)}
