"""Finds the elementwise ops after a product that a library can do before it stores the result."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
import dataclasses
import math
from typing import NamedTuple

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import op_table
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.kernels.records.gpu import Activation
from hlox.xla.machine.description import Machine
from hlox.xla.passes import substitution
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import polynomials
from hlox.xla.passes.analysis import strides as striding
from hlox.xla.passes.analysis.polynomials import number
from hlox.xla.passes.analysis.polynomials import unknown
from hlox.xla.passes.simplify import dead_code

_Users = Mapping[Instruction, Sequence[Instruction]]

_X, _TANH = unknown("x"), unknown("tanh")
_GELU_ANGLE = number(math.sqrt(2 / math.pi)) * (_X + number(0.044715) * _X * _X * _X)
_GELU = number(0.5) * _X * (number(1) + _TANH)
_MOST_GELU_OPS = 16


@dataclasses.dataclass(frozen=True)
class Epilogue:
  """activation(product * scale + bias + addend), rounded once.

  Attributes:
    ops: The product, and the instructions that it stands for. The last has the result.
    scale: A vector with a value for each feature, as `bias` is.
    addend: An array with the product's dimensions.
  """

  ops: tuple[Instruction, ...]
  scale: Instruction | None = None
  bias: Instruction | None = None
  addend: Instruction | None = None
  activation: Activation = Activation.NONE

  @property
  def type(self) -> et.ElementType:
    return self.ops[-1].shape.type

  @property
  def only_rounds(self) -> bool:
    return not (self.scale or self.bias or self.addend or self.activation)

  @property
  def activation_note(self) -> str:
    return self.activation.name.lower() if self.activation else ""


class Replacement(NamedTuple):
  """The elements of an epilogue's result, in any shape, and its call's time if that is known."""

  value: Instruction
  seconds: float


_Replace = Callable[[Epilogue, Machine], Replacement | None]


def replace_products(
  computation: Computation,
  machine: Machine,
  feature_axis: Callable[[Instruction], int | None],
  replace: _Replace,
) -> Computation:
  """Replaces each product, with as much of its epilogue as the library can do and gains by.

  Args:
    feature_axis: Gives None for any other instruction. A product's features are from this axis on,
      if it is a dot, and along it otherwise.
  """
  axes = {op: axis for op in computation.instructions if (axis := feature_axis(op)) is not None}
  users = computation.users() if axes else {}
  replacements, taken = {}, set[Instruction]()
  for product, axis in axes.items():
    if found := _quickest(list(_worthwhile(product, axis, users, taken)), replace, machine):
      epilogue, made = found
      last = epilogue.ops[-1]
      replacements[last] = make.reshape(made.value, last.shape.dims)
      substitution.give_origin(replacements[last], product, users)
      taken.update(epilogue.ops)
  if not replacements:
    return computation
  return dead_code.prune(substitution.substitute(computation, replacements))


def _quickest(
  epilogues: Sequence[Epilogue], replace: _Replace, machine: Machine
) -> tuple[Epilogue, Replacement] | None:
  """The library's best kernels may lack an epilogue, so one of ours after them can be quicker."""

  def longest(among: Sequence[Epilogue]) -> tuple[Epilogue, Replacement] | None:
    return next(((each, made) for each in among[::-1] if (made := replace(each, machine))), None)

  fused = longest(epilogues)
  if not fused or fused[0].only_rounds or not fused[1].seconds or not machine.memory_bandwidth:
    return fused
  plain = longest([each for each in epilogues if each.only_rounds])
  if not plain or not plain[1].seconds:
    return fused
  moved = plain[1].value.shape.bytes + fused[1].value.shape.bytes * (2 if fused[0].addend else 1)
  kernel = machine.tuning.gpu.libraries.launch_seconds + moved / machine.memory_bandwidth
  return plain if plain[1].seconds + kernel < fused[1].seconds else fused


def _worthwhile(
  product: Instruction, axis: int, users: _Users, taken: Container[Instruction]
) -> Iterator[Epilogue]:
  epilogue: Epilogue | None = Epilogue((product,))
  while epilogue and epilogue.ops[-1] not in taken:
    own = set(users[epilogue.ops[-1]])
    # The kernel of a lone elementwise user would do it all for nothing.
    is_absorbed = len(own) == 1 and own.pop().opcode in op_table.ELEMENTWISE
    has_one_type = all(x.shape.type is epilogue.type for x in (epilogue.bias, epilogue.addend) if x)
    if has_one_type and (epilogue.only_rounds or not is_absorbed):
      yield epilogue
    epilogue = _extended(epilogue, axis, users)


def _extended(epilogue: Epilogue, axis: int, users: _Users) -> Epilogue | None:
  product, last = epilogue.ops[0], epilogue.ops[-1]
  if not last.shape.type.is_float:
    return None
  if not epilogue.activation and (gelu := _gelu_of(last, users)):
    return dataclasses.replace(epilogue, ops=(*epilogue.ops, *gelu), activation=Activation.GELU)
  if len(users[last]) != 1:
    return None
  (user,) = users[last]
  longer = dataclasses.replace(epilogue, ops=(*epilogue.ops, user))
  is_rounding = last.shape.type is et.F32 and user.shape.type in (et.F16, et.BF16)
  if user.opcode == "reshape" or (user.opcode == "convert" and is_rounding):
    return longer
  if user.opcode not in ("add", "multiply", "maximum") or epilogue.activation:
    return None
  other = user.operands[user.operands[0] is last]
  if user.opcode == "maximum":
    is_relu = patterns.uniform_value(other) == 0
    return dataclasses.replace(longer, activation=Activation.RELU) if is_relu else None
  vector = _by_feature(other, product, axis)
  if user.opcode == "multiply":
    return dataclasses.replace(longer, scale=vector) if vector and epilogue.only_rounds else None
  if vector:
    return None if epilogue.bias else dataclasses.replace(longer, bias=vector)
  if epilogue.addend or patterns.as_broadcast(patterns.before_reshapes(other)):
    return None
  return dataclasses.replace(longer, addend=make.reshape(other, product.shape.dims))


def _by_feature(x: Instruction, product: Instruction, axis: int) -> Instruction | None:
  """The vector that `x` repeats for each of the product's features."""
  dims = product.shape.dims
  end = len(dims) if product.opcode == "dot" else axis + 1
  sizes = [math.prod(dims[:axis]), math.prod(dims[axis:end]), math.prod(dims[end:])]
  wanted = tuple(striding.merged([striding.Piece(*pair)]) for pair in zip(sizes, (0, 1, 0)))
  links = striding.chain(x)
  for first, source in enumerate(links):
    if source.shape.size == sizes[1] and (found := striding.when_read(links[first:])):
      return (
        make.reshape(source, sizes[1:2]) if striding.reshaped(found[1], sizes) == wanted else None
      )
  return None


def _gelu_of(x: Instruction, users: _Users) -> list[Instruction] | None:
  """The ops of the GELU that uses tanh, its result last, if nothing else uses `x` or them."""
  if len(users[x]) < 3:
    return None
  tolerance = max(2 * float(x.shape.type.finfo.eps), 1e-5)
  formulas, pending = {x: _X}, list(users[x])
  for op in pending:
    numbers = list(map(patterns.uniform_value, op.operands))
    given = [formulas.get(o) if n is None else number(n) for o, n in zip(op.operands, numbers)]
    if op in formulas or len(operands := list(filter(None, given))) < len(given):
      continue
    is_angle = op.opcode == "tanh" and operands[0].is_near(_GELU_ANGLE, tolerance)
    formula = _TANH if is_angle else polynomials.apply(op, operands)
    if formula is None or len(formulas) > _MOST_GELU_OPS:
      return None
    is_closed = all(user in formulas or user is op for y in formulas for user in users[y])
    formulas[op] = formula
    if formula.is_near(_GELU, tolerance):
      return list(formulas)[1:] if is_closed else None
    pending += users[op]
  return None
