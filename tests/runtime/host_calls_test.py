"""Infeed, outfeed, custom calls and fresh random state."""

import ctypes
import pathlib

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import xla_client

Shape = xla_client.Shape
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


@parameterized.parameters(*support.PLATFORMS)
class HostCallsTest(parameterized.TestCase):
  def test_feeds_keep_their_order_and_structure(self, platform):
    client, shape = support.new_client(platform, devices=2), "(s8[], (f32[2,3]{0,1}, c64[0]))"
    echo = f"t = token[] after-all(); i = ({shape}, token[]) infeed(t);"
    echo += f"x = {shape} get-tuple-element(i), index=0;"
    echo += (
      f"u = token[] get-tuple-element(i), index=1; o = token[] outfeed(x, u), outfeed_shape={shape}"
    )
    executable = client.compile(support.parse(echo), support.replicated(2))
    for _ in range(3):
      executable.execute_on_local_devices([[], []])
    for device in client.devices():
      values = [(np.int8(n), (MATRIX + device.id, np.zeros(0, np.complex64))) for n in range(3)]
      for value in values:
        device.transfer_to_infeed(value=value)
      np.testing.assert_equal(
        [device.transfer_from_outfeed(shape=Shape(shape)) for _ in values], values
      )

  def test_unused_infeed_of_a_tuple_still_takes_its_value(self, platform):
    client = support.new_client(platform)
    body = "t = token[] after-all(); a = ((s8[], s8[]), token[]) infeed(t);"
    body += "b = (s8[], token[]) infeed(t)"
    for value in ((np.int8(1), np.int8(2)), np.int8(3)):
      client.devices()[0].transfer_to_infeed(value)
    self.assertEqual(support.run(client.compile(support.parse(body))), [3, None])

  def test_feed_of_the_wrong_shape(self, platform):
    client = support.new_client(platform)
    (device,) = client.devices()
    infeed = client.compile(
      support.parse("t = token[] after-all(); i = (f32[2,3], token[]) infeed(t)")
    )
    device.transfer_to_infeed(MATRIX.T)
    device.transfer_to_infeed(MATRIX)
    self.assertRaisesRegex(RuntimeError, r"want f32\[2,3\], got f32\[3,2\]", support.run, infeed)
    np.testing.assert_array_equal(support.run(infeed)[0], MATRIX)
    outfeed = (
      "t = token[] after-all(); x = s8[] constant(1); o = token[] outfeed(x, t), outfeed_shape=s8[]"
    )
    client.compile(support.parse(outfeed)).execute([])
    self.assertRaisesRegex(
      RuntimeError, r"want u8\[\], got s8\[\]", device.transfer_from_outfeed, Shape("u8[]")
    )

  def test_custom_call_sees_memory_in_the_layouts_that_it_asks_for(self, platform):
    def running_sum(out, inputs):
      support.floats(out, 6)[:] = support.floats(inputs[0], 6).cumsum() * support.floats(
        inputs[1], 1
      )

    xla_client.register_custom_call_target(
      name=b"running_sum", fn=support.capsule(running_sum), platform="cpu"
    )
    call = "x = f32[2,3] parameter(0); k = f32[] constant(2);"
    call += 'y = f32[2,3]{0,1} custom-call(x, k), custom_call_target="running_sum"'
    for constraints, order in (
      ("", "C"),
      (", operand_layout_constraints={f32[2,3]{0,1}, f32[]}", "F"),
    ):
      (result,) = support.run(
        support.new_client(platform).compile(support.parse(call + constraints)), MATRIX
      )
      np.testing.assert_array_equal(result.ravel(order), 2 * MATRIX.ravel(order).cumsum())

  def test_custom_call_gets_tuples_as_tables(self, platform):
    def table(address):
      return ctypes.cast(address, ctypes.POINTER(ctypes.c_void_p))

    def sum_and_difference(out, inputs):
      a, b = support.floats(table(inputs[0])[0], 1), support.floats(table(inputs[0])[1], 1)
      support.floats(table(out)[0], 1)[:] = a + b
      support.floats(table(table(out)[1])[0], 1)[:] = a - b

    xla_client.register_cpu_custom_call_target(b"both\xc3\xa9", support.capsule(sum_and_difference))
    call = "p = (f32[], f32[]) parameter(0);"
    call += 'y = (f32[], (f32[])) custom-call(p), custom_call_target="both\\303\\251"'
    executable = support.new_client(platform).compile(support.parse(call))
    self.assertEqual(support.run(executable, np.float32(5), np.float32(3)), [8, 2])

  def test_custom_call_in_place_keeps_subnormals(self, platform):
    def halve_first(out, inputs):
      support.floats(out, 1)[:] /= 2

    xla_client.register_custom_call_target(b"halve_first", support.capsule(halve_first))
    call = 'x = f32[2] parameter(0); y = f32[2] custom-call(x), custom_call_target="halve_first"'
    call += ", output_to_operand_aliasing={{}: (0, {})}"
    values = np.float32([2.0**-126, 7])
    (result,) = support.run(support.new_client(platform).compile(support.parse(call)), values)
    np.testing.assert_array_equal([values, result], [[2.0**-126, 7], [2.0**-127, 7]])

  def test_custom_calls_that_return_a_status(self, platform):
    core = ctypes.CDLL(pathlib.Path(xla_client.__file__).parents[2] / "libhlox_core.so")

    def root(out, inputs, status, message=b"negative!"):
      (x,) = support.floats(inputs[0], 1)
      core.XlaCustomCallStatusSetFailure(ctypes.c_void_p(status), message, ctypes.c_size_t(8))
      if x >= 0:
        support.floats(out, 1)[:] = x**0.5
        core.XlaCustomCallStatusSetSuccess(ctypes.c_void_p(status))

    def unified(out, inputs, opaque, length, status):
      root(out, inputs, status, ctypes.string_at(opaque, length))

    xla_client.register_custom_call_target(b"root2", support.capsule(root, extra=1))
    xla_client.register_custom_call_target(b"root3", support.capsule(unified, extra=3))
    for target, version, message in (("root2", "", "negative"), ("root3", "_UNIFIED", "below 0")):
      call = f'x = f32[] parameter(0); y = f32[] custom-call(x), custom_call_target="{target}", '
      call += (
        rf'api_version=API_VERSION_STATUS_RETURNING{version}, backend_config="below 0\000\377"'
      )
      executable = support.new_client(platform).compile(support.parse(call))
      with self.assertRaisesRegex(RuntimeError, f"'{target}' failed: {message}$"):
        support.run(executable, np.float32(-1))
      self.assertEqual(support.run(executable, np.float32(9)), [3])

  def test_opaque_bytes_reach_a_call_with_nested_tuples(self, platform):
    seen = []

    def keep(out, inputs, opaque, length, status):
      seen.append(ctypes.string_at(opaque, length))

    xla_client.register_custom_call_target(b"keep", support.capsule(keep, extra=3))
    call = 'y = ((f32[])) custom-call(), custom_call_target="keep", '
    call += r'api_version=API_VERSION_STATUS_RETURNING_UNIFIED, backend_config="a\000\377"'
    support.run(support.new_client(platform).compile(support.parse(call)))
    self.assertEqual(seen, [b"a\0\xff"])

  def test_custom_calls_that_cannot_run(self, platform):
    client, nothing = support.new_client(platform), support.capsule(lambda *_: None)
    xla_client.register_custom_call_target(b"gpu_only", nothing, platform="gpu")
    xla_client.register_custom_call_target(b"typed", nothing)
    with self.assertRaisesRegex(RuntimeError, "unknown custom-call target 'gpu_only'"):
      client.compile(support.parse('y = f32[] custom-call(), custom_call_target="gpu_only"'))
    with self.assertRaisesRegex(RuntimeError, "FFI handler .*'typed'"):
      client.compile(
        support.parse(
          'y = f32[] custom-call(), custom_call_target="typed", api_version=API_VERSION_TYPED_FFI'
        )
      )
    with self.assertRaisesRegex(RuntimeError, "this one is named other"):
      xla_client.register_custom_call_target(b"bad", support.capsule(print, name=b"other"))
    self.assertRaises(TypeError, xla_client.register_custom_call_target, b"bad", print)

  def test_random_numbers_differ_between_runs_and_replicas(self, platform):
    client = support.new_client(platform, devices=2)
    body = "a = f64[] constant(0); b = f64[] constant(1);"
    body += "r = f64[50] rng(a, b), distribution=rng_uniform"
    executable = client.compile(support.parse(body), support.replicated(2))
    draws = [
      xla_client.execute_with_python_values_replicated(executable, [[], []], client)
      for _ in range(2)
    ]
    self.assertLen(np.unique(draws), 200)


if __name__ == "__main__":
  absltest.main()
