"""What the GPU runtime's tests share. They use the simulator unless HLOX_TEST_GPU is `real`."""

import ctypes
import os
import textwrap

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox.tests.gpu.simulator import testing
from hlox.tests.runtime import support as runtime
from hlox.xla.python import xla_client
from hlox.xla.python import xla_extension

SIMULATED = os.environ.get("HLOX_TEST_GPU") != "real"
if SIMULATED:
  testing.select(devices=4)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "0"  # Tests start several clients and processes.

only_simulated = absltest.skipUnless(SIMULATED, "it looks inside the simulator")
LIBRARIES = "cublas,cudnn,cufft,cusolver,nccl"
count = testing.count
parse, run, environment = runtime.parse, runtime.run, runtime.environment

# Sorts keep its kernels apart, in a run that is long enough for a graph.
SEVERAL_STEPS = """x = f32[64] parameter(0)
a = f32[64] sort(x), dimensions={0}, to_apply=less; b = f32[64] cosine(a)
c = f32[64] sort(b), dimensions={0}, to_apply=less; d = f32[64] multiply(c, x)
e = f32[64] sort(d), dimensions={0}, to_apply=less; f = f32[64] add(e, x)"""
LESS = (
  "less { a = f32[] parameter(0); b = f32[] parameter(1); c = pred[] compare(a, b), direction=LT }"
)


def several_steps(x):
  return np.sort(np.sort(np.cos(np.sort(x))) * x) + x


def new_client(kind="BFC", fraction=0.5, preallocate=False, **options):
  config = xla_extension.GpuAllocatorConfig
  allocator = config(config.Kind[kind], fraction, preallocate)
  return xla_extension.get_gpu_client(allocator_config=allocator, **options)


def compile_unmerged(client, computation, options=None):
  """Leaves each fusion a kernel, and loops and branches to the runtime."""
  with environment(XLA_FLAGS="--xla_disable_hlo_passes=merge-small-steps"):
    return client.compile(computation, options)


def python(script, **variables):
  """Runs a script in a new process, with `np`, `xla_client` and this module as `support`."""
  imports = "from hlox.tests.gpu import support\n"
  return runtime.python(imports + textwrap.dedent(script), **variables)


def driver(function, *arguments):
  """Calls the driver as another library would. Integers are passed as whole words."""
  library = ctypes.CDLL(os.environ.get("HLOX_CUDA_DRIVER", "libcuda.so.1"))
  words = [ctypes.c_uint64(x) if isinstance(x, int) else x for x in arguments]
  code = getattr(library, function)(*words)
  assert code == 0, f"{function} failed with {code}"


def create(function, *arguments):
  """The same, for a function whose first parameter receives a handle or an address."""
  result = ctypes.c_uint64()
  driver(function, ctypes.byref(result), *arguments)
  return result.value


class GpuTest(parameterized.TestCase):
  """Fails a test during which the simulator saw the driver misused."""

  def setUp(self):
    super().setUp()
    self.client = xla_client.get_local_backend("gpu")
    if SIMULATED:
      errors = count("errors")
      self.addCleanup(lambda: self.assertEqual(count("errors"), errors, "the driver was misused"))

  def two_devices(self):
    if self.client.device_count() < 2:
      self.skipTest("it needs two GPUs")
    return self.client.devices()[:2]
