"""Sharing work among threads: enough tasks, the right values, and the same bits on any count."""

import os
import pickle
import re
import subprocess
import sys

from absl.testing import absltest
from absl.testing import parameterized
from jax import lax
import jax.numpy as jnp
import numpy as np

from hlox.tests import engines
from hlox.tests.backend import programs
from hlox.xla.hlo.ops.records import Fusion

_DIGESTS = """
import hashlib, pickle, sys
from hlox.tests import engines
for name, text, arrays in pickle.load(sys.stdin.buffer):
  results = engines.run("cpu", text, arrays)
  print(name, hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest())
"""


def two_products(first, second):
  """Like attention, but exact on whole numbers."""

  def function(q, k, v):
    scores = jnp.einsum(first, q, k)
    result = jnp.einsum(second, jnp.maximum(scores - scores.max(-1, keepdims=True), -9), v)
    return result.ravel()  # Or its last transpose would only be a layout.

  return function


HEADS_INSIDE = two_products("bqhd,bkhd->bhqk", "bhqk,bkhd->bqhd")
HEADS_OUTSIDE = two_products("bhqd,bhkd->bhqk", "bhqk,bhkd->bhqd")
BATCH_INSIDE = two_products("qbd,kbd->bqk", "bqk,kbd->qbd")


def layers(x, up, down):
  hidden = jnp.clip(jnp.dot(x, up, preferred_element_type=np.float32), -3, 3).astype(x.dtype)
  y = jnp.dot(hidden, down, preferred_element_type=np.float32)
  return y - y.max(-1, keepdims=True), hidden


def regrouped(q, k):
  """Rows of the reduction straddle the batches of the product."""
  scores = jnp.einsum("bqhd,bkhd->bhqk", q, k).reshape(128, -1)
  return scores - scores.max(-1, keepdims=True)


def own_transpose(x):
  y = jnp.maximum(x, -2)
  return jnp.maximum(jnp.einsum("bqd,bkd->bqk", y, y), 0)


def updates(*arrays):
  return [x * 2 + jnp.abs(g) for x, g in zip(arrays[::2], arrays[1::2])]


def repeated_updates(*arrays):
  def step(_, state):
    # Each takes its neighbour's place, so that no array can be overwritten while it is read.
    return [jnp.clip(x + 1, -50, 50 + n) for n, x in enumerate([*state[1:], state[0]])]

  return lax.fori_loop(0, 20, step, list(arrays))


def chained_updates(*arrays):
  firsts = lax.optimization_barrier(updates(*arrays))
  totals = [x.sum() for x in firsts]
  return [x - total for x, total in zip(firsts, totals[::-1])], firsts[0]


def _qkv(*dims):
  return [dims] * 3


def _layers(rows, dtype=np.float32):
  return (*rows, 48, dtype), (48, 160, dtype), (160, 40, dtype)


CASES = {
  "one_sequence": (HEADS_INSIDE, *_qkv(1, 128, 2, 32)),
  "odd_sizes": (HEADS_INSIDE, *_qkv(3, 101, 5, 24)),
  "then_scaled": (lambda *qkv: HEADS_INSIDE(*qkv) * 2, *_qkv(2, 136, 3, 40)),
  "narrow_heads": (HEADS_INSIDE, *_qkv(2, 96, 3, 16, jnp.bfloat16)),
  "short_heads": (HEADS_INSIDE, *_qkv(7, 20, 11, 24)),
  "few_queries": (HEADS_OUTSIDE, (1, 3, 3, 64), (1, 3, 512, 64), (1, 3, 512, 64)),
  "one_token": (HEADS_OUTSIDE, (1, 2, 1, 64), (1, 2, 1001, 64), (1, 2, 1001, 48)),
  "heads_outside": (HEADS_OUTSIDE, (2, 3, 150, 32), (2, 3, 70, 32), (2, 3, 70, 17)),
  "batch_inside": (BATCH_INSIDE, *_qkv(96, 5, 40)),
  "regrouped": (regrouped, (3, 64, 4, 32), (3, 96, 4, 32)),
  "own_transpose": (own_transpose, (5, 90, 64)),
  "layers": (layers, *_layers((512,))),
  "prime_rows": (layers, *_layers((1009,))),
  "images": (layers, *_layers((3, 13, 14))),
  "narrow_layers": (layers, *_layers((1000,), jnp.bfloat16)),
  "wide_layers": (layers, *_layers((300,), np.float64)),
  "updates": (updates, *[(3000 + 7 * (n // 2),) for n in range(40)]),
  "repeated_updates": (repeated_updates, *[(6000,)] * 12),
  "chained_updates": (chained_updates, *[(7000,)] * 24),
  "large_copy": (lambda x: (x, x.at[5].set(1)), (300_001,)),
}


def tasks_of_loops(text):
  """For each loop that is shared among threads, its number of tasks."""
  counts = [int(n) for n in re.findall(r"call void @hlox_share_tasks\(.*, i64 (\d+), i64", text)]
  for name in re.findall(r"call void @hlox_share_tiles\(.*, ptr (@settings\.\w+),", text):
    runs, whole, short, _ = map(int, re.findall(r"i64 (\d+)", re.search(f"{name} = .*", text)[0]))
    counts.append(runs * (whole + short))
  return counts


class ValuesTest(parameterized.TestCase):
  @parameterized.named_parameters((name, *case) for name, case in CASES.items())
  def test_agrees_with_the_interpreter(self, function, *shapes):
    arrays = programs.inputs(*shapes)
    text = programs.text(function, arrays)
    results = (engines.run(engine, text, arrays) for engine in ("cpu", "interpreter"))
    for got, want in zip(*results, strict=True):
      np.testing.assert_array_equal(got, want)

  def test_bits_do_not_depend_on_the_thread_count(self):
    rng, cases = np.random.default_rng(0), []
    for name, (function, *shapes) in CASES.items():
      arrays = [rng.standard_normal(x.shape).astype(x.dtype) for x in programs.inputs(*shapes)]
      cases.append((name, programs.text(function, arrays), arrays))
    digests = []
    for threads in ("1", "5", "64"):
      environment = {**os.environ, "HLOX_THREADS": threads, "PYTHONPATH": os.pathsep.join(sys.path)}
      command = [sys.executable, "-c", _DIGESTS]
      digests.append(subprocess.check_output(command, input=pickle.dumps(cases), env=environment))
    for other in digests[1:]:
      self.assertEqual(other.splitlines(), digests[0].splitlines())


class StructureTest(parameterized.TestCase):
  @parameterized.parameters(1, 2, 3, 4, 7, 16)
  def test_batched_products_fuse_at_any_batch_size(self, batch):
    shapes = _qkv(batch, 128, 12, 32)
    entry = programs.optimized(HEADS_INSIDE, *shapes).entry
    (fusion,) = [Fusion.of(op) for op in entry.instructions if op.opcode == "fusion"]
    self.assertEqual(fusion.rows, batch * 12 * 128)
    (tasks,) = tasks_of_loops(programs.llvm(HEADS_INSIDE, *shapes))
    self.assertGreaterEqual(tasks, 64)

  def test_a_tile_with_a_product_is_several_tasks(self):
    self.assertEqual(
      tasks_of_loops(programs.llvm(layers, (512, 128), (128, 256), (256, 128))), [64]
    )

  @parameterized.parameters((4, 4096, 1), (7, 2048, 1), (4, 30_000, 2), (8, 30_000, 2))
  def test_few_rows_fuse_only_if_they_are_light(self, rows, columns, fusions):
    entry = programs.optimized(lambda x: x - x.max(-1, keepdims=True), (rows, columns)).entry
    self.assertLen([op for op in entry.instructions if op.opcode == "fusion"], fusions)

  def test_more_work_pays_for_more_threads(self):
    def threads(size):
      text = programs.llvm(jnp.exp, (size,))
      return int(re.search(r"call void @hlox_share_tasks\(.*, i64 (\d+)\)", text)[1])

    self.assertBetween(threads(20_000), 2, 8)
    self.assertGreaterEqual(threads(1 << 20), 64)

  def test_small_independent_kernels_run_side_by_side(self):
    function, *shapes = CASES["updates"]
    self.assertEqual(tasks_of_loops(programs.llvm(function, *shapes)), [20])
    self.assertEmpty(tasks_of_loops(programs.llvm(function, *shapes[:4])))

  def test_side_by_side_they_still_overwrite_donated_arrays(self):
    function, *shapes = CASES["updates"]
    donated = tuple(range(0, len(shapes), 2))
    self.assertEqual(tasks_of_loops(programs.llvm(function, *shapes, donate=donated)), [20])
    self.assertEqual(programs.temp_bytes(function, *shapes, donate=donated), 0)

  @parameterized.parameters((300_001, True), (5000, False))
  def test_only_large_copies_are_shared(self, size, is_shared):
    self.assertEqual("hlox_share_copy" in programs.llvm(lambda x: x, (size,)), is_shared)


if __name__ == "__main__":
  absltest.main()
