"""Sharing a GPU's memory with other libraries: DLPack and `__cuda_array_interface__`."""

import ctypes
import gc
import importlib
import importlib.util

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu import support
from hlox.tests.runtime import support as runtime
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

FOUR = np.arange(4, dtype=np.float32)
MATRIX = np.arange(128, dtype=np.float32).reshape(8, 16)
LEGACY_STREAM = 1
from_dlpack = xla_extension.dlpack_managed_tensor_to_buffer


class Tensor(ctypes.Structure):
  """The start of a DLManagedTensor."""

  _fields_ = (("data", ctypes.c_uint64), ("device", ctypes.c_int32 * 2))


def tensor_of(capsule):
  signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
  get_pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
  return Tensor.from_address(get_pointer(capsule, b"dltensor"))


class OtherLibraryTest(support.GpuTest):
  """The other library is this test, which calls the driver. The simulator faults on any race."""

  def setUp(self):
    super().setUp()
    support.driver("cuCtxSetCurrent", support.create("cuDevicePrimaryCtxRetain", 0))
    self.stream = support.create("cuStreamCreate", 1)
    self.pinned = support.create("cuMemHostAlloc", MATRIX.nbytes, 0)
    self.double = self.client.compile(support.parse(runtime.DOUBLE))

  def pending(self):
    return self.double.execute([self.client.buffer_from_pyval(FOUR)])[0]

  def read(self, address, stream):
    support.driver("cuMemcpyDtoHAsync_v2", self.pinned, address, FOUR.nbytes, stream)
    support.driver("cuStreamSynchronize", stream)
    return runtime.floats(self.pinned, 4).tolist()

  def produce(self, view):
    """A capsule with the shape and strides of a view of MATRIX, which is still being copied."""
    address = support.create("cuMemAlloc_v2", MATRIX.nbytes)
    runtime.floats(self.pinned, MATRIX.size)[:] = MATRIX.ravel()
    support.driver("cuMemcpyHtoDAsync_v2", address, self.pinned, MATRIX.nbytes, LEGACY_STREAM)
    capsule = view.__dlpack__()
    tensor = tensor_of(capsule)
    tensor.data += address - MATRIX.ctypes.data
    tensor.device[:] = (2, 0)
    return capsule, tensor.data

  def test_the_consumer_s_stream_waits(self):
    for named, used in [(self.stream, self.stream), (None, LEGACY_STREAM), (-1, self.stream)]:
      capsule = self.pending().__dlpack__(stream=named)
      self.assertEqual(list(tensor_of(capsule).device), [2, 0])
      self.assertEqual(self.read(tensor_of(capsule).data, used), [0, 2, 4, 6])

  def test_memory_is_reused_only_after_the_default_stream_is_done_with_it(self):
    capsule = self.pending().__dlpack__()
    support.driver("cuMemcpyDtoHAsync_v2", self.pinned, tensor_of(capsule).data, 16, LEGACY_STREAM)
    del capsule
    for buffer in [self.client.buffer_from_pyval(-FOUR) for _ in range(4)]:
      buffer.block_until_ready()
    support.driver("cuStreamSynchronize", LEGACY_STREAM)
    self.assertEqual(runtime.floats(self.pinned, 4).tolist(), [0, 2, 4, 6])

  def test_a_new_owner_may_write_once_earlier_runs_have_read(self):
    buffer = self.client.buffer_from_pyval(FOUR)
    (doubled,) = self.double.execute([buffer])
    capsule = xla_extension.buffer_to_dlpack_managed_tensor(buffer)
    self.assertTrue(buffer.is_deleted())
    support.driver("cuMemsetD8Async", tensor_of(capsule).data, 0, 16, self.stream)
    self.assertEqual(self.read(tensor_of(capsule).data, self.stream), [0] * 4)
    self.assertEqual(doubled.to_py().tolist(), [0, 2, 4, 6])

  def test_cuda_array_interface(self):
    buffer = self.pending()
    interface = buffer.__cuda_array_interface__
    self.assertEqual(self.read(interface["data"][0], self.stream), [0, 2, 4, 6])
    expected = {"version": 3, "shape": (4,), "typestr": "<f4", "strides": None, "stream": None}
    self.assertEqual(interface, expected | {"data": (buffer.unsafe_buffer_pointer(), False)})
    on_cpu = xla_client.get_local_backend("cpu").buffer_from_pyval(FOUR)
    for other in (on_cpu, self.client.buffer_from_pyval(FOUR.astype(et.BF16.dtype))):
      self.assertFalse(hasattr(other, "__cuda_array_interface__"))

  @parameterized.parameters(
    (MATRIX, True), (MATRIX.T, True), (MATRIX[4:], True), (MATRIX[1:], False)
  )
  def test_import_waits_for_the_producer_and_shares_if_aligned(self, view, shares):
    capsule, address = self.produce(view)
    buffer = from_dlpack(capsule, self.client)
    np.testing.assert_array_equal(buffer.to_py(), view)
    self.assertEqual(buffer.unsafe_buffer_pointer() == address, shares)

  def test_donating_an_import_leaves_the_producer_s_memory_alone(self):
    capsule, address = self.produce(MATRIX[0, :4])
    donating = self.client.compile(support.parse(runtime.DOUBLE, ", input_output_alias={ {}: 0 }"))
    (doubled,) = donating.execute([from_dlpack(capsule, self.client)])
    self.assertEqual(doubled.to_py().tolist(), [0, 2, 4, 6])
    self.assertEqual(self.read(address, self.stream), [0, 1, 2, 3])

  def test_refusals(self):
    capsule, _ = self.produce(MATRIX[:, ::2])
    self.assertRaisesRegex(RuntimeError, "must be dense", from_dlpack, capsule, self.client)
    cpu = xla_client.get_local_backend("cpu")
    self.assertRaisesRegex(RuntimeError, "type 2 and number 0", from_dlpack, capsule, cpu)
    for options in ({"stream": 0}, {"stream": "default"}, {"dl_device": (2, 9)}):
      self.assertRaises(BufferError, self.pending().__dlpack__, **options)
    support.driver("cuStreamSynchronize", LEGACY_STREAM)

  def test_it_leaves_the_caller_s_context_current(self):
    devices, mine = self.two_devices(), support.create("cuCtxGetCurrent")
    self.client.buffer_from_pyval(FOUR, devices[1]).to_py()
    self.assertEqual(support.create("cuCtxGetCurrent"), mine)


class RoundTripTest(support.GpuTest):
  def test_a_tensor_stays_on_its_device(self):
    device = self.two_devices()[1]
    buffer = self.client.buffer_from_pyval(FOUR, device)
    self.assertEqual(buffer.__dlpack_device__(), (2, 1))
    view = from_dlpack(buffer.__dlpack__(max_version=(1, 0)), self.client)
    self.assertIs(view.device(), device)
    del buffer
    gc.collect()
    np.testing.assert_array_equal(view.to_py(), FOUR)

  def test_numpy_is_copied_both_ways(self):
    buffer = from_dlpack(MATRIX.T.__dlpack__(), self.client)
    np.testing.assert_array_equal(np.from_dlpack(buffer, device="cpu"), MATRIX.T)

  @parameterized.parameters(("torch", "as_tensor"), ("cupy", "asarray"))
  def test_real_libraries(self, name, from_interface):
    if support.SIMULATED or importlib.util.find_spec(name) is None:
      self.skipTest(f"it needs a GPU and {name}")
    library, buffer = importlib.import_module(name), self.client.buffer_from_pyval(MATRIX)
    total = library.from_dlpack(buffer) + getattr(library, from_interface)(buffer)
    result = from_dlpack(total.__dlpack__(stream=LEGACY_STREAM), self.client)
    np.testing.assert_array_equal(result.to_py(), 2 * MATRIX)


if __name__ == "__main__":
  absltest.main()
