"""Checks that work, memory and code grow no faster than the job."""

import re

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.backend import loop_cases
from hlox.tests.backend import programs
from hlox.xla.backends.cpu import compiler
from hlox.xla.codegen import kernel as kernels

_LOOPS = [(name, *case) for name, case in loop_cases.CASES.items()]


def work_in_loops(computation, plan, *, in_loop=False):
  """The elements of each copy and kernel that a loop repeats, but for its one sweep for -0."""
  found = [source.size // 4 for copies in plan.copies.values() for _, source in copies] * in_loop
  for op in computation.instructions:
    if op.opcode == "fusion" and in_loop:
      found += [stage.iterations for stage in kernels.from_fusion(op).stages]
    for callee, inner in zip(op.callees(), plan.callees.get(op, ())):
      if not callee.name.startswith("clear"):
        found += work_in_loops(callee, inner, in_loop=in_loop or op.opcode == "while")
  return found


def repeated(function, times):
  def run(x):
    for step in range(times):
      x = function(x, step)
    return x

  return run


def opcodes(function, *shapes):
  computations = programs.optimized(function, *shapes).computations()
  return {op.opcode for computation in computations for op in computation.instructions}


class LoopsTest(parameterized.TestCase):
  @parameterized.named_parameters(_LOOPS)
  def test_no_trip_goes_over_the_array(self, function, *shapes):
    module = programs.optimized(function, *shapes)
    work = work_in_loops(module.entry, compiler.plan_buffers(module))
    self.assertLess(max(work, default=0), loop_cases.SIZE)

  @parameterized.named_parameters(_LOOPS)
  def test_agrees_with_the_interpreter(self, function, *shapes):
    arrays = programs.inputs(*shapes)
    text = programs.text(function, arrays)
    results = (engines.run(engine, text, arrays) for engine in ("cpu", "interpreter"))
    for got, want in zip(*results, strict=True):
      self.assertIsNone(comparison.mismatch(got, want, signed_zeros=True))

  def test_a_total_from_zeros_needs_no_flag(self):
    self.assertNotIn("conditional", opcodes(*loop_cases.CASES["inner_loop"]))

  def test_many_reads_outside_a_loop_are_added_in_place(self):
    def cost(reads):
      gradient = jax.grad(lambda x, k: sum(x[k[n]] ** 2 for n in range(reads)))
      module = programs.optimized(gradient, (1 << 20,), (reads, np.int32))
      ops = [op for c in module.computations() if "clear" not in c.name for op in c.instructions]
      return sum(op.opcode == "fusion" and op.shape.size == 1 << 20 for op in ops)

    self.assertEqual(cost(40), cost(20))


def _update_in_a_loop(x):
  return lax.fori_loop(0, 100, lambda i, x: x.at[i].add(x[i + 1]), x)


class DonationTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("loop", lambda x: _update_in_a_loop(x * 2)),
    ("between_loops", lambda x: _update_in_a_loop(_update_in_a_loop(x) * 2) + 1),
    (
      "read_by_a_loop",
      lambda x: (y := x * x) + lax.fori_loop(0, 99, lambda i, c: c + y[i], np.float32(0)),
    ),
    ("nested", lambda x: lax.fori_loop(0, 20, lambda _, y: _update_in_a_loop(-y), x)),
    ("scatter", lambda x: (x * 2).at[np.arange(9) * 3].add(1)),
    ("branches", lambda x: lax.cond(x[0] > 0, lambda y: y + 1, lambda y: y * 3, x)),
  )
  def test_a_donated_array_needs_no_second_buffer(self, function):
    self.assertLess(programs.temp_bytes(function, (5000,), donate=(0,)), 5000)
    self.assertNotIn("llvm.memcpy", programs.llvm(function, (5000,), donate=(0,)))

  def test_a_scan_stacks_into_the_donated_array(self):
    def run(x):
      return lax.scan(lambda c, v: (c + v, c), np.float32(0), jnp.tanh(x))[1]

    self.assertLess(programs.temp_bytes(run, (5000,), donate=(0,)), 5000 * 5)


class CodeTest(parameterized.TestCase):
  @parameterized.named_parameters(
    ("shuffles", lambda x, n: x.reshape(8, 3, 80).swapaxes(1, 2).ravel() * (n + 2)),
    ("only_views", lambda x, _: x.reshape(2, 3, 5, 64).transpose(3, 1, 0, 2).ravel()),
    ("holes", lambda x, _: lax.pad(x, np.float32(1), [(1, 0, 1)])[500:2420]),
  )
  def test_a_chain_of_views_has_linear_code(self, link):
    short, long = (len(programs.llvm(repeated(link, n), (1920,))) for n in (10, 100))
    self.assertLess(long, 15 * short)
    arrays = programs.inputs((1920,))
    text = programs.text(repeated(lambda x, _: link(x, -1), 30), arrays)
    np.testing.assert_array_equal(*(engines.run(e, text, arrays) for e in ("cpu", "interpreter")))

  def test_many_sines_share_their_code(self):
    def gradient(links):
      return jax.grad(lambda x: repeated(lambda x, n: jnp.sin(x + n), links)(x).sum())

    text = programs.llvm(gradient(300), (1000,))
    self.assertLess(len(re.findall(r"call .* @hlox.each_(sin|cos)", text)), 200)
    x = np.linspace(0, 1, 1000, dtype=np.float32)
    chain = programs.text(repeated(lambda x, n: jnp.sin(x + np.float32(n / 99)), 200), [x])
    results = (engines.run(engine, chain, [x]) for engine in ("cpu", "interpreter"))
    np.testing.assert_allclose(*results, atol=1e-5)

  @parameterized.named_parameters(
    ("approximate", lambda x: lax.approx_max_k(x, 5)),
    ("approximate_columns", lambda x: lax.approx_min_k(x, 5, 0)),
    ("first", lambda x: jnp.sort(x)[:, :5]),
    ("last", lambda x: jnp.argsort(x)[:, -5:]),
    ("reversed", lambda x: jnp.argsort(x, 0)[::-1][1:7:2]),
  )
  def test_one_end_of_a_sort_is_selected(self, function):
    self.assertNotIn("sort", opcodes(function, (60, 200)))
    (x,) = programs.inputs((60, 200))
    x = np.minimum(x, 0) * np.where(np.arange(200) % 3, 1, -1).astype(np.float32)  # Both zeros.
    for signed in (x, -abs(x) * np.where(x == 0, np.copysign(np.float32(1), x), 1)):
      text = programs.text(function, [signed])
      for got, want in zip(*(engines.run(e, text, [signed]) for e in ("cpu", "interpreter"))):
        self.assertIsNone(comparison.mismatch(got, want, signed_zeros=True))

  def test_a_sum_of_a_broadcast_counts_the_repeats(self):
    self.assertNotIn("reduce", opcodes(lambda v: jnp.broadcast_to(v, (9999, 300)).sum(0), (300,)))

  @parameterized.named_parameters(
    ("argmax", lambda x: x.argmax(1), (30_000, 17)),
    ("own_reducer", lambda x: lax.reduce(x, np.float32(0), jnp.hypot, (0,)), (1 << 20,)),
  )
  def test_rows_in_order_are_transposed_in_registers_on_threads(self, function, shape):
    text = programs.llvm(function, shape)
    self.assertIn("hlox_share_tasks", text)
    self.assertIn("<8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>", text)


if __name__ == "__main__":
  absltest.main()
