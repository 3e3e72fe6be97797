"""Loads object code into the process."""

from collections.abc import Mapping, Sequence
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


def load(
  object_code: bytes, symbols: Mapping[str, int], more_objects: Sequence[bytes] = ()
) -> LoadedObject:
  """Links objects to each other, to `symbols`, and then to the process's, such as the C library."""
  llvm_driver.initialize()
  linker = llvm.JITLibraryBuilder().add_current_process()
  shared: list[elf.Symbol] = []
  for each in (object_code, *more_objects):
    shared += elf.global_symbols(elf.sections(each))
    linker.add_object_img(each)
  defined = {symbol.name for symbol in shared if symbol.is_defined}
  needed = {symbol.name for symbol in shared} - defined
  for name in defined:
    linker.export_symbol(name)
  for name in needed & symbols.keys():
    linker.import_symbol(name, symbols[name])
  # JITLink keeps an object's sections together, which the small code model relies on.
  engine = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
  try:
    return LoadedObject(engine, linker.link(engine, "program"))
  except RuntimeError as error:
    engine.close()
    missing = sorted(n for n in needed - symbols.keys() if not hasattr(ctypes.CDLL(None), n))
    cause = f"undefined symbols: {', '.join(missing)}" if missing else str(error)
    raise RuntimeError(f"cannot load compiled code: {cause}") from None
