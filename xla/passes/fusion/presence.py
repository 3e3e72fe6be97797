"""Gives any reducer a neutral value, so that a long reduction can be done in parts.

A part needs something to start from, and the last part something to be padded with. The initial
value will not do, since it counts only once. So each input is paired with a flag that says whether
it is present, and the reducer skips those that are not. The inputs stay in order.
"""

from collections.abc import Callable

from hlox.xla.hlo import element_type as et
from hlox.xla.hlo import ir
from hlox.xla.hlo import shape as shapes
from hlox.xla.hlo.emitter import make
from hlox.xla.hlo.ir import Instruction
from hlox.xla.passes import rewrite
from hlox.xla.passes.analysis import scalars

Fold = Callable[[Instruction], list[Instruction]]


def with_flags(op: Instruction, fold: Fold) -> list[Instruction]:
  """The results of a reduce or reduce-window, from those that `fold` gives for its flagged form."""
  reducer = op.attrs["to_apply"]
  arity = len(op.operands) // 2
  arrays, inits = op.operands[:arity], op.operands[arity:]
  present = make.broadcast(make.constant(True), arrays[0].shape.dims)
  absent = [*(make.constant(0, init.shape.type) for init in inits), make.constant(False)]
  attrs = op.attrs | {"to_apply": _skipping_absent(reducer)}
  *totals, found = fold(make.op(op.opcode, *arrays, present, *absent, shape=None, **attrs))
  starts = [make.broadcast(init, found.shape.dims) for init in inits]
  finished = scalars.lift(reducer, [*starts, *totals])
  return [make.select(found, total, start) for total, start in zip(finished, starts, strict=True)]


def _skipping_absent(reducer: ir.Computation) -> ir.Computation:
  arity = len(reducer.parameters) // 2
  one_side = [*(parameter.shape for parameter in reducer.parameters[:arity]), shapes.array(et.PRED)]
  parameters = [make.parameter(shape, number=number) for number, shape in enumerate(one_side * 2)]
  *totals, has_totals = parameters[: arity + 1]
  *inputs, has_inputs = parameters[arity + 1 :]
  chosen = [
    make.op("select", has_inputs, make.op("select", has_totals, both, new), old)
    for old, new, both in zip(totals, inputs, scalars.lift(reducer, totals + inputs), strict=True)
  ]
  root = make.tuple_of([*chosen, make.op("or", has_totals, has_inputs)])
  return rewrite.build(reducer.name, parameters, root)


def skips_absent(reducer: ir.Computation) -> bool:
  """Whether a reducer has the form that `with_flags` gives it."""
  if reducer.root.opcode != "tuple":
    return False
  arity = len(reducer.parameters) // 2
  *totals, has_totals = reducer.parameters[:arity]
  *inputs, has_inputs = reducer.parameters[arity:]
  *chosen, has_results = reducer.root.operands

  def choice(value: Instruction, flag: Instruction, otherwise: Instruction) -> Instruction | None:
    is_choice = value.opcode == "select" and value.operands[::2] == (flag, otherwise)
    return value.operands[1] if is_choice else None

  return (
    bool(chosen)
    and (has_results.opcode, has_results.operands) == ("or", (has_totals, has_inputs))
    and all(
      (inner := choice(result, has_inputs, old)) and choice(inner, has_totals, new)
      for result, old, new in zip(chosen, totals, inputs, strict=True)
    )
  )
