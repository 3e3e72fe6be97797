"""Splits each complex array into a tuple of its real and imaginary parts.

Back ends then vectorise and fuse complex arithmetic as they do any other. The parts are interleaved
again only for the entry's parameters and results, and for library ops.
"""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.shape import Shape
from hlox.xla.hlo.term import Term
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.expand import complex_math
from hlox.xla.passes.expand import core
from hlox.xla.passes.expand import scalar_functions
from hlox.xla.passes.expand.complex_math import Complex
from hlox.xla.passes.loops.updates import places
from hlox.xla.passes.simplify import dead_code

# Ops that take a tuple wherever they take an array.
_STRUCTURE = {
  "call",
  "conditional",
  "get-tuple-element",
  "opt-barrier",
  "parameter",
  "tuple",
  "while",
}
_PART_BY_PART = core.MOVEMENT | core.INDEXING | {"select"}


def split(module: Module) -> Module:
  done: dict[Computation, Computation] = {}
  for computation in module.computations():
    done[computation] = _Splitter(done).run(computation, is_entry=computation is module.entry)
  return dataclasses.replace(module, entry=done[module.entry])


def _has_complex(shape: Shape) -> bool:
  return shape.type.is_complex or any(map(_has_complex, shape.elements))


def _part_shape(shape: Shape) -> Shape:
  """The shape of the real parts."""
  if shape.is_tuple:
    return shapes.tuple_of(map(_part_shape, shape.elements))
  return shape.with_type(et.REAL_PART.get(shape.type, shape.type))


def _split_shape(shape: Shape) -> Shape:
  if shape.type.is_complex:
    return shapes.tuple_of([_part_shape(shape)] * 2)
  return shapes.tuple_of(map(_split_shape, shape.elements)) if shape.is_tuple else shape


class _Splitter:
  """Converts one computation, given the converted versions of its callees."""

  def __init__(self, callees: dict[Computation, Computation]) -> None:
    self._callees = callees
    self._interleaved: dict[Instruction, Instruction] = {}  # What a split value was taken from.

  def run(self, computation: Computation, *, is_entry: bool) -> Computation:
    sequencer = rewrite.Sequencer()
    values: dict[Instruction, Instruction] = {}
    for old in computation.instructions:
      if is_entry and old.opcode == "parameter":
        new = self._take_apart(old)
      else:
        new = self._convert(old, [values[operand] for operand in old.operands])
      values[old] = sequencer.add(new, old.metadata)
    root = values[computation.root]
    if is_entry:
      root = self._interleave(root, computation.root.shape)
    return dead_code.prune(sequencer.finish(computation.name, root))

  def _convert(self, old: Instruction, operands: list[Instruction]) -> Instruction:
    opcode = old.opcode
    if opcode == "get-tuple-element" and operands[0].opcode == "tuple":
      index: int = old.attrs["index"]
      return operands[0].operands[index]
    is_real = not any(_has_complex(x.shape) for x in (old, *old.operands))
    if opcode in core.COMBINING and not is_real:
      return self._combining(old, operands)
    if is_real or opcode in _STRUCTURE:
      new = old.clone(operands, _split_shape(old.shape))
      return rewrite.with_callees(new, self._callees) if old.callees() else new
    if opcode in _PART_BY_PART:
      return self._part_by_part(old, operands)
    if opcode in core.LIBRARY or opcode == "bitcast":
      operands = [self._interleave(x, was.shape) for x, was in zip(operands, old.operands)]
      return self._take_apart(old.clone(operands))
    result = self._arithmetic(old, operands)
    if isinstance(result, Term):
      return result.instruction
    return make.tuple_of(part.instruction for part in result)

  def _arithmetic(self, old: Instruction, operands: list[Instruction]) -> Term | Complex:
    opcode, part_shape = old.opcode, _part_shape(old.shape)
    numbers = [self._number(operand) for operand in operands]
    match opcode:
      case "constant":
        literal = old.attrs["literal"]
        return Complex(
          Term(make, make.constant(literal.real)), Term(make, make.constant(literal.imag))
        )
      case "iota":
        return self._number(old.clone((), part_shape))
      case "complex":
        return Complex(numbers[0].re, numbers[1].re)
      case "real" | "imag":
        return numbers[0][opcode == "imag"]
      case "abs":
        return complex_math.magnitude(*numbers)
      case "compare":
        return complex_math.compare(numbers[0], numbers[1], old.attrs["direction"])
      case "convert":
        if not operands[0].shape.is_tuple:  # A real type may have no zero to convert.
          return self._number(old.clone(operands, part_shape))
        re, im = (part.convert(part_shape.type) for part in numbers[0])
        if old.shape.type is et.PRED:
          return re | im
        return Complex(re, im) if old.shape.type.is_complex else re
      case "dot" | "convolution":

        def product(x: Term, y: Term) -> Term:
          return Term(make, old.clone([x.instruction, y.instruction], part_shape))

        (a, b), (c, d) = numbers
        return Complex(product(a, c) - product(b, d), product(a, d) + product(b, c))
    return complex_math.FUNCTIONS[opcode](*numbers)

  def _number(self, value: Instruction) -> Complex:
    """The parts of a split value, or of a real one."""
    if value.shape.is_tuple:
      return Complex(*(Term(make, part) for part in self._elements(value)))
    real = Term(make, value)
    return Complex(real, real.like(0))

  def _part_by_part(self, old: Instruction, operands: list[Instruction]) -> Instruction:
    pairs = [self._elements(x) if x.shape.is_tuple else [x, x] for x in operands]
    return make.tuple_of(old.clone(halves, _part_shape(old.shape)) for halves in zip(*pairs))

  def _combining(self, old: Instruction, operands: list[Instruction]) -> Instruction:
    """Makes the parts operands of their own, in a variadic op."""
    callee, is_sort = old.attrs["to_apply"], old.opcode == "sort"
    if scalars.binary_opcode(callee) == "add":
      add = emitter.scalar_computation("add", _part_shape(old.shape).type)
      return self._part_by_part(rewrite.with_attrs(old, old.operands, to_apply=add), operands)
    if places.overwrites(old):
      last = scalars.last_argument(_part_shape(old.shape).type)
      return self._part_by_part(rewrite.with_attrs(old, old.operands, to_apply=last), operands)
    callee = self._with_flat_parameters(self._callees[callee], in_pairs=is_sort)
    flat = [leaf for operand in operands for leaf in make.leaves(operand)]
    new = make.op(old.opcode, *flat, shape=None, **old.attrs | {"to_apply": callee})
    return tuples.nest(_split_shape(old.shape), iter(make.leaves(new)), make.tuple_of)

  def _with_flat_parameters(self, callee: Computation, *, in_pairs: bool) -> Computation:
    """A comparator's parameters come `in_pairs`: both real parts, and then both imaginary ones."""
    e, width = Emitter(callee.name), 2 if in_pairs else 1
    arguments = []
    for parameter in callee.parameters[::width]:
      parts = [[e.parameter(leaf) for _ in range(width)] for leaf in parameter.shape.leaves()]
      arguments += [
        tuples.nest(parameter.shape, iter(leaves), e.tuple_of) for leaves in zip(*parts)
      ]
    return scalar_functions.make_plain(e.finish(e.op("call", *arguments, to_apply=callee)))

  def _elements(self, value: Instruction) -> Sequence[Instruction]:
    return value.operands if value.opcode == "tuple" else make.elements(value)

  def _take_apart(self, value: Instruction) -> Instruction:
    shape = value.shape
    if not _has_complex(shape):
      return value
    if shape.is_tuple:
      result = make.tuple_of(map(self._take_apart, make.elements(value)))
    else:
      pairs = make.op("bitcast", value, shape=_part_shape(shape).with_dims((*shape.dims, 2)))
      parts = [make.slice_axis(pairs, shape.rank, k, k + 1) for k in range(2)]
      result = make.tuple_of(make.reshape(part, shape.dims) for part in parts)
    self._interleaved[result] = value
    return result

  def _interleave(self, value: Instruction, shape: Shape) -> Instruction:
    if not _has_complex(shape):
      return value
    if value in self._interleaved:
      return self._interleaved[value]
    if shape.is_tuple:
      return make.tuple_of(map(self._interleave, self._elements(value), shape.elements))
    columns = [make.reshape(part, (*shape.dims, 1)) for part in self._elements(value)]
    return make.op("bitcast", make.concatenate(columns, shape.rank), shape=shape)
