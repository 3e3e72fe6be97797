"""Runs a module with the NumPy interpreter, on the same runtime as compiled code."""

from collections.abc import Sequence
import ctypes
import dataclasses
import secrets
from typing import Any

import numpy as np

from hlox.xla.backends.common.library import ffi
from hlox.xla.backends.common.library import runtime_calls
from hlox.xla.backends.common.library.call import LibraryCall
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.interpreter import custom_calls
from hlox.xla.interpreter import evaluator
from hlox.xla.interpreter.evaluator import Value
from hlox.xla.passes.expand import flatten
from hlox.xla.pjrt.common import _symbols
from hlox.xla.service import donation
from hlox.xla.service import executable
from hlox.xla.service import stored_form
from hlox.xla.service.request import Request

_Array = np.ndarray[Any, np.dtype[Any]]

_BLOCKING = op_table.COLLECTIVES | {"infeed", "outfeed"}

# These mirror xla/kernels/abi.h.
_OK, _CANCELLED = 0, 2
_LibraryFunction = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4)


class _RunContext(ctypes.Structure):
  _fields_ = (
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("cancelled", ctypes.POINTER(ctypes.c_int32)),
  )


class _Stopped(Exception):
  """The run ends with a status that the runtime already has the reason for."""

  def __init__(self, status: int) -> None:
    self.status = status


class InterpretedExecutable(executable.Executable):
  platform = "interpreter"

  def __init__(self, module: ir.Module, request: Request) -> None:
    super().__init__(module, request)
    if module.aliases:
      self.aliases = executable.leaf_aliases(flatten.flatten(module))
    for computation in module.computations():
      for instruction in computation.instructions:
        self.blocks |= instruction.opcode in _BLOCKING
        target = instruction.attrs.get("custom_call_target")
        if target is not None and not custom_calls.is_built_in(target):
          if ffi.handles(instruction):
            raise HloError(
              f"{instruction.name}: the interpreter can't call the FFI handler {target!r}"
            )
          runtime_calls.plan(instruction)  # An unknown target is an error now, as on the CPU.

  def optimized_module(self) -> ir.Module:
    return self.module

  def stored(self) -> stored_form.Stored:
    return stored_form.Stored(self.platform, self.request, {}, {"module": self.optimized_proto()})

  def interpret(self, context_address: int, participant: int) -> int:
    """The entry point, in place of an `EntryFunction`."""
    context, request = _RunContext.from_address(context_address), self.request
    replica, partition = divmod(participant, request.num_partitions)
    environment = _Environment(
      keep_subnormals=request.keep_subnormals,
      replica_id=replica,
      replica_count=request.num_replicas,
      partition_id=partition,
      partition_count=request.num_partitions,
      rng_state=secrets.randbits(127),
      context=context,
    )
    views = [_view(context.buffers[k], s) for k, s in enumerate(self.parameters + self.outputs)]
    inputs, outputs = views[: len(self.parameters)], views[len(self.parameters) :]
    if self.aliases:  # Results may be views of arguments, which writing the outputs would change.
      inputs = [None if x is None else x.copy() for x in inputs]
    entry = self.module.entry
    leaves = iter(inputs)
    arguments = [tuples.nest(parameter.shape, leaves) for parameter in entry.parameters]
    try:
      result = evaluator.evaluate(entry, arguments, environment)
    except _Stopped as stopped:
      return stopped.status
    for output, value in zip(outputs, tuples.leaves(result), strict=True):
      if output is not None:
        output[...] = value
    return _OK


def compile_module(module: ir.Module, request: Request) -> InterpretedExecutable:
  executable.refuse_symbolic_sizes(module, "interpreter")
  return InterpretedExecutable(donation.alias_donors(module), request)


def restore(stored: stored_form.Stored) -> InterpretedExecutable:
  module = executable.protos().from_proto_bytes(stored.sections["module"])
  return InterpretedExecutable(module, stored.request)


@dataclasses.dataclass(eq=False, kw_only=True)
class _Environment(evaluator.Environment):
  """Reaches the world through the library functions that compiled code calls."""

  context: _RunContext

  def poll(self) -> None:
    if self.context.cancelled[0]:
      raise _Stopped(_CANCELLED)

  def exchange(self, instruction: ir.Instruction, value: Value) -> Sequence[Value]:
    devices, gathered = self.replica_count * self.partition_count, []
    for array in value:
      everyone = np.empty((devices, *array.shape), array.dtype)
      call = runtime_calls.gather_from_all_devices(array.nbytes, devices)
      self._call(call, [np.ascontiguousarray(array), everyone])
      gathered.append(everyone)
    return [tuple(array[device, ...] for array in gathered) for device in range(devices)]

  def infeed(self, shape: Shape) -> Value:
    leaves = [_empty(leaf) for leaf in shape.without_layout().leaves()]
    self._call(runtime_calls.infeed(shape), [None, *leaves, None])
    return tuples.nest(shape, iter(leaves))

  def outfeed(self, shape: Shape, value: Value) -> None:
    self._call(runtime_calls.outfeed(shape), _in_layout(shape.without_layout(), value))

  def custom_call(self, instruction: ir.Instruction, operands: Sequence[Value]) -> Value:
    """As in XLA, only a call with layout constraints sees anything but row-major arrays."""
    constraints, shape = instruction.attrs["operand_layout_constraints"], instruction.shape
    if constraints is None:
      constraints = [operand.shape.without_layout() for operand in instruction.operands]
      shape = shape.without_layout()
    inputs = _in_layout(shapes.tuple_of(constraints), tuple(operands))
    outputs = [_empty(leaf) for leaf in shape.leaves()]
    call = runtime_calls.plan(instruction)
    for output, operand in call.in_place:
      outputs[output] = inputs[operand]
    self._call(call, inputs + outputs)
    return tuples.nest(shape, iter(outputs))

  def _call(self, call: LibraryCall, arrays: Sequence[_Array | None]) -> None:
    buffers = np.array([0 if x is None else x.ctypes.data for x in arrays], np.uintp)
    settings = np.array(call.settings, np.int64)
    function = _LibraryFunction(_symbols.look_up(call.symbol))
    status = function(
      ctypes.addressof(self.context), buffers.ctypes.data, settings.ctypes.data, None
    )
    if status != _OK:
      raise _Stopped(status)


def _in_logical_order(memory: Any, shape: Shape) -> _Array | None:
  if not shape.is_array:
    return None
  order = shape.minor_to_major[::-1]
  physical = np.ndarray([shape.dims[axis] for axis in order], shape.type.dtype, memory)
  return physical.transpose([order.index(axis) for axis in range(shape.rank)])


def _view(address: int | None, shape: Shape) -> _Array | None:
  if not address or not shape.bytes:
    return _empty(shape)
  return _in_logical_order((ctypes.c_char * shape.bytes).from_address(address), shape)


def _empty(shape: Shape) -> _Array | None:
  return _in_logical_order(None, shape)


def _in_layout(shape: Shape, value: Value) -> list[_Array | None]:
  """Copies of the leaves, laid out in memory as `shape` says."""
  copies = [_empty(leaf) for leaf in shape.leaves()]
  for copy, leaf in zip(copies, tuples.leaves(value)):
    if copy is not None:
      copy[...] = leaf
  return copies
