"""Collectives between GPUs, through NCCL and through the host, against the CPU's."""

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu import support
from hlox.tests.runtime import support as runtime
from hlox.xla.python import xla_client

SUM = "y = f32[4,6] all-reduce(x), to_apply=fold"


def _program(shape, body, opcode="add"):
  scalar = shape.split("[")[0] + "[]"
  fold = f"a = {scalar} parameter(0); b = {scalar} parameter(1); c = {scalar} {opcode}(a, b)"
  return support.parse(f"x = {shape} parameter(0); {body}", callees=f"fold {{ {fold} }}")


def _run(client, computation, arguments, options):
  executable = client.compile(computation, options)
  return xla_client.execute_with_python_values_replicated(executable, arguments, client)


class CollectivesTest(support.GpuTest):
  def check(self, computation, function, *, replicas=2, partitions=1):
    """NCCL's `function` is called, but only if that is in use."""
    if self.client.device_count() < replicas * partitions:
      self.skipTest(f"it needs {replicas * partitions} GPUs")
    (shape,) = computation.program_shape().parameter_shapes()
    values = np.random.default_rng(0).integers(0, 99, (replicas * partitions, *shape.dimensions()))
    values = values.astype(shape.numpy_dtype())
    if values.dtype == np.float64:
      values[0, 0] = values[1, 1] = np.nan
    arguments, options = [[x] for x in values], runtime.replicated(replicas, partitions)
    expected = _run(runtime.new_client(devices=4), computation, arguments, options)
    for libraries in ("nccl", ""):
      before = support.count(function)
      with support.environment(HLOX_GPU_LIBRARIES=libraries):
        np.testing.assert_equal(_run(self.client, computation, arguments, options), expected)
      if support.SIMULATED:
        self.assertEqual(support.count(function) > before, bool(libraries))

  @parameterized.parameters(
    ("f32", "add", "ncclAllReduce"),
    ("f64", "multiply", "ncclAllReduce"),
    ("s8", "add", "ncclAllReduce"),
    ("u32", "maximum", "ncclAllReduce"),
    ("s64", "minimum", "ncclAllReduce"),
    ("f64", "maximum", "ncclAllGather"),
    ("s32", "xor", "ncclAllGather"),
    ("s16", "add", "ncclAllGather"),
  )
  def test_all_reduce(self, type_, opcode, function):
    self.check(_program(f"{type_}[4,6]", SUM.replace("f32", type_), opcode), function)

  @parameterized.parameters(
    ("f32[2,6] reduce-scatter(x), dimensions={0}, to_apply=fold", "ncclReduceScatter"),
    ("f32[4,3] reduce-scatter(x), dimensions={1}, to_apply=fold", "ncclReduceScatter"),
    ("(f32[4,12], f32[4,12]) all-gather(x, x), dimensions={1}", "ncclAllGather"),
    ("f32[4,6] all-to-all(x), dimensions={1}", "ncclSend"),
    ("f32[4,6] negate(x); z = (f32[4,6], f32[4,6]) all-to-all(x, y)", "ncclSend"),
    ("f32[4,6] collective-permute(x), source_target_pairs={{1,0}}", "ncclSend"),
    ("f32[4,6] collective-broadcast(x), replica_groups={{1,0}}", "ncclSend"),
  )
  def test_others(self, body, function):
    self.check(_program("f32[4,6]", f"y = {body}"), function)

  def test_complex_numbers_go_row_by_row(self):
    self.check(_program("c64[3,2]", "y = c64[3,4] all-gather(x), dimensions={1}"), "ncclAllGather")
    self.check(_program("c64[3,4]", "y = c64[3,4] all-to-all(x), dimensions={1}"), "ncclSend")

  def test_groups(self):
    body = SUM + ", replica_groups={{3,0,1},{2}}"
    body += "; z = f32[8,6] all-gather(y), dimensions={0}, replica_groups={{2,0},{1,3}}"
    self.check(_program("f32[4,6]", body), "ncclAllGather", replicas=4)

  @parameterized.parameters("nccl", "")
  def test_a_group_that_does_not_fit(self, libraries):
    self.two_devices()
    computation = _program("f32[2]", "y = f32[6] all-gather(x), dimensions={0}")
    with (
      support.environment(HLOX_GPU_LIBRARIES=libraries),
      self.assertRaisesRegex(RuntimeError, "shapes don't fit a group of 2"),
    ):
      _run(self.client, computation, [[np.ones(2, "f4")]] * 2, runtime.replicated(2))

  @parameterized.parameters("nccl", "")
  def test_a_peer_that_never_comes(self, libraries):
    self.two_devices()
    callees = """add { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] add(a, b) }
      joins { x = f32[] parameter(0); y = f32[] all-reduce(x), to_apply=add }
      leaves { x = f32[] parameter(0) }"""
    body = "p = pred[] parameter(0); x = f32[] constant(1)"
    body += "; y = f32[] conditional(p, x, x), true_computation=joins, false_computation=leaves"
    computation, arguments = support.parse(body, callees=callees), [[np.True_], [np.False_]]
    with (
      support.environment(HLOX_GPU_LIBRARIES=libraries),
      self.assertRaisesRegex(RuntimeError, "participant 1 failed or ended without joining"),
    ):
      _run(self.client, computation, arguments, runtime.replicated(2))


if __name__ == "__main__":
  absltest.main()
