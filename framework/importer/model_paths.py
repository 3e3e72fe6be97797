"""Tells a SavedModel by its path, and says what to do with the models that are not one."""

import codecs
import contextlib
import os

from hlox.framework import errors

BINARY_OPENING = b"\x08\x01\x12"  # The version of its schema, and the start of a graph.

_GRAPH_FILES = ("saved_model.pb", "saved_model.pbtxt")
_OPENINGS = (BINARY_OPENING, b"saved_model_schema_version", b"meta_graphs")
_HDF5 = b"\x89HDF"
_KERAS_PARTS = ("config.json", "model.weights.h5")  # Of one that was saved as a folder.
_KERAS = (
  "this is a Keras model, which holds layers and no graph: "
  "load it in Keras, and `model.export(folder)` makes a SavedModel of it"
)


def is_model(path: str) -> bool:
  """Whether `graph_file` is the one to find a file there, or to say why it can't."""
  if os.path.isdir(path) or _opening(path).startswith(_OPENINGS) or _is_keras(path):
    return True
  # A frozen graph may have been given this name, and a damaged model may have lost its opening.
  has_variables = os.path.isdir(os.path.join(os.path.dirname(path), "variables"))
  return os.path.basename(path) in _GRAPH_FILES and has_variables and _opening(path)[:1] != b"\n"


def graph_file(path: str) -> str:
  """The saved_model.pb that `path` is or holds. Raises errors.OpError if there is none."""
  if not os.path.exists(path):
    raise errors.NotFoundError(f"{path}: there is no such file or folder")
  is_named_so = os.path.basename(path) in _GRAPH_FILES and not os.path.isdir(path)
  if is_named_so or _opening(path).startswith(_OPENINGS):
    return path
  for name in _GRAPH_FILES:
    if os.path.lexists(file := os.path.join(path, name)):
      return file
  if _is_keras(path):
    raise errors.InvalidArgumentError(f"{path}: {_KERAS}")
  if not os.path.isdir(path):
    raise errors.InvalidArgumentError(
      f"{path}: a SavedModel is a folder with saved_model.pb in it. "
      "For a GraphDef, use load_graph_def"
    )
  raise errors.NotFoundError(f"{os.path.join(path, _GRAPH_FILES[0])}: {_why_missing(path)}")


def _is_keras(path: str) -> bool:
  if os.path.isdir(path):
    return all(os.path.exists(os.path.join(path, name)) for name in _KERAS_PARTS)
  opening = _opening(path)
  return opening.startswith(_HDF5) or (path.lower().endswith(".keras") and opening[:2] == b"PK")


def _opening(path: str) -> bytes:
  """Of a regular file. Reading a pipe would use it up."""
  with contextlib.suppress(OSError):
    if os.path.isfile(path):
      with open(path, "rb") as file:
        return file.read(64).removeprefix(codecs.BOM_UTF8)
  return b""


def _why_missing(folder: str) -> str:
  if os.path.exists(os.path.join(folder, "saved_model.cpb")):
    return "the file is missing, and saved_model.cpb, a graph in chunks, is not supported"
  names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []
  inner = [x for x in names if os.path.exists(os.path.join(folder, x, _GRAPH_FILES[0]))]
  return "the file is missing" + (
    f", but {os.path.join(folder, inner[-1])} has one" if inner else ""
  )
