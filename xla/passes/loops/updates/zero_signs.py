"""Finds the arrays that cannot hold -0, following values into and out of loops and branches."""

from collections.abc import Iterable, Sequence

import numpy as np

from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.loops.updates import places

# An array, or an element of the state or the result of control flow.
Value = Instruction | tuple[Instruction, int]


class Flow:
  """Where the elements of a module's arrays come from."""

  def __init__(self, module: Module) -> None:
    self._states: dict[Instruction, Instruction] = {}  # What the parameter of each region is.
    for computation in module.computations():
      for op in computation.instructions:
        if op.opcode == "while":
          self._states.update((callee.parameters[0], op) for callee in op.callees())
        elif op.opcode == "conditional":
          self._states.update(
            zip((callee.parameters[0] for callee in op.callees()), op.operands[1:])
          )

  def state_of(self, parameter: Instruction) -> Instruction | None:
    """For a parameter in a loop, the loop. For a branch's, the tuple that it is given."""
    return self._states.get(parameter)

  def passed_on(self, value: Value) -> Sequence[Value] | None:
    """The values that this one may be, if it is only passed on."""
    if isinstance(value, Instruction):
      if value.opcode != "get-tuple-element":
        return None
      (source,) = value.operands
      return [(self._states.get(source, source), value.attrs["index"])]
    op, index = value
    match op.opcode:
      case "tuple":
        return [op.operands[index]]
      case "while":
        return [op.operands[0].operands[index], op.attrs["body"].root.operands[index]]
      case "conditional":
        return [branch.root.operands[index] for branch in op.callees()]
    return None

  def may_hold_negative_zero(self, wanted: Iterable[Value]) -> set[Value]:
    """Those that may, among `wanted` and what they are made from."""
    users: dict[Value, list[Value]] = {value: [] for value in wanted}
    lacking: dict[Value, int] = {}  # How many more of its sources must be found to hold one.
    pending = list(users)
    while pending:
      value = pending.pop()
      sources, lacking[value] = self._sources(value)
      for source in sources:
        if source not in users:
          pending.append(source)
        users.setdefault(source, []).append(value)
    found = [value for value, count in lacking.items() if not count]
    for value in found:
      for user in users[value]:
        lacking[user] -= 1
        if not lacking[user]:
          found.append(user)
    return set(found)

  def _sources(self, value: Value) -> tuple[Sequence[Value], int]:
    """Some values, and how many of them must hold a -0 for this one to."""
    if (passed := self.passed_on(value)) is not None:
      return passed, 1
    if not isinstance(value, Instruction):
      return (), 0
    if not value.shape.type.is_float:
      return (), 1
    operands = value.operands
    match value.opcode:
      case "constant":
        literal = value.attrs["literal"]
        return (), int(not literal.ndim and not (literal == 0 and np.signbit(float(literal))))
      case "add":
        return operands, 2
      case "select":
        return operands[1:], 1
      case "scatter" if places.adds(value):
        return operands[:1], 1
      case "scatter" if places.overwrites(value):
        return operands[::2], 1
      case opcode if opcode in numbering.MOVEMENT:
        return [x for x in operands if x.shape.type is value.shape.type], 1
    return (), 0
