"""The simulated driver accepts what CUDA promises, and reports the rest."""

import ctypes
import os
import threading

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu.simulator import testing

os.environ.update(HLOX_SIMULATOR_DEVICES="2", HLOX_SIMULATOR_MEMORY=str(1 << 20))

_INCREMENT = """.version 8.1
.target sm_90
.address_size 64
.visible .entry increment(.param .u64 p) .maxntid 64 {
  .reg .b64 %a; .reg .b32 %x;
  ld.param.u64 %a, [p]; ld.global.u32 %x, [%a]; add.s32 %x, %x, 1; st.global.u32 [%a], %x;
}"""
_ZERO = np.zeros(1, np.int32)


class DriverTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.d = testing.Driver()
    self.module = self.d.load(_INCREMENT)
    self.counter = self.d.upload(_ZERO)

  def increment(self):
    self.d.launch(self.module, "increment", [1], [1], self.counter)

  def value(self):
    return self.d.download(self.counter, _ZERO)[0]

  def fails(self, pattern):
    return self.assertRaisesRegex(testing.DriverError, pattern)

  def test_fresh_memory_is_poisoned(self):
    fresh = self.d.download(self.d.create("cuMemAlloc_v2", 8), np.zeros(2, np.float32))
    self.assertTrue(np.isnan(fresh).all())

  def test_the_host_cannot_read_device_memory(self):
    reader, writer = os.pipe()
    with self.assertRaisesRegex(OSError, "Bad address"):
      os.write(writer, (ctypes.c_char * 4).from_address(self.counter))
    os.close(reader)
    os.close(writer)

  def test_running_out_of_memory_is_no_fault(self):
    with self.fails("OUT_OF_MEMORY"):
      self.d.create("cuMemAlloc_v2", 1 << 20)
    self.assertEqual(self.value(), 0)

  def test_copies_are_checked(self):
    with self.fails("pageable"):
      self.d.call("cuMemcpyHtoDAsync_v2", self.counter, _ZERO.ctypes.data, 4, self.d.stream)
    with self.fails("outside an allocation of 4 bytes"):
      self.d.call("cuMemsetD8Async", self.counter, 0, 5, self.d.stream)

  @parameterized.parameters(False, True)
  def test_streams_are_ordered_only_by_events(self, waits):
    event, other = self.d.create("cuEventCreate", 2), self.d.create("cuStreamCreate", 1)
    first = self.d.stream
    self.increment()
    self.d.call("cuEventRecord", event, first)
    if waits:
      self.d.call("cuStreamWaitEvent", other, event, 0)
    self.d.stream = other
    self.increment()
    if waits:
      self.assertEqual(self.value(), 2)
      return
    with self.fails("streams race"):
      self.value()
      self.d.call("cuStreamSynchronize", first)

  def test_freeing_does_not_wait(self):
    self.increment()
    with self.fails("freed"):
      self.d.call("cuMemFree_v2", self.counter)
      self.d.call("cuStreamSynchronize", self.d.stream)
    with self.fails("freed"):  # A fault stays.
      self.d.create("cuMemAlloc_v2", 4)

  def test_host_functions_run_in_order_and_cannot_call_cuda(self):
    release, done, seen = threading.Event(), threading.Event(), []
    staging = self.d.pinned(4)

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def function(_):
      seen.extend([staging[0], self.d.library.cuInit(0)])
      done.set()
      release.wait()

    start, end = (self.d.create("cuEventCreate", 0) for _ in range(2))
    self.d.call("cuEventRecord", start, self.d.stream)
    self.increment()
    self.d.call("cuMemcpyDtoHAsync_v2", staging.ctypes.data, self.counter, 4, self.d.stream)
    self.d.call("cuLaunchHostFunc", self.d.stream, function, None)
    self.d.call("cuEventRecord", end, self.d.stream)
    done.wait()
    with self.fails("NOT_READY"):
      self.d.call("cuEventQuery", end)
    release.set()
    self.d.call("cuEventSynchronize", end)
    milliseconds = ctypes.c_float()
    self.d.call("cuEventElapsedTime_v2", ctypes.byref(milliseconds), start, end)
    self.assertGreater(milliseconds.value, 0)
    self.assertEqual(seen, [1, 800])

  def test_a_graph_replays_what_was_captured(self):
    graph = ctypes.c_uint64()
    self.d.call("cuStreamBeginCapture_v2", self.d.stream, 2)
    self.increment()
    self.d.call("cuStreamEndCapture", self.d.stream, ctypes.byref(graph))
    self.assertEqual(self.value(), 0)
    executable = self.d.create("cuGraphInstantiateWithFlags", graph.value, 0)
    self.d.call("cuGraphDestroy", graph.value)
    for _ in range(3):
      self.d.call("cuGraphLaunch", executable, self.d.stream)
    self.assertEqual(self.value(), 3)

  def test_waiting_invalidates_a_capture(self):
    self.d.call("cuStreamBeginCapture_v2", self.d.stream, 2)
    with self.fails("CAPTURE_UNSUPPORTED"):
      self.d.call("cuStreamSynchronize", self.d.stream)
    with self.fails("CAPTURE_INVALIDATED"):
      self.d.call("cuStreamEndCapture", self.d.stream, ctypes.byref(ctypes.c_uint64()))

  @parameterized.parameters(([0], [1]), ([1, 65536], [1]), ([1], [65]), ([2**31], [1]))
  def test_launch_limits(self, grid, block):
    with self.fails("INVALID_VALUE"):
      self.d.launch(self.module, "increment", grid, block, self.counter)

  def test_contexts(self):
    self.d.call("cuCtxSetCurrent", None)
    with self.fails("no context is current"):
      self.increment()
    self.d.call("cuCtxSetCurrent", self.d.create("cuDevicePrimaryCtxRetain", 1))
    with self.fails("handle of device 0 is used while device 1 is current"):
      self.increment()
    self.module, self.d.stream = self.d.load(_INCREMENT), self.d.create("cuStreamCreate", 1)
    with self.fails("without peer access"):
      self.increment()
      self.value()
    self.d.library.hlox_simulator_clear_faults()
    self.d.call("cuCtxEnablePeerAccess", self.d.context, 0)
    self.increment()
    self.assertEqual(self.value(), 1)

  def test_a_destroyed_handle_is_refused_and_counted(self):
    errors, event = testing.count("errors"), self.d.create("cuEventCreate", 0)
    self.d.call("cuEventDestroy_v2", event)
    with self.fails("INVALID_HANDLE"):
      self.d.call("cuEventQuery", event)
    self.assertEqual(testing.count("errors"), errors + 1)


if __name__ == "__main__":
  absltest.main()
