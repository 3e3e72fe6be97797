"""`hlox profile`, on each kind of thing that it takes."""

import json
import os
import pathlib
import socket
import subprocess
import sys
import threading
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
from google.protobuf import text_format

from hlox import profiler
from hlox.framework.importer import graph_pb2
from hlox.profiler.convert.summary import Peaks
from hlox.profiler.report import peaks
from hlox.tests.cli import case

_ROOT = pathlib.Path(__file__).parents[2]
_STORED = (_ROOT / "tests/profiler/testdata/dense_layer.v1.xplane.pb").read_bytes()
_SCRIPT = """import sys
import jax, jax.numpy as jnp

@jax.jit
def f(x):
  return jnp.sort(x)

y = f(jnp.ones(4096))
print(sys.argv[1:], y.device.client.platform_version.split()[-2])
sys.exit(3)
"""


def _ops_row(calls, name, source):
  """Time, share, calls, GFLOP/s, GB/s, name and line."""
  return rf"[\d.]+ [nums]+ +[\d.]+% +{calls} +[\d.,]+ +[\d.,]+  {name}\b.*{source}\n"


class ProfileTest(case.CommandTest):
  def setUp(self):
    super().setUp()
    self.write("old.xplane.pb", _STORED)

  def test_hlo(self):
    report = self.succeed("profile layer.hlo --repeat 5 --inputs x.npz")
    self.assertRegex(report, r" 1 +[\d.]+ m?s +5 .* dense_layer\n")
    self.assertRegex(report, _ops_row(5, r"\S+", "layer.hlo:15"))
    self.assertRegex(report, r"layer.hlo:15 +product = f32\[4,16\] dot\(x, weights\)")
    self.assertIn("Peak memory in cpu", report)

  def test_a_graph(self):
    text = (_ROOT / "examples/dense_layer.pbtxt").read_text()
    self.write("model.pb", text_format.Parse(text, graph_pb2.GraphDef()).SerializeToString())
    report = self.succeed("profile model.pb --repeat 2 --by framework --trace t.json")
    self.assertRegex(report, r"By framework op\n(.*\n)*.*  product\n")
    names = {e["name"] for e in json.loads(pathlib.Path("t.json").read_text())["traceEvents"]}
    self.assertContainsSubset(["product:MatMul", "llvm"], names)

  def test_a_jax_script_runs_on_hlox_and_keeps_its_status(self):
    self.write("train.py", _SCRIPT)
    command = [sys.executable, "-m", "hlox.cli.main", "profile", "train.py", "--flag"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    self.assertEqual((done.returncode, done.stderr), (3, ""))
    self.assertStartsWith(done.stdout, "['--flag'] hlox\nFindings: none\n\nWall time")
    self.assertRegex(done.stdout, _ops_row(1, "sort", "train.py:6"))
    self.assertEndsWith(done.stdout, "note: train.py ended with status 3\n")

  def test_a_script_that_fails_is_still_reported(self):
    self.write("bad.py", "def divide():\n  return 1 / 0\ndivide()\n")
    with mock.patch.dict(os.environ):
      outcome = self.hlox("profile --python --top 999 bad.py")
    self.assertEqual(outcome.status, 1)
    self.assertRegex(outcome.err, r'^Traceback.*\n  File ".*bad.py"(.*\n)*ZeroDivisionError')
    self.assertIn("bad.py:1 divide", outcome.out)

  def test_a_profile_from_an_earlier_release(self):
    report = self.succeed("profile old.xplane.pb")
    self.assertRegex(report, _ops_row(3, r"\S+", "dense_layer.hlo:15"))
    os.makedirs("logs/plugins/profile/run")
    self.write("logs/plugins/profile/run/host.xplane.pb", _STORED)
    self.write("unnamed", _STORED)
    self.assertEqual(
      [self.succeed(f"profile {name}") for name in ("logs", "unnamed")], [report] * 2
    )

  def test_every_output_at_once(self):
    with mock.patch.object(peaks, "measure", return_value=Peaks(40, 12)):
      options = "--by op --html p.html --xplane p.xplane.pb --xprof logs --trace p.json"
      report = self.succeed(f"profile layer.hlo --repeat 2 {options}")
    self.assertEqual(self.succeed("profile p.xplane.pb --by op"), report)
    self.assertEqual(self.succeed("profile logs --by op"), report)
    self.assertStartsWith(pathlib.Path("p.html").read_text().lower(), "<!doctype html>")
    events = json.loads(pathlib.Path("p.json").read_text())["traceEvents"]
    sources = [event.get("args", {}).get("source") for event in events]
    self.assertEqual(sources.count("layer.hlo:15"), 2)

  def test_odd_names_stay_text(self):
    name = "a,b#c=d<script>é\U0001f600"
    self.write(
      "odd.hlo",
      f"""ENTRY e {{ x = f32[999] parameter(0)
        y = f32[999] add(x, x),
        metadata={{op_name="{name}" source_file="{name}" source_line=4}} }}""",
    )
    report = self.succeed("profile odd.hlo --repeat 1 --trace t.json")
    self.assertIn(f"{name}:4\n", report)
    events = json.loads(pathlib.Path("t.json").read_text())["traceEvents"]
    self.assertIn(f"{name}:4", [event.get("args", {}).get("source") for event in events])

  def test_a_server(self):
    server, done = profiler.start_server(0), threading.Event()
    self.addCleanup(server.stop)
    self.addCleanup(done.set)

    def work():
      while not done.is_set():
        with profiler.TraceMe("dense/MatMul:MatMul"):
          done.wait(0.001)

    threading.Thread(target=work).start()
    report = self.succeed(f"profile grpc://127.0.0.1:{server.port} --duration 300")
    self.assertIn("dense/MatMul", report)

  def test_a_dead_server(self):
    with socket.socket() as unused:
      unused.bind(("127.0.0.1", 0))
      command = f"profile grpc://127.0.0.1:{unused.getsockname()[1]} --duration 1"
      self.assert_refused(command, "no profiler server answers")

  def test_a_second_profiler(self):
    with profiler.Profile("logs"):
      self.assert_refused("profile layer.hlo", "Another profiler is already running")

  @parameterized.parameters(
    ("cut.xplane.pb", "cut.xplane.pb: .*not an XPlane profile"),
    ("empty.xplane.pb", "empty.xplane.pb.* is empty"),
    ("missing.hlo", "missing.hlo"),
    ("bad.py", "bad.py:1: "),
    ("folder", r"no \*.xplane.pb in it"),
    ("old.xplane.pb --repeat 2", "--repeat: old.xplane.pb is a saved profile"),
    ("old.xplane.pb --html old.xplane.pb", "old.xplane.pb"),
    ("layer.hlo --html a --trace a", "need a file each"),
    ("layer.hlo --xprof x.npz", "x.npz: Not a directory"),
    ("layer.hlo --html nowhere/a.html", "nowhere"),
  )
  def test_refuses(self, arguments, pattern):
    self.write("cut.xplane.pb", _STORED[:-9])
    self.write("empty.xplane.pb", b"")
    self.write("bad.py", "def")
    os.mkdir("folder")
    self.assert_refused(f"profile {arguments}", pattern)


if __name__ == "__main__":
  absltest.main()
