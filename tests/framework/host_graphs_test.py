"""Graphs whose ops have only C++ kernels. record_host_graphs.py remakes the stored ones."""

import json
import lzma
import pathlib
import warnings

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np

from hlox import framework as hf

STORED = json.loads(
  lzma.decompress(pathlib.Path(__file__).with_name("host_graphs.json.xz").read_bytes())
)


class HostGraphsTest(parameterized.TestCase):
  @parameterized.product(name=list(STORED), auto_jit=[False, True])
  def test_matches_tensorflow_and_no_cluster_fails(self, name, auto_jit):
    self.enter_context(warnings.catch_warnings(action="error"))
    case = STORED[name]
    session = hf.Session(hf.load_graph_def(bytes.fromhex(case["graph"])), auto_jit)
    for run in case["runs"]:
      found = session.run(case["fetch"], run["feeds"])
      np.testing.assert_allclose(found, np.float32(run["output"]), 1e-5, 1e-6, strict=True)


if __name__ == "__main__":
  absltest.main()
