"""Races one program on hlox and on jaxlib, and checks that they agree."""

from collections.abc import Callable, Sequence
import gc
from typing import Any, NamedTuple

import jax
from jax._src.lib import xla_client as jaxlib_client
import numpy as np
import numpy.typing as npt

from hlox.benchmarks import timing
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


class ThroughJax:
  """One of JAX's platforms, as its users reach it."""

  def __init__(self, platform: str) -> None:
    self._device = jax.devices(platform)[0]
    if ("hlox" in self._device.client.platform_version) != (platform == "hlox"):
      raise RuntimeError(f"JAX's platform {platform} is served by the other side")

  def compiler(self, program: Program) -> Callable[[], Any]:
    function, arguments = program.make(np.random.default_rng(0))
    lowered = jax.jit(function, keep_unused=True).lower(*jax.device_put(arguments, self._device))
    return lambda: lowered.compile()

  def runner(self, executable: Any, arguments: Tree) -> Callable[[], list[Any]]:
    arrays = jax.block_until_ready(jax.device_put(arguments, self._device))
    return lambda: [x.block_until_ready() for x in jax.tree.leaves(executable(*arrays))]

  def temp_bytes(self, executable: Any) -> int:
    return int(executable.memory_analysis().temp_size_in_bytes)


class ThroughClient:
  """hlox's own client, which is given HLO text."""

  def __init__(self) -> None:
    self._backend = xla_client.get_local_backend("cpu")

  def compiler(self, program: Program) -> Callable[[], Any]:
    text = hlo_text(lower(program))
    return lambda: self._backend.compile(xla_client.XlaComputation.from_hlo_text(text))

  def runner(self, executable: Any, arguments: Tree) -> Callable[[], list[Any]]:
    buffers = [self._backend.buffer_from_pyval(np.asarray(x)) for x in jax.tree.leaves(arguments)]
    return lambda: [output.block_until_ready() for output in executable.execute(buffers)]

  def temp_bytes(self, executable: Any) -> int:
    return int(executable.get_compiled_memory_stats().temp_size_in_bytes)


Side = ThroughJax | ThroughClient


def lower(program: Program) -> Any:
  function, arguments = program.make(np.random.default_rng(0))
  return jax.jit(function, keep_unused=True).lower(*arguments)


def hlo_text(lowered: Any) -> str:
  options = jaxlib_client.hlo.HloPrintOptions.short_parsable()
  options.print_large_constants = True
  return str(lowered.compiler_ir("hlo").get_hlo_module().to_string(options))


def measure(program: Program, hlox: Side, effort: timing.Effort) -> Result:
  """Raises WrongResultError unless the results agree, on the timed arguments and on others.

  Each compiler starts from the program as JAX hands it over, so its time includes reading that. It
  runs to the first result, less one warm run, so that work put off until then is counted.
  """
  sides = (ThroughJax("cpu"), hlox)
  compilers = [side.compiler(program) for side in sides]
  gc.collect()  # Neither compiler pays for the garbage that tracing left.
  compiles, executables = zip(*map(timing.timed, compilers))

  def runners(seed: int) -> list[Callable[[], list[Any]]]:
    arguments = program.make(np.random.default_rng(seed))[1]
    return [side.runner(executable, arguments) for side, executable in zip(sides, executables)]

  calls = runners(0)
  firsts = [timing.timed(call)[0] for call in calls]
  runs = timing.race(calls, effort)
  for run_theirs, run_ours in (runners(1), calls):
    check(list(map(np.asarray, run_ours())), list(map(np.asarray, run_theirs())), program.tolerance)
  costs = (
    Cost(run, compiled + max(first - run, 0), side.temp_bytes(executable))
    for side, executable, compiled, first, run in zip(sides, executables, compiles, firsts, runs)
  )
  return Result(program, *costs)


def check(
  ours: Sequence[npt.NDArray[Any]],
  theirs: Sequence[npt.NDArray[Any]],
  tolerance: float | None = None,
) -> None:
  if len(ours) != len(theirs):
    raise WrongResultError(f"{len(ours)} results, where jaxlib has {len(theirs)}")
  for number, (got, want) in enumerate(zip(ours, theirs)):
    if difference := _difference(got, want, tolerance):
      raise WrongResultError(f"result {number} {difference}")


def _difference(
  got: npt.NDArray[Any], want: npt.NDArray[Any], tolerance: float | None
) -> str | None:
  if (got.dtype, got.shape) != (want.dtype, want.shape):
    return f"is {got.dtype}{list(got.shape)}, where jaxlib's is {want.dtype}{list(want.shape)}"
  if want.dtype.kind in "biu":
    wrong = np.count_nonzero(got != want)
    return f"differs from jaxlib's in {wrong} of {want.size} elements" if wrong else None
  tolerance = tolerance or _TOLERANCES[8 * want.itemsize]
  got, want = got.astype(np.float64), want.astype(np.float64)
  if not np.isfinite(want).all():
    return "is not finite in jaxlib, so it can't be checked"
  error, size = np.linalg.norm(got - want), np.linalg.norm(want)
  if error <= tolerance * size:
    return None
  return f"is {error:.3g} away from jaxlib's, whose norm is {size:.3g}"
