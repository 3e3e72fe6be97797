"""Calls the simulated driver from Python, with no runtime in between."""

from collections.abc import Sequence
import ctypes
import os
import pathlib
from typing import Any

import numpy as np
import numpy.typing as npt

PATH = pathlib.Path(__file__).with_name("libsimulator.so")

Array = npt.NDArray[Any]


class DriverError(RuntimeError):
  pass


def select(devices: int = 1) -> None:
  """Makes this process's GPU back end use the simulator. Call it before the back end starts."""
  os.environ["HLOX_CUDA_DRIVER"] = str(PATH)
  os.environ["HLOX_SIMULATOR_DEVICES"] = str(devices)


def count(name: str) -> int:
  """The calls so far of a function, "errors", "handles", "bytes", or a field of ptx/traffic.h."""
  function = ctypes.CDLL(str(PATH)).hlox_simulator_count
  function.restype = ctypes.c_int64
  return int(function(name.encode()))


class Driver:
  """A context on device 0, with a stream. Faults of earlier tests are forgotten."""

  def __init__(self) -> None:
    self.library = ctypes.CDLL(str(PATH))
    self.library.hlox_simulator_clear_faults()
    self.call("cuInit", 0)
    self.context = self.create("cuDevicePrimaryCtxRetain", 0)
    self.call("cuCtxSetCurrent", self.context)
    self.stream = self.create("cuStreamCreate", 1)

  def call(self, function: str, *arguments: object) -> None:
    words = [ctypes.c_uint64(x) if isinstance(x, int) else x for x in arguments]
    if code := getattr(self.library, function)(*words):
      name, text = ctypes.c_char_p(), ctypes.c_char_p()
      self.library.cuGetErrorName(code, ctypes.byref(name))
      self.library.cuGetErrorString(code, ctypes.byref(text))
      raise DriverError(f"{(name.value or b'').decode()}: {(text.value or b'').decode()}")

  def create(self, function: str, *arguments: object) -> int:
    """Calls a function whose first parameter receives a handle or an address."""
    result = ctypes.c_uint64()
    self.call(function, ctypes.byref(result), *arguments)
    return result.value

  def pinned(self, size: int) -> Array:
    address = self.create("cuMemHostAlloc", size, 0)
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))

  def upload(self, array: Array) -> int:
    staging, address = self.pinned(array.nbytes), self.create("cuMemAlloc_v2", array.nbytes)
    staging[:] = np.frombuffer(array.tobytes(), np.uint8)
    self.call("cuMemcpyHtoDAsync_v2", address, staging.ctypes.data, array.nbytes, self.stream)
    self.call("cuStreamSynchronize", self.stream)
    self.call("cuMemFreeHost", staging.ctypes.data)
    return address

  def download(self, address: int, like: Array) -> Array:
    staging = self.pinned(like.nbytes)
    self.call("cuMemcpyDtoHAsync_v2", staging.ctypes.data, address, like.nbytes, self.stream)
    self.call("cuStreamSynchronize", self.stream)
    result = staging.copy().view(like.dtype).reshape(like.shape)
    self.call("cuMemFreeHost", staging.ctypes.data)
    return result

  def load(self, ptx: str) -> int:
    return self.create("cuModuleLoadDataEx", ptx.encode(), 0, None, None)

  def launch(
    self, module: int, kernel: str, grid: Sequence[int], block: Sequence[int], *values: int
  ) -> None:
    function = self.create("cuModuleGetFunction", module, kernel.encode())
    slots = [ctypes.c_uint64(value) for value in values]
    pointers = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
    sizes = (*(*grid, 1, 1)[:3], *(*block, 1, 1)[:3])
    self.call("cuLaunchKernel", function, *sizes, 0, self.stream, pointers, None)

  def run(
    self, module: int, kernel: str, grid: Sequence[int], block: Sequence[int], *arrays: Array
  ) -> list[Array]:
    """Passes each array in an allocation of its own, and returns what they hold afterwards."""
    addresses = [self.upload(array) for array in arrays]
    self.launch(module, kernel, grid, block, *addresses)
    results = [self.download(*pair) for pair in zip(addresses, arrays, strict=True)]
    for address in addresses:
      self.call("cuMemFree_v2", address)
    return results
