"""Constants, identities, and the ops that only the host's kernels can run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlox.framework import op_defs
from hlox.framework.defs import DataType
from hlox.framework.defs import NodeDef
from hlox.framework.defs import StaticShape
from hlox.framework.op_defs import REQUIRED
from hlox.framework.op_defs import UNKNOWN_SHAPE
from hlox.jit.tf2xla import values
from hlox.jit.tf2xla.context import Context
from hlox.jit.tf2xla.registry import op
from hlox.jit.tf2xla.values import Value


def _shapes_of_inputs(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> Sequence[StaticShape]:
  return shapes


def _declared_shape(node: NodeDef, *_: Any) -> list[StaticShape]:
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
  shape_function=_declared_shape,
  shape=UNKNOWN_SHAPE,
)
def identity(_: Context, x: Any) -> Any:
  return x


@op("EnsureShape", "input:T -> output:T", shape=REQUIRED)
def ensure_shape(c: Context, x: Any) -> Any:
  wanted, dims = c.attrs["shape"].dims, x.shape.dims
  if wanted is not None and (
    len(wanted) != len(dims) or any(w not in (-1, d) for w, d in zip(wanted, dims, strict=True))
  ):
    raise op_defs.OpError(f"the shape must be {list(wanted)}, but is {list(dims)}")
  return x


@op("CheckNumerics", "tensor:T -> output:T", shape_function=_shapes_of_inputs, message="")
def check_numerics(c: Context, x: Any) -> Any:
  known = values.literal_of(x)
  if known is not None and not np.isfinite(known).all():
    raise op_defs.OpError(f"{c.attrs['message']}: the tensor has NaN or infinite values")
  if c.rejections is not None:
    c.rejections.append(c.not_(c.op("is-finite", x)))
  return x


@op("NoOp", "->")
def no_op(_: Context) -> list[Value]:
  return []


def _host_op(
  name: str,
  signature: str,
  reason: str,
  /,
  stateful: bool = False,
  shape_function: op_defs.ShapeFunction | None = None,
  **attrs: Any,
) -> None:
  op_defs.declare(
    name, signature, attrs, stateful=stateful, uncompilable=reason, shape_function=shape_function
  )


def _unique_shapes(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> list[StaticShape]:
  return [StaticShape((-1,)), shapes[0]]


def _where_shapes(_: NodeDef, shapes: Sequence[StaticShape], __: Any) -> list[StaticShape]:
  return [StaticShape((-1, -1 if shapes[0].dims is None else len(shapes[0].dims)))]


_DYNAMIC = "the shape of its result depends on the values of its input"
_DATAFLOW = "it routes tensors in the executor"
_BOUNDARY = "it marks the boundary of a function"
_COMPILED = "it runs compiled code"
_CLUSTER_INPUTS = "constants:*Tconstants, args:*Targs, resources:Nresources*resource"

_host_op("Placeholder", "-> output:dtype", "it is fed", False, _declared_shape, shape=UNKNOWN_SHAPE)
_host_op(
  "VarHandleOp",
  "-> resource:resource",
  "it makes a variable, which the session owns",
  True,
  _declared_shape,
  container="",
  shared_name="",
  dtype=REQUIRED,
  shape=UNKNOWN_SHAPE,
)
_host_op("Assert", "condition:bool, data:*T ->", "compiled code can't fail", True, summarize=3)
_host_op("PyFunc", "input:*Tin -> output:*Tout", "it calls Python", True, token=REQUIRED)
_host_op(
  "Unique", "x:T -> y:T, idx:out_idx", _DYNAMIC, False, _unique_shapes, out_idx=DataType.INT32
)
_host_op("Where", "input:T -> index:int64", _DYNAMIC, False, _where_shapes)
_host_op("Switch", "data:T, pred:bool -> output_false:T, output_true:T", _DATAFLOW)
_host_op("Merge", "inputs:N*T -> output:T, value_index:int32", _DATAFLOW)
_host_op("_Arg", "-> output:T", _BOUNDARY, index=REQUIRED)
_host_op("_Retval", "input:T ->", _BOUNDARY, index=REQUIRED)
_host_op("XlaLaunch", f"{_CLUSTER_INPUTS} -> results:*Tresults", _COMPILED, True, function=REQUIRED)
_host_op(
  "_XlaCompile",
  f"{_CLUSTER_INPUTS} -> key:string, compilation_successful:bool",
  _COMPILED,
  True,
  function=REQUIRED,
  must_compile=False,
)
_host_op("_XlaRun", "args:*Targs, key:string -> results:*Tresults", _COMPILED, True)
_host_op("_XlaMerge", "partitioned_call:T, xla_run:T -> output:T", _DATAFLOW)
