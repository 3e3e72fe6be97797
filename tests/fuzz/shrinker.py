"""Makes a failing case smaller.

No edit changes the value of an instruction that stays, so what made the case exact still holds.
"""

from collections.abc import Callable, Iterator, Sequence
import dataclasses
import time

import numpy as np

from hlox.tests.fuzz import generator
from hlox.tests.fuzz import symbols
from hlox.tests.fuzz.generator import Case
from hlox.xla.hlo import ir
from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo import sizes
from hlox.xla.hlo import symbolic
from hlox.xla.interpreter import evaluator
from hlox.xla.interpreter.environment import Value

_Values = dict[ir.Instruction, Value]


def shrink(case: Case, fails: Callable[[Case], bool], seconds: float) -> Case:
  """Takes any edit after which the case is smaller and still fails, until none is or time is up."""
  deadline = time.monotonic() + seconds
  if case.runs:
    alone = (Case(case.module, case.inputs_of(run), [run]) for run in _valid_runs(case))
    case = next(filter(fails, alone), case)
  while len(case.runs) < 2:
    for edited in _edits(case):
      candidate = generator.with_its_sizes(edited, case.runs)
      if time.monotonic() > deadline:
        return case
      if _cost(candidate) < _cost(case) and fails(candidate):
        case = candidate
        break
    else:
      break
  return case


def _valid_runs(case: Case) -> list[symbols.Run]:
  """The smallest first."""
  requirements = symbolic.requirements(case.module)
  valid = (run for run in case.runs if all(sizes.substitute(r, run) >= 0 for r in requirements))
  return sorted(valid, key=lambda run: sum(run.values()))


def _cost(case: Case) -> int:
  instructions = [i for c in case.module.computations() for i in c.instructions]
  operations = sum(i.opcode != "parameter" for i in instructions)
  return operations + len(case.module.entry.root.operands) + len(case.module.aliases)


def _edits(case: Case) -> Iterator[Case]:
  """The boldest first."""
  module, entry = case.module, case.module.entry
  values: _Values = dict(zip(entry.parameters, case.inputs))
  operations = [i for i in entry.instructions if i.opcode != "parameter"]
  static = symbolic.specialize_computation(entry, case.runs[0]) if case.runs else entry
  for instruction, twin in zip(entry.instructions, static.instructions):
    if instruction.opcode != "parameter":
      operands = [values[x] for x in instruction.operands]
      values[instruction] = evaluator.evaluate_instruction(twin, operands)
  arrays = [i for i in operations if i.shape.is_array and i.opcode != "constant"]
  outputs = entry.root.operands

  yield generator.without_unused_inputs(Case(ir.Module(module.name, entry), case.inputs))
  for output in outputs:
    yield _with_outputs(case, [output])
  for index in range(len(outputs) if len(outputs) > 2 else 0):
    yield _with_outputs(case, outputs[:index] + outputs[index + 1 :])
  for instruction in operations:
    if instruction.opcode in ("while", "call", "conditional"):
      first = 1 if instruction.opcode == "conditional" else 0
      for callee, operand in zip(instruction.callees(), instruction.operands[first:]):
        yield _callee_alone(case, callee, values[operand])
  for instruction in reversed([i for i in arrays if i not in outputs]):
    yield _as_input(case, instruction, values[instruction])
  if len(outputs) == 1:
    for instruction in reversed(arrays):
      if not _is_rounded_later(instruction):
        yield _with_outputs(case, [instruction])


def _is_rounded_later(instruction: ir.Instruction) -> bool:
  """Whether a value may be further from the interpreter's than the comparison allows."""
  loose = ("fft", "cholesky", "triangular-solve", "batch-norm-inference")
  return instruction.opcode in loose or any(x.opcode == "fft" for x in instruction.operands)


def _with_outputs(case: Case, outputs: Sequence[ir.Instruction]) -> Case:
  entry, root = case.module.entry, op_table.make("tuple", outputs)
  places = {(old,): outputs.index(x) for old, x in enumerate(entry.root.operands) if x in outputs}
  aliases = {
    places[alias.output_index]: alias._replace(output_index=(places[alias.output_index],))
    for alias in case.module.aliases
    if alias.output_index in places
  }
  entry = ir.Computation(entry.name, entry.parameters, [*entry.instructions, root], root)
  module = ir.Module(case.module.name, entry, tuple(aliases.values()))
  return generator.without_unused_inputs(Case(module, case.inputs))


def _as_input(case: Case, replaced: ir.Instruction, value: Value) -> Case:
  entry = case.module.entry
  parameter = op_table.make("parameter", (), replaced.shape, number=len(entry.parameters))
  clones = {x: x for x in entry.parameters} | {replaced: parameter}
  _clone_rest(entry, clones)
  parameters = [*entry.parameters, parameter]
  entry = ir.Computation(entry.name, parameters, list(clones.values()), clones[entry.root])
  module = dataclasses.replace(case.module, entry=entry)
  return generator.without_unused_inputs(Case(module, [*case.inputs, np.array(value, order="C")]))


def _callee_alone(case: Case, callee: ir.Computation, argument: Value) -> Case:
  """A loop's first trip, or a branch, as the whole program."""
  parameters: list[ir.Instruction] = []
  instructions: list[ir.Instruction] = []
  inputs = []

  def add(instruction: ir.Instruction) -> ir.Instruction:
    instructions.append(instruction)
    return instruction

  def assemble(shape: shapes.Shape, value: Value) -> ir.Instruction:
    if shape.is_tuple:
      return add(op_table.make("tuple", list(map(assemble, shape.elements, value))))
    inputs.append(np.array(value, order="C"))
    parameters.append(add(op_table.make("parameter", (), shape, number=len(parameters))))
    return parameters[-1]

  def leaves(x: ir.Instruction) -> list[ir.Instruction]:
    if not x.shape.is_tuple:
      return [x]
    return [leaf for operand in x.operands for leaf in leaves(operand)]

  clones = {callee.parameters[0]: assemble(callee.parameters[0].shape, argument)}
  _clone_rest(callee, clones)
  instructions.extend(list(clones.values())[1:])
  root = add(op_table.make("tuple", leaves(clones[callee.root])))
  entry = ir.Computation("main", parameters, instructions, root)
  return generator.without_unused_inputs(Case(ir.Module(case.module.name, entry), inputs))


def _clone_rest(computation: ir.Computation, clones: dict[ir.Instruction, ir.Instruction]) -> None:
  """Adds the instructions that `clones` lacks, looking through tuples so that they can die."""
  for instruction in computation.instructions:
    if instruction not in clones:
      operands = [clones[x] for x in instruction.operands]
      clones[instruction] = instruction.clone(operands)
      if instruction.opcode == "get-tuple-element" and operands[0].opcode == "tuple":
        element = operands[0].operands[instruction.attrs["index"]]
        if element.shape.is_array:
          clones[instruction] = op_table.make("copy", [element])
