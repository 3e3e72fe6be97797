"""Takes large constants past jaxlib's conversion of StableHLO, with one copy of each.

While the program is converted, a custom call stands for each, which nothing can fold.
"""

from collections.abc import Callable, Sequence
import importlib
import re
from typing import Any

import numpy as np

from hlox.xla.hlo import aligned
from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.python import mlir_tensors
from hlox.xla.python.mlir_tensors import Tensor

_TARGET = "hlox.large_constant."
_CONSTANT = re.compile(r'"stablehlo\.constant"\(\) <\{value = ([^{}]*)\}>')  # In the generic form.


def convert(code: memoryview, to_module: Callable[[bytes], ir.Module]) -> ir.Module | None:
  """What `to_module` makes of the code. None if it has no large constants, or anything is amiss."""
  if not (parts := mlir_tensors.cut_out(code)):
    return None
  rest, tensors = parts
  try:
    bindings = importlib.import_module("jaxlib.mlir.ir")
  except ImportError:
    return None
  try:
    text = _with_calls(bindings, rest, tensors)
    module = to_module(text.encode()) if text else None
  except (RuntimeError, ValueError, bindings.MLIRError):
    return None
  return module if module and _put_back(module, tensors) else None


def _with_calls(bindings: Any, code: bytes, tensors: Sequence[Tensor]) -> str | None:
  """The program as text, unless something other than a constant holds one of the tensors."""
  with bindings.Context() as context:
    context.allow_unregistered_dialects = True
    mlir = importlib.import_module("jaxlib._jax").mlir
    module = mlir.deserialize_portable_artifact(code, context)
    text: str = module.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
    values = set(_CONSTANT.findall(text))
    types = {value.rpartition(" : ")[2] for value in values}
    numbers = {
      _splat_text(bindings, tensor, own): number
      for number, tensor in enumerate(tensors)
      for own in types
      if tuple(map(int, re.findall(r"(?<=[<x])\d+(?=x)", own))) == tensor.dims
    }
  numbers = {value: number for value, number in numbers.items() if value in values}

  def as_call(constant: re.Match[str]) -> str:
    number = numbers.get(constant[1])
    call = f'"stablehlo.custom_call"() <{{call_target_name = "{_TARGET}{number}"}}>'
    return constant[0] if number is None else call

  text = _CONSTANT.sub(as_call, text)
  is_each_found = sorted(numbers.values()) == list(range(len(tensors)))
  return text if is_each_found and not any(value in text for value in numbers) else None


def _splat_text(bindings: Any, tensor: Tensor, tensor_type: str) -> str:
  """How MLIR prints the tensor's mark as a splat of that type. Empty if it cannot be one."""
  value = f'dense<"0x{tensor.mark.hex()}"> : {tensor_type}'
  try:
    op = bindings.Operation.parse(
      f'"stablehlo.constant"() <{{value = {value}}}> : () -> {tensor_type}'
    )
  except bindings.MLIRError:
    return ""
  return "".join(_CONSTANT.findall(op.get_asm(print_generic_op_form=True)))


def _put_back(module: ir.Module, tensors: Sequence[Tensor]) -> bool:
  """Turns the calls into constants, in place."""
  by_target = {f"{_TARGET}{number}": tensor for number, tensor in enumerate(tensors)}
  literals: dict[str, Any] = {}
  for op in (op for computation in module.computations() for op in computation.instructions):
    if (target := op.attrs.get("custom_call_target")) in by_target:
      data = by_target[target].data
      is_whole_bytes = op.shape.type.bits >= 8 and op.shape.type is not et.PRED
      if op.operands or not is_whole_bytes or op.shape.bytes != len(data):
        return False
      if target not in literals:
        elements = aligned.empty_bytes(len(data))
        elements[:] = np.frombuffer(data, np.uint8)
        elements.flags.writeable = False
        literals[target] = elements.view(op.shape.type.dtype).reshape(op.shape.dims)
      op.opcode, op.attrs = "constant", {"literal": literals[target]}
  return True
