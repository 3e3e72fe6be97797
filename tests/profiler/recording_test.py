"""`hlox.profiler` and the two extensions beneath it."""

import contextlib
import os
import pathlib
import runpy
import sys
import tempfile
import threading

from absl.testing import absltest
from absl.testing import parameterized

from hlox import profiler
from hlox.profiler.convert import xplane_reader
from hlox.profiler.internal import _pywrap_profiler
from hlox.profiler.internal import _pywrap_traceme
from hlox.tests.profiler import support


def _public(names):
  return {name for name in names if not name.startswith("_")}


def _leaf():
  pass


class RecordingTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  @parameterized.parameters((_pywrap_profiler,), (_pywrap_traceme,))
  def test_the_stub_matches_the_extension(self, module):
    stub = runpy.run_path(str(pathlib.Path(module.__file__).with_suffix(".pyi")), run_name="stub")
    own = {name for name, value in stub.items() if getattr(value, "__module__", "") == "stub"}
    self.assertEqual(_public(own), _public(vars(module)))
    for name in own:
      if isinstance(stub[name], type):
        self.assertEqual(_public(vars(stub[name])), _public(vars(getattr(module, name))))

  def test_spans_nest_and_keep_their_metadata(self):
    name = "a,b#c=d <b>é\U0001f600"
    profiler.TraceMe("before").Stop()
    with support.recording() as recorded:
      self.assertTrue(_pywrap_traceme.traceme_enabled())
      with profiler.Trace(name, count=-3, rate=0.5, text=name) as span:
        profiler.TraceMe("inner\ud800").Stop()
        span.SetMetadata(**{name: [1]})
    self.assertFalse(_pywrap_traceme.traceme_enabled())
    outer, inner = recorded.events()
    self.assertEqual((outer.name, inner.name), (name, "inner\\ud800"))
    self.assertEqual(dict(outer.stats), {"count": -3, "rate": 0.5, "text": name, name: "[1]"})

  def test_every_way_of_entering_a_span(self):
    class Step(profiler.TraceMe):
      def __init__(self, number):
        super().__init__("subclass", number=number)

      def __enter__(self):
        return super().__enter__(), "own"

    with support.recording() as recorded:
      with Step(3) as (step, own), contextlib.ExitStack() as stack:
        stacked = stack.enter_context(profiler.TraceMe(name="stacked"))
      with self.assertRaises(KeyError), profiler.TraceMe("failing") as failing:
        raise KeyError
    self.assertEqual([type(step), own], [Step, "own"])
    self.assertEqual([sys.getrefcount(stacked), sys.getrefcount(failing)], [2, 2])
    self.assertEqual([e.name for e in recorded.events()], ["subclass", "stacked", "failing"])
    self.assertRaises(TypeError, vars(profiler.TraceMe)["__exit__"].__get__, 3)

  def test_the_file_is_where_tensorboard_looks(self):
    profiler.start(self.folder)
    path = profiler.stop()
    self.assertEqual([pathlib.Path(path)], list(self.folder.glob("plugins/profile/*/*.xplane.pb")))
    profiler.start(self.folder)
    self.assertIsNone(profiler.stop(save=False))
    self.assertLen(list(self.folder.rglob("*.pb")), 1)

  def test_a_session_gives_its_bytes(self):
    session = _pywrap_profiler.ProfilerSession()
    session.start(str(self.folder), {"host_tracer_level": 2})
    profiler.TraceMe("span").Stop()
    data = session.stop()
    self.assertEqual(xplane_reader.read(data).event_count, 1)
    self.assertEqual(pathlib.Path(session.export_to_tb()).read_bytes(), data)

  def test_a_second_profiler_is_refused_and_spares_the_first(self):
    with support.recording() as recorded:
      self.assertRaisesRegex(RuntimeError, "already running", profiler.start, self.folder)
      profiler.TraceMe("span").Stop()
    self.assertLen(recorded.events("span"), 1)
    self.assertRaisesRegex(RuntimeError, "No profiler is running", profiler.stop)

  def test_bad_arguments(self):
    (self.folder / "file").touch()
    self.assertRaisesRegex(OSError, "Cannot write", profiler.start, self.folder / "file/logs")
    options = profiler.ProfilerOptions(host_tracer_level=-1)
    self.assertRaisesRegex(ValueError, "host_tracer_level", profiler.start, self.folder, options)
    self.assertRaisesRegex(TypeError, "must be a str", profiler.TraceMe, 3)
    self.assertFalse(_pywrap_traceme.traceme_enabled())

  def test_a_full_buffer_says_how_many_it_dropped(self):
    with support.recording(max_events=5) as recorded:
      for _ in range(12):
        profiler.TraceMe("span").Stop()
    self.assertEqual((len(recorded.events()), recorded.summary.profile.dropped_events), (5, 7))

  def test_level_0_records_nothing(self):
    executable = support.compile_text(support.LAYER)
    with support.recording(host_tracer_level=0) as recorded, profiler.TraceMe("span"):
      support.run_layer(executable)
    self.assertEmpty(recorded.events())

  def test_python_calls_on_old_and_new_threads(self):
    with support.recording(python_tracer_level=1) as recorded:
      _leaf()
      thread = threading.Thread(target=_leaf)
      thread.start()
      thread.join()
    self.assertLen(recorded.events(f"$recording_test.py:{_leaf.__code__.co_firstlineno} _leaf"), 2)
    self.assertEqual((sys.getprofile(), threading.getprofile()), (None, None))

  def test_a_forked_child_may_have_its_own_profiler(self):
    with support.recording() as recorded:
      if not (child := os.fork()):
        try:
          with support.recording() as own:
            profiler.TraceMe("child").Stop()
          os._exit(len(own.events("child")) + 10)
        finally:
          os._exit(1)
      self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 11)
    self.assertEmpty(recorded.events("child"))


if __name__ == "__main__":
  absltest.main()
