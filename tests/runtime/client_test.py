"""Back ends, clients, devices, tracebacks and the heap profile."""

import gc
import gzip
from unittest import mock
import weakref

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import backends
from hlox.xla.python import platforms
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension


class BackendsTest(parameterized.TestCase):
  def setUp(self):
    self.enter_context(mock.patch.dict(backends._factories))
    self.enter_context(mock.patch.dict(backends._started, clear=True))
    self.enter_context(support.environment(HLOX_CUDA_DRIVER="no-such-driver.so"))

  def test_default_is_the_cpu_and_is_made_once(self):
    backend = xla_client.get_local_backend()
    self.assertEqual(backend.platform, "cpu")
    self.assertIs(xla_client.get_local_backend(name="cpu"), backend)
    self.assertEqual(xla_client.get_local_backend("interpreter").platform, "interpreter")

  @parameterized.parameters("abacus", "gpu", "tpu")
  def test_unknown_name_lists_the_available(self, name):
    with self.assertRaisesRegex(RuntimeError, rf"Unknown backend {name}.*\['interpreter', 'cpu'\]"):
      xla_client.get_local_backend(name)

  def test_new_factory_comes_first_and_starts_only_when_needed(self):
    factory = mock.Mock()
    xla_client.register_local_backend_factory(name="new", factory=factory)
    xla_client.get_local_backend("cpu")
    factory.assert_not_called()
    self.assertIs(xla_client.get_local_backend(), factory.return_value)

  def test_only_the_cpu_may_not_fail(self):
    failing = mock.Mock(side_effect=RuntimeError("no power"))
    xla_client.register_local_backend_factory("new", failing)
    self.assertEqual(xla_client.get_local_backend().platform, "cpu")
    xla_client.register_local_backend_factory("cpu", failing)
    with self.assertRaisesRegex(RuntimeError, "no power"):
      xla_client.get_local_backend()

  def test_accelerators_are_absent(self):
    config = xla_extension.GpuAllocatorConfig()
    with self.assertRaisesRegex(RuntimeError, "no GPU"):
      xla_extension.get_gpu_client(
        asynchronous=True, allocator_config=config, distributed_client=None, node_id=0
      )
    with self.assertRaisesRegex(RuntimeError, "no TPU"):
      xla_extension.get_tpu_client(asynchronous=True)

  @parameterized.parameters(
    ("Default", "0", "DEFAULT", False),
    ("platform", "false", "PLATFORM", False),
    ("BFC", "False", "BFC", False),
    ("bfc", "no", "BFC", True),
  )
  def test_gpu_allocator_comes_from_the_environment(self, text, preallocate, kind, expected):
    variables = support.environment(
      XLA_PYTHON_CLIENT_ALLOCATOR=text,
      XLA_PYTHON_CLIENT_MEM_FRACTION="0.25",
      XLA_PYTHON_CLIENT_PREALLOCATE=preallocate,
    )
    with variables, mock.patch.object(platforms, "get_gpu_client") as make:
      xla_client.get_local_backend("gpu")
    config = xla_extension.GpuAllocatorConfig
    self.assertEqual(
      make.call_args.kwargs["allocator_config"], config(config.Kind[kind], 0.25, expected)
    )

  def test_bad_gpu_allocator(self):
    with (
      support.environment(XLA_PYTHON_CLIENT_ALLOCATOR="best"),
      self.assertRaisesRegex(ValueError, "best"),
    ):
      xla_client.get_local_backend()

  def test_module_facts(self):
    self.assertEqual(xla_client._version, 3)
    self.assertIs(xla_client._xla, xla_extension)
    self.assertEqual(xla_client.xla_platform_names, {"cpu": "Host", "gpu": "CUDA"})
    self.assertEqual(xla_extension.GpuAllocatorConfig().memory_fraction, 0.9)
    self.assertEqual(xla_client.shape_from_pyval(pyval=(1.0,)).leaf_count(), 1)
    client = xla_extension.get_interpreter_client()
    self.assertIsInstance(client, xla_client.Client)
    self.assertIsInstance(client.devices()[0], xla_client.Device)

  def test_names_that_are_made_on_demand(self):
    dtype = xla_client.XLA_ELEMENT_TYPE_TO_DTYPE[xla_client.PrimitiveType.BF16]
    self.assertEqual((dtype.name, dtype.type), ("bfloat16", xla_client.bfloat16))
    self.assertIn("bfloat16", dir(xla_client))
    self.assertFalse(hasattr(xla_client, "bfloat17"))

  def test_python_tuples_that_nest_too_deeply(self):
    value = 1.0
    for _ in range(5000):
      value = (value,)
    for take in (
      xla_client.shape_from_pyval,
      lambda value: xla_client.ops.Constant(xla_client.XlaBuilder("deep"), value),
      support.new_client().devices()[0].transfer_to_infeed,
    ):
      self.assertRaisesRegex(RuntimeError, "nest more than 64 deep", take, value)

  def test_sharding_is_harmless_on_one_device(self):
    builder, sharding = xla_client.XlaBuilder("sharded"), xla_client.OpSharding()
    sharding.type = sharding.type.REPLICATED
    builder.set_sharding(sharding)
    xla_client.ops.Neg(xla_client.ops.Constant(builder, 2.0))
    for platform in support.PLATFORMS:
      self.assertEqual(support.run(support.new_client(platform).compile(builder.build())), [-2])


@parameterized.parameters(*support.PLATFORMS)
class ClientTest(parameterized.TestCase):
  def test_devices(self, platform):
    client = support.new_client(platform, devices=3)
    self.assertEqual(
      (client.device_count(), client.local_device_count(), client.host_id()), (3, 3, 0)
    )
    self.assertEqual(client.devices(), client.local_devices())
    for number, device in enumerate(client.devices()):
      self.assertEqual((device.id, device.host_id, device.client), (number, 0, client))
      self.assertEqual((device.platform, device.device_kind), (platform, platform))
      self.assertEqual(str(device), f"{platform}:{number}")

  def test_default_device_assignment(self, platform):
    client = support.new_client(platform, devices=4)
    a, b, c, d = client.devices()
    self.assertEqual(client.get_default_device_assignment(replicas=3), [a, b, c])
    self.assertEqual(client.get_default_device_assignment(2, partitions=2), [[a, b], [c, d]])
    with self.assertRaisesRegex(RuntimeError, "need 6 devices.* has 4"):
      client.get_default_device_assignment(3, 2)
    with self.assertRaisesRegex(RuntimeError, "must both be positive"):
      client.get_default_device_assignment(0)

  def test_channel_handles(self, platform):
    client = support.new_client(platform)
    handles = [
      client.create_channel_handle(),
      client.create_device_to_host_channel_handle(),
      client.create_host_to_device_channel_handle(),
    ]
    self.assertEqual([(h.handle, h.type) for h in handles], [(1, 1), (2, 2), (3, 3)])

  def test_live_buffers_are_its_own_and_newest_first(self, platform):
    client, other = support.new_client(platform), support.new_client(platform)
    first, second, third = (client.buffer_from_pyval(n) for n in range(3))
    foreign = other.buffer_from_pyval(0)
    self.assertEqual(client.live_buffers(), [third, second, first])
    second.delete()
    del third
    self.assertEqual(client.live_buffers(), [first])
    self.assertEqual(other.live_buffers(), [foreign])

  def test_lives_as_long_as_its_buffers_and_executables(self, platform):
    executable = support.new_client(platform).compile(support.parse(support.DOUBLE))
    client = weakref.ref(executable.client)
    gc.collect()
    (result,) = executable.execute([client().buffer_from_pyval(np.ones(4, np.float32))])
    del executable
    gc.collect()
    self.assertIs(result.client, client())
    view = result.to_py()
    del result
    gc.collect()
    self.assertIsNone(client())
    np.testing.assert_array_equal(view, [2, 2, 2, 2])


def read_message(data):
  """The fields of a protobuf message that has only integers and nested bytes."""

  def varint():
    value = shift = 0
    while (byte := next(stream)) >= 128:
      value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift

  stream, fields = iter(data), {}
  for tag in stream:
    value = varint() if tag % 8 == 0 else bytes(next(stream) for _ in range(varint()))
    fields.setdefault(tag // 8, []).append(value)
  return fields


class TracebackTest(absltest.TestCase):
  def test_frames_are_innermost_first(self):
    def inner():
      return xla_client.Traceback.get_traceback()

    traceback, start = inner(), inner.__code__.co_firstlineno
    frame, caller = traceback.frames[:2]
    self.assertEqual((frame.file_name, frame.function_name), (__file__, "inner"))
    self.assertEqual((frame.function_start_line, frame.line_num), (start, start + 1))
    self.assertEqual(caller.function_name, "test_frames_are_innermost_first")
    self.assertStartsWith(str(traceback), f"{__file__}:{start + 1} (inner)\n")

  def test_buffers_and_executables_know_where_they_were_made(self):
    client = support.new_client()
    executable = client.compile(support.parse(support.DOUBLE))
    argument = client.buffer_from_pyval(np.ones(4, np.float32))
    for made in (executable, argument, *executable.execute([argument])):
      self.assertIsInstance(made.traceback, xla_client.Traceback)
      self.assertEqual(made.traceback.frames[0].function_name, self._testMethodName)

  def test_switch(self):
    client = support.new_client()
    with xla_client.tracebacks(enabled=False):
      self.assertFalse(xla_client.Traceback.enabled)
      self.assertIsNone(xla_client.Traceback.get_traceback())
      self.assertIsNone(client.buffer_from_pyval(1).traceback)
      self.assertIsNone(client.compile(support.parse(support.DOUBLE)).traceback)
      xla_client.Traceback.enabled = True
      self.assertIsNotNone(client.buffer_from_pyval(1).traceback)
    self.assertTrue(xla_client.Traceback.enabled)

  def test_heap_profile(self):
    client = support.new_client()

    def allocate():
      return client.buffer_from_pyval(np.zeros(100, np.float32))

    kept = [allocate() for _ in range(3)] + [client.compile(support.parse(support.DOUBLE))]
    data = gzip.decompress(xla_client.heap_profile(client))
    self.assertEqual(data, client.heap_profile())
    profile = read_message(data)
    strings = [text.decode() for text in profile[6]]
    types, samples, locations, functions = (
      list(map(read_message, profile[n])) for n in (1, 2, 4, 5)
    )

    def pairs(messages):
      return {strings[message[1][0]]: strings[message[2][0]] for message in messages}

    self.assertEqual(strings[0], "")
    self.assertEqual(pairs(types), {"allocations": "count", "space": "bytes"})
    buffers, executable = samples
    self.assertEqual(buffers[2], [3, 1200])
    self.assertEqual(pairs(map(read_message, buffers[3])), {"kind": "buffer", "device": "cpu:0"})
    self.assertEqual(executable[2], [1, kept[-1].size_of_generated_code_in_bytes()])
    (location,) = (entry for entry in locations if entry[1][0] == buffers[1][0])
    line = read_message(location[4][0])
    (function,) = (entry for entry in functions if entry[1] == line[1])
    self.assertEqual((strings[function[2][0]], strings[function[4][0]]), ("allocate", __file__))
    self.assertEqual(line[2], [allocate.__code__.co_firstlineno + 1])


if __name__ == "__main__":
  absltest.main()
