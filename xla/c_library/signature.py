"""What a library's caller passes and gets back."""

from collections.abc import Sequence
import dataclasses
import enum
import re
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import symbolic
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.sizes import Symbol

_STATUS = Shape(et.S64, (2,))


class Role(enum.Enum):
  """As in runtime/model.h. The caller sees only inputs and outputs."""

  INPUT = enum.auto()
  OUTPUT = enum.auto()
  TOKEN = enum.auto()
  CHECKS = enum.auto()


class Leaf(NamedTuple):
  """A leaf of the parameters or of the result. `number` counts those of its role."""

  role: Role
  shape: Shape
  number: int = 0
  name: str = ""


@dataclasses.dataclass(frozen=True)
class Signature:
  sizes: list[Symbol]
  leaves: list[Leaf]  # The parameters' and then the result's.
  checks: Sequence[str]

  def having(self, role: Role) -> list[Leaf]:
    return [leaf for leaf in self.leaves if leaf.role is role]


def of_module(
  module: ir.Module,
  input_names: Sequence[str] | None,
  output_names: Sequence[str] | None,
  checks: Sequence[str],
) -> Signature:
  results = module.entry.root.shape.leaves()
  status = [Leaf(Role.CHECKS, shape) for shape in results[-1:] if checks]
  if checks and [leaf.shape for leaf in status] != [_STATUS]:
    raise ValueError(f"a program with checks must end its result with their status, {_STATUS}")
  results = results[: len(results) - len(status)]
  if input_names is None:
    input_names = [name for each in module.entry.parameters for name in _array_names(each)]
  if output_names is None:
    output_names = [f"result{n}" for n in range(sum(shape.is_array for shape in results))]
  inputs = _leaves(Role.INPUT, symbolic.parameter_leaves(module), input_names)
  outputs = _leaves(Role.OUTPUT, results, output_names)
  return Signature(symbolic.symbols(module), [*inputs, *outputs, *status], checks)


def _array_names(parameter: ir.Instruction) -> list[str]:
  """JAX numbers a parameter's name, and keeps the argument's own in the metadata."""
  name = (parameter.metadata and parameter.metadata.op_name) or re.sub(
    r"\.\d+$", "", parameter.name
  )
  count = sum(leaf.is_array for leaf in parameter.shape.leaves())
  return [f"{name}.{n}" if parameter.shape.is_tuple else name for n in range(count)]


def _leaves(role: Role, shapes: Sequence[Shape], names: Sequence[str]) -> list[Leaf]:
  arrays = sum(shape.is_array for shape in shapes)
  if arrays != len(names):
    raise ValueError(f"the program has {arrays} {role.name.lower()}s, but {len(names)} are named")
  numbered = enumerate(names)
  return [Leaf(role, x, *next(numbered)) if x.is_array else Leaf(Role.TOKEN, x) for x in shapes]
