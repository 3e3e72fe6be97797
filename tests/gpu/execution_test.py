"""Runs on the GPU: donation, layouts, control flow, graphs, replicas and stored executables."""

from concurrent import futures
import ctypes
import dataclasses
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu import support
from hlox.tests.runtime import support as runtime
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import program
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension
from hlox.xla.service import stored_form

X = np.linspace(-2, 3, 64, dtype=np.float32)
FOUR = np.arange(4, dtype=np.float32)
DONATES = ", input_output_alias={ {}: 0 }"

LOOP = """HloModule loop
less { a = f32[] parameter(0)
  b = f32[] parameter(1)
  c = pred[] compare(a, b), direction=LT }
test { s = (s32[], s32[], f32[8]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  trips = s32[] constant(TRIPS)
  ROOT more = pred[] compare(i, BOUND), direction=LT }
step { s = (s32[], s32[], f32[8]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  x = f32[8] get-tuple-element(s), index=2
  one = s32[] constant(1)
  j = s32[] add(i, one)
  a = f32[8] cosine(x)
  b = f32[8] sort(a), dimensions={0}, to_apply=less
  c = f32[8] subtract(b, x)
  d = f32[8] sort(c), dimensions={0}, to_apply=less
  ROOT r = (s32[], s32[], f32[8]) tuple(j, n, d) }
ENTRY main { zero = s32[] constant(0)
  n = s32[] parameter(0)
  x = f32[8] parameter(1)
  s = (s32[], s32[], f32[8]) tuple(zero, n, x)
  w = (s32[], s32[], f32[8]) while(s), condition=test, body=step
  ROOT y = f32[8] get-tuple-element(w), index=2 }"""

BRANCHES = """down { x = f32[4] parameter(0); y = f32[4] sort(x), dimensions={0}, to_apply=more }
twice { x = f32[4] parameter(0); y = f32[4] add(x, x) }
same { x = f32[4] parameter(0) }"""
MORE = support.LESS.replace("less", "more").replace("LT", "GT")


def _loop(bound, trips=0):
  return support.parse(LOOP.replace("BOUND", bound).replace("TRIPS", str(trips)))


def _turns(x, count):
  for _ in range(count):
    x = np.sort(np.sort(np.cos(x)) - x)
  return x


class RunTest(support.GpuTest):
  def test_constants_tuples_tokens_and_empty_arrays(self):
    body = """x = f32[4] parameter(0); e = f32[0] parameter(1); c = f32[4] constant({5, 6, 7, 9})
      y = f32[4] multiply(x, c); t = token[] after-all()
      r = (f32[4], f32[4], f32[4], f32[0], token[]) tuple(y, x, c, e, t)"""
    results = support.run(self.client.compile(support.parse(body)), FOUR, FOUR[:0])
    expected = [[0, 6, 14, 27], [0, 1, 2, 3], [5, 6, 7, 9], []]
    self.assertEqual([r.tolist() for r in results[:4]], expected)
    self.assertIsNone(results[4])

  def test_bad_arguments(self):
    executable = self.client.compile(support.parse(runtime.DOUBLE))
    deleted = self.client.buffer_from_pyval(FOUR)
    deleted.delete()
    for arguments, message in [
      ([], "supplied 0 arguments"),
      ([deleted], "deleted or donated"),
      ([self.client.buffer_from_pyval(X)], r"want f32\[4\], got f32\[64\]"),
      ([xla_client.get_local_backend("cpu").buffer_from_pyval(FOUR)], "is on device cpu:0"),
    ]:
      self.assertRaisesRegex(RuntimeError, message, executable.execute, arguments)

  def test_donation_is_in_place_unless_there_is_a_view(self):
    executable = self.client.compile(support.parse(runtime.DOUBLE, DONATES))
    buffer = self.client.buffer_from_pyval(FOUR)
    address = buffer.unsafe_buffer_pointer()
    (doubled,) = executable.execute([buffer])
    self.assertTrue(buffer.is_deleted())
    self.assertEqual(doubled.unsafe_buffer_pointer(), address)
    view = xla_extension.dlpack_managed_tensor_to_buffer(doubled.__dlpack__(), self.client)
    (again,) = executable.execute([doubled])
    np.testing.assert_array_equal([view.to_py(), again.to_py()], [2 * FOUR, 4 * FOUR])

  def test_layouts(self):
    matrix = X.reshape(4, 16)
    negate = "x = f32[4,16] parameter(0); y = f32[4,16]{0,1} negate(x)"
    executable = self.client.compile(support.parse(negate))
    (once,) = executable.execute([self.client.buffer_from_pyval(matrix)])
    self.assertTrue(once.to_py().flags.f_contiguous)
    (twice,) = executable.execute([once])  # It takes a row-major argument.
    np.testing.assert_array_equal([once.to_py(), twice.to_py()], [-matrix, matrix])

  def test_a_synchronous_client_returns_ready_buffers(self):
    client = support.new_client(asynchronous=False)
    executable = client.compile(support.parse(runtime.DOUBLE))
    self.assertTrue(executable.execute([client.buffer_from_pyval(FOUR)])[0].is_ready())

  def test_the_host_stays_at_most_32_runs_ahead(self):
    executable = self.client.compile(support.parse(runtime.DOUBLE))
    chain = [self.client.buffer_from_pyval(FOUR)]
    for turn in range(80):
      chain += executable.execute(chain[-1:])
      self.assertTrue(turn < 32 or chain[-33].is_ready())
    np.testing.assert_array_equal(chain[-1].to_py(), FOUR * 2.0**80)

  def test_many_threads(self):
    double = self.client.compile(support.parse(runtime.DOUBLE, DONATES))
    loop = self.client.compile(_loop("n"))

    def work(seed):
      buffer = self.client.buffer_from_pyval(FOUR + seed)
      for _ in range(10):
        (buffer,) = double.execute([buffer])
      np.testing.assert_array_equal(buffer.to_py(), (FOUR + seed) * 1024)
      (turned,) = support.run(loop, np.int32(seed % 3), X[:8])
      np.testing.assert_allclose(turned, _turns(X[:8], seed % 3), atol=1e-5)

    with futures.ThreadPoolExecutor(4) as pool:
      list(pool.map(work, range(12)))

  def test_replicas(self):
    self.two_devices()
    body = "x = u32[] parameter(0); r = u32[] replica-id(); y = u32[] add(x, r)"
    options = runtime.replicated(2)
    options.device_assignment = xla_client.DeviceAssignment.create(np.array([[1], [0]]))
    executable = self.client.compile(support.parse(body), options)
    self.assertEqual([device.id for device in executable.local_devices()], [1, 0])
    arguments = [[np.uint32(10)], [np.uint32(20)]]
    results = xla_client.execute_with_python_values_replicated(executable, arguments, self.client)
    self.assertEqual(results, [[10], [21]])

  def test_a_replica_that_cannot_start_holds_back_the_others(self):
    devices = self.two_devices()
    fails = self.client.compile(support.parse(runtime.INFEED))
    devices[0].transfer_to_infeed(X)
    body = "x = f32[4] parameter(0); t = token[] after-all(); i = (f32[4], token[]) infeed(t)"
    executable = self.client.compile(support.parse(body), runtime.replicated(2))
    arguments = [fails.execute([])[:1], [self.client.buffer_from_pyval(FOUR, devices[1])]]
    for outputs in executable.execute_on_local_devices(arguments):
      self.assertRaisesRegex(RuntimeError, "another shape", outputs[0].block_until_ready)


class ControlFlowTest(support.GpuTest):
  @parameterized.parameters(("n", 0), ("n", 6), ("trips", 0), ("trips", 9))
  def test_loops(self, bound, turns):
    executable = support.compile_unmerged(self.client, _loop(bound, turns))
    for _ in range(4):  # Later runs are graphs.
      (result,) = support.run(executable, np.int32(turns), X[:8])
      np.testing.assert_allclose(result, _turns(X[:8], turns), atol=1e-4)

  def test_branches(self):
    def compile_(selector, callees):
      body = f"k = {selector}[] parameter(0); x = f32[4] parameter(1)"
      body += f"; y = f32[4] conditional(k, {callees}"
      return support.compile_unmerged(self.client, support.parse(body, "", f"{MORE}\n{BRANCHES}"))

    two = compile_("pred", "x, x), true_computation=down, false_computation=twice")
    three = compile_("s32", "x, x, x), branch_computations={down, twice, same}")
    cases = [(two, np.bool_(True), FOUR[::-1]), (two, np.bool_(False), 2 * FOUR)]
    cases += [(three, np.int32(0), FOUR[::-1]), (three, np.int32(1), 2 * FOUR)]
    cases += [(three, np.int32(k), FOUR) for k in (2, 256, -1)]
    for executable, selector, expected in cases:
      np.testing.assert_array_equal(support.run(executable, selector, FOUR)[0], expected)

  def test_ctrl_c_ends_an_endless_loop_and_so_does_exit(self):
    script = """
      import os, signal, threading
      client = xla_client.get_local_backend("gpu")
      executable = client.compile(support.parse(support.runtime.COUNT_TO))
      threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
      try:
        support.run(executable, np.int64(1))
      except KeyboardInterrupt:
        print(support.run(executable, np.int64(4))[0])
      executable.execute([client.buffer_from_pyval(np.int64(1))])
    """
    self.assertEqual(support.python(script), "4")


@support.only_simulated
class GraphTest(support.GpuTest):
  def launches(self, client, runs, keep):
    """How many graphs were launched, and how many recorded."""
    computation = support.parse(support.SEVERAL_STEPS, callees=support.LESS)
    executable, kept = support.compile_unmerged(client, computation), []
    names = ("cuGraphLaunch", "cuGraphInstantiateWithFlags")
    before = np.array([support.count(name) for name in names])
    for turn in range(runs):
      buffer = client.buffer_from_pyval(X + turn)
      (result,) = executable.execute([buffer])
      np.testing.assert_allclose(result.to_py(), support.several_steps(X + turn), atol=1e-5)
      kept += [result] * keep
      del buffer, result
    return [support.count(name) for name in names] - before

  def test_addresses_that_come_back_get_one_graph(self):
    self.assertEqual(self.launches(support.new_client(), 6, keep=False).tolist(), [4, 1])

  def test_addresses_that_never_do_get_none(self):
    self.assertEqual(self.launches(support.new_client(), 10, keep=True).tolist(), [0, 0])

  def test_they_can_be_turned_off(self):
    with support.environment(HLOX_GPU_GRAPHS="0"):
      self.assertEqual(self.launches(support.new_client(), 4, keep=False).tolist(), [0, 0])


class HostCallTest(support.GpuTest):
  def test_feeds(self):
    body = (
      runtime.INFEED
      + """; x = f32[4] get-tuple-element(i), index=0; y = f32[4] add(x, x)
      u = token[] get-tuple-element(i), index=1; o = token[] outfeed(y, u), outfeed_shape=f32[4]"""
    )
    (token,) = self.client.compile(support.parse(body)).execute([])
    self.assertFalse(token.is_ready())
    device = self.client.devices()[0]
    device.transfer_to_infeed(FOUR)
    result = device.transfer_from_outfeed(xla_client.shape_from_pyval(FOUR))
    np.testing.assert_array_equal(result, 2 * FOUR)

  def test_random_numbers_differ_between_runs(self):
    body = "a = f32[] constant(0); b = f32[] constant(1)"
    body += "; r = f32[8] rng(a, b), distribution=rng_uniform"
    executable = support.compile_unmerged(self.client, support.parse(body))
    self.assertLen({support.run(executable)[0].tobytes() for _ in range(5)}, 5)

  def test_custom_call(self):
    def copy_part(stream, buffers, opaque, length):
      offset = int(ctypes.string_at(opaque, length))
      support.driver("cuMemcpyDtoDAsync_v2", buffers[1], buffers[0] + offset, 8, stream)

    xla_client.register_custom_call_target(b"part", runtime.capsule(copy_part, extra=2), "gpu")
    body = runtime.DOUBLE + '; z = f32[2] custom-call(y), custom_call_target="part"'
    executable = self.client.compile(support.parse(body + ', backend_config="8"'))
    self.assertEqual(support.run(executable, FOUR)[0].tolist(), [4, 6])

  def test_custom_call_that_fails_or_is_unknown(self):
    def refuse(stream, buffers, opaque, length, status):
      core = ctypes.CDLL("libhlox_core.so")
      core.XlaCustomCallStatusSetFailure(ctypes.c_void_p(status), b"no!", ctypes.c_size_t(3))

    call = 'y = f32[] custom-call(), custom_call_target="refuse"'
    computation = support.parse(call + ", api_version=API_VERSION_STATUS_RETURNING")
    xla_client.register_custom_call_target(b"refuse", runtime.capsule(refuse, extra=3), "cpu")
    with self.assertRaisesRegex(RuntimeError, "y: unknown custom-call target 'refuse'"):
      self.client.compile(computation)
    xla_client.register_custom_call_target(b"refuse", runtime.capsule(refuse, extra=3), "gpu")
    with self.assertRaisesRegex(RuntimeError, "program failed: y: .*'refuse' failed: no!"):
      support.run(self.client.compile(computation))


class StorageTest(support.GpuTest):
  def test_stored_code_is_loaded_and_other_platforms_compile_again(self):
    cpu, computation = xla_client.get_local_backend("cpu"), support.parse(runtime.DOUBLE, DONATES)
    stored = self.client.compile(computation).serialize()
    with mock.patch.object(compiler, "compile_module", side_effect=AssertionError):
      loaded = self.client.deserialize_executable(stored)
    self.assertIn("fusion", loaded.hlo_modules()[0].to_string())
    self.assertEqual(loaded.get_compiled_memory_stats().alias_size_in_bytes, 16)
    from_cpu = self.client.deserialize_executable(cpu.compile(computation).serialize())
    for executable in (loaded, from_cpu, cpu.deserialize_executable(stored)):
      np.testing.assert_array_equal(support.run(executable, FOUR)[0], 2 * FOUR)

  def test_disk_cache_keeps_the_platforms_apart(self):
    computation = support.parse(runtime.DOUBLE)
    spy = mock.patch.object(compiler, "compile_module", wraps=compiler.compile_module)
    with support.environment(HLOX_CACHE_DIR=self.create_tempdir().full_path), spy as compiles:
      for client in (xla_client.get_local_backend("cpu"), self.client, self.client):
        np.testing.assert_array_equal(support.run(client.compile(computation), FOUR)[0], 2 * FOUR)
    compiles.assert_called_once()

  def test_truncated_code_is_refused(self):
    stored = stored_form.decode(self.client.compile(_loop("n")).serialize())
    code = stored.sections["steps"]
    for length in range(len(code) - 1, len(code) - 600, -37):
      stored.sections["steps"] = code[:length]
      with self.assertRaisesRegex(RuntimeError, "The GPU program is malformed"):
        self.client.deserialize_executable(stored_form.encode(stored))

  def compile_altered(self, **changes):
    def altered(*arguments, original=compiler.compile_module):
      compiled, optimized = original(*arguments)
      return dataclasses.replace(compiled, **changes), optimized

    with mock.patch.object(compiler, "compile_module", altered):
      return self.client.compile(support.parse(runtime.DOUBLE))

  def test_a_compiler_s_mistakes_are_errors(self):
    with self.assertRaisesRegex(RuntimeError, "stray reaches outside a buffer"):
      self.compile_altered(steps=(program.Fill("stray", program.Slice(1, 8, 9), 0),))
    with self.assertRaisesRegex(RuntimeError, "no library function absent"):
      self.compile_altered(steps=(program.LibraryCall("call", "absent", ()),))

  def test_a_long_counted_loop_runs_on_the_device_s_thread(self):
    result, byte = program.Slice(1, 0, 16), program.Slice(1, 0, 1)
    loop = program.While("loop", (), byte, (program.Fill("fill", result, 0),), trip_count=3000)
    (zeros,) = support.run(self.compile_altered(steps=(loop,)), FOUR)
    np.testing.assert_array_equal(zeros, 0 * FOUR)


class FaultTest(support.GpuTest):
  def test_bad_ptx_and_a_faulting_kernel_are_errors(self):
    script = """
      import dataclasses, re
      from hlox.xla.backends.gpu import compiler
      original, client = compiler.compile_module, xla_client.get_local_backend("gpu")
      stray = (r"(st.global\\S*\\s+\\[%rd\\d+)", r"\\1+1073741826")
      for old, new in [("ret;", "nonsense;"), stray]:
        def altered(*arguments):
          compiled, optimized = original(*arguments)
          return dataclasses.replace(compiled, ptx=re.sub(old, new, compiled.ptx)), optimized
        compiler.compile_module = altered
        try:
          support.run(client.compile(support.parse(support.runtime.DOUBLE)), np.ones(4, "f4"))
        except RuntimeError as error:
          print(str(error).splitlines()[0])
    """
    self.assertRegex(
      support.python(script),
      "Cannot load the kernels of program: .*INVALID_PTX.*\n.*Work on the GPU failed: CUDA_ERROR_",
    )


if __name__ == "__main__":
  absltest.main()
