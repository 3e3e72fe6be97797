"""Turns LLVM text into object code or assembly, for any machine."""

from collections.abc import Iterator, Sequence
import contextlib
import ctypes
import functools
import os
import threading
from typing import Any

from llvmlite import binding as llvm

from hlox.xla.backends.common import side_by_side
from hlox.xla.machine.description import Machine

# Our value of each, and LLVM's default.
_OPTIONS = {
  # Strength reduction takes a third of the time, and addresses are already hoisted.
  "disable-lsr": (1, 0),
  # A select on data is as likely as not, so it must not be turned into a branch.
  "x86-cmov-converter": (0, 1),
}
_OPTIONS_LOCK = threading.RLock()
_IDLE_GENERATORS: dict[tuple[Machine, bool], list[Any]] = {}
_AS_OBJECT = 1

# A fork waits for other threads to leave LLVM, or its child could never enter. The hooks that run
# before it do so last first, which is the order in which a compilation takes these locks.
for _lock in (llvm.ffi.lib._lock._lock, _OPTIONS_LOCK):
  os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
  )


def compile_objects(
  llvm_texts: Sequence[str], machine: Machine, optimization_level: int = 2
) -> list[bytes]:
  """Compiles modules, side by side, to position-independent ELF objects.

  No middle end runs: the text is expected to be clean, explicitly vectorised SSA. Level 0 picks
  LLVM's fast code generator, and any other level its optimising one.
  """

  def compile_one(llvm_text: str) -> bytes:
    with _generator(machine, optimization_level > 0) as generator, _parsed(llvm_text) as module:
      return _emit_object(generator, module)

  with _code_generator_options():
    return side_by_side.apply(compile_one, llvm_texts)


def compile_object(llvm_text: str, machine: Machine, optimization_level: int = 2) -> bytes:
  return compile_objects([llvm_text], machine, optimization_level)[0]


def assembly(llvm_text: str, machine: Machine, optimization_level: int = 2) -> str:
  """The code that `compile_object` gives, as assembly text."""
  with (
    _code_generator_options(),
    _generator(machine, optimization_level > 0) as generator,
    _parsed(llvm_text) as module,
  ):
    return str(generator.emit_assembly(module))


@functools.cache
def initialize() -> None:
  llvm.initialize_all_targets()
  llvm.initialize_all_asmprinters()


def _emit_object(generator: Any, module: Any) -> bytes:
  """`generator.emit_object`, without the lock that llvmlite holds during each of its calls.

  LLVM asks only that threads share no context and no generator.
  """
  lib = llvm.ffi.lib
  with llvm.ffi.OutputString() as error:
    buffer = lib.LLVMPY_TargetMachineEmitToMemory._cfn(generator, module, _AS_OBJECT, error)
    if not buffer:
      raise RuntimeError(str(error))
  try:
    return ctypes.string_at(lib.LLVMPY_GetBufferStart(buffer), lib.LLVMPY_GetBufferSize(buffer))
  finally:
    lib.LLVMPY_DisposeMemoryBuffer(buffer)


@contextlib.contextmanager
def _generator(machine: Machine, optimize: bool) -> Iterator[Any]:
  """Lends a code generator that no other thread is using."""
  idle = _IDLE_GENERATORS.setdefault((machine, optimize), [])
  try:
    generator = idle.pop()
  except IndexError:
    generator = _new_generator(machine, optimize)
  yield generator
  idle.append(generator)


def _new_generator(machine: Machine, optimize: bool) -> Any:
  return llvm.Target.from_triple(machine.triple).create_target_machine(
    cpu=machine.cpu,
    features=",".join(f"+{feature}" for feature in sorted(machine.features)),
    opt=2 if optimize else 0,
    reloc="pic",
    codemodel="small",
  )


@contextlib.contextmanager
def _code_generator_options() -> Iterator[None]:
  """LLVM's options belong to the process, so they are put back for others who use llvmlite."""
  with _OPTIONS_LOCK:
    initialize()
    for name, (ours, _) in _OPTIONS.items():
      llvm.set_option("hlox", f"-{name}={ours}")
    try:
      yield
    finally:
      for name, (_, default) in _OPTIONS.items():
        llvm.set_option("hlox", f"-{name}={default}")


@contextlib.contextmanager
def _parsed(llvm_text: str) -> Iterator[Any]:
  # A context keeps every constant and type that it has seen, so each module gets its own.
  with llvm.create_context() as context, llvm.parse_assembly(llvm_text, context) as module:
    module.verify()  # The code generator aborts the process on a malformed module.
    yield module
