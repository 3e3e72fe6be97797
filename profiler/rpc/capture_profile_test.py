"""The server and the client, against each other and against xprof's client, on loopback."""

from concurrent import futures
import contextlib
import os
import pathlib
import socket
import subprocess
import sys
import tempfile
import threading
import time
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import grpc
from xprof.convert import _pywrap_profiler_plugin as xprof

from hlox import profiler
from hlox.profiler.convert import xplane_reader
from hlox.profiler.internal import _pywrap_traceme
from hlox.profiler.protos import profiler_service_pb2 as messages
from hlox.profiler.rpc import capture_profile
from hlox.profiler.rpc import server
from hlox.profiler.rpc import service
from hlox.profiler.rpc.capture_profile import CaptureError

# A loaded machine may not run the worker during a short capture, so tests ask for many.
_ATTEMPTS = 200


@contextlib.contextmanager
def _working():
  done = threading.Event()

  def work():
    while not done.is_set():
      with profiler.TraceMe("dense/MatMul:MatMul"):
        done.wait(0.001)

  with futures.ThreadPoolExecutor(1) as pool:
    pool.submit(work)
    try:
      yield
    finally:
      done.set()


def _names(data):
  return {kind.name for plane in xplane_reader.read(data).planes for kind in plane.kinds}


def _wait_until_recording_is(state):
  deadline = time.monotonic() + 120
  while _pywrap_traceme.traceme_enabled() != state:
    assert time.monotonic() < deadline
    time.sleep(0.005)


class ServerTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    self.server = profiler.start_server(0)
    self.addCleanup(self.server.stop)
    self.address = f"127.0.0.1:{self.server.port}"
    self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))

  def stub(self, method):
    channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
    return self.enter_context(channel).unary_unary(f"/{service.NAME}/{method}")

  def start_long_capture(self):
    request = messages.ProfileRequest(duration_ms=service.LONGEST_CAPTURE_MS, session_id="s")
    call = self.stub("Profile").future(request.SerializeToString())
    _wait_until_recording_is(True)
    profiler.TraceMe("so far").Stop()
    return call

  @parameterized.named_parameters(("hlox", capture_profile), ("xprof", xprof))
  def test_a_client_saves_a_profile(self, client):
    with _working():
      client.trace(self.address, str(self.folder), "", True, 50, _ATTEMPTS, {})
    (path,) = self.folder.glob("plugins/profile/*/*.xplane.pb")
    self.assertEqual(path.name, f"127.0.0.1_{self.server.port}.xplane.pb")
    self.assertIn("dense/MatMul:MatMul", _names(path.read_bytes()))

  @parameterized.named_parameters(("hlox", capture_profile), ("xprof", xprof))
  def test_a_client_monitors(self, client):
    self.assertRegex(client.monitor(self.address, 10, 1, True), r"^\d{4}-.*\nWall time: ")
    with _working():
      reports = (client.monitor(self.address, 50, 2, False) for _ in range(_ATTEMPTS))
      self.assertTrue(any("dense/MatMul" in report for report in reports))

  def test_the_python_tracer_can_be_asked_for(self):
    with _working():
      options = {"python_tracer_level": 1, "host_tracer_level": 0, "delay_ms": 5}
      names = _names(capture_profile.capture(self.address, 50, _ATTEMPTS, options))
    self.assertTrue(all(name.startswith("$") for name in names), names)

  def test_it_writes_nowhere_that_a_client_names(self):
    path = os.fsencode(self.folder / "chosen")
    self.assertLess(len(path), 126)
    in_options = b"\x52" + bytes([len(path)]) + path  # Field 10, `repository_path`.
    request = b"\x08\x32\x22" + bytes([len(in_options)]) + in_options + b"\x2a" + in_options[1:]
    with _working():
      replies = (self.stub("Profile")(request) for _ in range(_ATTEMPTS))
      self.assertTrue(any(messages.ProfileResponse.FromString(r).tool_data for r in replies))
    self.assertEmpty(list(self.folder.iterdir()))

  @parameterized.parameters(
    ({"duration_ms": 0}, "from 1 to 600,000 ms"),
    ({"duration_ms": 2**64 - 1}, "from 1 to 600,000 ms"),
    ({"duration_ms": 1, "opts": {"start_timestamp_ns": 2**63}}, "do the two clocks agree"),
    ({"duration_ms": 1, "session_id": "x" * 100_000}, "larger than max"),
  )
  def test_requests_are_bounded(self, fields, pattern):
    with self.assertRaisesRegex(grpc.RpcError, pattern):
      self.stub("Profile")(messages.ProfileRequest(**fields).SerializeToString())

  def test_it_outlives_a_damaged_request(self):
    with self.assertRaises(grpc.RpcError):
      self.stub("Profile")(b"\xff")
    self.assertIn("Wall time", capture_profile.monitor(self.address, 1))

  def test_a_busy_profiler(self):
    with profiler.Profile(self.folder) as own:
      with self.assertRaisesRegex(CaptureError, "its profiler is busy .*already running"):
        capture_profile.capture(self.address, 10)
      profiler.TraceMe("unharmed").Stop()
    self.assertEqual(_names(pathlib.Path(own.path).read_bytes()), {"unharmed"})

  def test_an_idle_process(self):
    with self.assertRaisesRegex(CaptureError, "nothing ran during 2 captures of 5 ms"):
      capture_profile.capture(self.address, 5, attempts=2)

  def test_a_client_that_goes_away_frees_the_profiler(self):
    self.start_long_capture().cancel()
    _wait_until_recording_is(False)

  @parameterized.parameters("terminate", "stop")
  def test_a_capture_that_ends_early_is_delivered(self, how):
    call = self.start_long_capture()
    if how == "stop":
      self.server.stop()
    else:
      self.stub("Terminate")(messages.TerminateRequest(session_id="s").SerializeToString())
    reply = messages.ProfileResponse.FromString(call.result())
    self.assertEqual(_names(reply.tool_data[0].data), {"so far"})

  def test_a_dead_server_loses_no_other_servers_profile(self):
    with socket.socket() as unused, _working():
      unused.bind(("127.0.0.1", 0))
      dead = f"127.0.0.1:{unused.getsockname()[1]}"
      with self.assertRaisesRegex(CaptureError, f"{dead}: no profiler server answers"):
        capture_profile.trace(f"{dead},{self.address}", self.folder, "", True, 50, _ATTEMPTS)
    self.assertLen(list(self.folder.glob("plugins/profile/*/*")), 1)

  def test_it_listens_only_on_loopback(self):
    with mock.patch.object(grpc, "server") as factory:
      server.start(1234).stop()
    factory().add_insecure_port.assert_called_once_with("127.0.0.1:1234")

  def test_a_taken_port(self):
    with self.assertRaisesRegex(RuntimeError, "the port is taken"):
      server.start(self.server.port)


class ClientTest(parameterized.TestCase):
  def serve(self, reply):
    """Returns the address of a server that gives this reply to everything."""
    handler = grpc.unary_unary_rpc_method_handler(lambda request, context: reply)
    methods = grpc.method_handlers_generic_handler(
      service.NAME, {"Profile": handler, "Monitor": handler}
    )
    fake = grpc.server(futures.ThreadPoolExecutor(1), [methods])
    port = fake.add_insecure_port("127.0.0.1:0")
    fake.start()
    self.addCleanup(fake.stop, None)
    return f"127.0.0.1:{port}"

  @parameterized.parameters(
    (b"\xff", "its reply is damaged"),
    (b"", "unusable: the profile is empty"),
    (messages.ProfileResponse(xspace=b"\xff").SerializeToString(), "unusable: this is not"),
  )
  def test_a_bad_reply(self, reply, pattern):
    with self.assertRaisesRegex(CaptureError, pattern):
      capture_profile.capture(self.serve(reply), 1)

  def test_a_server_cannot_command_the_terminal(self):
    address = self.serve(messages.MonitorResponse(data="a\x1b[2J\nb").SerializeToString())
    self.assertEqual(capture_profile.monitor(address, 1), "a\\x1b[2J\nb")

  @parameterized.parameters(
    ("9012", 1, {}, "such as localhost:9012"),
    ("127.0.0.1:99999", 1, {}, "such as localhost:9012"),
    (None, 0, {}, "from 1 to 600,000 ms"),
    (None, 1, {"level": 1}, "no option 'level'"),
    (None, 1, {"delay_ms": -1}, "delay_ms is from 0"),
  )
  def test_bad_arguments(self, address, duration_ms, options, pattern):
    with self.assertRaisesRegex(ValueError, pattern):
      capture_profile.capture(address or self.serve(b""), duration_ms, options=options)

  def test_without_the_extra(self):
    address = self.serve(b"")
    with mock.patch.dict(sys.modules, grpc=None):
      for call in (lambda: server.start(0), lambda: capture_profile.monitor(address, 1)):
        with self.assertRaisesRegex(RuntimeError, "needs grpcio.*`profiler` extra"):
          call()

  def test_a_process_that_ends_delivers_its_capture(self):
    script = """if True:
      import time
      from hlox import profiler
      from hlox.profiler.internal._pywrap_traceme import traceme_enabled
      print(profiler.start_server(0).port, flush=True)
      while not traceme_enabled():
        time.sleep(0.005)
      profiler.TraceMe("last words").Stop()
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
      try:
        address = f"127.0.0.1:{int(process.stdout.readline())}"
        data = capture_profile.capture(address, service.LONGEST_CAPTURE_MS)
        self.assertEqual((_names(data), process.wait(120)), ({"last words"}, 0))
      finally:
        process.kill()


if __name__ == "__main__":
  absltest.main()
