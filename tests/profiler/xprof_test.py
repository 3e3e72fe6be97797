"""The real xprof opens a profile of the CPU, and each of its tools has something to show."""

import json
import pathlib
import tempfile

from absl.testing import absltest
from xprof.convert import raw_to_tool_data

from hlox import profiler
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


if __name__ == "__main__":
  absltest.main()
