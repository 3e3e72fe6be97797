"""A GPU client that spans two processes."""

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


class ProcessesTest(support.GpuTest):
  def test_each_takes_one_gpu_and_they_meet_only_through_nccl(self):
    self.two_devices()
    for rank, (devices, total, refusal) in enumerate(launch.succeed(_sum)):
      self.assertEqual((devices, total), (f"2 gpu:{rank}", "[2. 1.]"))
      self.assertIn("collectives between processes need NCCL", refusal)


if __name__ == "__main__":
  absltest.main()
