"""One program serves every size, and a size that is hot gets its own."""

from concurrent import futures
import subprocess
import sys
import textwrap
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.jit import activity
from hlox.jit import auto_clustering
from hlox.jit.tf2xla import fallback
from hlox.tests.jit import jit_testing
from hlox.xla.backends.cpu import compiler
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic

chain, expected_chain = jit_testing.chain, jit_testing.expected_chain
HOT_ALONE, HOT_AMONG_OTHERS = 16, 512  # Requests.


def ramp(*dims):
  return np.linspace(0, 1, np.prod(dims), dtype=np.float32).reshape(dims)


class VaryingSizesTest(jit_testing.JitTest):
  def setUp(self):
    super().setUp()
    self.y = chain(self.x)
    self.interpreter = self.enter_context(mock.patch.object(fallback, "run", wraps=fallback.run))

  def run_sizes(self, session, *counts):
    for count in counts:
      self.assertClose(session.run(self.y, {self.x: ramp(count)}), expected_chain(ramp(count)))

  def programs(self, session):
    """What is symbolic in each."""
    auto_clustering.await_background_compilations()
    return [each.symbolic_sizes for each in self.function(session).compilations]

  def test_the_first_request_compiles_for_all_sizes(self):
    session = self.session()
    self.run_sizes(session, *range(1, 2000))
    self.assertEqual(self.programs(session), ["x is float32[n0]"])
    self.assertEqual(session.explain().report.cache_entries, 1)
    (heard,) = self.heard(activity.JitCompilationActivity)
    self.assertEqual(heard.symbolic_sizes, "x is float32[n0]")
    self.interpreter.assert_not_called()

  def test_an_empty_array_has_its_own_program(self):
    session = self.session()
    self.run_sizes(session, 0, 3, 0, 4)
    self.assertEqual(self.programs(session), ["", "x is float32[n0]"])

  def test_sizes_that_are_equal_by_chance_stay_apart(self):
    a, b = (hf.placeholder(hf.float32, [None, None], name=name) for name in "ab")
    y, session = chain(hf.matmul(a, b)), self.session()
    for n, k, m in (1, 1, 1), (3, 5, 2), (1, 9, 40):
      got = session.run(y, {a: ramp(n, k), b: ramp(k, m) / k})
      self.assertClose(got, expected_chain(ramp(n, k) @ ramp(k, m) / k))
    self.assertEqual(self.programs(session), ["a is float32[n0,n1]; b is float32[n1,n3]"])

  def test_a_request_that_breaks_a_requirement_gets_another_program(self):
    other = hf.placeholder(hf.float32, [None], name="other")
    y, session = chain(self.x + other), self.session()
    for n, m in (2, 2), (3, 1), (4, 4), (5, 1), (1, 1):
      got = session.run(y, {self.x: ramp(n), other: ramp(m)})
      self.assertClose(got, expected_chain(ramp(n) + ramp(m)))
    expected = ["x is float32[n0]; other is float32[n0]", "x is float32[n0]"]
    self.assertEqual(self.programs(session), expected)

  def test_a_bad_first_request_spoils_no_other(self):
    other = hf.placeholder(hf.float32, [None])
    y, session = chain(self.x + other), self.session()
    with (
      self.assertWarns(auto_clustering.FallbackWarning),
      self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"\[2\] and \[3\] are incompatible"),
    ):
      session.run(y, {self.x: ramp(2), other: ramp(3)})
    for n in 3, 4:
      self.assertClose(
        session.run(y, {self.x: ramp(n), other: ramp(n)}), expected_chain(2 * ramp(n))
      )
    self.assertEqual(self.function(session).fallbacks, 1)

  def test_a_constant_is_symbolic_once_it_has_varied(self):
    count = hf.placeholder(hf.int32, [], name="count")
    y, session = chain(hf.cast(hf.range(count), hf.float32) / 8), self.session()
    for n in 3, 4, 1, 9:
      self.assertClose(session.run(y, {count: n}), expected_chain(np.arange(n, dtype="f") / 8))
    self.assertEqual(self.programs(session), ["", "count = n0"])

  def test_a_failed_check_tells_the_size_of_its_run(self):
    index = hf.placeholder(hf.int32, [])
    y, session = hf.gather(self.y, index), self.session()
    session.run(y, {self.x: ramp(9), index: 7})
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, r"7 is not in \[0, 3\)"):
      session.run(y, {self.x: ramp(3), index: 7})

  def test_an_op_outside_a_cluster_is_compiled_once(self):
    y, session = hf.sin(hf.unique(self.x)[0]), self.session()
    for n in range(1, 9):
      self.assertClose(session.run(y, {self.x: ramp(n)}), np.sin(ramp(n)))
    (alone,) = session.explain().report.single_ops
    self.assertLen(alone.compilations, 1)
    self.interpreter.assert_not_called()

  @parameterized.parameters(
    ("SegmentSum", np.sum, 0),
    ("SegmentProd", np.prod, 1),
    ("SegmentMax", np.max, 0),
    ("SegmentMin", np.min, 0),
    ("SegmentMean", np.mean, 0),
    ("SparseSegmentSum", np.sum, 0),
    ("SparseSegmentMean", np.mean, 0),
    ("SparseSegmentSqrtN", lambda x: x.sum() / len(x) ** 0.5, 0),
  )
  def test_segment_ids_may_be_new_in_each_request(self, op, combine, empty):
    ids, rng = hf.placeholder(hf.int32, [None]), np.random.default_rng(0)
    rows = {"indices": hf.range(hf.size(ids))} if op.startswith("Sparse") else {}
    y, session = getattr(hf.raw_ops, op)(data=self.y, segment_ids=ids, **rows), self.session()
    for n in range(2, 30):
      given, values = np.sort(rng.integers(0, n, n)), expected_chain(ramp(n))
      expected = [
        combine(values[given == i]) if i in given else empty for i in range(given[-1] + 1)
      ]
      self.assertClose(session.run(y, {self.x: ramp(n), ids: given}), expected)
    self.interpreter.assert_not_called()
    with self.assertRaisesRegex(hf.errors.InvalidArgumentError, "the ids must increase"):
      session.run(y, {self.x: ramp(2), ids: [1, 0]})

  def test_without_auto_jit_new_sizes_are_soon_compiled_too(self):
    session = self.session(auto_jit=False)
    self.run_sizes(session, 1, 2, 3)
    self.interpreter.reset_mock()
    self.run_sizes(session, 4, 5, 6)
    self.interpreter.assert_not_called()

  def test_a_graph_of_one_size_soon_gets_the_program_for_it(self):
    session, interval = self.session(), sys.getswitchinterval()
    self.run_sizes(session, *[5] * HOT_ALONE)
    self.assertEqual(self.programs(session), ["x is float32[n0]", ""])
    self.assertEqual(sys.getswitchinterval(), interval)
    self.run_sizes(session, 5, 6)

  @parameterized.parameters(((), 4), (("max_hot_sizes=0",), 0))
  def test_a_few_hot_sizes_get_their_own_programs(self, flags, count):
    session = self.session(*flags)
    self.run_sizes(session, *np.random.default_rng(0).integers(1, 4, 2000))
    self.assertLen(self.programs(session), 1)
    self.run_sizes(session, *np.repeat(range(10, 16), HOT_AMONG_OTHERS + 9))
    self.assertEqual(self.programs(session)[1:], [""] * count)
    self.run_sizes(session, *range(9, 17))
    self.assertEqual("its sizes were hot" in session.explain(), count > 0)

  def test_what_the_compiler_cannot_do_symbolically_is_compiled_for_fewer_sizes(self):
    def compile_module(module, *arguments, **options):
      if len(symbolic.symbols(module)) > 1:
        raise sizes.UndecidedError("too many")
      return real(module, *arguments, **options)

    real, x = compiler.compile_module, hf.placeholder(hf.float32, [None, None], name="m")
    y, session = chain(x) * 0.75, self.session()
    with mock.patch.object(compiler, "compile_module", compile_module):
      for dims in (2, 3), (4, 3):
        self.assertClose(session.run(y, {x: ramp(*dims)}), expected_chain(ramp(*dims)) * 0.75)
    self.assertEqual(self.programs(session), ["m is float32[n0,n1]", "m is float32[n0,3]"])
    self.assertEqual(self.function(session).fallbacks, 0)

  def test_threads_share_the_first_compilation(self):
    session = self.session()
    session.run(self.y, {self.x: ramp(0)})
    with futures.ThreadPoolExecutor(4) as pool:
      list(pool.map(lambda count: self.run_sizes(session, count), range(1, 200)))
    self.assertLen(self.programs(session), 2)
    self.assertEqual(self.function(session).fallbacks, 0)

  def test_a_process_may_fork_and_exit_while_it_compiles_a_hot_size(self):
    script = f"""
      import os
      from hlox import framework as hf
      x = hf.placeholder(hf.float32, [None])
      y, session = hf.reduce_sum((x * x + x) * x), hf.Session()
      def heat(size):
        return [int(session.run(y, {{x: [2] * size}})) for _ in range({HOT_AMONG_OTHERS})][-1]
      heat(2)
      if os.fork():
        print(os.wait()[1], heat(4))
      else:
        print(heat(3), int(session.run(y, {{x: []}})), flush=True)
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "36 0\n0 48\n", ""))


if __name__ == "__main__":
  absltest.main()
