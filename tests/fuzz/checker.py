"""Checks an engine's results for a case against the interpreter's."""

import functools

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.fuzz import isolation
from hlox.tests.fuzz import symbols
from hlox.tests.fuzz.generator import Case
from hlox.tests.fuzz.isolation import Failure
from hlox.tests.fuzz.scope import Array
from hlox.xla.backends.cpu import host
from hlox.xla.hlo import symbolic
from hlox.xla.hlo import verifier
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import printer
from hlox.xla.interpreter import evaluator
from hlox.xla.python import xla_client

# The error allowed in f32 and f64, for the sake of approximated functions.
_ULPS = 4
_PEER_ULPS = 16

# After these a zero may have either sign.
_LOSE_SIGN_OF_ZERO = ("dot", "dot-general", "scaled-dot", "convolution")


def guarded_environments() -> list[dict[str, str]]:
  """Each instruction set that runs here, with guard pages after buffers and before them."""
  names = [name for name in host.runnable_machines() if name in host.X86_MACHINES] or [""]
  sides = ("after", "before")
  return [{"HLOX_CPU": name, "HLOX_GUARD_PAGES": side} for side in sides for name in names]


class Checker(isolation.Worker):
  def __init__(self, engine: str, environment: dict[str, str] | None = None) -> None:
    super().__init__(functools.partial(engines.run, engine), environment=environment)
    self._engine = engine

  def check(self, case: Case) -> Failure | None:
    expected = []
    results = self.call(
      printer.print_module(case.module),
      case.inputs,
      meanwhile=lambda: expected.extend(evaluator.evaluate(case.module.entry, case.inputs)),
    )
    if isinstance(results, Failure):
      if self._engine == engines.GPU:  # After a kernel faults, CUDA fails every later call.
        self.restart()
      return results
    return _compare(self._engine, case, results, expected)


def _compare(
  engine: str, case: Case, results: list[Array], expected: list[Array]
) -> Failure | None:
  instructions = [i for c in case.module.computations() for i in c.instructions]
  signed_zeros = engine not in engines.PEERS and not any(
    i.opcode in _LOSE_SIGN_OF_ZERO or i.shape.type.is_complex for i in instructions
  )
  for index, (got, want) in enumerate(zip(results, expected, strict=True)):
    ulps = {1: 0, 2: 1}.get(want.itemsize, _PEER_ULPS if engine in engines.PEERS else _ULPS)
    if difference := comparison.mismatch(got, want, ulps=ulps, signed_zeros=signed_zeros):
      return Failure("wrong", f"output {index}: {difference}")
  return None


class SymbolicChecker(isolation.Worker):
  """Compiles a case once, and checks each of its runs. One that is invalid must be refused.

  Attributes:
    runs: How many runs have agreed with the interpreter.
    refusals: How many were rightly refused.
  """

  def __init__(self, engine: str, environment: dict[str, str] | None = None) -> None:
    super().__init__(functools.partial(_run_each, engine), environment=environment)
    self._engine = engine
    self.runs = self.refusals = 0

  def check(self, case: Case) -> Failure | None:
    inputs, expected = [case.inputs_of(run) for run in case.runs], []
    results = self.call(
      printer.print_module(case.module),
      inputs,
      meanwhile=lambda: expected.extend(
        map(functools.partial(_interpret, case), case.runs, inputs)
      ),
    )
    if isinstance(results, Failure):
      return results
    for run, got, want in zip(case.runs, results, expected, strict=True):
      if isinstance(got, str) != isinstance(want, str):
        failure = Failure("refused", got) if isinstance(got, str) else Failure("accepted", want)
      else:
        failure = None if isinstance(got, str) else _compare(self._engine, case, got, want)
      if failure:
        return Failure(failure.kind, f"{failure.detail} ({describe(run)})")
      self.refusals += isinstance(got, str)
      self.runs += not isinstance(got, str)
    return None


def describe(run: symbols.Run) -> str:
  return ", ".join(f"{symbol.text} = {value}" for symbol, value in run.items())


def _interpret(case: Case, run: symbols.Run, inputs: list[Array]) -> list[Array] | str:
  try:
    module = symbolic.specialize(case.module, run)
  except HloError as error:
    return error.message
  verifier.verify(module)
  return list(evaluator.evaluate(module.entry, inputs))


def _run_each(engine: str, text: str, runs: list[list[Array]]) -> list[list[Array] | str]:
  """The results of each run, or why it was refused."""
  execute, results = engines.compile(engine, text), []
  for inputs in runs:
    try:
      results.append(execute(inputs))
    except xla_client.XlaRuntimeError as error:
      if "invalid argument" not in str(error).lower().replace("_", " "):
        raise
      results.append(str(error))
  return results
