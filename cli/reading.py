"""Opens the FILE of a command, which may be a SavedModel's folder, and tells its kind."""

import argparse
from collections.abc import Callable
import sys

from hlox.cli import errors
from hlox.cli import files
from hlox.cli import inputs
from hlox.cli import program as programs
from hlox.cli.archives import Array
from hlox.cli.errors import UserError
from hlox.cli.file_kinds import File
from hlox.cli.file_kinds import Kind
from hlox.framework import errors as graph_errors
from hlox.framework.importer import model_paths
from hlox.xla.hlo.formats import literal_text
from hlox.xla.hlo.shape import Shape


def add_signature_argument(add: Callable[..., object]) -> None:
  add("--signature", metavar="NAME", help="of a SavedModel (default: serving_default)")


def add_fill_argument(add: Callable[..., object]) -> None:
  add(
    "--fill-constants",
    action="store_true",
    help="give random values to the constants that HLO text has left out as {...}",
  )


def saved_model(path: str, flags: argparse.Namespace) -> File | None:
  """None if it is some other file."""
  if path == "-" or not model_paths.is_model(path):
    if flags.signature is not None:
      raise UserError(f"--signature: {files.display_name(path)} is not a SavedModel")
    return None
  try:
    return File(path, b"", Kind.GRAPH, saved_model=model_paths.graph_file(path))
  except graph_errors.OpError as error:
    raise UserError(str(error)) from None


def read(path: str, flags: argparse.Namespace) -> File:
  if model := saved_model(path, flags):
    return model
  name, filled = files.display_name(path), []
  seed, may_fill = getattr(flags, "seed", 0), getattr(flags, "fill_constants", None)

  def fill(shape: Shape) -> Array:
    filled.append(shape)
    return inputs.random_arrays(name, [shape], (seed, len(filled)))[0]

  try:
    file = programs.identify(name, files.read(path), fill if may_fill else None)
  except UserError as error:
    if may_fill is False and literal_text.LEFT_OUT in str(error):
      raise UserError(f"{error}; --fill-constants makes some up") from None
    raise
  if filled:
    print(
      f"note: {name} leaves out {errors.count(len(filled), 'constant')} as {{...}}, now filled "
      f"with random values (seed {seed}): the results are not the original program's",
      file=sys.stderr,
    )
  return file
