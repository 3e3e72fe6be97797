"""Turns the asynchronous ops of a computation that has just been read into ordinary ones.

The work is done where it starts, so no later step knows of them. JAX writes its asynchronous
collectives as custom calls, with their attributes in JSON, and those are treated alike.
"""

import json
from typing import Any

from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ops import asynchronous
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops import dynamic
from hlox.xla.hlo.shape import Shape

_CALLED = ("all-gather", "all-reduce", "all-to-all", "collective-permute", "reduce-scatter")
_TARGETS = {f"{name}-{half}" for name in (*_CALLED, "compute-on") for half in ("start", "done")}
_CONFIG = "async_collective_config"


def make_synchronous(instructions: list[Instruction]) -> list[Instruction]:
  """Changes instructions in place, so that their users need no change, and adds what they need."""
  if not any(map(_is_asynchronous, instructions)):
    return instructions
  e = Emitter()
  for old in instructions:
    if _is_asynchronous(old):
      e.metadata = old.metadata
      new = _from_call(e, old) if old.opcode == "custom-call" else _from_half(e, old)
      checks.expect_shape(f"the result of {old.name}", old.shape, new.shape)
      e.instructions.pop()  # `old` takes the place of `new`.
      old.opcode, old.operands, old.attrs = new.opcode, new.operands, new.attrs
    e.append(old)
  return e.instructions


def _is_asynchronous(instruction: Instruction) -> bool:
  if instruction.opcode == "custom-call":
    return instruction.attrs["custom_call_target"] in _TARGETS
  return instruction.opcode not in op_table.OPS and instruction.opcode not in dynamic.OPS


def _from_half(e: Emitter, old: Instruction) -> Instruction:
  name, _, half = old.opcode.rpartition("-")
  index = asynchronous.result_index(name)
  if half != "start":
    (started,) = old.operands
    return e.element(started, *index) if half == "done" and index else e.op("copy", started)
  shape = checks.element_at(old.shape, index)
  result = e.op("call" if name == "async" else name, *old.operands, shape=shape, **old.attrs)
  if not index:
    return result
  parts = enumerate(old.shape.elements)
  return e.tuple_of([result if (k,) == index else _beside_result(e, old, s) for k, s in parts])


def _beside_result(e: Emitter, start: Instruction, shape: Shape) -> Instruction:
  """The operands, or else a context that has no meaning here."""
  if checks.compatible(shape, shapes.tuple_of(x.shape for x in start.operands)):
    return e.tuple_of(start.operands)
  if len(start.operands) == 1 and checks.compatible(shape, start.operands[0].shape):
    return start.operands[0]
  if shape.is_tuple:
    return e.tuple_of([_beside_result(e, start, element) for element in shape.elements])
  return e.full(shape, 0) if shape.is_array else e.op("after-all")


def _from_call(e: Emitter, call: Instruction) -> Instruction:
  target = call.attrs["custom_call_target"]
  name, _, half = target.rpartition("-")
  if half == "done":
    return e.op("copy", *call.operands)
  attrs: dict[str, Any] = dict(zip(["to_apply"], call.callees()))
  if name == "compute-on":
    return e.op("call", *call.operands, **attrs)
  try:
    config = json.loads(dict((call.annotations or {})["frontend_attributes"])[_CONFIG])
    known = op_table.OPS[name].attributes.keys() - {"to_apply"}
    attrs |= {key: value for key, value in config.items() if key in known}
    if name == "all-to-all":
      return _all_to_all(e, call, config, attrs)
    if name == "collective-permute":
      attrs["source_target_pairs"] = config["permutation"]
    elif name != "all-reduce":
      axis = config["all_gather_dimension" if name == "all-gather" else "scatter_dimension"]
      attrs["dimensions"] = (axis,)
    return e.op(name, *call.operands, shape=call.shape, **attrs)
  except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError):
    raise HloError(f"{target}: the frontend attribute {_CONFIG} is missing or invalid") from None


def _all_to_all(e: Emitter, call: Instruction, config: Any, attrs: dict[str, Any]) -> Instruction:
  """HLO's op joins the pieces along the axis that it split, so they are moved afterwards."""
  split, joined = config["split_dimension"], config["concat_dimension"]
  count = config["split_count"]
  exchanged = e.op("all-to-all", *call.operands, dimensions=(split,), **attrs)
  dims = list(exchanged.shape.dims)
  dims[split : split + 1] = count, dims[split] // count
  order = [axis for axis in range(len(dims)) if axis != split]
  order.insert(joined, split)
  return e.op("reshape", e.transpose(e.reshape(exchanged, dims), order), shape=call.shape)
