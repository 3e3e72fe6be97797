"""Compiling and executing: options, arguments, donation and memory."""

import gc
import pathlib
import weakref

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.runtime import support
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension
from hlox.xla.service.request import Request

Shape = xla_client.Shape
ONES = np.ones(4, np.float32)
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
NEGATE = "x = f32[2,3] parameter(0); y = f32[2,3] negate(x)"
DONATE_FIRST = ", input_output_alias={ {}: (0, {}, may-alias) }"
ADD = "x = f32[4] parameter(0); y = f32[4] parameter(1); z = f32[4] add(x, y)"


@parameterized.parameters(*support.PLATFORMS)
class ExecutableTest(parameterized.TestCase):
  def test_facts(self, platform):
    client = support.new_client(platform)
    executable = client.compile(computation=support.parse(support.DOUBLE), compile_options=None)
    self.assertIsInstance(executable, xla_client.Executable)
    self.assertEqual(
      (executable.name, executable.num_replicas, executable.num_partitions), ("program", 1, 1)
    )
    self.assertEqual((executable.client, executable.local_devices()), (client, client.devices()))
    self.assertEqual(executable.size_of_generated_code_in_bytes() > 0, platform == "cpu")
    (module,) = executable.hlo_modules()
    self.assertStartsWith(module.to_string(), "HloModule program")
    self.assertIsInstance(executable.get_compiled_memory_stats(), xla_extension.CompiledMemoryStats)
    self.assertIs(weakref.ref(executable)(), executable)
    (result,) = executable.execute(arguments=(client.buffer_from_pyval(ONES),))
    np.testing.assert_array_equal(result.to_py(), 2 * ONES)

  def test_tuples_are_passed_and_returned_as_leaves(self, platform):
    options = xla_client.CompileOptions()
    options.tuple_arguments = True
    self.assertTrue(options.parameter_is_tupled_arguments)
    options.argument_layouts = [Shape("s32[]"), Shape("f32[2,3]{0,1}")]
    program = support.parse(
      "p = (s32[], f32[2,3]) parameter(0); t = token[] after-all(); e = f32[0] constant({});"
      "r = ((s32[], f32[2,3]), token[], f32[0]) tuple(p, t, e)"
    )
    executable = support.new_client(platform).compile(program, options)
    np.testing.assert_equal(
      support.run(executable, np.int32(7), MATRIX), [7, MATRIX, None, np.zeros(0)]
    )

  def test_tokens_pass_between_runs(self, platform):
    client = support.new_client(platform)
    executable = client.compile(support.parse("t = token[] parameter(0)"))
    (token,) = executable.execute(executable.execute([client.buffer_from_pyval(np.zeros(0, bool))]))
    self.assertEqual(token.block_until_ready().xla_shape(), Shape.token_shape())

  def test_no_outputs(self, platform):
    self.assertEqual(
      support.new_client(platform).compile(support.parse("t = () tuple()")).execute([]), []
    )

  def test_layouts(self, platform):
    client, options = support.new_client(platform), xla_client.CompileOptions()
    options.argument_layouts = [Shape("f32[2,3]{0,1}")]
    options.executable_build_options.result_layout = Shape("f32[2,3]{0,1}")
    columns, rows = (client.compile(support.parse(NEGATE), o) for o in (options, None))
    buffer, expected = client.buffer_from_pyval(MATRIX), MATRIX
    for executable, layout in ((columns, "{0,1}"), (columns, "{0,1}"), (rows, "{1,0}")):
      (buffer,), expected = executable.execute([buffer]), -expected
      self.assertEqual(buffer.xla_shape(), Shape(f"f32[2,3]{layout}"))
      np.testing.assert_array_equal(buffer.to_py(), expected)

  def test_layouts_that_do_not_fit(self, platform):
    client, program = support.new_client(platform), support.parse(NEGATE)
    with self.assertRaisesRegex(
      RuntimeError, r"Invalid argument shape.*expected f32\[2,3\], got s32\[\]"
    ):
      client.compile(program, xla_client.CompileOptions(argument_layouts=[Shape("s32[]")]))
    with self.assertRaisesRegex(RuntimeError, "expected 1, got 0"):
      client.compile(program, xla_client.CompileOptions(argument_layouts=[]))
    options = xla_client.CompileOptions()
    options.executable_build_options.result_layout = Shape("f32[6]")
    with self.assertRaisesRegex(RuntimeError, r"result layout f32\[6\] is not compatible"):
      client.compile(program, options)

  def test_wrong_arguments_are_named_and_nothing_is_donated(self, platform):
    client = support.new_client(platform, devices=2)
    executable = client.compile(support.parse(ADD, DONATE_FIRST))
    good, deleted = client.buffer_from_pyval(ONES), client.buffer_from_pyval(ONES)
    deleted.delete()
    cases = {
      "supplied 1 arguments, but program expects 2": [],
      r"Invalid argument: Argument does not match.* parameter 1: want f32\[4\], got f64\[4\]": [
        client.buffer_from_pyval(np.ones(4))
      ],
      r"want f32\[4\], got f32\[2,3\]": [client.buffer_from_pyval(MATRIX)],
      "argument 1 to replica 0: it has been deleted or donated": [deleted],
      f"argument 1 to replica 0 is on device {platform}:1": [
        good.copy_to_device(client.devices()[1])
      ],
      "argument 1 .* of another client": [support.new_client(platform).buffer_from_pyval(ONES)],
      "donated as argument 0 is passed to Execute.. twice": [good],
    }
    for message, rest in cases.items():
      self.assertRaisesRegex(RuntimeError, message, executable.execute, [good, *rest])
    self.assertRaisesRegex(
      TypeError, "argument 1 must be a Buffer", executable.execute, [good, ONES]
    )
    self.assertRaisesRegex(TypeError, "must be a list", executable.execute, good)
    self.assertRaises(TypeError, executable.execute)
    self.assertRaises(TypeError, executable.execute, buffers=[])
    (result,) = executable.execute([good, client.buffer_from_pyval(ONES)])
    np.testing.assert_array_equal(result, 2 * ONES)

  def test_deleted_executable_finishes_its_runs(self, platform):
    client = support.new_client(platform)
    executable = client.compile(support.parse(support.DOUBLE))
    with support.held_up(client):
      (result,) = executable.execute([client.buffer_from_pyval(ONES)])
      executable.delete()
      gc.collect()
    np.testing.assert_array_equal(result, 2 * ONES)
    self.assertRaisesRegex(RuntimeError, "has been deleted", executable.execute, [result])
    self.assertRaisesRegex(RuntimeError, "has been deleted", executable.serialize)

  def test_donation_reuses_memory_through_a_queue(self, platform):
    client = support.new_client(platform)
    executable = client.compile(support.parse(support.DOUBLE, DONATE_FIRST))
    first = buffer = client.buffer_from_pyval(ONES, force_copy=True)
    address = first.unsafe_buffer_pointer()
    with support.held_up(client):
      for _ in range(5):
        (buffer,) = executable.execute([buffer])
    (buffer,) = executable.execute([buffer.block_until_ready()])
    self.assertTrue(first.is_deleted())
    self.assertEqual(buffer.unsafe_buffer_pointer(), address)
    np.testing.assert_array_equal(buffer, 64 * ONES)

  def test_donation_spares_arrays_and_views_and_earlier_runs(self, platform):
    client, array = support.new_client(platform), support.aligned(ONES)
    donating = client.compile(support.parse(support.DOUBLE, DONATE_FIRST))
    reading = client.compile(support.parse(support.DOUBLE))
    (twos,) = donating.execute([support.sharing(client, array)])
    view = twos.to_py()
    (fours,) = donating.execute([twos])
    with support.held_up(client):
      results = reading.execute([fours]) + donating.execute([fours])
    np.testing.assert_array_equal([array, view, *results], np.outer([1, 2, 8, 8], ONES))

  def test_donors_are_matched_to_outputs_by_shape_and_then_by_size(self, platform):
    body = "p = (s32[300], f32[300]) parameter(0); k = f32[2] parameter(1);"
    body += (
      "i = s32[300] get-tuple-element(p), index=0; x = f32[300] get-tuple-element(p), index=1;"
    )
    body += "y = f32[300] add(x, x); u = u32[300] convert(i); r = (f32[300], u32[300]) tuple(y, u)"
    client = support.new_client(platform)
    executable = client.compile(support.parse(body, ", buffer_donor={ (0, {}), (1, {}) }"))
    values = [np.arange(300, dtype=np.int32), np.arange(300, dtype=np.float32), ONES[:2]]
    for copy in (executable, client.deserialize_executable(executable.serialize())):
      arguments = [client.buffer_from_pyval(value, force_copy=True) for value in values]
      addresses = [argument.unsafe_buffer_pointer() for argument in arguments]
      y, u = copy.execute(arguments)
      self.assertEqual([argument.is_deleted() for argument in arguments], [True, True, False])
      self.assertEqual([u.unsafe_buffer_pointer(), y.unsafe_buffer_pointer()], addresses[:2])
      np.testing.assert_array_equal([y.to_py(), u.to_py()], [2 * values[1], values[0]])

  def test_donated_arguments_can_swap(self, platform):
    aliases = ", input_output_alias={ {0}: (0, {}, may-alias), {1}: (1, {}, must-alias) }"
    swap = "x = f32[4] parameter(0); y = f32[4] parameter(1); t = (f32[4], f32[4]) tuple(y, x)"
    executable = support.new_client(platform).compile(support.parse(swap, aliases))
    np.testing.assert_array_equal(support.run(executable, ONES, 2 * ONES), [2 * ONES, ONES])

  def test_subnormals_are_flushed_on_request_and_only_during_the_run(self, platform):
    client, options = support.new_client(platform), xla_client.CompileOptions()
    tiny = np.full(1 << 18, 1e-40, np.float32)
    program = support.parse(support.DOUBLE.replace("[4]", f"[{tiny.size}]"))
    self.assertFalse(support.run(client.compile(program, options), tiny)[0].any())
    self.assertTrue((tiny + tiny).view(np.uint32).all())
    options.executable_build_options.debug_options.xla_cpu_ftz = False
    np.testing.assert_array_equal(
      support.run(client.compile(program, options), tiny)[0], tiny + tiny
    )

  def test_loops_nested_as_deeply_as_allowed(self, platform):
    def of_a_scalar(op):
      builder = xla_client.XlaBuilder("level")
      op(xla_client.ops.Parameter(builder, 0, Shape("s64[]")), xla_client.ops.Constant(builder, 5))
      return builder.build()

    below_five, program = of_a_scalar(xla_client.ops.Lt), of_a_scalar(xla_client.ops.Add)
    for _ in range(127):
      program = of_a_scalar(lambda x, _, body=program: xla_client.ops.While(below_five, body, x))
    self.assertEqual(support.run(support.new_client(platform).compile(program), 1), [6])

  def test_output_too_large_for_memory(self, platform):
    client = support.new_client(platform)
    executable = client.compile(support.parse("x = s8[70368744177664] iota(), iota_dimension=0"))
    self.assertRaisesRegex(RuntimeError, "Resource exhausted", support.run, executable)
    np.testing.assert_array_equal(
      support.run(client.compile(support.parse(NEGATE)), MATRIX), [-MATRIX]
    )

  def test_cpp_callers_reach_the_compiler(self, platform):
    client, proto = (
      support.new_client(platform, 2),
      support.parse(NEGATE).as_serialized_hlo_module_proto(),
    )
    executable = xla_client.Executable(
      client, client._native.compile_proto(proto, Request(device_ids=(1,)))
    )
    self.assertEqual(executable.local_devices(), client.devices()[1:])
    np.testing.assert_array_equal(support.run(executable, MATRIX), [-MATRIX])
    self.assertRaisesRegex(
      RuntimeError, "Invalid argument", client._native.compile_proto, b"\xff", Request()
    )


class OptionsTest(absltest.TestCase):
  def test_short_names_are_the_build_options(self):
    options, assignment = (
      xla_client.CompileOptions(),
      xla_client.DeviceAssignment.create([[2], [0]]),
    )
    options.num_replicas, options.device_assignment = 2, assignment
    build = options.executable_build_options
    build.num_partitions = 3
    self.assertEqual(
      (build.num_replicas, options.num_partitions, build.device_assignment), (2, 3, assignment)
    )
    self.assertEqual((assignment.replica_count(), assignment.computation_count()), (2, 1))
    self.assertEqual(repr(assignment), "Computations: 1 Replicas: 2\nComputation 0: 2 0 \n")
    self.assertRaises(AttributeError, setattr, options, "num_replica", 2)
    self.assertRaisesRegex(RuntimeError, "2D array", xla_client.DeviceAssignment.create, [0, 1])

  def test_device_assignment(self):
    client, options = support.new_client(devices=4), support.replicated(2, 2)
    options.device_assignment = xla_client.DeviceAssignment.create(array=np.array([[3, 1], [0, 2]]))
    executable = client.compile(support.parse(support.DOUBLE), options)
    self.assertEqual([device.id for device in executable.local_devices()], [3, 1, 0, 2])
    self.assertEqual(executable.local_logical_device_ids(), [(0, 0), (0, 1), (1, 0), (1, 1)])
    self.assertLen(executable.hlo_modules(), 2)

  def test_bad_options(self):
    client, program = support.new_client(devices=2), support.parse(support.DOUBLE)
    for ids, message in (([[0], [7]], "device 7"), ([[1], [1]], "twice"), ([[0, 1]], "Mismatched")):
      options = support.replicated(2)
      options.device_assignment = xla_client.DeviceAssignment.create(ids)
      self.assertRaisesRegex(RuntimeError, message, client.compile, program, options)
    self.assertRaisesRegex(
      RuntimeError, "need 3 devices", client.compile, program, support.replicated(3)
    )
    self.assertRaisesRegex(
      TypeError, "num_replicas", client.compile, program, support.replicated("2")
    )
    self.assertRaisesRegex(TypeError, "XlaComputation", client.compile, support.DOUBLE)

  def test_fast_math_changes_no_result(self):
    options = xla_client.CompileOptions()
    debug = options.executable_build_options.debug_options
    debug.xla_cpu_enable_fast_math = True
    for name in ("infs", "nans", "division", "functions"):
      setattr(debug, f"xla_cpu_fast_math_honor_{name}", False)
    program = support.parse("x = f32[2] parameter(0); y = f32[2] subtract(x, x)")
    (result,) = support.run(support.new_client().compile(program, options), np.float32([1, np.inf]))
    np.testing.assert_array_equal(result, [0, np.nan])

  def test_what_keeps_the_optimiser_away(self):
    def negations(options=None):
      program = support.parse("x = s32[4] parameter(0); y = s32[4] negate(x); z = s32[4] negate(y)")
      return (
        support.new_client()
        .compile(program, options)
        .hlo_modules()[0]
        .to_string()
        .count(" negate(")
      )

    options = xla_client.CompileOptions()
    options.executable_build_options.debug_options.xla_backend_optimization_level = 0
    self.assertEqual((negations(), negations(options)), (0, 2))
    with support.environment(XLA_FLAGS="--xla_unheard_of --xla_disable_hlo_passes=simplify,absent"):
      self.assertEqual(negations(), 2)

  def test_dumps(self):
    folder = pathlib.Path(self.create_tempdir())
    with support.environment(XLA_FLAGS=f"--xla_dump_to={folder}"):
      support.new_client().compile(support.parse(support.DOUBLE))
    self.assertIn("add(", min(folder.glob("program.hlo.*")).read_text())


class MemoryTest(parameterized.TestCase):
  @parameterized.parameters("", DONATE_FIRST)
  def test_stats_match_a_run(self, header):
    client = support.new_client()
    square = "x = f32[256,256] parameter(0);" + "".join(
      f"{name} = f32[256,256] dot({a}, {a}), "
      "lhs_contracting_dims={1}, rhs_contracting_dims={0};"
      for name, a in ("yx", "zy")
    )
    executable = client.compile(support.parse(square, header))
    stats, size = executable.get_compiled_memory_stats(), 256 * 256 * 4
    self.assertEqual((stats.argument_size_in_bytes, stats.output_size_in_bytes), (size, size))
    self.assertEqual(stats.alias_size_in_bytes, size if header else 0)
    self.assertGreaterEqual(stats.temp_size_in_bytes, size)
    self.assertEqual(
      stats.generated_code_size_in_bytes, executable.size_of_generated_code_in_bytes()
    )
    self.assertIn(f"argument_size_in_bytes={size}", repr(stats))

    gc.collect()
    before = client.memory_stats(reset_peak=True)["bytes_in_use"]
    argument = client.buffer_from_pyval(np.eye(256, dtype=np.float32), force_copy=True)
    np.testing.assert_array_equal(executable.execute([argument])[0], np.eye(256))
    needed = 2 * size - stats.alias_size_in_bytes + stats.temp_size_in_bytes
    self.assertEqual(client.memory_stats()["peak_bytes_in_use"] - before, needed)

  def test_collect_garbage_empties_the_cache(self):
    client = support.new_client()
    client.buffer_from_pyval(np.zeros(1 << 20, np.int8), force_copy=True)
    self.assertGreaterEqual(client.memory_stats()["bytes_cached"], 1 << 20)
    xla_extension.collect_garbage()
    self.assertEqual(client.memory_stats()["bytes_cached"], 0)


if __name__ == "__main__":
  absltest.main()
