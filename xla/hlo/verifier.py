"""Checks that a module is well formed, so that nothing after this needs to."""

import re

from hlox.xla.hlo import ir
from hlox.xla.hlo import limits
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.errors import HloError
from hlox.xla.hlo.formats import size_text
from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.shape import Shape

_SYMBOLIC_ATTRIBUTES = {
  op.name: [a.name for a in op.attributes.values() if a.syntax in syntax.SYMBOLIC]
  for op in op_table.OPS.values()
}


def verify(module: ir.Module) -> None:
  """Raises HloError for the first fault in a module, naming the instruction that has it."""
  check_calls(module)
  valid_shapes: set[Shape] = set()
  for computation in module.computations():
    _verify_computation(computation, valid_shapes)
  check_aliases(module)
  check_symbols(module)


def check_symbols(module: ir.Module) -> None:
  """Refuses a symbolic size that no parameter gives, and a name that has two meanings."""
  given: dict[str, sizes.Symbol] = {}
  for symbol in _symbols_in(tuple(parameter.shape for parameter in module.entry.parameters)):
    if not re.fullmatch(size_text.NAME_PATTERN, symbol.text):
      raise HloError(f"{symbol.text!r} cannot be the name of a size")
    given.setdefault(symbol.text, symbol)
  users: dict[object, str] = {module.requirements: "a requirement"}
  for computation in module.computations():
    for instruction in computation.instructions:
      users.setdefault(instruction.shape, instruction.name)
      for name in _SYMBOLIC_ATTRIBUTES.get(instruction.opcode, ()):
        users.setdefault(instruction.attrs[name], instruction.name)
  for value, user in users.items():
    for symbol in _symbols_in(value):
      if (known := given.get(symbol.text)) is None:
        raise HloError(f"no parameter has the size {symbol.text} (at {user})")
      if known != symbol:
        both = " and ".join(f"{s.least} to {s.most}" for s in (known, symbol))
        raise HloError(f"the size {symbol.text} has two ranges, {both} (at {user})")


def _symbols_in(value: object) -> list[sizes.Symbol]:
  if isinstance(value, Shape):
    return _symbols_in(value.elements or value.dims) if value.is_symbolic else []
  if isinstance(value, tuple):
    return [symbol for item in value if type(item) is not int for symbol in _symbols_in(item)]
  return sizes.symbols_in(value) if sizes.is_symbolic(value) else []


def check_calls(module: ir.Module) -> None:
  """Refuses recursion, and calls that nest too deeply."""
  depths: dict[ir.Computation, int] = {}
  for computation in module.computations():
    callees = set(computation.callees())
    if not callees <= depths.keys():
      raise HloError(f"computation {computation.name} calls itself, directly or through others")
    depths[computation] = call_depth(computation.name, [depths[callee] for callee in callees])


def check_inlined_size(module: ir.Module) -> None:
  """Refuses a module that is too large once each use of a computation has its own copy."""
  counts: dict[ir.Computation, int] = {}
  for computation in module.computations():
    callees = computation.callees()
    counts[computation] = len(computation.instructions) + sum(counts[callee] for callee in callees)
    if counts[computation] > limits.MAX_INLINED_SIZE:
      raise HloError(
        f"with its calls inlined, computation {computation.name} is over the limit of "
        f"{limits.MAX_INLINED_SIZE:,} instructions"
      )


def call_depth(name: str, callee_depths: list[int]) -> int:
  """How deeply the calls of a computation nest, given that of those that it calls."""
  depth = 1 + max(callee_depths, default=0)
  if depth > limits.MAX_CALL_DEPTH:
    raise HloError(f"calls from computation {name} nest more than {limits.MAX_CALL_DEPTH} deep")
  return depth


def ordered_parameters(name: str, instructions: list[ir.Instruction]) -> list[ir.Instruction]:
  """The parameters among some instructions, which must be numbered from 0 without a gap."""
  parameters = [i for i in instructions if i.opcode == "parameter"]
  parameters.sort(key=lambda parameter: parameter.attrs["number"])
  for expected, parameter in enumerate(parameters):
    if (number := parameter.attrs["number"]) != expected:
      fault = (
        f"two parameters numbered {number}" if number < expected else f"no parameter {expected}"
      )
      raise HloError(f"computation {name} has {fault}")
  return parameters


def check_aliases(module: ir.Module) -> None:
  """Checks that each alias joins an output and a parameter of one size, each at most once."""
  if not module.aliases and not module.donors:
    return
  parameters = shapes.tuple_of(parameter.shape for parameter in module.entry.parameters)
  taken: set[tuple[str, tuple[int, ...]]] = set()
  try:
    for number, index in module.donors:
      checks.element_at(parameters, (number, *index))
    for alias in module.aliases:
      path = (alias.parameter, *alias.parameter_index)
      output = checks.element_at(module.entry.root.shape, alias.output_index)
      parameter = checks.element_at(parameters, path)
      if output.is_tuple or parameter.is_tuple or output.bytes != parameter.bytes:
        raise HloError(f"the output {output} cannot reuse parameter {path[0]}, {parameter}")
      for end in (("output", alias.output_index), ("parameter", path)):
        if end in taken:
          raise HloError(f"{end[0]} {syntax.print_list(end[1])} is aliased twice")
        taken.add(end)
  except HloError as error:
    raise HloError(f"input_output_alias: {error.message}") from None


def _verify_computation(computation: ir.Computation, valid_shapes: set[Shape]) -> None:
  defined: set[ir.Instruction] = set()
  for instruction in computation.instructions:
    try:
      _verify_instruction(instruction, defined)
      if instruction.shape not in valid_shapes:
        limits.check_shape(instruction.shape)
        valid_shapes.add(instruction.shape)
    except HloError as error:
      raise HloError(f"{error.message} (at {instruction.name} in {computation.name})") from None
    defined.add(instruction)
  if computation.root not in defined:
    raise HloError(f"the root of computation {computation.name} is not among its instructions")
  if computation.parameters != ordered_parameters(computation.name, computation.instructions):
    raise HloError(f"computation {computation.name} lists other parameters than it holds")


def _verify_instruction(instruction: ir.Instruction, defined: set[ir.Instruction]) -> None:
  op = op_table.lookup(instruction.opcode)
  if instruction in defined:
    raise HloError(f"{op.name}: is listed twice")
  for operand in instruction.operands:
    if operand not in defined:
      raise HloError(f"{op.name}: operand {operand.name} is not defined before it")
  if instruction.attrs.keys() != op.attributes.keys():
    names = sorted(instruction.attrs.keys() ^ op.attributes.keys())
    raise HloError(f"{op.name}: missing or unknown attribute {', '.join(names)}")
  operands = [operand.shape for operand in instruction.operands]
  op_table.check(op, operands, instruction.attrs, instruction.shape)
