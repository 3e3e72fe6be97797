"""Buffers, and their exchange with NumPy and DLPack."""

import gc
import hashlib
import weakref

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.hlo import element_type as et
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

Semantics = xla_client.HostBufferSemantics
CLIENT = support.new_client(devices=2)
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


def column_major():
  program = CLIENT.compile(support.parse("x = f32[2,3] parameter(0); y = f32[2,3]{0,1} copy(x)"))
  return program.execute([CLIENT.buffer_from_pyval(MATRIX)])[0]


class BufferTest(parameterized.TestCase):
  def test_facts(self):
    buffer = CLIENT.buffer_from_pyval(argument=MATRIX, device=CLIENT.devices()[1])
    self.assertIsInstance(buffer, xla_client.Buffer)
    self.assertIsInstance(buffer, xla_client.DeviceArrayBase)
    self.assertEqual(
      (buffer.shape, buffer.dtype, buffer.size, buffer.ndim), ((2, 3), np.float32, 6, 2)
    )
    self.assertEqual(buffer.xla_shape(), xla_client.Shape("f32[2,3]{1,0}"))
    self.assertEqual(buffer.on_device_size_in_bytes(), 24)
    self.assertEqual(
      (buffer.device(), buffer.platform(), buffer.client), (CLIENT.devices()[1], "cpu", CLIENT)
    )
    self.assertIs(buffer.device_buffer, buffer)
    self.assertIs(buffer.block_until_ready(), buffer)
    self.assertIsNone(buffer.block_host_until_ready())
    self.assertIsNone(buffer.copy_to_host_async())
    self.assertIs(weakref.ref(buffer)(), buffer)
    self.assertEqual(buffer.__array_priority__, 100)
    self.assertEqual(repr(buffer), "<Buffer f32[2,3] on cpu:1>")

  def test_cannot_be_made_directly(self):
    self.assertRaises(TypeError, xla_client.Buffer)
    self.assertRaises(TypeError, object.__new__, xla_client.Buffer)

  @parameterized.parameters(*et.ARRAY_TYPES)
  def test_every_type(self, element_type):
    for dims in [(), (0,), (3, 0), (2, 3)]:
      values = np.resize(np.arange(1, 7), dims).astype(element_type.dtype)
      for force_copy in (False, True):
        buffer = CLIENT.buffer_from_pyval(values, force_copy=force_copy)
        self.assertEqual(buffer.on_device_size_in_bytes(), values.nbytes)
        for result in (buffer.to_py(), np.asarray(buffer), buffer.__array__()):
          self.assertEqual((result.dtype.type, result.shape), (values.dtype.type, dims))
          self.assertEqual(result.tobytes(), values.tobytes())
          self.assertFalse(result.flags.writeable)

  @parameterized.parameters(
    (True, "bool"),
    (3, "int64"),
    (2.5, "float64"),
    (1j, "complex128"),
    (np.float16(2), "float16"),
    (np.longlong(4), "int64"),
    ([[1, 2]], "int64"),
    (np.array([1, 2], ">i4"), "int32"),
  )
  def test_python_values(self, value, dtype):
    np.testing.assert_array_equal(
      CLIENT.buffer_from_pyval(value).to_py(), np.array(value, dtype), strict=True
    )

  def test_any_strides(self):
    for dtype in (np.int8, np.int16, np.float32, np.float64, np.complex128):
      x = np.arange(3 * 37 * 41).reshape(3, 37, 41).astype(dtype)
      views = (
        x.T,
        x[::-1, 1::2, ::-3],
        x[:, :5],
        x.swapaxes(0, 1),
        np.broadcast_to(x[:, :1, :1], x.shape),
      )
      for view in views:
        np.testing.assert_array_equal(CLIENT.buffer_from_pyval(view).to_py(), view)

  def test_bad_values(self):
    for value in ("text", None, (1, 2), 2**70, np.zeros(2, np.longdouble), np.zeros(2, "i4,i4")):
      with self.assertRaisesRegex(RuntimeError, "must be an array"):
        CLIENT.buffer_from_pyval(value)
    with self.assertRaisesRegex(RuntimeError, "another client"):
      CLIENT.buffer_from_pyval(1, support.new_client().devices()[0])
    self.assertRaises(TypeError, CLIENT.buffer_from_pyval, 1, device=0)
    self.assertRaises(TypeError, CLIENT.buffer_from_pyval, 1, host_buffer_semantics=2)

  def test_out_of_memory(self):
    with self.assertRaisesRegex(RuntimeError, "Resource exhausted.* 1125899906842624 bytes"):
      CLIENT.buffer_from_pyval(np.broadcast_to(np.int8(0), (2**50,)))

  @parameterized.parameters(
    (0, {}, False),
    (0, {"force_copy": True, "host_buffer_semantics": Semantics.ZERO_COPY}, False),
    (4, {"host_buffer_semantics": Semantics.ZERO_COPY}, False),
    (16, {"host_buffer_semantics": Semantics.ZERO_COPY}, True),
    (0, {"host_buffer_semantics": Semantics.IMMUTABLE_ONLY_DURING_CALL}, False),
    (0, {"host_buffer_semantics": Semantics.IMMUTABLE_UNTIL_TRANSFER_COMPLETES}, False),
  )
  def test_sharing(self, offset, keywords, shared):
    array = support.aligned(MATRIX, offset)
    buffer = CLIENT.buffer_from_pyval(array, **keywords)
    self.assertEqual(buffer.unsafe_buffer_pointer() == array.ctypes.data, shared)
    for view in (buffer.to_py(), np.asarray(buffer), np.from_dlpack(buffer)):
      self.assertEqual(view.ctypes.data, buffer.unsafe_buffer_pointer())

  def test_a_read_only_view_of_what_can_be_written_is_copied(self):
    array, path = np.zeros(64, np.uint8), self.create_tempfile(content=bytes(64)).full_path
    view = array[:]
    view.flags.writeable = False
    views = [view, np.broadcast_to(array, 64), memoryview(array).toreadonly()]
    buffers = [CLIENT.buffer_from_pyval(x) for x in (array, *views, np.memmap(path, mode="r"))]
    array[:] = np.memmap(path, mode="r+")[:] = 1
    self.assertEqual([buffer.to_py().max() for buffer in buffers], [0] * 5)

  def test_what_cannot_be_written_is_shared(self):
    frozen = np.zeros(4096, np.uint8)
    frozen.flags.writeable = False
    result = CLIENT.buffer_from_pyval(MATRIX)
    for array in (frozen, frozen[64:], np.frombuffer(bytes(4096)), result.to_py(), result):
      address = np.asarray(array).ctypes.data
      self.assertEqual(CLIENT.buffer_from_pyval(array).unsafe_buffer_pointer(), address)
      copy = CLIENT.buffer_from_pyval(array, force_copy=True)
      self.assertNotEqual(copy.unsafe_buffer_pointer(), address)

  @parameterized.parameters(np.asarray, np.from_dlpack, memoryview, xla_client.Buffer.to_py)
  def test_view_keeps_the_memory(self, make_view):
    array = support.aligned(MATRIX)
    source, buffer = weakref.ref(array), support.sharing(CLIENT, array)
    view = make_view(buffer)
    del array
    buffer.delete()
    self.assertIsNotNone(source())
    np.testing.assert_array_equal(view, MATRIX)
    del view
    gc.collect()
    self.assertIsNone(source())

  def test_buffer_protocol(self):
    buffer = CLIENT.buffer_from_pyval(MATRIX)
    view = memoryview(buffer)
    self.assertEqual(
      (view.readonly, view.format, view.shape, view.strides), (True, "f", (2, 3), (12, 4))
    )
    self.assertEqual(hashlib.sha256(buffer).digest(), hashlib.sha256(MATRIX).digest())
    with self.assertRaisesRegex(BufferError, r"no format for bf16\[\]"):
      memoryview(CLIENT.buffer_from_pyval(xla_client.bfloat16(1)))

  def test_array_conversion_copies_on_request(self):
    buffer = CLIENT.buffer_from_pyval(MATRIX)
    self.assertTrue(buffer.__array__(copy=True).flags.writeable)
    self.assertEqual(buffer.__array__(dtype=np.int8).dtype, np.int8)

  def test_column_major(self):
    buffer = column_major()
    self.assertEqual(buffer.xla_shape(), xla_client.Shape("f32[2,3]{0,1}"))
    for view in (buffer.to_py(), np.asarray(buffer), np.from_dlpack(buffer)):
      self.assertEqual(view.strides, (4, 8))
      np.testing.assert_array_equal(view, MATRIX)

  def test_copy_to_device(self):
    buffer = column_major()
    for device in (*CLIENT.devices(), *support.new_client("interpreter").devices()):
      copy = buffer.copy_to_device(device=device)
      self.assertIs(copy.device(), device)
      self.assertNotEqual(copy.unsafe_buffer_pointer(), buffer.unsafe_buffer_pointer())
      np.testing.assert_array_equal(copy.to_py(), MATRIX)

  def test_deleted(self):
    buffer = CLIENT.buffer_from_pyval(MATRIX)
    self.assertFalse(buffer.is_deleted())
    buffer.delete()
    buffer.delete()
    self.assertTrue(buffer.is_deleted())
    self.assertEqual(buffer.shape, (2, 3))
    uses = (
      buffer.block_until_ready,
      buffer.block_host_until_ready,
      buffer.to_py,
      buffer.copy_to_host_async,
      buffer.unsafe_buffer_pointer,
      lambda: buffer.copy_to_device(CLIENT.devices()[1]),
      lambda: np.asarray(buffer),
    )
    for use in uses:
      self.assertRaisesRegex(RuntimeError, r"deleted or donated buffer f32\[2,3\]", use)


class DlpackTest(parameterized.TestCase):
  @parameterized.parameters(*(t for t in et.ARRAY_TYPES if t.bits >= 8 and t is not et.F8E5M3FNU))
  def test_round_trip(self, element_type):
    for dims in [(), (0, 2), (2, 3)]:
      values = np.resize(np.arange(1, 7), dims).astype(element_type.dtype)
      buffer = CLIENT.buffer_from_pyval(values, force_copy=True)
      address = buffer.unsafe_buffer_pointer()
      capsule = xla_extension.buffer_to_dlpack_managed_tensor(buffer)
      self.assertTrue(buffer.is_deleted())
      result = xla_extension.dlpack_managed_tensor_to_buffer(capsule=capsule, client=CLIENT)
      self.assertEqual(
        (result.dtype, result.shape, result.unsafe_buffer_pointer()), (values.dtype, dims, address)
      )
      self.assertEqual(result.to_py().tobytes(), values.tobytes())

  def test_is_owned_once_and_consumed_once(self):
    buffer = CLIENT.buffer_from_pyval(MATRIX)
    capsule = xla_extension.buffer_to_dlpack_managed_tensor(buffer=buffer, take_ownership=False)
    xla_extension.buffer_to_dlpack_managed_tensor(buffer, take_ownership=True)
    with self.assertRaisesRegex(RuntimeError, "Cannot convert deleted/invalid buffer"):
      xla_extension.buffer_to_dlpack_managed_tensor(buffer)
    np.testing.assert_array_equal(
      xla_extension.dlpack_managed_tensor_to_buffer(capsule, CLIENT), MATRIX
    )
    with self.assertRaisesRegex(RuntimeError, "may be consumed at most once"):
      xla_extension.dlpack_managed_tensor_to_buffer(capsule, CLIENT)

  @parameterized.parameters({}, {"max_version": (1, 0)})
  def test_from_numpy(self, **keywords):
    for select, shared in (
      (lambda x: x[1:], True),
      (np.transpose, False),
      (lambda x: x[:, ::-2], False),
    ):
      array = select(MATRIX.copy())
      source, address = weakref.ref(array), array.ctypes.data
      buffer = xla_extension.dlpack_managed_tensor_to_buffer(array.__dlpack__(**keywords), CLIENT)
      del array
      np.testing.assert_array_equal(buffer, select(MATRIX))
      self.assertEqual(
        (buffer.unsafe_buffer_pointer() == address, source() is not None), (shared, shared)
      )
      del buffer
      self.assertIsNone(source())

  def test_to_numpy_is_read_only_unless_copied(self):
    buffer = CLIENT.buffer_from_pyval(MATRIX)
    self.assertFalse(np.from_dlpack(buffer).flags.writeable)
    self.assertFalse(np.shares_memory(np.from_dlpack(buffer, copy=True), buffer.to_py()))
    self.assertRaises(BufferError, buffer.__dlpack__, dl_device=(2, 0))

  def test_unconsumed_capsule_frees_the_memory(self):
    gc.collect()
    before = CLIENT.memory_stats()["bytes_in_use"]
    xla_extension.buffer_to_dlpack_managed_tensor(CLIENT.buffer_from_pyval(MATRIX, force_copy=True))
    self.assertEqual(CLIENT.memory_stats()["bytes_in_use"], before)

  def test_bad_arguments(self):
    self.assertRaises(TypeError, xla_extension.buffer_to_dlpack_managed_tensor, MATRIX)
    self.assertRaises(TypeError, xla_extension.dlpack_managed_tensor_to_buffer, MATRIX, CLIENT)
    with self.assertRaisesRegex(RuntimeError, r"DLPack has no type for s4\[2\]"):
      CLIENT.buffer_from_pyval(np.zeros(2, et.S4.dtype)).__dlpack__()


if __name__ == "__main__":
  absltest.main()
