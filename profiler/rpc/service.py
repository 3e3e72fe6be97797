"""What the server and the client of remote capture agree on."""

import importlib
from typing import Any

NAME = "tensorflow.ProfilerService"  # As xprof, TensorBoard, JAX and TensorFlow call it.
XPLANE_TOOL = "xplane.pb"

LONGEST_CAPTURE_MS = 600_000
LONGEST_DELAY_MS = 60_000
LARGEST_REQUEST_BYTES = 1 << 16
LARGEST_REPLY_BYTES = 1 << 30

LEVELS = ("host_tracer_level", "device_tracer_level", "python_tracer_level")


def grpc() -> Any:
  try:
    return importlib.import_module("grpc")
  except ImportError as error:
    raise RuntimeError(
      f"remote capture needs grpcio, which hlox's `profiler` extra installs ({error})"
    ) from None


def check_duration(duration_ms: int) -> None:
  if not 1 <= duration_ms <= LONGEST_CAPTURE_MS:
    raise ValueError(f"a capture lasts from 1 to {LONGEST_CAPTURE_MS:,} ms, not {duration_ms:,}")
