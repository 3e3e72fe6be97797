"""The small computations that reductions, scatters and sorts apply to scalars."""

from collections.abc import Hashable, Sequence

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes.analysis import numbering

_PLAIN = op_table.ELEMENTWISE | {"parameter", "constant"}


def is_plain(computation: Computation) -> bool:
  """Whether it holds only scalar parameters, constants, elementwise ops and a root tuple."""
  return all(
    (i.opcode in _PLAIN and i.shape.is_array and not i.shape.dims)
    or (i.opcode == "tuple" and i is computation.root)
    for i in computation.instructions
  )


def key(computation: Computation) -> Hashable:
  """A key that is equal for plain computations that are written alike."""
  places = {instruction: place for place, instruction in enumerate(computation.instructions)}
  keys = [numbering.key(i, tuple([places[o] for o in i.operands])) for i in places]
  return places[computation.root], *keys


def binary_opcode(computation: Computation) -> str | None:
  """The op of a computation that only applies one op to its two parameters."""
  root = computation.root
  if len(root.operands) == 2 and set(root.operands) == set(computation.parameters):
    return root.opcode
  return None


def last_argument(element_type: et.ElementType) -> Computation:
  """The computation of a scatter that overwrites."""
  parameters = [make.parameter(Shape(element_type), number=number) for number in range(2)]
  return Computation("last", parameters, list(parameters), parameters[1])


def lift(computation: Computation, arguments: Sequence[Instruction]) -> list[Instruction]:
  """The results of applying a plain computation to each element of arrays of equal dimensions."""
  dims = arguments[0].shape.dims
  lifted = dict(zip(computation.parameters, arguments, strict=True))
  for instruction in computation.instructions:
    if instruction.opcode == "constant":
      lifted[instruction] = make.broadcast(instruction.clone(()), dims)
    elif instruction.opcode not in ("parameter", "tuple"):
      operands = [lifted[operand] for operand in instruction.operands]
      lifted[instruction] = instruction.clone(operands, Shape(instruction.shape.type, dims))
  root = computation.root
  return [lifted[result] for result in (root.operands if root.opcode == "tuple" else [root])]


def results_like(instruction: Instruction, results: Sequence[Instruction]) -> Instruction:
  """`results` as the value of an op that gives a tuple only if it is variadic."""
  return make.tuple_of(results) if instruction.shape.is_tuple else results[0]
