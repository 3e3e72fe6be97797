"""Loads the proto formats on first use, so that importing the client loads no protobuf."""

import importlib
from types import ModuleType


def module_proto() -> ModuleType:
  return importlib.import_module("hlox.xla.hlo.formats.proto")


def value_proto() -> ModuleType:
  return importlib.import_module("hlox.xla.hlo.formats.value_proto")
