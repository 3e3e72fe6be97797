"""Cases of variables, tensor lists, calls, conditionals and loops."""

from collections.abc import Iterator
from typing import Any

from hlox.framework.core.defs import DataType as T
from hlox.jit.tf2xla.testing.case import Case
from hlox.jit.tf2xla.testing.case import case
from hlox.jit.tf2xla.testing.case import floats
from hlox.jit.tf2xla.testing.case import of
from hlox.jit.tf2xla.testing.case import positive
from hlox.jit.tf2xla.testing.case import program
from hlox.jit.tf2xla.testing.case import Var

_F32 = T.FLOAT32


def variables() -> Iterator[Case]:
  v, slot, grad = Var(floats(2, 3)), Var(positive(2, 3, seed=1)), floats(2, 3, seed=2)
  yield case("ReadVariableOp", v, dtype=_F32)
  yield case("ReadVariableOp", v, dtype=T.INT32, fails=True)
  yield from (case(op, v) for op in ("VarIsInitializedOp", "VariableShape"))
  yield from (case(f"Assign{kind}VariableOp", v, grad) for kind in ("", "Add", "Sub"))
  yield case("AssignVariableOp", v, floats(4))
  yield case("AssignVariableOp", v, floats(4), validate_shape=True, fails=True)
  yield case("AssignAddVariableOp", v, floats(3), fails=True)
  yield from (case("ResourceGather", v, [[1], [0]], dtype=_F32, batch_dims=n) for n in (0, 1))
  yield case("ResourceApplyGradientDescent", v, 0.5, grad)
  for flag in False, True:
    yield case("ResourceApplyAdagrad", v, slot, 0.5, grad, update_slots=flag)
    yield case("ResourceApplyAdagradV2", v, slot, 0.5, 0.25, grad, update_slots=flag)
    for op in "ResourceApplyMomentum", "ResourceApplyKerasMomentum":
      yield case(op, v, slot, 0.5, grad, 0.75, use_nesterov=flag)
    rates = 0.81, 0.98, 0.1, 0.9, 0.99, 0.01
    yield case("ResourceApplyAdam", v, Var(grad / 2), slot, *rates, grad, use_nesterov=flag)


def _item(g: Any, items: Any, index: Any) -> Any:
  return g.TensorListGetItem(items, index, -1, element_dtype=_F32)


def _stack(g: Any, items: Any) -> Any:
  return g.TensorListStack(items, -1, element_dtype=_F32)


def _edit_list(g: Any, x: Any, index: Any) -> Any:
  items = g.TensorListFromTensor(x, [2])
  sparse = g.TensorListReserve([-1], 3, element_dtype=_F32)
  sparse = g.TensorListSetItem(sparse, 1, _item(g, items, index))
  shape = g.TensorListElementShape(items, shape_type=T.INT32)
  chosen = g.TensorListGather(items, [3, 1], -1, element_dtype=_F32)
  joined = g.TensorListConcatV2(items, -1, of(T.INT64, []), element_dtype=_F32)
  return _stack(g, sparse), g.TensorListLength(items), shape, chosen, *joined


def _recurrent(op: str) -> Any:
  """A loop as Keras writes it, over as many steps as the input has rows."""

  def step(g: Any, i: Any, count: Any, inputs: Any, outputs: Any, h: Any, w: Any) -> Any:
    h = g.Tanh(g.AddV2(g.MatMul(h, w), _item(g, inputs, i)))
    return g.AddV2(i, 1), g.Identity(count), inputs, g.TensorListSetItem(outputs, i, h), h, w

  def body(g: Any, x: Any, h: Any, w: Any) -> Any:
    count = g.StridedSlice(g.Shape(x), [0], [1], [1], shrink_axis_mask=1)
    lists = g.TensorListFromTensor(x, [-1, 3]), g.TensorListReserve(-1, count, element_dtype=_F32)
    state = g.add(op, 0, count, *lists, h, w, cond=lambda g, i, n, *_: g.Less(i, n), body=step)
    return _stack(g, state[3]), state[4]

  return body


def _shaped_by_an_invariant(g: Any, x: Any, dims: Any, count: Any) -> Any:
  def step(g: Any, i: Any, x: Any, dims: Any, total: Any) -> Any:
    column = g.StridedSlice(
      g.Reshape(x, dims), g.Pack(0, i), g.Pack(0, i), [1, 1], end_mask=1, shrink_axis_mask=2
    )
    return g.Sub(i, 1), x, dims, g.AddV2(total, g.Mul(column, g.Slice(x, g.Pack(g.Abs(i)), [2])))

  return g.While(count, x, dims, [0.0, 0.0], cond=lambda g, i, *_: g.Greater(i, -2), body=step)[3]


def _train(g: Any, v: Any, count: Any, untouched: Any) -> Any:
  """Writes a variable in one branch of a conditional inside a loop."""

  def write(g: Any, v: Any, other: Any) -> Any:
    g.AssignAddVariableOp(v, g.ReadVariableOp(other, dtype=_F32))
    return g.ReadVariableOp(v, dtype=_F32)

  def read(g: Any, v: Any, _: Any) -> Any:
    return g.Neg(g.ReadVariableOp(v, dtype=_F32))

  def step(g: Any, i: Any, v: Any, other: Any, total: Any) -> Any:
    seen = g.If(g.FloorMod(i, 2), v, other, then_branch=write, else_branch=read)
    return g.Sub(i, 1), v, other, g.AddV2(total, seen)

  return g.While(count, v, untouched, [0.0, 0.0], cond=lambda g, i, *_: g.Greater(i, 0), body=step)[
    3
  ]


def _double(g: Any, x: Any) -> Any:
  return g.AddV2(x, x)


def _square(g: Any, x: Any) -> Any:
  return g.Square(x)


def control_flow() -> Iterator[Case]:
  x = floats(2)
  yield from (case(op, x, f=_double) for op in ("PartitionedCall", "StatefulPartitionedCall"))
  for op in "If", "StatelessIf":
    for condition in True, False, 2, 0.0, [False], floats(0):
      yield case(op, condition, x, then_branch=_double, else_branch=_square)
  for op in "Case", "StatelessCase":
    yield from (case(op, index, x, branches=(_double, _square)) for index in (0, 1, -1, 5))
  yield program("TensorList", _edit_list, floats(4, 2), 2)
  for op in "While", "StatelessWhile":
    yield program(op, _recurrent(op), floats(4, 2, 3), floats(2, 3), floats(3, 3))
  yield program("While", _shaped_by_an_invariant, floats(6), [2, 3], 2)
  yield from (program("While", _train, Var(x), n, Var(positive(2))) for n in (0, 5))
