"""Compiles a program or a TensorFlow GraphDef, runs it, and prints its results and times."""

import argparse
from collections.abc import Callable, Sequence
import importlib
import time
from typing import Any

from hlox.cli import check
from hlox.cli import devices
from hlox.cli import environment
from hlox.cli import files
from hlox.cli import inputs
from hlox.cli import program as programs
from hlox.cli import progress
from hlox.cli import report
from hlox.cli import summary
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import Kind
from hlox.cli.program import Program
from hlox.xla.hlo import symbolic
from hlox.xla.python import xla_client


def add_arguments(parser: argparse.ArgumentParser) -> None:
  programs.add_arguments(parser)
  parser.add_argument(
    "--inputs",
    action="append",
    default=[],
    metavar="X.npz",
    help="the arguments, named after the parameters or placeholders, or else in order; may be "
    "repeated, and may be .npy files (default: random values)",
  )
  inputs.add_size_argument(parser.add_argument)
  parser.add_argument(
    "--fetch",
    action="append",
    default=[],
    metavar="NODE[:N]",
    help="what to compute of a graph; may be repeated (default: the nodes that no other reads)",
  )
  parser.add_argument("-o", "--output", metavar="Y.npz", help="save the results, in order")
  parser.add_argument(
    "--check",
    action="store_true",
    help="compare with the interpreter, or a graph's unclustered run; exit with 1 if they differ",
  )
  parser.add_argument(
    "--repeat", type=at_least(1), default=1, metavar="N", help="time N runs (default: 1)"
  )
  parser.add_argument(
    "--seed", type=at_least(0), default=0, metavar="N", help="for the random values (default: 0)"
  )


def main(flags: argparse.Namespace) -> int:
  environment.check(flags.file)
  if flags.output is not None:
    files.check_output(flags.output, [flags.file, *flags.inputs])
  name = files.display_name(flags.file)
  file = programs.identify(name, files.read(flags.file))
  if file.kind is Kind.GRAPH:
    if flags.size:
      raise UserError(f"--size: {name} is a graph, whose sizes come from --inputs")
    return int(importlib.import_module("hlox.cli.run_graph").main(flags, name, file.data))
  program = programs.load(file)
  if flags.fetch:
    raise UserError(f"--fetch: {name} is not a TensorFlow graph")
  _refuse_the_impossible(program, flags)
  arguments = inputs.choose(program, flags, flags.seed)
  backend = programs.backend_for(program, flags.backend)

  with programs.blaming(program.name), progress.showing(f"compiling {name}") as update:
    start = time.perf_counter()
    executable = program.compile(backend)
    compile_seconds = time.perf_counter() - start
    update(f"running {name}")
    results, run_seconds = execute(program, backend, executable, arguments, flags.repeat)
    update(f"checking {name}")
    verdict = _check(program, arguments, results) if flags.check else check.Verdict(True, [])

  digits = len(str(len(results) - 1))
  labels = [f"result {number:{digits}}" for number in range(len(results))]
  verb = "loaded" if program.is_stored_for(backend) else "compiled"
  compiling = f"{verb} for {backend.platform} in {summary.duration(compile_seconds)}"
  if values := inputs.sizes_of(program, arguments):
    compiling += f"\nsizes: {', '.join(f'{s.text} = {value}' for s, value in values.items())}"
  return report.finish(flags, labels, results, compiling, run_seconds, verdict)


def refuse_what_needs_python(program: Program) -> None:
  devices.require_one(program)
  if _has(program, "infeed"):
    raise UserError(f"{program.name}: it would wait for an infeed, which only Python can supply")


def _has(program: Program, opcode: str) -> bool:
  return any(i.opcode == opcode for c in program.module.computations() for i in c.instructions)


def _refuse_the_impossible(program: Program, flags: argparse.Namespace) -> None:
  refuse_what_needs_python(program)
  if flags.check and _has(program, "rng"):
    raise UserError(
      f"{program.name}: --check is impossible: each back end has its own `rng` values"
    )
  count = sum(leaf.is_array for leaf in program.module.entry.root.shape.leaves())
  report.check_capacity(flags.output, count)


def execute(
  program: Program, backend: Any, executable: Any, arguments: Sequence[Array], repeat: int = 1
) -> tuple[list[Array], list[float]]:
  """The arrays of the last run's result, and the seconds of each run."""
  module = program.module
  seconds: list[float] = []
  for _ in range(repeat):
    if not seconds or module.aliases or module.donors:  # A run uses up what is donated to it.
      buffers = _to_device(program, backend, arguments)
    outputs: list[Any] = []  # Frees the last results, so that this run can reuse their memory.
    start = time.perf_counter()
    outputs = executable.execute(buffers)
    for output in outputs:
      output.block_until_ready()
    seconds.append(time.perf_counter() - start)
  leaves = module.entry.root.shape.leaves()
  return [output.to_py() for output, leaf in zip(outputs, leaves) if leaf.is_array], seconds


def _to_device(program: Program, backend: Any, arguments: Sequence[Array]) -> list[Any]:
  arrays = iter(arguments)
  return [
    backend.buffer_from_pyval(next(arrays), force_copy=True) if leaf.is_array else _token(backend)
    for parameter in program.module.entry.parameters
    for leaf in parameter.shape.leaves()
  ]


def _token(backend: Any) -> Any:
  """Only a program can make one."""
  maker = xla_client.XlaComputation.from_hlo_text("ENTRY e { t = token[] after-all() }")
  return backend.compile(maker).execute([])[0]


def _check(program: Program, arguments: Sequence[Array], results: Sequence[Array]) -> check.Verdict:
  interpreter = xla_client.get_local_backend("interpreter")
  if values := inputs.sizes_of(program, arguments):
    static = symbolic.specialize(program.module, values)
    program = Program(program.name, xla_client.XlaComputation(static))
  reference = program.compile(interpreter)
  return check.compare(
    program.module,
    arguments,
    results,
    lambda values: execute(program, interpreter, reference, values)[0],
  )


def at_least(least: int) -> Callable[[str], int]:
  def parse(text: str) -> int:
    if not text.isdecimal() or int(text) < least:
      raise argparse.ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
    return int(text)

  return parse
