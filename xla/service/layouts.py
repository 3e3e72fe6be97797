"""Gives a module the argument and result layouts that its caller asks for."""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import ir
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite


def apply(module: ir.Module, arguments: Sequence[Shape] | None, result: Shape | None) -> ir.Module:
  """None keeps the module's own. Copies keep the layouts inside it, which a bitcast can observe."""
  entry = module.entry
  if arguments is not None:
    entry = _with_arguments(entry, arguments)
  if result is not None and result != entry.root.shape:
    if result.without_layout() != entry.root.shape.without_layout():
      raise HloError(
        f"Invalid argument: Shape used to set computation result layout {result} is not "
        f"compatible with result shape {entry.root.shape}"
      )
    root = ir.Instruction("copy", result, [entry.root])
    if sharding := (entry.root.annotations or {}).get("sharding"):
      root.annotations = {"sharding": sharding}
    entry = dataclasses.replace(entry, instructions=[*entry.instructions, root], root=root)
  return module if entry is module.entry else dataclasses.replace(module, entry=entry)


def _with_arguments(entry: ir.Computation, arguments: Sequence[Shape]) -> ir.Computation:
  if len(arguments) != len(entry.parameters):
    raise HloError(
      "Invalid argument: Invalid number of arguments for computation: "
      f"expected {len(entry.parameters)}, got {len(arguments)}"
    )
  for number, (parameter, shape) in enumerate(zip(entry.parameters, arguments)):
    if shape.without_layout() != parameter.shape.without_layout():
      raise HloError(
        f"Invalid argument: Invalid argument shape for argument {number}, "
        f"expected {parameter.shape.without_layout()}, got {shape.without_layout()}"
      )

  def relayout(old: ir.Instruction) -> ir.Instruction | None:
    if old.opcode != "parameter" or old.shape == arguments[old.attrs["number"]]:
      return None
    return ir.Instruction("copy", old.shape, [old.clone((), arguments[old.attrs["number"]])])

  return rewrite.rewrite(entry, relayout)
