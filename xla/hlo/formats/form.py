"""What the readers of text and protos remember, so as to decode and check each thing once."""

import dataclasses
import importlib
from typing import Any

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import verifier
from hlox.xla.hlo.dynamic import marks
from hlox.xla.hlo.ops import dynamic
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.shape import Shape


@dataclasses.dataclass(slots=True)
class Form:
  """An instruction without its name, operands and metadata. Real programs repeat few of these."""

  op: Op
  shape: Shape
  attrs: dict[str, Any]
  annotations: dict[str, Any] | None = None
  depth: int = 0  # How deeply the calls of its callees nest.
  is_dynamic: bool = False  # If so, it is checked only when the whole module is resolved.
  _checked_operands: list[Shape] | None = None

  def instantiate(
    self, name: str, operands: list[ir.Instruction], metadata: attributes.Metadata | None
  ) -> ir.Instruction:
    """Raises HloError if the operands don't fit."""
    shapes = [operand.shape for operand in operands]
    if shapes != self._checked_operands:
      if self.op.name in dynamic.OPS or any(map(marks.has_mark, (self.shape, *shapes))):
        self.is_dynamic = True
      else:
        op_table.check(self.op, shapes, self.attrs, self.shape)
      self._checked_operands = shapes
    return ir.Instruction(
      self.op.name, self.shape, operands, self.attrs, name, metadata, self.annotations
    )


def finish(module: ir.Module, is_dynamic: bool) -> ir.Module:
  """Checks what no one instruction shows. `is_dynamic` is whether any of its forms was."""
  if is_dynamic:
    resolved: ir.Module = importlib.import_module("hlox.xla.hlo.dynamic.resolution").resolve(module)
    return resolved
  verifier.check_symbols(module)
  return module
