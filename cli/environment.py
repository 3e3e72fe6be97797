"""Checks the environment variables before any work, so that a bad one is named as the cause."""

import importlib
import os
import re

from hlox.cli.errors import UserError
from hlox.xla.python import gpu_client
from hlox.xla.service import disk_cache
from hlox.xla.service import flags

_DUMP_NAME = re.compile(r"[\w-]+\.\w+\.(\d\d\..+|input)\.hlo")


def check(program_path: str) -> None:
  try:
    dump_folder = flags.current().dump_to
    gpu_client.allocator_from_environment()
    disk_cache.from_environment()
  except ValueError as error:
    raise UserError(str(error)) from None
  threads = os.environ.get("HLOX_THREADS")
  if threads and not (threads.isdecimal() and int(threads) > 0):
    raise UserError(f"HLOX_THREADS must be a whole number from 1 up, but is {threads!r}")
  if dump_folder is not None:
    _check_dump_folder(dump_folder, program_path)


def load_cpu_compiler() -> None:
  """Loads LLVM, which HLOX_CPU is checked against."""
  importlib.import_module("hlox.xla.service.cpu")
  try:
    importlib.import_module("hlox.xla.backends.cpu.host").host_machine()
  except ValueError as error:
    raise UserError(str(error)) from None


def _check_dump_folder(folder: str, program_path: str) -> None:
  def refusal(reason: str) -> UserError:
    return UserError(f"XLA_FLAGS: --xla_dump_to={folder}: cannot write: {reason}")

  try:
    os.makedirs(folder, exist_ok=True)
  except OSError as error:
    raise refusal(str(error.strerror).lower()) from None
  if not os.access(folder, os.W_OK | os.X_OK):
    raise refusal("it is not writable")
  source = os.path.realpath("/dev/stdin" if program_path == "-" else program_path)
  source_folder, name = os.path.split(source)
  if source_folder == os.path.realpath(folder) and _DUMP_NAME.fullmatch(name):
    raise refusal(f"the input, {name}, is a dump there, which would be lost")
