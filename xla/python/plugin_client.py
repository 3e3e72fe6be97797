"""A back end over any PJRT plugin."""

from collections.abc import Mapping
import os

from hlox.xla.hlo import ir
from hlox.xla.python import _runtime
from hlox.xla.python.client import Client
from hlox.xla.service import executable
from hlox.xla.service.request import Request

Options = Mapping[str, bool | int | float | str]


class PluginClient(Client):
  """Loads a library that exports `GetPjrtApi`, which then compiles and runs the programs."""

  def __init__(self, path: str | os.PathLike[str], options: Options | None = None) -> None:
    options = dict(options or {})
    for name, value in options.items():
      if not isinstance(name, str) or not isinstance(value, bool | int | float | str):
        raise TypeError(
          f"a plugin's option is a bool, a number or a str, but {name!r} is {value!r}"
        )
    self._attach(_runtime.Client.load_plugin(os.fspath(path), options))

  def _compile(self, module: ir.Module, request: Request) -> _runtime.LoadedExecutable:
    return self._native.compile_proto(executable.protos().to_proto_bytes(module), request)
