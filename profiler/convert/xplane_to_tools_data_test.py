import json

from absl.testing import absltest
from absl.testing import parameterized
from google.protobuf import json_format
from xprof.protobuf import memory_profile_pb2

from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert import xplane_to_tools_data
from hlox.profiler.convert.profile_testlib import AWKWARD

EXAMPLE = testlib.serialize(testlib.example())


def _convert(tool, *xspaces):
  def refuse(constant):
    raise ValueError(f"{constant} is not JSON")

  return json.loads(xplane_to_tools_data.convert(xspaces, tool), parse_constant=refuse)


def _columns(table, *names):
  ids = [column["id"] for column in table["cols"]]
  return [tuple(row["c"][ids.index(name)]["v"] for name in names) for row in table["rows"]]


class ToolsTest(parameterized.TestCase):
  def test_trace_viewer(self):
    events = _convert("trace_viewer", EXAMPLE)["traceEvents"]
    (dot,) = [event for event in events if event["name"] == "dot.1"]
    self.assertEqual((dot["ph"], dot["ts"], dot["dur"]), ("X", 300, 400))
    self.assertEqual((dot["args"]["source"], dot["args"]["flops"]), ("net.py:7", 8_000_000))
    labels = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    self.assertEqual(labels["thread_name", dot["pid"], dot["tid"]], "main")
    self.assertEqual(labels["process_name", dot["pid"], 0], "/host:CPU")
    counters = [(e["ts"], e["args"]["bytes in use"]) for e in events if e["ph"] == "C"]
    self.assertEqual(counters, [(290, 5120), (1000, 1024)])

  def test_trace_viewer_keeps_what_json_cannot_hold(self):
    plane = testlib.host(testlib.event("e", 0, 1, a=float("nan"), b=2**60 + 1, c=b"\xff"))
    event = _convert("trace_viewer", testlib.serialize(plane))["traceEvents"][-1]
    self.assertEqual(event["args"], {"a": "nan", "b": str(2**60 + 1), "c": "<1 bytes>"})

  def test_overview_page(self):
    top, programs, hosts, warnings = _convert(
      "overview_page", testlib.serialize(testlib.example(dropped_events=3))
    )
    self.assertEqual(_columns(top, "operation", "selfTimePercent")[0], ("net/dot", 4 / 7))
    self.assertEqual((top["p"]["compile_time_ms"], top["p"]["run_time_ms"]), ("0.2", "0.7"))
    self.assertEqual(_columns(programs, "program", "runs"), [("m", 1)])
    self.assertEqual(_columns(hosts, "host_id"), [("here",)])
    self.assertRegex(_columns(warnings, "message")[0][0], "^3 events were dropped")

  def test_framework_op_stats_adds_up_hosts(self):
    table, _ = _convert("framework_op_stats", EXAMPLE, EXAMPLE)
    rows = _columns(table, "rank", "type", "operation", "total_self_time", "model_flop_rate")
    self.assertEqual(rows[:2], [(1, "Dot", "net/dot", 800, 20), (2, "Tanh", "net/tanh", 400, 0.5)])

  def test_hlo_stats(self):
    names = "hlo_op_name", "occurrences", "total_time", "total_self_time", "source_info"
    rows = _columns(_convert("hlo_stats", EXAMPLE), *names)
    self.assertEqual(rows[1], ("tanh.3", 50, 200, 200, "net.py:10"))
    self.assertEqual(rows[3], ("while.2", 1, 300, 30, "net.py:9"))

  def test_memory_profile_is_xprofs_message(self):
    data = _convert("memory_profile", EXAMPLE)
    profile = json_format.ParseDict(data, memory_profile_pb2.MemoryProfile())
    cpu = profile.memory_profile_per_allocator["cpu"]
    self.assertEqual(cpu.profile_summary.peak_stats.heap_allocated_bytes, 5120)
    held = cpu.memory_profile_snapshots[cpu.active_allocations[0].snapshot_index].activity_metadata
    self.assertEqual((held.tf_op_name, held.tensor_shape), ("m", "f32[1024]"))

  @parameterized.parameters(*xplane_to_tools_data.TOOLS)
  def test_names_stay_text(self, tool):
    self.assertIn(json.dumps(AWKWARD), json.dumps(_convert(tool, testlib.awkward())))

  @parameterized.parameters(*xplane_to_tools_data.TOOLS)
  def test_a_profile_may_have_no_events(self, tool):
    self.assertNotEmpty(_convert(tool, testlib.serialize(testlib.host())))


if __name__ == "__main__":
  absltest.main()
