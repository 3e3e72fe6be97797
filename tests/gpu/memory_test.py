"""Starting the GPU back end, its buffers and transfers, and its allocators."""

import gc
import textwrap

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu import support
from hlox.tests.runtime import support as runtime
from hlox.xla.hlo import element_type as et
from hlox.xla.python import _runtime
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)
MB = 1 << 20


class StartTest(support.GpuTest):
  def test_it_starts_only_by_name(self):
    self.assertEqual(xla_client.get_local_backend().platform, "cpu")
    device = self.client.devices()[0]
    self.assertEqual((self.client.platform, str(device), device.host_id), ("gpu", "gpu:0", 0))
    self.assertNotEmpty(device.device_kind)

  @parameterized.parameters(
    ("no-such-library.so", "cannot load the CUDA driver .no-such-library.so"),
    ("libm.so.6", "libm.so.6 is not a CUDA driver"),
  )
  def test_without_a_driver_it_says_why(self, library, reason):
    script = """
      import sys
      try:
        xla_client.get_local_backend("gpu")
      except RuntimeError as error:
        print(error, "hlox.xla.service.gpu" in sys.modules)
    """
    self.assertRegex(
      runtime.python(script, HLOX_CUDA_DRIVER=library),
      rf"Available: \['interpreter', 'cpu'\].*no GPU that hlox can use: {reason}.* False$",
    )

  @parameterized.parameters(0, -1, 1.5, float("nan"))
  def test_bad_fraction(self, fraction):
    with self.assertRaisesRegex(RuntimeError, "memory fraction must be above 0 and at most 1"):
      support.new_client(fraction=fraction)

  def test_bad_arguments(self):
    with self.assertRaisesRegex(TypeError, "expected a GpuAllocatorConfig"):
      xla_extension.get_gpu_client(allocator_config="bfc")
    with self.assertRaisesRegex(TypeError, "distributed_client"):
      xla_extension.get_gpu_client(distributed_client="localhost:1234")

  def test_a_forked_child_gets_an_error_and_keeps_its_arrays(self):
    script = """
      import os, warnings
      warnings.simplefilter("ignore")
      client = xla_client.get_local_backend("gpu")
      buffer = client.buffer_from_pyval(np.arange(3))
      array = buffer.to_py()
      if os.fork() == 0:
        try:
          buffer.to_py()
        except RuntimeError as error:
          print(array, error, flush=True)
        os._exit(0)
      os.wait()
      print(buffer.to_py())
    """
    self.assertRegex(support.python(script), r"^\[0 1 2\] .*was forked after CUDA.*\n\[0 1 2\]$")


class BufferTest(support.GpuTest):
  @parameterized.parameters(
    (MATRIX,),
    (MATRIX.T,),
    (MATRIX[::-1, 1::2],),
    (np.broadcast_to(np.int8(3), (5, 2)),),
    (np.zeros((0, 3), np.float64),),
    (np.array(True),),
    (MATRIX.astype(et.BF16.dtype),),
    (MATRIX * 1j,),
  )
  def test_round_trip(self, array):
    buffer = self.client.buffer_from_pyval(array)
    np.testing.assert_array_equal(buffer.to_py(), array, strict=True)
    np.testing.assert_array_equal(np.asarray(buffer), array, strict=True)

  def test_a_transfer_of_many_pieces_reads_the_array_during_the_call(self):
    array = np.random.default_rng(0).integers(0, 256, 5 * MB + 3, np.uint8)
    expected, buffer = array.copy(), self.client.buffer_from_pyval(array)
    array[:] = 0
    np.testing.assert_array_equal(buffer.to_py(), expected)

  def test_memory_is_not_reused_while_a_transfer_or_a_run_has_it(self):
    client = support.new_client()
    first = client.compile(
      support.parse("x = s32[99999] parameter(0); y = s32[2] slice(x), slice={[0:2]}")
    )
    results = []
    for value in range(6):
      client.buffer_from_pyval(np.zeros(99999, np.int32)).copy_to_host_async()
      results += first.execute([client.buffer_from_pyval(np.full(99999, value, np.int32))])
    self.assertEqual([r.to_py().tolist() for r in results], [[k, k] for k in range(6)])

  @support.only_simulated
  def test_prefetch_makes_the_one_copy(self):
    buffer = self.client.buffer_from_pyval(MATRIX)
    copies = support.count("cuMemcpyDtoHAsync_v2")
    for _ in range(2):
      buffer.copy_to_host_async()
      self.assertEqual(support.count("cuMemcpyDtoHAsync_v2"), copies + 1)
    np.testing.assert_array_equal(buffer.to_py(), MATRIX)
    self.assertEqual(support.count("cuMemcpyDtoHAsync_v2"), copies + 1)

  def test_deleted(self):
    buffer = self.client.buffer_from_pyval(MATRIX)
    array = buffer.to_py()
    buffer.delete()
    np.testing.assert_array_equal(array, MATRIX)
    for use in (buffer.to_py, buffer.block_until_ready, buffer.unsafe_buffer_pointer):
      self.assertRaisesRegex(RuntimeError, r"deleted or donated buffer f32\[3,4\]", use)

  def test_copies_between_devices_and_clients(self):
    first, second = self.two_devices()
    cpu, other = xla_client.get_local_backend("cpu").devices()[0], support.new_client().devices()[1]
    buffer = self.client.buffer_from_pyval(MATRIX, first)
    for device in (second, first, first, other, cpu, second):
      buffer = buffer.copy_to_device(device)  # The source is dropped while it is being read.
      self.assertIs(buffer.device(), device)
    np.testing.assert_array_equal(buffer.to_py(), MATRIX)


def _filler(client, size):
  return client.compile(support.parse(f'x = u8[{size}] custom-call(), custom_call_target="idle"'))


xla_client.register_custom_call_target(b"idle", runtime.capsule(lambda *_: None, extra=2), "gpu")


class AllocatorTest(support.GpuTest):
  @parameterized.parameters(("BFC", True), ("BFC", False), ("PLATFORM", False))
  def test_running_out_names_the_sizes_and_loses_nothing(self, kind, preallocate):
    client = support.new_client(kind, 0.01, preallocate)
    limit = _runtime.gpu_memory_stats(client.devices()[0]._native, False)["bytes_limit"]
    size = limit * 6 // 10
    filler, kept = _filler(client, size), client.buffer_from_pyval(MATRIX)
    for _ in range(3):
      held = filler.execute([])
      message = rf"allocating {size} bytes on GPU 0: {size + 48} bytes are in use.* is {limit}"
      with self.assertRaisesRegex(RuntimeError, "Resource exhausted: Out of memory " + message):
        filler.execute([])
      del held
    np.testing.assert_array_equal(kept.to_py(), MATRIX)

  def test_running_out_keeps_a_donated_argument(self):
    body = (
      f'x = f32[3,4] parameter(0); big = u8[{1 << 45}] custom-call(), custom_call_target="idle"'
    )
    body += f"; r = (f32[3,4], u8[{1 << 45}]) tuple(x, big)"
    executable = self.client.compile(support.parse(body, ", input_output_alias={ {0}: 0 }"))
    buffer = self.client.buffer_from_pyval(MATRIX)
    self.assertRaisesRegex(RuntimeError, "Out of memory", executable.execute, [buffer])
    np.testing.assert_array_equal(buffer.to_py(), MATRIX)

  @support.only_simulated
  @parameterized.parameters(("BFC", True, 1), ("BFC", False, 3), ("PLATFORM", True, 12))
  def test_how_often_the_driver_is_asked(self, kind, preallocate, expected):
    client = support.new_client(kind, 0.01, preallocate)
    filler, before = _filler(client, MB), support.count("cuMemAlloc_v2")
    held = [filler.execute([]) for _ in range(12)]
    self.assertEqual(support.count("cuMemAlloc_v2") - before, expected)
    del held
    stats = client.memory_stats(reset_peak=True)
    self.assertEqual((stats["bytes_in_use"], stats["peak_bytes_in_use"]), (0, 12 * MB))
    self.assertEqual(client.memory_stats()["peak_bytes_in_use"], 0)

  @support.only_simulated
  @parameterized.parameters(
    ({"MEM_FRACTION": ".25", "PREALLOCATE": "true"}, 16 * MB, 16 * MB),
    ({"ALLOCATOR": "Bfc", "MEM_FRACTION": ".5", "PREALLOCATE": "False"}, 32 * MB, 2 * MB),
    ({"ALLOCATOR": "PLATFORM", "MEM_FRACTION": ".5"}, 64 * MB, 8),
  )
  def test_the_variables_set_the_limit_and_what_is_taken(self, settings, limit, taken):
    script = """
      client = xla_client.get_local_backend("gpu")
      buffer = client.buffer_from_pyval(np.ones(1))
      print(client.memory_stats()["bytes_limit"], testing.count("bytes"))
    """
    variables = {f"XLA_PYTHON_CLIENT_{name}": value for name, value in settings.items()}
    imports = "from hlox.tests.gpu.simulator import testing\n"
    variables |= {"HLOX_SIMULATOR_DEVICES": "1", "HLOX_SIMULATOR_MEMORY": str(64 * MB)}
    output = runtime.python(imports + textwrap.dedent(script), **variables)
    self.assertEqual(output, f"{limit} {taken}")

  @support.only_simulated
  def test_freeing_never_waits_and_comes_after_the_last_use(self):
    gc.collect()  # What earlier tests left is freed before the counting starts.
    client = support.new_client("PLATFORM")
    double = client.compile(support.parse(runtime.DOUBLE))
    names = ("cuStreamSynchronize", "cuEventSynchronize", "cuMemFree_v2")
    before = np.array([support.count(name) for name in names])
    buffer = client.buffer_from_pyval(MATRIX[0])
    for _ in range(20):
      (buffer,) = double.execute([buffer])  # The simulator faults on a free that is too early.
    np.testing.assert_array_equal(buffer.to_py(), MATRIX[0] * 2**20)
    support.new_client()  # Starting one waits for the last batch.
    self.assertEqual(([support.count(name) for name in names] - before).tolist(), [0, 0, 20])

  @support.only_simulated
  def test_a_client_gives_everything_back(self):
    def use_a_client():
      client = support.new_client()
      computation = support.parse(support.SEVERAL_STEPS, callees=support.LESS)
      executable = support.compile_unmerged(client, computation)
      square = "x = f32[42,42] parameter(0); y = f32[42,42] dot(x, x), lhs_contracting_dims={1}"
      with support.environment(HLOX_GPU_LIBRARIES="cublas"):
        product = client.compile(support.parse(square + ", rhs_contracting_dims={0}"))
      product.execute([client.buffer_from_pyval(np.ones((42, 42), np.float32))])
      buffer = client.buffer_from_pyval(np.ones(64, np.float32))
      for _ in range(4):
        executable.execute([buffer])  # The client goes while these are still on the stream.

    pairs = [
      ("cuMemAlloc_v2", "cuMemFree_v2"),
      ("cublasCreate_v2", "cublasDestroy_v2"),
      ("cuModuleLoadDataEx", "cuModuleUnload"),
      ("cuGraphInstantiateWithFlags", "cuGraphExecDestroy"),
    ]

    def live():
      gc.collect()
      support.new_client()  # Starting one waits for what earlier ones left.
      return [support.count(make) - support.count(destroy) for make, destroy in pairs]

    before = live()
    use_a_client()
    self.assertEqual(live(), before)


if __name__ == "__main__":
  absltest.main()
