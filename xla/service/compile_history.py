"""Tells the profiler who asked for a compilation, and how it differs from the one before it."""

import collections
from collections.abc import Sequence
import sys
import threading
import traceback
import types
from typing import NamedTuple
import zlib

from hlox.xla.hlo import ir
from hlox.xla.hlo.attributes import Stack
from hlox.xla.hlo.shape import Shape
from hlox.xla.service import user_code
from hlox.xla.service.request import Request

_MOST_FUNCTIONS = 256
_MOST_CHANGES = 3
_COMPARED_ELEMENTS = 4096  # Of a large constant.


class _Op(NamedTuple):
  """An instruction, without the references that would keep its module alive."""

  opcode: str
  shape: Shape
  settings: str
  stack: Stack


class _Version(NamedTuple):
  arguments: Sequence[tuple[str, str]]  # Each one's name and shape.
  ops: Sequence[_Op]
  request: Request


_lock = threading.Lock()
_latest = collections.OrderedDict[str, _Version]()


def describe(module: ir.Module, request: Request) -> dict[str, str | int]:
  """The stats `source`, `identity`, `eager` and `reason` of a compilation that this thread begins.

  It remembers the module, so call it only while a profiler is on.
  """
  frame = _asking_frame()
  callers = user_code.running(frame)
  source = user_code.blame(callers)
  version = _Version(_arguments(module), _ops(module), request)
  function = _traced_function(version.ops, callers)
  # A library's eager ops all have the user's one line, so the whole stack tells them apart.
  identity = f"{module.name} {function or zlib.crc32(ascii(callers).encode())}"
  with _lock:
    earlier = _latest.pop(identity, None)
    _latest[identity] = version
    if len(_latest) > _MOST_FUNCTIONS:
      _latest.popitem(last=False)
  stats: dict[str, str | int] = {"source": source, "identity": identity}
  if not function and any(user_code.package_of(f) == "jax" for f, _ in traceback.walk_stack(frame)):
    stats["eager"] = 1
  if earlier:
    stats["reason"] = _reason(earlier, version)
  return stats


def _asking_frame() -> types.FrameType:
  """Some releases of JAX compile on a thread of their own, while the caller's thread waits."""
  own = sys._getframe()
  waiting = (
    frame
    for frame in sys._current_frames().values()
    if user_code.package_of(frame) == "jax" and "compile" in frame.f_code.co_name
  )
  is_the_users = not all(user_code.is_library(frame.file) for frame in user_code.running(own))
  return own if is_the_users else next(waiting, own)


def _arguments(module: ir.Module) -> list[tuple[str, str]]:
  """JAX names each after its place in the function's signature, such as `batch['tokens']`."""
  return [
    ((p.metadata and p.metadata.op_name) or f"argument {number}", _text(p.shape))
    for number, p in enumerate(module.entry.parameters)
  ]


def _text(shape: Shape) -> str:
  return str(shape.without_layout())


def _ops(module: ir.Module) -> list[_Op]:
  ops: list[_Op] = []
  for computation in module.computations():
    # A constant has no line of its own.
    stacks = {
      x: op.metadata.stack for op in computation.instructions if op.metadata for x in op.operands
    }
    for op in computation.instructions:
      stack = (op.metadata and op.metadata.stack) or stacks.get(op, ())
      ops.append(_Op(op.opcode, op.shape, _settings(op), stack))
  return ops


def _settings(op: ir.Instruction) -> str:
  if op.opcode != "constant":
    return str([value for name, value in op.attrs.items() if name not in ir.CALLEE_ATTRIBUTES])
  literal = op.attrs["literal"]
  if not op.shape.is_array:
    return ""
  if op.shape.size == 1:
    return str(literal.flat[0])
  return str(zlib.crc32(literal.flat[:_COMPARED_ELEMENTS].tobytes()))


def _traced_function(ops: Sequence[_Op], callers: Stack) -> str:
  """The outermost function of the user's that made an op, and has returned."""
  still_running = {(frame.file, frame.function) for frame in callers}
  for stack in dict.fromkeys(op.stack for op in reversed(ops)):  # The entry's ops come first.
    for file, line, function in reversed(user_code.tidy(stack)):
      if not user_code.is_library(file) and (file, function) not in still_running:
        return f"{file}:{line}" if function.endswith("<lambda>") else f"{file}:{function}"
  return ""


def _reason(old: _Version, new: _Version) -> str:
  if changes := _changed_arguments(old.arguments, new.arguments):
    more = len(changes) - _MOST_CHANGES
    return "; ".join(changes[:_MOST_CHANGES] + [f"and {more} more"] * (more > 0))
  if change := _changed_op(old.ops, new.ops):
    return f"a static argument or a captured value changed: {change}"
  if old.request != new.request:
    return "the devices or the compiler's options changed"
  return (
    "nothing changed in the program: the function was made anew, or an argument is another kind "
    "of array (NumPy's, weakly typed, or placed elsewhere)"
  )


def _changed_arguments(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> list[str]:
  # An eager op's arguments may all have one name.
  if len(old) == len(new) and len(dict(old)) < len(old):
    pairs = enumerate(zip(old, new))
    return [f"argument {n} went from {a[1]} to {b[1]}" for n, (a, b) in pairs if a[1] != b[1]]
  before, after = dict(old), dict(new)
  return [
    *(
      f"{name} went from {before[name]} to {shape}"
      for name, shape in after.items()
      if before.get(name, shape) != shape
    ),
    *(f"{name} is new" for name in after if name not in before),
    *(f"{name} is gone" for name in before if name not in after),
  ]


def _changed_op(old: Sequence[_Op], new: Sequence[_Op]) -> str:
  for before, after in zip(old, new):
    if before[:3] == after[:3]:
      continue
    if before.opcode != after.opcode:
      change = f"{before.opcode} became {after.opcode}"
    elif before.shape != after.shape:
      change = f"{after.opcode} went from {_text(before.shape)} to {_text(after.shape)}"
    elif after.opcode == "constant" and after.shape.size == 1:
      change = f"a constant went from {before.settings} to {after.settings}"
    else:
      change = f"{after.opcode} {_text(after.shape)} is different"
    source = user_code.blame(after.stack).rpartition("/")[2]
    return f"{change} at {source}" if source else change
  return f"{len(old)} ops became {len(new)}" if len(old) != len(new) else ""
