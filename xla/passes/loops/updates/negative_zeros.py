"""Skips `x + 0` over a large array, which only turns -0 into +0, where there is no -0.

Often that can be proved, as for a total that starts from zeros. Otherwise a flag goes with the
array through its updates, loops and branches, and says whether a -0 may have come in since it was
last cleared. A loop then goes over the whole array once, and not on every trip.
"""

from collections.abc import Sequence
import dataclasses

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import emitter
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.hlo.ir import Module
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import patterns
from hlox.xla.passes.loops.updates import patches
from hlox.xla.passes.loops.updates import places
from hlox.xla.passes.loops.updates import zero_signs
from hlox.xla.passes.loops.updates.zero_signs import Value
from hlox.xla.passes.simplify import dead_code

_FLAG = shapes.array(et.PRED)


def skip_adding_zeros(module: Module) -> Module:
  additions = {op for c in module.computations() for op in c.instructions if _adds_zeros(op)}
  if not additions:
    return module
  entry = _Rewriter(zero_signs.Flow(module), additions).region(module.entry, ())
  return dataclasses.replace(module, entry=entry)


def _adds_zeros(op: Instruction) -> bool:
  return (
    op.opcode == "add" and patches.could_be_sparse(op) and patches.is_positive_zero(op.operands[1])
  )


class _Rewriter:
  def __init__(self, flow: zero_signs.Flow, additions: set[Instruction]) -> None:
    self._flow, self._additions = flow, additions
    arrays: list[Value] = [op.operands[0] for op in additions]
    self._suspects = flow.may_hold_negative_zero(arrays)
    self._flagged: set[Value] = set()
    while arrays:
      value = arrays.pop()
      if value in self._suspects and value not in self._flagged:
        self._flagged.add(value)
        arrays += flow.passed_on(value) or _same_memory(value)
    self._new: dict[Instruction, Instruction] = {}
    self._flags: dict[Instruction, Instruction] = {}

  def region(self, region: Computation, flagged_results: Sequence[int]) -> Computation:
    """The flags of a tuple's elements follow them, in their order."""
    sequencer = rewrite.Sequencer()
    for old in region.instructions:
      if old is region.root and flagged_results:
        self._new[old] = self._with_flags(old, flagged_results)
      else:
        self._new[old] = self._copy(old)
      sequencer.add(self._new[old], old.metadata)
      if old in self._flagged:
        self._flags[old] = sequencer.add(self._new_flag(old), old.metadata)
    return dead_code.prune(sequencer.finish(region.name, self._new[region.root]))

  def _flagged_elements(self, op: Instruction) -> list[int]:
    op = self._flow.state_of(op) or op
    return [index for index in range(len(op.shape.elements)) if (op, index) in self._flagged]

  def _with_flags(self, elements: Instruction, flagged: Sequence[int]) -> Instruction:
    flags = [self._flag(elements.operands[index]) for index in flagged]
    return make.tuple_of([*(self._new[x] for x in elements.operands), *flags])

  def _copy(self, old: Instruction) -> Instruction:
    operands = [self._new[operand] for operand in old.operands]
    if old in self._additions:
      return _cleared_if(self._flag(old.operands[0]), operands[0])
    if old.opcode not in ("parameter", "while", "conditional") or not old.shape.is_tuple:
      return old.clone(operands)
    flagged = self._flagged_elements(old)
    shape = shapes.tuple_of([*old.shape.elements, *[_FLAG] * len(flagged)])
    if old.opcode == "parameter":
      return old.clone((), shape)
    if old.opcode == "while":
      body, condition = old.callees()
      operands = [self._with_flags(old.operands[0], flagged)]
      callees = {body: self.region(body, flagged), condition: self.region(condition, ())}
    else:
      operands[1:] = [self._with_flags(x, self._flagged_elements(x)) for x in old.operands[1:]]
      callees = {branch: self.region(branch, flagged) for branch in old.callees()}
    return rewrite.with_callees(old.clone(operands, shape), callees)

  def _flag(self, old: Instruction) -> Instruction:
    return self._flags.get(old) or make.constant(False, et.PRED)

  def _new_flag(self, old: Instruction) -> Instruction:
    if old.opcode == "get-tuple-element":
      (source,) = old.operands
      if source.opcode in ("while", "conditional") or self._flow.state_of(source):
        place = self._flagged_elements(source).index(old.attrs["index"])
        return make.element(self._new[source], len(source.shape.elements) + place)
    if not _same_memory(old):
      return make.constant(True, et.PRED)
    flag = self._flag(old.operands[0])
    if old.opcode == "reshape" or places.adds(old) or patterns.uniform_value(flag):
      return flag
    if places.written(old) not in self._suspects:
      return flag
    values = self._new[places.written(old)]
    zeros = make.full(values.shape, -0.0)
    found = make.op("compare", values, zeros, direction="EQ", type="TOTALORDER")
    either = emitter.scalar_computation("or", et.PRED)
    return make.op("reduce", found, flag, dimensions=range(values.shape.rank), to_apply=either)


def _same_memory(value: Value) -> list[Value]:
  """The array that a value is, but for its shape or for some elements that are added or set."""
  if not isinstance(value, Instruction):
    return []
  is_plain = value.opcode == "reshape" or places.adds(value) or places.overwrites(value)
  return [value.operands[0]] if is_plain else []


def _cleared_if(flag: Instruction, array: Instruction) -> Instruction:
  """`array + 0` if the flag is set, and otherwise `array`."""
  if (known := patterns.uniform_value(flag)) is not None:
    return patches.Zeros().add_to(array) if known else array
  states, branches = [], []
  for clears in (True, False):
    states.append(make.tuple_of([array]))
    parameter = make.parameter(states[-1].shape, number=0)
    given = make.element(parameter, 0)
    result = patches.Zeros().add_to(given) if clears else given
    branches.append(
      rewrite.build("clear" if clears else "keep", [parameter], make.tuple_of([result]))
    )
  return make.element(make.op("conditional", flag, *states, branch_computations=branches), 0)
