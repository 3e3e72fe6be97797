"""Arrays on a device."""

import enum
import math
from typing import Any

import numpy as np

from hlox.xla.client.shape import Shape
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import shape as shapes
from hlox.xla.python import _runtime
from hlox.xla.python import traceback as tracebacks
from hlox.xla.python.device import Device
from hlox.xla.python.host_values import Array

_DLPACK_CPU = (1, 0)
_DLPACK_CUDA = 2
_LEGACY_STREAM = 1  # CUDA's default stream, as DLPack numbers it.


class HostBufferSemantics(enum.Enum):
  """How long the caller of `buffer_from_pyval` leaves the array alone. Only ZERO_COPY shares it."""

  IMMUTABLE_ONLY_DURING_CALL = 0
  IMMUTABLE_UNTIL_TRANSFER_COMPLETES = 1
  ZERO_COPY = 2


class DeviceArrayBase:
  """The base of Buffer, and of other libraries' arrays that want to pass for one."""

  __slots__ = ()


class _Pinned:
  """The base of a NumPy view, which keeps the memory even after its buffer is deleted."""

  __slots__ = ("__array_interface__", "_pin")

  def __init__(self, buffer: "Buffer") -> None:
    self._pin, address = _runtime.pin_contents(buffer)
    self.__array_interface__ = {
      "version": 3,
      "data": (address, True),
      "shape": (buffer.size * buffer._element_type.bytes,),
      "typestr": "|u1",
    }


class Buffer(_runtime.RawBuffer, DeviceArrayBase):
  """An immutable array, which may still be being computed. Whatever reads it waits."""

  __slots__ = ("__weakref__",)
  __array_priority__ = 100

  _device: Device

  @property
  def _element_type(self) -> et.ElementType:
    return et.BY_NUMBER[self._type_number]

  @property
  def _is_on_gpu(self) -> bool:
    return self._device._cuda_ordinal >= 0

  @property
  def dtype(self) -> np.dtype[Any]:
    return self._element_type.dtype

  @property
  def size(self) -> int:
    return math.prod(self.shape)

  @property
  def ndim(self) -> int:
    return len(self.shape)

  @property
  def client(self) -> Any:
    return self._device.client

  @property
  def device_buffer(self) -> "Buffer":
    return self

  @property
  def traceback(self) -> tracebacks.Traceback | None:
    return tracebacks.from_raw(self._traceback)

  def device(self) -> Device:
    return self._device

  def platform(self) -> str:
    return self._device.platform

  def xla_shape(self) -> Shape:
    return Shape(shapes.Shape(self._element_type, self.shape, self._layout or None))

  def on_device_size_in_bytes(self) -> int:
    return self.size * self._element_type.bytes

  def to_py(self) -> Any:
    """A read-only NumPy view of the contents, or from a GPU a copy. None for a token."""
    memory = np.asarray(_Pinned(self))
    if self._element_type is et.TOKEN:
      return None
    return np.ndarray(self.shape, self.dtype, memory, strides=self._strides)

  def block_host_until_ready(self) -> None:
    self.block_until_ready()

  def copy_to_host_async(self) -> None:
    """Only a GPU has anything to start."""
    if self.is_deleted():
      raise _runtime.XlaRuntimeError(
        f"Invalid argument: CopyToHost() called on deleted or donated buffer {self.xla_shape().hlo}"
      )
    if self._is_on_gpu:
      _runtime.gpu_prefetch(self)

  def copy_to_device(self, device: Device) -> "Buffer":
    if not isinstance(device, Device):
      raise TypeError(f"expected a Device, but got {type(device).__name__}")
    copy: Buffer = _runtime.copy_to_device(self, device)
    return copy

  def unsafe_buffer_pointer(self) -> int:
    """Valid until the buffer is deleted or donated."""
    return _runtime.gpu_address(self) if self._is_on_gpu else _runtime.pin_contents(self)[1]

  @property
  def __cuda_array_interface__(self) -> dict[str, Any]:
    """It waits for the contents, so any stream may read them until the buffer is deleted."""
    if not self._is_on_gpu or self.dtype.isbuiltin != 1 or self.dtype.kind not in "biufc":
      raise AttributeError(f"{self!r} has no __cuda_array_interface__")
    return {
      "version": 3,
      "shape": self.shape,
      "typestr": self.dtype.str,
      "strides": self._strides if self._layout else None,
      "data": (self.unsafe_buffer_pointer(), False),  # PyTorch refuses one that is read-only.
      "stream": None,
    }

  def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
    return np.array(self.to_py(), dtype, copy=copy)

  def __dlpack__(
    self,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
  ) -> object:
    if self._is_on_gpu and dl_device == _DLPACK_CPU and stream is None and copy is not False:
      return np.array(self.to_py()).__dlpack__(max_version=max_version)
    if dl_device not in (None, self.__dlpack_device__()):
      raise BufferError(f"{self!r} cannot be exported to the DLPack device {dl_device}")
    consumer = self._consumer_stream(stream)
    source = self.copy_to_device(self._device) if copy else self
    versioned = max_version is not None and max_version[0] >= 1
    return _runtime.to_dlpack(source, bool(copy), versioned, consumer)

  def _consumer_stream(self, stream: object) -> int | None:
    """None if the host is to wait for the contents, since the consumer won't say."""
    if stream is None:
      return _LEGACY_STREAM
    if not self._is_on_gpu:
      raise BufferError("a buffer on the CPU is exported without a stream")
    if not isinstance(stream, int) or not (stream == -1 or 0 < stream < 2**64):
      raise BufferError(f"stream must be None, -1 or a CUDA stream as an int, but is {stream!r}")
    return None if stream == -1 else stream

  def __dlpack_device__(self) -> tuple[int, int]:
    return (_DLPACK_CUDA, self._device._cuda_ordinal) if self._is_on_gpu else _DLPACK_CPU

  def __repr__(self) -> str:
    state = "deleted " if self.is_deleted() else ""
    return f"<{state}Buffer {self.xla_shape().hlo} on {self._device}>"


_runtime.set_buffer_class(Buffer)


def is_immutable(value: object) -> bool:
  """Whether an array is read-only, and so is all that it is a view of.

  Memory of any other owner may change: a file that is mapped read-only can still be written.
  """
  while True:
    if isinstance(value, memoryview):
      value = value.obj
    elif not isinstance(value, np.ndarray):
      return isinstance(value, bytes | _Pinned | Buffer)
    elif value.flags.writeable or value.base is None:
      return not value.flags.writeable and value.flags.owndata
    else:
      value = value.base


def buffer_to_dlpack_managed_tensor(buffer: Buffer, take_ownership: bool = True) -> object:
  """A capsule named "dltensor". Taking ownership deletes the buffer."""
  return _runtime.to_dlpack(buffer, bool(take_ownership), False, None)


def dlpack_managed_tensor_to_buffer(capsule: object, client: Any) -> Buffer:
  """Consumes the capsule. The buffer shares its memory if that is row-major and aligned.

  A tensor on a GPU is read after the work that is now on CUDA's legacy default stream.
  """
  buffer: Buffer = _runtime.from_dlpack(capsule, client.local_devices()[0])
  return buffer
