"""Weights are held once, in memory and in the disk cache, however many programs have them."""

import gc
import os
import pathlib
import tracemalloc
from unittest import mock

from absl.testing import absltest
import numpy as np

from hlox.xla.backends.cpu import compiler
from hlox.xla.python import xla_client
from hlox.xla.service import shared_literals

_RNG = np.random.default_rng(0)
_WEIGHTS = _RNG.standard_normal((600, 700), np.float32)
_TABLE = _RNG.standard_normal((80, 700), np.float32)  # Twice this is folded into a new constant.


def layer(batch, weights=_WEIGHTS):
  ops, builder = xla_client.ops, xla_client.XlaBuilder("layer")
  x = ops.Parameter(builder, 0, xla_client.Shape(f"f32[{batch},600]"))
  y, table = ops.Dot(x, ops.Constant(builder, weights)), ops.Constant(builder, _TABLE)
  ops.ConcatInDim(builder, [y, ops.Add(table, table)], 0)
  return builder.build()


class Case(absltest.TestCase):
  def setUp(self):
    super().setUp()
    self.client = xla_client.get_local_backend("cpu")
    gc.collect()

  def check(self, executable, batch, weights=_WEIGHTS):
    x = _RNG.standard_normal((batch, 600), np.float32)
    for _ in range(3):  # The second run packs the weights.
      (got,) = xla_client.execute_with_python_values(executable, [x], self.client)
      np.testing.assert_allclose(got, np.r_[x @ weights, 2 * _TABLE], atol=1e-3)


class MemoryTest(Case):
  def test_constants_are_held_once_and_freed_with_the_last_program(self):
    stored = self.client.compile(layer(40)).serialize()
    gc.collect()
    tracemalloc.start()
    self.addCleanup(tracemalloc.stop)

    def held():
      gc.collect()
      arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
      return sum(x.size for x in tracemalloc.take_snapshot().filter_traces([arrays]).traces)

    programs = [self.client.compile(layer(batch)) for batch in (1, 48, 50)]
    programs.append(self.client.deserialize_executable(stored))
    self.assertAlmostEqual(held(), _WEIGHTS.nbytes + 2 * _TABLE.nbytes, delta=10_000)
    del programs[:3]
    self.check(programs.pop(), 40)
    self.assertLess(held(), 10_000)

  def test_packed_weights_are_held_once_and_freed_with_the_last_program(self):
    def in_use():
      gc.collect()
      return self.client.memory_stats()["bytes_in_use"]

    before, programs = in_use(), [self.client.compile(layer(batch)) for batch in (48, 64, 96)]
    for program, batch in zip(programs, (48, 64, 96)):
      self.check(program, batch)
    self.assertBetween(in_use() - before, _WEIGHTS.nbytes, 1.2 * _WEIGHTS.nbytes)
    del programs[:2]
    self.check(program, 96)
    del programs, program
    self.assertEqual(in_use(), before)

  def test_weights_that_differ_in_one_bit_stay_apart(self):
    others = [_WEIGHTS.copy() for _ in range(3)]
    others[0][300, 301], others[1][300, 301], others[2][300, 301] = 0.0, -0.0, -0.0
    shared = [shared_literals.share(x) for x in (_WEIGHTS, *others)]
    self.assertEqual([x.tobytes() for x in shared], [x.tobytes() for x in (_WEIGHTS, *others)])
    self.assertLen({x.ctypes.data for x in shared}, 3)
    self.check(self.client.compile(layer(48, others[0])), 48, others[0])

  def test_the_same_bytes_in_two_shapes_are_stored_once(self):
    ops, builder = xla_client.ops, xla_client.XlaBuilder("views")
    views = [_WEIGHTS, _WEIGHTS.view(np.int16).reshape(3, -1, 7)]
    ops.Tuple(builder, [ops.Constant(builder, x) for x in views])
    loaded = self.client.deserialize_executable(self.client.compile(builder.build()).serialize())
    np.testing.assert_equal(xla_client.execute_with_python_values(loaded, [], self.client), views)
    self.assertIn("s16[3,40000,7]", loaded.hlo_modules()[0].to_string())


class DiskTest(Case):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir()) / "cache"
    self.enter_context(mock.patch.dict(os.environ, HLOX_CACHE_DIR=str(self.folder)))
    spy = mock.patch.object(compiler, "compile_module", wraps=compiler.compile_module)
    self.compiles = self.enter_context(spy)
    self.addCleanup(self.compiles.reset_mock)  # It holds the modules.

  def size(self):
    return sum(path.stat().st_size for path in self.folder.iterdir())

  def test_it_has_only_what_the_compiler_made_and_that_once(self):
    for batch in (1, 2, 3, 4) * 2:
      self.check(executable := self.client.compile(layer(batch)), batch)
    self.assertEqual(self.compiles.call_count, 4)
    self.assertBetween(self.size(), _TABLE.nbytes, 1.4 * _TABLE.nbytes)
    stored = executable.serialize()
    for path in self.folder.iterdir():
      path.unlink()
    self.check(self.client.deserialize_executable(stored), 4)
    self.assertEqual(self.compiles.call_count, 4)

  def test_other_weights_are_another_program(self):
    for weights in (_WEIGHTS, -_WEIGHTS):
      self.check(self.client.compile(layer(1, weights)), 1, weights)
    self.assertEqual(self.compiles.call_count, 2)

  def test_a_lost_or_damaged_literal_is_made_again(self):
    for batch in (1, 2):
      self.client.compile(layer(batch))
    (path,) = self.folder.glob("*.hlox-literal")
    whole = path.read_bytes()
    for count, data in enumerate((None, whole[:-4], whole[::-1]), start=3):
      path.unlink() if data is None else path.write_bytes(data)
      for batch in (1, 2):
        self.check(self.client.compile(layer(batch)), batch)
      self.assertEqual(self.compiles.call_count, count)

  def test_literals_count_towards_the_limit(self):
    self.client.compile(layer(1))
    os.environ["HLOX_CACHE_MAX_BYTES"] = str(_TABLE.nbytes // 2)
    before = set(self.folder.iterdir())
    self.check(self.client.compile(layer(2)), 2)
    self.assertEqual(set(self.folder.iterdir()), before)
    self.client.compile(xla_client.XlaComputation.from_hlo_text("ENTRY e {c = s8[] constant(1)}"))
    self.assertEmpty(list(self.folder.glob("*.hlox-literal")))
    self.assertLessEqual(self.size(), _TABLE.nbytes // 2)


if __name__ == "__main__":
  absltest.main()
