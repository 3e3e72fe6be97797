"""Prints the largest error of each math function in ULPs, for each target that runs here."""

import argparse

import numpy as np

from hlox.tests.codegen import sweeps
from hlox.xla.backends.cpu import host
from hlox.xla.codegen.llvm.target import Target
from hlox.xla.hlo import element_type as et

_BATCH = 1 << 18


def _worst_cases(
  opcode: str, element_type: et.ElementType, targets: list[Target], samples: int
) -> list[tuple[float, str]]:
  """For each target, the largest error and the arguments that gave it."""
  functions = [sweeps.compile_function(opcode, element_type, target) for target in targets]
  worst = [(0.0, "")] * len(targets)
  for seed in range(-(-samples // _BATCH)):
    arguments = sweeps.inputs(opcode, element_type.dtype, min(samples, _BATCH), seed)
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
  parser.add_argument("--where", action="store_true", help="show the worst arguments too")
  options = parser.parse_args()
  if unknown := set(options.opcodes) - set(sweeps.REFERENCES):
    parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join(sweeps.REFERENCES)}")
  targets = dict(reversed(host.runnable_targets().items()))
  columns = [f"{element_type} {name}" for element_type in (et.F32, et.F64) for name in targets]
  print(f"| Op | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
  for opcode in options.opcodes or sweeps.REFERENCES:
    cells = [
      f"{error:.2f} at {where}" if options.where else f"{error:.2f}"
      for element_type in (et.F32, et.F64)
      for error, where in _worst_cases(opcode, element_type, [*targets.values()], options.samples)
    ]
    print(f"| {opcode} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
  main()
