"""What a profile says of the ops inside compiled programs."""

from concurrent import futures
import ctypes
import pathlib
import re
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.profiler import support
from hlox.tests.runtime import support as runtime_support
from hlox.xla.backends.common import llvm_driver
from hlox.xla.passes.fusion import outlining
from hlox.xla.python import xla_client

_LOOP = """HloModule loop
test {
  state = (s32[], s32[], f32[SIZE], f32[SIZE]) parameter(0)
  i = s32[] get-tuple-element(state), index=0
  end = s32[] END
  more = pred[] compare(i, end), direction=LT @1
}
step {
  state = (s32[], s32[], f32[SIZE], f32[SIZE]) parameter(0)
  i = s32[] get-tuple-element(state), index=0
  end = s32[] get-tuple-element(state), index=1
  x = f32[SIZE] get-tuple-element(state), index=2
  y = f32[SIZE] get-tuple-element(state), index=3
  one = s32[] constant(1)
  next = s32[] add(i, one)
  BODY
  result = (s32[], s32[], f32[SIZE], f32[SIZE]) tuple(next, end, u, v)
}
ENTRY main {
  zero = s32[] constant(0)
  end = s32[] parameter(0)
  x = f32[SIZE] parameter(1)
  start = (s32[], s32[], f32[SIZE], f32[SIZE]) tuple(zero, end, x, x)
  loop = (s32[], s32[], f32[SIZE], f32[SIZE]) while(start), condition=test, body=step
}"""
_TWO_OPS = "u = f32[SIZE] cosine(x) @2\n v = f32[SIZE] add(y, y) @3"
_BRANCHES = """three = s32[] constant(3)
  rest = s32[] remainder(i, three)
  is_third = pred[] compare(rest, one), direction=EQ
  u = f32[SIZE] conditional(is_third, x, x),
    true_computation={ p = f32[SIZE] parameter(0)  q = f32[SIZE] sine(p) @2 },
    false_computation={ p = f32[SIZE] parameter(0)  q = f32[SIZE] tanh(p) @3 }
  v = f32[SIZE] copy(y)"""


def _compile(text):
  """`@N` stands for source line N."""
  return support.compile_text(
    re.sub(r" @(\d+)", r', metadata={source_file="f.py" source_line=\1}', text)
  )


def _loop(body, size, end="get-tuple-element(state), index=1"):
  executable = _compile(_LOOP.replace("BODY", body).replace("SIZE", str(size)).replace("END", end))
  return lambda turns: support.run(executable, np.int32(turns), np.ones(size, np.float32))


class KernelsTest(parameterized.TestCase):
  def check_layer(self, recorded, runs):
    ops = recorded.lines()
    self.assertEqual(
      {line: (op.framework_op, op.framework_type, op.totals.calls) for line, op in ops.items()},
      {
        7: ("dense/MatMul", "MatMul", runs),
        8: ("dense/sort", "sort", runs),
        9: ("loss/Square", "Square", runs),
      },
    )
    self.assertStartsWith(ops[7].name, "product")
    self.assertEqual((ops[7].program, ops[7].shape), ("layer", "f32[128,512]"))
    self.assertEqual(ops[7].totals.flops, runs * 2 * 128 * 256 * 512)
    self.assertEqual(ops[7].totals.bytes, runs * 4 * (128 * 256 + 256 * 512 + 128 * 512))
    self.assertEqual((ops[9].totals.flops, ops[9].totals.bytes), (runs << 16, runs << 19))
    self.assertTrue(all(op.totals.time > 0 and not op.totals.sampled for op in ops.values()))
    (program,) = recorded.summary.times.programs
    self.assertBetween(recorded.summary.op_time, 1, program.run_time)

  def test_a_program_that_was_compiled_earlier_is_not_compiled_again(self):
    executable = support.compile_text(support.LAYER)
    expected = support.run_layer(executable)
    with (
      mock.patch.object(llvm_driver, "compile_objects") as compiles,
      support.recording() as recorded,
    ):
      results = [support.run_layer(executable) for _ in range(3)]
    compiles.assert_not_called()
    np.testing.assert_equal(results, [expected] * 3)
    self.check_layer(recorded, 3)

  def test_a_stored_executable_that_is_gone_before_the_profile_ends(self):
    original = support.compile_text(support.LAYER)
    with support.recording() as recorded:
      support.run_layer(original.client.deserialize_executable(original.serialize()))
    self.check_layer(recorded, 1)

  def test_runs_on_several_threads(self):
    executable = support.compile_text(support.LAYER)
    with support.recording() as recorded, futures.ThreadPoolExecutor(3) as pool:
      list(pool.map(support.run_layer, [executable] * 6))
    self.check_layer(recorded, 6)

  def test_compiling_is_traced_pass_by_pass(self):
    with support.recording() as recorded:
      support.compile_text(support.LAYER)
    times = recorded.summary.times
    self.assertEqual([(p.name, p.compiles, p.runs) for p in times.programs], [("layer", 1, 0)])
    self.assertContainsSubset(["simplify", "fuse-loops", "lowering", "llvm"], dict(times.passes))

  def test_memory_is_owned_by_its_program(self):
    executable = support.compile_text(support.LAYER)
    with support.recording() as recorded:
      support.run_layer(executable)
    (allocator,) = recorded.summary.allocators
    holders = {(h.owner, h.contents): h.bytes for h in allocator.holders}
    self.assertEqual(holders["layer", "output f32[128,512]"], 4 * 128 * 512)
    temp_bytes = executable.get_compiled_memory_stats().temp_size_in_bytes
    self.assertEqual(holders["layer", "temp"], temp_bytes)

  @parameterized.product(size=[4, 300, 50_000], known=[False, True])
  def test_a_loop_is_counted_and_makes_few_events(self, size, known):
    run = _loop(_TWO_OPS, size, *["constant(500)"] * known)
    with support.recording(host_tracer_level=1) as recorded:
      run(500)
    ops = recorded.lines()
    self.assertEqual({n: op.totals.calls for n, op in ops.items()}, {1: 501, 2: 500, 3: 500})
    self.assertEqual(ops[3].totals.flops, 500 * size)
    self.assertLess(len(recorded.events()), 12)

  @parameterized.parameters(300, 50_000)
  def test_branches_are_counted(self, size):
    run = _loop(_BRANCHES, size)
    with support.recording() as recorded:
      run(30)
      run(0)
    calls = {line: op.totals.calls for line, op in recorded.lines().items()}
    self.assertEqual(calls, {1: 32, 2: 10, 3: 20})

  def test_samples_tell_apart_ops_that_the_compiler_thinks_equal(self):
    run = _loop(_TWO_OPS, 8)
    with support.recording() as recorded:
      run(10_000_000)
    ops = recorded.lines()
    self.assertTrue(ops[2].totals.sampled)
    self.assertGreater(ops[2].totals.time, 2 * ops[3].totals.time)

  def test_a_loop_that_is_cut_into_functions(self):
    chain = [f"x{n + 1} = f32[SIZE] tanh(x{n}) @{n + 10}" for n in range(12)]
    body = ["x0 = f32[SIZE] copy(x)", *chain, "u = f32[SIZE] copy(x12)", "v = f32[SIZE] copy(y)"]
    with (
      mock.patch.multiple(outlining, _MAX_WHOLE=50, _PART=50),
      mock.patch.object(
        llvm_driver, "compile_objects", wraps=llvm_driver.compile_objects
      ) as compiles,
    ):
      run = _loop("\n".join(body), 4)
    self.assertIn("@part.", compiles.call_args.args[0][0])
    with support.recording() as recorded:
      run(1_000_000)
    ops = recorded.lines()
    self.assertEqual({ops[line].totals.calls for line in range(10, 22)}, {1_000_000})
    thirds = [sum(ops[n].totals.time for n in range(first, first + 4)) for first in (10, 14, 18)]
    self.assertGreater(min(thirds), recorded.summary.op_time / 10)

  def test_the_stages_of_one_kernel_are_told_apart(self):
    executable = _compile("""ENTRY main {
      x = f32[512,512] parameter(0)
      zero = f32[] constant(0)
      total = f32[512] reduce(x, zero), dimensions={1}, to_apply={
        a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] add(a, b) } @1
      spread = f32[512,512] broadcast(total), dimensions={0}
      y = f32[512,512] divide(x, spread) @2
    }""")
    with support.recording() as recorded:
      support.run(executable, np.ones((512, 512), np.float32))
    self.assertIn("tile fusion", [op.category for op in recorded.summary.ops])
    flops = {line: op.totals.flops for line, op in recorded.lines().items()}
    self.assertEqual(flops, {1: 512 * 511, 2: 512 * 512})

  def test_many_short_runs_share_their_events(self):
    run = _loop(_TWO_OPS, 4)
    with support.recording(host_tracer_level=1) as recorded:
      for _ in range(20_000):
        run(2)
    self.assertLen([event for event in recorded.events() if "run_id" in event.stats], 20_000)
    self.assertEqual(recorded.lines()[3].totals.calls, 40_000)
    self.assertLess(len(recorded.events()), 20_000 * (1 + len(recorded.summary.ops)))

  def test_a_full_buffer_drops_runs_and_says_how_many(self):
    run = _loop(_TWO_OPS, 4)
    with support.recording(host_tracer_level=1, max_events=3) as recorded:
      for _ in range(10):
        run(1)
    self.assertEqual(recorded.lines()[3].totals.calls, 3)
    self.assertRegex(recorded.summary.warnings[0], "^7 events were dropped")

  def test_a_run_that_fails_claims_no_work(self):
    core = ctypes.CDLL(pathlib.Path(xla_client.__file__).parents[2] / "libhlox_core.so")

    def fail(out, inputs, status):
      core.XlaCustomCallStatusSetFailure(ctypes.c_void_p(status), b"no", ctypes.c_size_t(2))

    xla_client.register_custom_call_target(b"fails", runtime_support.capsule(fail, extra=1))
    executable = _compile("""HloModule failing
    ENTRY main {
      x = f32[4096] parameter(0)
      y = f32[4096] add(x, x) @1
      z = f32[4096] custom-call(y), custom_call_target="fails",
        api_version=API_VERSION_STATUS_RETURNING
    }""")
    with support.recording() as recorded, self.assertRaises(RuntimeError):
      support.run(executable, np.ones(4096, np.float32))
    self.assertEqual(recorded.events("failing")[0].stats["failed"], 1)
    self.assertEqual(recorded.lines()[1].totals.flops, 0)

  def test_the_interpreter_has_runs_but_no_ops(self):
    client = xla_client.get_local_backend("interpreter")
    text = "HloModule slow\nENTRY e { x = f32[] parameter(0)  y = f32[] negate(x) }"
    executable = client.compile(xla_client.XlaComputation.from_hlo_text(text))
    with support.recording() as recorded:
      support.run(executable, np.float32(1))
    self.assertEqual((len(recorded.events("slow")), recorded.summary.ops), (1, []))


if __name__ == "__main__":
  absltest.main()
