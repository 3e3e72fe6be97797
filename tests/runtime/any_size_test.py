"""One executable whose sizes are symbolic, as its callers see it."""

import concurrent.futures
import pathlib

from absl.testing import absltest
import numpy as np

from hlox import profiler
from hlox.profiler.protos import xplane_pb2
from hlox.tests.runtime import support
from hlox.xla.python import xla_client

_ROW_SUMS = """
  x = f32[n,m] parameter(0); zero = f32[] constant(0)
  y = f32[n] reduce(x, zero), dimensions={1}, to_apply=sum"""
_SUM = """sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}"""


def _numbers(*dims):
  return np.arange(np.prod(dims), dtype=np.float32).reshape(dims) % 7


def _compile(body, header="", client=None, options=None):
  client = client or support.new_client()
  return client.compile(support.parse(body, header, _SUM), options or xla_client.CompileOptions())


class AnySizeTest(absltest.TestCase):
  def assert_sums_rows(self, executable, *dims):
    x = _numbers(*dims)
    np.testing.assert_array_equal(support.run(executable, x)[0], x.sum(1))

  def test_one_executable_takes_more_sizes_than_it_remembers(self):
    executable = _compile(_ROW_SUMS)
    for n in range(20):
      for m in range(20):
        self.assert_sums_rows(executable, n, m)

  def test_threads_may_run_different_sizes_at_once(self):
    executable = _compile(_ROW_SUMS)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
      list(pool.map(lambda n: self.assert_sums_rows(executable, n, 1000), range(300)))

  def test_stored_executable_keeps_its_symbols(self):
    stored = _compile(_ROW_SUMS).serialize()
    self.assert_sums_rows(support.new_client().deserialize_executable(stored), 3, 5)

  def test_disk_cache_keeps_them_too(self):
    folder = self.create_tempdir()
    pathlib.Path(folder).chmod(0o700)
    with support.environment(HLOX_CACHE_DIR=folder.full_path):
      for dims in ((2, 3), (40, 1)):
        self.assert_sums_rows(_compile(_ROW_SUMS), *dims)
    self.assertNotEmpty(list(pathlib.Path(folder).iterdir()))

  def test_arguments_that_do_not_fit_are_refused(self):
    executable = _compile(
      "x = f32[2*n,3] parameter(0); y = f32[2*n,3] parameter(1); z = f32[2*n,3] add(x, y)"
    )
    for x, y, message in (
      (_numbers(4, 3), _numbers(2, 3), r"parameter 1: want f32\[4,3\], got f32\[2,3\]"),
      (_numbers(5, 3), _numbers(5, 3), r"parameter 0: want f32\[4,3\], got f32\[5,3\]"),
      (_numbers(4), _numbers(4, 3), r"has rank 2, but got f32\[4\]"),
    ):
      with self.assertRaisesRegex(RuntimeError, message):
        support.run(executable, x, y)
    with self.assertRaisesRegex(RuntimeError, "supplied 0 arguments"):
      executable.execute([])

  def test_a_run_that_breaks_a_requirement_is_refused_and_donates_nothing(self):
    body = "x = f32[n] parameter(0); head = f32[5] slice(x), slice={[0:5]}; y = f32[n] negate(x)"
    body += "; both = (f32[n], f32[5]) tuple(y, head)"
    executable = _compile(body, ", input_output_alias={ {0}: (0, {}, may-alias) }")
    short, long = map(executable.client.buffer_from_pyval, (_numbers(4), _numbers(900)))
    with self.assertRaisesRegex(RuntimeError, "cannot run with n = 4: it needs n >= 5"):
      executable.execute([short])
    negated, head = executable.execute([long])
    np.testing.assert_array_equal(negated.to_py(), -_numbers(900))
    np.testing.assert_array_equal(head.to_py(), _numbers(5))
    self.assertEqual((short.is_deleted(), long.is_deleted()), (False, True))

  def test_sizes_whose_products_overflow_are_refused(self):
    body = "x = pred[n,0] parameter(0); y = s32[n,n,n] iota(), iota_dimension=0"
    for n, message in ((1 << 20, "it needs"), (1 << 30, "too large"), (1 << 40, "n <= 2147483647")):
      with self.assertRaisesRegex(RuntimeError, message):
        support.run(_compile(body), np.zeros((n, 0), bool))

  def test_replicas_exchange_arrays_of_any_size(self):
    client, options = support.new_client(devices=2), xla_client.CompileOptions()
    options.num_replicas = 2
    body = "x = f32[n] parameter(0); y = f32[n] all-reduce(x), replica_groups={}, to_apply=sum"
    executable = _compile(body, client=client, options=options)
    for n in (0, 1, 1000):
      lists = [[client.buffer_from_pyval(_numbers(n), device)] for device in client.devices()]
      for (total,) in executable.execute_on_local_devices(lists):
        np.testing.assert_array_equal(total.to_py(), 2 * _numbers(n))

  def test_what_needs_fixed_sizes_says_so(self):
    with self.assertRaisesRegex(RuntimeError, "symbolic size n, and only the CPU"):
      _compile(_ROW_SUMS, client=support.new_client("interpreter"))
    options = xla_client.CompileOptions()
    options.num_partitions, options.executable_build_options.use_spmd_partitioning = 2, True
    with self.assertRaisesRegex(RuntimeError, "symbolic size n, and cannot be partitioned"):
      _compile(_ROW_SUMS, client=support.new_client(devices=2), options=options)

  def test_a_profile_counts_the_work_of_the_sizes_that_ran(self):
    executable = _compile(_ROW_SUMS)
    with profiler.Profile(self.create_tempdir().full_path) as profile:
      self.assert_sums_rows(executable, 300, 7)
      self.assert_sums_rows(executable, 1100, 13)
    space = xplane_pb2.XSpace.FromString(pathlib.Path(profile.path).read_bytes())
    for shape in ("f32[300]", "f32[1100]"):
      self.assertIn(shape, str(space))


if __name__ == "__main__":
  absltest.main()
