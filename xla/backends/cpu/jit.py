"""Loads object code into the process."""

from collections.abc import Mapping
import ctypes
from typing import Any

from llvmlite import binding as llvm

from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.cpu import elf


class LoadedObject:
  """Object code in executable memory, which stays there until `close` or garbage collection."""

  def __init__(self, engine: Any, library: Any) -> None:
    self._engine = engine
    self._library = library

  def address(self, name: str) -> int:
    """The address of a function or variable that has external linkage."""
    if self._library.closed:
      raise RuntimeError(f"cannot look up {name!r}: the code has been unloaded")
    try:
      return int(self._library[name])
    except KeyError:
      raise RuntimeError(f"the compiled code defines no symbol {name!r}") from None

  def close(self) -> None:
    """Frees the code. Nothing may be running it."""
    self._library.close()
    self._engine.close()

  def __del__(self, _is_shutting_down: Any = llvm.ffi._is_shutting_down) -> None:
    if not _is_shutting_down():
      self.close()


def load(object_code: bytes, symbols: Mapping[str, int]) -> LoadedObject:
  """Links an object against `symbols` and then the process's own, such as the C library's."""
  llvm_driver.initialize()
  shared = list(elf.global_symbols(elf.sections(object_code)))
  linker = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
  for name, is_defined, _ in shared:
    if is_defined:
      linker.export_symbol(name)
    elif name in symbols:
      linker.import_symbol(name, symbols[name])
  # JITLink keeps an object's sections together, which the small code model relies on.
  engine = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
  try:
    return LoadedObject(engine, linker.link(engine, "program"))
  except RuntimeError as error:
    engine.close()
    missing = [
      name
      for name, is_defined, _ in shared
      if not is_defined and name not in symbols and not hasattr(ctypes.CDLL(None), name)
    ]
    cause = f"undefined symbols: {', '.join(missing)}" if missing else str(error)
    raise RuntimeError(f"cannot load compiled code: {cause}") from None
