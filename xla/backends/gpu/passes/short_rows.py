"""Has one thread sum all the few components of a vector, such as a force, side by side.

In `sum(difference[i, j, c] * weight[i, j], j)`, each weight is then computed once and not stored.
"""

import functools

from hlox.xla.hlo import op_table
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import Emitter
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Computation
from hlox.xla.hlo.ir import Instruction
from hlox.xla.machine.description import Machine
from hlox.xla.passes.analysis import scalars
from hlox.xla.passes.fusion import roles
from hlox.xla.passes.simplify import dead_code

_MOST_INSTRUCTIONS = 16


def sum_components_together(computation: Computation, machine: Machine) -> Computation:
  return dead_code.apply(computation, functools.partial(_rule, machine))


def _rule(machine: Machine, op: Instruction) -> Instruction | None:
  if op.opcode != "reduce" or len(op.operands) != 2 or not op.shape.dims:
    return None
  (x, initial), tuning = op.operands, machine.tuning.gpu.rows
  count, last = x.shape.dims[-1], x.shape.rank - 1
  if last in op.attrs["dimensions"] or not 1 < count <= tuning.max_components:
    return None
  # Otherwise a kernel of several stages keeps the weights of one sum in shared memory.
  is_long = roles.reduction_steps(op) * x.shape.type.bytes > machine.shared_array_bytes
  if not is_long or scalars.binary_opcode(op.attrs["to_apply"]) != "add":
    return None
  formula = _formula(x)
  if formula is None or not any(map(_is_shared_by_components, formula)):
    return None
  e = Emitter("add")
  totals, inputs = ([e.parameter(initial.shape) for _ in range(count)] for _ in range(2))
  add = e.finish(e.tuple_of(map(e.add, totals, inputs)))
  components = [_component(formula, number) for number in range(count)]
  shape = shapes.tuple_of([op.shape.with_dims(op.shape.dims[:-1])] * count)
  attrs = op.attrs | {"to_apply": add}
  sums = make.op("reduce", *components, *[initial] * count, shape=shape, **attrs)
  sums.name = op.name
  columns = [make.reshape(each, (*each.shape.dims, 1)) for each in make.elements(sums)]
  return make.concatenate(columns, op.shape.rank - 1)


def _formula(root: Instruction) -> list[Instruction] | None:
  """The elementwise ops that make `root` from broadcasts, and those, each after its operands."""
  found: dict[Instruction, None] = {}
  stack = [root]
  while stack and len(found) + len(stack) <= _MOST_INSTRUCTIONS:
    op = stack[-1]
    if op.opcode != "broadcast" and (
      op.opcode not in op_table.ELEMENTWISE or op.shape.dims != root.shape.dims
    ):
      return None
    if missing := [x for x in op.operands if op.opcode != "broadcast" and x not in found]:
      stack.append(missing[0])
    else:
      found[stack.pop()] = None
  return None if stack else list(found)


def _is_shared_by_components(op: Instruction) -> bool:
  return op.opcode == "broadcast" and op.attrs["dimensions"] == tuple(range(op.shape.rank - 1))


def _component(formula: list[Instruction], number: int) -> Instruction:
  *dims, _ = formula[-1].shape.dims
  made: dict[Instruction, Instruction] = {}
  for op in formula:
    if op.opcode != "broadcast":
      made[op] = op.clone(map(made.__getitem__, op.operands), op.shape.with_dims(dims))
      continue
    (source,), axes = op.operands, op.attrs["dimensions"]
    if len(dims) in axes:
      axis, sizes = axes.index(len(dims)), source.shape.dims
      own = make.slice_axis(source, axis, number, number + 1) if sizes[axis] > 1 else source
      source = make.reshape(own, sizes[:axis] + sizes[axis + 1 :])
      axes = axes[:axis] + axes[axis + 1 :]
    made[op] = make.broadcast(source, dims, axes)
  return made[formula[-1]]
