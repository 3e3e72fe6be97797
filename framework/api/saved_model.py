"""SavedModels, whose signatures are called as functions."""

from collections.abc import Iterable, Mapping
import os
from typing import Any, Self

import numpy as np

from hlox.framework.api import session as session_lib
from hlox.framework.importer import saved_model_reader
from hlox.framework.importer import signatures


class Signature:
  """A function of a model, from named arrays to named arrays. Threads may call it at once.

  Attributes:
    inputs: The name in the graph, the type and the shape of each.
    outputs: Likewise.
  """

  def __init__(
    self, name: str, definition: signatures.SignatureDef, session: session_lib.Session
  ) -> None:
    self.name = name
    self.inputs = definition.inputs
    self.outputs = definition.outputs
    self._defaults = definition.defaults
    self._fetches = [info.name for info in self.outputs.values()]
    self._session = session

  def __call__(self, /, *only: Any, **given: Any) -> dict[str, np.ndarray[Any, Any]]:
    """Takes each input by its name, which a signature of one input can do without."""
    if len(only) == len(self.inputs) == 1 and not given:
      given = dict(zip(self.inputs, only))
    elif only:
      raise TypeError(f"{self!r} takes its inputs by name")
    if given.keys() != self.inputs.keys():
      given = self._completed(given)
    feeds = {info.name: given[key] for key, info in self.inputs.items() if key in given}
    return dict(zip(self.outputs, self._session.run(self._fetches, feeds)))

  def __repr__(self) -> str:
    return f"{self.name}({_spell(self.inputs)}) -> ({_spell(self.outputs)})"

  def _completed(self, given: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := given.keys() - self.inputs.keys():
      raise TypeError(f"{self!r} has no input '{min(unknown)}'")
    if missing := self.inputs.keys() - given.keys() - self._defaults.keys():
      raise TypeError(f"{self!r} needs the input '{min(missing)}'")
    return {key: x for key, x in self._defaults.items() if x is not None} | dict(given)


class SavedModel:
  """A loaded model.

  Attributes:
    signatures: Its functions, by name.
    session: Runs them, and holds their tables and the variables that they write.
  """

  def __init__(self, model: saved_model_reader.Model, auto_jit: bool = True) -> None:
    self.session = start_session(model, auto_jit)
    self.signatures = {
      name: Signature(name, definition, self.session)
      for name, definition in model.signatures.items()
    }

  def close(self) -> None:
    self.session.close()

  def __enter__(self) -> Self:
    return self

  def __exit__(self, *_: object) -> None:
    self.close()


def start_session(model: saved_model_reader.Model, auto_jit: bool = True) -> session_lib.Session:
  """A session in which the model's variables are restored, and its tables filled."""
  session = session_lib.Session(model.graph, auto_jit)
  for name in model.setup:
    session.run(name)
  return session


def load_saved_model(
  path: str | os.PathLike[str], tags: Iterable[str] | None = None, auto_jit: bool = True
) -> SavedModel:
  """Loads a SavedModel of TensorFlow 1 or 2.

  Args:
    path: Its folder, or the saved_model.pb in that.
    tags: Those of the graph to load. The default is the only graph, or else the one for "serve".
    auto_jit: As for a Session.

  Raises:
    errors.OpError: It names the file that is missing or damaged.
  """
  return SavedModel(saved_model_reader.read(os.fspath(path), tags), auto_jit)


def _spell(infos: Mapping[str, signatures.TensorInfo]) -> str:
  def dims(shape: tuple[int | None, ...] | None) -> str:
    return "..." if shape is None else ",".join("?" if x is None else str(x) for x in shape)

  return ", ".join(f"{key}: {x.dtype.name.lower()}[{dims(x.shape)}]" for key, x in infos.items())
