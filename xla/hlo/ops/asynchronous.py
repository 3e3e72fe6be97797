"""The halves of asynchronous ops. Readers accept them, and `synchronous.py` then removes them.

`X-start` has the operands and attributes of the op X, and gives a value that holds X's result.
`X-update` passes that value on, and `X-done` takes the result out of it.
"""

from collections.abc import Mapping

from hlox.xla.hlo.formats import syntax
from hlox.xla.hlo.ops import checks
from hlox.xla.hlo.ops.declaration import Attribute
from hlox.xla.hlo.ops.declaration import Attrs
from hlox.xla.hlo.ops.declaration import Op
from hlox.xla.hlo.ops.declaration import Shapes
from hlox.xla.hlo.shape import Shape

# Protos may name the computation of `async-start` again.
_CALLEES = Attribute("called_computations", syntax.COMPUTATIONS, "called_computation_ids", ())


def result_index(name: str) -> tuple[int, ...]:
  """Where the result is in what `name`-start gives."""
  return {"all-reduce": (), "copy": (0,)}.get(name, (1,))


def _halves(name: str, op: Op) -> list[Op]:
  index = result_index(name)

  def start(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
    result = checks.element_at(declared, index)
    checks.expect_shape("the result", result, op.rule(operands, attrs, result))
    return declared

  def update(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
    return operands[0]

  def done(operands: Shapes, attrs: Attrs, declared: Shape) -> Shape:
    return checks.element_at(operands[0], index)

  return [
    Op(f"{name}-start", op.arity, start, *op.attributes.values(), arrays_only=op.arrays_only),
    Op(f"{name}-update", 1, update, _CALLEES, arrays_only=False),
    Op(f"{name}-done", 1, done, _CALLEES, arrays_only=False),
  ]


def rows(ops: Mapping[str, Op]) -> dict[str, Op]:
  """The halves of each op that takes operands. `async-start` starts a call."""
  whole = {name: op for name, op in ops.items() if op.arity != 0} | {"async": ops["call"]}
  return {half.name: half for name, op in whole.items() for half in _halves(name, op)}
