"""A GPU client that spans two processes."""

import os

from absl.testing import absltest
import numpy as np

from hlox.tests.distributed import launch
from hlox.tests.gpu import support
from hlox.tests.runtime import support as runtime
from hlox.xla.python import xla_client

ADD = "add { a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] add(a, b) }"
SUM = "x = f32[2] parameter(0); y = f32[2] all-reduce(x), to_apply=add"


def _sum(rank):
  client = xla_client.get_local_backend("gpu")
  print(client.device_count(), *client.local_devices())
  for libraries in ("nccl", ""):
    with support.environment(HLOX_GPU_LIBRARIES=libraries):
      executable = client.compile(support.parse(SUM, callees=ADD), runtime.replicated(2))
    try:
      print(*support.run(executable, np.float32([1, rank])))
    except RuntimeError as error:
      print(error)


def _abandon(rank, how):
  """The second process takes part in one sum, and then no more."""
  client = xla_client.get_local_backend("gpu")
  executable = client.compile(support.parse(SUM, callees=ADD), runtime.replicated(2))
  print(*support.run(executable, np.float32([1, rank])))
  if rank and how == "exits":
    return
  if rank:
    os.environ["HLOX_SIMULATOR_SILENT"] = "1"
  for _ in range(2):
    try:
      print(*support.run(executable, np.float32([1, rank])))
    except RuntimeError as error:
      print(error)
  double = client.compile(support.parse("x = f32[] parameter(0); y = f32[] add(x, x)"))
  print(*support.run(double, np.float32(2)))


class ProcessesTest(support.GpuTest):
  def test_each_takes_one_gpu_and_they_meet_only_through_nccl(self):
    self.two_devices()
    for rank, (devices, total, refusal) in enumerate(launch.succeed(_sum)):
      self.assertEqual((devices, total), (f"2 gpu:{rank}", "[2. 1.]"))
      self.assertIn("collectives between processes need NCCL", refusal)

  def test_a_collective_fails_if_its_peer_has_exited(self):
    self.two_devices()
    total, *errors, double = launch.succeed(_abandon, "exits", HLOX_GPU_LIBRARIES="nccl")[0]
    self.assertEqual((total, double), ("[2. 1.]", "4.0"))
    for error in errors:
      self.assertIn("(process 1) has exited without joining it", error)

  @support.only_simulated
  def test_a_collective_is_broken_off_if_its_peer_falls_silent(self):
    variables = {"HLOX_GPU_LIBRARIES": "nccl", "HLOX_COLLECTIVE_TIMEOUT": "4"}
    _, first, second, double = launch.run(_abandon, "falls silent", **variables).lines[0]
    self.assertIn("(process 1) did not arrive within 4 s", first)
    self.assertRegex(second, "broken off|process 1")
    self.assertEqual(double, "4.0")


if __name__ == "__main__":
  absltest.main()
