"""Checks cases against the interpreter, in another process, as an engine may crash or hang."""

import multiprocessing
from multiprocessing import connection
import traceback
from typing import NamedTuple, Self

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.fuzz.generator import Case
from hlox.xla.hlo import printer
from hlox.xla.interpreter import evaluator

# The error allowed in f32 and f64, for the sake of approximated functions.
_ULPS = 4
_PEER_ULPS = 16

# After these a zero may have either sign.
_LOSE_SIGN_OF_ZERO = ("dot", "convolution")


class Failure(NamedTuple):
  kind: str  # The same for failures that seem to have one cause.
  detail: str


class Checker:
  """Owns the process that runs the engine, and starts another if it dies."""

  def __init__(self, engine: str, timeout_seconds: float = 60) -> None:
    self._engine = engine
    self._timeout_seconds = timeout_seconds
    self._start()

  def __enter__(self) -> Self:
    return self

  def __exit__(self, *_: object) -> None:
    self._stop()

  def check(self, case: Case) -> Failure | None:
    try:
      self._pipe.send((printer.print_module(case.module), case.inputs))
      expected = evaluator.evaluate(case.module.entry, case.inputs)
      if not self._pipe.poll(self._timeout_seconds):
        self._restart()
        return Failure("hang", f"no result in {self._timeout_seconds} s")
      results = self._pipe.recv()
    except (EOFError, ConnectionError):
      self._process.join()
      status = self._process.exitcode
      self._restart()
      return Failure("crash", f"the process ended with status {status}")
    if isinstance(results, Failure):
      return results
    instructions = [i for c in case.module.computations() for i in c.instructions]
    signed_zeros = self._engine != engines.PEER and not any(
      i.opcode in _LOSE_SIGN_OF_ZERO or i.shape.type.is_complex for i in instructions
    )
    for index, (got, want) in enumerate(zip(results, expected, strict=True)):
      ulps = {1: 0, 2: 1}.get(want.itemsize, _PEER_ULPS if self._engine == engines.PEER else _ULPS)
      if difference := comparison.mismatch(got, want, ulps=ulps, signed_zeros=signed_zeros):
        return Failure("wrong", f"output {index}: {difference}")
    return None

  def _start(self) -> None:
    context = multiprocessing.get_context("spawn")
    self._pipe, far_end = context.Pipe()
    self._process = context.Process(target=_serve, args=(self._engine, far_end), daemon=True)
    self._process.start()
    far_end.close()

  def _stop(self) -> None:
    self._process.kill()
    self._process.join()
    self._pipe.close()

  def _restart(self) -> None:
    self._stop()
    self._start()


def _serve(engine: str, pipe: connection.Connection) -> None:
  while True:
    text, inputs = pipe.recv()
    try:
      pipe.send(engines.run(engine, text, inputs))
    except Exception as error:
      pipe.send(_describe(error))


def _describe(error: BaseException) -> Failure:
  while error.__cause__ is not None:
    error = error.__cause__
  frame = traceback.extract_tb(error.__traceback__)[-1]
  place = f"{frame.filename.rpartition('/')[2]}:{frame.lineno}"
  return Failure(f"{type(error).__name__} at {place}", " ".join(str(error).split())[:300])
