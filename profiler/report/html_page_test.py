"""Uses the page in a real browser, with the mouse and the keyboard."""

import pathlib
import tempfile
import unittest

from absl.testing import absltest

from hlox.profiler.convert import profile_testlib as testlib
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.profiler.report import browser
from hlox.profiler.report import html_page

PEAKS = {"peak_teraflops_per_second": 0.04, "peak_hbm_bw_gigabytes_per_second": 12.5}
_OP_ROW_Y = 22 + 19 + 9  # Below the track's title and the run.
_CONTROL = 2


class PageTest(absltest.TestCase):
  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    if not (program := browser.find()):
      raise unittest.SkipTest(f"there is no Chromium on PATH, and {browser.SETTING} is not set")
    cls.browser = browser.Browser(program)
    cls.addClassCleanup(cls.browser.close)

  def tearDown(self):
    """No page may fail, complain, open a dialog, or ask for anything but itself."""
    self.browser.evaluate("0")
    methods = "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"
    faults = [str(event) for event in self.browser.events if event.get("method") in methods]
    self.assertEmpty([fault for fault in faults if "getImageData" not in fault])  # Our own probe.
    requests = [e for e in self.browser.events if e.get("method") == "Network.requestWillBeSent"]
    urls = {request["params"]["request"]["url"] for request in requests}
    self.assertEqual(urls - {"data:,"}, {self.path.as_uri()})
    super().tearDown()

  def open(self, summary=None, title="net.py", code=None):
    summary = summary or testlib.summarize(testlib.example(**PEAKS))
    self.path = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()), "page.html")
    self.path.write_text(html_page.render(summary, title, code), encoding="utf-8")
    self.browser.open(self.path, height=2000)
    while self.texts("#title") == ["Loading\u2026"]:
      pass

  def texts(self, selector):
    return self.browser.evaluate(
      f"[...document.querySelectorAll({selector!r})].map(n => n.innerText ?? n.textContent)"
    )

  def column(self, number):
    return self.texts(f"#ops-table .row td:nth-child({number})")

  def box(self, selector, text=""):
    return self.browser.evaluate(
      f"[...document.querySelectorAll({selector!r})].find(n => n.textContent.includes({text!r}))"
      ".getBoundingClientRect().toJSON()"
    )

  def click(self, selector, text=""):
    box = self.box(selector, text)
    self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

  def on_timeline(self, fraction):
    box = self.box("#timeline-canvas")
    return box["x"] + fraction * box["width"], box["y"] + _OP_ROW_Y

  def name_at(self, fraction):
    self.browser.mouse("Moved", *self.on_timeline(fraction))
    return "".join(self.texts("#tooltip:not([hidden]) b"))

  def drag(self, start, end):
    self.browser.mouse("Pressed", *start, button="left", clickCount=1)
    self.browser.mouse("Moved", *end, button="left", buttons=1)
    self.browser.mouse("Released", *end, button="left", clickCount=1)

  def opacity(self, canvas, x, y):
    return self.browser.evaluate(
      f"document.querySelector({canvas!r}).getContext('2d').getImageData({x}, {y}, 1, 1).data[3]"
    )

  def test_the_cards(self):
    self.open(testlib.summarize(testlib.example(dropped_events=5)), code={"net.py:7": "y = x @ w"})
    self.assertRegex(self.texts("#wall-time")[0], r"1.00 ms\s+running 700 \u00b5s\s+compiling 200")
    self.assertRegex(self.texts("#hottest")[0], r"net.py:7\s*57.1%.*\s+y = x @ w")
    self.assertRegex(self.texts("#peak-memory")[0], r"5.00 KiB")
    self.assertRegex(self.texts("#warnings")[0], r"5 events were dropped")

  def test_the_table_sorts_filters_and_groups(self):
    self.open()
    self.assertEqual(
      self.texts("#ops-table .row:first-child td"),
      ["dot.1", "400 \u00b5s", "57.1%", "1", "20.0", "1.00", "50% compute", "net.py:7", "net/dot"],
    )
    self.click("th button", "GB/s")
    self.assertEqual(self.column(1), ["tanh.3", "add.4", "dot.1", "while.2"])
    self.click("th button", "GB/s")
    self.assertEqual(self.column(1), ["while.2", "dot.1", "add.4", "tanh.3"])
    self.click("#ops-filter")
    self.browser.call("Input.insertText", text="PY:10 net")
    self.assertEqual(self.column(1), ["add.4", "tanh.3"])
    self.click("#ops-tabs button", "Source line")
    self.assertEqual((self.column(1), self.column(2)), (["net.py:10"], ["\u2248 270 \u00b5s"]))

  def test_the_timeline_zooms_and_pans(self):
    self.open()
    names = [self.name_at(fraction) for fraction in (0.1, 0.25, 0.5, 0.9)]
    self.assertEqual(names, ["simplify", "", "dot.1", "while.2"])
    self.browser.click(*self.on_timeline(0.9), count=2)  # Fits the loop.
    self.assertEqual(self.name_at(0.1), "while.2")
    self.drag(self.on_timeline(0.1), self.on_timeline(0.6))
    self.assertEqual((self.name_at(0.4), self.name_at(0.6)), ("dot.1", "while.2"))
    self.click("#timeline-views button", "Everything")
    for _ in range(4):
      self.browser.mouse("Wheel", *self.on_timeline(0.1), deltaX=0, deltaY=-60, modifiers=_CONTROL)
    self.assertEqual(self.name_at(0.7), "simplify")
    for _ in range(8):
      self.browser.call("Input.dispatchKeyEvent", type="keyDown", code="KeyS", key="s")
    self.assertEqual(self.name_at(0.5), "dot.1")
    ruler = self.box("#timeline-axis")
    self.drag(*((self.on_timeline(fraction)[0], ruler["y"] + 9) for fraction in (0.4, 0.6)))
    self.assertEqual((self.name_at(0.02), self.name_at(0.98)), ("dot.1", "dot.1"))

  def test_a_selection_shows_everywhere(self):
    self.open()
    width = self.box("#timeline-canvas")["width"]
    self.assertEqual(self.opacity("#timeline-canvas", 0.95 * width, _OP_ROW_Y), 255)
    self.browser.click(*self.on_timeline(0.5))
    self.assertRegex(self.texts(".details")[0], r"Each call\s+400 \u00b5s, 8,000,000 FLOPs")
    self.assertLen(self.texts("circle.faded"), 2)
    self.assertEqual(self.opacity("#timeline-canvas", 0.55 * width, _OP_ROW_Y), 255)
    self.assertLess(self.opacity("#timeline-canvas", 0.95 * width, _OP_ROW_Y), 100)
    self.click("#ops-table .row", "add.4")
    self.click("#timeline-next")
    x, y = self.on_timeline(0.8)
    self.browser.mouse("Moved", x, y + 19)
    self.assertEqual(self.texts("#tooltip b"), ["add.4"])

  def test_the_roofline_has_a_roof_only_if_the_peaks_are_known(self):
    self.open()
    self.assertContainsSubset(["40.0 GFLOP/s", "12.5 GB/s", "dot.1"], self.texts("svg text"))
    roof, dot = self.box("path.roof"), self.box("circle")
    self.assertGreater(dot["y"] + dot["height"] / 2, roof["top"])
    self.open(testlib.summarize(testlib.example()))
    self.assertEqual((len(self.texts("circle")), len(self.texts("path.roof"))), (3, 0))
    self.assertIn("No roof is drawn", self.texts("#roofline-note")[0])

  def test_memory(self):
    self.open()
    box = self.box("#memory-canvas")
    opacities = [self.opacity("#memory-canvas", part * box["width"], 60) for part in (0.15, 0.55)]
    self.assertEqual([opacity > 0 for opacity in opacities], [False, True])
    self.browser.mouse("Moved", box["x"] + box["width"] / 2, box["y"] + 50)
    self.assertEqual(self.texts("#tooltip b"), ["5.00 KiB in use"])
    self.assertRegex(self.texts("#memory-holders")[0], r"4.00 KiB\s+1\s+f32\[1024\]\s+m")

  def open_model(self):
    self.open(Summary(xplane_reader.read(testlib.model())), code={"net.py:3": "h = dense(x)"})

  def test_a_finding_leads_to_its_op(self):
    self.open_model()
    (finding,) = self.texts("#findings li")
    self.assertRegex(finding, r"60.0 ms\s+a matrix product has a one-hot.*\s+net.py:3 h = dense")
    self.click("#findings button")
    self.assertRegex(
      self.texts(".details")[0],
      r"(?s)Operands\s+f32\[16,8\], f32\[8,32\].*Scope\s+Net/up \(backward\).*"
      r"Stack\s+lib.py:7 in dense\s+net.py:3 in block h = dense\(x\)\s+net.py:9 in main",
    )
    self.assertEqual(self.texts("#flame-chart .faded"), ["block net.py:4", "tanh"])

  def test_the_flame_graph_zooms_and_shows_libraries(self):
    self.open_model()
    bars = "#flame-chart button"
    whole, first, second = (self.box(bars, text) for text in ("main", "net.py:3", "net.py:4"))
    self.assertAlmostEqual(first["width"], 0.75 * whole["width"], delta=1)
    self.assertAlmostEqual(second["x"], first["right"], delta=1)
    self.assertGreater(first["y"], whole["y"])
    self.click(bars, "net.py:4")
    self.assertEqual(self.texts(bars), ["All ops", "main net.py:9", "block net.py:4", "tanh"])
    self.assertEqual(self.box(bars, "tanh")["width"], whole["width"])
    self.assertStartsWith(self.texts(".row[aria-expanded=true]")[0], "down")
    self.browser.call("Input.dispatchKeyEvent", type="keyDown", code="Escape", key="Escape")
    self.assertLen(self.texts(bars), 6)
    self.click("#flame-tabs button", "With libraries")
    self.assertEqual(self.texts(bars)[2:5], ["block net.py:3", "dense lib.py:7", "dot_general"])

  def test_temporaries_and_recompiles_are_listed(self):
    self.open_model()
    temporaries, recompiles = self.texts("#wide-lists section")
    self.assertRegex(temporaries, r"2.00 KiB\s+1\s+f32\[16,32\]\s+up\s+net.py:3\s+h = dense")
    self.assertRegex(recompiles, r"m\s+1.00 ms\s+net.py:9\s+x grew")

  def test_light_and_dark(self):
    self.open()
    background = "getComputedStyle(document.body).backgroundColor"
    self.browser.prefer("light")
    light = self.browser.evaluate(background)
    self.browser.prefer("dark")
    self.assertNotEqual(self.browser.evaluate(background), light)
    self.click("#theme")
    self.assertEqual(self.browser.evaluate(background), light)

  def test_names_stay_text(self):
    name = testlib.AWKWARD
    self.open(Summary(xplane_reader.read(testlib.awkward())), name, {name: name})
    shown = name.replace("\x1b", "\\x1b").replace("\n", "\\x0a").replace("\u202e", "\\u202e")
    self.click("#ops-table .row")
    box = self.box("#timeline-canvas")
    self.browser.mouse("Moved", box["x"] + box["width"] / 2, box["y"] + 30)
    parts = "#title #about #warnings #tooltip .details #memory #lists #wide-lists"
    for part in parts.split():
      self.assertIn(shown, self.texts(part)[0], part)
    self.assertEqual((self.texts("img"), len(self.texts("script"))), ([], 2))

  def test_a_profile_with_no_events(self):
    self.open(testlib.summarize(testlib.host()))
    self.assertEqual(self.texts("#title"), ["net.py"])
    self.assertLen(self.texts(".empty"), 4)

  def test_drawing_costs_pixels_not_events(self):
    plane = testlib.host(testlib.event("run", 0, 50_000), testlib.op("tiny", 0, 0.5))
    plane.event_metadata[2].stats.extend(plane.lines[0].events[1].stats)
    for start in range(1, 50_000):
      plane.lines[0].events.add(metadata_id=2, offset_ps=start * 10**6, duration_ps=500_000)
    self.open(testlib.summarize(plane))
    self.assertEqual(self.column(4), ["50,000"])
    self.assertLess(self.path.stat().st_size, 100_000)
    self.browser.evaluate(
      "(window.boxes = 0, CanvasRenderingContext2D.prototype.fillRect = () => boxes++, 0)"
    )
    self.click("#theme")
    self.assertBetween(self.browser.evaluate("boxes"), 1000, 1500)


if __name__ == "__main__":
  absltest.main()
