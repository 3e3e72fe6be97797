"""Compares the bandwidth of fusions on a GPU with that of the driver's own copy."""

import argparse
from collections.abc import Sequence
import math
import sys
import time

import numpy as np

from hlox.xla.python import xla_client

_COLUMNS = 4096
_REDUCERS = "".join(
  f"{name} {{ a = f32[] parameter(0); b = f32[] parameter(1); c = f32[] {name}(a, b) }};"
  for name in ("add", "maximum")
)
# Each must read x, an f32[R,C], and write its result. The first is a call of cuMemcpyDtoD.
_PROGRAMS = {
  "copy": "y = f32[R,C] copy(x)",
  "elementwise": "t = f32[R,C] tanh(x); y = f32[R,C] multiply(t, x)",
  "transpose": "y = f32[C,R] transpose(x), dimensions={1,0}",
  "row sums": "y = f32[R] reduce(x, zero), dimensions={1}, to_apply=add",
  "column sums": "y = f32[C] reduce(x, zero), dimensions={0}, to_apply=add",
  "total": "y = f32[] reduce(x, zero), dimensions={0,1}, to_apply=add",
  "softmax": """low = f32[] constant(-inf)
    top = f32[R] reduce(x, low), dimensions={1}, to_apply=maximum
    tops = f32[R,C] broadcast(top), dimensions={0}
    d = f32[R,C] subtract(x, tops); e = f32[R,C] exponential(d)
    sum = f32[R] reduce(e, zero), dimensions={1}, to_apply=add
    sums = f32[R,C] broadcast(sum), dimensions={0}; y = f32[R,C] divide(e, sums)""",
}


def _bytes_per_second(x: xla_client.Buffer, body: str, runs: int) -> float:
  rows, columns = x.shape
  text = f"HloModule bandwidth;{_REDUCERS}ENTRY main {{ x = f32[R,C] parameter(0);"
  text += f"zero = f32[] constant(0); {body} }}"
  for old, new in (
    ("R,", f"{rows},"),
    ("R]", f"{rows}]"),
    ("C,", f"{columns},"),
    ("C]", f"{columns}]"),
  ):
    text = text.replace(old, new)
  executable = x.client.compile(xla_client.XlaComputation.from_hlo_text(text.replace(";", "\n")))
  moved = sum(b.on_device_size_in_bytes() for b in (x, *executable.execute([x])))
  best = math.inf
  for _ in range(3):
    start = time.perf_counter()
    for _ in range(runs - 1):
      executable.execute([x])
    executable.execute([x])[0].block_until_ready()
    best = min(best, (time.perf_counter() - start) / runs)
  return moved / best


def main(arguments: Sequence[str]) -> int:
  parser = argparse.ArgumentParser(prog="gpu_bandwidth", description=__doc__)
  parser.add_argument("--rows", type=int, default=1 << 18, help="of 16 KiB; default: %(default)s")
  parser.add_argument("--runs", type=int, default=20, help="in each of three timings")
  parser.add_argument(
    "--least", type=float, default=0.8, help="fail under this share of the copy's"
  )
  flags = parser.parse_args(arguments)
  client = xla_client.get_local_backend("gpu")
  x = client.buffer_from_pyval(np.random.default_rng(0).random((flags.rows, _COLUMNS), np.float32))
  rates = {name: _bytes_per_second(x, body, flags.runs) for name, body in _PROGRAMS.items()}
  print(f"{x.device().device_kind}, f32[{flags.rows},{_COLUMNS}]")
  for name, rate in rates.items():
    print(f"{name:12}{rate / 1e9:8.0f} GB/s{rate / rates['copy']:6.0%}")
  return int(min(rates.values()) < flags.least * rates["copy"])


if __name__ == "__main__":
  sys.exit(main(sys.argv[1:]))
