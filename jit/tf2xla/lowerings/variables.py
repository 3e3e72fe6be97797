"""Reading and writing variables, and the optimizers' updates."""

from typing import Any

from hlox.framework.core.defs import DataType
from hlox.framework.core.op_defs import OpError
from hlox.framework.core.op_defs import REQUIRED
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.lowerings import common
from hlox.jit.tf2xla.lowerings import indexing
from hlox.jit.tf2xla.lowerings import shapes
from hlox.jit.tf2xla.registry import op
from hlox.jit.tf2xla.values import Variable
from hlox.xla.hlo.ir import Instruction as Array

_ASSIGN = "resource:resource, value:dtype ->"
_STATE: dict[str, Any] = {"stateful": True}
_WRITE: dict[str, Any] = {"stateful": True, "shape_function": None}
_APPLY: dict[str, Any] = _WRITE | {"use_locking": False}
_MOMENTUM = "var:resource, accum:resource, lr:T, grad:T, momentum:T ->"


def _like(variable: Variable, value: Array) -> Array:
  """The variable's value, which must have the shape of `value`."""
  old = variable.read()
  if old.shape != value.shape:
    raise OpError(f"the variable is {old.shape}, but its update is {value.shape}")
  return old


@op("ReadVariableOp", "resource:resource -> value:dtype", dtype=REQUIRED, **_STATE)
def read(c: Context, variable: Variable) -> Array:
  x, wanted = variable.read(), c.type_attr("dtype")
  if x.shape.type is not wanted:
    raise OpError(f"the variable is {x.shape}, but is read as {wanted}")
  return x


@op("VarIsInitializedOp", "shape resource:resource -> is_initialized:bool", **_STATE)
def is_initialized(c: Context, variable: Variable) -> Array:
  return c.constant(variable.value is not None)


@op("VariableShape", "shape input:resource -> output:out_type", out_type=DataType.INT32, **_STATE)
def variable_shape(c: Context, variable: Variable) -> Array:
  return shapes.shape(c, variable.read())


@op("AssignVariableOp", _ASSIGN, validate_shape=False, **_WRITE)
def assign(c: Context, variable: Variable, value: Array) -> list[Array]:
  if variable.value is not None:
    read(c, variable)
    if c.attrs["validate_shape"]:
      _like(variable, value)
  variable.value = value
  return []


@op("AssignAddVariableOp AssignSubVariableOp", _ASSIGN, **_WRITE)
def accumulate(c: Context, variable: Variable, value: Array) -> list[Array]:
  combine = c.add if c.node.op == "AssignAddVariableOp" else c.subtract
  variable.value = combine(_like(variable, value), value)
  return []


@op(
  "ResourceGather",
  "resource:resource, indices:Tindices -> output:dtype",
  dtype=REQUIRED,
  batch_dims=0,
  **_STATE,
)
def gather(c: Context, variable: Variable, indices: Array) -> Array:
  batch_dims = c.attrs["batch_dims"]
  return indexing.gather(c, read(c, variable), indices, batch_dims, batch_dims)


@op(
  " ".join(f"ResourceScatter{name}" for name in indexing.COMBINERS),
  "resource:resource, indices:Tindices, updates:dtype ->",
  **_WRITE,
)
def scatter(c: Context, variable: Variable, indices: Array, updates: Array) -> list[Array]:
  x = read(c, variable)
  common.require_indices(c, indices, x.shape.dims[0])
  if not updates.shape.dims:
    updates = c.broadcast(updates, indices.shape.dims + x.shape.dims[1:])
  opcode = indexing.COMBINERS[c.node.op.removeprefix("ResourceScatter")]
  variable.value = indexing.scatter_rows(c, x, indices, updates, opcode)
  return []


@op("ResourceApplyGradientDescent", "var:resource, alpha:T, delta:T ->", **_APPLY)
def descend(c: Context, variable: Variable, rate: Array, direction: Array) -> list[Array]:
  variable.value = c.subtract(_like(variable, direction), c.multiply(direction, rate))
  return []


@op(
  "ResourceApplyAdagradV2",
  "var:resource, accum:resource, lr:T, epsilon:T, grad:T ->",
  update_slots=True,
  **_APPLY,
)
def adagrad_v2(
  c: Context, variable: Variable, squares: Variable, rate: Array, epsilon: Array, grad: Array
) -> list[Array]:
  return descend(
    c, variable, rate, c.divide(grad, c.add(c.sqrt(_squares(c, squares, grad)), epsilon))
  )


@op(
  "ResourceApplyAdagrad",
  "var:resource, accum:resource, lr:T, grad:T ->",
  update_slots=True,
  **_APPLY,
)
def adagrad(
  c: Context, variable: Variable, squares: Variable, rate: Array, grad: Array
) -> list[Array]:
  return descend(c, variable, rate, c.multiply(grad, c.op("rsqrt", _squares(c, squares, grad))))


def _squares(c: Context, squares: Variable, grad: Array) -> Array:
  if c.attrs["update_slots"]:
    squares.value = c.add(_like(squares, grad), c.multiply(grad, grad))
  return _like(squares, grad)


@op("ResourceApplyMomentum ResourceApplyKerasMomentum", _MOMENTUM, use_nesterov=False, **_APPLY)
def momentum(
  c: Context, variable: Variable, velocity: Variable, rate: Array, grad: Array, decay: Array
) -> list[Array]:
  if c.node.op == "ResourceApplyKerasMomentum":  # Its velocity includes the rate and the sign.
    grad, rate = c.multiply(grad, c.negate(rate)), c.like(rate, -1)
  velocity.value = direction = c.add(c.multiply(_like(velocity, grad), decay), grad)
  if c.attrs["use_nesterov"]:
    direction = c.add(c.multiply(direction, decay), grad)
  return descend(c, variable, rate, direction)


@op(
  "ResourceApplyAdam",
  "var:resource, m:resource, v:resource, beta1_power:T, beta2_power:T, lr:T, beta1:T, beta2:T, "
  "epsilon:T, grad:T ->",
  use_nesterov=False,
  **_APPLY,
)
def adam(c: Context, variable: Variable, m: Variable, v: Variable, *inputs: Array) -> list[Array]:
  beta1_power, beta2_power, rate, beta1, beta2, epsilon, grad = inputs

  def decayed(old: Array, new: Array, beta: Array) -> Array:
    return c.add(old, c.multiply(c.subtract(new, old), c.subtract(1, beta)))

  m.value = decayed(_like(m, grad), grad, beta1)
  v.value = decayed(_like(v, grad), c.multiply(grad, grad), beta2)
  direction = m.value
  if c.attrs["use_nesterov"]:
    direction = c.add(c.multiply(direction, beta1), c.multiply(grad, c.subtract(1, beta1)))
  rate = c.divide(c.multiply(rate, c.sqrt(c.subtract(1, beta2_power))), c.subtract(1, beta1_power))
  return descend(c, variable, rate, c.divide(direction, c.add(c.sqrt(v.value), epsilon)))
