"""Simplifies, folds constants and merges equal instructions, all in one sweep.

Each instruction is looked up among those seen so far, then folded, then offered to its op's rules.
A replacement goes through the same steps at once, so no second round is needed. Constants and the
ranges of counters flow into loop bodies and branches, which are swept after their callers.
"""

from collections.abc import Hashable, Mapping
import dataclasses
from typing import NamedTuple

from hlox.xla.hlo import attributes
from hlox.xla.hlo import sizes
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import loops
from hlox.xla.passes.analysis import numbering
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.analysis import regions
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.simplify import arithmetic
from hlox.xla.passes.simplify import broadcasts
from hlox.xla.passes.simplify import conversions
from hlox.xla.passes.simplify import dead_code
from hlox.xla.passes.simplify import folding
from hlox.xla.passes.simplify import indexing
from hlox.xla.passes.simplify import logic
from hlox.xla.passes.simplify import powers
from hlox.xla.passes.simplify import products
from hlox.xla.passes.simplify import ranges
from hlox.xla.passes.simplify import reductions
from hlox.xla.passes.simplify import reshapes
from hlox.xla.passes.simplify import slices
from hlox.xla.passes.simplify import table

_TABLES = (
  arithmetic.RULES,
  logic.RULES,
  conversions.RULES,
  powers.RULES,
  broadcasts.RULES,
  reshapes.RULES,
  slices.RULES,
  indexing.RULES,
  reductions.RULES,
  products.RULES,
)
_RULES_KEEPING_SUBNORMALS = table.by_opcode(*_TABLES)
_RULES_FLUSHING_SUBNORMALS = table.by_opcode(powers.RULES_FLUSHING_SUBNORMALS, *_TABLES)

# Replacements of replacements stop here, which bounds the work for each instruction.
_MAX_DEPTH = 12
_MAX_SUNK_ELEMENTS = 4096  # A larger literal stays a carry, so that it is stored once.
_COMMUTATIVE = frozenset({"add", "multiply", "and", "or", "xor"})


class _Facts(NamedTuple):
  """What is known of the elements of a region's parameter."""

  values: Mapping[int, Instruction]
  ranges: Mapping[int, ranges.Range]


def simplify(module: Module, *, keep_subnormals: bool = False) -> Module:
  """Simplifies a flattened module without empty arrays."""
  simplifier = _Simplifier(keep_subnormals)
  entry = simplifier.schedule(module.entry, _Facts({}, {}))
  simplifier.finish()
  return dataclasses.replace(module, entry=entry)


def simplify_scalar_computations(module: Module, *, keep_subnormals: bool = False) -> Module:
  """Rids reducers and comparators of detours through arrays. Plain ones are left as written."""
  simplifier = _Simplifier(keep_subnormals)
  unplain = {
    callee
    for computation in module.computations()
    for instruction in computation.instructions
    if (callee := instruction.attrs.get("to_apply")) and not scalars.is_plain(callee)
  }
  if not unplain:
    return module

  def simplify_callee(instruction: Instruction) -> Instruction | None:
    if instruction.attrs.get("to_apply") not in unplain:
      return None
    callee = instruction.attrs["to_apply"]
    new = simplifier.schedule(callee, _Facts({}, {}))
    simplifier.finish()
    return rewrite.with_callees(instruction, {callee: new})

  return rewrite.rewrite_module(module, simplify_callee)


class _Simplifier:
  """The state that the sweeps over one module share."""

  def __init__(self, keep_subnormals: bool) -> None:
    self.folder = folding.Folder(keep_subnormals)
    self.rules = _RULES_KEEPING_SUBNORMALS if keep_subnormals else _RULES_FLUSHING_SUBNORMALS
    self._pending: list[tuple[Computation, Computation, _Facts]] = []

  def schedule(self, old: Computation, facts: _Facts) -> Computation:
    """A computation that `finish` fills with the simplified form of `old`."""
    new = Computation(old.name, old.parameters, old.instructions, old.root)
    self._pending.append((new, old, facts))
    return new

  def finish(self) -> None:
    while self._pending:
      new, old, facts = self._pending.pop()
      result = _Sweep(self).run(old, facts)
      new.instructions, new.root = result.instructions, result.root


class _Sweep:
  """Builds the simplified form of one computation."""

  def __init__(self, simplifier: _Simplifier) -> None:
    self._simplifier = simplifier
    self._placed: dict[Instruction, None] = {}
    self._by_key: dict[Hashable, Instruction] = {}
    self._ranges = ranges.Ranges()
    # The results of each loop and conditional that are just operands of it.
    self._passed_through: dict[Instruction, dict[int, Instruction]] = {}
    self._metadata: attributes.Metadata | None = None

  def run(self, computation: Computation, facts: _Facts) -> Computation:
    new: dict[Instruction, Instruction] = {}
    for old in computation.instructions:
      operands = tuple([new[operand] for operand in old.operands])
      instruction = old if operands == old.operands else old.clone(operands)
      self._metadata = old.metadata
      if old.opcode == "get-tuple-element":
        new[old] = self._visit_element(instruction, facts)
      elif old.opcode == "while":
        new[old] = self._visit_while(instruction)
      elif old.opcode == "conditional":
        new[old] = self._visit_conditional(instruction)
      else:
        new[old] = self._visit(instruction, 0)
    root = new[computation.root]
    return dead_code.prune(
      Computation(computation.name, computation.parameters, list(self._placed), root)
    )

  def _visit(self, instruction: Instruction, depth: int) -> Instruction:
    """The simplest form of an instruction whose operands are placed."""
    if not numbering.is_function(instruction):
      return self._place(instruction)
    operands: Hashable = instruction.operands
    if instruction.opcode in _COMMUTATIVE:
      operands = frozenset(instruction.operands)
    key = numbering.key(instruction, operands)
    if (result := self._by_key.get(key)) is None:
      replacement = self._improve(instruction) if depth < _MAX_DEPTH else None
      result = self._absorb(replacement, depth + 1) if replacement else self._place(instruction)
      self._by_key[key] = result
    return result

  def _improve(self, instruction: Instruction) -> Instruction | None:
    if 0 in instruction.shape.dims:
      return None
    rules = self._simplifier.rules.get(instruction.opcode, ())
    for rule in (self._simplifier.folder.fold, self._ranges.narrow, *rules):
      try:
        if replacement := rule(instruction):
          return replacement
      except sizes.UndecidedError:
        pass  # It would hold only for some sizes.
    return None

  def _absorb(self, value: Instruction, depth: int) -> Instruction:
    """Visits the new instructions that `value` is made of, operands first."""
    placed = self._placed
    if value in placed:
      return value
    done: dict[Instruction, Instruction] = {}
    stack = [value]
    while stack:
      top = stack[-1]
      if missing := [o for o in top.operands if o not in placed and o not in done]:
        stack.extend(reversed(missing))
      elif stack.pop() not in done:
        instruction = top.clone([done.get(operand, operand) for operand in top.operands])
        instruction.metadata = top.metadata or self._metadata
        done[top] = self._visit(instruction, depth)
    return done[value]

  def _place(self, instruction: Instruction) -> Instruction:
    self._placed[instruction] = None
    return instruction

  def _visit_element(self, element: Instruction, facts: _Facts) -> Instruction:
    (source,) = element.operands
    index: int = element.attrs["index"]
    if source.opcode == "tuple":
      return source.operands[index]
    if source.opcode == "parameter":
      if index in facts.values:
        return self._absorb(facts.values[index], 0)
      if index in facts.ranges:
        self._ranges.assume(element, facts.ranges[index])
    elif index in self._passed_through.get(source, ()):
      return self._passed_through[source][index]
    return self._visit(element, 0)

  def _visit_while(self, instruction: Instruction) -> Instruction:
    loop = loops.Loop(instruction)
    invariants = {index: loop.initial[index] for index in loop.invariant}
    facts = self._facts(invariants)
    body_facts = _Facts(facts.values, {**facts.ranges, **loop.counter_ranges()})
    body = self._simplifier.schedule(loop.body, body_facts)
    condition = self._simplifier.schedule(loop.condition, facts)
    new = rewrite.with_attrs(instruction, instruction.operands, body=body, condition=condition)
    self._passed_through[new] = invariants
    return self._place(new)

  def _visit_conditional(self, instruction: Instruction) -> Instruction:
    branches, outcomes = [], []
    for branch, state in zip(instruction.attrs["branch_computations"], instruction.operands[1:]):
      facts = self._facts(dict(enumerate(state.operands)))
      branches.append(self._simplifier.schedule(branch, facts))
      given = {read: state.operands[index] for read, index in regions.inputs(branch).items()}
      outcomes.append([given.get(result) for result in branch.root.operands])
    new = rewrite.with_attrs(instruction, instruction.operands, branch_computations=tuple(branches))
    self._passed_through[new] = {
      index: choices[0]
      for index, choices in enumerate(zip(*outcomes))
      if choices[0] is not None and len(set(choices)) == 1
    }
    return self._place(new)

  def _facts(self, inputs: Mapping[int, Instruction]) -> _Facts:
    """A region is told ranges, and the values that it is better off making for itself."""
    values = {
      index: value
      for index, value in inputs.items()
      if patterns.is_fixed(value) and folding.stored_elements(value) <= _MAX_SUNK_ELEMENTS
    }
    return _Facts(values, self._ranges.among(inputs))
