"""Measures how well the profiler shares time out, and what it costs.

parts:
  shares    two ops whose costs are 3 to 1, at top level and in small loops
  spans     one TraceMe from Python, against JAX's, and from C++
  overhead  the core programs of speed.py, with the profiler on and off

The exit status is 1 if a figure misses its target.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
import contextlib
import ctypes
import functools
import pathlib
import statistics
import sys
import tempfile
import time
import timeit
from typing import Any

import jax
from jax._src.lib import _profiler as jaxlib_profiler
import numpy as np

from hlox import profiler
from hlox.benchmarks import machine
from hlox.benchmarks.programs import sets
from hlox.benchmarks.programs.program import Program
from hlox.cli import progress
from hlox.profiler.convert import xplane_reader
from hlox.profiler.convert.summary import Summary
from hlox.profiler.internal import _pywrap_profiler
from hlox.xla.python import xla_client

_SHARE_TOLERANCE = 0.2
_SHARE_SECONDS = 2.0
_SPANS = 20_000
_ROUNDS = 15
_ROUND_SECONDS = 0.04
_MOST_SLOWDOWN = 1.03

_Step = tuple[Callable[..., Any], list[Any]]  # A function, and arguments like its results.


def main(argv: Sequence[str] | None = None) -> int:
  parts = {"shares": _shares, "spans": _spans, "overhead": _overhead}
  parser = argparse.ArgumentParser(
    prog="profiling", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  parser.add_argument("parts", nargs="*", metavar="PART", help="default: all three")
  chosen = parser.parse_args(argv).parts or list(parts)
  if unknown := set(chosen) - set(parts):
    parser.error(f"there is no part {min(unknown)!r}")
  jax.config.update("jax_platforms", "cpu")
  jax.config.update("jax_embedded_constants_max_bytes", 1 << 30)  # Larger ones become arguments.
  print(f"{machine.describe()}.")
  results = [parts[name]() for name in chosen]
  return 0 if all(results) else 1


@contextlib.contextmanager
def _recording() -> Iterator[None]:
  with tempfile.TemporaryDirectory() as logdir:
    profiler.start(logdir)
    try:
      yield
    finally:
      profiler.stop(save=False)


def _runner(function: Callable[..., Any], arguments: Any) -> Callable[[], object]:
  backend = xla_client.get_local_backend("cpu")
  module = jax.jit(function, keep_unused=True).lower(*arguments).compiler_ir("hlo")
  assert module is not None
  executable = backend.compile(xla_client.XlaComputation(module.as_serialized_hlo_module_proto()))
  buffers = [backend.buffer_from_pyval(np.asarray(x)) for x in jax.tree.leaves(arguments)]
  return lambda: [output.block_until_ready() for output in executable.execute(buffers)]


def _times(call: Callable[[], object], seconds: float) -> list[float]:
  times, start = [], time.perf_counter()
  deadline = start + seconds
  while start < deadline:
    call()
    times.append((end := time.perf_counter()) - start)
    start = end
  return times


def _verdict(holds: bool) -> str:
  return "" if holds else "  MISSED"


def _product(x: Any) -> Any:
  return x @ np.full((x.shape[1],) * 2, 1 / x.shape[1], np.float32)


def _three_times_the_rows(op: Callable[[Any], Any], dims: tuple[int, int]) -> _Step:
  """For arrays that are large enough for an op's fixed costs not to count."""

  def step(x: Any, y: Any) -> Any:
    return jax.named_call(op, name="large")(x), jax.named_call(op, name="small")(y)

  return step, [np.ones((3 * dims[0], dims[1]), np.float32), np.ones(dims, np.float32)]


def _three_times_in_a_row(op: Callable[[Any], Any], dims: tuple[int, int]) -> _Step:
  """Each takes the last one's result, or the processor would overlap them."""

  def step(x: Any) -> Any:
    for name in ("large", "large", "large", "small"):
      x = jax.named_call(op, name=name)(x)
    return (x,)

  return step, [np.ones(dims, np.float32)]


def _shares() -> bool:
  cosine = jax.numpy.cos
  cases = [  # With the turns of the loop, if there is one.
    ("products, at top level", _three_times_the_rows(_product, (256, 512)), 0),
    ("cosines, at top level", _three_times_the_rows(cosine, (512, 512)), 0),
    ("products, in a loop", _three_times_in_a_row(_product, (8, 32)), 2000),
    ("cosines, in a loop", _three_times_the_rows(cosine, (1, 256)), 2000),
    ("cosines, in a loop on registers", _three_times_in_a_row(cosine, (1, 8)), 20000),
  ]
  print(f"\n{'Ops that cost 3 to 1':36}{'both take':>12}{'shares':>15}{'error':>8}")
  errors = []
  for name, step, turns in cases:
    large, small = _picoseconds(step, turns)
    share = large / (large + small)
    errors.append(max(abs(share / 0.75 - 1), abs((1 - share) / 0.25 - 1)))
    print(
      f"  {name:34}{(large + small) / 1e6:9.2f} us{share:8.1%}{1 - share:7.1%}{errors[-1]:8.1%}"
      + _verdict(errors[-1] <= _SHARE_TOLERANCE)
    )
  return max(errors) <= _SHARE_TOLERANCE


def _picoseconds(step: _Step, turns: int) -> list[float]:
  """What a profile gives to the scopes "large" and "small", for each step."""
  function, arguments = step

  def loop(*state: Any) -> Any:
    return jax.lax.fori_loop(0, turns, lambda _, state: function(*state), state)

  run = _runner(loop if turns else function, arguments)
  session = _pywrap_profiler.ProfilerSession()
  run()
  session.start("", {})
  steps = len(_times(run, _SHARE_SECONDS)) * max(turns, 1)
  ops = Summary(xplane_reader.read(session.stop())).ops
  return [
    sum(op.totals.time for op in ops if scope in op.framework_op.split("/")) / steps
    for scope in ("large", "small")
  ]


def _python_spans(span: Callable[[str], Any]) -> None:
  for _ in range(_SPANS):
    with span("span"):
      pass


@contextlib.contextmanager
def _jax_recording() -> Iterator[None]:
  options = jax.profiler.ProfileOptions()
  options.python_tracer_level = 0  # Or JAX would also pay for tracing the call.
  with (
    tempfile.TemporaryDirectory() as logdir,
    jax.profiler.trace(logdir, profiler_options=options),
  ):
    yield


def _span_nanoseconds(call: Callable[[], object], recording: Callable[[], Any]) -> float:
  with recording():
    return min(timeit.repeat(call, number=1, repeat=5)) / _SPANS * 1e9


def _spans() -> bool:
  native = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libtraceme_loop.so")))
  calls = [
    functools.partial(_python_spans, jaxlib_profiler.TraceMe),
    functools.partial(_python_spans, profiler.TraceMe),
    functools.partial(native.hlox_trace_spans, ctypes.c_int64(_SPANS)),
  ]
  print(f"\n{'One span':16}{'JAX':>10}{'hlox':>10}{'of JAX':>8}{'hlox, C++':>12}")
  results = []
  for name, recordings, most_native in (
    ("profiler off", [contextlib.nullcontext] * 3, 2),
    ("profiler on", [_jax_recording, _recording, _recording], 60),
  ):
    rounds = [list(map(_span_nanoseconds, calls, recordings)) for _ in range(5)]
    theirs, ours, cpp = np.min(rounds, axis=0)
    results.append(ours < theirs / 2 and cpp < most_native)
    print(
      f"  {name:14}{theirs:7.0f} ns{ours:7.0f} ns{ours / theirs:8.2f}{cpp:9.1f} ns"
      + _verdict(results[-1])
    )
  return all(results)


def _slowdown(program: Program) -> tuple[float, float]:
  """The seconds of a run, and the ratio of a profiled run's to that. The two take turns."""
  run = _runner(*program.make(np.random.default_rng(0)))
  rounds = []
  for _ in range(_ROUNDS):
    for recording in (contextlib.nullcontext, _recording):
      with recording():
        run()
        # The mean, since a median would leave out the few runs that a sample interrupts.
        rounds.append(statistics.fmean(_times(run, _ROUND_SECONDS)))
  off, on = rounds[::2], rounds[1::2]
  return statistics.median(off), statistics.median(np.divide(on, off))


def _overhead() -> bool:
  print(f"\n{'Profiled runs':30}{'off':>12}{'on / off':>10}")
  ratios = []
  for program in progress.track(sets.select(["core"])["core"], lambda program: program.name):
    seconds, ratio = _slowdown(program)
    ratios.append(ratio)
    print(f"  {program.name:28}{seconds * 1e6:9,.0f} us{ratio:10.3f}", flush=True)
  mean = statistics.geometric_mean(ratios)
  print(f"  {'geometric mean':40}{mean:10.3f}{_verdict(mean < _MOST_SLOWDOWN)}")
  return mean < _MOST_SLOWDOWN


if __name__ == "__main__":
  sys.exit(main())
