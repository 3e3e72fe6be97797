"""How often the kernels of a large program go through its arrays."""

import dataclasses

from absl.testing import absltest
from absl.testing import parameterized
import jax
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests.gpu import compiled
from hlox.xla.backends.gpu import compiler
from hlox.xla.backends.gpu import program
from hlox.xla.backends.gpu import target
from hlox.xla.hlo.formats import parser
from hlox.xla.passes.options import Options

_LARGE = jax.ShapeDtypeStruct((1 << 18, 64), np.float32)
_LOGITS = jax.ShapeDtypeStruct((4096, 8192), np.float32)
_LABELS = jax.ShapeDtypeStruct((4096,), np.int32)
_FEATURES = jax.ShapeDtypeStruct((64,), np.float32)


def _passes(function, *arguments):
  """The bytes that all steps are given, in units of the first argument."""
  moved = 0
  for step in compiled.launches(compiled.for_gpu(compiled.hlo(function, *arguments)).steps):
    pieces = (step.source, step.target) if isinstance(step, program.Copy) else step.arguments
    moved += sum(piece.size for piece in pieces)
  return moved / (arguments[0].size * arguments[0].dtype.itemsize)


def _trained(layer):
  """Runs a layer and its gradient. Barriers stand for the products around it."""

  def step(x, change, *parameters):
    y, backwards = jax.vjp(layer, x, *parameters)
    y, change = lax.optimization_barrier((y, change))
    return y, backwards(change)

  return step


def _batch_norm(x, scale, shift):
  return jax.nn.silu((x - x.mean(0)) * lax.rsqrt(x.var(0) + 1e-5) * scale + shift)


def _moments(x):
  return x.sum(0), (x * x).sum(0), x.max(0)


def _cross_entropy(logits, labels):
  return -jax.nn.log_softmax(logits)[jnp.arange(len(labels)), labels].mean()


def _escape(c):
  return lax.fori_loop(0, 64, lambda _, z: z * z + c, c + 1)


def _two_tables(x, places):
  return [jnp.zeros_like(x).at[at].add(1.0) for at in (places, places[::-1])]


class PassesTest(compiled.KernelTest):
  @parameterized.named_parameters(
    ("moments", _moments, [_LARGE], 1),
    ("totals", lambda x: (x.min(), x.max()), [_LARGE], 1),
    ("sum_that_needs_a_sum", lambda x: x.var(0), [_LARGE], 2),
    ("sums_that_end_together", lambda x: (x.var(0), x.max(0), abs(x).sum(0)), [_LARGE], 2),
    # Forwards, a read and a write. Backwards, two reads and a write.
    ("gelu", _trained(jax.nn.gelu), [_LARGE] * 2, 5),
    # And two reads for the moments, and three for the sums of the gradient.
    ("batch_norm", _trained(_batch_norm), [_LARGE] * 2 + [_FEATURES] * 2, 10),
    ("long_scan", jnp.cumsum, [jax.ShapeDtypeStruct((1 << 26,), np.float32)], 3),
    ("cross_entropy", jax.grad(_cross_entropy), [_LOGITS, _LABELS], 2),
    ("routing", lambda x: lax.top_k(x, 2), [_LARGE], 1),
    # A start, and eight turns that each read two arrays and write one.
    ("ensemble", _escape, [_LARGE], 2 + 8 * 3),
    # A fill each, and a scatter that is given its array to read and to write.
    ("tables_of_zeros", _two_tables, [_LARGE, jax.ShapeDtypeStruct((999,), np.int32)], 6),
  )
  def test_passes(self, function, arguments, passes):
    self.assertAlmostEqual(_passes(function, *arguments), passes, delta=0.2)

  def test_the_gradient_of_a_cross_entropy_is_one_kernel_of_rows(self):
    steps = compiled.for_gpu(compiled.hlo(jax.grad(_cross_entropy), _LOGITS, _LABELS)).steps
    large = [step for step in steps if step.grid[0] > 8]
    self.assertEqual([step.grid[0] for step in large], [_LOGITS.shape[0]])

  def test_a_costly_mask_with_many_users_is_stored(self):
    def function(x, rows, columns):
      mask = jnp.tanh(jnp.sin(rows[:, None] * columns)) > 0.5
      for _ in range(6):
        x = lax.optimization_barrier(jnp.where(mask, x, -x))
      return x

    rows = jax.ShapeDtypeStruct(_LARGE.shape[:1], np.float32)
    self.assertAlmostEqual(_passes(function, _LARGE, rows, _FEATURES), 6 * (2 + 1 / 4), delta=0.1)

  def test_a_sum_of_many_arrays_is_stored_once(self):
    def function(*xs):
      total = jnp.tanh(sum(xs))
      return total.sum(0), total.max(1), (total - total.mean(0)).min(0)

    self.assertLess(_passes(function, *[_LARGE] * 8), 8 + 1 + 3 + 0.2)


class ValuesTest(compiled.KernelTest):
  def setUp(self):
    super().setUp()
    self.enter_context(compiled.tuned("traffic", min_elements=1000))

  def test_batch_norm(self):
    arguments = [compiled.normal(700, 64, seed=seed) for seed in range(2)]
    arguments += [compiled.normal(64, seed=seed) for seed in range(2)]
    self.assert_near(_trained(_batch_norm), arguments, 1e-5)

  @parameterized.parameters(lambda x: x * 3.1 + jnp.sin(x), lambda x: jnp.tanh(x) * x + x * 0.3)
  def test_every_kernel_fuses_the_same_product_with_a_sum(self, formula):
    def function(x):
      score = formula(x)
      return ((jnp.sin(x) < 2) & (score == score.max(0))).sum(0)

    np.testing.assert_array_equal(compiled.run(function, compiled.normal(300, 200)), 1)

  def test_cross_entropy(self):
    labels = np.arange(300, dtype=np.int32) * 7 % 200
    self.assert_near(jax.value_and_grad(_cross_entropy), [compiled.normal(300, 200), labels], 1e-6)

  @parameterized.product(function=(lax.cumsum, lax.cummax), reverse=(False, True))
  def test_long_columns_are_scanned_in_blocks(self, function, reverse):
    x = np.random.default_rng(0).integers(-9, 10, (2, 1001, 5))
    self.assert_near(lambda x: function(x, 1, reverse), [x], 0)

  def test_joining_keeps_the_order_of_effects(self):
    module = parser.parse_module(_EFFECTS, "effects")
    optimized = compiler.compile_module(module, Options(), target.local_machine())[1]
    calls = [op for op in optimized.entry.instructions if op.opcode == "custom-call"]
    self.assertEqual([op.attrs["backend_config"] for op in calls], ["first", "second", "third"])


_EFFECTS = """
add {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
ENTRY main {
  x = f32[512,64] parameter(0)
  zero = f32[] constant(0)
  early = f32[64] reduce(x, zero), dimensions={0}, to_apply=add
  one = f32[64] custom-call(zero), CALL backend_config="first"
  two = f32[64] custom-call(early), CALL backend_config="second"
  y = f32[512,64] custom-call(zero), CALL backend_config="third"
  z = f32[512,64] multiply(x, y)
  late = f32[64] reduce(z, zero), dimensions={0}, to_apply=add
  ROOT all = (f32[64], f32[64], f32[64]) tuple(one, two, late)
}
""".replace("CALL", 'custom_call_target="effect", custom_call_has_side_effect=true,')


class ScatterTest(compiled.KernelTest):
  def text(self, width, dtype=np.float32):
    rows = jax.ShapeDtypeStruct((50_000, width), dtype)
    places = jax.ShapeDtypeStruct((50_000,), np.int32)
    return compiled.hlo(lambda x, at: jax.ops.segment_sum(x, at, 100), rows, places)

  @parameterized.parameters((64, "v4"), (6, "v2"))
  def test_rows_are_added_as_vectors(self, width, vector):
    self.assertIn(f"global.add.{vector}.f32", compiled.for_gpu(self.text(width)).ptx)

  def test_other_rows_and_older_cards_add_single_elements(self):
    for text in (self.text(3), self.text(64, np.float64)):
      self.assertNotIn("add.v", compiled.for_gpu(text).ptx)
    older = dataclasses.replace(target.SM_90, cpu="sm_80")
    module = parser.parse_module(self.text(64), "sums")
    self.assertNotIn("add.v", compiler.emit_assembly(module, Options(), older))

  @parameterized.parameters(np.float32, np.float16, jnp.bfloat16)
  @compiled.needs_ptxas
  def test_ptxas_takes_the_vectors(self, dtype):
    ptx = compiled.for_gpu(self.text(64, dtype)).ptx
    self.assertIn("red.relaxed", ptx)
    self.assertNotEmpty(compiled.assemble(ptx))

  def test_a_thread_combines_neighbours_among_sorted_indices(self):
    def function(x, places):
      return jax.ops.segment_sum(x, places, 100, indices_are_sorted=True)

    arguments = [jax.ShapeDtypeStruct((1 << 20,), kind) for kind in (np.float32, np.int32)]
    last = compiled.for_gpu(compiled.hlo(function, *arguments)).steps[-1]
    self.assertBetween(last.grid[0] * last.block[0], 1 << 17, 1 << 18)


if __name__ == "__main__":
  absltest.main()
