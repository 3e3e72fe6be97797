import inspect
import json
import pathlib
import runpy
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from hlox import profiler
from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert import xplane_to_tools_data
from hlox.profiler.internal import _pywrap_profiler_plugin as plugin
from hlox.profiler.rpc import capture_profile

EXAMPLE = testlib.serialize(testlib.example())


def _signatures(names):
  functions = {name: value for name, value in names.items() if inspect.isroutine(value)}
  return {name: inspect.signature(function) for name, function in functions.items()}


class PluginTest(parameterized.TestCase):
  def test_the_stub_matches_the_extension_and_the_code_behind_it(self):
    stub = _signatures(runpy.run_path(str(pathlib.Path(plugin.__file__).with_suffix(".pyi"))))
    extension = _signatures(vars(plugin))
    code = _signatures(vars(capture_profile) | vars(xplane_to_tools_data))
    self.assertCountEqual(stub, extension)
    for name, signature in stub.items():
      self.assertEqual(signature, code[name])
      defaults = [
        [(p.name, p.default) for p in s[name].parameters.values()] for s in (stub, extension)
      ]
      self.assertEqual(*defaults)

  @parameterized.parameters(*xplane_to_tools_data.TOOLS)
  def test_converts_files_and_bytes_alike(self, tool):
    with tempfile.NamedTemporaryFile() as file:
      pathlib.Path(file.name).write_bytes(EXAMPLE)
      data, ok = plugin.xspace_to_tools_data([file.name], tool, {"use_saved_result": False})
    self.assertTrue(ok)
    self.assertNotEmpty(json.loads(data))
    same = plugin.xspace_to_tools_data_from_byte_string([EXAMPLE], ["a"], tool=tool)
    self.assertEqual(same, (data, True))

  @parameterized.parameters(
    ([EXAMPLE, b"\xff"], ["a", "b"], "hlo_stats", b"b: this is not an XPlane profile"),
    ([EXAMPLE], ["a"], "pod_viewer", b"there is no tool 'pod_viewer'"),
    ([EXAMPLE], [], "hlo_stats", b"there are 1 profiles, but 0 file names"),
    ([], [], "hlo_stats", b"there is no profile"),
  )
  def test_says_why_it_failed(self, xspaces, names, tool, start):
    reason, ok = plugin.xspace_to_tools_data_from_byte_string(xspaces, names, tool, {})
    self.assertEqual((reason[: len(start)], ok), (start, False))

  def test_a_missing_file(self):
    reason, ok = plugin.xspace_to_tools_data(["missing.xplane.pb"], "hlo_stats")
    self.assertEqual((reason[:30], ok), (b"missing.xplane.pb: cannot read", False))

  def test_reaches_a_server(self):
    server = profiler.start_server(0)
    self.addCleanup(server.stop)
    address = f"127.0.0.1:{server.port}"
    self.assertIn("Wall time", plugin.monitor(address, 1, 1, False))
    with (
      tempfile.TemporaryDirectory() as logdir,
      self.assertRaisesRegex(RuntimeError, "nothing ran"),
    ):
      plugin.trace(address, logdir, "", True, 1, 1, {})


if __name__ == "__main__":
  absltest.main()
