"""Every opcode, and the checked way to make an instruction. The rows are in ops/, by family."""

from collections.abc import Iterable
import functools
from typing import Any

import numpy as np

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import excerpt
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.ops import asynchronous
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops import collective
from hlox.xla.hlo.ops import dot_variants
from hlox.xla.hlo.ops import dynamic
from hlox.xla.hlo.ops import effects
from hlox.xla.hlo.ops import elementwise
from hlox.xla.hlo.ops import indexing
from hlox.xla.hlo.ops import linear
from hlox.xla.hlo.ops import movement
from hlox.xla.hlo.ops import reduction
from hlox.xla.hlo.ops import structure
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape

_FAMILIES = (
  *(structure, elementwise, movement, indexing, reduction),
  *(linear, dot_variants, collective, effects),
)
OPS: dict[str, Op] = {op.name: op for family in _FAMILIES for op in family.OPS}
ELEMENTWISE = frozenset(name for name, op in OPS.items() if op.elementwise)
COLLECTIVES = frozenset(op.name for op in collective.OPS if op.side_effect)
DIRECTED = frozenset({"collective-reduce", "ragged-all-to-all"})

_SIDE_EFFECTS = frozenset(name for name, op in OPS.items() if op.side_effect)
_CALLERS = frozenset(
  name for name, op in OPS.items() if not op.attributes.keys().isdisjoint(ir.CALLEE_ATTRIBUTES)
)
_UNDECLARED = Shape(et.OPAQUE)
_NOT_ARRAY = et.Kind.OTHER


def lookup(opcode: str) -> Op:
  """The row of an opcode, or an error that says why there is none."""
  if op := OPS.get(opcode):
    return op
  if opcode in ("send", "recv", "send-done", "recv-done"):
    raise HloError(f"{opcode}: transfers over channels are not supported")
  if opcode == "shuffle":
    raise HloError("shuffle: this op of XLA's own is not supported, and StableHLO has none")
  raise HloError(f"unknown opcode {excerpt(opcode)}")


def lookup_for_reading(opcode: str) -> Op:
  """Like `lookup`, but it also has the ops that readers replace: asynchronous and dynamic ones."""
  return OPS.get(opcode) or _rows_for_reading().get(opcode) or lookup(opcode)


@functools.cache
def _rows_for_reading() -> dict[str, Op]:
  return asynchronous.rows(OPS) | dynamic.OPS


def is_directed(instruction: ir.Instruction) -> bool:
  """Whether it is a collective that needs more than the runtime's fixed patterns of exchange."""
  return instruction.opcode in DIRECTED or instruction.attrs.get("has_dynamic_root", False)


def make(
  opcode: str, operands: Iterable[ir.Instruction] = (), shape: Shape | None = None, **attrs: Any
) -> ir.Instruction:
  """Makes an instruction, filling in default attributes and inferring or checking its shape.

  An inferred shape is row-major. Lists may stand for tuples in attributes.
  """
  op = lookup(opcode)
  operands = tuple(operands)
  if attrs or op.attributes:
    attrs = complete(op, attrs)
  shapes = [operand.shape for operand in operands]
  if shape is not None:
    check(op, shapes, attrs, shape)
  elif op.shaped:
    raise HloError(f"{opcode}: the result's shape must be given")
  else:
    shape = _infer(op, shapes, attrs, _UNDECLARED).without_layout()
  return ir.Instruction(opcode, shape, operands, attrs)


def check(op: Op, operands: Shapes, attrs: Attrs, shape: Shape) -> None:
  """Raises HloError unless the op gives `shape` for these operands and complete attributes."""
  inferred = _infer(op, operands, attrs, shape)
  if inferred != shape and not checks.compatible(inferred, shape):
    raise HloError(
      f"{op.name}: the result is declared as {shape}, but would be {inferred.without_layout()}"
    )


def with_defaults(op: Op, attrs: Attrs) -> Attrs:
  """Fills in the attributes that were left out."""
  attrs = op.defaults | attrs
  if len(attrs) != len(op.attributes):
    missing = ", ".join(name for name in op.attributes if name not in attrs)
    raise HloError(f"{op.name}: missing attribute {missing}")
  return attrs


def has_side_effect(instruction: ir.Instruction) -> bool:
  """Whether the instruction, or any that it calls, does more than compute its value."""
  if instruction.opcode not in _CALLERS:
    return instruction.opcode in _SIDE_EFFECTS
  pending, seen = [instruction], set()
  while pending:
    caller = pending.pop()
    if caller.opcode in _SIDE_EFFECTS or caller.attrs.get("custom_call_has_side_effect"):
      return True
    for callee in caller.callees():
      if callee not in seen:
        seen.add(callee)
        pending += (
          i for i in callee.instructions if i.opcode in _CALLERS or i.opcode in _SIDE_EFFECTS
        )
  return False


def complete(op: Op, attrs: Attrs) -> Attrs:
  """Normalises the attributes that are given, in place, and adds the defaults."""
  for name, value in attrs.items():
    attribute = op.attributes.get(name)
    if attribute is None:
      raise HloError(f"{op.name}: unknown attribute {name}")
    if isinstance(value, np.generic) and name == "literal":
      attrs[name] = np.asarray(value)
    elif value is not attribute.default:
      try:
        attrs[name] = attribute.syntax.normalize(value)
      except ValueError:
        expected = attribute.syntax.expected
        raise HloError(f"{op.name}: {name} is {value!r}, but expected {expected}") from None
  return with_defaults(op, attrs)


def _infer(op: Op, operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
  try:
    if op.arity != len(operands) and op.arity is not None:
      raise HloError(f"takes {op.arity} operand{'s' * (op.arity != 1)}, but has {len(operands)}")
    if op.arrays_only:
      for operand in operands:
        if operand.type.kind is _NOT_ARRAY:
          raise HloError(f"operands must be arrays, but one is {operand}")
    return op.rule(operands, attrs, declared)
  except HloError as error:
    raise HloError(f"{op.name}: {error.message}") from None
