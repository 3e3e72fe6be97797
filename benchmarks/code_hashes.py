"""Hashes the code that each benchmark program compiles to, for every processor and the GPU.

A refactoring is proven by an unchanged listing:

  python -m hlox.benchmarks.code_hashes > before.txt
  python -m hlox.benchmarks.code_hashes | diff before.txt -
"""

import argparse
from collections.abc import Iterator, Sequence
import hashlib
import pathlib

from hlox.benchmarks import measurement
from hlox.benchmarks.programs import sets
from hlox.xla.backends.cpu import compiler as cpu
from hlox.xla.backends.cpu import host
from hlox.xla.backends.gpu import compiler as gpu
from hlox.xla.backends.gpu import target
from hlox.xla.hlo.formats import parser
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.options import Options

_PROCESSORS = {"avx2": host.AVX2, "avx512": host.AVX512}


def listings(module: Module) -> dict[str, str]:
  """LLVM text for each processor, and PTX."""
  options = Options()
  code = {name: cpu.emit_llvm(module, options, machine) for name, machine in _PROCESSORS.items()}
  return code | {"ptx": gpu.emit_assembly(module, options, target.SM_90)}


def _programs(words: Sequence[str], files: Sequence[pathlib.Path]) -> Iterator[tuple[str, str]]:
  for path in files:
    yield path.stem, path.read_text()
  if words or not files:
    for programs in sets.select(words or ["all"]).values():
      for program in programs:
        yield program.name, measurement.hlo_text(measurement.lower(program))


def main(argv: Sequence[str] | None = None) -> None:
  flags = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  flags.add_argument("words", nargs="*", help="sets, families or programs (default: all)")
  flags.add_argument("--hlo", nargs="+", default=[], type=pathlib.Path, help="files of HLO text")
  flags.add_argument("--keep", type=pathlib.Path, help="a folder for the code, to see what differs")
  arguments = flags.parse_args(argv)
  for name, text in _programs(arguments.words, arguments.hlo):
    for kind, code in listings(parser.parse_module(text)).items():
      print(name, kind, hashlib.sha256(code.encode()).hexdigest()[:16], flush=True)
      if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
        (arguments.keep / f"{name}.{kind}").write_text(code)


if __name__ == "__main__":
  main()
