"""Races one program on hlox and on jaxlib, and checks that they agree."""

from collections.abc import Callable, Sequence
import dataclasses
import gc
import statistics
import time
from typing import Any, NamedTuple

import jax
from jax._src.lib import xla_client as jaxlib_client
import numpy as np
import numpy.typing as npt

from hlox.benchmarks.programs.program import Program
from hlox.benchmarks.programs.program import Tree
from hlox.xla.python import xla_client

# The error allowed in a result, as a fraction of its norm, by the bits of its type. It is far above
# one rounding because the two compilers sum in different orders, through up to 10,000 steps.
_TOLERANCES = {16: 2e-2, 32: 1e-3, 64: 1e-7}


class WrongResultError(Exception):
  """hlox and jaxlib disagree."""


class Cost(NamedTuple):
  """What a program costs on one compiler."""

  run_seconds: float
  compile_seconds: float
  temp_bytes: int


class Result(NamedTuple):
  program: Program
  jaxlib: Cost
  hlox: Cost


@dataclasses.dataclass(frozen=True)
class Effort:
  """How long a race is: each side gets `rounds` turns of at least `seconds`."""

  rounds: int = 5
  seconds: float = 0.06


def lower(program: Program) -> Any:
  function, arguments = program.make(np.random.default_rng(0))
  return jax.jit(function, keep_unused=True).lower(*arguments)


def hlo_text(lowered: Any) -> str:
  options = jaxlib_client.hlo.HloPrintOptions.short_parsable()
  options.print_large_constants = True
  return str(lowered.compiler_ir("hlo").get_hlo_module().to_string(options))


def measure(program: Program, backend: Any, effort: Effort) -> Result:
  """Raises WrongResultError unless the results agree, on the timed arguments and on others.

  Each compiler starts from the program as JAX hands it over, so hlox's time includes parsing. It
  runs to the first result, less one warm run, so that work put off until then is counted.
  """
  lowered = lower(program)
  text = hlo_text(lowered)
  gc.collect()  # Neither compiler pays for the garbage that tracing left.
  their_compile, theirs = _timed(lowered.compile)
  our_compile, ours = _timed(lambda: backend.compile(xla_client.XlaComputation.from_hlo_text(text)))

  def runners(seed: int) -> tuple[Callable[[], Tree], Callable[[], Tree]]:
    arguments = program.make(np.random.default_rng(seed))[1]
    arrays = jax.block_until_ready(jax.device_put(arguments))
    buffers = [backend.buffer_from_pyval(np.asarray(x)) for x in jax.tree.leaves(arguments)]
    return (
      lambda: jax.block_until_ready(theirs(*arrays)),
      lambda: [output.block_until_ready() for output in ours.execute(buffers)],
    )

  calls = runners(0)
  their_first, our_first = (_timed(call)[0] for call in calls)
  their_run, our_run = race(calls, effort)
  for run_theirs, run_ours in (runners(1), calls):
    check([x.to_py() for x in run_ours()], [np.asarray(x) for x in jax.tree.leaves(run_theirs())])
  their_temp = theirs.memory_analysis().temp_size_in_bytes
  our_temp = ours.get_compiled_memory_stats().temp_size_in_bytes
  return Result(
    program,
    jaxlib=Cost(their_run, their_compile + max(their_first - their_run, 0), their_temp),
    hlox=Cost(our_run, our_compile + max(our_first - our_run, 0), our_temp),
  )


def race(calls: Sequence[Callable[[], object]], effort: Effort) -> list[float]:
  """The median seconds of each call. They take turns, so a change in the machine hits them all."""
  samples: list[list[float]] = [[] for _ in calls]
  for _ in range(effort.rounds):
    for call, times in zip(calls, samples):
      time.sleep(min(effort.seconds, 0.01))  # The other side's threads stop spinning.
      call()  # This side's wake, and its data returns to the cache.
      deadline = time.perf_counter() + effort.seconds
      times.append(_timed(call)[0])
      while time.perf_counter() < deadline:
        times.append(_timed(call)[0])
  return [statistics.median(times) for times in samples]


def check(ours: Sequence[npt.NDArray[Any]], theirs: Sequence[npt.NDArray[Any]]) -> None:
  if len(ours) != len(theirs):
    raise WrongResultError(f"{len(ours)} results, where jaxlib has {len(theirs)}")
  for number, (got, want) in enumerate(zip(ours, theirs)):
    if difference := _difference(got, want):
      raise WrongResultError(f"result {number} {difference}")


def _difference(got: npt.NDArray[Any], want: npt.NDArray[Any]) -> str | None:
  if (got.dtype, got.shape) != (want.dtype, want.shape):
    return f"is {got.dtype}{list(got.shape)}, where jaxlib's is {want.dtype}{list(want.shape)}"
  if want.dtype.kind in "biu":
    wrong = np.count_nonzero(got != want)
    return f"differs from jaxlib's in {wrong} of {want.size} elements" if wrong else None
  tolerance = _TOLERANCES[8 * want.itemsize]
  got, want = got.astype(np.float64), want.astype(np.float64)
  if not np.isfinite(want).all():
    return "is not finite in jaxlib, so it can't be checked"
  error, size = np.linalg.norm(got - want), np.linalg.norm(want)
  if error <= tolerance * size:
    return None
  return f"is {error:.3g} away from jaxlib's, whose norm is {size:.3g}"


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
  start = time.perf_counter()
  result = call()
  return time.perf_counter() - start, result
