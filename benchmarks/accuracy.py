"""Prints the largest error of each math function in ULPs, for each target that runs here."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from hlox.cli import progress
from hlox.tests.codegen import sweeps
from hlox.xla.backends.cpu import host
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine

_BATCH = 1 << 18


def _batches(opcode: str, dtype: Any, options: argparse.Namespace) -> Iterator[list[Any]]:
  for seed in range(-(-options.samples // _BATCH)):
    yield sweeps.inputs(opcode, dtype, min(options.samples, _BATCH), seed)
  if dtype == np.float32 and opcode not in sweeps.BINARY:
    span = _BATCH * options.stride
    for start in range(0, 1 << 32, span):
      yield [sweeps.bit_patterns(dtype, start, min(start + span, 1 << 32), options.stride)]


def _worst_cases(
  opcode: str, element_type: et.ElementType, targets: list[Machine], options: argparse.Namespace
) -> list[tuple[float, str]]:
  """For each target, the largest error and the arguments that gave it."""
  functions = [sweeps.compile_function(opcode, element_type, target) for target in targets]
  worst = [(0.0, "")] * len(targets)
  for arguments in _batches(opcode, element_type.dtype, options):
    exact = sweeps.reference(opcode, arguments)
    for number, function in enumerate(functions):
      errors = sweeps.ulp_errors(function(*arguments), exact)
      place = np.argmax(errors)
      where = ", ".join(str(argument[place]) for argument in arguments)
      worst[number] = max(worst[number], (float(errors[place]), where))
  return worst


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("opcodes", nargs="*", help="the functions to measure (default: all)")
  parser.add_argument("--samples", type=int, default=1 << 22, help="for each function and type")
  parser.add_argument("--stride", type=int, default=251, help="also try every Nth f32; 1 for all")
  parser.add_argument("--where", action="store_true", help="show the worst arguments too")
  options = parser.parse_args()
  if unknown := set(options.opcodes) - set(sweeps.REFERENCES):
    parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join(sweeps.REFERENCES)}")
  targets = dict(reversed(host.runnable_machines().items()))
  columns = [f"{element_type} {name}" for element_type in (et.F32, et.F64) for name in targets]
  print(f"| Op | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
  for opcode in progress.track(options.opcodes or list(sweeps.REFERENCES)):
    cells = [
      f"{error:.2f} at {where}" if options.where else f"{error:.2f}"
      for element_type in (et.F32, et.F64)
      for error, where in _worst_cases(opcode, element_type, [*targets.values()], options)
    ]
    print(f"| {opcode} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
  main()
