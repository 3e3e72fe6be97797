from absl.testing import absltest
from absl.testing import parameterized
from rich import cells

from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import text
from hlox.profiler.report import units

REPORT = """\
Findings: none

Wall time: 1.00 ms
  compiling  200 us  20.0%  most in simplify 150 us
  running    700 us  70.0%
  other      100 us  10.0%  Python, input, or waiting

Programs
  compiles  compiling  runs  running  each run  program
         1     200 us     1   700 us    700 us  m

Ops (top 3 of 4): 95.7% of 700 us
     time  share  calls  GFLOP/s  GB/s  op      source line
   400 us  57.1%      1     20.0  1.00  dot.1   net.py:7
  ~200 us  28.6%     50     0.50  10.0  tanh.3  net.py:10
  70.0 us  10.0%      1     0.10  2.00  add.4   net.py:10
  ~ estimated by sampling

By source line
     time  share  ops  GFLOP/s  GB/s  source line  code
   400 us  57.1%    1     20.0  1.00  net.py:7     y = x @ w
  ~270 us  38.6%    2     0.40  7.93  net.py:10
  30.0 us   4.3%    1                 net.py:9

By framework op (top 3 of 4)
     time  share  ops  GFLOP/s  GB/s  framework op
   400 us  57.1%    1     20.0  1.00  net/dot
  ~200 us  28.6%    1     0.50  10.0  net/tanh
  70.0 us  10.0%    1     0.10  2.00  net/add

Peak memory in cpu: 5.00 KiB, at 290 us
      size  buffers  contents   allocated by
  4.00 KiB        1  f32[1024]  m
  1.00 KiB                      (allocated before the profile began)

warning: 1,200 events were dropped by a full buffer, so totals are too low
"""


class TextTest(parameterized.TestCase):
  def test_the_whole_report(self):
    summary = testlib.summarize(testlib.example(dropped_events=1200))
    layout = text.Layout(top=3, code={"net.py:7": "y = x @ w"})
    self.assertMultiLineEqual(text.render(summary, layout), REPORT)

  def test_chosen_tables_replace_the_usual_ones(self):
    report = text.render(testlib.summarize(testlib.example()), text.Layout(by=["program"]))
    self.assertRegex(report, r"By program\n.*\n  ~700 us  100.0% +4 +11.6 +3.63  m\n")
    self.assertNotIn("dot.1", report)

  def test_the_figures_add_up_when_work_overlaps(self):
    def run(name, start, duration):
      return testlib.event(name, start, duration, hlo_module=name)

    lines = {
      "python": [testlib.event("c", 0, 400, hlo_compile=1, hlo_module="b"), run("c", 900, 100)],
      "device 0": [run("a", 100, 600)],
      "device 1": [run("b", 500, 200)],
    }
    report = text.render(testlib.summarize(testlib.plane("/host:CPU", lines)), text.Layout(top=2))
    self.assertContainsInOrder(
      [
        "Wall time: 1.00 ms",
        "compiling      400 us   40.0%",
        "running        700 us   70.0%",
        "both at once  -300 us  -30.0%",
        "other          200 us   20.0%",
        " 400 us     1   100 us    200 us  b",
        "            1   500 us    600 us  a",
        "            1   100 us            (the rest)",
      ],
      report,
    )

  def test_time_by_call_stack_and_one_op_in_full(self):
    layout = text.Layout(by=["stack", "scope"], top=4, ops=["up", "absent"])
    report = text.render(Summary(xplane_reader.read(testlib.model())), layout)
    self.assertIn(
      """By call stack
     time   share  function  source line
  80.0 ms  100.0%  main      net.py:9
  60.0 ms   75.0%    block   net.py:3
  20.0 ms   25.0%    block   net.py:4
""",
      report,
    )
    self.assertRegex(report, r"75.0% +1  Net/up \(backward\)\n")
    self.assertRegex(report, r"lib.py:7 +dense\n  >  net.py:3 +block\n +net.py:9 +main\n")
    self.assertIn("No op is named absent.", report)

  def test_the_peak_is_opened_up(self):
    report = text.render(Summary(xplane_reader.read(testlib.model())))
    self.assertEndsWith(
      report,
      """In the 4.00 KiB of temp, when m uses most of it
      size  arrays  contents    made by  source line
  2.00 KiB       1  f32[16,32]  up       net.py:3
  1.00 KiB       1  scratch     down     net.py:4
  1.00 KiB          (gaps)
""",
    )

  def test_no_name_can_command_the_terminal(self):
    summary = Summary(xplane_reader.read(testlib.awkward()))
    for layout in (text.Layout(), text.Layout(by=text.TABLES)):
      report = text.render(summary, layout)
      self.assertTrue(report.replace("\n", "").isprintable())
      self.assertIn('a,b#c=d# </script><img src=x onerror="alert(1)"> [bold]', report)
      self.assertIn("\\x1b[2J\\n\\u202e \u6f22\U0001f600", report)

  def test_names_are_cut_to_fit_and_paths_keep_their_ends(self):
    plane = testlib.host(testlib.op("\u6f22" * 90, 0, 1, source=f"/{'x' * 90}/model.py:12"))
    report = text.render(testlib.summarize(plane), text.Layout(by=["op"], width=70))
    self.assertEqual(max(map(cells.cell_len, report.splitlines())), 70)
    self.assertRegex(report, r"\u6f22 ?\.\.\.  \.\.\.x+/model.py:12\n")

  @parameterized.parameters(
    (0, "0 s"), (1500, "1.50 ns"), (999_600, "1.00 us"), (12.34e9, "12.3 ms"), (1234e12, "1,234 s")
  )
  def test_duration(self, picoseconds, expected):
    self.assertEqual(units.duration(picoseconds), expected)


if __name__ == "__main__":
  absltest.main()
