"""Runs one elementwise op over NumPy arrays, for tests and for measuring accuracy."""

from collections.abc import Mapping, Sequence
import ctypes
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hlox.xla.backends.common import llvm_driver
from hlox.xla.backends.cpu import jit
from hlox.xla.codegen.llvm import builder as llvm
from hlox.xla.codegen.llvm import elementwise
from hlox.xla.hlo import element_type as et
from hlox.xla.machine.description import Machine

_MOST_LANES = 64


class Op(NamedTuple):
  """An op and its types. `known` gives the operands that are constants, by position."""

  opcode: str
  operand_types: Sequence[et.ElementType]
  result_type: et.ElementType
  attrs: Mapping[str, Any] = {}
  known: Mapping[int, float] = {}


def loop_text(op: Op, target: Machine, lanes: int) -> str:
  """A module whose `run(count, result, operands...)` applies the op, `lanes` elements at a time."""
  builder = llvm.Builder(llvm.Module(target))
  builder.lines += ["entry:", "br label %loop", "loop:", "%i = phi i64 [0, %entry], [%next, %last]"]

  def place(array: str, element_type: et.ElementType) -> tuple[str, str]:
    stored = et.U8 if element_type is et.PRED else element_type
    address = builder.assign(f"getelementptr {llvm.type_text(stored)}, ptr {array}, i64 %i")
    return llvm.type_text(stored, lanes), f"ptr {address}, align 1"

  operands = []
  for number, element_type in enumerate(op.operand_types):
    if number in op.known:
      operands.append(llvm.constant(element_type, op.known[number], lanes))
      continue
    text, address = place(f"%x{number}", element_type)
    ref = builder.assign(f"load {text}, {address}")
    if element_type is et.PRED:
      ref = builder.assign(f"icmp ne {text} {ref}, zeroinitializer")
    operands.append(elementwise.from_memory(builder, llvm.Value(element_type, lanes, ref)))
  result = elementwise.emit(builder, op.opcode, operands, op.result_type, op.attrs)
  assert (result.type, result.lanes) == (op.result_type, lanes)
  result = elementwise.to_memory(builder, result)
  text, address = place("%result", op.result_type)
  ref = builder.assign(f"zext {result} to {text}") if result.type is et.PRED else result.ref
  builder.lines += [
    f"store {text} {ref}, {address}",
    "br label %last",
    "last:",
    f"%next = add i64 %i, {lanes}",
    "%more = icmp ult i64 %next, %count",
    "br i1 %more, label %loop, label %exit",
    "exit:",
    "ret void",
  ]
  parameters = ["i64 %count", "ptr %result", *[f"ptr %x{i}" for i in range(len(operands))]]
  builder.define("run", "void", parameters, linkage="")
  return builder.module.text()


class Runner:
  """The compiled loop of one op."""

  def __init__(self, op: Op, target: Machine, lanes: int, optimization_level: int = 2) -> None:
    self._op = op
    text = loop_text(op, target, lanes)
    self._code = jit.load(llvm_driver.compile_object(text, target, optimization_level), {})
    pointers = [ctypes.c_void_p] * (1 + len(op.operand_types))
    self.function = ctypes.CFUNCTYPE(None, ctypes.c_int64, *pointers)(self._code.address("run"))

  def __call__(self, *arrays: NDArray[Any]) -> NDArray[Any]:
    """Takes one flat array for each operand. Those of known operands are not read."""
    count = len(arrays[0])
    padded = count + _MOST_LANES
    buffers = [np.zeros(padded, t.dtype) for t in (self._op.result_type, *self._op.operand_types)]
    for buffer, array in zip(buffers[1:], arrays, strict=True):
      buffer[:count] = array
    self.function(count, *[buffer.ctypes.data for buffer in buffers])
    return buffers[0][:count]
