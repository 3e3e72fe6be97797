"""Checks what the back end makes of programs: fusions, memory, vectors and threads."""

import re

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests.backend import cases
from hlox.tests.backend import programs
from hlox.xla.backends.cpu import compiler
from hlox.xla.backends.cpu import epilogues
from hlox.xla.backends.cpu import host
from hlox.xla.passes.options import Options


def case(name):
  return cases.CASES[name]


def kinds(computation):
  return [i.attrs["kind"] for i in computation.instructions if i.opcode == "fusion"]


class FusionTest(parameterized.TestCase):
  def test_outputs_that_share_work_share_a_loop(self):
    def update(p, g, m):
      m = 0.9 * m + jnp.tanh(g)
      return p - m, m

    self.assertEqual(kinds(programs.optimized(update, *[(5000,)] * 3).entry), ["kLoop"])

  def test_softmax_is_one_kernel_with_no_temporary(self):
    self.assertEqual(kinds(programs.optimized(jax.nn.softmax, (512, 300)).entry), ["kCustom"])
    self.assertEqual(programs.temp_bytes(jax.nn.softmax, (512, 300)), 0)

  def test_a_product_joins_the_loops_around_it(self):
    (fusion,) = [
      i
      for i in programs.optimized(*case("product_in_tiles")).entry.instructions
      if i.opcode == "fusion"
    ]
    self.assertEqual(kinds(fusion.attrs["calls"]), ["kLoop", "kOutput", "kLoop"])

  @parameterized.parameters(name for name in cases.CASES if name.startswith("epilogue"))
  def test_a_large_product_runs_the_loop_after_it(self, name):
    module = programs.optimized(*case(name))
    ops = [op for computation in module.computations() for op in computation.instructions]
    self.assertLen([op for op in ops if epilogues.parts(op)], 1)

  @parameterized.parameters("stacked_layers", "slices_of_weights")
  def test_a_layer_of_stacked_weights_is_not_copied(self, name):
    self.assertLess(programs.temp_bytes(*case(name)), 300 * 300 * 4)

  def test_quantised_weights_are_not_widened_in_memory(self):
    self.assertLess(programs.temp_bytes(*case("quantised_weights")), 1003 * 272)

  def test_an_expensive_value_is_not_computed_again_for_each_row(self):
    module = programs.optimized(lambda x, v: x * jnp.tanh(v), (400, 300), (300,))
    self.assertEqual(kinds(module.entry), ["kLoop", "kLoop"])

  def test_a_cheap_large_value_is_not_stored(self):
    def both_sums(x):
      apart = x[None] - x[:, None]
      return apart.max(0), apart.max(1)

    self.assertLess(programs.temp_bytes(both_sums, (1000,)), 1000 * 1000)

  def test_small_arrays_in_a_loop_need_no_kernel(self):
    def run(a, xs):
      return lax.scan(lambda s, x: (a @ s + jnp.outer(x, x), s @ x), a, xs)

    module = programs.optimized(run, (6, 6), (40, 6))
    (loop,) = [i for i in module.entry.instructions if i.opcode == "while"]
    self.assertEmpty(kinds(loop.attrs["body"]))

  def test_equal_kernels_are_compiled_once(self):
    text = programs.llvm(lambda *xs: [jnp.tanh(x) for x in xs], *[(999,)] * 5)
    self.assertLen(re.findall(r"define hidden void @kernel", text), 1)

  def test_kernels_that_differ_only_in_shapes_are_compiled_once(self):
    text = programs.llvm(lambda *xs: [jnp.tanh(x) for x in xs], (30, 40), (40, 30), (1200,))
    self.assertLen(re.findall(r"define hidden void @kernel", text), 1)

  def test_a_long_computation_is_cut_into_functions(self):
    self.assertGreater(
      len(re.findall(r"define internal i32 @part", programs.llvm(*case("outlined")))), 1
    )


class MemoryTest(absltest.TestCase):
  def test_a_stencil_alternates_between_two_buffers(self):
    self.assertBetween(programs.temp_bytes(*case("stencil")), 130 * 257 * 4, 130 * 257 * 4 + 1024)
    # One copy of the argument before the loop, and one of the result if it ends in the spare.
    self.assertEqual(programs.llvm(*case("stencil")).count("call void @llvm.memcpy"), 2)

  def test_stacked_outputs_are_written_in_place(self):
    def run(x):
      return lax.scan(lambda y, _: (y * 2, y), x, length=100)[1]

    self.assertLess(programs.temp_bytes(run, (1000,)), 3 * 4000)

  def test_a_branch_updates_in_place(self):
    self.assertLess(programs.temp_bytes(*case("update_in_a_branch")), 9 * 300 * 4)

  def test_a_donated_argument_is_updated_without_a_copy(self):
    def update(x, i):
      return x.at[i].add(1)

    self.assertNotIn("memcpy", programs.llvm(update, (5000,), (7, np.int32), donate=(0,)))

  def test_a_chain_of_layers_reuses_its_memory(self):
    def layers(x, w):
      for _ in range(10):
        x = jnp.tanh(x @ w)
      return x

    self.assertLess(programs.temp_bytes(layers, (64, 512), (512, 512)), 3 * 64 * 512 * 4)


class CodeTest(parameterized.TestCase):
  def test_large_work_is_vectorised_and_threaded(self):
    text = programs.llvm(jnp.exp, (1 << 20,))
    self.assertRegex(text, r"load <(8|16) x float>")
    self.assertIn("call void @hlox_share_tasks", text)

  def test_only_code_that_waits_for_long_calls_is_left_unoptimised(self):
    def beside_a_loop(x, n):
      return x @ x, lax.while_loop(lambda y: y < n, lambda y: y * 1.5 + 1, n * 0)

    self.assertEqual(programs.llvm(lambda x: jnp.exp(x @ x), (512, 512)).count("optnone"), 1)
    self.assertNotIn("optnone", programs.llvm(jnp.exp, (1000,)))
    self.assertNotIn("optnone", programs.llvm(beside_a_loop, (512, 512), ()))

  def test_vectors_of_integers_are_always_optimised(self):
    def beside_a_blend(x, y):
      return x @ x, jnp.where(jnp.arange(8) < 5, y.astype(jnp.int16), y[::-1].astype(jnp.int16))

    self.assertNotIn("optnone", programs.llvm(beside_a_blend, (512, 512), (8,)))

  def test_small_work_stays_on_one_thread(self):
    self.assertNotIn("hlox_share_tasks", programs.llvm(jnp.exp, (1000,)))

  @parameterized.parameters("tiny_last_axis", "interleaving", "rolls_and_pads")
  def test_no_element_is_gathered(self, name):
    self.assertNotRegex(programs.llvm(*case(name)), "masked.(gather|scatter)")

  def test_a_transpose_moves_whole_vectors(self):
    self.assertNotRegex(programs.llvm(jnp.transpose, (500, 1024)), "masked.(gather|scatter)")

  @parameterized.parameters(*cases.CASES)
  def test_aarch64_code_is_emitted(self, name):
    program, _ = compiler.compile_module(programs.module(*case(name)), Options(), host.AARCH64)
    self.assertEqual(program.object_code[18:20], b"\xb7\x00")  # ELF's number for AArch64.


if __name__ == "__main__":
  absltest.main()
