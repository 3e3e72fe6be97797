"""Runs a list of passes, verifying, dumping and skipping as the options ask."""

from collections.abc import Callable, Iterator, Sequence
import contextlib
import dataclasses
import gc
import pathlib
import re

from hlox.profiler.internal._pywrap_traceme import TraceMe
from hlox.xla.hlo import errors
from hlox.xla.hlo import sizes
from hlox.xla.hlo import verifier
from hlox.xla.hlo.formats import printer
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.options import Options


@dataclasses.dataclass(frozen=True)
class Pass:
  """One step of a pipeline.

  Attributes:
    name: For dumps, errors and `Options.disabled_passes`. A pass may be listed several times.
    run: Returns a new module, or its argument if there was nothing to do. It is not run again on
      its own result.
    required: Whether back ends depend on it. Such a pass runs at level 0, and cannot be disabled.
      Any other is left out if it asks of a symbolic size what cannot be proved.
    guesses: Whether it compares sizes only to weigh costs, so that typical ones may stand in.
  """

  name: str
  run: Callable[[Module], Module]
  required: bool = False
  guesses: bool = False


class PassError(RuntimeError):
  """A pass made invalid HLO: a bug in the compiler, not in the program."""


def run(passes: Sequence[Pass], module: Module, options: Options, stage: str = "hlo") -> Module:
  """Runs `passes` in order. `stage` tells this list's dumps from those of other lists."""
  for step in passes:
    if step.required and step.name in options.disabled_passes:
      raise ValueError(f"the pass {step.name!r} is required, and cannot be disabled")
  _dump(module, options, f"{stage}.00.input")
  last_results: dict[str, Module] = {}
  for number, step in enumerate(passes, start=1):
    wanted = options.optimization_level > 0 and step.name not in options.disabled_passes
    if not (step.required or wanted) or last_results.get(step.name) is module:
      continue
    with traced(step.name, module):
      result = last_results[step.name] = _attempt(step, module)
    if result is not module:
      module = result
      _dump(module, options, f"{stage}.{number:02}.{step.name}")
      if options.verify:
        _verify(module, step)
  return module


def _attempt(step: Pass, module: Module) -> Module:
  try:
    with sizes.guessing() if step.guesses else contextlib.nullcontext():
      return step.run(module)
  except sizes.UndecidedError:
    if step.required:
      raise
    return module


def traced(name: str, module: Module) -> TraceMe:
  """Shows a pass, or any other stage of compiling `module`, in the profile."""
  return TraceMe(name, hlo_pass=name, hlo_module=module.name)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
  """Passes make many objects and few cycles. Each full collection would scan the caller's heap."""
  was_enabled = gc.isenabled()
  gc.disable()
  try:
    yield
  finally:
    if was_enabled:
      gc.enable()


def _verify(module: Module, step: Pass) -> None:
  try:
    verifier.verify(module)
  except errors.HloError as error:
    raise PassError(f"the pass {step.name!r} made invalid HLO: {error}") from error


def _dump(module: Module, options: Options, suffix: str) -> None:
  if options.dump_to is not None:
    folder = pathlib.Path(options.dump_to)
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"[^\w-]", "_", module.name)[:100]
    (folder / f"{stem}.{suffix}.hlo").write_text(printer.print_module(module))
