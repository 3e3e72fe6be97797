import gzip
import random

from absl.testing import absltest
from absl.testing import parameterized

from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert import xplane_to_tools_data
from hlox.profiler.convert.profile_testlib import event
from hlox.profiler.convert.profile_testlib import host
from hlox.profiler.convert.profile_testlib import serialize
from hlox.profiler.convert.summary import Summary
from hlox.profiler.protos import xplane_pb2
from hlox.profiler.report import html_page
from hlox.profiler.report import text


def _first_event(plane):
  return plane.lines[0].events[0]


def _render_everything(data):
  summary = Summary(xplane_reader.read(data))
  text.render(summary)
  html_page.render(summary)
  for tool in xplane_to_tools_data.TOOLS:
    xplane_to_tools_data.convert([data], tool)


class XplaneReaderTest(parameterized.TestCase):
  def test_times_count_from_the_first_event_and_outer_events_lead(self):
    plane = testlib.plane(
      "/host:CPU", {"a": [event("inner", 5, 1), event("outer", 5, 3)], "b": [event("early", 1, 1)]}
    )
    plane.lines[0].timestamp_ns = 1_800_000_000_000_002_000
    plane.lines[1].timestamp_ns = 1_800_000_000_000_000_000
    profile = xplane_reader.read(serialize(plane))
    (read,) = profile.planes
    a, b = read.lines
    self.assertEqual([read.kinds[number].name for number in a.kinds], ["outer", "inner"])
    self.assertEqual((a.starts.tolist(), b.starts.tolist()), ([6_000_000] * 2, [0]))
    self.assertEqual((profile.duration, profile.event_count, profile.host), (9_000_000, 3, "here"))

  def test_idle_time_at_either_end_counts_if_it_is_known(self):
    times = {"profile_start_time": 10**18, "profile_stop_time": 10**18 + 9000}
    data = serialize(host(event("e", 2, 1)), testlib.plane("Task Environment", {}, **times))
    profile = xplane_reader.read(data)
    self.assertEqual((profile.planes[0].lines[0].starts[0], profile.duration), (2e6, 9e6))

  def test_an_events_stats_override_those_of_its_metadata(self):
    plane = host(event("e", 0, 1, a=1, b=2.5), event("e", 1, 1, c=b"\xff"))
    plane.event_metadata[1].stats.add(metadata_id=1, ref_value=2)
    kinds = xplane_reader.read(serialize(plane)).planes[0].kinds
    self.assertEqual([kind.stats for kind in kinds], [{"a": 1, "b": 2.5}, {"a": "b", "c": b"\xff"}])

  def test_equal_events_share_a_kind(self):
    plane = host(*(event("e", start, 1, parity=start % 2) for start in range(100)))
    self.assertLen(xplane_reader.read(serialize(plane)).planes[0].kinds, 2)

  def test_bad_utf8_spoils_only_its_name(self):
    data = serialize(host(event("abXY", 0, 1))).replace(b"XY", b"\xe6\xbc")
    self.assertEqual(xplane_reader.read(data).planes[0].kinds[0].name, "ab\ufffd")

  def test_totals_are_left_out_with_a_warning(self):
    plane = host(event("total", 0, 1), event("e", 0, 1))
    _first_event(plane).num_occurrences = 7
    profile = xplane_reader.read(serialize(plane))
    self.assertEqual(profile.event_count, 1)
    self.assertRegex(profile.warnings[0], "Left out 1 events")

  @parameterized.parameters(
    (b"", "is empty"),
    (b"HloModule m\n", "not an XPlane profile"),
    (serialize(testlib.example())[:-20], "cut short"),
    (gzip.compress(serialize(testlib.example()), mtime=0), "compressed"),
    (xplane_pb2.XSpace(errors=["no tracer"]).SerializeToString(), "no planes: 'no tracer'"),
    (serialize(host(event("e", 0, -1))), "line 'main' has a negative duration"),
    (serialize(host(event("e", 9e12, 9e12))), "impossible time"),
    (serialize(host(event("e", -2e12, 0), event("e", 2e12, 0))), "46 days apart"),
    (serialize(host(event("e", 0, 1, **{f"s{i}": i for i in range(201)}))), "the limit is 200"),
  )
  def test_refuses(self, data, pattern):
    with self.assertRaisesRegex(xplane_reader.ProfileError, pattern):
      xplane_reader.read(data)

  @parameterized.parameters(
    (lambda plane: setattr(_first_event(plane), "metadata_id", 9), "name numbered 9"),
    (lambda plane: setattr(_first_event(plane).stats[0], "metadata_id", 8), "text numbered 8"),
    (lambda plane: setattr(_first_event(plane).stats[0], "ref_value", 7), "text numbered 7"),
  )
  def test_refuses_a_dangling_reference(self, damage, pattern):
    damage(plane := host(event("e", 0, 1, a=1)))
    with self.assertRaisesRegex(xplane_reader.ProfileError, f"plane '/host:CPU'.*{pattern}"):
      xplane_reader.read(serialize(plane))

  @parameterized.parameters(float("nan"), float("inf"), 1e300, 1e30, 5e-324, -1, "x", "", b"\xff")
  def test_any_stat_may_have_any_value(self, value):
    plane = testlib.example(dropped_events=1, peak_teraflops_per_second=1.0)
    names = {metadata.name: value for metadata in plane.stat_metadata.values()}
    names.pop("hlo_op")
    events = [testlib.op("o", 0, 1, **names), event("MemoryAllocation", 0, 0, **names)]
    _render_everything(serialize(host(*events, **names)))

  def test_damaged_bytes_are_refused_or_shown(self):
    sound = serialize(testlib.example())
    generator = random.Random(0)
    refused = 0
    for _ in range(300):
      data = bytearray(sound)
      data[generator.randrange(len(data))] = generator.randrange(256)
      try:
        _render_everything(bytes(data))
      except xplane_reader.ProfileError:
        refused += 1
    self.assertBetween(refused, 30, 270)


if __name__ == "__main__":
  absltest.main()
