"""Loads the proto formats on first use, so that importing the client loads no protobuf."""

import importlib
from types import ModuleType


def module_proto() -> ModuleType:
  return importlib.import_module("hlox.xla.hlo.proto")


def value_proto() -> ModuleType:
  return importlib.import_module("hlox.xla.hlo.value_proto")
