from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf
from hlox.jit import activity
from hlox.tests.jit import jit_testing

chain, expected_chain, opaque = jit_testing.chain, jit_testing.expected_chain, jit_testing.opaque
CHAIN = ["Square", "Sin", "Neg", "Tanh"]
DEFER = "always_defer_compilation"  # For tests of the rewritten graph alone.


class MarkingTest(jit_testing.JitTest):
  def test_no_cycle_passes_through_a_cluster(self):
    first = chain(self.x)
    y = chain(first + opaque(first))
    session = self.session()
    got = session.run(y, {self.x: self.value})
    self.assertClose(got, expected_chain(2 * expected_chain(self.value)))
    self.assertEqual(self.clusters(session), [CHAIN, ["AddV2", *CHAIN]])
    self.assertEqual(list(self.reasons(session)), ["PyFunc"])

  @parameterized.parameters(
    ("min_cluster_size=5", [], "Sin", "would have 4 ops, and --tf_xla_min_cluster_size is 5"),
    ("min_cluster_size=1 max_cluster_size=2", [CHAIN[:2], CHAIN[2:]], None, None),
    ("min_cluster_size=2 cluster_exclude_ops=Sin", [CHAIN[2:]], "Sin", "exclude_ops lists it"),
    ("min_cluster_size=2 ops_to_cluster=Sin,Neg", [CHAIN[1:3]], "Tanh", "doesn't list it"),
    (
      "min_cluster_size=2 clustering_fuel=3",
      [CHAIN[:2]],
      "Neg",
      "fuel ran out",
    ),  # One initializes.
    ("auto_jit=-1", [], "Sin", "--tf_xla_auto_jit is -1"),
    ("cpu_global_jit=false", [], "Sin", "cpu_global_jit is false"),
  )
  def test_flags(self, flags, clusters, op, reason):
    y = chain(self.x)
    session = self.session(DEFER, *flags.split())
    self.assertClose(session.run(y, {self.x: self.value}), expected_chain(self.value))
    self.assertEqual(self.clusters(session), clusters)
    if op:
      self.assertIn(reason, self.reasons(session)[op])

  def test_the_flag_overrides_the_session(self):
    session = self.session(DEFER, "auto_jit=2", auto_jit=False)
    session.run(chain(self.x), {self.x: self.value})
    self.assertEqual(self.clusters(session), [CHAIN])

  def test_a_bad_flag_is_an_error(self):
    with self.assertRaisesRegex(ValueError, "TF_XLA_FLAGS: unknown flag --tf_xla_speed"):
      self.session("speed=9")

  def test_scopes_cluster_without_auto_jit_and_stay_apart(self):
    with hf.jit_scope():
      a = hf.square(self.x)
    with hf.jit_scope():
      b = hf.sin(hf.negative(a))
    session = self.session(auto_jit=False)
    got = session.run(hf.tanh(b), {self.x: self.value})
    self.assertClose(got, expected_chain(self.value))
    self.assertEqual(self.clusters(session), [["Square"], ["Neg", "Sin"]])
    self.assertIn("auto_jit=False", self.reasons(session)["Tanh"])

  def test_a_scope_can_keep_ops_out_even_inside_a_loop(self):
    def body(i, x):
      with hf.jit_scope(False):
        return i + 1, hf.cos(x)

    _, y = hf.while_loop(lambda i, _: i < 2, body, [0, self.x])
    session = self.session()
    self.assertClose(session.run(y, {self.x: self.value}), np.cos(np.cos(self.value)))
    (reason,) = (r for op, r in self.reasons(session).items() if "While" in op)
    self.assertRegex(reason, "in the function .* marked not to be compiled")

  def test_a_shape_from_a_shape_stays_in_the_cluster(self):
    y = chain(self.x)
    y = hf.reshape(y, hf.stack([hf.shape(y)[0] // 2, 2]))
    session = self.session()
    for _ in range(2):
      self.value = self.value + 1
      got = session.run(y, {self.x: self.value})
      self.assertClose(got, expected_chain(self.value).reshape(3, 2))
    self.assertEmpty(self.reasons(session))
    self.assertLen(self.function(session).compilations, 1)

  def test_a_shape_from_data_is_computed_by_an_earlier_cluster(self):
    y = chain(self.x)
    size = hf.reduce_sum(hf.cast(y < 0, hf.int32))
    z = chain(hf.fill(hf.stack([size * 2]), hf.reduce_max(y)))
    session = self.session()
    for _ in range(3):
      self.value = self.value * 1.001
      want = expected_chain(self.value)
      want = expected_chain(np.full(2 * np.sum(want < 0), want.max()))
      self.assertClose(session.run(z, {self.x: self.value}), want)
    first, second = self.clusters(session)
    self.assertIn("Sum", first)
    self.assertContainsSubsequence(second, ["Mul", "Pack", "Fill"])
    self.assertLen(self.heard(activity.JitCompilationActivity), 2)

  def test_reads_and_writes_keep_their_order_around_an_uncompilable_op(self):
    v = hf.Variable(np.ones(6, np.float32))
    before = chain(v.read_value())
    write = v.assign(chain(opaque(before)), read_value=False)
    after = chain(v.read_value()) + before  # No edge leads from the write to this read.
    session = self.session()
    got, _ = session.run([after, write])
    want = expected_chain(np.ones(6))
    self.assertClose(got, expected_chain(expected_chain(want)) + want)
    self.assertLen(self.clusters(session), 2)

  def test_a_write_does_not_pass_a_failing_assert(self):
    v = hf.Variable(np.ones(6, np.float32))
    y = chain(self.x)
    check = hf.Assert(hf.reduce_all(y > 5), [y])
    write = v.assign(chain(y), read_value=False)
    session = self.session()
    with self.assertRaisesRegex(hf.errors.OpError, "Assert"):
      session.run([check, write], {self.x: self.value})
    self.assertClose(session.run(v), np.ones(6))

  def test_branches_of_a_switch_stay_apart(self):
    pred = hf.placeholder(hf.bool, [])
    common = chain(self.x)
    off, on = hf.raw_ops.Switch(data=self.x, pred=pred)
    merged, _ = hf.raw_ops.Merge(inputs=[chain(off + common), chain(on * common)])
    y = chain(merged) - hf.cos(common)
    session = self.session()
    c = expected_chain(self.value)
    for taken, inner in ((False, self.value + c), (True, self.value * c)):
      got = session.run(y, {self.x: self.value, pred: taken})
      self.assertClose(got, expected_chain(expected_chain(inner)) - np.cos(c), 1e-5)
    self.assertLen(self.clusters(session), 4)

  @parameterized.parameters(False, True)
  def test_a_tensor_list_is_in_one_cluster_or_in_none(self, interrupted):
    items = hf.TensorArray(hf.float32, 2).write(0, chain(self.x))
    second = chain(items.read(0))
    y = items.write(1, opaque(second) if interrupted else second).stack()
    session = self.session()
    want = expected_chain(self.value)
    self.assertClose(session.run(y, {self.x: self.value}), [want, expected_chain(want)])
    reasons = self.reasons(session)
    if interrupted:
      self.assertIn("also used outside its cluster", reasons["TensorListStack"])
    else:
      self.assertEmpty(reasons)

  def test_listeners_hear_a_summary(self):
    self.session(DEFER).run(opaque(chain(self.x)), {self.x: self.value})
    level, on_cpu, summary = self.heard(activity.AutoClusteringActivity)[-1]
    self.assertEqual((level, on_cpu), (1, True))
    cluster = activity.Cluster("cluster_0", 4, dict.fromkeys(CHAIN, 1))
    self.assertEqual(summary, (1, 4, [cluster], {"PyFunc": 1}))


if __name__ == "__main__":
  absltest.main()
