"""What the profiler's end-to-end tests share."""

import contextlib
import pathlib
import tempfile

import numpy as np

from hlox import profiler
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.xla.python import xla_client

LAYER = """HloModule layer
ENTRY main {
  x = f32[128,256] parameter(0)
  w = f32[256,512] parameter(1)
  product = f32[128,512] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0},
    metadata={op_type="MatMul" op_name="dense/MatMul" source_file="net.py" source_line=7}
  ordered = f32[128,512] sort(product), dimensions={1}, to_apply={
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      less = pred[] compare(a, b), direction=LT
    }, metadata={op_name="dense/sort" source_file="net.py" source_line=8}
  square = f32[128,512] multiply(ordered, ordered),
    metadata={op_type="Square" op_name="loss/Square" source_file="net.py" source_line=9}
}"""


def compile_text(text):
  client = xla_client.get_local_backend("cpu")
  return client.compile(xla_client.XlaComputation.from_hlo_text(text))


def run(executable, *arguments):
  return xla_client.execute_with_python_values(executable, arguments, executable.client)


def run_layer(executable):
  return run(executable, np.ones((128, 256), np.float32), np.ones((256, 512), np.float32))


class Recorded:
  """Has a `summary` once its recording has ended."""

  summary: Summary

  def events(self, name=None):
    """The name and stats of each event, line by line in order of time."""
    planes = self.summary.profile.planes
    kinds = [plane.kinds[k] for plane in planes for line in plane.lines for k in line.kinds]
    return [kind for kind in kinds if name in (None, kind.name)]

  def lines(self):
    """The ops by their source line's number. Each line must have one op at most."""
    ops = [op for op in self.summary.ops if op.source and op.category != "tile fusion"]
    found = {int(op.source.rpartition(":")[2]): op for op in ops}
    assert len(found) == len(ops), [(op.name, op.source) for op in ops]
    return found


@contextlib.contextmanager
def recording(**options):
  result = Recorded()
  with tempfile.TemporaryDirectory() as logdir:
    with profiler.Profile(logdir, profiler.ProfilerOptions(**options)) as profile:
      yield result
    result.summary = Summary(xplane_reader.read(pathlib.Path(profile.path).read_bytes()))
