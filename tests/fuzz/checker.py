"""Checks an engine's results for a case against the interpreter's."""

import functools

from hlox.tests import comparison
from hlox.tests import engines
from hlox.tests.fuzz import isolation
from hlox.tests.fuzz.generator import Case
from hlox.tests.fuzz.isolation import Failure
from hlox.xla.backends.cpu import host
from hlox.xla.hlo.formats import printer
from hlox.xla.interpreter import evaluator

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
      return results
    instructions = [i for c in case.module.computations() for i in c.instructions]
    signed_zeros = self._engine not in engines.PEERS and not any(
      i.opcode in _LOSE_SIGN_OF_ZERO or i.shape.type.is_complex for i in instructions
    )
    for index, (got, want) in enumerate(zip(results, expected, strict=True)):
      ulps = {1: 0, 2: 1}.get(want.itemsize, _PEER_ULPS if self._engine in engines.PEERS else _ULPS)
      if difference := comparison.mismatch(got, want, ulps=ulps, signed_zeros=signed_zeros):
        return Failure("wrong", f"output {index}: {difference}")
    return None
