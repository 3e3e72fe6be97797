"""Lets another process profile this one, over gRPC.

A profile goes back in the reply, and the server opens no file. There is no authentication, so it
listens on loopback unless told otherwise.
"""

from concurrent import futures
import datetime
import operator
import threading
import time
from typing import Any

from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.profiler.internal import _pywrap_profiler
from hlox.profiler.protos import profiler_service_pb2 as messages
from hlox.profiler.protos import raw_xplane_pb2
from hlox.profiler.report import text
from hlox.profiler.rpc import service

_MOST_CALLS = 4
_HIGHEST_LEVEL = 3

_running: set["Server"] = set()  # A server lasts until it is stopped, even if nobody keeps it.


class Server:
  """A running server. `port` is where it listens."""

  def __init__(self, port: int, host: str) -> None:
    grpc = service.grpc()
    self._handlers = _Handlers()
    options = {
      "grpc.so_reuseport": 0,  # Or two processes could share a port, and split its callers.
      "grpc.max_receive_message_length": service.LARGEST_REQUEST_BYTES,
      "grpc.max_send_message_length": service.LARGEST_REPLY_BYTES,
    }
    self._server = grpc.server(
      futures.ThreadPoolExecutor(_MOST_CALLS, "hlox-profiler"),
      handlers=[self._handlers.for_grpc()],
      options=list(options.items()),
      maximum_concurrent_rpcs=_MOST_CALLS,
    )
    address = "127.0.0.1" if host == "localhost" else f"[{host}]" if ":" in host else host
    try:
      self.port: int = self._server.add_insecure_port(f"{address}:{port}")
    except RuntimeError:
      raise RuntimeError(
        f"cannot listen on {host}:{port}: the port is taken, or the address isn't this machine's"
      ) from None
    self._server.start()

  def stop(self) -> None:
    """Ends any capture early, lets its caller have it, and frees the port."""
    self._handlers.close()
    self._server.stop(grace=10).wait()
    _running.discard(self)


def start(port: int, host: str = "localhost") -> Server:
  """Port 0 takes any free one. Raises RuntimeError if it can't listen."""
  if not 0 <= operator.index(port) <= 65535:
    raise ValueError(f"a port is from 0 to 65535, not {port}")
  if not host:
    raise ValueError("the host is empty; to listen on every interface, give '0.0.0.0'")
  server = Server(port, host)
  _running.add(server)
  # Python waits for a pool's threads before `atexit`, so a capture would keep the process alive.
  threading._register_atexit(server._handlers.close)  # type: ignore[attr-defined]
  return server


class _Handlers:
  def __init__(self) -> None:
    self._status = service.grpc().StatusCode
    self._lock = threading.Lock()
    self._captures: dict[threading.Event, str] = {}  # What ends each one, and its session's id.
    self._closed = False

  def for_grpc(self) -> Any:
    grpc = service.grpc()
    methods: dict[str, tuple[Any, Any]] = {
      "Profile": (self._profile, messages.ProfileRequest),
      "Terminate": (self._terminate, messages.TerminateRequest),
      "Monitor": (self._monitor, messages.MonitorRequest),
    }
    handlers = {
      name: grpc.unary_unary_rpc_method_handler(
        method, request.FromString, operator.methodcaller("SerializeToString")
      )
      for name, (method, request) in methods.items()
    }
    return grpc.method_handlers_generic_handler(service.NAME, handlers)

  def close(self) -> None:
    with self._lock:
      self._closed = True
      for ended in self._captures:
        ended.set()

  def _profile(self, request: messages.ProfileRequest, context: Any) -> messages.ProfileResponse:
    options = request.opts
    levels = {name: min(getattr(options, name), _HIGHEST_LEVEL) for name in service.LEVELS}
    delay_ms = max(0, options.start_timestamp_ns - time.time_ns()) / 1e6
    data = self._capture(
      context,
      options.duration_ms or request.duration_ms,
      levels if options.version else {},
      delay_ms,
      request.session_id,
    )
    planes = raw_xplane_pb2.RawSpace.FromString(data).planes
    if not any(line.events for plane in planes for line in plane.lines):
      return messages.ProfileResponse(empty_trace=True)
    if request.emit_xspace:
      return messages.ProfileResponse(xspace=data)
    tool_data = messages.ProfileToolData(name=service.XPLANE_TOOL, data=data)
    return messages.ProfileResponse(tool_data=[tool_data])

  def _terminate(self, request: messages.TerminateRequest, _: Any) -> messages.TerminateResponse:
    with self._lock:
      for ended, session_id in self._captures.items():
        if session_id and session_id == request.session_id:
          ended.set()
    return messages.TerminateResponse()

  def _monitor(self, request: messages.MonitorRequest, context: Any) -> messages.MonitorResponse:
    summary = Summary(xplane_reader.read(self._capture(context, request.duration_ms, {})))
    report = text.render(summary) if request.monitoring_level > 1 else text.render_times(summary)
    now = datetime.datetime.now().astimezone().isoformat(" ", "seconds")
    return messages.MonitorResponse(data=f"{now}\n{report}" if request.timestamp else report)

  def _capture(
    self,
    context: Any,
    duration_ms: int,
    levels: dict[str, int],
    delay_ms: float = 0,
    session_id: str = "",
  ) -> bytes:
    try:
      service.check_duration(duration_ms)
    except ValueError as error:
      context.abort(self._status.INVALID_ARGUMENT, str(error))
    if delay_ms > service.LONGEST_DELAY_MS:
      fault = f"the capture would start in {delay_ms / 1e3:,.0f} s; do the two clocks agree?"
      context.abort(self._status.INVALID_ARGUMENT, fault)
    ended = threading.Event()
    with self._lock:
      if self._closed or not context.add_callback(ended.set):  # Called if the client goes away.
        context.abort(self._status.UNAVAILABLE, "the server is stopping")
      self._captures[ended] = session_id
    try:
      ended.wait(delay_ms / 1e3)
      session = _pywrap_profiler.ProfilerSession()
      try:
        session.start("", levels)
      except RuntimeError as error:
        context.abort(self._status.ALREADY_EXISTS, str(error))
      ended.wait(duration_ms / 1e3)
      return session.stop()
    finally:
      with self._lock:
        del self._captures[ended]
