"""Profiles another process, through the server that `start_server` started in it."""

from collections.abc import Mapping
from concurrent import futures
import datetime
import itertools
import operator
import os
import pathlib
import re
import time
from typing import Any

from google.protobuf import message

from hlox.profiler.convert import xplane_reader
from hlox.profiler.protos import profiler_service_pb2 as messages
from hlox.profiler.report import units
from hlox.profiler.rpc import service

_ADDRESS = re.compile(r"(?:grpc://)?((?:[\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5})", re.ASCII)
_DEFAULTS = {"host_tracer_level": 2, "device_tracer_level": 1, "python_tracer_level": 0}
_PATIENCE_SECONDS = 60  # Beyond the capture itself.


class CaptureError(RuntimeError):
  """The server is absent, busy or idle, or its reply is not a profile."""


def trace(
  service_addr: str,
  logdir: str | os.PathLike[str],
  worker_list: str = "",
  include_dataset_ops: bool = True,
  duration_ms: int = 2000,
  num_tracing_attempts: int = 3,
  options: Mapping[str, int | None] | None = None,
) -> None:
  """Captures from each server at once, into `logdir`/plugins/profile/RUN/HOST_PORT.xplane.pb.

  Args:
    service_addr: "HOST:PORT", or several with commas between.
    logdir: Where xprof will look.
    worker_list: More addresses, in the same form.
    include_dataset_ops: Matters only to TensorFlow's server.
    duration_ms: How long to record for.
    num_tracing_attempts: How many captures to make, at most, while the server is idle.
    options: Any of the three tracer levels of `ProfilerOptions`, and `delay_ms`.

  Raises:
    CaptureError: Some server gave no profile. Those that others gave have been saved.
  """
  listed = [*service_addr.split(","), *filter(None, worker_list.split(","))]
  addresses = list(dict.fromkeys(map(_parse_address, listed)))
  _request(duration_ms, options)  # Checks them before anything is made.
  runs = pathlib.Path(logdir, "plugins", "profile")
  runs.mkdir(parents=True, exist_ok=True)
  arguments = duration_ms, num_tracing_attempts, options, include_dataset_ops
  with futures.ThreadPoolExecutor(len(addresses)) as pool:
    captures = {address: pool.submit(capture, address, *arguments) for address in addresses}
  if made := {a: done.result() for a, done in captures.items() if not done.exception()}:
    run = _make_run_folder(runs)
    for address, data in made.items():
      (run / f"{re.sub(r'[^0-9A-Za-z.-]', '_', address)}.xplane.pb").write_bytes(data)
  for done in captures.values():
    done.result()


def capture(
  address: str,
  duration_ms: int,
  attempts: int = 1,
  options: Mapping[str, int | None] | None = None,
  include_dataset_ops: bool = True,
) -> bytes:
  """One server's serialized XSpace, which has been checked."""
  if attempts < 1:
    raise ValueError(f"there must be at least 1 attempt, not {attempts}")
  for _ in range(attempts):
    request = _request(duration_ms, options)
    request.opts.include_dataset_ops = include_dataset_ops
    delay_ms = (options or {}).get("delay_ms") or 0
    reply = _call(address, "Profile", request, messages.ProfileResponse, delay_ms + duration_ms)
    if reply.empty_trace:
      continue
    tools = {tool.name: tool.data for tool in reply.tool_data}
    data: bytes = reply.xspace or tools.get(service.XPLANE_TOOL, b"")
    try:
      xplane_reader.read(data)
    except xplane_reader.ProfileError as error:
      raise CaptureError(f"{address}: its reply is unusable: {error}") from None
    return data
  tried = f"{units.count(attempts, 'capture')} of {duration_ms:,} ms"
  raise CaptureError(f"{address}: nothing ran during {tried}")


def monitor(
  service_addr: str, duration_ms: int, level: int = 1, display_timestamp: bool = False
) -> str:
  """Watches for a while, and says how the time was spent. Level 2 adds the ops and memory."""
  service.check_duration(duration_ms)
  if level not in (1, 2):
    raise ValueError(f"the level is 1 or 2, not {level!r}")
  request = messages.MonitorRequest(
    duration_ms=duration_ms, monitoring_level=level, timestamp=display_timestamp
  )
  reply = _call(service_addr, "Monitor", request, messages.MonitorResponse, duration_ms)
  return "\n".join(map(units.printable, reply.data.split("\n")))


def _parse_address(address: str) -> str:
  found = _ADDRESS.fullmatch(address.strip())
  if not found or not 1 <= int(found[1].rpartition(":")[2]) <= 65535:
    raise ValueError(f"expected an address such as localhost:9012, not {address!r}")
  return found[1]


def _request(duration_ms: int, options: Mapping[str, int | None] | None) -> messages.ProfileRequest:
  service.check_duration(duration_ms)
  given = {name: value for name, value in (options or {}).items() if value is not None}
  delay_ms = given.pop("delay_ms", 0)
  if not 0 <= delay_ms <= service.LONGEST_DELAY_MS:
    raise ValueError(f"delay_ms is from 0 to {service.LONGEST_DELAY_MS:,}, not {delay_ms:,}")
  settings = messages.ProfileOptions(version=1, enable_hlo_proto=True, duration_ms=duration_ms)
  for name, level in (_DEFAULTS | given).items():
    if name not in service.LEVELS:
      raise ValueError(f"there is no option {name!r}; there are {', '.join(_DEFAULTS)}, delay_ms")
    if level < 0:
      raise ValueError(f"{name} can't be negative, but is {level}")
    setattr(settings, name, level)
  if delay_ms:
    settings.start_timestamp_ns = time.time_ns() + delay_ms * 1_000_000
  return messages.ProfileRequest(
    duration_ms=duration_ms, tools=[service.XPLANE_TOOL], opts=settings, emit_xspace=True
  )


def _call(address: str, method: str, request: message.Message, reply: Any, wait_ms: int) -> Any:
  grpc = service.grpc()
  options = {
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,  # Forgets that an earlier connection failed.
    "grpc.max_receive_message_length": service.LARGEST_REPLY_BYTES,
  }
  faults = {
    grpc.StatusCode.UNAVAILABLE: "no profiler server answers there, or it went away",
    grpc.StatusCode.DEADLINE_EXCEEDED: "the server did not reply in time",
    grpc.StatusCode.ALREADY_EXISTS: "its profiler is busy",
    grpc.StatusCode.UNIMPLEMENTED: f"this server doesn't offer a profiler's {method}",
  }
  with grpc.insecure_channel(f"dns:///{_parse_address(address)}", list(options.items())) as channel:
    stub = channel.unary_unary(
      f"/{service.NAME}/{method}", operator.methodcaller("SerializeToString")
    )
    try:
      return reply.FromString(stub(request, timeout=wait_ms / 1e3 + _PATIENCE_SECONDS))
    except message.DecodeError:
      raise CaptureError(f"{address}: its reply is damaged") from None
    except grpc.RpcError as error:
      fault = faults.get(error.code(), "the capture failed")
      details = units.printable((error.details() or error.code().name)[:300])
      raise CaptureError(f"{address}: {fault} ({details})") from None


def _make_run_folder(runs: pathlib.Path) -> pathlib.Path:
  stamp = datetime.datetime.now().strftime("%Y_%m_%d_%H_%M_%S")
  for number in itertools.count(1):
    folder = runs / (stamp if number == 1 else f"{stamp}_{number}")
    try:
      folder.mkdir()
    except FileExistsError:
      continue
    break
  return folder
