"""The real xprof opens a profile of the CPU, and each of its tools has something to show."""

import json
import pathlib
import tempfile

from absl.testing import absltest
from xprof.convert import raw_to_tool_data

from hlox import profiler
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert import xprof_device
from hlox.profiler.convert.summary import Peaks
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import peaks
from hlox.tests.profiler import support

_RUNS = 3


def _rows(table):
  names = [column["id"] for column in table["cols"]]
  return [dict(zip(names, [cell["v"] for cell in row["c"]])) for row in table["rows"]]


class XprofTest(absltest.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.executable = support.compile_text(support.LAYER)
    with profiler.Profile(cls.enterClassContext(tempfile.TemporaryDirectory())) as profile:
      for step in range(_RUNS):
        with profiler.TraceMe("train, #1=é<b>", step=step, note="a,b#c=d"):
          support.run_layer(cls.executable)
    cls.paths = [profile.path]
    cls.tools = raw_to_tool_data.xspace_to_tool_names(cls.paths)
    (proto,) = pathlib.Path(profile.path).parent.glob("*.hlo_proto.pb")
    cls.module = proto.name.removesuffix(".hlo_proto.pb")

  def tool(self, name, **options):
    self.assertIn(name, [tool.removesuffix("@") for tool in self.tools])
    options["use_saved_result"] = False
    return raw_to_tool_data.xspace_to_tool_data(self.paths, name, options)[0]

  def test_trace_viewer(self):
    events = [e for e in json.loads(self.tool("trace_viewer"))["traceEvents"] if e.get("ph") == "X"]
    dots = [event["args"] for event in events if event["name"].startswith("product")]
    self.assertEqual(
      [(dot["source"], dot["bytes_accessed"]) for dot in dots], [("net.py:7", "917504")] * _RUNS
    )
    notes = [event["args"]["note"] for event in events if event["name"] == "train, #1=é<b>"]
    self.assertEqual(notes, ["a,b#c=d"] * _RUNS)

  def test_overview_page(self):
    analysis, steps, *_ = json.loads(self.tool("overview_page"))
    self.assertLen(_rows(steps), _RUNS)
    self.assertGreater(float(steps["p"]["steptime_ms_average"]), 0)
    self.assertNotEqual(analysis["p"]["host_tf_op_percent"], "0.0%")

  def test_framework_op_stats(self):
    rows = _rows(json.loads(self.tool("framework_op_stats"))[0])
    self.assertContainsSubset(
      [("dense/MatMul", "MatMul", _RUNS), ("loss/Square", "Square", _RUNS)],
      [(row["operation"], row["type"], row["occurrences"]) for row in rows if row["total_time"]],
    )

  def test_memory_viewer(self):
    view = json.loads(self.tool("memory_viewer", module_name=self.module))
    held = {buffer["instructionName"]: buffer["logicalBufferSizeMib"] for buffer in view["maxHeap"]}
    self.assertContainsSubset([("x", 0.125), ("w", 0.5)], held.items())
    stats = self.executable.get_compiled_memory_stats()
    total = stats.argument_size_in_bytes + stats.output_size_in_bytes + stats.temp_size_in_bytes
    self.assertAlmostEqual(view["totalBufferAllocationMib"], total / 2**20)

  def test_memory_profile(self):
    memory = json.loads(self.tool("memory_profile"))["memoryProfilePerAllocator"]["cpu"]
    self.assertGreaterEqual(int(memory["profileSummary"]["peakStats"]["peakBytesInUse"]), 1 << 18)
    changes = [snapshot["activityMetadata"] for snapshot in memory["sampledTimelineSnapshots"]]
    self.assertIn("f32[128,512]", [change["tensorShape"] for change in changes])

  def test_graph_viewer(self):
    def view(**options):
      options["module_name"] = self.module
      return self.tool("graph_viewer", module_name=self.module, graph_viewer_options=options)

    text = view(type="short_txt").decode()
    self.assertRegex(text, r"f32\[128,512\]\S* dot\(")
    node = next(word for word in text.split() if word.startswith("ordered"))
    self.assertIn(b"digraph", view(type="graph", node_name=node, graph_width=2, format="html"))


class HloPagesTest(absltest.TestCase):
  """The pages that need `hlox profile --xprof`."""

  def setUp(self):
    super().setUp()
    folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    executable = support.compile_text(support.LAYER.replace("multiply(", "fma(ordered, "))
    with profiler.Profile(folder) as profile:
      for _ in range(_RUNS):
        support.run_layer(executable)
    data = peaks.store(pathlib.Path(profile.path).read_bytes(), Peaks(400, 50))
    self.summary = Summary(xplane_reader.read(data))
    self.path = folder / "host.xplane.pb"
    self.path.write_bytes(xprof_device.add(data, self.summary))

  def tool(self, name, **options):
    options["use_saved_result"] = False
    return json.loads(raw_to_tool_data.xspace_to_tool_data([str(self.path)], name, options)[0])

  def test_hlo_stats(self):
    rows = {row["hlo_op_name"]: row for row in _rows(self.tool("hlo_stats"))}
    self.assertLen(self.summary.ops, 3)
    for op in self.summary.ops:
      row = rows[op.name]
      self.assertEqual((row["occurrences"], row["category"]), (_RUNS, op.category))
      self.assertAlmostEqual(row["total_self_time"], op.totals.time / 1e6, places=3)
      self.assertAlmostEqual(row["model_flop_rate"], op.totals.gigaflops_per_second, places=3)
      self.assertIn(op.source, row["source_info"])

  def test_op_profile(self):
    metrics = self.tool("op_profile")["byProgram"]["metrics"]
    # xprof gives these counts as floats, whose last bit varies with the measured times.
    flops, accessed = round(metrics["rawFlops"]), round(metrics["rawBytesAccessedArray"][0])
    self.assertEqual(flops, sum(op.totals.flops for op in self.summary.ops))
    self.assertEqual(accessed, sum(op.totals.bytes for op in self.summary.ops))

  def test_roofline(self):
    table = self.tool("roofline_model")[0]
    self.assertEqual(float(table["p"]["peak_flop_rate"]), 400)
    dot = next(row for row in _rows(table) if row["category"] == "dot")
    self.assertEqual(dot["bound_by"], "Compute")
    self.assertAlmostEqual(dot["operational_intensity"], 2 * 128 * 256 * 512 / 917504)

  def test_xprof_reads_a_program_that_has_an_op_of_hloxs_own(self):
    raw_to_tool_data.xspace_to_tool_names([str(self.path)])
    (proto,) = self.path.parent.glob("*.hlo_proto.pb")
    options = {"module_name": proto.name.removesuffix(".hlo_proto.pb"), "type": "short_txt"}
    text, _ = raw_to_tool_data.xspace_to_tool_data(
      [str(self.path)], "graph_viewer", {**options, "graph_viewer_options": options}
    )
    self.assertIn(b"hlox.fma", text)


if __name__ == "__main__":
  absltest.main()
