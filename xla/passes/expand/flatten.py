"""Inlines calls and fusions, and takes tuples apart, so that later passes see only arrays.

Afterwards each while and conditional has computations of its own, in flat form: one parameter, a
flat tuple that is read by at most one get-tuple-element for each index, and a `tuple` as the root
(a condition's root is its predicate). Their operands are `tuple` instructions too, and their
results are only ever taken apart. The entry has one parameter for each leaf and a flat root.
"""

from collections.abc import Hashable, Sequence
import dataclasses
import functools
import itertools
from typing import Any, TypeAlias

from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import tuples
from hlox.xla.hlo import verifier
from hlox.xla.hlo.attributes import Alias
from hlox.xla.hlo.attributes import Metadata
from hlox.xla.hlo.attributes import MOST_FRAMES
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.shape import Shape
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import dead_code

# What an old instruction has become: a new one, or nested tuples of them.
_Value: TypeAlias = "Instruction | tuple[_Value, ...]"

_IDENTITIES = frozenset({"copy", "add-dependency", "domain"})
_SCALAR_IDENTITIES = frozenset({"broadcast", "reshape", "transpose", "slice", "reverse"})
_STRUCTURAL = _IDENTITIES | {"tuple", "get-tuple-element", "opt-barrier", "while", "conditional"}
_LONGEST_SCOPE = 1000  # Or names would take space that is quadratic in the depth of calls.


def flatten(module: Module) -> Module:
  verifier.check_inlined_size(module)
  flattener = _Flattener()
  entry = flattener.entry(module.entry)
  while flattener.pending:
    flattener.fill(*flattener.pending.pop())
  return dataclasses.replace(_renumber_donations(module), entry=entry)


class _Flattener:
  """Makes the computations of one module."""

  def __init__(self) -> None:
    # Bodies and branches are filled in later, so that nesting needs no recursion.
    self.pending: list[tuple[Computation, Computation, bool, Metadata | None]] = []
    self._applied: dict[Computation, Computation] = {}
    self._plain: dict[Hashable, Computation] = {}

  def entry(self, old: Computation) -> Computation:
    parameters: list[Instruction] = []
    for parameter in old.parameters:
      for leaf in parameter.shape.leaves():
        parameters.append(rewrite.with_attrs(parameter, (), number=len(parameters)))
        parameters[-1].shape = leaf
    leaves = iter(parameters)
    block = _Block(self, parameters)
    result = block.run(old, [tuples.nest(parameter.shape, leaves) for parameter in old.parameters])
    return block.finish(old.name, block.add(make.tuple_of(tuples.leaves(result))))

  def region(
    self, old: Computation, origin: Metadata | None, *, returns_tuple: bool = True
  ) -> Computation:
    """A fresh flat version of a body, condition or branch, to be filled in later."""
    (parameter,) = old.parameters
    parameter = parameter.clone((), shapes.tuple_of(parameter.shape.leaves()))
    new = Computation(old.name, [parameter], [parameter], parameter)
    self.pending.append((new, old, returns_tuple, origin))
    return new

  def fill(
    self, new: Computation, old: Computation, returns_tuple: bool, origin: Metadata | None
  ) -> None:
    block = _Block(self, new.parameters, origin)
    leaves = iter(tuples.leaves(block.take_apart(new.parameters[0])))
    results = tuples.leaves(block.run(old, [tuples.nest(old.parameters[0].shape, leaves)]))
    new.root = block.add(make.tuple_of(results)) if returns_tuple else results[0]
    new.instructions = block.finish(new.name, new.root).instructions

  def applied(self, old: Computation) -> Computation:
    """A reducer or the like, with its signature kept. Equal ones are merged, for CSE's sake."""
    if old not in self._applied:
      block = _Block(self, [parameter.clone(()) for parameter in old.parameters])
      result = block.run(old, [block.take_apart(parameter) for parameter in block.parameters])
      new = block.finish(old.name, block.assemble(result))
      if scalars.is_plain(new):
        new = self._plain.setdefault(scalars.key(new), new)
      self._applied[old] = new
    return self._applied[old]


class _Block:
  """The instructions of one new computation."""

  def __init__(
    self, flattener: _Flattener, parameters: list[Instruction], origin: Metadata | None = None
  ) -> None:
    self._origin = origin  # Of the call that is being inlined.
    self._flattener = flattener
    self.parameters = parameters
    self._instructions = list(parameters)
    self._effects: list[Instruction] = []  # Their callees may be too empty as yet to show it.

  def add(self, instruction: Instruction) -> Instruction:
    self._instructions.append(instruction)
    return instruction

  def finish(self, name: str, root: Instruction) -> Computation:
    kept = dead_code.needed(self._instructions, [root, *self.parameters, *self._effects])
    return Computation(name, self.parameters, kept, root)

  def run(self, computation: Computation, arguments: Sequence[_Value]) -> _Value:
    """Adds the instructions of `computation` and of all that it calls, and returns its result."""
    callers = []
    values: dict[Instruction, _Value] = dict(zip(computation.parameters, arguments))
    remaining = iter(computation.instructions)
    while True:
      for old in remaining:
        operands = [values[operand] for operand in old.operands]
        if old.opcode == "call" or old.opcode == "fusion":
          callers.append((computation, values, remaining, old, self._origin))
          if old.opcode == "call":
            self._origin = _within(self._origin, old.metadata)
          (computation,) = old.callees()
          values = dict(zip(computation.parameters, operands))
          remaining = iter(computation.instructions)
          break
        if old.opcode in _STRUCTURAL:
          values[old] = self._structural(old, operands)
        elif old.opcode != "parameter":
          values[old] = self._ordinary(old, operands)
      else:
        result = values[computation.root]
        if not callers:
          return result
        computation, values, remaining, call, self._origin = callers.pop()
        values[call] = result

  def _ordinary(self, old: Instruction, operands: list[_Value]) -> _Value:
    shape = old.shape
    if old.opcode in _SCALAR_IDENTITIES and shape == old.operands[0].shape and not shape.dims:
      return operands[0]
    if old.opcode == "constant" and shape.is_tuple:
      return self._split_constant(shape, old.attrs["literal"])
    new = old.clone([self.assemble(o) if isinstance(o, tuple) else o for o in operands])
    if self._origin:
      new.metadata = _within(self._origin, old.metadata)
    if not old.attrs.keys().isdisjoint(ir.CALLEE_ATTRIBUTES):
      new = rewrite.with_callees(new, {c: self._flattener.applied(c) for c in old.callees()})
      self._note_effects(old, new)
    self._instructions.append(new)
    return self.take_apart(new) if shape.is_tuple else new

  def _structural(self, old: Instruction, operands: list[_Value]) -> _Value:
    if old.opcode == "get-tuple-element":
      index: int = old.attrs["index"]
      assert isinstance(operands[0], tuple)
      return operands[0][index]
    if old.opcode == "tuple":
      return tuple(operands)
    if old.opcode in _IDENTITIES:
      return operands[0]
    if old.opcode == "opt-barrier":
      barriers = [self.add(old.clone([leaf], leaf.shape)) for leaf in tuples.leaves(operands[0])]
      return tuples.nest(old.shape, iter(barriers))
    region = functools.partial(self._flattener.region, origin=self._origin)
    if old.opcode == "while":
      condition = region(old.attrs["condition"], returns_tuple=False)
      state = self._flat_tuple(operands[0])
      new = rewrite.with_attrs(old, [state], body=region(old.attrs["body"]), condition=condition)
    else:
      inputs = [self.assemble(operands[0]), *map(self._flat_tuple, operands[1:])]
      branches = tuple(map(region, old.attrs["branch_computations"]))
      new = rewrite.with_attrs(old, inputs, branch_computations=branches)
    new.shape = shapes.tuple_of(old.shape.leaves())
    new.metadata = _within(self._origin, old.metadata)
    self._note_effects(old, new)
    return tuples.nest(old.shape, iter(tuples.leaves(self.take_apart(self.add(new)))))

  def _note_effects(self, old: Instruction, new: Instruction) -> None:
    if op_table.has_side_effect(old):
      self._effects.append(new)

  def _flat_tuple(self, value: _Value) -> Instruction:
    return self.add(make.tuple_of(tuples.leaves(value)))

  def _split_constant(self, shape: Shape, literal: Any) -> _Value:
    if shape.is_tuple:
      return tuple(map(self._split_constant, shape.elements, literal))
    return self.add(make.constant(literal, shape.type))

  def take_apart(self, new: Instruction) -> _Value:
    if not new.shape.is_tuple:
      return new
    indices = range(len(new.shape.elements))
    return tuple([self.take_apart(self.add(make.element(new, index))) for index in indices])

  def assemble(self, value: _Value) -> Instruction:
    if isinstance(value, tuple):
      return self.add(make.tuple_of([self.assemble(element) for element in value]))
    return value


@functools.lru_cache(1024)
def _within(call: Metadata | None, own: Metadata | None) -> Metadata | None:
  """JAX names an op relative to its function, and gives those of its own functions no line."""
  if call is None or own is None:
    return own or call
  name = own.op_name
  if call.op_name and not own.op_type and name.partition("/")[0] != call.op_name.partition("/")[0]:
    name = f"{call.op_name[-_LONGEST_SCOPE:]}/{name}" if name else call.op_name
  # An op of a function of JAX's may have the line that first called it, which is another call's.
  is_stale = own.stack and call.stack and _function_of(own) == _function_of(call)
  place = own if own.source_file and not is_stale else call
  stack = place.stack
  if place is own and stack and stack[-1:] != call.stack[-1:]:  # It ends at the callee's frame.
    stack = (stack + call.stack)[:MOST_FRAMES]
  return Metadata(own.op_type, name, place.source_file, place.source_line, stack)


def _function_of(metadata: Metadata) -> tuple[str, str]:
  return metadata.stack[0].file, metadata.stack[0].function


def _renumber_donations(module: Module) -> Module:
  """Gives an alias or a donor for each leaf, in terms of the flat parameters and root."""
  if not module.aliases and not module.donors:
    return module
  inputs = _leaf_numbers(shapes.tuple_of(p.shape for p in module.entry.parameters))
  outputs = _leaf_numbers(module.entry.root.shape)
  aliases = tuple(
    Alias((output,), parameter, (), alias.must_alias)
    for alias in module.aliases
    for output, parameter in zip(
      outputs[alias.output_index], inputs[alias.parameter, *alias.parameter_index]
    )
  )
  donors = tuple((leaf, ()) for number, index in module.donors for leaf in inputs[number, *index])
  return dataclasses.replace(module, aliases=aliases, donors=donors)


def _leaf_numbers(shape: Shape) -> dict[tuple[int, ...], list[int]]:
  """The numbers of the leaves under each index of a shape."""
  numbers: dict[tuple[int, ...], list[int]] = {}
  counter = itertools.count()

  def visit(part: Shape, index: tuple[int, ...]) -> list[int]:
    if part.is_tuple:
      numbers[index] = [n for k, e in enumerate(part.elements) for n in visit(e, (*index, k))]
    else:
      numbers[index] = [next(counter)]
    return numbers[index]

  visit(shape, ())
  return numbers
