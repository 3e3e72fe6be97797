"""Reads the program that the user names, whichever kind of file holds it, and compiles it."""

import argparse
from collections.abc import Iterator
import contextlib
import dataclasses
import importlib
import re
from typing import Any

from hlox.cli import environment
from hlox.cli import file_kinds
from hlox.cli import progress
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.file_kinds import Kind
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.python import stablehlo
from hlox.xla.python import xla_client
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

_KINDS = (
  "HLO text, StableHLO, a binary HloModuleProto, a serialized jax.export, "
  "or an executable from `hlox compile`"
)
# The files that are likeliest to be given by mistake.
_MISTAKES = {
  Kind.EMPTY: f"the file is empty; expected {_KINDS}",
  Kind.ARRAY: "this is an array, not a program; arrays go after --inputs",
  Kind.ARCHIVE: "this is an archive, not a program; arrays go after --inputs",
  Kind.COMPRESSED: "this file is compressed; unpack it with gunzip",
  Kind.GRAPH: "this is a TensorFlow graph, which is compiled as it runs; use `hlox run`",
  Kind.PROFILE: "this is a saved profile, not a program; use `hlox profile`",
}


@dataclasses.dataclass(frozen=True)
class Program:
  """A verified program.

  Attributes:
    name: Its file's name, for messages.
    computation: Its HLO, not yet optimised.
    text: The file's contents, if they are HLO text.
    executable: The file's contents, if they are a stored executable.
    platform: The back end that the stored executable is for.
    request: The options that the stored executable was compiled with.
  """

  name: str
  computation: xla_client.XlaComputation
  text: str = ""
  executable: bytes = b""
  platform: str | None = None
  request: Request = dataclasses.field(default_factory=Request)

  @property
  def module(self) -> ir.Module:
    return self.computation.module

  def is_stored_for(self, backend: Any) -> bool:
    return bool(backend.platform == self.platform)

  def compile(self, backend: Any) -> Any:
    if self.executable:  # Another back end compiles its HLO again, with its options.
      return backend.deserialize_executable(self.executable)
    return backend.compile(self.computation)

  def place_of(self, parameter: ir.Instruction) -> str:
    """`file:line:column` of one of the entry's parameters, or `file` if that isn't known."""
    entry = re.escape(self.module.entry.name)
    start = re.search(rf"^[ \t]*(ENTRY\s+)?%?{entry}\s*[({{]", self.text, re.MULTILINE)
    definition = re.compile(rf"(?<![\w.%-])%?{re.escape(parameter.name)}\s*=[^\n]*parameter\(")
    if not start or not (found := definition.search(self.text, start.end())):
      return self.name
    line = self.text.count("\n", 0, found.start()) + 1
    column = found.start() - self.text.rfind("\n", 0, found.start())
    return f"{self.name}:{line}:{column}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
  """Adds the arguments that every command on a program has."""
  parser.add_argument("file", metavar="FILE", help=f"{_KINDS}; - for standard input")
  parser.add_argument(
    "--backend",
    metavar="NAME",
    help="cpu, gpu or interpreter (default: the best available, or a stored executable's own)",
  )


def backend_for(program: Program, name: str | None) -> Any:
  """Starts the back end, so that loading LLVM isn't counted in the program's compile time."""
  with blaming("--backend"):
    backend = xla_client.get_local_backend(program.platform if name is None else name)
  if backend.platform == "cpu":
    environment.load_cpu_compiler()
  return backend


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
  """Reports the client's errors as faults of the file or option called `name`."""
  try:
    yield
  except RuntimeError as error:
    has_place = isinstance(error, HloError) and error.place
    raise UserError(str(error) if has_place else f"{name}: {error}") from None


def parse(name: str, data: bytes) -> Program:
  return load(identify(name, data))


def identify(name: str, data: bytes) -> File:
  with blaming(name), progress.showing(f"reading {name}"):
    return file_kinds.identify(name, data)


def load(file: File) -> Program:
  name = file.name
  if file.module:
    return Program(name, xla_client.XlaComputation(file.module), file.text)
  with blaming(name), progress.showing(f"reading {name}"):
    if file.kind in _MISTAKES:
      raise HloError(_MISTAKES[file.kind])
    if file.kind is Kind.EXECUTABLE:
      stored = stored_form.decode(file.data)
      computation = xla_client.XlaComputation(stored.sections["module"])
      return Program(name, computation, "", file.data, stored.platform, stored.request)
    if file.kind is Kind.STABLEHLO:
      return Program(name, _read_stablehlo(file.text.encode() or file.data))
    if file.kind is Kind.JAX_EXPORT:
      return Program(name, xla_client.computation_from_jax_export(file.data))
    return Program(name, _read_proto(file.data))


def _read_stablehlo(code: bytes) -> xla_client.XlaComputation:
  reader = importlib.import_module("hlox.xla.python.export.reader")
  if reader.has_open_arguments(code):
    return xla_client.XlaComputation(reader.read(code))
  return _read_proto(stablehlo.to_hlo_proto(code))


def _read_proto(data: bytes) -> xla_client.XlaComputation:
  try:
    return xla_client.XlaComputation(data)
  except HloError as error:
    if "not a serialized" in error.message:
      raise HloError(f"this file is damaged or of an unknown kind; expected {_KINDS}") from None
    raise
