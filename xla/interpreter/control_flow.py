"""Calls, loops, branches, tuples and tokens."""

from typing import Any

import numpy as np

from hlox.xla.hlo import ir
from hlox.xla.hlo import tuples
from hlox.xla.interpreter import rule
from hlox.xla.interpreter.environment import Value
from hlox.xla.interpreter.rule import Array
from hlox.xla.interpreter.rule import Context

RULES = rule.Table()


@RULES.define("tuple")
def _tuple(_: Context, __: ir.Instruction, *elements: Value) -> Value:
  return elements


@RULES.define("get-tuple-element")
def _get_tuple_element(_: Context, instruction: ir.Instruction, elements: Value) -> Value:
  return elements[instruction.attrs["index"]]


@RULES.define("copy", "opt-barrier", "domain", "add-dependency")
def _identity(_: Context, __: ir.Instruction, value: Value, *___: Value) -> Value:
  return value


@RULES.define("after-all")
def _after_all(_: Context, __: ir.Instruction, *___: Value) -> None:
  return None


@RULES.define("call", "fusion")
def _call(context: Context, instruction: ir.Instruction, *arguments: Value) -> Value:
  return context.call(instruction.callees()[0], arguments)


@RULES.define("map")
def _map(context: Context, instruction: ir.Instruction, *operands: Array) -> Array:
  return context.map(instruction.attrs["to_apply"], operands)[0]


@RULES.define("while")
def _while(context: Context, instruction: ir.Instruction, state: Value) -> Value:
  while context.call(instruction.attrs["condition"], [state]):
    context.environment.poll()
    state = context.call(instruction.attrs["body"], [state])
  return state


@RULES.define("scan")
def _scan(context: Context, instruction: ir.Instruction, *operands: Array) -> Value:
  attrs, shapes = instruction.attrs, instruction.shape.leaves()
  (axis,), count = attrs["dimensions"], attrs["num_carries"]
  inputs, carries = operands[: len(operands) - count], operands[len(operands) - count :]
  outputs = [np.zeros(shape.dims, shape.type.dtype) for shape in shapes[: len(shapes) - count]]
  steps = range((*inputs, *outputs)[0].shape[axis])
  for step in reversed(steps) if attrs["is_reverse"] else steps:
    context.environment.poll()
    place: Any = (*[slice(None)] * axis, step, ...)
    results = tuples.leaves(
      context.call(attrs["to_apply"], [*(x[place] for x in inputs), *carries])
    )
    for output, result in zip(outputs, results):
      output[place] = result
    carries = tuple(results[len(outputs) :])
  return rule.pack(instruction, [*outputs, *carries])


@RULES.define("conditional")
def _conditional(
  context: Context, instruction: ir.Instruction, selector: Array, *operands: Value
) -> Value:
  """An index that is out of range takes the last branch."""
  index = int(not selector) if selector.dtype == bool else int(selector)
  if not 0 <= index < len(operands):
    index = -1
  return context.call(instruction.attrs["branch_computations"][index], [operands[index]])


@RULES.define("infeed")
def _infeed(context: Context, instruction: ir.Instruction, _: None) -> Value:
  return context.environment.infeed(instruction.shape.elements[0]), None


@RULES.define("outfeed")
def _outfeed(context: Context, instruction: ir.Instruction, value: Value, _: None) -> None:
  shape = instruction.attrs.get("outfeed_shape") or instruction.operands[0].shape
  context.environment.outfeed(shape, value)
