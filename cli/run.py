"""Compiles a program, runs it, and prints a summary of each result and the times taken."""

import argparse
from collections.abc import Callable, Sequence
import statistics
import sys
import time
from typing import Any

from hlox.cli import archives
from hlox.cli import check
from hlox.cli import errors
from hlox.cli import files
from hlox.cli import inputs
from hlox.cli import program as programs
from hlox.cli import summary
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.program import Program
from hlox.xla.python import xla_client


def add_arguments(parser: argparse.ArgumentParser) -> None:
  programs.add_arguments(parser)
  parser.add_argument(
    "--inputs",
    action="append",
    default=[],
    metavar="X.npz",
    help="the arguments, in the archive's order; may be repeated, and may be .npy files "
    "(default: random values)",
  )
  parser.add_argument("-o", "--output", metavar="Y.npz", help="save the results, in order")
  parser.add_argument(
    "--check", action="store_true", help="compare with the interpreter; exit with 1 if they differ"
  )
  parser.add_argument(
    "--repeat", type=_at_least(1), default=1, metavar="N", help="time N runs (default: 1)"
  )
  parser.add_argument(
    "--seed", type=_at_least(0), default=0, metavar="N", help="for the random values (default: 0)"
  )


def main(flags: argparse.Namespace) -> int:
  if flags.output is not None:
    files.check_output(flags.output, [flags.file, *flags.inputs])
  program = programs.load(flags.file)
  _refuse_the_impossible(program, flags)
  if flags.inputs:
    arguments = inputs.read(program, flags.inputs)
  else:
    arguments = inputs.random(program, flags.seed)
  backend = programs.backend_for(program, flags.backend)

  with programs.blaming(program.name):
    start = time.perf_counter()
    executable = program.compile(backend)
    compile_seconds = time.perf_counter() - start
    results, run_seconds = _execute(program, backend, executable, arguments, flags.repeat)
    verdict = _check(program, arguments, results) if flags.check else check.Verdict(True, [])

  lines = _describe(results)
  verb = "loaded" if program.is_stored_for(backend) else "compiled"
  lines.append(f"{verb} for {backend.platform} in {summary.duration(compile_seconds)}")
  lines.append(_describe_runs(run_seconds, "" if flags.inputs else f"seed {flags.seed}"))
  if verdict.agrees and flags.output is not None:
    archives.write_arrays(flags.output, results)
  stream = sys.stderr if flags.output in files.STANDARD_OUTPUT else sys.stdout
  print(*lines, sep="\n", file=stream)
  for line in verdict.lines:
    print(f"check: {line}", file=stream if verdict.agrees else sys.stderr)
  return 0 if verdict.agrees else errors.MISMATCH


def _refuse_the_impossible(program: Program, flags: argparse.Namespace) -> None:
  module = program.module
  opcodes = {i.opcode for computation in module.computations() for i in computation.instructions}
  count = sum(leaf.is_array for leaf in module.entry.root.shape.leaves())
  if program.request.num_replicas * program.request.num_partitions > 1:
    raise UserError(f"{program.name}: it was compiled for several devices; run it from Python")
  if "infeed" in opcodes:
    raise UserError(f"{program.name}: it would wait for an infeed, which only Python can supply")
  if flags.check and "rng" in opcodes:
    raise UserError(
      f"{program.name}: --check is impossible: each back end has its own `rng` values"
    )
  if (flags.output or "").endswith(".npy") and count != 1:
    raise UserError(f"{flags.output}: an .npy file holds one array, not {count}; name an .npz file")


def _execute(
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
  reference = program.compile(interpreter)
  return check.compare(
    program.module,
    arguments,
    results,
    lambda values: _execute(program, interpreter, reference, values)[0],
  )


def _describe(results: Sequence[Array]) -> list[str]:
  shapes = [summary.shape(result) for result in results]
  width, digits = max(map(len, shapes), default=0), len(str(len(results) - 1))
  return [
    f"result {number:{digits}}  {shape:{width}}  {summary.values(result)}"
    for number, (shape, result) in enumerate(zip(shapes, results))
  ]


def _describe_runs(seconds: Sequence[float], seed: str) -> str:
  source = f" on random inputs ({seed})" if seed else ""
  if len(seconds) == 1:
    return f"ran{source} in {summary.duration(seconds[0])}"
  return (
    f"ran {len(seconds):,} times{source}: median {summary.duration(statistics.median(seconds))}, "
    f"best {summary.duration(min(seconds))}, first {summary.duration(seconds[0])}"
  )


def _at_least(least: int) -> Callable[[str], int]:
  def parse(text: str) -> int:
    if not text.isdecimal() or int(text) < least:
      raise argparse.ArgumentTypeError(f"expected a whole number from {least} up, not {text!r}")
    return int(text)

  return parse
