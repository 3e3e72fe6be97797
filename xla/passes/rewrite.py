"""How passes rebuild computations: in one sweep, and without changing the originals.

A pass is usually a rule and one call:

  def _negate_as_subtraction(instruction: Instruction) -> Instruction | None:
    if instruction.opcode != "negate":
      return None
    return make.subtract(0, instruction.operands[0])

  module = rewrite.rewrite_module(module, _negate_as_subtraction)

A rule sees each instruction once, in order, with its operands already replaced. It returns None to
keep the instruction, or a replacement: any graph of new instructions over those that it can reach,
the instruction itself included. New instructions are found by following operands, inherit the
metadata of the one that they replace, and are not shown to the rule. Instructions that nothing uses
any more stay until `dead_code.prune` removes them.
"""

from collections.abc import Callable, Iterable, Mapping
import dataclasses

from hlox.xla.hlo import attributes
from hlox.xla.hlo import ir
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.hlo.ops.declaration import Record

Rule = Callable[[Instruction], Instruction | None]


class Sequencer:
  """Lists the instructions of a new computation, each after its operands.

  For passes that a rule cannot express, such as those that map one value to several.
  """

  def __init__(self) -> None:
    self.placed: dict[Instruction, None] = {}  # An ordered set.

  def add(self, value: Instruction, metadata: attributes.Metadata | None = None) -> Instruction:
    """Appends `value` and whatever it needs that is new, giving `metadata` to those without."""
    placed = self.placed
    stack = [value]
    while stack:
      top = stack[-1]
      if top not in placed:
        if missing := [operand for operand in top.operands if operand not in placed]:
          stack.extend(reversed(missing))
          continue
        placed[top] = None
        if top.metadata is None:
          top.metadata = metadata
      stack.pop()
    return value

  def finish(self, name: str, root: Instruction) -> Computation:
    """The computation of all that was added. Its parameters are the `parameter`s among that."""
    self.add(root)
    parameters = [i for i in self.placed if i.opcode == "parameter"]
    parameters.sort(key=lambda parameter: parameter.attrs["number"])
    return Computation(name, parameters, list(self.placed), root)


def build(name: str, parameters: Iterable[Instruction], root: Instruction) -> Computation:
  """The computation made of `parameters` and all that `root` needs."""
  sequencer = Sequencer()
  for parameter in parameters:
    sequencer.add(parameter)
  return sequencer.finish(name, root)


def rewrite(
  computation: Computation, rule: Rule, special: Mapping[Instruction, Rule] | None = None
) -> Computation:
  """Applies `rule` to each instruction. Returns `computation` itself if nothing was replaced.

  A replacement may have another shape, if the rule then mends the users. A parameter's replacement
  may hold a new parameter of the same number. Called computations are not visited.

  A rule sees copies, so one that needs an analysis of `computation`, such as who uses what, goes in
  `special`: the rules that single instructions of `computation` get instead of `rule`.
  """
  sequencer = Sequencer()
  placed = sequencer.placed
  replaced: dict[Instruction, Instruction] = {}
  for original in computation.instructions:
    current = original
    if replaced:
      operands = tuple([replaced.get(operand, operand) for operand in original.operands])
      if operands != original.operands:
        current = original.clone(operands)
    replacement = special[original](current) if special and original in special else rule(current)
    if replacement is None:
      placed[current] = None
    else:
      current = sequencer.add(replacement, original.metadata)
    if current is not original:
      replaced[original] = current
  if not replaced:
    return computation
  return sequencer.finish(computation.name, replaced.get(computation.root, computation.root))


def rewrite_module(module: Module, rule: Rule) -> Module:
  """Applies `rule` throughout the module, callees first."""
  return map_computations(module, lambda computation: rewrite(computation, rule))


def map_computations(module: Module, transform: Callable[[Computation], Computation]) -> Module:
  """Transforms each computation, which by then calls the transformed versions of its callees."""
  changed: dict[Computation, Computation] = {}

  def redirect(instruction: Instruction) -> Instruction | None:
    is_stale = not changed.keys().isdisjoint(instruction.callees())
    return with_callees(instruction, changed) if is_stale else None

  for original in module.computations():
    has_stale_calls = changed and not changed.keys().isdisjoint(original.callees())
    result = transform(rewrite(original, redirect) if has_stale_calls else original)
    if result is not original:
      changed[original] = result
  if not changed:
    return module
  return dataclasses.replace(module, entry=changed.get(module.entry, module.entry))


def with_callees(instruction: Instruction, new: Mapping[Computation, Computation]) -> Instruction:
  """A copy of `instruction` that calls `new[c]` for each callee `c` that is in `new`."""
  attrs = dict(instruction.attrs)
  for key in ir.CALLEE_ATTRIBUTES:
    if isinstance(value := attrs.get(key), tuple):
      attrs[key] = tuple(new.get(callee, callee) for callee in value)
    elif value is not None:
      attrs[key] = new.get(value, value)
  return with_attrs(instruction, instruction.operands, **attrs)


def with_attrs(
  instruction: Instruction, operands: Iterable[Instruction], /, **changes: object
) -> Instruction:
  """A copy of `instruction` with other operands and some other attributes, of the same shape."""
  result = instruction.clone(operands)
  result.attrs = {**instruction.attrs, **changes}
  return result


def with_record(op: Instruction, operands: Iterable[Instruction], record: Record) -> Instruction:
  """`with_attrs`, for an op that has typed attributes."""
  return with_attrs(op, operands, **vars(record))
