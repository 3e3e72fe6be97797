"""What makes each kind of kernel fast: few launches, wide and coalesced accesses, no conflicts."""

import re

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import ml_dtypes
import numpy as np

from hlox.benchmarks.programs.program import layer_norm
from hlox.tests import engines
from hlox.tests.gpu import compiled
from hlox.tests.gpu import support
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target

_VECTOR = re.compile(r"\.v4\.[bfus]32|\.v2\.[bfus]64")  # Of 16 bytes.


def _numbers(*dims, dtype=np.float32, end=8):
  return np.random.default_rng(dims).integers(end, size=dims).astype(dtype)


def _forces(x, y):
  apart = x[None] - y[:, None]
  return (apart * (((apart**2).sum(-1) + 0.1) ** -1.5)[..., None]).sum(1)


def _program(function, *arguments):
  return compiled.for_gpu(compiled.hlo(function, *arguments))


def _global_accesses(ptx):
  return re.findall(r"\b(?:ld|st)\.global\S*", ptx)


def _update(x, rows, start):
  return lax.dynamic_update_slice(x.ravel(), rows.ravel()[8:], [start])


_MATRIX = _numbers(192, 256)
_ROWS = _numbers(300, end=192, dtype=np.int32)


class MemoryTest(compiled.KernelTest):
  """`passes` is how many times a perfect kernel moves the bytes of the first argument."""

  @parameterized.named_parameters(
    ("elementwise", lambda x, y: jnp.tanh(x) * y, [_MATRIX, _MATRIX], 3),
    ("odd_size", lambda x: x + 1, [_numbers(40_003)], 2),
    ("transpose", lambda x: x.T.ravel(), [_MATRIX], 2),
    ("transpose_of_batches", lambda x: x.transpose(2, 1, 0).ravel(), [_numbers(64, 5, 96)], 2),
    ("transpose_of_a_sum", lambda *xs: sum(xs).T.ravel(), [_numbers(96, 128)] * 10, 11),
    ("update", _update, [_MATRIX, _MATRIX, np.array(0)], 4),  # The other two passes are a copy.
    ("row_sums", lambda x: x.sum(1), [_MATRIX], 1),
    ("column_sums", lambda x: x.sum(0), [_MATRIX], 1),
    ("column_means", lambda x: x.mean(0), [_MATRIX], 1),
    ("middle_axis", lambda x: (x.swapaxes(1, 2) * 2).sum(2) * 3, [_numbers(12, 80, 64)], 1),
    ("total", jnp.sum, [_MATRIX], 1),
    ("argmax", lambda x: x.argmax(1), [_MATRIX], 1),
    ("softmax", jax.nn.softmax, [_MATRIX], 2),
    ("layer_norm", layer_norm, [_MATRIX], 2),
    ("row_scans", lambda x: x.cumsum(1), [_MATRIX], 2),
    ("column_scans", lambda x: x.cumsum(0), [_MATRIX], 2),
    ("long_scan", jnp.cumsum, [_numbers(1 << 16)], 3),
    ("gather", lambda x, rows: x[rows], [_MATRIX, _ROWS[:192]], 2),
    ("scatter", lambda x, rows: jnp.zeros_like(x).at[rows].add(x), [_MATRIX, _ROWS[:192]], 3),
  )
  @support.only_simulated
  def test_accesses_coalesce(self, function, arguments, passes):
    text, before = compiled.hlo(function, *arguments), support.count("sectors")
    conflicts = support.count("bank_conflicts")
    self.assert_agrees(text, arguments, ulps=4, absolute=1e-6)
    moved = 32 * (support.count("sectors") - before) / arguments[0].nbytes
    self.assertBetween(moved, passes, 1.15 * passes)
    self.assertEqual(support.count("bank_conflicts"), conflicts)

  @parameterized.product(
    function=(lambda x: x * x + 1, jax.nn.gelu), dtype=(np.float32, np.float64, ml_dtypes.bfloat16)
  )
  def test_elementwise_fusions_move_16_bytes_at_a_time(self, function, dtype):
    result = _program(function, jax.ShapeDtypeStruct((4096, 4096), dtype))
    load, store = _global_accesses(result.ptx)
    self.assertLen(result.steps, 1)
    self.assertRegex(load, rf"ld\.global\.nc({_VECTOR.pattern})")
    self.assertRegex(store, _VECTOR)

  @parameterized.product(function=(jax.nn.softmax, layer_norm), length=(32, 128, 768, 1000, 8192))
  def test_rows_stay_in_registers(self, function, length):
    result = _program(function, jax.ShapeDtypeStruct((8192, length), np.float32))
    accesses = _global_accesses(result.ptx)
    self.assertLen(result.steps, 1)
    self.assertEqual(result.temp_bytes, 0)
    self.assertEqual(accesses, list(filter(_VECTOR.search, accesses)))
    self.assertEqual(result.ptx.count("ld.global"), result.ptx.count("st.global"))
    self.assertIn("shfl.sync", result.ptx)
    self.assertEqual("bar.sync" in result.ptx, length > 768, "a warp is enough for a short row")

  @parameterized.parameters((301, True), (13001, False))
  def test_a_shifted_row_reads_nothing_of_its_neighbours(self, length, is_returned):
    """The simulator faults on a load of what another block writes, even if it is discarded."""

    def function(x):
      totals = jnp.cumsum(x, 1)
      shifted = jnp.pad(totals[:, :-3], ((0, 0), (3, 0))) + jnp.pad(totals[:, 3:], ((0, 0), (0, 3)))
      return (shifted, totals) if is_returned else shifted

    x = _numbers(70, length)
    self.assertLen(_program(function, x).steps, 1)
    self.assert_agrees(compiled.hlo(function, x), [x])

  def test_a_warp_takes_a_row_of_several_turns(self):
    self.assert_near(jax.nn.softmax, [compiled.normal(4096, 67)], 1e-6)


class LaunchesTest(compiled.KernelTest):
  def launches(self, function, *arguments):
    """Also checks the results."""
    text = compiled.hlo(function, *arguments)
    self.assert_agrees(text, arguments)
    return compiled.launches(compiled.for_gpu(text).steps)

  @parameterized.parameters(
    (jnp.sum, (1 << 26,)),
    (lambda x: x.sum(0), (1 << 20, 64)),
    (lambda x: x.sum(0), (1 << 20, 3)),
    (jnp.cumsum, (1 << 26,)),
    (lambda x: x.cumsum(0), (1 << 14, 512)),
  )
  def test_a_few_long_rows_fill_the_gpu(self, function, dims):
    first, *_ = _program(function, jax.ShapeDtypeStruct(dims, np.float32)).steps
    self.assertGreaterEqual(
      first.grid[0] * first.block[0], target.SM_90.tuning.gpu.kernels.busy_threads
    )

  @parameterized.parameters(_forces, lambda x, y: jnp.argmax(x @ y.T, 0))
  def test_long_sums_of_several_values_fill_the_gpu_and_store_nothing(self, function):
    made = _program(function, *[jax.ShapeDtypeStruct((16384, 3), np.float32)] * 2)
    threads = max(step.grid[0] * step.block[0] for step in made.steps)
    self.assertGreaterEqual(threads, target.SM_90.tuning.gpu.kernels.busy_threads)
    self.assertLess(made.temp_bytes, 16384 * 256)
    self.assert_near(function, [compiled.normal(8200, 3), compiled.normal(5, 3)], 1e-5)

  def test_long_sums_of_components_that_are_not_last_in_memory(self):
    def function(x, y):
      return lax.dot_general(x, y, (((0,), (1,)), ((2,), (0,))))

    arguments = [_numbers(8943, 3, 5), _numbers(5, 8943)]
    self.assert_agrees(compiled.hlo(function, *arguments), arguments)

  def test_independent_updates_share_a_launch(self):
    arrays = [_numbers(size) for size in (7, 5000, 20_000, 33_000)]
    self.assertLen(self.launches(lambda *xs: [x * 2 for x in xs] + [xs[2].sum()], *arrays), 1)

  def test_the_projections_of_one_token_share_launches(self):
    def function(x, matrices):
      for q, k, v in matrices:
        x = sum((x @ w) % 3 for w in (q[:, ::-1] % 2, k, v)).astype(x.dtype)
      return x

    matrices = [[_numbers(256, 256)] * 3] * 4
    steps = compiled.launches(_program(function, _numbers(256), matrices).steps)
    self.assertLessEqual(len(steps), 2 * len(matrices))

  def test_a_task_does_not_overtake_what_it_reads(self):
    def function(x, y):
      doubled = lax.optimization_barrier(x * 2)
      return doubled, y + 1, doubled.sum(0)

    self.assertLen(self.launches(function, _MATRIX, _numbers(30_000)), 2)

  def test_a_loop_with_rows_and_branches_is_one_kernel(self):
    def step(state, x):
      state = (state.max(1, keepdims=True) - state + x) % 16
      return lax.cond(x > 3, jnp.negative, lambda s: s[::-1], state), state.sum()

    steps = self.launches(lambda s, xs: lax.scan(step, s, xs), _numbers(32, 128), _numbers(40))
    self.assertEqual([step.kernel.split("_")[0] for step in steps][-1:], ["loop"])
    self.assertLessEqual(len(steps), 2)

  def test_a_long_loop_returns_to_the_host_and_goes_on(self):
    def count(end):
      return lax.while_loop(lambda s: s[0] < end, lambda s: (s[0] + 1, s[1] + s[0]), (0, 0))

    text = compiled.hlo(count, np.int64(0))
    self.assertIsInstance(compiled.for_gpu(text).steps[-1], program.While)
    results = engines.run(engines.GPU, text, [np.array(70_000)])
    self.assertEqual([int(x) for x in results], [70_000, sum(range(70_000))])

  def test_the_counter_of_a_large_loop_costs_no_launch(self):
    steps = self.launches(
      lambda x: lax.fori_loop(0, 20, lambda _, x: (x + x[::-1]) % 8, x), _numbers(60_000)
    )
    self.assertLessEqual(len(steps), 21)

  def test_short_rows_are_sorted_in_one_launch(self):
    steps = self.launches(jnp.sort, _numbers(8, 1024, end=999))
    self.assertLen([step for step in steps if step.kernel.startswith("sort")], 1)

  @parameterized.parameters("add", "max", "set")
  def test_a_scatter_gives_each_update_a_thread(self, method):
    def function(x, places, updates):
      return getattr(x.at[places], method)(updates)

    places = _numbers(20_000, end=500, dtype=np.int32)
    last = self.launches(function, _numbers(500), places, _numbers(20_000, end=99))[-1]
    self.assertGreaterEqual(last.grid[0] * last.block[0], 20_000)


class CodeTest(compiled.KernelTest):
  def test_ptxas_may_not_fuse_a_product_that_is_used_twice(self):
    ptx = _program(lambda x, y: (x * y + 1, x * y - y), _MATRIX, _MATRIX).ptx
    self.assertEqual(set(re.findall(r"\b(?:mul|fma)\S*\.f32", ptx)), {"mul.rn.ftz.f32"})

  def test_rounding_to_bf16_between_ops_takes_one_instruction(self):
    ptx = _program(lambda x: (x + 3) * x, _numbers(1, dtype=ml_dtypes.bfloat16)).ptx
    between = ptx[ptx.index("add.ftz.f32") : ptx.index("mul.rn.ftz.f32")]
    self.assertEqual(re.findall(r"(?:cvt|shl|prmt)\S*", between), ["cvt.rn.bf16x2.f32"])

  def test_subnormal_halves_keep_their_value(self):
    rises = np.array([1e-4, -1e-4, 3e-7], np.float16)
    arguments = [rises, np.full(3, 4, np.float16)]
    self.assert_agrees(compiled.hlo(jnp.arctan2, *arguments), arguments, ulps=1)

  @parameterized.named_parameters(
    ("elementwise", lambda x: x + 1),
    ("transpose", lambda x: x.T.ravel()),
    ("column_sums", lambda x: x.sum(0)),
    ("softmax", jax.nn.softmax),
    ("scan", lambda x: x.cumsum(1)),
    ("sort", jnp.sort),
  )
  @compiled.needs_ptxas
  def test_arrays_of_more_than_2_to_the_32_elements(self, function):
    result = _program(function, jax.ShapeDtypeStruct((1 << 20, 4100), np.float32))
    self.assertNotEmpty(compiled.assemble(result.ptx))
    for launch in result.steps:
      self.assertLess(launch.grid[0], 1 << 31)


if __name__ == "__main__":
  absltest.main()
