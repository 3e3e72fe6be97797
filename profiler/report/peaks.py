"""Measures the most that this machine's CPU does under hlox, for the roofline."""

import time

import numpy as np

from hlox.profiler.convert import summary
from hlox.profiler.convert.summary import Peaks
from hlox.profiler.protos import raw_xplane_pb2
from hlox.xla.python import xla_client

_SIDE = 1024
_ELEMENTS = 1 << 24  # Two arrays of 64 MiB are read and one is written, which few caches hold.
_SECONDS = 0.25
_FEWEST_RUNS = 3


def measure() -> Peaks:
  """The best speed of an f32 matrix product and of a long addition. It takes about a second."""
  product = _best_seconds(
    (_SIDE, _SIDE), "dot", ", lhs_contracting_dims={1}, rhs_contracting_dims={0}"
  )
  addition = _best_seconds((_ELEMENTS,), "add")
  return Peaks(2 * _SIDE**3 / product / 1e9, 3 * 4 * _ELEMENTS / addition / 1e9)


def store(profile: bytes, peaks: Peaks) -> bytes:
  """Adds the peaks to the host's plane of a sound profile, so that they travel with it."""
  space = raw_xplane_pb2.RawSpace.FromString(profile)
  stats = {
    summary.PEAK_FLOPS_STAT: peaks.gigaflops_per_second / 1e3,
    summary.PEAK_BANDWIDTH_STAT: peaks.gigabytes_per_second,
  }
  for plane in space.planes:
    for name, value in stats.items() if plane.name == summary.HOST_PLANE.encode() else ():
      key = min(set(range(1, len(plane.stat_metadata) + 2)) - set(plane.stat_metadata))
      plane.stat_metadata[key].id, plane.stat_metadata[key].name = key, name.encode()
      stat = raw_xplane_pb2.RawStat(metadata_id=key, double_value=value)
      plane.stats.append(stat.SerializeToString())
  return space.SerializeToString()


def _best_seconds(dims: tuple[int, ...], opcode: str, attributes: str = "") -> float:
  shape = f"f32{list(dims)}"
  text = f"""ENTRY peak {{
    a = {shape} parameter(0)
    b = {shape} parameter(1)
    c = {shape} {opcode}(a, b){attributes}
  }}"""
  client = xla_client.get_local_backend("cpu")
  executable = client.compile(xla_client.XlaComputation.from_hlo_text(text))
  arguments = [client.buffer_from_pyval(np.ones(dims, np.float32)) for _ in range(2)]
  seconds: list[float] = []
  while len(seconds) < _FEWEST_RUNS or sum(seconds) < _SECONDS:
    start = time.perf_counter()
    executable.execute(arguments)[0].block_until_ready()
    seconds.append(time.perf_counter() - start)
  return min(seconds)
