"""The client over a PJRT plugin, loading hlox's own. This tests both sides of the C API."""

import os
from unittest import mock

from absl.testing import absltest
import numpy as np

from hlox.xla.python import _runtime
from hlox.xla.python import plugin_compiler
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

_X = np.arange(6, dtype=np.float32).reshape(2, 3)
_SQUARE = """
HloModule square, input_output_alias={ {0}: (0, {}, may-alias) }
ENTRY main {
  x = f32[2,3] parameter(0)
  y = f32[2,3] multiply(x, x)
  t = f32[3,2]{0,1} transpose(y), dimensions={1,0}
  ROOT result = (f32[2,3], f32[3,2]{0,1}) tuple(y, t)
}"""
_SUM = """
add { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }
ENTRY main {
  x = f32[2,3] parameter(0)
  ROOT y = f32[2,3] all-reduce(x), replica_groups={}, to_apply=add
}"""


class PluginClientTest(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.client = xla_extension.get_plugin_client(plugin_compiler.LIBRARY, {"device_count": 3})

  def _compile(self, text, options=None):
    return self.client.compile(xla_client.XlaComputation.from_hlo_text(text), options)

  def test_buffers(self):
    self.assertEqual(list(map(str, self.client.devices())), ["hlox:0", "hlox:1", "hlox:2"])
    for host in (_X, _X.T, _X[:0], np.arange(4096)):
      buffer = self.client.buffer_from_pyval(host).copy_to_device(self.client.devices()[2])
      elsewhere = buffer.copy_to_device(xla_client.get_local_backend("cpu").devices()[0])
      np.testing.assert_array_equal(buffer.to_py(), host, strict=True)
      np.testing.assert_array_equal(elsewhere.to_py(), host, strict=True)

  def test_runs_with_donation_and_layouts(self):
    argument = self.client.buffer_from_pyval(_X)
    square, transposed = self._compile(_SQUARE).execute([argument])
    np.testing.assert_array_equal(square.to_py(), _X**2)
    np.testing.assert_array_equal(transposed.to_py(), _X.T**2)
    self.assertTrue(argument.is_deleted())

  def test_replicas_on_chosen_devices(self):
    options = xla_client.CompileOptions()
    options.num_replicas = 2
    options.device_assignment = xla_client.DeviceAssignment.create(np.array([[2], [0]]))
    executable = self._compile(_SUM, options)
    devices = executable.local_devices()
    self.assertEqual([device.id for device in devices], [2, 0])
    arguments = [[self.client.buffer_from_pyval(_X * (1 + d.id), d)] for d in devices]
    for (result,) in executable.execute_on_local_devices(arguments):
      np.testing.assert_array_equal(result.to_py(), _X * 4)

  def test_questions_and_serialization(self):
    executable = self._compile(_SQUARE)
    self.assertEqual(executable.name, "square")
    self.assertIn("multiply", executable.hlo_modules()[0].to_string())
    self.assertEqual(executable.get_compiled_memory_stats().alias_size_in_bytes, _X.nbytes)
    self.assertEqual(executable.fingerprint, self._compile(_SQUARE).fingerprint)
    loaded = self.client.deserialize_executable(executable.serialize())
    results = loaded.execute([self.client.buffer_from_pyval(_X)])
    np.testing.assert_array_equal(results[0].to_py(), _X**2)

  def test_errors_cross_the_api(self):
    with self.assertRaisesRegex(RuntimeError, "unknown custom-call target 'absent'"):
      self._compile('ENTRY e { ROOT x = f32[] custom-call(), custom_call_target="absent" }')
    with self.assertRaisesRegex(RuntimeError, r"want f32\[2,3\], got f32\[3,2\]"):
      self._compile(_SQUARE).execute([self.client.buffer_from_pyval(_X.T)])
    with self.assertRaisesRegex(RuntimeError, "another client's"):
      self._compile(_SQUARE).execute([xla_client.get_local_backend("cpu").buffer_from_pyval(_X)])
    with self.assertRaisesRegex(RuntimeError, "not a stored hlox executable"):
      self.client.deserialize_executable(b"junk")

  def test_bad_plugins_and_options(self):
    with self.assertRaisesRegex(RuntimeError, "Cannot load the PJRT plugin: .*absent.so"):
      xla_extension.get_plugin_client("absent.so")
    with self.assertRaisesRegex(RuntimeError, "has no GetPjrtApi"):
      xla_extension.get_plugin_client(_runtime.__file__)
    with self.assertRaisesRegex(RuntimeError, "device_count must be"):
      xla_extension.get_plugin_client(plugin_compiler.LIBRARY, {"device_count": 0})
    with self.assertRaises(TypeError):
      xla_extension.get_plugin_client(plugin_compiler.LIBRARY, {"device_count": None})

  def test_the_tpu_client_loads_what_the_environment_names(self):
    with mock.patch.dict(os.environ, TPU_LIBRARY_PATH=plugin_compiler.LIBRARY):
      self.assertEqual(xla_extension.get_tpu_client().platform, "hlox")
    with (
      mock.patch.dict(os.environ, TPU_LIBRARY_PATH=""),
      self.assertRaisesRegex(RuntimeError, "TPU_LIBRARY_PATH is not set"),
    ):
      xla_extension.get_tpu_client()


if __name__ == "__main__":
  absltest.main()
