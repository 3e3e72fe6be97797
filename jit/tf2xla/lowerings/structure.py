"""Constants and identities."""

from collections.abc import Sequence
from typing import Any

from hlox.framework.core import op_defs
from hlox.framework.core.defs import NodeDef
from hlox.framework.core.defs import StaticShape
from hlox.framework.core.op_defs import REQUIRED
from hlox.framework.core.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.registry import op
from hlox.jit.tf2xla.values import Value


def _shapes_of_inputs(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> Sequence[StaticShape]:
  return shapes


def declared_shape(node: NodeDef, *_: Any) -> list[StaticShape]:
  return [node.attrs["shape"]]


def _shape_of_value(node: NodeDef, *_: Any) -> list[StaticShape]:
  return [StaticShape(node.attrs["value"].shape)]


@op("Const", "-> output:dtype", shape_function=_shape_of_value, value=REQUIRED, dtype=REQUIRED)
def const(c: Context) -> Value:
  c.type_attr("dtype")
  return c.literal(c.attrs["value"])


@op(
  "Identity StopGradient PreventGradient Snapshot",
  "input:T -> output:T",
  takes_handles=True,
  shape_function=_shapes_of_inputs,
)
@op("IdentityN", "input:*T -> output:*T", takes_handles=True, shape_function=_shapes_of_inputs)
@op(
  "PlaceholderWithDefault",
  "input:dtype -> output:dtype",
  shape_function=declared_shape,
  shape=UNKNOWN_SHAPE,
)
def identity(_: Context, x: Any) -> Any:
  return x


@op("EnsureShape", "input:T -> output:T", shape=REQUIRED)
def ensure_shape(c: Context, x: Any) -> Any:
  wanted, dims = c.attrs["shape"], x.shape.dims
  if not wanted.admits(dims):
    raise op_defs.OpError(f"the shape must be {list(wanted.dims)}, but is {list(dims)}")
  return x


@op("CheckNumerics", "tensor:T -> output:T", shape_function=_shapes_of_inputs, message="")
def check_numerics(c: Context, x: Any) -> Any:
  message = f"{c.attrs['message']}: the tensor has NaN or infinite values"
  c.refuse(c.not_(c.op("is-finite", x)), message)
  return x


@op("NoOp", "->")
def no_op(_: Context) -> list[Value]:
  return []
