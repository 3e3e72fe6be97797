"""HLO in memory: instructions, the computations that list them, and modules."""

from collections.abc import Iterable
import dataclasses
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo.shape import Shape

# The attributes that hold computations, in the order of the proto's called_computation_ids.
CALLEE_ATTRIBUTES = (
  "body",
  "condition",
  "select",
  "scatter",
  "to_apply",
  "calls",
  "branch_computations",
  "called_computations",
)
_calls_nothing = frozenset(CALLEE_ATTRIBUTES).isdisjoint


class Instruction:
  """One operation, and the value that it gives. Instructions hash by identity.

  Attributes:
    opcode: The name in HLO text, such as "dynamic-slice".
    shape: The result's shape.
    operands: The instructions whose values it takes.
    attrs: Every attribute of the op's row in the op table, defaults included, under its name in
      HLO text. Values are hashable (lists are tuples, enums are their text), except a constant's
      `literal`: a NumPy array that nobody writes to, or nested tuples of them. The dict may be
      shared between instructions, so replace it rather than changing it.
    name: A hint for people. Printing makes names unique.
    metadata: Where the instruction came from.
    annotations: What any op may carry and no result depends on, such as its sharding.
  """

  __slots__ = ("annotations", "attrs", "metadata", "name", "opcode", "operands", "shape")

  def __init__(
    self,
    opcode: str,
    shape: Shape,
    operands: Iterable["Instruction"] = (),
    attrs: dict[str, Any] | None = None,
    name: str = "",
    metadata: attributes.Metadata | None = None,
    annotations: dict[str, Any] | None = None,
  ) -> None:
    self.opcode = opcode
    self.shape = shape
    self.operands = tuple(operands)
    self.attrs = {} if attrs is None else attrs
    self.name = name or opcode
    self.metadata = metadata
    self.annotations = annotations

  def callees(self) -> list["Computation"]:
    """The computations that this instruction calls."""
    found: list[Computation] = []
    if not _calls_nothing(self.attrs):
      for key in CALLEE_ATTRIBUTES:
        if value := self.attrs.get(key):
          found.extend(value if isinstance(value, tuple) else (value,))
    return found

  def clone(self, operands: Iterable["Instruction"], shape: Shape | None = None) -> "Instruction":
    """The same operation on other operands. Callees are shared, not copied."""
    shape = self.shape if shape is None else shape
    return Instruction(
      self.opcode, shape, operands, self.attrs, self.name, self.metadata, self.annotations
    )

  def __repr__(self) -> str:
    operands = ", ".join(operand.name for operand in self.operands)
    return f"{self.name} = {self.shape} {self.opcode}({operands})"


@dataclasses.dataclass(eq=False, repr=False)
class Computation:
  """A function. Several instructions may call the same one.

  Attributes:
    name: A hint for people.
    parameters: The `parameter` instructions, by their `number`.
    instructions: All instructions, parameters included, each after its operands. Side effects
      happen in this order.
    root: The instruction whose value is returned.
  """

  name: str
  parameters: list[Instruction]
  instructions: list[Instruction]
  root: Instruction

  def callees(self) -> list["Computation"]:
    """The computations that its instructions call, once for each call."""
    return [c for i in self.instructions if not _calls_nothing(i.attrs) for c in i.callees()]

  def users(self) -> dict[Instruction, list[Instruction]]:
    """Maps each instruction to those that take it, in order, once for each use."""
    users: dict[Instruction, list[Instruction]] = {i: [] for i in self.instructions}
    for instruction in self.instructions:
      for operand in instruction.operands:
        users[operand].append(instruction)
    return users

  def __repr__(self) -> str:
    return f"<Computation {self.name}>"


@dataclasses.dataclass(eq=False, repr=False)
class Module:
  """A whole program. The shapes of the entry's parameters and root give its layouts.

  Attributes:
    name: A hint for people.
    entry: The computation that a run calls.
    aliases: The outputs that reuse a parameter's memory.
    donors: The (parameter, index within it) that may be donated though no output is tied to them.
    annotations: Settings from the `HloModule` line that no result depends on, by name.
    requirements: Symbolic sizes that a run may not make negative, beyond what its ops ask.
  """

  name: str
  entry: Computation
  aliases: tuple[attributes.Alias, ...] = ()
  donors: tuple[tuple[int, tuple[int, ...]], ...] = ()
  annotations: dict[str, Any] = dataclasses.field(default_factory=dict)
  requirements: tuple[int, ...] = ()

  def computations(self) -> list[Computation]:
    """Every computation that the entry reaches, each after all that it calls."""
    order: list[Computation] = []
    seen = {self.entry}
    stack = [(self.entry, iter(self.entry.callees()))]
    while stack:
      computation, pending = stack[-1]
      callee = next((c for c in pending if c not in seen), None)
      if callee is None:
        order.append(computation)
        stack.pop()
      else:
        seen.add(callee)
        stack.append((callee, iter(callee.callees())))
    return order

  def __repr__(self) -> str:
    return f"<Module {self.name}>"
