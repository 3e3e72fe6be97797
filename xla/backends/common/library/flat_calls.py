"""Takes nested tuples away from feeds and custom calls, the only ops that still have any.

An op that cannot be written without them becomes a custom call on its leaves.
"""

from collections.abc import Sequence
import json
from typing import NamedTuple

from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.simplify import dead_code

INFEED = "hlox.infeed"  # It takes a token, and gives the leaves of a value and then a token.
_FLAT_CALL = "hlox.flat_call"  # Its backend_config is a Call, as JSON.

_OPCODES = ("infeed", "outfeed", "custom-call")


class Call(NamedTuple):
  """What a custom call is, in terms of its leaves.

  Attributes:
    target: The name under which its function is registered.
    arities: The tuple (operands, result) from the root down: each tuple's length, or -1 for a leaf.
    in_place: Pairs (result leaf, operand leaf) that share memory.
    opaque: Its own backend_config.
  """

  target: str
  arities: list[int]
  in_place: list[tuple[int, int]]
  opaque: str


def describe(call: Instruction) -> Call:
  """Takes a custom call, whether or not it has been flattened."""
  attrs = call.attrs
  if attrs["custom_call_target"] == _FLAT_CALL:
    target, arities, pairs, opaque = json.loads(attrs["backend_config"])
    return Call(target, arities, [(result, operand) for result, operand in pairs], opaque)
  operands = shapes.tuple_of(operand.shape for operand in call.operands)
  in_place: list[tuple[int, int]] = []
  for output, operand, index in attrs["output_to_operand_aliasing"]:
    in_place += zip(_leaves_under(call.shape, output), _leaves_under(operands, (operand, *index)))
  tree = _arities(shapes.tuple_of((operands, call.shape)))
  return Call(attrs["custom_call_target"], tree, in_place, attrs["backend_config"])


def flatten_calls(computation: Computation) -> Computation:
  if not any(i.opcode in _OPCODES and _is_nested(i) for i in computation.instructions):
    return computation
  return dead_code.apply(computation, _flatten)


def _is_nested(op: Instruction) -> bool:
  return any(part.is_tuple for x in (op, *op.operands) for part in x.shape.elements)


def _flatten(op: Instruction) -> Instruction | None:
  if op.opcode not in _OPCODES or not _is_nested(op):
    return None
  if op.opcode == "outfeed":
    value, token = make.tuple_of(make.leaves(op.operands[0])), op.operands[1]
    return rewrite.with_attrs(op, [value, token], outfeed_shape=value.shape)
  if op.opcode == "infeed":
    attrs = {"custom_call_target": INFEED, "custom_call_has_side_effect": True}
  else:
    attrs = op.attrs | {
      "custom_call_target": _FLAT_CALL,
      "backend_config": json.dumps(describe(op)),
      "operand_layout_constraints": None,
      "output_to_operand_aliasing": (),
    }
  operands = [leaf for operand in op.operands for leaf in make.leaves(operand)]
  flat = op_table.make("custom-call", operands, shapes.tuple_of(op.shape.leaves()), **attrs)
  flat.name = op.name
  # A call whose result has no leaves must still be made.
  if not flat.shape.elements:
    return flat
  return tuples.nest(op.shape, iter(make.leaves(flat)), make.tuple_of)


def _arities(shape: Shape) -> list[int]:
  if not shape.is_tuple:
    return [-1]
  return [len(shape.elements), *(n for element in shape.elements for n in _arities(element))]


def _leaves_under(shape: Shape, index: Sequence[int]) -> range:
  """The numbers, among the leaves of `shape`, of those at or below an index into its tuples."""
  first = 0
  for position in index:
    first += sum(len(element.leaves()) for element in shape.elements[:position])
    shape = shape.elements[position]
  return range(first, first + len(shape.leaves()))
